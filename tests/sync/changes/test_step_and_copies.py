"""What `step` reads from the second player's bodies, and does to them, is as on one machine."""

import pymunk
import pytest
from doings import both_modes, both_trips, tap
from scenes import STEP, assert_agree, ball, box, floor, trace, walker

from jostle import Game, UsageError
from jostle.testing import Sim


def buoy(body):
    if (depth := min(1, 0.5 - body.position.y)) > 0:
        body.apply_force_at_world_point((0, 20 * depth - 1.5 * body.velocity.y), body.position)


def game_with(force, make, gravity=(0, 0), gate_at=None, has_floor=False):
    """Space makes a body, and Right steers it."""
    game = Game()

    def score(arbiter, space, data):
        space.score += 1

    @game.setup
    def level(room, space):
        space.gravity, space.score = gravity, 0
        if has_floor:
            floor(space)
        if gate_at:
            gate = pymunk.Segment(space.static_body, (gate_at, -1), (gate_at, 1), 0.1)
            gate.sensor, gate.collision_type = True, 2
            space.add(gate)
            space.on_collision(1, 2, begin=score)

    @game.control
    def play(room, me, dt):
        if "Space" in me.pressed:
            me.made = make(room.space)
        if "ArrowRight" in me.keys:
            me.made.apply_force_at_local_point((1, 0))

    @game.step
    def field(room, dt):
        for body in room.space.bodies:
            force(body)

    return game


def second_player(game, rtt):
    sim = Sim(game, rtt=rtt)
    _, bob = sim.join("ann"), sim.join("bob")
    sim.run(1)
    tap(sim, bob)
    return sim, bob, bob.room.me.made


@both_trips
def test_a_crate_that_the_second_player_drops_in_water_stops_bobbing(rtt):
    space = pymunk.Space()
    space.gravity, plain, heights = (0, -10), box(space, (0, 1)), []
    for _ in range(6 * 60):
        buoy(plain)
        space.step(STEP)
        heights.append(abs(plain.position.y))

    sim, _, crate = second_player(game_with(buoy, lambda s: box(s, (0, 1)), (0, -10)), rtt)
    sim.run(5)
    assert max(trace(sim, 2, lambda: abs(crate.position.y))) < max(heights[4 * 60 :])
    sim.join("late")
    sim.run(8)
    assert_agree(sim.peers, 0.01)


def blow(body):
    body.apply_force_at_world_point((0, 1), body.position)


@both_trips
def test_a_fast_shot_in_a_breeze_stays_with_its_shooter(rtt):
    sim, bob, shot = second_player(
        game_with(blow, lambda s: ball(s, (0, 0), velocity=(20, 0))), rtt
    )
    assert all(trace(sim, 1.5, lambda: bob.room.owns(shot)))
    assert shot.velocity.y == pytest.approx(1.5, abs=0.2 + 2 * rtt)


@both_trips
def test_a_float_stays_with_the_player_who_steers_it_until_they_stop(rtt):
    sim = Sim(game_with(buoy, lambda space: box(space, (0, 1)), (0, -10)), rtt=rtt)
    ann, bob = sim.join("ann"), sim.join("bob")
    sim.run(1)
    bob.key_down("Space")
    bob.key_down("ArrowRight")
    sim.step()
    boat = bob.room.me.made
    assert all(trace(sim, 3, lambda: bob.room.owns(boat)))
    bob.key_up("ArrowRight")
    sim.run(4)
    assert bob.room.owner(boat) == ann.room.me.id


@both_trips
def test_a_float_stays_with_the_player_who_has_claimed_it(rtt):
    sim, bob, boat = second_player(game_with(buoy, lambda s: box(s, (0, 1)), (0, -10)), rtt)
    sim.run(3)
    bob.room.claim(boat)
    sim.run(1)
    boat.velocity = 0, -3
    assert all(trace(sim, 4, lambda: bob.room.owns(boat)))


def cap(body):
    if body.velocity.length > 4:
        body.velocity = body.velocity.normalized() * 4


def turn_back(body):
    if abs(body.position.x) > 5.04:
        body.velocity = -body.velocity


@both_trips
@pytest.mark.parametrize("kind", [pymunk.Body.DYNAMIC, pymunk.Body.KINEMATIC])
@pytest.mark.parametrize(("rule", "speed"), [(cap, 4), (turn_back, -5)])
def test_a_velocity_that_is_set_on_a_condition_is_set_once(rule, speed, kind, rtt):
    game = game_with(rule, lambda space: ball(space, (0, 0), body_type=kind, velocity=(5, 0)))
    sim, _, shot = second_player(game, rtt)
    sim.run(2.5)
    assert shot.velocity == pytest.approx((speed, 0), abs=0.01)


@both_trips
def test_a_jump_pad_fires_once_under_an_avatar(rtt):
    game = Game()
    game.avatar(lambda room, space, player: walker(space, (4 * player.seat - 8, 0.5)))

    @game.setup
    def level(room, space):
        floor(space)
        space.fired = 0

    @game.control
    def walk(room, me, dt):
        me.body.velocity = 4 * me.axis.x, me.body.velocity.y

    @game.step
    def pad(room, dt):
        for body in room.space.bodies:
            if abs(body.position.x) < 1 and body.position.y < 0.55:
                body.velocity = body.velocity.x, 8
                room.space.fired += 1

    sim = Sim(game, rtt=rtt)
    _, bob = sim.join("ann"), sim.join("bob")
    sim.run(1)
    bob.key_down("ArrowRight")
    top = max(trace(sim, 4, lambda: bob.room.me.body.position.y))
    assert bob.room.space.fired == 1
    assert top == pytest.approx(0.5 + 8**2 / (2 * -bob.room.space.gravity.y), abs=0.15)


