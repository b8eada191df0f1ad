"""The settings of bodies, shapes, joints and spaces, each read and written by a key."""

from collections.abc import Callable
from math import inf, isfinite
from typing import Any

import pymunk

from jostle._protocol.changes import LOOSE_END, OUTLINE, POSE, WEIGHT
from jostle._protocol.records import is_sane

from . import geometry, internals, membership, motion
from .space import Space
from .tags import RESIZE, tag_of

ABSENT: Any = type("Absent", (), {"__repr__": lambda _: "nothing"})()
"""The value of an attribute that is not there."""

SURFACE = ("friction", "elasticity", "surface_velocity", "sensor", "filter", "collision_type")
BODY_FUNCTIONS = ("velocity_func", "position_func")
# The key for each name that is not its own. A body's motion has none.
BODY_KEYS = dict.fromkeys(("mass", "moment", "center_of_gravity", "body_type"), WEIGHT)
SHAPE_KEYS = {"density": "mass", RESIZE: OUTLINE}

_SPACE = (
    *("gravity", "damping", "iterations", "idle_speed_threshold", "sleep_time_threshold"),
    *("collision_slop", "collision_bias", "collision_persistence"),
)
# Chipmunk aborts the process if one of these is negative.
_NEVER_NEGATIVE = {
    *("friction", "elasticity", "mass", "max_force", "max_bias", "error_bias"),
    *_SPACE[1:],
}
_MOST_ITERATIONS = 10_000


def is_physical(part: Any, key: str) -> bool:
    """Whether pymunk reads it. Any other key is an attribute of the game's own."""
    return key[:1] in "#" or key in _settings_of(type(part))


_SETTINGS: dict[type, frozenset[str]] = {}


def _settings_of(kind: type) -> frozenset[str]:
    if (found := _SETTINGS.get(kind)) is None:
        found = _SETTINGS[kind] = frozenset(
            name
            for base in kind.__mro__
            if base.__module__.startswith("pymunk.")
            for name, member in vars(base).items()
            if isinstance(member, property) and member.fset
        )
    return found


def loose_end(joint: pymunk.Constraint) -> pymunk.Body | None:
    return next((end for end in (joint.a, joint.b) if tag_of(end).is_loose), None)


def read(part: Any, key: str) -> Any:
    if key[0] != "#":
        own = vars(part)
        if key in own:
            return own[key]
        return getattr(part, key, ABSENT) if _is_property(part, key) else ABSENT
    if key == WEIGHT:
        kind, mass, moment, x, y = internals.read_mass(part)
        return (kind, mass, moment, (x, y)) if kind == pymunk.Body.DYNAMIC else (kind, 0, 0, None)
    if key == POSE:
        return motion.read(part)[:3]
    if key == OUTLINE and isinstance(part, pymunk.Shape):
        points, radius = geometry.outline(part)
        return tuple(map(tuple, points)), radius
    if key == LOOSE_END and (end := loose_end(part)):
        return motion.read(end)
    raise ValueError(f"it has no {key}")


def _is_property(part: Any, key: str) -> bool:
    return isinstance(getattr(type(part), key, None), property)


def write(space: Space, part: Any, key: str, value: Any) -> None:
    """Raises ValueError or TypeError for what pymunk could not take."""
    if key[0] == "#":
        _WRITERS[key](space, part, value)
    elif key in _settings_of(type(part)):
        check(part, key, value)
        setattr(part, key, tuple(value) if isinstance(value, list) else value)
    elif callable(getattr(type(part), key, None)) and not vars(part).get(key):
        raise ValueError(f"{key} is a method")
    elif value is not ABSENT:
        setattr(part, key, value)
    elif key in vars(part):
        delattr(part, key)


