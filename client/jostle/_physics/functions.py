"""Bodies that a function of the game's moves. pymunk does not call it for one that sleeps."""

from collections.abc import Iterator
from contextlib import contextmanager

import pymunk

from . import motion

_PLAIN = pymunk.Body.update_velocity, pymunk.Body.update_position


class BodyFunctions:
    def __init__(self, space: pymunk.Space) -> None:
        self._space = space
        self.bodies: dict[pymunk.Body, tuple[float, ...] | None] = {}
        """For one that sleeps: the velocity that its function gave it as it began to."""

    def note(self, body: pymunk.Body) -> None:
        if (body.velocity_func, body.position_func) != _PLAIN:
            self.bodies[body] = None

    def rouse(self) -> None:
        """A `position_func` cannot be tried without moving its body, so that stays awake."""
        for body in list(self.bodies):
            if not body.space or (body.velocity_func, body.position_func) == _PLAIN:
                del self.bodies[body]
            elif body.position_func != _PLAIN[1]:
                body.activate()

    def try_sleepers(self, dt: float) -> None:
        """A sleeper wakes once its `velocity_func` would do something else than it did."""
        space = self._space
        gravity, damping = space.gravity, space.damping**dt
        for body, known in list(self.bodies.items()):
            if not body.is_sleeping:
                if known:
                    self.bodies[body] = None
                continue
            pymunk.Body.update_velocity(body, (0, 0), 0, 0)
            body.velocity_func(body, gravity, damping, dt)
            given = self.bodies[body] = motion.read(body)[3:]
            pymunk.Body.update_velocity(body, (0, 0), 0, 0)  # It stops it, and does not wake it.
            if known is not None and given != known:
                body.activate()

    @contextmanager
    def silenced(self) -> Iterator[None]:
        own = [(body, body.velocity_func, body.position_func) for body in self.bodies]
        for body in self.bodies:
            body.velocity_func, body.position_func = _PLAIN
        try:
            yield
        finally:
            for body, velocity_func, position_func in own:
                body.velocity_func, body.position_func = velocity_func, position_func
