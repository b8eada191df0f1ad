"""Platforms run on the room clock, and carry their riders on every screen."""

import math
from itertools import pairwise

import pymunk
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scenes import GRAVITY, assert_agree, box, log_of, trace, walker

from jostle import Game, UsageError
from jostle._protocol import travel
from jostle._protocol.level import Route
from jostle._protocol.messages import Ordered
from jostle.testing import Sim

RTTS = pytest.mark.parametrize("rtt", [0.1, 0.25])
TRIP = {"stops": [(0, 0), (0, -47)], "max_speed": 3, "acceleration": 2.5}
# Where each rider's centre belongs, above the deck's.
HEIGHTS = {"ann's": 0.6, "bob's": 0.6, "top": 1.6}


def lift_game(riders=True, start=(0, 0), **route):
    game = Game("Lift")
    x, y = start

    @game.setup
    def level(room, space):
        space.gravity = GRAVITY
        deck = box(space, start, (12, 0.2), friction=1, body_type=pymunk.Body.KINEMATIC)
        room.platform("lift", deck, **(route or TRIP))
        if riders:
            for name, across in (("ann's", -4), ("bob's", 4), ("top", 4)):
                room.share(name, box(space, (x + across, y + HEIGHTS[name])))

    if riders:

        @game.avatar
        def avatar(room, space, player):
            deck = room.bodies["lift"]
            place = deck.position + pymunk.Vec2d(player.seat - 1, 0.6)
            return walker(space, place, friction=1, velocity=deck.velocity)

        @game.control
        def jump(room, me, dt):
            if "Space" in me.pressed:
                me.body.apply_impulse_at_local_point((0, 20))

    return game


def boarded(game, rtt=0.1, seed=1):
    sim = Sim(game, rtt=rtt, seed=seed)
    ann, bob = sim.join("ann"), sim.join("bob")
    if "bob's" in bob.room.bodies:
        bob.room.claim("bob's")
    sim.run(2)
    return sim, ann, bob


def off_the_deck(peers):
    """The farthest that any rider is drawn from the deck's surface, on any screen."""
    return max(
        abs((p.room.pose(name)[0] - p.room.pose("lift")[0]).y - HEIGHTS.get(name, 0.6))
        for p in peers
        for name in p.room.bodies
        if name != "lift"
    )


def spread(peers):
    places = [peer.room.pose("lift")[0] for peer in peers]
    return max(a.get_distance(b) for a in places for b in places)


def ride(rtt, seed=1):
    """The worst rider's gap, and the lift's spread moving and at rest, down and up again."""
    sim, ann, bob = boarded(lift_game(), rtt, seed)
    seen, at_rest = [], []
    for caller, stop in ((bob, 1), (ann, 0)):
        caller.room.platforms["lift"].go_to(stop)
        seen += trace(sim, 6, lambda: (off_the_deck(sim.peers), spread(sim.peers)))
        if stop:
            sim.join("cat")
        seen += trace(sim, 13, lambda: (off_the_deck(sim.peers), spread(sim.peers)))
        at_rest.append(spread(sim.peers))
        assert ann.room.pose("lift")[0] == TRIP["stops"][stop]
    assert ann.room.owner("bob's") == ann.room.owner("top") == bob.room.me.id
    return max(gap for gap, _ in seen), max(apart for _, apart in seen), max(at_rest)


@RTTS
@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.grid(1)
def test_riders_stay_on_the_deck_and_tabs_agree_with_one_that_joins_mid_ride(rtt, seed):
    gap, moving, at_rest = ride(rtt, seed)
    assert gap <= 0.02
    assert moving <= 0.05
    assert at_rest <= 0.001


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.grid(4)
def test_a_joiners_first_frames_have_everyone_on_the_deck(seed):
    sim, ann, _ = boarded(lift_game(), seed=seed)
    ann.room.platforms["lift"].go_to(1)
    sim.run(2)
    sim.join("cat", rtt=0.1 + seed / 200)
    assert max(trace(sim, 0.6, lambda: off_the_deck(sim.peers))) <= 0.02


def test_the_moving_lift_costs_no_bytes():
    sim, ann, bob = boarded(lift_game(riders=False))

    def traffic():
        before = ann.bytes_sent + bob.bytes_received
        sim.run(10)
        return ann.bytes_sent + bob.bytes_received - before

    idle = traffic()
    ann.room.platforms["lift"].go_to(1)
    sim.run(1)
    assert traffic() == pytest.approx(idle, abs=60)
    assert bob.room.bodies["lift"].velocity.y == pytest.approx(-3)


