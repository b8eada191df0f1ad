"""A chain that hangs from a hidden body stays up, whoever owns, pushes or watches it."""

import pymunk
import pytest
from scenes import ball, box, game_of, trace
from screens import Screens

from jostle import Game
from jostle.testing import Sim
from jostle.visibility import Always, RuleSet

both_modes = pytest.mark.parametrize("predict", [False, True])


def chain(predict):
    """Four links hang 1 m apart. Bob's avatar floats beside the lowest, and cannot see the top."""
    game = Game(predict=predict, visibility=RuleSet(Always()))

    @game.setup
    def level(room, space):
        space.gravity, above = (0, -10), space.static_body
        for n in range(4):
            link = box(space, (0, 4 - n), (0.2, 0.8), 0.5)
            space.add(pymunk.PivotJoint(above, link, (0, 4.5 - n)))
            room.share(f"link{n}", above := link)

    @game.avatar
    def hand(room, space, player):
        return ball(space, (-5 + 4 * player.seat, 1), body_type=pymunk.Body.KINEMATIC)

    game.control(lambda room, me, dt: setattr(me.body, "velocity", me.axis * 2))
    sim = Sim(game, rtt=0.25)
    ann, bob = sim.join("ann"), sim.join("bob")
    ann.room.blacklist("link0", bob.room.me.id)
    sim.run(1)
    assert "link0" not in bob.room.bodies
    return sim, ann, bob


def lowest(sim, seconds):
    heights = trace(sim, seconds, lambda: [peer.room.pose("link1")[0].y for peer in sim.peers])
    return min(map(min, heights))


@both_modes
def test_a_player_who_cannot_see_its_top_swings_it_and_does_not_tear_it_off(predict):
    sim, ann, bob = chain(predict)
    bob.stick((1, 0))
    assert lowest(sim, 0.8) > 2.85
    assert bob.room.pose("link3")[0].x > 0.3
    bob.stick((0, 0))
    assert lowest(sim, 2) > 2.85
    assert ann.room.owns("link1")


@both_modes
def test_it_is_held_still_if_nobody_who_sees_the_top_can_take_it(predict):
    sim, ann, bob = chain(predict)
    ann.room.bodies["link3"].velocity = 2, 0
    sim.run(0.5)
    ann.leave()
    assert min(trace(sim, 2, lambda: bob.room.pose("link1")[0].y)) > 2.85
    assert bob.room.owns("link1")


@both_modes
def test_it_falls_for_everyone_once_the_hidden_top_is_despawned(predict):
    sim, ann, bob = chain(predict)
    ann.room.despawn("link0")
    ann.room.bodies["link1"].activate()
    sim.run(0.2)
    ann.leave()
    sim.run(3)
    assert bob.room.pose("link1")[0].y < -5


def test_its_copy_does_not_drop_while_the_owners_line_stalls():
    sim, ann, bob = chain(False)
    ann.room.bodies["link3"].velocity = -3, 0
    sim.run(0.5)
    ann.hold(0.6)
    assert lowest(sim, 1.5) > 2.85
    assert bob.room.owner("link1") == ann.room.me.id


@both_modes
@pytest.mark.parametrize("link", ["link0", "link3"])
def test_a_link_that_is_hidden_for_a_moment_comes_back_on_its_joint(link, predict):
    sim, ann, bob = chain(predict)
    screens, seen = Screens(sim), set()
    for turn in range(12):
        ann.room.bodies["link3"].velocity = 8 * (-1) ** (turn // 3), 0
        ann.room.blacklist(link, bob.room.me.id, turn % 2 == 0)
        for _ in range(9):
            sim.step()
            screens.look()
            seen.add(link in bob.room.bodies)
    assert seen == {True, False}
    assert screens.moved_at > sim.now - 0.1
    assert screens.gap.value < 0.1, screens.gap.where


def test_a_body_that_comes_into_sight_is_as_late_as_its_owners_others_from_the_first_frame():
    def build(space):
        return {name: ball(space, (0, y), velocity=(9, 0)) for name, y in (("a", 0), ("b", 2))}

    sim = Sim(game_of(build, ground=False), rtt=0.1)
    ann, bob = sim.join("ann"), sim.join("bob")
    ann.room.blacklist("b", bob.room.me.id)
    sim.run(1)
    ann.room.blacklist("b", bob.room.me.id, False)
    room = bob.room
    apart = trace(sim, 0.5, lambda: "b" in room.bodies and room.pose("b")[0] - room.pose("a")[0])
    assert apart[-1]
    assert max(abs(each.x) for each in apart if each) < 0.01
