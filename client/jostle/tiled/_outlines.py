"""The outlines of a map's tiles and objects, and pymunk's shapes for them."""

from collections.abc import Collection, Iterator
from itertools import pairwise
from math import cos, radians, sin, tau

import pymunk
from pymunk import Vec2d, autogeometry
from pytiled_parser import tiled_object as objects

_ELLIPSE_CORNERS = 24


def outline(item: objects.TiledObject) -> list[Vec2d]:
    """In the pixels of whatever holds the object. A closed one ends with its first point."""
    width, height = item.size
    if isinstance(item, objects.Polygon | objects.Polyline):
        points = [Vec2d(*point) for point in item.points]
    elif isinstance(item, objects.Ellipse):
        turns = [tau * n / _ELLIPSE_CORNERS for n in range(_ELLIPSE_CORNERS)]
        points = [Vec2d(width * (1 + cos(turn)), height * (1 + sin(turn))) / 2 for turn in turns]
    else:
        points = [Vec2d(0, 0), Vec2d(width, 0), Vec2d(width, height), Vec2d(0, height)]
    closed = points if isinstance(item, objects.Polyline) else [*points, points[0]]
    return [point.rotated(radians(item.rotation)) + item.coordinates for point in closed]


def shapes_of(points: list[Vec2d], body: pymunk.Body) -> list[pymunk.Shape]:
    """Raises ValueError for an outline that crosses itself."""
    sides = [(a, b) for a, b in pairwise(points) if a != b]
    area = sum(a.cross(b) for a, b in sides)
    if points[0] != points[-1] or not area:
        return [pymunk.Segment(body, a, b, 0) for a, b in sides]
    corners = [*(a for a, _ in sides), points[0]]
    # Chipmunk ends the process if it is given such an outline.
    if any(_cross(one, other) for n, one in enumerate(sides) for other in sides[:n]):
        raise ValueError("its outline crosses itself")
    pieces = autogeometry.convex_decomposition(corners if area > 0 else corners[::-1], 0)
    return [pymunk.Poly(body, piece) for piece in pieces]


def _cross(one: tuple[Vec2d, Vec2d], other: tuple[Vec2d, Vec2d]) -> bool:
    return all(
        (b - a).cross(c - a) * (b - a).cross(d - a) < 0
        for (a, b), (c, d) in [(one, other), (other, one)]
    )


def blocks(cells: Collection[tuple[int, int]]) -> Iterator[tuple[int, int, int, int]]:
    """Left, top, right and bottom of few rectangles that cover the cells.

    Each is as wide as it can be, so that a floor has no joins for a body to catch on.
    """
    free = set(cells)
    for top, left in sorted((row, column) for column, row in cells):
        if (left, top) not in free:
            continue
        right, bottom = left + 1, top + 1
        while (right, top) in free:
            right += 1
        while not {(left - 1, bottom), (right, bottom)} & free and all(
            (column, bottom) in free for column in range(left, right)
        ):
            bottom += 1
        free -= {(column, row) for column in range(left, right) for row in range(top, bottom)}
        yield left, top, right, bottom
