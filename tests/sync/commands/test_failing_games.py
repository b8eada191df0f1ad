"""Nothing that one player does may stop, throw out or keep out another."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count, islice
from math import inf
from random import Random

import pymunk
import pytest
from scenes import assert_agree, ball, game_of, log_of, with_walkers

from jostle import UsageError
from jostle.testing import Sim


class BugError(Exception):
    pass


@dataclass
class State:
    count: int = 0
    lines: list = field(default_factory=list)


@dataclass
class Canvas:
    pixels: bytes = bytes(40_000)
    strokes: int = 0


def yard(state=State):
    game = game_of(lambda space: {"coin": ball(space, (0, 0.25))}, state=state)

    @game.rule
    def add(room, sender):
        room.state.count += 1

    game.add = add
    return game


def start(game, tabs=3, **limits):
    sim = Sim(game)
    sim._network.hub.limits = replace(sim._network.hub.limits, **limits)
    return sim, *[sim.join(name) for name in ("ann", "bob", "cy", "dee")[:tabs]]


def endure(sim, seconds):
    """Run on through the game's bugs, and return them."""
    bugs = []
    for _ in range(round(seconds * 60)):
        try:
            sim.step()
        except (BugError, UsageError, SystemExit) as bug:
            bugs.append(bug)
    return bugs


def assert_all_play(sim):
    before = sim.peers[0].room.state.count
    for peer in sim.peers:
        peer.room.call(sim.game.add)
    endure(sim, 1)
    for peer in sim.peers:
        assert peer.room.state.count == before + len(sim.peers)
        assert [player.away for player in peer.room.players.values()] == [False] * len(sim.peers)


@pytest.mark.parametrize("mistake", ["raises", "exits", "number out of range"])
def test_a_rule_that_fails_is_undone_and_fails_the_test_but_stops_no_tab(mistake):
    game = yard()

    @game.rule
    def broken(room, sender):
        room.state.count = 99
        room.despawn("coin")
        if mistake != "number out of range":
            raise BugError if mistake == "raises" else SystemExit
        room.call(game.add, after=1e13)

    sim, ann, _, cy = start(game)
    cy.room.call(broken)
    (bug,) = endure(sim, 1)
    assert "In the tab of 'ann'" in bug.__notes__[0]
    assert cy.notices[0].startswith("The rule broken failed")
    assert (ann.room.state.count, "coin" in ann.room.bodies, ann.room.referee) == (0, True, 1)
    assert_all_play(sim)


def test_a_periodic_rule_that_keeps_failing_floods_nobody():
    game = yard()

    @game.every(1 / 60)
    def swell(room):
        if room.now > 1:
            room.state.lines.append(bytes(70_000))

    @game.every(1 / 60)
    def broken(room):
        if room.now > 1:
            raise BugError

    sim, ann, bob = start(game, 2)
    assert endure(sim, 2)
    assert (len(ann.notices), bob.notices) == (1, [])
    assert_all_play(sim)


def test_a_rule_that_would_overfill_the_state_is_refused():
    game = yard()
    say = game.rule(lambda room, sender, text: room.state.lines.append(text))
    sim, ann, bob, cy = start(game)
    for _ in range(19):
        cy.room.call(say, "x" * 4000)
    sim.run(1)
    assert [len(peer.room.state.lines) for peer in sim.peers] == [16] * 3
    assert ["the limit is 65536" in notice for notice in cy.notices] == [True] * 3
    assert ann.notices == bob.notices == []
    assert_all_play(sim)


@pytest.mark.parametrize(("times", "size"), [(600, 3600), (10_001, 1)])
def test_a_rule_that_does_too_much_for_one_message_is_refused(times, size):
    game = yard()

    say = game.event(lambda room, sender, text: None)

    @game.rule
    def write(room, sender):
        room.set_data("coin", text="x")
        for _ in range(times):
            room.emit(say, "x" * size)

    sim, ann, bob, cy = start(game)
    cy.room.call(write)
    sim.run(1)
    assert (len(cy.notices), ann.notices, bob.notices, cy.room.data("coin")) == (1, [], [], {})
    sim.join("visitor")
    assert_all_play(sim)


