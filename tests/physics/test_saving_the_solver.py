"""The private parts of pymunk that a rewind saves and restores."""

import pymunk
import pytest
from scenes import STEP, ball, box, floor

from jostle import Game
from jostle._physics import internals
from jostle._sync.rollback.history import History
from jostle.testing import Sim

JOINTS = {
    pymunk.PinJoint: ((0, 3), (0.2, 0)),
    pymunk.SlideJoint: ((0, 3), (0.2, 0), 0, 1),
    pymunk.PivotJoint: ((0, 2),),
    pymunk.GrooveJoint: ((-2, 2), (2, 3), (0.2, 0)),
    pymunk.RotaryLimitJoint: (-0.01, 0.01),
    pymunk.RatchetJoint: (0, -0.1),
    pymunk.GearJoint: (0, 2),
    pymunk.SimpleMotor: (3,),
    pymunk.DampedSpring: ((0, 3), (0.2, 0), 1, 40, 1),
    pymunk.DampedRotarySpring: (0, 9, 1),
}


def run(space, steps):
    for _ in range(steps):
        space.step(STEP)
    return [value for body in space.bodies for value in (*body.position, body.angle)]


def assert_repeats(space, before, steps):
    history = History(space, 1)
    run(space, before)
    frame = history.save(0)
    first = run(space, steps)
    history.restore(frame)
    assert run(space, steps) == pytest.approx(first, abs=1e-9)


@pytest.mark.parametrize("kind", JOINTS)
def test_a_joint_carries_on_exactly_from_a_saved_frame(kind):
    space = Sim(Game()).join().room.space
    space.gravity, space.iterations = (0, -9.81), 1
    body = box(space, (1, 2), angular_velocity=2)
    load = box(space, (3, 2), mass=5)
    space.add(kind(space.static_body, body, *JOINTS[kind]), pymunk.PinJoint(body, load, (0.5, 0.3)))
    assert_repeats(space, 12, 10)


@pytest.mark.parametrize("kind", list(JOINTS)[:-2])
def test_a_joint_forgets_its_impulse(kind):
    space = Sim(Game()).join().room.space
    space.gravity = 0, -9.81
    body = box(space, (0, 2))
    space.add(joint := kind(space.static_body, body, *JOINTS[kind]))
    for _ in range(12):
        body.torque = 1
        space.step(STEP)
    assert joint.impulse > 0
    internals.JointMemory(joint).forget_impulse()
    assert joint.impulse == 0


def test_a_joints_settings_are_restored_and_its_place_in_the_space_is_not():
    space = Sim(Game()).join().room.space
    body = ball(space, (0, 0))
    first, motor = (pymunk.SimpleMotor(space.static_body, body, 3) for _ in range(2))
    space.add(first, motor)
    memory = internals.JointMemory(motor)
    saved = memory.read()
    motor.rate, motor.max_force, motor.max_bias = 5, 6, 7
    space.remove(first)
    memory.write(saved)
    assert (motor.rate, motor.max_force, motor.max_bias) == (3, float("inf"), float("inf"))
    space.remove(motor)
    body.angular_velocity = 1
    space.step(STEP)
    assert body.angular_velocity == 1


@pytest.mark.parametrize("before", [20, 27, 29, 40])
def test_contacts_carry_on_exactly_from_a_saved_frame(before):
    """With one iteration, all depends on what a contact has learnt. It lands at step 27."""
    space = Sim(Game()).join().room.space
    space.iterations = 1
    floor(space, elasticity=0)
    box(space, (0, 1.45), velocity=(3, 0))
    assert_repeats(space, before, 15)


def test_a_contact_that_was_filtered_is_filtered_again():
    space = Sim(Game()).join().room.space
    floor(space)
    body = ball(space, (0, 0.1))
    space.on_collision(begin=lambda arbiter, *_: setattr(arbiter, "process_collision", False))
    space.step(STEP)
    saved, seen = internals.save_contacts(space), []
    body.position = 0, 5
    run(space, 5)
    body.position = 0, 0.1

    def as_then(arbiter):
        seen.append(internals.was_processed(arbiter, saved, lambda body: False))
        return seen[-1]

    space.callbacks.filter = as_then
    space.step(STEP)
    space.callbacks.filter = None
    assert seen == [False]
    internals.filter_contacts(space, saved, lambda body: False)
    run(space, 10)
    assert body.position.y < 0
