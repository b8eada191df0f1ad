"""A room outlives the edits that can read it, and waits on a shelf through the others."""

from dataclasses import replace
from functools import partial
from unittest import mock

import pytest
from desk import LEVEL, Desk, note_on
from rigs import restart_relay

from jostle._client.client import Client
from jostle._loading import load_game
from jostle._protocol.changes import BODY, Set
from jostle.testing import JoinError, Sim, _peer
from jostle_relay._core.dispatch.versions import MOST_SHELVED
from jostle_relay._core.persistence import checkpoints

GAME = """
from dataclasses import dataclass
import pymunk
from jostle import Game

@dataclass
class Tally:
    visits: int = 0
    motto: str = "none"

game = Game("Tally", state=Tally, seats=4)

def ball(space, x):
    body = pymunk.Body(1, 1)
    body.position = x, 0
    space.add(body, pymunk.Circle(body, 0.5))
    return body

@game.setup
def level(room, space):
    room.share("ball", ball(space, 1))
    if room.level:
        room.share("bonus", ball(space, 9))

@game.prefab
def pebble(room, space):
    return ball(space, -5)

@game.rule
def count(room, sender):
    room.state.visits += 1

@game.on_join
def arrive(room, player):
    if player is room.me:
        room.call(count)
"""
READABLE = {
    "a comment": ("@game.rule", "# A comment\n@game.rule"),
    "the title and seats": ('"Tally", state=Tally, seats=4', '"Count", state=Tally, seats=2'),
    "a new field": ("    motto", "    best: float = 2.5\n    motto"),
    "a default": ('"none"', '"onward"'),
    "a starting place": ("ball(space, 1)", "ball(space, 2)"),
    "a timer": ("@game.rule", "@game.every(9)\ndef beat(room): pass\n@game.rule"),
}
UNREADABLE = {
    "a renamed field": ("motto", "slogan"),
    "a field of another kind": ('str = "none"', "tuple = ()"),
    "a renamed class": ("Tally", "Count"),
    "a renamed body": ('"ball"', '"orb"'),
    "another shape": ("0.5", "0.7"),
    "another size of view": ("seats=4", "size=(800, 600)"),
    "a lost prefab": ("pebble", "stone"),
    "the level in play": ('"bonus"', '"extra"'),
}


class Author:
    """Ann has played up to a second level, and closed her tab."""

    def __init__(self, folder):
        self.file = folder / "game.py"
        self.file.write_text(GAME)
        self.sim = Sim(load_game(self.file))
        self.ann = ann = self.open()
        ann.room.reset(keep_state=True, level=2)
        self.sim.run(1)
        ann.room.teleport("ball", (7, 0))
        ann.room.spawn(self.sim.game._hooks.named["prefab"]["pebble"])
        ann.close()

    def open(self, *edit, browser=None, fingerprint=""):
        self.file.write_text(GAME.replace(*edit) if edit else GAME)
        self.sim.game = load_game(self.file)
        client = partial(Client, fingerprint=fingerprint or str(edit))
        with mock.patch.object(_peer, "Client", client):
            peer = self.sim.join(browser=browser)
        self.sim.run(1)
        return peer


@pytest.fixture
def author(tmp_path):
    return Author(tmp_path)


def assert_as_left(peer, visits):
    room = peer.room
    assert (room.me.id, room.state.visits, room.level, len(room.bodies)) == (1, visits, 2, 3)
    assert room.pose("ball")[0].x == pytest.approx(7, abs=0.01)


@pytest.mark.parametrize("edit", READABLE)
def test_a_room_outlives(author, edit):
    ann = author.open(*READABLE[edit], browser=author.ann)
    assert_as_left(ann, 2)
    assert ann.notices == []
    assert author.open(*READABLE[edit]).room.state.visits == 3


