"""Where and how two shapes met."""

from typing import NamedTuple

from pymunk import Vec2d


class Contact(NamedTuple):
    """The fifth argument of a `@game.hit` function, as the tab that decided the hit saw it."""

    point: Vec2d
    """In world coordinates."""
    normal: Vec2d
    """One unit long, from `a` to `b`."""
    impulse: Vec2d
    """What `a` was given in the first step of the hit. It is zero for a sensor."""
    velocity: Vec2d
    """Of `a` relative to `b`, before the hit."""