def accelerations(sim, peer, seconds):
    places = trace(sim, seconds, lambda: peer.room.pose("lift")[0])
    speeds = [(b - a) * 60 for a, b in pairwise(places)]
    return [((b - a) * 60).length for a, b in pairwise(speeds)]


@RTTS
def test_two_calls_at_once_and_a_turn_in_mid_travel_are_smooth_and_the_same_everywhere(rtt):
    game = lift_game(False, stops=[(0, 0), (0, 9), (0, 20)], max_speed=3, acceleration=2.5)
    log = log_of(game, "arrival")
    sim, ann, bob = boarded(game, rtt)
    ann.room.platforms["lift"].go_to(1)
    bob.room.platforms["lift"].go_to(2)
    worst = accelerations(sim, bob, 2)
    assert ann.room.platforms["lift"].target == bob.room.platforms["lift"].target
    bob.room.platforms["lift"].go_to(0)
    worst += accelerations(sim, ann, 8)
    assert max(worst) <= 2.5 + 1e-6
    assert log == {id: [("arrival", "lift", 0)] for id in (1, 2)}
    assert bob.room.platforms["lift"].stop == 0


def test_a_tab_that_hears_an_order_late_blends_in():
    sim, ann, bob = boarded(lift_game())
    bob._down.delay += 0.3
    ann.room.platforms["lift"].go_to(1)
    assert max(accelerations(sim, bob, 4)) < 5
    assert spread(sim.peers) < 0.05
    assert off_the_deck(sim.peers) < 0.02


def test_a_clock_correction_does_not_jolt_it():
    sim, ann, bob = boarded(lift_game(), rtt=0.25)
    ann.room.platforms["lift"].go_to(1)
    sim.run(2)
    # A quicker way up only makes the relay's clock seem 60 ms further behind.
    bob._up.delay = 0.005
    places = trace(sim, 8, lambda: bob.room.pose("lift")[0].y)
    assert spread(sim.peers) > 0.1
    assert all((a - b) * 60 == pytest.approx(3, rel=0.021) for a, b in pairwise(places))


@pytest.mark.parametrize("seconds", [0.3, 3])
def test_riders_stay_on_through_a_stall(seconds):
    sim, ann, bob = boarded(lift_game())
    ann.room.platforms["lift"].go_to(1)
    sim.run(3)
    bob.stall(seconds)
    assert max(trace(sim, seconds, lambda: off_the_deck([ann]))) <= 0.02
    assert max(trace(sim, 3, lambda: off_the_deck([ann, bob]))) <= 0.02


@RTTS
def test_a_jump_keeps_the_lifts_velocity(rtt):
    sim, ann, bob = boarded(lift_game(stops=[(0, 0), (60, 40)], max_speed=3, acceleration=2), rtt)
    ann.room.platforms["lift"].go_to(1)
    sim.run(4)
    bob.key_down("Space")
    name = bob.room.me.avatar
    for peer, path in zip(
        (ann, bob),
        zip(
            *trace(
                sim, 2, lambda: [p.room.pose(name)[0] - p.room.pose("lift")[0] for p in (ann, bob)]
            ),
            strict=True,
        ),
        strict=True,
    ):
        assert max(place.y for place in path) == pytest.approx(0.6 + 16 / 2 / 9.81, abs=0.05), (
            peer.name
        )
        assert max(abs(place.x) for place in path) < 0.02


@RTTS
def test_boarding_and_leaving_far_from_the_origin_never_jumps(rtt):
    game = Game("Ferry")

    @game.setup
    def level(room, space):
        space.gravity = GRAVITY
        deck = box(space, (100, 0), (4, 0.2), friction=0.3, body_type=pymunk.Body.KINEMATIC)
        room.platform("lift", deck, path=lambda time: (100 + 2 * (time - 2), 0))
        box(space, (100, -2), (60, 0.2), body_type=pymunk.Body.STATIC)
        room.share("crate", box(space, (90, -1.4)))

    sim, ann, bob = boarded(game, rtt)
    ann.room.teleport("crate", ann.room.pose("lift")[0] + (-2, 1.5), velocity=(6.5, 0))
    sim.run(rtt + 0.1)
    path = trace(
        sim,
        5,
        lambda: (bob.room.pose("crate")[0], ann.room._world.scene.registry.find("crate").riding),
    )
    assert [bool(riding) for _, riding in path].count(True) > 20
    assert path[-1][0].y < -1
    assert max(a[0].get_distance(b[0]) for a, b in pairwise(path)) < 2 * 7 / 60
    assert min(b[0].x - a[0].x for a, b in pairwise(path)) > -0.002
    assert_agree(sim.peers)


