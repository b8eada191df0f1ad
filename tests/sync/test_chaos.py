"""Seeded disorder. scripts/sweep runs it at length."""

import math
from dataclasses import dataclass, field
from random import Random

import pymunk
import pytest
from scenes import assert_agree, ball, box, floor, trace, walker

from jostle import Game
from jostle._protocol import messages
from jostle._protocol.records import unpack_numbers
from jostle._protocol.wire import read_downward
from jostle.testing import Sim


@dataclass
class Ledger:
    entries: list[tuple[int, int]] = field(default_factory=list)
    gifts: list[str] = field(default_factory=list)


def arena(busy=True):
    """Without `busy` it has few bodies, no gravity, and comes to rest at once."""
    game = Game("Arena", state=Ledger)

    @game.setup
    def level(room, space):
        floor(space, elasticity=0.5)
        space.damping = 0.6
        if not busy:
            space.gravity, space.damping = (0, 0), 0.002
        for left, bottom, right, top in ((-30, 0, -8, 40), (8, 0, 30, 40), (-30, 12, 30, 40)):
            space.add(
                pymunk.Poly.create_box_bb(space.static_body, pymunk.BB(left, bottom, right, top))
            )
        for n in range(4 if busy else 2):
            room.share(f"crate{n}", box(space, (5, 0.5 + n)))
        room.share("ball", ball(space, (0.4, 1.5), friction=0.5, elasticity=0.8))
        room.share("puck", ball(space, (2.8, 1.5), friction=0.5), remote="predict")
        room.share("heavy", box(space, (-6.5, 0.5), mass=15), ownership="takeover")
        if busy:
            playthings(room, space)

    def playthings(room, space):
        plank = box(space, (-2, 0.5), (3, 0.2), mass=4)
        space.add(pymunk.PivotJoint(space.static_body, plank, (-2, 0.5)))
        room.share("plank", plank)
        above = space.static_body
        for n in range(3):
            link = box(space, (1, 3.6 - n * 0.8), (0.2, 0.7))
            joint = pymunk.PivotJoint(above, link, (1, 4 - n * 0.8))
            joint.collide_bodies = False
            space.add(joint)
            room.share(f"link{n}", above := link)

    @game.avatar
    def avatar(room, space, player):
        height = (5 if busy else 1.6) + player.seat // 8 * 1.2
        return walker(space, (player.seat % 8 * 1.2 - 5, height), friction=0.5)

    @game.control
    def walk(room, me, dt):
        room.drag()
        if me.axis.x:
            me.body.apply_force_at_local_point((60 * me.axis.x, 0))
        if "Space" in me.pressed and abs(me.body.velocity.y) < 0.5:
            me.body.apply_impulse_at_local_point((0, 25))

    @game.prefab
    def gift(room, space, x):
        return box(space, (x, 2.5), (0.4, 0.4))

    @game.rule
    def write(room, sender, number, x):
        room.state.entries.append((sender, number))
        if number % 4 == 0:
            room.state.gifts.append(room.spawn(gift, x=x))

    return game, gift, write


def fidget(peer, random):
    key = random.choice(["ArrowLeft", "ArrowRight", "Space"])
    name = random.choice([name for name in peer.room.bodies if "avatar" not in name])
    anywhere = (random.uniform(-7, 7), random.uniform(0, 4))
    random.choice(
        [
            lambda: peer.key_down(key),
            lambda: peer.key_down(key),
            lambda: peer.key_up(key),
            lambda: peer.key_up(key),
            lambda: peer.room.claim(name),
            lambda: peer.point(peer.room.pose(name)[0], down=True),
            lambda: peer.point(anywhere, down=random.random() < 0.5),
        ]
    )()


def hands_off(peer):
    peer._client.input.release_all()


