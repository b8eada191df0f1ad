"""A pymunk shape as the painter sees it: a convex hull of points, grown by a radius."""

from collections.abc import Sequence

import pymunk

from jostle._physics.geometry import outline
from jostle._physics.internals import corners_of

_TYPES = {
    pymunk.Body.DYNAMIC: "dynamic",
    pymunk.Body.KINEMATIC: "kinematic",
    pymunk.Body.STATIC: "static",
}


def hull_of(shape: pymunk.Shape) -> tuple[Sequence[tuple[float, float]], float]:
    """As `outline`, but with no `Vec2d` for each of a polygon's corners."""
    return (corners_of(shape), shape.radius) if isinstance(shape, pymunk.Poly) else outline(shape)


def type_of(body: pymunk.Body, sensor: bool) -> str:
    """It decides the layer, and the colour of a shape that has none."""
    return "sensor" if sensor else _TYPES[body.body_type]
