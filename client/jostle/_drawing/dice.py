"""The tray and its dice in perspective, as flat polygons. Nothing here feeds back into a throw."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import product
from math import cos, dist, pi, sin, tau
from typing import TYPE_CHECKING

from jostle._dice.collisions import HALF_DEPTH, HALF_WIDTH, dot, moved, scaled
from jostle._dice.cube import CORE, ROUNDING, Vector
from jostle._dice.recording import Pose
from jostle._drawing.values import Color, Point, css, length, pair

if TYPE_CHECKING:
    from jostle.screen import Screen

Flat = tuple[float, float]
Rgb = tuple[int, ...]
Patch = tuple[list[Flat], str, float]
"""Points in the picture's own units, a colour, and a width if it is an outline."""

_TILT, _DISTANCE = 0.5, 24.0
_COS, _SIN = cos(_TILT), sin(_TILT)
EYE = 0.0, -_DISTANCE * _SIN, _DISTANCE * _COS
_SUN = -0.36, 0.18, 0.915
_WALL_HEIGHT, _RIM = 1.0, 0.4
# What the tray spans in the picture's units.
_WIDTH, _HEIGHT = 13.4, 7.7
_APPEARING_SECONDS = 0.08

_PIP_STEP, _PIP_RADIUS = 0.235, 0.088
_PIPS = {
    1: [(0, 0)],
    2: [(-1, -1), (1, 1)],
    3: [(-1, -1), (0, 0), (1, 1)],
    4: [(-1, -1), (-1, 1), (1, -1), (1, 1)],
    5: [(-1, -1), (-1, 1), (0, 0), (1, -1), (1, 1)],
    6: [(-1, -1), (-1, 0), (-1, 1), (1, -1), (1, 0), (1, 1)],
}
_CIRCLE = [(cos(tau * i / 10), sin(tau * i / 10)) for i in range(10)]
# A face reaches most of the way round the die's rounded edge.
_FACE_DEPTH, _FACE_HALF, _FACE_ROUNDING = 0.49, 0.455, 0.11
_FACE = [
    (
        x * (_FACE_HALF - _FACE_ROUNDING) + _FACE_ROUNDING * cos((quarter + part / 2) * pi / 2),
        y * (_FACE_HALF - _FACE_ROUNDING) + _FACE_ROUNDING * sin((quarter + part / 2) * pi / 2),
    )
    for quarter, (x, y) in enumerate([(1, 1), (-1, 1), (-1, -1), (1, -1)])
    for part in range(3)
]


class Picture:
    def __init__(
        self, screen: "Screen", center: Point | None, width: float | None, fixed: bool
    ) -> None:
        if width is None:
            width = 0.85 * min(screen.size.x, screen.size.y * _WIDTH / _HEIGHT)
        self._screen, self._fixed = screen, fixed
        camera = screen._list.camera
        self._x, self._y = camera.middle if center is None else pair(center, "center")
        self._scale = length(width, "width") / _WIDTH
        self._up = camera.up

    def paint(self, poses: list[Pose], seconds: float, color: Color, felt: Color | None) -> None:
        """`seconds` is the time since the throw: dice grow to full size as they appear."""
        size, rgb = min(1.0, 0.4 + 0.6 * seconds / _APPEARING_SECONDS), _rgb(color)
        far_to_near = sorted(poses, key=lambda pose: -dist(pose[0], EYE))
        drawn = [_die(pose, size, rgb) for pose in far_to_near]
        if felt is not None:
            self._add([(_outline(0, 0), css(felt), 0), *_SHADE])
        for shadow, _ in drawn:
            self._add(shadow)
        if felt is not None:
            self._add(_WALLS)
        for _, cube in drawn:
            self._add(cube)
        if felt is not None:
            self._add(_NEAR_RIM)

    def _add(self, patches: Iterable[Patch]) -> None:
        middle_x, middle_y, scale = self._x, self._y, self._scale
        rise = scale * self._up
        for points, color, width in patches:
            placed = [(middle_x + x * scale, middle_y + y * rise) for x, y in points]
            self._screen.polygon(placed, color, width=width * scale, fixed=self._fixed)


def project(x: float, y: float, z: float) -> Flat:
    scale = _DISTANCE / (_DISTANCE + y * _SIN - z * _COS)
    return x * scale, (y * _COS + z * _SIN) * scale


@lru_cache(maxsize=32)
def _die(pose: Pose, size: float, rgb: Rgb) -> tuple[list[Patch], list[Patch]]:
    """Its shadow and itself. Cached, because dice spend most of their time at rest."""
    centre, axes = pose
    a, b, c = (scaled(axis, size) for axis in axes)
    corners = [
        moved(moved(moved(centre, a, i), b, j), c, k)
        for i, j, k in product((-CORE, CORE), repeat=3)
    ]
    outline = _hull([project(*corner) for corner in corners])
    coat = 2 * ROUNDING * size * _DISTANCE / dist(centre, EYE)
    edge = _lit(rgb, 0.76)
    cube: list[Patch] = [(outline, edge, coat), (outline, edge, 0)]
    ink = (24, 26, 36) if 0.3 * rgb[0] + 0.59 * rgb[1] + 0.11 * rgb[2] > 150 else (255, 255, 255)
    for low, (normal, u, v) in enumerate([(a, b, c), (b, c, a), (c, a, b)], 1):
        towards_eye = dot(normal, moved(EYE, centre, -1)) / size
        if abs(towards_eye) > 0.5:
            value, sign = (low, 1) if towards_eye > 0 else (7 - low, -1)
            light = 0.68 + 0.35 * sign * dot(normal, _SUN) / size
            middle = moved(centre, normal, sign * _FACE_DEPTH)
            cube += _face(middle, u, v, value, _lit(rgb, light), _lit(ink, 0.25 + 0.8 * light))
    return _shadow(centre, corners), cube


