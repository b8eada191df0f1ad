"""Checks what an author passes to `Screen`, so that a mistake raises on the author's own line."""

from collections.abc import Sequence
from math import isfinite
from pathlib import PurePosixPath

Point = Sequence[float]
Color = str | Sequence[float]


def number(value: float, what: str) -> float:
    try:
        if isfinite(value):
            return float(value)
    except TypeError:
        raise TypeError(f"{what} must be a number, not {value!r}") from None
    raise ValueError(f"{what} must be finite, not {value!r}")


def length(value: float, what: str) -> float:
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


def css(color: Color, what: str = "a colour") -> str:
    """A CSS colour, from one or from pymunk's (red, green, blue[, alpha]), each 0 to 255."""
    if isinstance(color, str):
        return color
    try:
        if len(color) in (3, 4):
            return "#" + "".join(f"{min(255, max(0, round(part))):02x}" for part in color)
    except (TypeError, ValueError, OverflowError):
        pass
    raise TypeError(f'{what} is like "tomato", "#ff6347" or (255, 99, 71), not {color!r}')


def asset(file: str) -> str:
    """The path of a file beside the game, as it goes in a URL."""
    path = PurePosixPath(str(file).replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts or ":" in str(path) or not path.parts:
        raise ValueError(f'{file!r} must be a file beside the game, such as "art/ship.png"')
    return str(path)