def test_painters_cost_the_others_only_what_changed():
    game = yard(Canvas)

    @game.rule
    def paint(room, sender, at):
        pixels = bytearray(room.state.pixels)
        pixels[at] = sender
        room.state.pixels, room.state.strokes = bytes(pixels), room.state.strokes + 1

    sim, ann, bob, *painters = start(game, 4)
    random, sent, received = Random(1), ann.bytes_sent, bob.bytes_received
    for _ in range(240):
        for painter in painters:
            painter.room.call(paint, random.randrange(40_000))
        sim.step()
    sim.run(0.5)
    assert all(peer.room.state == ann.room.state and not peer.notices for peer in sim.peers)
    assert ann.room.state.strokes == 480
    assert bob.bytes_received - received < 480 * 80
    assert ann.bytes_sent - sent < 40_000 + 480 * 100


def test_tabs_whose_first_states_differ_agree_from_the_first_commit():
    random = Random(1)

    @dataclass
    class Deck:
        count: int = 0
        cards: bytes = field(default_factory=lambda: random.randbytes(500))

    sim, ann, bob = start(yard(Deck), 2)
    assert_all_play(sim)
    assert ann.room.state == bob.room.state


def test_a_tab_that_anothers_events_make_too_talkative_is_not_thrown_out():
    game = yard()

    @game.event
    def cheer(room, sender):
        pass

    @game.event
    def prod(room, sender):
        for _ in range(20):
            room.emit(cheer, to=sender)

    sim, ann, bob = start(game, 2, messages_per_second=100)
    for _ in range(60):
        ann.room.emit(prod, to="others")
        sim.step()
    sim.run(1)
    assert ["some are dropped" in notice for notice in bob.notices] == [True]
    assert_all_play(sim)


@pytest.mark.parametrize("flood", ["spawn", "set_data", "push", "joint", "properties"])
def test_a_tab_that_anothers_events_make_change_too_much_stays_in_and_agrees(flood):
    game = yard()
    gem = game.prefab(lambda room, space, x: ball(space, (x, 0.25)))
    counter = count()

    @game.event
    def prod(room, sender):
        for n in islice(counter, 20):
            if flood == "spawn":
                room.spawn(gem, x=5 + n)
            elif flood == "set_data":
                room.set_data("coin", n=n)
            elif flood == "push":
                room.push("coin", (0, -0.001))
            elif flood == "joint":
                pin = pymunk.PinJoint(room.bodies["coin"], room.space.static_body)
                room.remove_joint(room.add_joint(pin))
            else:
                room.set_properties(n=n)

    sim, ann, bob = start(game, 2, messages_per_second=100)
    for _ in range(40):
        bob.room.emit(prod, to="others")
        sim.step()
    sim.run(1.5)
    # Keys that keep changing wait their turn, so none of those is dropped.
    dropped = [True] * (flood not in ("set_data", "joint"))
    assert ["some are dropped" in notice for notice in ann.notices] == dropped
    assert_all_play(sim)
    views = [(set(p.room.bodies), set(p.room.joints), p.room.data("coin")) for p in sim.peers]
    assert views[0] == views[1]


UNSOLVABLE = {
    "motor": lambda body, ground: pymunk.SimpleMotor(body, ground, 1),
    "gear": lambda body, ground: pymunk.GearJoint(body, ground, 0, 0),
    "groove": lambda body, ground: pymunk.GrooveJoint(ground, body, (0, 0), (0, 0), (0, 0)),
}


@pytest.mark.parametrize("kind", UNSOLVABLE)
def test_a_joint_that_would_stop_each_owner_of_its_bodies_never_leaves_its_tab(kind):
    game = with_walkers(yard(), [(-3, 0.5), (3, 0.5)])

    @game.prefab
    def contraption(room, space):
        body = pymunk.Body(1, inf)
        space.add(body, UNSOLVABLE[kind](body, space.static_body))
        return body

    build = game.rule(lambda room, sender: room.spawn(contraption))
    sim, ann, bob = start(game, 2)
    with pytest.raises(UsageError, match="NaN"):
        bob.room.add_joint(UNSOLVABLE[kind](bob.room.players[1].body, bob.room.space.static_body))
    with pytest.raises(UsageError, match="NaN"):
        bob.room.spawn(contraption)
    bob.room.call(build)
    assert len(endure(sim, 0.5)) == 1
    assert_all_play(sim)
    assert [len(peer.room.space.bodies) for peer in (ann, bob)] == [3, 3]
    assert not ann.room.space.constraints


