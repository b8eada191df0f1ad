"""Each private name of pymunk's that `_physics/internals.py` uses.

If one of these fails after pymunk's version has changed, mend that module.
"""

import gc
from array import array
from unittest.mock import Mock

import pymunk
import pytest
from pymunk._chipmunk_cffi import ffi, lib
from scenes import STEP, box, floor

from jostle._physics import internals, motion
from jostle._physics.space import Space


@pytest.fixture
def space():
    space = pymunk.Space()
    floor(space, elasticity=0)
    return space


def test_a_space_is_locked_in_a_callback(space):
    box(space, (0, 0.49))
    locked = []

    def begin(*_):
        locked.append(internals.is_locked(space))

    space.on_collision(begin=begin)
    space.step(STEP)
    assert (any(locked), internals.is_locked(space)) == (True, False)


def test_a_body_forgets_a_joint(space):
    body = box(space, (0, 3))
    joint = pymunk.PivotJoint(space.static_body, body, (0, 3))
    assert joint in body.constraints
    assert internals.has_joints(body)
    internals.forget_joint(body, joint)
    assert joint not in body.constraints
    assert not internals.has_joints(body)


def test_a_contact_forgets_its_impulses(space):
    body, impulses = box(space, (0, 0.49)), []
    space.step(STEP)
    body.each_arbiter(lambda arbiter: impulses.append(arbiter.total_impulse.length))
    body.each_arbiter(internals.forget_impulses)
    body.each_arbiter(lambda arbiter: impulses.append(arbiter.total_impulse.length))
    assert impulses == [pytest.approx(9.81 * STEP, rel=0.1), 0]


def test_the_writer_sets_only_its_own_bodies_in_the_order_of_a_motion(space):
    first, skipped, other = (box(space, (x, 3)) for x in (0, 2, 4))
    writer = internals.Writer([first, skipped])
    writer.skip(1)
    writer.write(array("d", range(1, 13)))
    assert motion.read(first) == (1, 2, 3, 4, 5, 6)
    assert (skipped.position, other.position) == ((2, 3), (4, 3))


def test_a_writer_of_velocities_leaves_poses_alone(space):
    body = box(space, (0, 3))
    internals.Writer([body], internals.VELOCITY_FIELDS).write(array("d", (4, 5, 6)))
    assert motion.read(body) == (0, 0, 3, 4, 5, 6)


def test_the_short_cuts_agree_with_pymunks_properties(space):
    body = box(space, (0, 3), mass=2, center_of_gravity=(0.1, 0.2))
    internals.write_motion(body, (1, 2, 3, 4, 5, 6))
    told = (body.angle, *body.position, *body.velocity, body.angular_velocity)
    assert internals.read_motion(body) == told == pytest.approx((1, 2, 3, 4, 5, 6))
    assert internals.read_mass(body) == (body.DYNAMIC, 2, body.moment, 0.1, 0.2)
    (shape,) = body.shapes
    assert internals.corners_of(shape) == shape.get_vertices()
    ids, motions = internals.Reader().read(space)
    assert memoryview(ids).cast("P").tolist() == [body.id, space.static_body.id]
    assert tuple(motions[:6]) == told


def test_the_short_cuts_agree_with_an_arbiter_from_either_side(space):
    bodies, checked = [box(space, (0, 0.45)), box(space, (0.1, 1.37))], []

    def check(arbiter):
        deepest = max(-point.distance for point in arbiter.contact_point_set.points)
        other = internals.other_body(arbiter)
        same = other is arbiter.bodies[1] and internals.depth_of(arbiter) == pytest.approx(deepest)
        checked.append((same, internals.is_dynamic(other)))

    space.step(STEP)
    for body in bodies:
        body.each_arbiter(check)
    assert sorted(checked) == [(True, False), (True, True), (True, True)]


def test_overlaps_are_those_of_a_shape_query(space):
    crate, probe = box(space, (0.5, 1)), pymunk.Poly.create_box(pymunk.Body(1, 1), (1, 1))
    box(space, (0, 0.5), sensor=True)
    found = internals.overlaps_at(space, probe, (0.2, 0, 0.4), walls_only=False)
    assert (probe.body.angle, probe.body.position) == (0.2, (0, 0.4))
    assert found == [
        (shape, max(-point.distance for point in contact.points), contact.normal)
        for shape, contact in space.shape_query(probe)
        if not shape.sensor
    ]
    assert {shape.body for shape, _, _ in found} == {crate, space.static_body}
    walls = internals.overlaps_at(space, probe, (0.2, 0, 0.4), walls_only=True)
    assert [shape.body for shape, _, _ in walls] == [space.static_body]


def test_contacts_are_seen_from_either_side(space):
    lower, upper = box(space, (0, 0.49)), box(space, (0, 1.48))
    space.step(STEP)
    assert dict(internals.contacts_of(lower)) == {space.static_body: (0, 1), upper: (0, -1)}
    assert internals.contacts_of(upper) == [(lower, (0, 1))]
    flat = memoryview(internals.Reader().read_pairs(space)).cast("P").tolist()
    assert {frozenset(flat[:3]), frozenset(flat[3:])} == {
        frozenset((lower.id, other.id, 2)) for other in (upper, space.static_body)
    }


def test_a_space_that_is_freed_lets_go_of_the_joints_of_shapeless_sleepers():
    space = Space(20, Mock())
    a, b = pymunk.Body(1, 1), pymunk.Body(1, 1)
    joint = pymunk.PivotJoint(a, b, (0, 0))
    pymunk.Space.add(space, a, b, joint)
    for _ in range(120):
        pymunk.Space.step(space, 1 / 60)
    assert a.is_sleeping
    del space
    gc.collect()
    assert lib.cpConstraintGetSpace(joint._constraint) == ffi.NULL