def wait_for_rest(sim, peers, timeout=40):
    def asleep():
        return all(body.is_sleeping for peer in peers for body in peer.room.bodies.values())

    def settled():
        worlds = [] if sim.game.predict else [peer.room._world for peer in peers]
        waiting = (world.copies.moving.keys() - world.replay.leads.keys() for world in worlds)
        return asleep() and not any(waiting)

    start = sim.now
    # It must last for longer than news takes to arrive.
    while True:
        sim.run_until(settled, timeout - (sim.now - start))
        if all(trace(sim, 0.5, settled)):
            return sim.now - start


class Wiretap:
    """Checks, in what one tab is sent, that each epoch of each body has a single writer."""

    def __init__(self, peer):
        self.tokens, self.writers = {}, {}
        receive = peer._client.receive
        peer._client.receive = lambda frame, now: (self.read(frame), receive(frame, now))
        for entity in peer.room._world.scene.registry.by_number.values():
            self.note(entity.number, entity.epoch, entity.owner)

    def note(self, body, epoch, owner):
        assert epoch >= self.tokens.get(body, (0, 0))[0]
        assert self.writers.setdefault((body, epoch), owner) == owner
        self.tokens[body] = (epoch, owner)

    def read(self, frame):
        for message in read_downward(frame):
            match message:
                case messages.Welcome() | messages.Appear():
                    for appear in getattr(message, "bodies", [message]):
                        self.note(appear.body, appear.epoch, appear.owner)
                case messages.Owners():
                    for body, epoch in message.tokens:
                        self.note(body, epoch, message.owner)
                case messages.Snapshot():
                    for body in [
                        *unpack_numbers(message.bodies),
                        *[r.body for r in message.records],
                    ]:
                        assert self.tokens[body][1] == message.sender


def chaos(seed, seconds=3, busy=False, predict=False):
    game, gift, write = arena(busy)
    game.predict = predict
    random = Random(seed)
    sim = Sim(game, jitter=random.choice([0.01, 0.05]), seed=seed)

    def arrive():
        peer = sim.join(f"p{sim.now:.2f}", rtt=0.01)
        peer._up.delay, peer._down.delay = random.uniform(0.01, 0.15), random.uniform(0.01, 0.15)
        return peer

    watcher = sim.join("watcher", rtt=0.01, spectate=True)
    Wiretap(watcher)
    # It only reads, so it needs no physics; the players take over what it was given.
    watcher.room._world.step = lambda: None
    peers = [arrive() for _ in range(8)]
    calls, spawned = {}, {}
    for step in range(seconds * 60):
        sim.step()
        peer, luck = random.choice(peers), random.random()
        if peer._frozen:
            continue
        if luck < 0.2:
            fidget(peer, random)
        elif luck < 0.25:
            peer.room.call(write, step, random.uniform(-7, 7))
            calls.setdefault(peer, []).append((peer.room.me.id, step))
        elif luck < 0.26:
            spawned.setdefault(peer, []).append(peer.room.spawn(gift, x=random.uniform(-7, 7)))
        elif luck < 0.36:
            stall = random.uniform(0.1, 3)
            trouble = [peer.hide, peer.show, peer.disconnect, peer.reconnect, peer.reconnect]
            random.choice([*trouble, lambda p=peer, s=stall: p.stall(s)])()
        elif luck < 0.375:
            # What a tab had not yet sent dies with it.
            calls.pop(peer, None), spawned.pop(peer, None)
            if (fate := random.choice([peer.crash, peer.leave, peer.reload])) != peer.reload:
                peers[peers.index(peer)] = None
            fate()
            peers = [peer or arrive() for peer in peers]
    for peer in peers:
        peer.reconnect()
        hands_off(peer)
    sim.run_until(lambda: all(peer._listening for peer in peers))
    sim.run(0.6)
    wait_for_rest(sim, peers)
    # A predicted room's snapshots wait for everyone's input, so its news takes twice as long.
    sim.run(0.6 * predict)

    assert_agree(peers)
    state, bodies = peers[0].room.state, set(peers[0].room.bodies)
    assert len(set(state.entries)) == len(state.entries)
    assert {entry for made in calls.values() for entry in made} <= set(state.entries)
    assert len(state.gifts) == sum(number % 4 == 0 for _, number in state.entries)
    level = {entity.name for entity in peers[0].room._world.scene.registry.set_up}
    assert {*level, *state.gifts, *[name for names in spawned.values() for name in names]} <= bodies
    for peer in peers:
        assert (peer.room.state, peer.room.referee) == (state, peers[0].room.referee)
        assert set(peer.room.players) == set(peers[0].room.players)
        assert len(peer.room.space.bodies) == len(bodies)
        assert peer.notices == []


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.grid(2)
def test_eight_unreliable_players_agree_once_it_is_quiet(seed):
    chaos(seed, busy=seed == 0)


