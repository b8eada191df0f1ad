"""pymunk's constraints as plain numbers, to compare them and to build them in another tab."""

from collections.abc import Iterable
from math import isfinite
from typing import Any, NamedTuple

import pymunk

from jostle._protocol.records import STEP

from . import motion

Settings = tuple[Any, ...]
"""The value of each attribute that `Kind.attributes` names."""

_ANCHORS = ("anchor_a", "anchor_b")
_NEVER_NEGATIVE = ("max_force", "max_bias", "error_bias")


class Prop(pymunk.SlideJoint):
    """Jostle's own stand-in for a floor. No picture has to keep it closed."""


class Kind(NamedTuple):
    """The constructor takes `points` and then `numbers`. `others` are set afterwards."""

    cls: type[pymunk.Constraint]
    points: tuple[str, ...]
    numbers: tuple[str, ...]
    others: tuple[str, ...] = ()

    @property
    def attributes(self) -> tuple[str, ...]:
        return (*self.points, *self.numbers, *self.others, *_NEVER_NEGATIVE, "collide_bodies")

    def read(self, joint: pymunk.Constraint) -> Settings:
        return tuple([getattr(joint, name) for name in self.attributes])

    def write(self, joint: pymunk.Constraint, settings: Settings) -> None:
        """Only what differs is set, as setting anything wakes both bodies."""
        for name, value in zip(self.attributes, settings, strict=True):
            if getattr(joint, name) != value:
                setattr(joint, name, value)

    def build(self, a: pymunk.Body, b: pymunk.Body, settings: Settings) -> pymunk.Constraint:
        make: Any = self.cls
        joint: pymunk.Constraint = make(a, b, *settings[: len(self.points) + len(self.numbers)])
        self.write(joint, settings)
        return joint


KINDS = (
    Kind(pymunk.PinJoint, _ANCHORS, (), ("distance",)),
    Kind(pymunk.SlideJoint, _ANCHORS, ("min", "max")),
    Kind(pymunk.PivotJoint, _ANCHORS, ()),
    Kind(pymunk.GrooveJoint, ("groove_a", "groove_b", "anchor_b"), ()),
    Kind(pymunk.DampedSpring, _ANCHORS, ("rest_length", "stiffness", "damping")),
    Kind(pymunk.DampedRotarySpring, (), ("rest_angle", "stiffness", "damping")),
    Kind(pymunk.RotaryLimitJoint, (), ("min", "max")),
    Kind(pymunk.RatchetJoint, (), ("phase", "ratchet"), ("angle",)),
    Kind(pymunk.GearJoint, (), ("phase", "ratio")),
    Kind(pymunk.SimpleMotor, (), ("rate",)),
)


def kind_of(joint: object) -> Kind | None:
    return next((kind for kind in KINDS if isinstance(joint, kind.cls)), None)


def functions_of(joint: pymunk.Constraint) -> dict[str, Any]:
    """Those that the game has given it."""
    plain = (None, pymunk.DampedSpring.spring_force, pymunk.DampedRotarySpring.spring_torque)
    names = ("pre_solve", "post_solve", "force_func", "torque_func")
    return {name: found for name in names if (found := getattr(joint, name, None)) not in plain}


def are_solvable(joints: Iterable[pymunk.Constraint]) -> bool:
    """Whether pymunk can step these without making NaN of their bodies. It is tried on doubles.

    A body that has no mass yet, as in a collision callback, gets the benefit of the doubt.
    """
    joints = list(joints)
    bodies = {body: None for joint in joints for body in (joint.a, joint.b)}
    if not bodies or not all(body.mass > 0 and body.moment > 0 for body in bodies):
        return True
    space, doubles = pymunk.Space(), {body: _double(body) for body in bodies}
    space.add(*doubles.values())
    for joint in joints:
        if kind := kind_of(joint):
            space.add(kind.build(doubles[joint.a], doubles[joint.b], kind.read(joint)))
    space.step(STEP)
    return all(isfinite(sum(motion.read(double))) for double in doubles.values())


def _double(body: pymunk.Body) -> pymunk.Body:
    double = pymunk.Body(body_type=body.body_type)
    if body.body_type == pymunk.Body.DYNAMIC:
        double.mass, double.moment = body.mass, body.moment
        double.center_of_gravity = body.center_of_gravity
    double.angle, double.position = body.angle, body.position
    return double


def holds_in_place(joint: pymunk.Constraint) -> bool:
    """A prop is not the game's, and a joint that may not correct its error is only a brake."""
    return bool(joint.max_bias) and not isinstance(joint, Prop)
