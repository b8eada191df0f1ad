"""Checks what an author passes to `Screen`, so that a mistake raises on the author's own line."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from math import inf, isfinite

from jostle._authoring.media import Color, asset, css

__all__ = [
    "Color",
    "Point",
    "asset",
    "css",
    "cut",
    "extent",
    "flattened",
    "length",
    "number",
    "pair",
]

Point = Sequence[float]


def number(value: float, what: str) -> float:
    try:
        if isfinite(value):
            return float(value)
    except TypeError:
        raise TypeError(f"{what} must be a number, not {value!r}") from None
    raise ValueError(f"{what} must be finite, not {value!r}")


def length(value: float, what: str) -> float:
    if type(value) in (float, int) and 0 <= value < inf:
        return value
    result = number(value, what)
    if result < 0:
        raise ValueError(f"{what} must not be negative, but is {value!r}")
    return result


def pair(value: Point, what: str) -> tuple[float, float]:
    try:
        x, y = value
        if isfinite(x) and isfinite(y):
            return float(x), float(y)
    except (TypeError, ValueError):
        raise TypeError(f"{what} must be two numbers, such as (1, 2), not {value!r}") from None
    raise ValueError(f"{what} must be finite, not {value!r}")


def flattened(points: Iterable[Point], what: str) -> list[float]:
    """Each point's x and y. They are checked together, and one by one only to name a bad one."""
    points = list(points)
    with suppress(TypeError, ValueError):
        if isfinite(sum(flat := [value for x, y in points for value in (x, y)])):
            return list(map(float, flat))
    return [value for point in points for value in pair(point, what)]


def extent(size: Point | float) -> tuple[float, float | None]:
    """A picture's width and height. With no height, it keeps its proportions."""
    return (number(size, "size"), None) if isinstance(size, int | float) else pair(size, "size")


def cut(frame: Sequence[float] | None) -> tuple[float, ...] | None:
    """A part of a picture, in its own pixels from the top left."""
    if frame is None:
        return None
    try:
        left, top, width, height = (number(value, "") for value in frame)
    except (TypeError, ValueError):
        raise TypeError(f"frame must be (left, top, width, height), not {frame!r}") from None
    if min(left, top) < 0 or min(width, height) <= 0:
        raise ValueError(f"frame must start inside the picture and have a size, unlike {frame!r}")
    return left, top, width, height
