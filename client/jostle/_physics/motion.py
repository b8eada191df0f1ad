"""Arithmetic on motions: (angle, x, y, vx, vy, spin), with the velocity of the body's origin."""

from functools import lru_cache
from math import cos, sin

from jostle._physics import internals
from jostle._protocol.records import STEP, Motion

# angle, x, y
Offset = tuple[float, float, float]

read, write = internals.read_motion, internals.write_motion


def at_point(motion: Motion, x: float, y: float) -> Motion:
    """The same pose, with the velocity of another point of the body, `x, y` further on."""
    angle, px, py, vx, vy, spin = motion
    c, s = cos(angle), sin(angle)
    return angle, px, py, vx - spin * (s * x + c * y), vy + spin * (c * x - s * y), spin


@lru_cache(maxsize=32)
def hermite(u: float, seconds: float) -> tuple[float, float, float]:
    """At `u` from 0 to 1 along a cubic curve: the weights of its rise and its two end rates."""
    return u * u * (3 - 2 * u), u * (1 - u) * (1 - u) * seconds, u * u * (u - 1) * seconds


def between(start: Motion, end: Motion, steps: float, at: float) -> Motion:
    """The motion `at` steps along a cubic Hermite curve that is `steps` long.

    The velocity is the one that brought the body there, a step earlier: pymunk moves bodies first
    and changes their velocities after.
    """
    a0, x0, y0, vx0, vy0, w0 = start
    a1, x1, y1, vx1, vy1, w1 = end
    u, earlier = at / steps, (at - 1) / steps if at > 1 else 0.0
    vx, vy, w = vx0 + (vx1 - vx0) * earlier, vy0 + (vy1 - vy0) * earlier, w0 + (w1 - w0) * earlier
    if steps <= 1 or not (vx0 or vy0 or w0 or vx1 or vy1 or w1):
        # One step is a straight line, and so is a body that is moved by setting its position.
        return a0 + (a1 - a0) * u, x0 + (x1 - x0) * u, y0 + (y1 - y0) * u, vx, vy, w
    rise, out, into = hermite(u, steps * STEP)
    return (
        a0 + (a1 - a0) * rise + w0 * out + w1 * into,
        x0 + (x1 - x0) * rise + vx0 * out + vx1 * into,
        y0 + (y1 - y0) * rise + vy0 * out + vy1 * into,
        vx,
        vy,
        w,
    )


def shifted(motion: Motion, steps: float) -> Motion:
    angle, x, y, vx, vy, spin = motion
    seconds = steps * STEP
    return angle + spin * seconds, x + vx * seconds, y + vy * seconds, vx, vy, spin


def still(motion: Motion) -> Motion:
    return motion[0], motion[1], motion[2], 0.0, 0.0, 0.0


def displaced(motion: Motion, offset: Offset, faster: tuple[float, float] = (0, 0)) -> Motion:
    angle, x, y, vx, vy, spin = motion
    return angle + offset[0], x + offset[1], y + offset[2], vx + faster[0], vy + faster[1], spin


def gap(shown: Motion, true: Motion) -> Offset:
    return shown[0] - true[0], shown[1] - true[1], shown[2] - true[2]


def compose(frame: Motion, local: Motion) -> Motion:
    """World motion, from motion relative to a moving, turning frame."""
    angle, x, y, vx, vy, spin = frame
    c, s = cos(angle), sin(angle)
    dx, dy = c * local[1] - s * local[2], s * local[1] + c * local[2]
    ux, uy = c * local[3] - s * local[4], s * local[3] + c * local[4]
    return (
        angle + local[0],
        x + dx,
        y + dy,
        vx + ux - spin * dy,
        vy + uy + spin * dx,
        spin + local[5],
    )


def relative(frame: Motion, world: Motion) -> Motion:
    """The inverse of `compose`."""
    angle, x, y, vx, vy, spin = frame
    c, s = cos(angle), sin(angle)
    dx, dy = world[1] - x, world[2] - y
    ux, uy = world[3] - vx + spin * dy, world[4] - vy - spin * dx
    turned = (c * dx + s * dy, c * dy - s * dx, c * ux + s * uy, c * uy - s * ux)
    return world[0] - angle, *turned, world[5] - spin
