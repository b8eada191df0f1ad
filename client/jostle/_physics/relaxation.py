"""Nudging poses that are about to be drawn, so that joints stay closed and nothing is in a wall.

The true poses are the measure: a joint may be as open, and a body as deep, as they have it. This
is position-based dynamics with equal masses. It changes no body in the space.
"""

from collections.abc import Callable, Iterable
from math import cos, hypot, inf, sin

import pymunk

from . import geometry
from .internals import overlaps_at

# Raising either holds longer chains and tighter corners more exactly, in a slower step.
_JOINT_SWEEPS = 12
_WALL_ROUNDS = 3

Point = tuple[float, float]
Passes = Callable[[pymunk.Body, pymunk.Shape], bool]


class Figure:
    """A body's true pose, and the pose that is to be drawn: each is angle, x, y."""

    __slots__ = ("body", "give", "pose", "true", "turn_give")

    def __init__(
        self, body: pymunk.Body, true: Iterable[float], pose: Iterable[float], reach: float | None
    ) -> None:
        """One without a `reach` stays where it is."""
        self.body, self.true, self.pose = body, list(true), list(pose)
        self.give = 0.0 if reach is None else 1.0
        self.turn_give = 2 / reach**2 if reach and body.moment < inf else 0.0


class Link:
    def __init__(
        self, joint: pymunk.Constraint, a: Figure, b: Figure, *, trusted: bool, slack: float = 0
    ) -> None:
        """Unless the true poses are `trusted` to be of one moment, it is closed to `slack`."""
        self._a, self._b = a, b
        self._anchors: tuple[Point, Point] | None = None
        self._groove: Point | None = None
        self._ratio, self._least, self._most = 1.0, 0.0, 0.0
        match joint:
            case pymunk.GrooveJoint():
                self._anchors = joint.groove_a, joint.anchor_b
                self._groove = joint.groove_b - joint.groove_a
            case pymunk.PivotJoint():
                self._anchors = joint.anchor_a, joint.anchor_b
            case pymunk.PinJoint():
                self._anchors = joint.anchor_a, joint.anchor_b
                self._least = self._most = joint.distance
            case pymunk.SlideJoint():
                self._anchors = joint.anchor_a, joint.anchor_b
                self._least, self._most = joint.min, joint.max
            case pymunk.RotaryLimitJoint():
                self._least, self._most = joint.min, joint.max
            case pymunk.GearJoint():
                self._ratio, self._least, self._most = joint.ratio, joint.phase, joint.phase
            case _:
                self._least, self._most = -inf, inf
        if trusted:
            true = self._span(a.true, b.true)[0] if self._anchors else self._twist(a.true, b.true)
            self._least, self._most = min(self._least, true), max(self._most, true)
        elif slack:
            slack = slack if self._anchors else inf
            self._least, self._most = self._least - slack, self._most + slack

    def excess(self) -> float:
        """By what length it is too open."""
        length = self._span(self._a.pose, self._b.pose)[0] if self._anchors else None
        return 0.0 if length is None else max(0.0, length - self._most, self._least - length)

    def _twist(self, a: list[float], b: list[float]) -> float:
        return b[0] * self._ratio - a[0]

    def _span(self, a: list[float], b: list[float]) -> tuple[float, Point, Point, Point]:
        """The length and the way from one anchor to the other, and each one's arm."""
        assert self._anchors
        ax, ay = _turned(self._anchors[0], a[0])
        bx, by = _turned(self._anchors[1], b[0])
        dx, dy = b[1] + bx - a[1] - ax, b[2] + by - a[2] - ay
        if self._groove and any(self._groove):
            gx, gy = _turned(self._groove, a[0])
            share = max(0, min(1, (dx * gx + dy * gy) / (gx * gx + gy * gy)))
            ax, ay, dx, dy = ax + gx * share, ay + gy * share, dx - gx * share, dy - gy * share
        return hypot(dx, dy), (dx, dy), (ax, ay), (bx, by)

    def close(self) -> float:
        """Returns by what length it was too open."""
        a, b = self._a, self._b
        if not self._anchors:
            twist, give = self._twist(a.pose, b.pose), a.turn_give + b.turn_give * self._ratio**2
            if give and (excess := twist - max(self._least, min(self._most, twist))):
                a.pose[0] += excess * a.turn_give / give
                b.pose[0] -= excess * b.turn_give * self._ratio / give
            return 0.0
        length, (dx, dy), (ax, ay), (bx, by) = self._span(a.pose, b.pose)
        excess = length - max(self._least, min(self._most, length))
        if not (excess and length):
            return 0.0
        nx, ny = dx / length, dy / length
        lever_a, lever_b = ax * ny - ay * nx, bx * ny - by * nx
        pull = excess / (a.give + b.give + a.turn_give * lever_a**2 + b.turn_give * lever_b**2)
        for figure, lever, share in ((a, lever_a, pull), (b, lever_b, -pull)):
            figure.pose[0] += share * figure.turn_give * lever
            figure.pose[1] += share * figure.give * nx
            figure.pose[2] += share * figure.give * ny
        return abs(excess)