def check(part: Any, key: str, value: Any) -> None:
    if isinstance(part, pymunk.Body):
        allowed = key in BODY_FUNCTIONS
    else:
        allowed = key in _SPACE if isinstance(part, Space) else key not in ("body", "density")
    if not allowed:
        raise ValueError(f"{key} cannot be shared")
    if key.endswith(("_func", "_solve")):
        if not (callable(value) or (value is None and key.endswith("_solve"))):
            raise TypeError(f"{key} takes a function")
        return
    numbers = list(value) if isinstance(value, tuple | list) else [value]
    if any(number != number for number in map(float, numbers)):
        raise ValueError(f"{key} is not a number")
    if key in _NEVER_NEGATIVE and value < 0:
        raise ValueError(f"{key} is negative")
    if key == "iterations" and not 0 < value <= _MOST_ITERATIONS:
        raise ValueError(f"iterations must be from 1 to {_MOST_ITERATIONS}")


def _write_weight(space: Space, body: pymunk.Body, value: Any) -> None:
    """A type or a centre of None leaves the body's as it is."""
    kind, mass, moment, centre = value
    if kind is None:
        kind, mass, moment = read(body, WEIGHT)[:3]
    dynamic = kind == pymunk.Body.DYNAMIC
    if kind not in (pymunk.Body.DYNAMIC, pymunk.Body.KINEMATIC, pymunk.Body.STATIC):
        raise ValueError("there is no such type of body")
    if dynamic and not (0 < mass < inf and moment > 0 and is_sane(centre or ())):
        raise ValueError("a dynamic body needs a mass and a moment")
    if body is space.static_body:
        raise ValueError("the space's static body cannot change")
    if kind != body.body_type:
        _change_type(space, body, kind)
    if dynamic:
        internals.write_mass(body, mass, moment, centre or body.center_of_gravity)
        tag_of(body).weight = None if body.space else _as_it_left(body)


def _as_it_left(body: pymunk.Body) -> tuple[Any, ...]:
    solid = [shape for shape in body.shapes if (tag := tag_of(shape)) and tag.wanted]
    return solid, body.mass, body.moment, body.center_of_gravity


def _change_type(space: Space, body: pymunk.Body, kind: int) -> None:
    """A joint waits outside the space for as long as neither of its bodies is dynamic."""
    joints = [t for t in tag_of(body).dependants if isinstance(t.part, pymunk.Constraint)]
    wanted = [tag for tag in joints if tag.wanted]
    for tag in wanted:
        tag.wanted = False
    space.arrange(wanted)
    for joint in list(body.constraints):
        internals.forget_joint(body, joint)
    body.body_type = kind
    for tag in wanted:
        tag.wanted = True
    space.arrange(filter(membership.belongs, wanted))


def _write_pose(space: Space, body: pymunk.Body, value: Any) -> None:
    angle, x, y = value
    if not is_sane(value):
        raise ValueError("its place is not finite")
    if body.body_type == pymunk.Body.STATIC:
        space.stir(body.shapes)
        motion.write(body, (angle, x, y, *motion.read(body)[3:]))
        space.reindex(body)


def _write_outline(space: Space, shape: pymunk.Shape, value: Any) -> None:
    check_outline(type(shape), value)
    geometry.resize(shape, [(x, y) for x, y in value[0]], value[1])
    if shape.body:
        space.reindex(shape.body)


def check_outline(kind: type, outline: Any) -> None:
    points, radius = outline
    least = 2 if issubclass(kind, pymunk.Segment) else 1
    fits = len(points) == least or (issubclass(kind, pymunk.Poly) and points)
    if not (fits and isfinite(radius) and radius >= 0 and all(is_sane((x, y)) for x, y in points)):
        raise ValueError("its size is negative or not finite")


def _write_loose_end(space: Space, joint: pymunk.Constraint, value: Any) -> None:
    angle, x, y, vx, vy, spin = value
    if not (is_sane(value) and (end := loose_end(joint))):
        raise ValueError("its end's place is not finite")
    motion.write(end, (angle, x, y, vx, vy, spin))
    joint.activate_bodies()


_WRITERS: dict[str, Callable[[Space, Any, Any], None]] = {
    WEIGHT: _write_weight,
    POSE: _write_pose,
    OUTLINE: _write_outline,
    LOOSE_END: _write_loose_end,
}