def test_a_turning_platform_carries_a_crate_round():
    game = Game("Turntable")

    @game.setup
    def level(room, space):
        space.gravity = GRAVITY
        deck = box(space, (0, 0), (8, 0.2), friction=1, body_type=pymunk.Body.KINEMATIC)
        room.platform("lift", deck, [(0, 0), (0, 0)], 1, 1, angles=[0, 0.4], shuttle=0.2)
        room.share("crate", box(space, (3, 0.6), friction=1))

    sim, _, bob = boarded(game)

    def seen():
        (deck, angle), (crate, _) = bob.room.pose("lift"), bob.room.pose("crate")
        return angle, (crate - deck).rotated(-angle).get_distance((3, 0.6))

    angles, errors = zip(*trace(sim, 8, seen), strict=True)
    assert (min(angles), max(angles)) == (0, 0.4)
    assert max(errors) < 0.02


def test_a_shuttle_tours_its_stops_and_halts_at_a_corner():
    stops = [(0, 0), (4, 0), (4, 4)]
    game = lift_game(False, stops=stops, max_speed=3, acceleration=2.5, shuttle=0.5)
    log = log_of(game, "arrival")
    sim, ann, bob = boarded(game)
    assert max(accelerations(sim, bob, 20)) <= 2.5 + 1e-6
    assert [entry[2] for entry in log[2]] == [1, 2, 1, 0, 1, 2, 1]
    ann.room.platforms["lift"].go_to(0)
    sim.run(1.5)
    ann.room.platforms["lift"].go_to(2)
    assert max(accelerations(sim, bob, 10)) <= 2.5 + 1e-6
    assert spread([ann, bob, sim.join("late")]) < 0.06


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    gaps=st.lists(st.floats(0.01, 30), min_size=1, max_size=4),
    top=st.floats(0.5, 9),
    rate=st.floats(0.5, 9),
    calls=st.lists(st.tuples(st.floats(0, 6), st.integers(0, 4)), min_size=1, max_size=5),
    bends=st.booleans(),
)
def test_any_calls_end_exactly_at_rest_within_the_limits(gaps, top, rate, calls, bends):
    stops = (0.0, *[sum(gaps[: n + 1]) for n in range(len(gaps))])
    route = Route(stops, stops[1:-1] if bends else (), top, rate)
    orders, time = [travel.first_order(0, 0)], 0.0
    for wait, stop in calls:
        time += wait
        now = travel.follow(route, orders, time)
        orders.append(Ordered(0, time, now.distance, now.speed, stop % len(stops)))
    end = travel.follow(route, orders, time).arrived + 1
    path = [travel.follow(route, orders, end * n / 500) for n in range(501)]
    assert path[-1][:2] == (stops[orders[-1].stop], 0)
    for a, b in pairwise(path):
        assert -1e-6 <= a.distance <= stops[-1] + 1e-6
        assert abs(b.distance - a.distance) <= top * end / 500 + 1e-6
        assert abs(b.speed - a.speed) <= rate * end / 500 + 1e-6


def test_a_short_trip_never_reaches_top_speed():
    route, order = Route((0, 1), (), 3, 2.5), [Ordered(0, 0, 0, 0, 1)]
    speeds = [travel.follow(route, order, n / 1000).speed for n in range(2000)]
    assert max(speeds) == pytest.approx(math.sqrt(2.5), abs=0.003)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"stops": [(0, 0)]}, "two stops"),
        ({"stops": [(0, 0), (0, 0)]}, "the same"),
        ({"stops": [0, 5]}, "position"),
        ({"max_speed": 0}, "max_speed"),
        ({"acceleration": math.nan}, "acceleration"),
        ({"angles": [0]}, "one each"),
        ({"shuttle": -1}, "pause"),
        ({"path": lambda time: (0, time)}, "either"),
    ],
)
def test_settings_that_cannot_work_say_why(change, reason):
    with pytest.raises(UsageError, match=reason):
        Sim(lift_game(False, **TRIP | change)).join()


def test_outrunning_gravity_warns_and_a_missing_stop_raises():
    with pytest.warns(UserWarning, match="faster than gravity"):
        ann = Sim(lift_game(False, **TRIP | {"acceleration": 12})).join()
    with pytest.raises(UsageError, match="stops 0 to 1"):
        ann.room.platforms["lift"].go_to(2)
