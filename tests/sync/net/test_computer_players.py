"""Computer players take the empty seats, play through `control`, and give nothing away."""

import gc
import sys
import weakref
from dataclasses import dataclass, field
from functools import partial
from random import Random

import pytest
from scenes import assert_agree, ball, box, game_of, with_walkers

from jostle import Game, UsageError
from jostle._client.client import Client
from jostle._loading import load_again, load_game
from jostle._protocol import messages as m
from jostle._protocol.wire import bundle, encode
from jostle.testing import Sim, _peer
from jostle.visibility import Distance, Nobody, RuleSet

PLACES = [(-20, 0.5), (0, 0.5), (20, 0.5), (40, 0.5)]
both_modes = pytest.mark.parametrize("predict", [False, True])


@dataclass
class Log:
    senders: list[int] = field(default_factory=list)


def walking(goal=5, build=lambda space: {}, **settings):
    game = with_walkers(game_of(build, **{"computers": 2} | settings), PLACES)

    @game.computer
    def think(room, me, dt):
        me.axis = goal - me.body.position.x - 0.7 * me.body.velocity.x, 0

    return game


def seats(peer):
    return {player.seat: player.computer for player in peer.room.players.values()}


def computer_of(peer):
    (computer,) = [player for player in peer.room.players.values() if player.computer]
    return computer


def relay_room(sim):
    (room,) = sim._network.hub.rooms.values()
    return room


@both_modes
def test_a_computer_pushes_a_crate_as_a_person_does(predict):
    def crate_ends_at(computers):
        game = game_of(lambda space: {"crate": box(space, (2, 0.5))}, predict=predict, **computers)
        with_walkers(game, PLACES)

        @game.computer
        def push(room, me, dt):
            me.axis = int(2 < room.now < 3), 0

        sim = Sim(game)
        peers = [sim.join("ann"), sim.join("eve", spectate=True)]
        if not computers:
            peers.append(bob := sim.join("bob"))
            for until, act in [(2, bob.key_down), (3, bob.key_up)]:
                sim.run_until(lambda until=until: bob.room.now + 1 / 60 > until)
                act("ArrowRight")
        sim.run(14 - sim.now)
        assert_agree(peers, 0.02)
        return peers[1].room.bodies["crate"].position.x

    by_person = crate_ends_at({})
    assert by_person > 10
    assert crate_ends_at({"computers": 2}) == pytest.approx(by_person, rel=0.06)


@both_modes
@pytest.mark.parametrize("y_down", [False, True])
def test_control_reads_what_was_set_and_its_calls_count_once(predict, y_down):
    game, read = Game(state=Log, computers=2, predict=predict, y_down=y_down), []

    @game.computer
    def think(room, me, dt):
        assert me is room.me
        if 2 < room.now < 2.5 or 3 < room.now < 3.5:
            me.axis, me.aim, me.pointer, me.pointer_down = (2, 4), (0, -1), (3, 4), True
            me.keys.add("Space")

    @game.control
    def play(room, me, dt):
        if me.computer and me is room.me:
            read.append((me.axis, me.aim, me.pointer, me.pointer_down, "Space" in me.keys))
        if "Space" in me.pressed:
            room.call(note)

    @game.rule
    def note(room, sender):
        room.state.senders.append(sender)

    sim = Sim(game)
    ann = sim.join("ann")
    sim.run(5)
    assert ann.room.state.senders == [computer_of(ann).id] * 2
    assert set(read) == {
        ((0, 0), (0, 0), (0, 0), False, False),
        ((0.5, 1), (0, -1), (3, 4), True, True),
        ((0, 0), (0, 0), (3, 4), False, False),
    }
    with pytest.raises(AttributeError, match=r"@game\.computer"):
        ann.room.me.axis = 1, 0


def test_people_take_the_seats_and_computers_take_them_back():
    sim = Sim(walking(computers=3, seats=3))
    ann = sim.join("ann")
    ann.room.list_publicly()
    ann.room.lock(False)
    sim.run(0.5)
    assert seats(ann) == {0: False, 1: True, 2: True}
    assert len({(each.name, each.color, each.avatar) for each in ann.room.players.values()}) == 3
    assert [each[2:] for each in sim._network.hub.listings()] == [(1, 3)]
    first = set(ann.room.players)

    bob = sim.join("bob")
    assert seats(ann) == seats(bob) == {0: False, 1: False, 2: True}
    cat = sim.join("cat")
    assert not any(seats(cat).values())
    bob.leave()
    cat.leave()
    sim.run(1)
    assert set(ann.room.players) == first
    assert len(ann.room.bodies) == 3
    ann.leave()
    sim.run(0.5)
    assert not relay_room(sim).members


@both_modes
@pytest.mark.parametrize("how", ["leave", "close", "crash", "disconnect", "hide", "reload"])
@pytest.mark.grid(6)
def test_a_computer_outlives_the_tab_that_runs_it(how, predict):
    sim = Sim(walking(goal=-10, predict=predict))
    ann, eve = sim.join("ann"), sim.join("eve", spectate=True)
    computer = computer_of(eve)
    sim.run_until(lambda: computer.body.position.x < -2)
    getattr(ann, how)()
    for _ in range(6 * 60):
        sim.step()
        assert computer.body.position.x < -1.5
        assert not eve.room.players.get(eve.room.referee, eve.room.me).computer
    assert eve.room.players[computer.id] is computer
    assert not computer.away
    assert computer.body.position.x == pytest.approx(-10, abs=0.3)