class Probe:
    """A body's solid shapes, to be tried at any pose."""

    def __init__(self, body: pymunk.Body) -> None:
        self._body = pymunk.Body(1, 1)
        self._shapes = [geometry.clone(s, self._body) for s in body.shapes if not s.sensor]

    def overlaps(
        self, space: pymunk.Space, pose: list[float]
    ) -> dict[pymunk.Shape, tuple[float, pymunk.Vec2d]]:
        """The same as `touches`, for the shapes that cannot give way."""
        return self.touches(space, pose, walls_only=True)

    def touches(
        self, space: pymunk.Space, pose: list[float], *, walls_only: bool = False
    ) -> dict[pymunk.Shape, tuple[float, pymunk.Vec2d]]:
        """For each solid shape: how deep the probe is in it, and which way."""
        found: dict[pymunk.Shape, tuple[float, pymunk.Vec2d]] = {}
        for shape in self._shapes:
            for wall, depth, way in overlaps_at(space, shape, pose, walls_only=walls_only):
                if wall not in found or depth > found[wall][0]:
                    found[wall] = depth, way
        return found


def relax(
    space: pymunk.Space, links: list[Link], probes: dict[Figure, Probe], passes: Passes
) -> tuple[bool, float]:
    """Move the figures' poses. Returns whether a wall was in the way, and how deep they stay."""
    slop, blocked = space.collision_slop, False
    stops: list[tuple[Figure, pymunk.Vec2d, float]] = []
    if links:
        _sweep(links, stops, slop)
    allowed: dict[Figure, dict[pymunk.Shape, tuple[float, pymunk.Vec2d]]] = {}
    for rounds_left in range(_WALL_ROUNDS, -1, -1):
        stops, deepest = [], 0.0
        for figure, probe in probes.items():
            for wall, (depth, way) in probe.overlaps(space, figure.pose).items():
                if depth <= 3 * slop or passes(figure.body, wall):
                    continue
                if figure not in allowed:
                    allowed[figure] = probe.overlaps(space, figure.true)
                excess = depth - max(2 * slop, allowed[figure].get(wall, (0,))[0])
                if excess > slop:
                    deepest = max(deepest, excess)
                    stops.append((figure, way, way.dot((figure.pose[1], figure.pose[2])) - excess))
        if not (stops and rounds_left):
            break
        blocked = True
        _sweep(links, stops, slop)
    return blocked, deepest


def _sweep(links: list[Link], stops: list[tuple[Figure, pymunk.Vec2d, float]], slop: float) -> None:
    for _ in range(_JOINT_SWEEPS):
        for figure, (nx, ny), limit in stops:
            if (excess := nx * figure.pose[1] + ny * figure.pose[2] - limit) > 0:
                figure.pose[1] -= nx * excess
                figure.pose[2] -= ny * excess
        if max((link.close() for link in links), default=0) < slop:
            return
        links.reverse()


def _turned(point: Point, angle: float) -> Point:
    c, s = cos(angle), sin(angle)
    return c * point[0] - s * point[1], s * point[0] + c * point[1]
