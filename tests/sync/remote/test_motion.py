"""Other tabs draw a body as its owner moves it, for few bytes."""

import math
from itertools import pairwise

import pymunk
import pytest
from scenes import OneMachine, assert_agree, ball, box, game_of, trace

from jostle.testing import Sim


def drawn_error(true, drawn):
    """The RMS distance at the one constant lag that fits best, and that lag in seconds."""

    def rms(lag):
        pairs = list(zip(true, drawn[lag:], strict=False))
        return math.sqrt(sum(a.get_distance_squared(b) for a, b in pairs) / len(pairs))

    return min((rms(lag), lag / 60) for lag in range(40))


def bouncing_ball(seed, warm_up=1.0, x=0.0):
    game = game_of(lambda space: {"ball": ball(space, (x, 0.25), elasticity=0.75)}, ground=not x)
    sim = Sim(game, rtt=0.1, jitter=0.01, seed=seed)
    ann, bob = sim.join("ann"), sim.join("bob")
    sim.run(warm_up)
    ann.room.bodies["ball"].velocity = 3, 9
    poses = trace(sim, 5, lambda: (ann.room.pose("ball")[0], bob.room.pose("ball")[0]))
    return drawn_error(*zip(*poses, strict=True))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("warm_up", [0, 1.02, 2.05])
@pytest.mark.grid(5)
def test_a_bouncing_ball_is_drawn_on_its_path_at_a_constant_lag(seed, warm_up):
    error, lag = bouncing_ball(seed, warm_up)
    assert error <= 0.012
    assert lag <= 0.2


def test_a_body_ten_kilometres_out_is_as_precise():
    assert bouncing_ball(1, x=10_000)[0] <= 0.001


def test_the_owner_simulates_exactly_what_one_machine_does():
    game = game_of(lambda space: {"ball": ball(space, (0, 3), elasticity=0.8, velocity=(1.1, 0))})
    sim = Sim(game)
    ann, plain = sim.join("ann"), OneMachine(game)
    plain.run(1 / 60)
    for _ in range(180):
        sim.step()
        plain.step()
        assert ann.room.bodies["ball"].position == plain.bodies["ball"].position


def test_a_fast_wheel_keeps_every_turn_even_for_a_late_joiner():
    game = game_of(lambda space: {"wheel": ball(space, (0, 0))}, ground=False)
    sim = Sim(game)
    ann, bob = sim.join("ann"), sim.join("bob")
    ann.room.bodies["wheel"].angular_velocity = 100
    sim.run(3)
    cat = sim.join("cat")
    sim.run(1)
    for peer in (bob, cat):
        angles = trace(sim, 1, lambda peer=peer: peer.room.pose("wheel")[1])
        assert all(b - a == pytest.approx(100 / 60, abs=0.01) for a, b in pairwise(angles))
        assert 0 < ann.room.pose("wheel")[1] - angles[-1] < 25


def test_a_body_with_its_weight_off_centre_is_drawn_on_its_path():
    def build(space):
        body = pymunk.Body()
        shape = pymunk.Poly(body, [(0, 0), (2, 0), (2, 1)])
        shape.mass = 1
        space.add(body, shape)
        return {"hammer": body}

    sim = Sim(game_of(build, ground=False))
    ann, bob = sim.join("ann"), sim.join("bob")
    ann.room.bodies["hammer"].angular_velocity = 6
    sim.run(0.5)
    poses = trace(sim, 2, lambda: (ann.room.pose("hammer")[0], bob.room.pose("hammer")[0]))
    assert drawn_error(*zip(*poses, strict=True))[0] < 0.012