def test_a_body_given_to_a_tab_that_lacks_it_can_be_claimed_and_moves_once_built():
    game = yard()

    @game.prefab
    def blob(room, space, x):
        if room.me.id == 1 and not room.state.count:
            raise BugError
        return ball(space, (x, 0.25))

    sim, ann, bob, cy = start(game)
    taken, kept = (cy.room.spawn(blob, x=x) for x in (3, 6))
    sim.run(0.5)
    cy.leave()
    sim.run(0.5)
    assert (taken in ann.room.bodies, bob.room.owner(taken)) == (False, 1)
    bob.room.claim(taken)
    bob.room.push(kept, (1, 0))
    sim.run(0.5)
    assert bob.room.owner(taken) == 2
    bob.room.call(game.add)
    sim.run(1.5)
    assert (ann.room.owner(taken), ann.room.owns(kept)) == (2, True)
    assert bob.room.bodies[kept].position.x > 6.1


def test_a_prefab_that_fails_for_a_joiner_is_left_out_until_what_it_needs_is_there():
    game = yard()

    @game.prefab
    def blob(room, space):
        body = ball(space, (3, 0.25))
        body.color = room.players.get(room.data("coin")["painter"]).color
        return body

    sim, ann, bob, cy = start(game)
    ann.room.set_data("coin", painter=cy.room.me.id)
    name = ann.room.spawn(blob)
    sim.run(0.5)
    ann.room.set_data("coin", painter=99)
    sim.run(0.5)
    dee = sim.join("dee")
    bob.reload()
    ann.room.teleport(name, (5, 0.25))
    ann.room.set_data(name, dry=True)
    sim.run(1)
    for peer in (bob, dee):
        assert (name in peer.room.bodies, len(peer.room.space.bodies)) == (False, 1)
        assert ["A blob is left out" in notice for notice in peer.notices] == [True]
    ann.room.set_data("coin", painter=cy.room.me.id)
    sim.run(1.5)
    assert [peer.room.data(name) for peer in sim.peers] == [{"dry": True}] * 4
    assert_agree(sim.peers)


def test_a_prefab_that_needs_a_body_out_of_sight_is_built_when_that_shows():
    game = yard()

    @game.prefab
    def moon(room, space):
        return ball(space, (room.bodies["coin"].position.x + 3, 0.25))

    sim, ann, bob = start(game, 2)
    ann.room.blacklist("coin", bob.room.me.id)
    name = ann.room.spawn(moon)
    sim.run(1)
    assert list(bob.room.bodies) == []
    ann.room.blacklist("coin", bob.room.me.id, False)
    sim.run(1)
    assert list(bob.room.bodies) == ["coin", name]


@pytest.mark.parametrize("hook", ["event", "on_show", "on_join", "on_leave", "callback"])
def test_a_function_that_another_player_sets_off_fails_the_test_but_stops_no_tab(hook):
    game, armed = yard(), []

    def broken(room, subject, *_):
        if armed:
            raise BugError

    gem = game.prefab(lambda room, space: ball(space, (3, 0.5)))
    if hook != "callback":
        getattr(game, hook)(broken)
    sim, ann, bob, cy = start(game)
    armed.append(True)
    if hook == "callback":
        ann.room.space.on_collision(begin=broken)
    if hook == "event":
        bob.room.emit(broken)
    bob.room.spawn(gem)
    cy.leave()
    with suppress(BugError):
        sim.join("dee")
        armed.append("it went unnoticed")
    assert endure(sim, 1) or len(armed) == 1
    assert_all_play(sim)


def test_a_player_whose_avatar_cannot_be_built_stops_alone():
    game = yard()
    game.avatar(lambda room, space, player: ball(space, [(2, 1), (4, 1)][player.seat]))
    sim, ann, _ = start(game, 2)
    with pytest.raises(IndexError):
        sim.join("cy")
    sim.peers.pop()
    sim.run(9)
    assert "A player is left out" in ann.notices[0]
    assert_all_play(sim)


def test_a_bug_in_a_tabs_own_loop_stops_it_as_in_a_browser_and_nothing_more_is_sent():
    game = yard()

    @game.control
    def steer(room, me, dt):
        if "KeyX" in me.keys:
            room.call(game.add)
            raise BugError

    sim, ann, bob = start(game, 2)
    bob.key_down("KeyX")
    assert len(endure(sim, 0.5)) == 1
    assert (ann.room.players[2].away, ann.room.state.count) == (True, 0)
    bob.reload()
    assert_all_play(sim)