@pytest.mark.parametrize("fingerprint", ["the same", "another"])
def test_a_room_gains_the_bodies_that_come_after_its_own(author, fingerprint):
    edit = "@game.prefab", '    room.share("late", ball(space, -9))\n@game.prefab'
    ann = author.open(*edit, browser=author.ann, fingerprint="()" * (fingerprint == "the same"))
    assert (ann.room.state.visits, len(ann.room.bodies), ann.notices) == (2, 4, [])
    assert ann.room.pose("ball")[0].x == pytest.approx(7, abs=0.01)
    ann.room.teleport("late", (-3, 0))
    author.sim.run(1)
    bob = author.open(*edit, fingerprint=ann._client.session.hello.fingerprint)
    assert bob.room.pose("late")[0].x == pytest.approx(-3, abs=0.01)


def test_an_edits_own_timers_and_starting_places_take_effect(author):
    beat = "ball(space, 2))\n@game.every(1)\ndef beat(room):\n    room.state.visits += 100"
    ann = author.open("ball(space, 9))", beat, browser=author.ann)
    author.sim.run_until(lambda: ann.room.state.visits > 100)
    ann.close()
    ann = author.open("ball(space, 1)", "ball(space, 3)", browser=ann)
    ann.room.reset(level=None)
    author.sim.run(3)
    assert (ann.room.state.visits, ann.room.pose("ball")[0].x) == (0, pytest.approx(3))


@pytest.mark.parametrize("edit", UNREADABLE)
def test_a_room_is_kept_beside_the_new_one_after(author, edit):
    ann = author.open(*UNREADABLE[edit], browser=author.ann)
    assert (ann.room.me.id, ann.room.state.visits, ann.room.level) == (1, 1, None)
    assert "starts afresh. The earlier one is kept for 24 hours" in ann.notices[0]
    restart_relay(author.sim)
    ann.close()
    ann = author.open(browser=ann)
    assert_as_left(ann, 2)
    assert "back as it was left" in ann.notices[0]
    ann.close()
    assert author.open(*UNREADABLE[edit], browser=ann).room.state.visits == 2


def test_a_shelved_room_also_comes_back_with_a_third_version_that_reads_it(author):
    author.open(*UNREADABLE["another shape"], browser=author.ann).close()
    assert_as_left(author.open(*READABLE["a new field"], browser=author.ann), 2)


def test_everyone_is_told_once_and_keeps_their_id_and_their_lock(author):
    edit = UNREADABLE["a renamed field"]
    bob = author.open(*edit)
    ann = author.open(*edit, browser=author.ann)
    assert ann.notices == bob.notices != []
    with pytest.raises(JoinError, match="game_changed"):
        author.open(browser=ann)
    for peer in (ann, bob):
        peer.room.lock()
        peer.close()
    author.sim.run(1)
    with pytest.raises(JoinError, match="room_locked"):
        author.open()
    bob = author.open(browser=bob)
    assert (bob.room.me.id, bob.room.level, len(bob.notices)) == (2, 2, 1)
    bob.close()
    assert author.open(browser=bob).notices == []


def visit(desk, version, write=None):
    caller = desk.join(fingerprint=str(version), level=replace(LEVEL, scenery=version))
    if write:
        caller.do(Set((BODY, 0, 0), "=note", write))
    caller.hang_up()
    return caller.refusals or note_on(caller.heard[0].bodies[0])


@pytest.mark.parametrize(("outage", "found"), [(500, b"old"), (1100, b"")])
def test_a_shelved_room_expires_by_its_own_clock(outage, found):
    desk, after = Desk(keep_seconds=1000), Desk(keep_seconds=1000)
    visit(desk, 1, b"old")
    visit(desk, 2)
    after.hub.random.seed(2)
    after.hub.restore(("game", "room"), checkpoints.capture(desk.room(), 0), after.now, outage)
    assert visit(after, 1) == found


def test_a_full_shelf_turns_a_new_version_away_and_drops_nothing():
    desk = Desk()
    for version in range(MOST_SHELVED + 1):
        visit(desk, version, b"%d" % version)
    assert visit(desk, 999) == ["too_many_versions"]
    assert (visit(desk, 0), visit(desk, MOST_SHELVED)) == (b"0", b"%d" % MOST_SHELVED)
