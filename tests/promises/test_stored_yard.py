"""Rooms that 424b699 stored open whole, and play on. Their files are never recorded again.

Ann, Bob, Cat and Dan played the yard in `Sim`: on its first level, on another, and with `predict`.
Dan left, Cat was removed, and Ann locked the room. `rooms.json` has what Ann and Bob saw last.
"""

import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest
from facts import facts

from jostle._loading import load_game
from jostle.testing import JoinError, Peer, Sim
from jostle_relay._core.persistence import checkpoints
from jostle_relay._storage.sqlite import SqliteStore

FOLDER = Path(__file__).parents[1] / "fixtures/release-2"
ROOMS = json.loads((FOLDER / "rooms.json").read_text("utf-8"))


def reopen(kind, data=None, seconds_later=1):
    game = load_game(FOLDER / "yard.py")
    game.predict = kind == "predicted"
    sim = Sim(game)
    stored = checkpoints.decode(data or (FOLDER / f"{kind}.checkpoint").read_bytes())
    sim._network.hub.restore(("", "sim"), stored, sim.now, stored.saved + seconds_later)
    return sim, sys.modules["yard"]


def come_back(sim, kind, name):
    """A reload, by a tab that has the token which it was given then."""
    with pytest.MonkeyPatch.context() as patch:
        load = Peer._load
        patch.setattr(Peer, "_load", lambda peer, *_: load(peer, ROOMS[kind]["resume"][name]))
        return sim.join(name)


def assert_close(found, wanted, where=()):
    if isinstance(wanted, dict):
        assert found.keys() == wanted.keys(), where
        for key in wanted:
            assert_close(found[key], wanted[key], (*where, key))
    elif isinstance(wanted, list):
        assert len(found) == len(wanted), where
        for place, pair in enumerate(zip(found, wanted, strict=True)):
            assert_close(*pair, (*where, place))
    elif isinstance(wanted, float):
        assert found == pytest.approx(wanted, abs=0.05), where
    else:
        assert found == wanted, where


def assert_whole(sim, kind):
    ann, bob = peers = [come_back(sim, kind, name) for name in ("Ann", "Bob")]
    sim.run(1)
    for peer in peers:
        seen = ROOMS[kind]["seen"][peer.name]
        assert_close(facts(peer, seen["bodies"]), seen, (peer.name,))
        assert "doomed" not in peer.room.bodies
    pebbles = [sum(name.startswith("pebble") for name in peer.room.bodies) for peer in peers]
    assert pebbles == [1, 2]
    return ann, bob


@pytest.mark.parametrize("kind", ROOMS)
def test_the_room_opens_whole_and_plays_on(kind):
    sim, yard = reopen(kind)
    ann, bob = assert_whole(sim, kind)
    for name, code in [("Cat", "removed"), ("Stranger", "room_locked")]:
        with pytest.raises(JoinError, match=code):
            come_back(sim, kind, name) if name == "Cat" else sim.join(name)

    ann.room.call(yard.score, 100, once="first")
    ann.room.call(yard.score, 1)
    fresh = bob.room.spawn(yard.pebble, x=-10)
    bob.room.push("right", (8, 0))
    bob.room.platforms["lift"].go_to(0)
    sim.run_until(lambda: ann.room.state.rung == ["later"], 12)
    assert ann.room.state.points == 8
    assert ann.room.state.beats > ROOMS[kind]["beats"]
    assert ann.room.pose(fresh)[0].x == pytest.approx(-10, abs=0.01)
    assert ann.room.pose("left")[0].x > 12.2, "its rope no longer pulls it"
    assert ann.room.platforms["lift"].stop == 0
    assert ann.notices == bob.notices == []


def test_the_room_is_whole_when_stored_again_in_todays_format():
    sim, _ = reopen("level")
    (room,) = sim._network.hub.rooms.values()
    again, _ = reopen("level", checkpoints.encode(checkpoints.capture(room, 1.8e9)))
    assert_whole(again, "level")


def test_the_database_holds_the_room(tmp_path):
    with closing(sqlite3.connect(file := tmp_path / "rooms.sqlite3")) as database:
        database.executescript((FOLDER / "store.sql").read_text())
    with closing(SqliteStore(file, 10**8)) as store:
        data = store.take(("yard", "plain"))
    assert data
    sim, _ = reopen("plain", data)
    assert_whole(sim, "plain")