MISCHIEF = ["none", "raise", "state", "data", "bytes", "effects", "bodies", "calls", "range"]
MISCHIEF += ["joints", "unsolvable", "level", "event", "arguments"]


def sweep_failures(seed):
    """Rules, prefabs and events raise or pass each limit at random, while tabs come and go."""
    random = Random(seed)
    game = with_walkers(yard(), [(2 * seat - 9, 0.5) for seat in range(4)])
    rejected = log_of(game, "rejected")

    @game.prefab
    def gem(room, space, x, needs=0):
        body = pymunk.Body(1, 1)
        body.position = x, 0.25
        space.add(body, pymunk.Circle(body, 0.25))
        if room.state.count < needs and room.me.id % 2:
            raise BugError
        return body

    @game.event
    def shout(room, sender, victim):
        if victim in (0, room.me.id):
            raise BugError

    @game.event
    def prod(room, sender, victim, size):
        for _ in range(1500 * (victim == room.me.id)):
            room.set_properties(noise=bytes(size))

    @game.rule
    def act(room, sender, number, mischief):
        coin, ground = room.bodies["coin"], room.space.static_body
        room.state.lines.append(number)
        room.set_data("coin", last=number)
        room.emit(shout, number % 7)
        if mischief == "raise":
            raise BugError
        if mischief == "state":
            room.state.lines.append(bytes(66_000))
        if mischief == "unsolvable":
            room.add_joint(UNSOLVABLE["groove"](coin, ground))
        if mischief == "level":
            room.reset(level=bytes(300))
        if mischief == "event":
            room.emit(shout, bytes(5000))
        if mischief == "arguments":
            room.spawn(gem, x=bytes(5000))
        for _ in range(6 * (mischief == "joints")):
            room.add_joint(pymunk.PinJoint(coin, ground))
        for n in range({"effects": 1001, "bytes": 30, "bodies": 30, "calls": 41}.get(mischief, 2)):
            if mischief == "data":
                room.set_data("coin", **{f"key{n}": bytes(3000)})
            elif mischief == "bytes":
                setattr(coin, f"key{n}", bytes(3000))
            elif mischief == "effects":
                room.refresh_visibility()
            elif mischief == "bodies":
                room.spawn(gem, x=100 + n)
            elif mischief in ("calls", "range"):
                room.call(game.add, after=1e13 if mischief == "range" else 1)

    limits = {"bodies_per_room": 30, "calls_per_room": 40, "message_bytes": 80_000}
    sim, *peers = start(game, 4, messages_per_second=200, joints_per_room=5, **limits)
    good, bad = [], 0
    for number in range(40):
        peer, mischief = random.choice(peers), random.choice(MISCHIEF)
        match random.choice(["call", "call", "call", "spawn", "emit", "prod", "reload", "hide"]):
            case "call":
                peer.room.call(act, number, mischief)
                good += [number] * (mischief == "none")
                bad += mischief != "none"
            case "spawn" if peer.room.me.id % 2 == 0:
                peer.room.spawn(gem, x=3 + number, needs=random.randrange(3))
            case "emit":
                peer.room.emit(shout, random.randrange(5))
            case "prod":
                victim, size = random.choice(peers).room.me.id, random.choice([1, 5000])
                peer.room.emit(prod, victim, size, to="others")
                endure(sim, 1.5)  # Or the victim's next calls would be dropped too.
            case "reload":
                with suppress(BugError, UsageError):
                    peer.reload()
                while not peer._listening:
                    endure(sim, 0.1)
            case "hide":
                random.choice([peer.hide, peer.show])()
        endure(sim, random.choice([0.02, 0.1, 0.4]))
    endure(sim, 12)
    assert_all_play(sim)
    endure(sim, 2)
    peers.append(sim.join("visitor", spectate=True))
    assert sorted(peers[0].room.state.lines) == good
    for peer in peers:
        assert peer.room.state == peers[0].room.state
        assert peer.room.data("coin") == peers[0].room.data("coin")
        assert set(peer.room.bodies) == set(peers[0].room.bodies)
        assert not peer.room.joints
    sim.run(1)
    assert_agree(peers)
    told = sum(map(len, rejected.values()))
    assert bad / 2 < told <= bad  # A page that is reloaded misses what was on its way.
    return {"bad calls": bad, "callers told": told}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.grid(1)
def test_whatever_fails_at_random_every_tab_stays_in_and_all_agree(seed):
    sweep_failures(seed)