@both_trips
@pytest.mark.parametrize("struck", ["ball", "avatar"])
def test_a_turn_ends_when_what_was_struck_has_stopped(struck, rtt):
    game = Game()
    game.avatar(lambda room, space, player: ball(space, (0, 2 + player.seat)))

    @game.setup
    def level(room, space):
        space.damping, space.ball, space.rolling = 0.2, ball(space, (0, 0)), None

    @game.control
    def strike(room, me, dt):
        if "Space" in me.pressed:
            room.space.rolling = room.space.ball if struck == "ball" else me.body
            room.space.rolling.apply_impulse_at_local_point((8, 0))

    @game.step
    def judge(room, dt):
        space = room.space
        if space.rolling and space.rolling.velocity.length < 0.1:
            space.length, space.rolling = space.rolling.position.x, None

    sim = Sim(game, rtt=rtt)
    _, bob = sim.join("ann"), sim.join("bob")
    sim.run(1)
    tap(sim, bob)
    sim.run(4)
    assert bob.room.space.length == pytest.approx(5, abs=0.1)


@both_trips
@pytest.mark.parametrize("drag", [0.01, 0.04])
def test_a_body_under_drag_and_wind_stays_with_its_player(drag, rtt):
    def air(body):
        body.velocity = body.velocity * (1 - drag) + (0, 0.02)

    game = game_with(air, lambda space: ball(space, (0, 0), velocity=(8, 0)))
    sim, bob, shot = second_player(game, rtt)
    assert all(trace(sim, 5, lambda: bob.room.owns(shot)))


@both_trips
def test_jointed_bodies_that_the_referee_takes_have_each_push_once(rtt):
    def make(space):
        first, second = ball(space, (0, 0)), ball(space, (0, 1))
        space.add(pymunk.PinJoint(first, second))
        return first

    def squall(body):
        if (age := getattr(body, "age", 0)) < 40:
            body.age = age + 1
            body.apply_impulse_at_local_point((age / 100, 0))

    sim, bob, first = second_player(game_with(squall, make), rtt)
    sim.run(3)
    assert not bob.room.owns(first)
    momentum = sum(body.velocity.x for body in bob.room.space.bodies)
    assert momentum == pytest.approx(2 * sum(range(40)) / 100, rel=0.02)


@pytest.mark.grid(4)
@both_trips
@pytest.mark.parametrize("x", [1, 2, 3, 4, 5, 6])
def test_a_ball_in_a_gust_scores_once_at_a_gate(x, rtt):
    game = game_with(
        lambda body: body.apply_force_at_local_point((body.position.x, 0)),
        lambda space: ball(space, (0, 0), velocity=(5, 0), collision_type=1),
        gate_at=x,
    )
    sim, _, _ = second_player(game, rtt)
    sim.run(3)
    assert [peer.room.space.score for peer in sim.peers] == [1, 1]


@both_modes
def test_a_list_that_step_filters_anew_keeps_what_a_player_adds(predict):
    game = Game(predict=predict)
    game.setup(lambda room, space: setattr(space, "shots", []))

    @game.control
    def shoot(room, me, dt):
        if "Space" in me.pressed:
            room.space.shots.append(ball(room.space, (0, 0), velocity=(10, 0)))

    @game.step
    def clear_away(room, dt):
        space = room.space
        for shot in [shot for shot in space.shots if shot.position.x > 8]:
            space.remove(shot, *shot.shapes)
        space.shots = [shot for shot in space.shots if shot.space]

    sim = Sim(game, rtt=0.1)
    _, bob = sim.join("ann"), sim.join("bob")
    sim.run(1)
    tap(sim, bob)
    sim.run(3)
    for peer in sim.peers:
        assert not peer.room.space.shots
        assert not peer.room.bodies


def test_a_speed_that_step_keeps_setting_holds_in_a_predicted_room():
    def cruise(body):
        body.velocity = 2, body.velocity.y

    def make(space):
        return walker(space, (0, 1), friction=0.5)

    game = game_with(cruise, make, has_floor=True)
    game.predict = True
    sim, _, _ = second_player(game, 0.1)
    sim.run(4)
    for peer in sim.peers:
        assert 0 < peer.room.players[2].made.velocity.x < 2.5


@pytest.mark.parametrize("steps", range(4, 12))
def test_a_list_keeps_what_control_adds_as_it_takes_a_body_that_another_has_changed(steps):
    game = Game()

    @game.setup
    def level(room, space):
        space.log = []
        room.share("ball", ball(space, (0, 0), velocity=(0.5, 0)))

    @game.control
    def kick(room, me, dt):
        if "Space" in me.pressed:
            room.space.log.append(me.id)
            room.bodies["ball"].kicker = me.id
            room.bodies["ball"].apply_impulse_at_local_point((0, 1))

    sim = Sim(game, rtt=0.1)
    ann, bob = sim.join("ann"), sim.join("bob")
    sim.run(1)
    ann.key_down("Space")
    sim.run(steps * STEP)
    bob.key_down("Space")
    sim.run(1)
    assert [peer.room.space.log for peer in sim.peers] == [[1, 2]] * 2


@pytest.mark.parametrize("name", ["busy", "revision", "read"])
def test_an_attribute_of_the_space_cannot_take_a_name_that_jostle_uses(name):
    space = Sim(Game()).join().room.space
    with pytest.raises(UsageError, match=f"space.{name} itself"):
        setattr(space, name, 3)
