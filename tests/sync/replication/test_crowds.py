"""Many bodies at once: steered in bulk, and sent within a budget."""

import math
from itertools import pairwise

import pytest
from scenes import assert_agree, ball, box, game_of, trace

from jostle._protocol import messages
from jostle._protocol.records import unpack_numbers
from jostle._protocol.wire import read_downward
from jostle.testing import Sim


def swarm(asleep=0):
    def build(space):
        space.damping = 0.8
        bodies = {
            f"b{n}": ball(space, (0, n), velocity=(4 + n / 10, 0), angular_velocity=n / 4)
            for n in range(80)
        }
        return bodies | {f"still{n}": ball(space, (-9, n)) for n in range(asleep)}

    sim = Sim(game_of(build, ground=False))
    return sim, sim.join("ann"), sim.join("bob"), sim.join("cat")


@pytest.mark.parametrize("asleep", [0, 40])
def test_a_crowd_is_drawn_on_its_paths_among_sleepers_and_through_changes(asleep):
    sim, ann, bob, _ = swarm(asleep)
    sim.run(1.5)
    names = list(ann.room.bodies)

    def poses():
        return [[peer.room.pose(name) for name in names] for peer in (ann, bob)]

    frames = trace(sim, 2, poses)
    assert len(bob.room._world.copies._batches) > 50
    ann.room.bodies["b3"].mass = 7
    ann.room.bodies["b5"].velocity = ann.room.bodies["b5"].velocity * 1.01
    frames += trace(sim, 3, poses)
    lag = round(bob.room._world.buffers.of(1).delay)
    for (true, _), (_, drawn) in zip(frames, frames[lag:], strict=False):
        for (here, angle), (there, drawn_angle) in zip(true, drawn, strict=True):
            assert here.get_distance(there) < 0.002
            assert abs(angle - drawn_angle) < 0.002
    assert bob.room.bodies["b3"].mass == 7
    assert all(bob.room.bodies[f"still{n}"].is_sleeping for n in range(asleep))


def test_bodies_leave_a_crowd_by_claim_despawn_teleport_and_rest():
    sim, ann, bob, cat = swarm()
    sim.run(2)
    speed = ann.room.bodies["b9"].velocity.x
    bob.room.claim("b9")
    assert bob.room.bodies["b9"].velocity.x == pytest.approx(speed, rel=0.04)
    ann.room.despawn("b10")
    ann.room.teleport("b11", (-5, -5), velocity=(0, 0))
    ann.room.bodies["b12"].velocity, ann.room.bodies["b12"].angular_velocity = (0, 0), 0
    xs = trace(sim, 1, lambda: cat.room.pose("b9")[0].x)
    assert all(0 < (b - a) * 60 < 2 * speed for a, b in pairwise(xs))
    assert ("b10" in cat.room.bodies, cat.room.pose("b11")[0]) == (False, (-5, -5))
    ann.crash()
    sim.run(2)
    for body in bob.room.bodies.values():
        body.velocity, body.angular_velocity = (0, 0), 0
    sim.run(1)
    assert_agree([bob, cat])


def test_a_throng_stays_cheap_when_its_owner_stutters():
    def build(space):
        return {f"b{n}": ball(space, (0, n), velocity=(3, 0)) for n in range(250)}

    sim = Sim(game_of(build, ground=False))
    ann, bob = sim.join("ann"), sim.join("bob")
    sim.run(0.7)
    for _ in range(4):
        ann.stall(0.15)
        assert not any(trace(sim, 0.5, lambda: len(bob.room._world.copies.moving)))
    assert 0 < ann.room.pose("b7")[0].x - bob.room.pose("b7")[0].x < 1.2


@pytest.mark.parametrize("send_rate", [20, 30])
def test_a_throng_in_flight_is_drawn_on_its_arcs(send_rate):
    def build(space):
        space.gravity = 0, -9.81
        return {
            f"b{n}": ball(space, (n, 0), velocity=(n / 100, 9), angular_velocity=n / 50)
            for n in range(210)
        }

    sim = Sim(game_of(build, ground=False, send_rate=send_rate))
    ann, bob = sim.join("ann"), sim.join("bob")
    sim.run(0.6)
    names = list(ann.room.bodies)[::19]
    frames = trace(sim, 0.6, lambda: [[p.room.pose(name) for name in names] for p in (ann, bob)])
    assert len(bob.room._world.copies._batches) == 210
    lag = round(bob.room._world.buffers.of(1).delay)
    for (true, _), (_, drawn) in zip(frames, frames[lag:], strict=False):
        for (here, angle), (there, drawn_angle) in zip(true, drawn, strict=True):
            assert here.get_distance(there) < 0.002
            assert abs(angle - drawn_angle) < 0.002


def collapse(count, owners, bandwidth):
    """Towers fall while one crate is carried. Returns what a watching tab gets."""

    def build(space):
        crates = {
            f"c{n}": box(
                space, (n // 10 * 3 - 150 + n % 10 * 0.17, 0.3 + n % 10 * 0.55), (0.5, 0.5)
            )
            for n in range(count)
        }
        return crates | {"held": box(space, (0, 20))}

    sim = Sim(game_of(build, bandwidth=bandwidth))
    ann, bob, cat = sim.join("ann"), sim.join("bob"), sim.join("cat")
    for n in range(count // 2, count) if owners == 2 else ():
        bob.room.claim(f"c{n}")
    ann.room.grab("held")
    sim.run(0.3)
    heard, receive = {n: [sim.now] for n in range(count + 1)}, cat._client.receive

    def note(frame, now):
        for message in read_downward(frame):
            if isinstance(message, messages.Snapshot):
                for number in {*unpack_numbers(message.bodies), *[r.body for r in message.records]}:
                    heard[number].append(sim.now)
        receive(frame, now)

    cat._client.receive = note
    start, before = sim.now, (ann.bytes_sent, cat.bytes_received)
    own = [(n, (ann if ann.room.owns(f"c{n}") else bob).room.bodies[f"c{n}"]) for n in range(count)]
    wait, rates, calm = 0.0, [], [start] * count
    while not all(body.is_sleeping for _, body in own):
        assert sim.now - start < 30
        for _ in range(15):
            ann.room.bodies["held"].velocity = math.cos(sim.now), 9.81 / 60
            sim.step()
        for n, body in own:
            if body.velocity.length < 0.01:
                calm[n] = sim.now
            wait = max(wait, sim.now - max(heard[n][-1], calm[n]))
        rates.append((ann.bytes_sent - before[0], cat.bytes_received - before[1]))
    held_hz = len(heard[count]) / (sim.now - start)
    busiest = max(
        b - a
        for early, late in zip(rates, rates[8:], strict=False)
        for a, b in zip(early, late, strict=True)
    )
    ann.room.despawn("held")
    sim.run(2)
    assert_agree(sim.peers)
    return {"held_hz": held_hz, "longest_wait": wait, "kbit_per_second": busiest * 8 / 2 / 1000}


@pytest.mark.slow
@pytest.mark.parametrize("owners", [1, 2])
@pytest.mark.grid(1)
def test_a_collapse_of_a_thousand_fits_256_kbit(owners):
    result = collapse(1000, owners, 256_000)
    assert result["held_hz"] >= 19.5
    assert result["longest_wait"] <= 2
    assert 200 < result["kbit_per_second"] <= 256 * 1.05
