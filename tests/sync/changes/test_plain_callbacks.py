"""Collision callbacks run in every tab, and count once. Hits know where they were."""

import pymunk
import pytest
from accounts import assert_alike
from courses import plate, range_of, walk_of
from doings import both_modes, both_trips, skin, tap
from rigs import restart_relay
from scenes import ball, box, trace

from jostle import Game
from jostle.testing import Sim


@pytest.mark.grid(10)
@both_trips
@both_modes
@pytest.mark.parametrize("phase", ["begin", "post_solve", "separate"])
@pytest.mark.parametrize("kind", ["STATIC", "KINEMATIC", "DYNAMIC"])
def test_a_brick_breaks_into_two_once(kind, phase, predict, rtt):
    def build(game, room, space):
        box(space, (0, 0), body_type=getattr(pymunk.Body, kind), elasticity=1, collision_type=2)

        def smash(arbiter, space, data):
            brick = arbiter.shapes[1]
            space.score += 1
            space.remove(brick.body, brick)
            for y in (-3, 3):
                ball(space, (0, y)).is_piece = True

        space.on_collision(1, 2, **{phase: lambda *all: all[0].shapes[1].space and smash(*all)})

    sim = range_of(build, predict, rtt)[1]()
    plain = pymunk.Space()
    plain.score = 0
    build(None, None, plain)
    shot = ball(plain, (-6, 0), elasticity=1, collision_type=1, velocity=(8, 0))
    for _ in range(120):
        plain.step(1 / 60)
    for peer in sim.peers:
        space = peer.room.space
        assert (space.score, len(space.bodies)) == (plain.score, len(plain.bodies))
        assert peer.room.bodies["shot"].velocity == pytest.approx(shot.velocity, abs=0.01)
    assert_alike(sim.peers)


@both_modes
@pytest.mark.parametrize("plainly", [False, True])
def test_a_push_a_call_and_an_event_in_a_callback_count_once_with_three_tabs(plainly, predict):
    heard = []

    def build(game, room, space):
        room.share("far", far := ball(space, (0, 5)))
        box(space, (0, 0), body_type=pymunk.Body.STATIC, sensor=True, collision_type=2)

        def begin(*_):
            far.apply_impulse_at_local_point((1, 0)) if plainly else room.push("far", (1, 0))
            room.call(note)
            room.emit(cheer)

        space.on_collision(1, 2, begin=begin)

    game, start = range_of(build, predict, players=3)

    @game.rule
    def note(room, sender):
        room.state.hits.append(1)

    @game.event
    def cheer(room, sender):
        heard.append(room.me.name)

    for peer in start().peers:
        assert peer.room.bodies["far"].velocity.x == pytest.approx(1, abs=0.002)
        assert peer.room.state.hits == [1]
    assert sorted(heard) == ["p0", "p1", "p2"]


@both_modes
def test_a_removal_may_set_off_another_and_a_body_may_be_despawned_twice(predict):
    def build(game, room, space):
        room.share("crate", ball(space, (0, 0), collision_type=2))

        def spend(arbiter, *_):
            room.despawn("shot")
            room.despawn("shot")

        space.on_collision(1, 2, post_solve=spend, separate=lambda *_: room.despawn("crate"))

    assert [list(peer.room.bodies) for peer in range_of(build, predict)[1]().peers] == [[]] * 3


def one_brick(predict, kind=pymunk.Body.STATIC):
    """Space fires a ball at it, from each player's own side."""
    game = Game(predict=predict)

    @game.setup
    def level(room, space):
        box(space, (0, 0), body_type=kind, collision_type=2)
        space.score = 0

        def smash(arbiter, space, data):
            brick = arbiter.shapes[1]
            space.score += not getattr(brick, "broken", False)
            brick.broken = True
            space.remove(brick, *[brick.body] * (kind != pymunk.Body.STATIC))

        space.on_collision(1, 2, begin=smash)

    @game.control
    def fire(room, me, dt):
        if "Space" in me.pressed:
            side = 1 - 2 * me.seat
            ball(room.space, (3 * side, 0), velocity=(-5 * side, 0), collision_type=1)

    return game