def energy(peers):
    """Kinetic and potential energy, each body counted in the tab that owns it."""
    total = 0.0
    for name in peers[0].room.bodies:
        body = next((p for p in peers if p.room.owner(name) == p.room.me.id), peers[0]).room.bodies[
            name
        ]
        spin = body.moment * body.angular_velocity**2 if body.angular_velocity else 0
        total += (
            body.mass * body.velocity.length**2 + spin
        ) / 2 + body.mass * 9.81 * body.position.y
    return total


def brawl(seed, seconds, rtt):
    """Returns how far energy rose after input stopped, the seconds to rest, and the rise later.

    The last leaves a round trip more for a throw to land in other tabs, and counts from then.
    """
    random = Random(seed)
    sim = Sim(arena()[0], rtt=rtt, seed=seed)
    peers = [sim.join(name) for name in "abcd"]
    for _ in range(seconds * 60):
        if random.random() < 0.4:
            fidget(random.choice(peers), random)
        sim.step()
        for peer in peers:
            assert all(map(math.isfinite, peer.room._world.scene.space.reading.motions))
    for peer in peers:
        hands_off(peer)
    # Input that is on its way still acts on the leaders' copies.
    sim.run(rtt + 0.05)
    start = energy(peers)
    levels, landed = [start, *trace(sim, 5, lambda: energy(peers))], round((rtt + 0.15) * 60)
    rise, later = max(levels) / start - 1, max(levels[landed:]) / max(levels[:landed]) - 1
    rest = 5 + wait_for_rest(sim, peers)
    assert_agree(peers)
    assert len({peers[0].room.owner(f"link{n}") for n in range(3)}) == 1
    assert all(
        abs(b.position.x) < 8 and 0 < b.position.y < 12 for b in peers[0].room.bodies.values()
    )
    return rise, rest, later


@pytest.mark.parametrize(("seed", "rtt"), [(0, 0.1), (1, 0.25)])
@pytest.mark.grid(1)
def test_a_brawl_stays_finite_gains_no_energy_and_ends_asleep(seed, rtt):
    assert brawl(seed, 15, rtt)[0] <= 0.02


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "rtt"), [(10, 0.1), (3, 0.25), (16, 0.25)])
@pytest.mark.grid(1)
def test_a_heap_of_several_owners_bodies_does_not_keep_waking_itself(seed, rtt):
    assert brawl(seed, 6, rtt)[1] < 30


@pytest.mark.slow
@pytest.mark.parametrize("seed", [66, 68])
def test_a_replay_that_rests_a_hair_from_its_owners_place_falls_asleep(seed):
    assert brawl(seed, 6, 0.25)[1] < 30


def sweep_chaos(seed):
    """Eight unreliable players do everything at once for 3 s, and must then agree."""
    chaos(seed)


def sweep_scuffles(seed):
    """Four players brawl for 6 s. Even seeds have a round trip of 100 ms, odd ones 250 ms."""
    return brawl_figures(seed, 6)


def sweep_brawls(seed):
    """The same brawl for ten minutes."""
    return brawl_figures(seed, 600)


def brawl_figures(seed, seconds):
    rise, rest, later = brawl(seed // 2, seconds, (0.1, 0.25)[seed % 2])
    return {
        "Energy gained, %": rise * 100,
        "Gained over 2%": rise > 0.02,
        "Gained over 2% once throws have landed": later > 0.02,
        "Seconds to rest": rest,
    }