def _face(middle: Vector, u: Vector, v: Vector, value: int, color: str, ink: str) -> list[Patch]:
    # One face is small enough against the eye's distance to be drawn without perspective.
    x, y = project(*middle)
    (ux, uy), (vx, vy) = project(*moved(middle, u, 0.01)), project(*moved(middle, v, 0.01))
    ux, uy, vx, vy = (ux - x) * 100, (uy - y) * 100, (vx - x) * 100, (vy - y) * 100
    patches: list[Patch] = [
        ([(x + ux * i + vx * j, y + uy * i + vy * j) for i, j in _FACE], color, 0)
    ]
    radius = _PIP_RADIUS * (1.4 if value == 1 else 1)
    ring = [((ux * i + vx * j) * radius, (uy * i + vy * j) * radius) for i, j in _CIRCLE]
    for i, j in _PIPS[value]:
        px, py = x + (ux * i + vx * j) * _PIP_STEP, y + (uy * i + vy * j) * _PIP_STEP
        patches.append(([(px + dx, py + dy) for dx, dy in ring], ink, 0))
    return patches


def _shadow(centre: Vector, corners: list[Vector]) -> list[Patch]:
    """Three layers, which spread and fade with height."""
    height = centre[2] - 0.5
    outline = _hull([_cast(corner) for corner in corners])
    outline = _bevelled(outline)
    x, y = _cast(centre)
    patches: list[Patch] = []
    for layer in range(3):
        grown = 1.2 + layer * (0.1 + 0.03 * height) - 0.05 * height
        points = [(x + (px - x) * grown, y + (py - y) * grown) for px, py in outline]
        within = [
            project(_clamp(px, HALF_WIDTH + 0.1), _clamp(py, HALF_DEPTH + 0.1), 0)
            for px, py in points
        ]
        patches.append((within, css((0, 8, 4, 44 / (1 + 0.6 * height))), 0))
    return patches


def _cast(point: Vector) -> Flat:
    return moved(point, _SUN, -point[2] / _SUN[2])[:2]


def _clamp(value: float, limit: float) -> float:
    return max(-limit, min(limit, value))


def _bevelled(points: list[Flat]) -> list[Flat]:
    return [
        (ax + (bx - ax) * share, ay + (by - ay) * share)
        for (ax, ay), (bx, by) in zip(points, [*points[1:], points[0]], strict=True)
        for share in (0.2, 0.8)
    ]


def _hull(points: list[Flat]) -> list[Flat]:
    hull: list[Flat] = []
    for ordered in (sorted(points), sorted(points, reverse=True)):
        half: list[Flat] = []
        for x, y in ordered:
            while len(half) > 1:
                (ax, ay), (bx, by) = half[-2:]
                if (bx - ax) * (y - ay) > (by - ay) * (x - ax):
                    break
                half.pop()
            half.append((x, y))
        hull += half[:-1]
    return hull


def _rgb(color: Color) -> Rgb:
    if not re.fullmatch(r"#[\da-fA-F]{6}", text := css(color)):
        raise ValueError(f'the colour of dice is like "#d9480f" or (217, 72, 15), not {color!r}')
    return tuple(bytes.fromhex(text[1:]))


def _lit(rgb: Rgb, light: float) -> str:
    return "#" + bytes(min(255, int(part * light)) for part in rgb).hex()


def _outline(margin: float, z: float) -> list[Flat]:
    """The tray's corners, anticlockwise from the near left."""
    x, y = HALF_WIDTH + margin, HALF_DEPTH + margin
    return [project(-x, -y, z), project(x, -y, z), project(x, y, z), project(-x, y, z)]


def _tray() -> tuple[list[Patch], list[Patch], list[Patch]]:
    floor, top = _outline(0, 0), _outline(0, _WALL_HEIGHT)
    outer, foot = _outline(_RIM, _WALL_HEIGHT), _outline(_RIM, 0)
    wood, dark = "#b07c48", "#5c3a1e"
    shade: list[Patch] = [(_outline(0, 0), "#00000007", 0.14 * layer) for layer in range(1, 7)]
    walls: list[Patch] = [
        ([floor[i], floor[j], top[j], top[i]], color, 0)
        for i, j, color in [(1, 2, "#8a5a30"), (2, 3, "#6f4624"), (3, 0, dark)]
    ]
    rim = [*outer, outer[0], top[0], *top[::-1]]
    walls += [(rim, wood, 0), (top, "#d2a06a", 0.04)]
    near: list[Patch] = [
        ([foot[0], foot[1], outer[1], outer[0]], dark, 0),
        ([outer[0], outer[1], top[1], top[0]], wood, 0),
        ([top[0], top[1]], "#d2a06a", 0.04),
        ([outer[0], outer[1]], "#d2a06a", 0.04),
    ]
    return shade, walls, near


_SHADE, _WALLS, _NEAR_RIM = _tray()