@both_modes
def test_two_owners_balls_that_reach_one_brick_together_break_it_once(predict):
    sim = Sim(one_brick(predict), rtt=0.25)
    ann, bob = sim.join("ann"), sim.join("bob")
    sim.run(1)
    ann.key_down("Space")
    tap(sim, bob)
    sim.run(3)
    assert [peer.room.space.score for peer in sim.peers] == [1, 1]


@both_modes
@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("kind", [pymunk.Body.STATIC, pymunk.Body.DYNAMIC])
def test_a_tab_that_is_cut_off_cannot_break_a_brick_that_is_long_gone(kind, restart, predict):
    sim = Sim(one_brick(predict, kind))
    ann, bob = sim.join("ann"), sim.join("bob")
    sim.run(1)
    bob.disconnect()
    tap(sim, ann)
    sim.run(2.5)
    tap(sim, bob)
    sim.run(1.5)
    if restart:
        restart_relay(sim)
    bob.reconnect()
    sim.run(3)
    assert [peer.room.space.score for peer in sim.peers] == [1, 1]


@both_modes
@both_trips
def test_a_hit_knows_where_and_how_it_was(predict, rtt):
    def build(game, room, space):
        box(space, (0, 0), body_type=pymunk.Body.STATIC, elasticity=1, collision_type=2)

    game, start = range_of(build, predict, rtt)

    @game.hit(1, 2)
    def note(room, sender, a, b, contact):
        room.state.hits += [contact.point, contact.normal, contact.impulse, contact.velocity]

    point, *rest = start().peers[-1].room.state.hits
    assert point == pytest.approx((-0.5, 0), abs=0.07)
    assert [tuple(each) for each in rest] == [(1, 0), (-16, 0), (8, 0)]


@both_modes
@pytest.mark.parametrize("players", [1, 2])
@pytest.mark.parametrize("rtt", [0.002, 0.25])
def test_hits_from_before_a_teleport_are_dropped(rtt, players, predict):
    def build(game, room, space):
        for x in range(8):
            box(space, (x / 2, 0), body_type=pymunk.Body.STATIC, sensor=True, collision_type=2)

    game, start = range_of(build, predict, rtt, players)

    @game.hit(1, 2)
    def burn(room, sender, hero, tile):
        room.state.hits.append(hero)
        room.teleport(hero, (-6, 0), velocity=(0, 0))

    assert start().peers[0].room.state.hits == ["shot"]


def test_a_brick_that_does_not_move_takes_no_ball():
    def build(game, room, space):
        room.share("brick", box(space, (0, 0), body_type=pymunk.Body.KINEMATIC, elasticity=1))

    ann, *_ = range_of(build, False)[1]().peers
    assert (ann.room.owner("brick"), ann.room.owner("shot")) == (1, 2)
    assert ann.room.bodies["shot"].velocity == pytest.approx((-8, 0), abs=0.01)


@both_modes
def test_a_lasting_contact_is_not_put_to_sleep_and_separate_has_its_shapes_in_order(predict):
    game, orders = Game(predict=predict), set()

    @game.setup
    def level(room, space):
        space.gravity = 0, -10
        box(space, (0, -0.5), (20, 1), body_type=pymunk.Body.STATIC, collision_type=2)
        room.share("crate", crate := box(space, (0, 0.5), collision_type=1))
        crate.heat = 0

        def warm(*_):
            crate.heat += 1

        def part(arbiter, *_):
            orders.add(tuple(shape.collision_type for shape in arbiter.shapes))

        space.on_collision(2, 1, pre_solve=warm, separate=part)

    sim = Sim(game)
    ann, bob = sim.join("ann"), sim.join("bob")
    before = ann.room.bodies["crate"].heat
    sim.run(4)
    assert ann.room.bodies["crate"].heat - before == pytest.approx(240, abs=2)
    assert bob.room.bodies["crate"].heat == pytest.approx(before + 240, abs=20)
    ann.room.push("crate", (0, 5))
    sim.run(0.5)
    assert orders == {(2, 1)}
    assert skin(bob.room.bodies["crate"]).space


