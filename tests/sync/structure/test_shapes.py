"""Shapes that change in play."""

import pymunk
import pytest
from rigs import car, restart_relay
from scenes import assert_agree, ball, game_of

from jostle._physics import geometry
from jostle.testing import Sim


def account(body):
    return sorted(
        (
            type(s).__name__,
            geometry.outline(s),
            s.friction,
            s.sensor,
            s.filter,
            vars(s).get("color"),
        )
        for s in body.shapes
        if s.space
    )


def snowball():
    def build(space):
        body = ball(space, (0, 0.25), friction=1)
        (body.skin,) = body.shapes
        return {"ball": body}

    return game_of(build)


def test_new_shapes_reach_every_tab_a_late_joiner_and_the_next_owner():
    sim = Sim(snowball())
    ann, bob = sim.join("ann"), sim.join("bob")
    sim.run(2)
    body = ann.room.bodies["ball"]
    body.skin.unsafe_set_radius(1)
    body.skin.color, body.position = "white", (0, 1)
    nose = pymunk.Poly(body, [(0, 1), (0.2, 1.5), (-0.2, 1.5)], radius=0.01)
    arm = pymunk.Segment(body, (-2, 0), (2, 0), 0.1)
    arm.sensor, arm.filter = True, pymunk.ShapeFilter(3, 1, 2)
    ann.room.space.add(nose, arm)
    sim.run(1)
    restart_relay(sim)
    late = sim.join("late")
    assert account(bob.room.bodies["ball"]) == account(late.room.bodies["ball"]) == account(body)
    assert late._client.world.scene.registry.find("ball").width == pytest.approx(4.2)

    bob.room.claim("ball")
    taken = bob.room.bodies["ball"]
    assert taken.skin.radius == 1
    bob.room.space.remove(*[shape for shape in taken.shapes if shape is not taken.skin])
    taken.skin.unsafe_set_radius(0.5)
    sim.run(3)
    assert [list(peer.room.bodies["ball"].shapes) for peer in (ann, late)] == [
        [peer.room.bodies["ball"].skin] for peer in (ann, late)
    ]
    assert ann.room.pose("ball")[0].y == pytest.approx(0.5, abs=0.01)
    assert_agree(sim.peers)


def test_parts_mass_and_centre_of_gravity_follow():
    game = game_of(lambda space: {})

    @game.prefab
    def buggy(room, space):
        return car(space, (0, 0))

    sim = Sim(game)
    ann, bob = sim.join("ann"), sim.join("bob")
    body = ann.room.bodies[name := ann.room.spawn(buggy)]
    load = pymunk.Circle(body, 0.3, (0.4, 0.4))
    load.mass, load.filter = 4, pymunk.ShapeFilter(group=1)
    ann.room.space.add(load)
    next(iter(body.wheels[1].shapes)).unsafe_set_radius(0.5)
    sim.run(3)
    for peer in (bob, sim.join("late")):
        copy = peer.room.bodies[name]
        assert (copy.mass, copy.center_of_gravity) == (body.mass, body.center_of_gravity)
        assert account(copy.wheels[1]) == account(body.wheels[1])
    sim.run(1)
    assert_agree(sim.peers)