@pytest.mark.parametrize("scale", [1, 50])
def test_a_fallen_pile_comes_to_the_same_rest_and_sleeps_in_every_tab(scale):
    def build(space):
        space.gravity = 0, -9.81 * scale
        shape = pymunk.Segment(
            space.static_body, (-99 * scale, -scale), (99 * scale, -scale), scale
        )
        shape.friction = 1
        space.add(shape)
        places = {f"crate{n}": (n * 0.3 * scale, (1 + n * 1.2) * scale) for n in range(12)}
        return {name: box(space, place, (scale, scale)) for name, place in places.items()}

    sim = Sim(game_of(build, ground=False, size=(20 * scale, 12 * scale)))
    peers = [sim.join("ann"), sim.join("bob")]
    sim.run(10)
    peers.append(sim.join("cat"))
    assert_agree(peers, 1e-9)
    sim.run(3)
    for peer in peers:
        for name, body in peer.room.bodies.items():
            assert body.is_sleeping, (peer.name, name)
            assert body.position.get_distance(peers[0].room.bodies[name].position) < 0.002 * scale


def crowd(count, speed):
    def build(space):
        bodies = {f"ball{n}": ball(space, (n % 20 - 10, n // 20 - 5), 0.1) for n in range(count)}
        for body in bodies.values():
            body.velocity, body.angular_velocity = (speed, speed / 2), speed
        return bodies

    sim = Sim(game_of(build, ground=False))
    ann, bob = sim.join("ann"), sim.join("bob")
    sim.run(2)
    sent, received = ann.bytes_sent, bob.bytes_received
    sim.run(10)
    return (ann.bytes_sent - sent) / 10, (bob.bytes_received - received) / 10


@pytest.mark.parametrize("speed", [0.2, 8])
def test_a_moving_body_costs_at_most_14_bytes_a_snapshot(speed):
    for bytes_a_second in crowd(200, speed):
        assert 12 <= bytes_a_second / 20 / 200 <= 14


def test_sleeping_bodies_cost_nothing():
    assert crowd(200, 0) == pytest.approx(crowd(0, 0), abs=8)  # a heartbeat's rounding


def test_a_held_body_that_falls_asleep_while_creeping_costs_nothing():
    sim = Sim(game_of(lambda space: {"ball": ball(space, (0, 0), velocity=(0.01, 0))}, False))
    ann, bob = sim.join("ann"), sim.join("bob")
    ann.room.grab("ball")
    sim.run(3)
    before = ann.bytes_sent - bob.bytes_sent
    sim.run(2)
    assert ann.bytes_sent - bob.bytes_sent - before < 30
    assert bob.room.bodies["ball"].is_sleeping


def test_when_snapshots_stop_a_copy_runs_on_briefly_then_holds():
    game = game_of(lambda space: {"ball": ball(space, (0, 0), velocity=(2, 0))}, ground=False)
    sim = Sim(game)
    ann, bob = sim.join("ann"), sim.join("bob")
    sim.run(1)
    ann.crash()
    last = ann.room.pose("ball")[0].x
    sim.run(0.8)
    held = bob.room.pose("ball")[0].x
    sim.run(0.2)
    assert last < held < last + 1.1
    assert bob.room.pose("ball")[0].x == held


def test_a_launch_in_the_owners_last_step_is_carried_on():
    sim = Sim(game_of(lambda space: {"ball": ball(space, (0, 0))}, ground=False))
    ann, bob = sim.join("ann"), sim.join("bob")
    sim.run(0.5)
    ann.room.bodies["ball"].velocity = 4, 0
    sim.step()
    ann.crash()
    sim.run(2)
    assert bob.room.bodies["ball"].velocity == (4, 0)


def test_the_delay_grows_with_jitter_so_that_motion_stays_even():
    game = game_of(lambda space: {"ball": ball(space, (0, 0), velocity=(3, 0))}, ground=False)
    sim = Sim(game, jitter=0.08)
    _, bob = sim.join("ann"), sim.join("bob")
    sim.run(4)
    xs = trace(sim, 10, lambda: bob.room.pose("ball")[0].x)
    assert all(2.6 < (b - a) * 60 < 3.4 for a, b in pairwise(xs))