@both_trips
def test_a_wound_counts_once_in_a_value_that_step_keeps_changing(rtt):
    def wound(arbiter, space, data):
        space.health -= 10

    def spikes(space):
        space.health = 50
        plate(space, 0.3)
        space.on_collision(1, 2, begin=wound)

    game, start = walk_of(spikes, False, rtt)

    @game.step
    def heal(room, dt):
        room.space.health += dt / 10

    sim = start()
    seen = trace(sim, 3, lambda: sim.peers[0].room.space.health)
    assert (
        sum(health < 35 for health in seen) <= 1
    )  # It may be drawn once, but `step` never has it.
    assert [peer.room.space.health for peer in sim.peers] == pytest.approx([40.5] * 2, abs=0.1)


@both_trips
@both_modes
def test_a_crate_that_has_lain_on_a_plate_leaves_it_once(predict, rtt):
    def level(space):
        space.log = []
        plate(space, 2)
        box(space, (0, 0.5), friction=0.3, collision_type=3)
        space.on_collision(
            2,
            3,
            begin=lambda arbiter, space, data: space.log.append("on"),
            separate=lambda arbiter, space, data: space.log.append("off"),
        )

    sim = walk_of(level, predict, rtt)[1]()
    sim.run(3)
    sim.join("late")
    sim.run(1)
    assert [peer.room.space.log for peer in sim.peers] == [["on", "off"]] * 3


@both_trips
@both_modes
def test_a_blow_that_passes_through_a_pile_counts_once(predict, rtt):
    def crush(arbiter, space, data):
        space.score += arbiter.total_impulse.length > 2

    def build(game, room, space):
        box(space, (0, 0), collision_type=2)
        box(space, (0.999, 0), body_type=pymunk.Body.STATIC, collision_type=3)
        space.on_collision(2, 3, post_solve=crush)

    sim = range_of(build, predict, rtt)[1]()
    assert [peer.room.space.score for peer in sim.peers] == [1, 1, 1]


@both_modes
@pytest.mark.parametrize("stalled", [False, True])
def test_step_acts_once_on_a_flag_that_a_callback_sets(stalled, predict):
    def build(game, room, space):
        space.goal = False
        box(space, (0, 0), body_type=pymunk.Body.STATIC, sensor=True, collision_type=2)
        space.on_collision(1, 2, begin=lambda arbiter, space, data: setattr(space, "goal", True))

    game, _ = range_of(build, predict)

    @game.step
    def judge(room, dt):
        if room.space.goal:
            room.space.goal = False
            room.space.score += 1

    sim = Sim(game, rtt=0.1)
    _, bob = sim.join("ann"), sim.join("bob")
    sim.run(1)
    tap(sim, bob)
    sim.run(0.55)
    if stalled:
        bob.hold(0.4)
    sim.run(3)
    assert [peer.room.space.score for peer in sim.peers] == [1, 1]


@both_trips
def test_control_does_not_count_down_a_timer_that_a_callback_has_only_guessed(rtt):
    game = Game()

    @game.avatar
    def target(room, space, player):
        body = ball(space, (8 * player.seat - 4, 0), collision_type=1)
        body.shield = 0
        return body

    def wound(arbiter, space, data):
        victim, shot = arbiter.bodies
        if not victim.shield:
            victim.shield = 30
        space.add_post_step_callback(lambda *_: space.remove(shot, *shot.shapes), shot)

    game.setup(lambda room, space: space.on_collision(1, 3, begin=wound))

    @game.control
    def play(room, me, dt):
        if me.body.shield:
            me.body.shield -= 1
        if "Space" in me.pressed:
            shot = ball(room.space, (-3.3, 0), 0.1, sensor=True, collision_type=3)
            shot.velocity = 15, 0

    sim = Sim(game, rtt=rtt, jitter=0.01)
    ann, bob = sim.join("ann"), sim.join("bob")
    sim.run(1)
    shields = []
    for n in range(12):
        tap(sim, ann)
        shields += trace(sim, 0.6 + 0.02 * n, lambda: bob.room.me.body.shield)
    sim.run(2)
    assert max(shields) > 25
    assert min(shields) == bob.room.me.body.shield == 0
