"""What a game does counts once, though a body goes on in two tabs while its owner is cut off."""

import gc
from dataclasses import dataclass

import pymunk
import pytest
from doings import both_modes, tap
from rigs import restart_relay
from scenes import ball, box, floor

from jostle import Game
from jostle.testing import Sim

OUTAGES = [("disconnect", 1), ("disconnect", 3), ("hold", 3), ("stall", 3), ("restart", 0)]
each_outage = pytest.mark.parametrize(("kind", "seconds"), OUTAGES)


@dataclass
class Tally:
    hits: int = 0


def suffer(sim, peer, kind, seconds):
    if kind == "restart":
        restart_relay(sim)
    elif kind == "disconnect":
        peer.disconnect()
    else:
        getattr(peer, kind)(seconds)
    sim.run(seconds)
    peer.reconnect()
    sim.run(4)


def two_players(game):
    sim = Sim(game, rtt=0.1)
    _, bob = sim.join("ann"), sim.join("bob")
    sim.run(1)
    return sim, bob


def run_at_a_gate(begin, runner="ball", predict=False):
    """Space sets the runner off, and it reaches the gate 3 s later."""
    game = Game(state=Tally, predict=predict)
    game.avatar(lambda room, space, player: ball(space, (-5, -2 - player.seat), collision_type=1))

    @game.setup
    def level(room, space):
        space.score = 0
        box(space, (4.75, 0), (1, 9), body_type=pymunk.Body.STATIC, sensor=True, collision_type=2)
        space.on_collision(1, 2, begin=begin)

    @game.control
    def set_off(room, me, dt):
        if "Space" in me.pressed:
            body = me.body if runner == "avatar" else ball(room.space, (-5, 0), collision_type=1)
            body.velocity = 3, 0

    return game


def score(arbiter, space, data):
    space.score += 1


def take_the_gate(arbiter, space, data):
    space.score += 1
    space.remove(arbiter.shapes[1])


def start_again(arbiter, space, data):
    space.score += 1
    old = arbiter.bodies[0]
    space.remove(old, *old.shapes)
    ball(space, (0, 5))


@pytest.mark.grid(20)
@each_outage
@pytest.mark.parametrize("lead", [0.15, 0.4, 1.0])
@pytest.mark.parametrize("runner", ["ball", "avatar"])
@pytest.mark.parametrize("begin", [score, take_the_gate])
def test_a_gate_that_is_reached_in_an_outage_counts_once(begin, runner, lead, kind, seconds):
    sim, bob = two_players(run_at_a_gate(begin, runner))
    tap(sim, bob)
    sim.run(3 - lead)
    suffer(sim, bob, kind, seconds)
    assert [peer.room.space.score for peer in sim.peers] == [1, 1]


@pytest.mark.grid(6)
@both_modes
@each_outage
@pytest.mark.parametrize("lead", [0.4, 1.0])
def test_a_hit_by_a_lent_avatar_counts_once(lead, kind, seconds, predict):
    game = run_at_a_gate(None, "avatar", predict)

    @game.hit(1, 2)
    def count(room, sender, avatar, gate):
        room.state.hits += 1

    sim, bob = two_players(game)
    tap(sim, bob)
    sim.run(3 - lead)
    suffer(sim, bob, kind, seconds)
    assert [peer.room.state.hits for peer in sim.peers] == [1, 1]


@both_modes
@pytest.mark.parametrize("lead", [0.15, 0.3])
def test_a_ball_that_a_callback_adds_for_a_frozen_owner_is_in_every_tab(lead, predict):
    sim, bob = two_players(run_at_a_gate(start_again, predict=predict))
    tap(sim, bob)
    sim.run(3 - lead)
    suffer(sim, bob, "stall", 3)
    sim.join("late")
    sim.run(1)
    assert [(peer.room.space.score, len(peer.room.bodies)) for peer in sim.peers] == [(1, 4)] * 3


@pytest.mark.grid(10)
@each_outage
@pytest.mark.parametrize("in_the_air", [0, 0.3, 0.7])
def test_feet_are_counted_rightly_after_a_jump_into_an_outage(in_the_air, kind, seconds):
    game = Game()

    def land(arbiter, space, data):
        arbiter.bodies[0].feet += 1

    def leave(arbiter, space, data):
        arbiter.bodies[0].feet -= 1

    @game.setup
    def level(room, space):
        floor(space)
        space.on_collision(1, 0, begin=land, separate=leave)

    @game.avatar
    def jumper(room, space, player):
        body = ball(space, (3 * player.seat, 0.5), collision_type=1)
        body.feet = 0
        return body

    @game.control
    def jump(room, me, dt):
        if "Space" in me.pressed and me.body.feet:
            me.body.velocity = 0, 5

    sim, bob = two_players(game)
    bob.key_down("Space")
    sim.run(in_the_air)
    suffer(sim, bob, kind, seconds)
    assert [peer.room.bodies[bob.room.me.avatar].feet for peer in sim.peers] == [1, 1]


@pytest.mark.parametrize("seconds", [1, 3])
def test_a_putt_that_is_made_while_cut_off_moves_the_ball_once(seconds):
    game = Game()
    game.setup(lambda room, space: room.share("ball", ball(space, (0, 0))))

    @game.control
    def putt(room, me, dt):
        if "Space" in me.pressed:
            room.bodies["ball"].apply_impulse_at_local_point((0, 1))

    sim, _ = two_players(game)
    ann = sim.peers[0]
    ann.disconnect()
    sim.run(0.2)
    tap(sim, ann)
    suffer(sim, ann, "disconnect", seconds)
    speeds = [peer.room.bodies["ball"].velocity.y for peer in sim.peers]
    assert speeds == pytest.approx([1, 1], abs=0.01)