@pytest.mark.parametrize("how", ["reload", "disconnect", "stall", "reset"])
def test_a_lone_players_computer_goes_on_when_they_do(how):
    sim = Sim(walking(goal=15))
    ann = sim.join("ann")
    id = computer_of(ann).id
    sim.run(0.5)
    (ann.room.reset if how == "reset" else getattr(ann, how))(*[3] * (how == "stall"))
    sim.run(3)
    ann.reconnect()
    sim.run(8)
    computer = computer_of(ann)
    assert (computer.id, computer.away, ann.room.creator) == (id, False, ann.room.me.id)
    assert computer.body.position.x == pytest.approx(15, abs=0.3)


@both_modes
def test_a_computer_sees_only_what_both_it_and_its_host_may(predict):
    game, seen = Game(computers=3, predict=predict, visibility=RuleSet(Distance(12))), set()
    with_walkers(game, [(-20, 0), (20, 0), (0, 0)])

    @game.prefab
    def gem(room, space, x, word):
        return ball(space, (x, 5))

    @game.computer
    def look(room, me, dt):
        seen.clear()
        seen.update(room.bodies)

    sim = Sim(game)
    ann, bob = sim.join("ann"), sim.join("bob")
    gems = {x: bob.room.spawn(gem, x=x, word=f"gem at {x}.") for x in (-25, -10, 10)}
    card = bob.room.spawn(gem, x=-10, word="the card", visibility=RuleSet(Nobody()))
    bob.room.whitelist(card, computer_of(bob).id)
    sim.run(1)
    mine = computer_of(ann).avatar
    assert seen == {mine, gems[-10]}
    assert set(ann.room.bodies) == {ann.room.me.avatar, gems[-25], gems[-10]}
    assert ann.has_received("gem at -10.")
    assert not ann.has_received("gem at 10.")
    assert not ann.has_received("the card")

    ann.room.teleport(ann.room.me.avatar, (-30, 0))
    sim.run(0.5)
    assert seen == {mine}
    bob.room.set_data(gems[-10], word="out of sight")
    ann.hide()
    sim.run(1.5)
    assert {gems[10], card} <= seen
    assert not ann.has_received("out of sight")
    assert not ann.has_received("gem at 10.")


def test_only_its_host_speaks_for_a_computer():
    sim = Sim(walking(computers=3))
    ann, bob = sim.join("ann"), sim.join("bob")
    for id in (computer_of(bob).id, ann.room.me.id, 99):
        for message in (bob._client.session.hello, m.Leave()):
            bob._client.session.send(m.Carried(id, bundle([encode(message)])))
    players = dict(ann.room.players)
    sim.run(1)
    assert ann.room.players == players
    assert relay_room(sim).computers[0].link.carrier is relay_room(sim).people[0].link


def test_a_mistake_in_the_function_is_reported_and_stops_nobody():
    game = Game(computers=2)

    @game.computer
    def think(room, me, dt):
        if 1 < room.now < 1.02:
            me.keys = "Space"

    sim = Sim(game)
    ann = sim.join("ann")
    with pytest.raises(UsageError, match="set of keys"):
        sim.run(2)
    sim.run(2)
    assert not any(player.away for player in ann.room.players.values())
    with pytest.raises(UsageError, match="from 0 to 2"):
        Game(seats=2, computers=3)


@both_modes
@pytest.mark.parametrize("seed", range(12))
@pytest.mark.grid(4)
def test_seats_are_right_however_people_come_and_go(seed, predict):
    random, sim = Random(seed), Sim(walking(computers=3, seats=4, predict=predict), seed=seed)
    for _ in range(10):
        if len(sim.peers) < random.randint(1, 3):
            sim.join()
        else:
            getattr(random.choice(sim.peers), random.choice(["leave", "reload", "hide", "show"]))()
        sim.run(random.choice([0, 0.05, 0.5]))
    last = sim.join()
    sim.run(2)
    assert len(last.room.players) == len(seats(last)) == max(3, len(sim.peers))
    assert not any(player.away for player in last.room.players.values())
    assert all(seats(peer) == seats(last) for peer in sim.peers)


def test_nothing_is_left_of_a_computer_that_has_given_up_its_seat():
    sim = Sim(walking())
    ann = sim.join("ann")
    (guest,) = map(weakref.ref, ann._client._computers._running.values())
    space = weakref.ref(guest().room.space)
    sim.join("bob")
    sim.run(0.5)
    gc.collect()
    assert guest() is space() is None


TWICE = """from __future__ import annotations
from dataclasses import dataclass
import jostle, kept_things

@dataclass
class Flag:
    x: int = 0

@dataclass
class State:
    flag: Flag | None = None

game = jostle.Game(state=State, computers=2)
game.computer(lambda room, me, dt: room.state.flag or room.call(plant, Flag(me.id)))
game.update(lambda room, dt: kept_things.ids.add(room.me.id))

@game.rule
def plant(room, sender, flag):
    room.state.flag = flag
"""


def test_a_computer_in_a_tab_has_globals_of_its_own_and_the_same_types(tmp_path):
    (tmp_path / "kept_things.py").write_text("ids = set()")
    (path := tmp_path / "twice.py").write_text(TWICE)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_peer, "Client", partial(Client, load=partial(load_again, path)))
        sim = Sim(load_game(path))
        ann = sim.join("ann")
    sim.run(1)
    assert ann.room.state.flag == sys.modules["twice"].Flag(computer_of(ann).id)
    assert sys.modules["kept_things"].ids == {ann.room.me.id}
