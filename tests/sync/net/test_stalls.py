"""Lost packets, stalls and freezes: copies ride through them, and are soon as fresh as before."""

import math
import statistics
from itertools import pairwise
from random import Random

import pymunk
import pytest
from scenes import trace
from screens import Screens

from jostle import Game
from jostle.testing import Sim

SPEED = 5


def runners(wall=None, **options):
    game = Game("Runners", **options)

    @game.setup
    def level(room, space):
        if wall:
            space.add(pymunk.Poly.create_box_bb(space.static_body, pymunk.BB(*wall)))

    @game.avatar
    def runner(room, space, player):
        body = pymunk.Body(1, math.inf)
        body.position = 0, -50 * player.seat
        space.add(body, pymunk.Circle(body, 0.3))
        return body

    @game.control
    def run(room, me, dt):
        me.body.velocity = me.axis * SPEED

    return game


def running(game=None, **network):
    sim = Sim(game or runners(), **network)
    ann, bob = sim.join("ann"), sim.join("bob")
    ann.stick((1, 0))
    sim.run(2)
    return sim, ann, bob


def place(peer):
    return peer.room.pose("avatar#1")[0]


def lag(ann, bob):
    return (place(ann).x - place(bob).x) / SPEED


def weave(line, seed, seconds, turn_seconds=1.0):
    """Ann runs east, and swerves at random. Returns what Bob saw of it."""
    sim, ann, bob = running(seed=seed, loss=0.01 if line == "1% loss" else 0)
    random, screens, lags, places = Random(seed), Screens(sim), [], []
    for step in range(round(seconds * 60)):
        if random.random() < 1 / 60 / turn_seconds:
            ann.stick((0.7, random.choice([-0.7, 0, 0.7])))
        elif not step:
            ann.stick((0.7, 0))
        if line == "stalls" and step % 180 == 90:
            [ann, bob][seed % 2].hold(0.3)
        sim.step()
        screens.look()
        places.append(place(bob))
        lags.append(lag(ann, bob) * SPEED / ann.room.me.body.velocity.x)
    frozen = [a.get_distance(b) < 0.001 for a, b in pairwise(places)]
    return {
        "median lag": statistics.median(lags),
        "share frozen": statistics.mean(frozen),
        "jump": screens.jump.value,
    }


def sweep_stalls(seed):
    """A player who swerves once a second, seen over a clean line, 1% loss, and 300 ms stalls."""
    lines = ["clean", "1% loss", "stalls"]
    return {f"{line}: {k}": v for line in lines for k, v in weave(line, seed, 30).items()}


@pytest.mark.parametrize("line", ["1% loss", "stalls"])
def test_a_poor_line_adds_little_lag_and_freezes_nothing(line):
    seen = weave(line, 1, 15)
    assert seen["median lag"] <= 0.2
    assert seen["share frozen"] <= 0.01
    assert seen["jump"] < 0.5


def test_after_one_stall_the_lag_is_as_before():
    sim, ann, bob = running()
    before = lag(ann, bob)
    bob.hold(0.3)
    assert trace(sim, 2, lambda: lag(ann, bob)) == pytest.approx([before] * 120, abs=0.02)


def test_a_copy_that_set_off_during_a_stall_is_eased_onto_its_path():
    sim, ann, bob = running()
    ann.stick((0, 0))
    sim.run(2)
    ann.stick((1, 0))
    bob.hold(0.6)
    places = trace(sim, 3, lambda: place(bob).x)
    assert max(b - a for a, b in pairwise(places)) < 3 * SPEED / 60
    assert lag(ann, bob) < 0.2


def test_a_tab_that_was_cut_off_for_a_moment_sees_no_jump():
    sim, ann, bob = running(rtt=0.1)
    ann.stick((-1, 0))
    bob.disconnect()
    seen = trace(sim, 0.2, lambda: place(bob))
    bob.reconnect()
    seen += trace(sim, 1.5, lambda: place(bob))
    assert max(a.get_distance(b) for a, b in pairwise(seen)) < 0.4
    assert place(bob).x == pytest.approx(place(ann).x + SPEED / 6, abs=0.2)


def test_stalls_are_waited_for_where_guesses_keep_going_wrong():
    def delay(swerving):
        sim, ann, bob = running()
        for step in range(720):
            if step % 45 == 0:
                bob.hold(0.35)
            if swerving and step % 10 == 0:
                ann.stick((0, 1 if step % 20 else -1))
            sim.step()
        return bob._client.world.buffers[1].delay / 60

    assert delay(swerving=False) < 0.2
    assert delay(swerving=True) > 0.4


def test_a_copy_is_drawn_late_however_late_and_catches_up():
    sim, ann, bob = running()
    for share in range(1, 21):
        bob.set_rtt(0.1 + 2.9 * share / 20)
        sim.run(0.2)
    sim.run(3)
    start = place(bob).x
    sim.run(2)
    assert place(bob).x - start == pytest.approx(2 * SPEED, rel=0.05)
    assert [player._poor for player in ann.room.players.values()] == [False, True]
    bob.set_rtt(0.1)
    sim.run(5)
    assert lag(ann, bob) < 0.25


@pytest.mark.parametrize("predict", [False, True])
@pytest.mark.parametrize("seconds", [0.6, 1.9, 4])
def test_a_tab_that_wakes_shows_the_present_at_once(seconds, predict):
    sim, ann, bob = running(runners(predict=predict), rtt=0.25)
    before = lag(ann, bob)
    bob.stall(seconds)
    sim.run(seconds + 1 / 60)
    lags = trace(sim, 1, lambda: lag(ann, bob))
    # A predicted room starts from its owners' last word, and eases on to its own guess.
    assert lags == pytest.approx([before] * 60, abs=0.5 if predict else 0.1)
    assert not any(player._poor for player in ann.room.players.values())


@pytest.mark.parametrize("predict", [False, True])
def test_a_copy_that_coasted_to_the_wrong_side_of_a_wall_goes_round_it(predict):
    sim, ann, bob = running(runners((10.4, 0.6, 40, 0.9), predict=predict))
    screens, places = Screens(sim), []
    bob.hold(0.5)
    for step in range(120):
        ann.stick((0, 1) if step < 17 else (1, 0))
        sim.step()
        screens.look()
        places.append(place(bob))
    assert max(x for x, y in places if y < 0.5) > 11
    assert max(a.get_distance(b) for a, b in pairwise(places)) < 0.5
    assert screens.depth.value < 0.1
    assert places[70].y == pytest.approx(place(ann).y, abs=0.05)


def test_loss_is_shown_as_a_poor_connection_until_it_ends():
    sim, ann, bob = running()

    def poor():
        return [[p.name for p in peer.room.players.values() if p._poor] for peer in (ann, bob)]

    bob.set_link(loss=0.03)
    sim.run_until(lambda: poor() == [["bob"]] * 2, 30)
    bob.set_link()
    sim.run_until(lambda: poor() == [[]] * 2, 12)


def test_no_jitter_buffer_is_kept_for_those_who_have_left():
    sim, _, bob = running()
    for _ in range(3):
        visitor = sim.join("visitor")
        visitor.stick((1, 0))
        sim.run(0.3)
        assert visitor.room.me.id in bob._client.world.buffers
        visitor.leave()
    sim.run(3)
    assert set(bob._client.world.buffers) <= {0, 1, 2}
