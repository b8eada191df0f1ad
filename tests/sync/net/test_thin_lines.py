"""On a line that cannot carry everything, players stay fresh and the rest takes turns."""

import math
from random import Random

import pymunk
import pytest
from scenes import assert_agree, ball, trace

from jostle import Game
from jostle.testing import Sim

THIN = 200_000


def spinners(count, **options):
    """Players run along at 5 m/s, far from a field of balls that the first one can set going."""
    game = Game("Spinners", size=(40, 30), **options)

    @game.setup
    def level(room, space):
        for n in range(count):
            room.share(f"b{n}", ball(space, (n % 20 * 1.5 - 15, n // 20 * 1.5 - 9)))

    @game.avatar
    def runner(room, space, player):
        body = pymunk.Body(1, math.inf)
        body.position = 0, 20 + 2 * player.seat
        space.add(body, pymunk.Circle(body, 0.5))
        return body

    @game.control
    def run(room, me, dt):
        me.body.velocity = 5 * me.axis.x, 0

    return game


def spin(peer, speed):
    for name, body in peer.room.bodies.items():
        if name.startswith("b") and peer.room.owns(name):
            body.velocity, body.angular_velocity = (speed / 10, 0), speed


def lag(runner, watcher):
    """In seconds: as drawn, and the age of the newest word, which no lucky guess can hide."""
    name, client = runner.room.me.avatar, watcher._client
    drawn = (runner.room.pose(name)[0].x - watcher.room.pose(name)[0].x) / 5
    if watcher._sim.game.predict:
        return drawn, watcher._sim.now - watcher.heard[runner.room.me.id]
    track = client.world.scene.registry.by_name[name].track
    return drawn, (client.clock.tick - (track.samples or [track.last])[-1].tick) / 60


def join(sim, name):
    """In a predicted room it is input that must be fresh."""
    peer = sim.join(name)
    peer.heard, handle = {}, peer._client._handle

    def noting(message, now):
        if hasattr(message, "unsettled"):
            peer.heard[message.player] = sim.now - (peer._client.clock.tick - message.tick) / 60
        handle(message, now)

    peer._client._handle = noting
    peer.key_down("ArrowRight")
    return peer


def thin_line(whose, seed, seconds, **options):
    sim = Sim(spinners(300, **options), seed=seed)
    ann, bob = join(sim, "ann"), join(sim, "bob")
    sim.run(1)
    spin(ann, 3)
    sim.run(1 + seed % 7 / 60)
    (ann if whose == "owner" else bob).set_link(bits_per_second=THIN)
    lags = trace(sim, seconds, lambda: tuple(map(max, lag(ann, bob), lag(bob, ann))))
    drawn, ages = zip(*lags, strict=True)
    worst = {"drawn": max(drawn), "age": max(ages), "age after 1 s": max(ages[60:], default=0)}
    return sim, ann, bob, worst


def come_to_rest(sim):
    for peer in sim.peers:
        peer.key_up("ArrowRight")
        spin(peer, 0)
    sim.run(4)
    assert_agree(sim.peers)


@pytest.mark.parametrize("predict", [False, True])
@pytest.mark.parametrize("whose", ["owner", "watcher"])
def test_avatars_stay_fresh_among_300_moving_bodies_and_all_agree_at_rest(whose, predict):
    sim, ann, bob, worst = thin_line(whose, 1, 4, predict=predict)
    assert worst["drawn"] <= 0.5
    assert worst["age after 1 s"] <= 0.5
    assert ann.room.owner("b0") == (bob if whose == "owner" else ann).room.me.id
    for peer in sim.peers:
        poor = [player.name for player in peer.room.players.values() if player._poor]
        assert poor == ["ann" if whose == "owner" else "bob"]
    come_to_rest(sim)


def sweep_thin_lines(seed):
    """An owner's or a watcher's line narrows to 200 kbit/s, among 300 moving bodies."""
    whose, predict = ["owner", "watcher"][seed % 2], bool(seed // 2 % 2)
    sim, _, _, worst = thin_line(whose, seed, 15, predict=predict)
    come_to_rest(sim)
    return {f"{whose}{', predicted' * predict}: {what}": lag for what, lag in worst.items()}


def test_a_device_that_stutters_is_not_taken_for_a_thin_line():
    sim, random = Sim(spinners(300)), Random(1)
    ann, bob = join(sim, "ann"), join(sim, "bob")
    spin(ann, 3)
    for _ in range(16):
        random.choice([ann, bob]).stall(random.uniform(0.02, 0.12))
        sim.run(random.uniform(0.1, 0.3))
    sim.run(0.5)
    received = bob.bytes_received
    sim.run(0.5)
    assert bob.bytes_received - received > 0.95 * 10 * 300 * 12
    assert not any(player._poor for player in ann.room.players.values())
