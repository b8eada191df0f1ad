"""Whatever plain pymunk or an attribute can change, a rewind undoes and its owner's word mends."""

import math
import random

import pymunk
import pytest
from accounts import assert_alike
from doings import both_trips, tap
from scenes import ball, box, trace

from jostle import Game, UsageError
from jostle.testing import Sim
from jostle.visibility import Distance, RuleSet


def runners(act=None, build=None, rtt=0.1, **settings):
    """Ann acts. Bob fidgets, so that her tab rewinds."""
    game = Game(predict=True, **settings)
    game.setup(lambda room, space: build and build(room, space))
    game.avatar(lambda room, space, player: ball(space, (-4, 3 * player.seat), collision_type=1))

    @game.control
    def control(room, me, dt):
        me.body.velocity = me.axis * 6
        if act and not me.seat:
            act(room, me)

    sim = Sim(game, rtt=rtt)
    ann, bob = sim.join("ann"), sim.join("bob")
    sim.run(1)
    return sim, ann, bob


def fidget(sim, peer, seconds):
    for step in range(round(seconds * 60)):
        peer.stick((step // 5 % 2 * 2 - 1, 0))
        sim.step()
    peer.stick((0, 0))


def test_a_body_may_leave_sight_twice_in_a_second():
    sim, ann, bob = runners(visibility=RuleSet(Distance(4)))
    cy, seen = sim.join("cy"), []
    for turn in range(8):
        bob.stick((0, -1 if turn % 2 else 1))
        fidget(sim, cy, 0.4)
        seen.append(bob.room.me.avatar in ann.room.bodies)
    assert set(seen) == {False, True}


def test_one_step_of_nan_is_never_drawn_and_is_the_players_own_error():
    def slip(room, me):
        if "Space" in me.pressed:
            me.body.force = math.nan, 0

    sim, ann, bob = runners(slip)
    with pytest.raises(UsageError, match="not a finite number"):
        tap(sim, ann)
    ann.stick((1, 0))
    for _ in range(60):
        sim.step()
        assert math.isfinite(bob.room.pose(ann.room.me.avatar)[0].x)
    assert bob.room.pose(ann.room.me.avatar)[0].x == pytest.approx(2, abs=0.3)


@both_trips
@pytest.mark.parametrize("shared", [False, True])
def test_a_static_door_slides_once_for_each_press(shared, rtt):
    def build(room, space):
        space.door = box(space, (2, -4), body_type=pymunk.Body.STATIC)
        if shared:
            room.share("door", space.door)

    def slide(room, me):
        if "Space" in me.pressed:
            room.space.door.position += 1, 0
            room.space.reindex_shapes_for_body(room.space.door)

    sim, ann, bob = runners(slide, build, rtt)
    for _ in range(3):
        tap(sim, ann)
        fidget(sim, bob, 0.3)
    sim.run(1.5)
    sim.join("late")
    assert [peer.room.space.door.position.x for peer in sim.peers] == [5] * 3


@pytest.mark.parametrize("stall", [0, 0.6, 1.5])
@pytest.mark.parametrize("change", ["removal", "type", "pieces"])
def test_a_wrong_guess_is_undone_however_late_the_truth_comes(change, stall):
    guessed = []

    def build(room, space):
        space.pane = box(space, (0, 0), (0.2, 2), body_type=pymunk.Body.STATIC, collision_type=2)

        def shatter(space, key):
            guessed.append(space)
            if change == "removal":
                space.remove(space.pane, *space.pane.shapes)
            elif change == "type":
                space.pane.body_type = pymunk.Body.KINEMATIC
            else:
                ball(space, (5, -5))

        space.on_collision(1, 2, begin=lambda *_: space.add_post_step_callback(shatter, 0))

    sim, ann, bob = runners(build=build)
    ann.stick((1, 0))
    sim.run_until(lambda: ann.room.me.body.position.x > -0.6)
    ann.stick((0, 0))
    ann.hold(stall)
    sim.run(4)
    assert bob.room.space in guessed
    for peer in (ann, bob):
        pane, space = peer.room.space.pane, peer.room.space
        assert (pane.space, pane.body_type, len(space.bodies)) == (space, pymunk.Body.STATIC, 3)


@both_trips
@pytest.mark.parametrize("own_generator", [False, True])
def test_random_in_control_gives_the_same_draws_in_every_tab_and_rewind(own_generator, rtt):
    draws = {}

    def hop(room, me):
        if not hasattr(me.body, "luck"):
            me.body.luck = random.Random(1)
        if "Space" in me.pressed:
            draw = (me.body.luck if own_generator else random).random()
            draws.setdefault(room.now, set()).add(draw)

    sim, ann, bob = runners(hop, rtt=rtt)
    for _ in range(4):
        tap(sim, ann)
        fidget(sim, bob, 0.4)
    assert [len(each) for each in draws.values()] == [1] * 4
    assert len(set.union(*draws.values())) == 4


@pytest.mark.parametrize("outage", [0, 1, 3])
def test_each_press_counts_once_through_an_outage_and_for_a_late_joiner(outage):
    def build(room, space):
        room.share("far", ball(space, (5, -5)))
        space.presses = 0

    def press(room, me):
        if "Space" in me.pressed:
            me.body.down = -getattr(me.body, "down", 1)
            room.space.presses += 1
            room.bodies["far"].apply_impulse_at_local_point((0.1, 0))

    sim, ann, bob = runners(press, build)
    bob.room.claim("far")
    sim.run(1)
    if outage:
        ann.disconnect()
    for _ in range(3):
        tap(sim, ann)
        fidget(sim, bob, max(outage / 3, 0.2))
    if outage:
        ann.reconnect()
    sim.run(3)
    sim.join("late")
    sim.run(0.5)
    for peer in sim.peers:
        assert (peer.room.space.presses, peer.room.players[1].body.down) == (3, -1)
        assert peer.room.bodies["far"].velocity.x == pytest.approx(0.3, abs=0.002)
    assert_alike(sim.peers)


@both_trips
def test_a_shot_that_control_adds_is_one_body_which_attributes_can_name(rtt):
    def shoot(room, me):
        if "Space" in me.pressed:
            me.body.last = ball(room.space, (-3, -2), velocity=(0, -1))

    sim, ann, bob = runners(shoot, rtt=rtt)
    tap(sim, ann)
    for _ in range(8):
        fidget(sim, bob, 0.15)
        assert [len(peer.room.space.bodies) <= 3 for peer in sim.peers] == [True] * 2
    for peer in sim.peers:
        last = peer.room.players[1].body.last
        assert (last.space, last.position) == (peer.room.space, pytest.approx((-3, -3.2), abs=0.02))


def steer(body, gravity, damping, dt):
    body.velocity = body.wish


def test_steering_by_a_velocity_func_works_after_standing_still():
    game = Game(predict=True)

    @game.avatar
    def walker(room, space, player):
        body = ball(space, (0, 3 * player.seat))
        body.wish, body.velocity_func = (0, 0), steer
        return body

    game.control(lambda room, me, dt: setattr(me.body, "wish", me.axis * 5))
    sim = Sim(game)
    ann, _ = sim.join("ann"), sim.join("bob")
    sim.run(2)
    ann.stick((1, 0))
    sim.run(1)
    places = [peer.room.players[1].body.position.x for peer in sim.peers]
    assert places == pytest.approx([5, 5], abs=0.1)


def test_a_body_that_update_makes_kinematic_stays_stopped_through_rewinds():
    sim, ann, bob = runners(build=lambda room, space: room.share("puck", ball(space, (0, -5))))
    puck = ann.room.bodies["puck"]
    puck.velocity = 3, 0
    fidget(sim, bob, 0.5)
    puck.body_type, stopped = pymunk.Body.KINEMATIC, puck.position
    fidget(sim, bob, 1)
    for peer in sim.peers:
        assert peer.room.pose("puck")[0] == pytest.approx(stopped, abs=0.01)


@pytest.mark.parametrize(("silence", "how"), [(1, "hold"), (3, "hold"), (3, "disconnect")])
def test_a_collision_counts_once_however_long_its_witness_is_silent(silence, how):
    """Only once the relay gives the witness up may the count be taken back, until she returns."""

    def build(room, space):
        box(space, (0, 0), (0.2, 2), body_type=pymunk.Body.STATIC, collision_type=2, sensor=True)
        space.laps = 0

        def count(arbiter, space, data):
            space.laps += 1

        space.on_collision(1, 2, begin=count)

    sim, ann, bob = runners(build=build)
    ann.stick((1, 0))
    sim.run_until(lambda: ann.room.me.body.position.x > -1)
    ann.hold(silence) if how == "hold" else ann.disconnect()
    sim.run(0.5)
    ann.stick((0, 0))
    seen = trace(sim, silence, lambda: bob.room.space.laps)
    ann.reconnect()
    seen += trace(sim, 3, lambda: bob.room.space.laps)
    assert set(seen) <= ({1} if silence == 1 else {0, 1})
    sim.join("late")
    assert [peer.room.space.laps for peer in sim.peers] == [1] * 3


def test_a_setting_that_every_tabs_update_assigns_is_not_taken_for_a_step():
    game = Game(predict=True)

    @game.setup
    def level(room, space):
        room.share("wheel", wheel := ball(space, (0, -5)))
        space.motor = pymunk.SimpleMotor(space.static_body, wheel, 8)
        space.add(space.motor)

    @game.update
    def brake(room, dt):
        if room.now > 2 + room.me.id / 10:
            room.space.motor.rate = 0

    game.avatar(lambda room, space, player: ball(space, (-4, 3 * player.seat)))
    game.control(lambda room, me, dt: setattr(me.body, "velocity", me.axis * 6))
    sim = Sim(game, rtt=0.25)
    ann, bob = sim.join("ann"), sim.join("bob")
    fidget(sim, ann, 4)
    stopped = ann.room.pose("wheel")[1]
    for _ in range(8):
        fidget(sim, ann, 0.2)
        assert bob.room.pose("wheel")[1] == pytest.approx(stopped, abs=0.01)