@both_modes
def test_a_players_change_that_crosses_a_reset_leaves_the_tabs_alike(predict):
    game = Game(predict=predict)

    @game.control
    def collect(room, me, dt):
        if "Space" in me.pressed:
            me.coins = getattr(me, "coins", 0) + 1

    sim, bob = two_players(game)
    sim.peers[0].room.reset()
    sim.run(0.05)
    for _ in range(2):
        tap(sim, bob)
        sim.run(2)
    anns, bobs = (peer.room.players[bob.room.me.id].coins for peer in sim.peers)
    assert anns == bobs


def test_an_ended_rounds_callbacks_do_not_run_as_its_space_is_freed():
    game, parted = Game(), []

    @game.setup
    def level(room, space):
        floor(space)
        ball(space, (0, 0.24), collision_type=1)
        space.on_collision(1, 0, separate=lambda *_: parted.append(True))

    sim = Sim(game)
    ann = sim.join("ann")
    sim.run(0.2)
    ann.room.reset()
    sim.run(0.5)
    gc.collect()
    assert not parted


@pytest.mark.grid(6)
@pytest.mark.parametrize("kind", ["hide", "stall"])
@pytest.mark.parametrize("sensor", [False, True])
@pytest.mark.parametrize("ticks", range(54, 66))
def test_a_contact_in_which_a_body_is_passed_on_begins_and_ends_once(ticks, sensor, kind):
    game = Game(state=Tally)

    @game.setup
    def level(room, space):
        space.log, static = [], pymunk.Body.STATIC
        box(space, (5.7, 0), body_type=static, sensor=sensor, elasticity=1, collision_type=2)
        space.on_collision(
            1,
            2,
            begin=lambda arbiter, space, data: space.log.append("in"),
            separate=lambda arbiter, space, data: space.log.append("out"),
        )

    @game.control
    def shoot(room, me, dt):
        if "Space" in me.pressed:
            ball(room.space, (0, 0), velocity=(5, 0), elasticity=1, collision_type=1)

    @game.hit(1, 2)
    def count(room, sender, shot, target):
        room.state.hits += 1

    sim, bob = two_players(game)
    tap(sim, bob)
    sim.run(ticks / 60)
    bob.hide() if kind == "hide" else bob.stall(1.5)
    sim.run(4)
    for peer in sim.peers:
        assert (peer.room.space.log, peer.room.state.hits) == (["in", "out"], 1)


def run_into_lava(respawn, predict=False):
    """Space sets the avatar off, and 3 s later `control` counts a death and puts it back."""
    game = run_at_a_gate(lambda *_: None, "avatar", predict)
    set_off = game._hooks.control

    def play(room, me, dt):
        set_off(room, me, dt)
        if me.body.position.x > 4:
            room.space.score += 1
            respawn(room, me)

    game._hooks.control = play
    return game


def assign(room, me):
    me.body.position, me.body.velocity = (-5, 5), (0, 0)


def teleport(room, me):
    room.teleport(me.avatar, (-5, 5), velocity=(0, 0))


@pytest.mark.grid(12)
@both_modes
@pytest.mark.parametrize(("kind", "seconds"), [("disconnect", 1), ("hold", 1.3), ("hold", 8)])
@pytest.mark.parametrize("lead", [0.05, 0.4, 1.0])
@pytest.mark.parametrize("respawn", [assign, teleport])
def test_a_respawn_in_an_outage_costs_one_life(respawn, lead, kind, seconds, predict):
    sim, bob = two_players(run_into_lava(respawn, predict))
    tap(sim, bob)
    sim.run(3 - lead)
    suffer(sim, bob, kind, seconds)
    for peer in sim.peers:
        assert peer.room.space.score == 1
        assert peer.room.players[2].body.position == pytest.approx((-5, 5), abs=0.01)


def blink_game(predict):
    """Space teleports the avatar, and Right walks it. The rule `line_up` places the second's."""
    game = Game(predict=predict)
    game.avatar(lambda room, space, player: ball(space, (-5, -2 - player.seat)))

    @game.control
    def play(room, me, dt):
        me.body.velocity = 2 * me.axis.x, 0
        if "Space" in me.pressed:
            room.teleport(me.avatar, (3, 3))

    @game.rule
    def line_up(room, sender):
        room.teleport(room.players[2].avatar, (0, 0))

    return game, line_up


def places_of_the_second(sim):
    return [tuple(round(v, 1) for v in peer.room.players[2].body.position) for peer in sim.peers]


@both_modes
@pytest.mark.parametrize("kind", ["hold", "disconnect"])
@pytest.mark.parametrize("is_overruled", [False, True])
def test_a_teleport_in_an_outage_counts_unless_a_rule_has_placed_it(is_overruled, kind, predict):
    game, line_up = blink_game(predict)
    sim, bob = two_players(game)
    bob.hold(3) if kind == "hold" else bob.disconnect()
    sim.run(0.5)
    tap(sim, bob)
    sim.run(1.5)
    if is_overruled:
        sim.peers[0].room.call(line_up)
    sim.run(1)
    bob.reconnect()
    sim.run(3)
    assert places_of_the_second(sim) == [(0, 0) if is_overruled else (3, 3)] * 2


def test_a_teleport_just_before_an_outage_is_not_made_again():
    sim, bob = two_players(blink_game(False)[0])
    tap(sim, bob)
    bob.key_down("ArrowRight")
    sim.run(0.25)
    bob.key_up("ArrowRight")
    bob.hold(1.5)
    sim.run(4)
    assert all(x > 3.3 for x, _ in places_of_the_second(sim))
