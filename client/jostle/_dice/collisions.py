"""Dice against the tray's walls and each other, in the exact arithmetic that `cube` describes."""

from math import sqrt

from .cube import CORE, INVERSE_INERTIA, REACH, ROUNDING, Cube, Vector

HALF_WIDTH = 5.5
HALF_DEPTH = 3.6

_BOUNCE = 0.6
_FRICTION = 0.12
# Whatever touches parts at least this fast, so a die seldom stays propped on a wall or another.
_PARTING_SPEED = 0.7
# An edge must be this much nearer than a face to count, or level dice would flicker between them.
_FACE_BIAS = 0.01


def meet_walls(cube: Cube) -> bool:
    """Returns whether it was near enough to a wall to need a closer look."""
    near = False
    if abs(cube.x) > HALF_WIDTH - REACH:
        near = _meet_wall(cube, -1.0 if cube.x > 0 else 1.0, 0.0, HALF_WIDTH - abs(cube.x))
    if abs(cube.y) > HALF_DEPTH - REACH:
        near = _meet_wall(cube, 0.0, -1.0 if cube.y > 0 else 1.0, HALF_DEPTH - abs(cube.y))
    return near


def _meet_wall(cube: Cube, nx: float, ny: float, distance: float) -> bool:
    depth = cube.extent(nx, ny, 0.0) - distance
    if depth > 0:
        x, y, z = cube.foremost(-nx, -ny, 0.0)
        at = x - nx * ROUNDING, y - ny * ROUNDING, z
        cube.push(at, *_impulse(cube.velocity_at(*at), (nx, ny, 0.0), at))
        cube.x += nx * (depth + 1e-3)
        cube.y += ny * (depth + 1e-3)
    return True


def meet(a: Cube, b: Cube) -> bool:
    """Part two dice if they overlap. Returns whether they did."""
    if not (contact := _contact(a, b)):
        return False
    depth, normal, at_a = contact
    at_b = at_a[0] + a.x - b.x, at_a[1] + a.y - b.y, at_a[2] + a.z - b.z
    (ax, ay, az), (bx, by, bz) = a.velocity_at(*at_a), b.velocity_at(*at_b)
    x, y, z = _impulse((bx - ax, by - ay, bz - az), normal, at_a, at_b)
    a.push(at_a, -x, -y, -z)
    b.push(at_b, x, y, z)
    share = depth / 2 + 1e-3
    x, y, z = normal[0] * share, normal[1] * share, normal[2] * share
    a.x, a.y, a.z = a.x - x, a.y - y, a.z - z
    b.x, b.y, b.z = b.x + x, b.y + y, b.z + z
    return True


def _contact(a: Cube, b: Cube) -> tuple[float, Vector, Vector] | None:
    """The overlap's depth, its normal from a to b and its offset from a, by separating axes."""
    apart = dx, dy, dz = b.x - a.x, b.y - a.y, b.z - a.z
    least, normal, face_of = 2.0, apart, None
    for cube, other in ((a, b), (b, a)):
        for axis in cube.axes:
            x, y, z = axis
            depth = 0.5 + other.extent(x, y, z) - abs(x * dx + y * dy + z * dz)
            if depth <= 0:
                return None
            if depth < least:
                least, normal, face_of = depth, axis, cube
    edges = apart, apart
    for u in a.axes:
        for v in b.axes:
            x, y, z = cross(u, v)
            length = sqrt(x * x + y * y + z * z)
            if length < 0.01:
                continue
            x, y, z = x / length, y / length, z / length
            depth = a.extent(x, y, z) + b.extent(x, y, z) - abs(x * dx + y * dy + z * dz)
            if depth <= 0:
                return None
            if depth < least - _FACE_BIAS:
                least, normal, face_of, edges = depth, (x, y, z), None, (u, v)

    x, y, z = normal = normal if dot(normal, apart) > 0 else scaled(normal, -1.0)
    on_a, on_b = a.foremost(x, y, z), moved(apart, b.foremost(-x, -y, -z), 1.0)
    if face_of is a:
        return least, normal, _within(a, on_b)
    if face_of is b:
        return least, normal, moved(apart, _within(b, moved(on_a, apart, -1.0)), 1.0)
    (u, v), between = edges, moved(on_b, on_a, -1.0)
    slant = dot(u, v)
    along = (dot(between, u) - slant * dot(between, v)) / (1 - slant * slant)
    return least, normal, moved(moved(on_a, u, max(-CORE, min(CORE, along))), normal, ROUNDING)


def _within(cube: Cube, offset: Vector) -> Vector:
    """The nearest offset from the cube's centre that is not outside it."""
    point = 0.0, 0.0, 0.0
    for axis in cube.axes:
        point = moved(point, axis, max(-0.5, min(0.5, dot(offset, axis))))
    return point


def _impulse(velocity: Vector, normal: Vector, *offsets: Vector) -> Vector:
    """What turns a contact's relative velocity into a rebound, with Coulomb friction."""
    closing = -dot(velocity, normal)
    change = closing + max(_BOUNCE * closing, _PARTING_SPEED)
    if change <= 0:
        return 0.0, 0.0, 0.0
    push = change / _mobility(normal, offsets)
    slip = moved(velocity, normal, closing)
    speed = sqrt(dot(slip, slip))
    if speed < 1e-6:
        return scaled(normal, push)
    tangent = scaled(slip, 1 / speed)
    grip = min(_FRICTION * push, speed / _mobility(tangent, offsets))
    return moved(scaled(normal, push), tangent, -grip)


def _mobility(direction: Vector, offsets: tuple[Vector, ...]) -> float:
    """The change of a contact's speed in a direction for each unit of impulse."""
    total = 0.0
    for offset in offsets:
        arm = cross(offset, direction)
        total += 1 + INVERSE_INERTIA * dot(arm, arm)
    return total


def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


def scaled(a: Vector, by: float) -> Vector:
    return a[0] * by, a[1] * by, a[2] * by


def moved(start: Vector, direction: Vector, by: float) -> Vector:
    x, y, z = start
    return x + direction[0] * by, y + direction[1] * by, z + direction[2] * by
