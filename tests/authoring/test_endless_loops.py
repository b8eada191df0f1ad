"""The watchdog stops a function that never returns, and no other."""

import heapq
import itertools
import sys
import time
import traceback
from contextlib import suppress
from dataclasses import dataclass

import pytest
from scenes import ball

from jostle import Game
from jostle._authoring import watchdog
from jostle._authoring.watchdog import EndlessLoopError
from jostle._sync.commands import referee
from jostle._sync.replication import level
from jostle.testing import Sim


@dataclass
class Score:
    points: int = 0


@pytest.fixture(autouse=True)
def short_limits(monkeypatch):
    monkeypatch.setattr(referee, "BRIEF_SECONDS", 0.05)
    monkeypatch.setattr(watchdog, "BRIEF_SECONDS", 0.05)
    monkeypatch.setattr(watchdog.watchdog, "_limit", 0.05)
    monkeypatch.setattr(watchdog.watchdog, "_stopped", set())


def spin():
    while True:
        pass


def catch_everything():
    while True:
        try:  # noqa: SIM105
            spin()
        except BaseException:
            pass


def suppress_everything():
    while True:
        with suppress(Exception):
            spin()


def search_for_ever():
    heapq.nlargest(2, itertools.count())


def work(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass


def room_with(loop, players=3):
    game, runs, refused = Game("Stuck", state=Score), [], []

    @game.rule
    def score(room, sender, stuck):
        runs.append(stuck)
        room.state.points += 1
        if stuck:
            loop()

    game.on_rejected(lambda room, rule, message: refused.append(message))
    sim = Sim(game)
    return sim, [sim.join() for _ in range(players)], score, runs, refused


@pytest.mark.parametrize("loop", [spin, catch_everything, suppress_everything, search_for_ever])
def test_an_endless_rule_is_undone_in_one_tab_and_shows_where_it_was(loop):
    sim, peers, score, runs, refused = room_with(loop)
    tracer = sys.gettrace()
    peers[1].room.call(score, True)
    with pytest.raises(EndlessLoopError) as caught:
        sim.run(1)
    assert loop.__name__ in [frame.name for frame in traceback.extract_tb(caught.tb)]
    sim.run(0.5)
    peers[1].room.call(score, False)
    sim.run(1)
    assert (runs, refused) == ([True, False], ["The rule score did not finish, and was undone."])
    assert [peer.room.state.points for peer in peers] == [1, 1, 1]
    assert sys.gettrace() in (tracer, None)
    assert sys.exception() is None


def test_a_caller_who_keeps_at_it_is_paused_and_the_others_are_not():
    sim, (_, pest, other), score, runs, _ = room_with(spin)
    for _ in range(120):
        pest.room.call(score, True)
        with suppress(EndlessLoopError):
            sim.step()
    other.room.call(score, False)
    sim.run(10)
    pest.room.call(score, False)
    sim.run(1)
    assert runs == [True, True, False, False]


def test_a_slow_rule_finishes_when_nobody_else_waits_for_it():
    sim, (ann,), score, _, _ = room_with(lambda: work(0.3), players=1)
    ann.room.call(score, True)
    sim.run_until(lambda: ann.room.state.points == 1)


def test_many_short_calls_and_a_tests_own_work_are_not_stopped():
    game = Game("Busy")
    game.setup(lambda room, space: work(0.2))
    game.update(lambda room, dt: work(0.01))
    sim = Sim(game)
    sim.join()
    sim.run(0.3)
    assert sim.run_until(lambda: work(0.2) is None) == 0


def test_an_endless_collision_callback_leaves_the_space_running():
    game = Game("Stuck")

    @game.setup
    def level(room, space):
        space.on_collision(begin=lambda arbiter, space, data: spin())
        room.share("a", moving := ball(space, (0, 0)))
        moving.velocity = 2, 0
        room.share("b", ball(space, (3, 0)))

    sim = Sim(game)
    ann = sim.join()
    with pytest.raises(EndlessLoopError):
        sim.run(3)
    sim.run_until(lambda: ann.room.bodies["b"].position.x > 3.1)


def test_endless_set_up_fails_the_test(monkeypatch):
    monkeypatch.setattr(level, "SET_UP_SECONDS", 0.05)
    game = Game("Stuck")
    game.setup(lambda room, space: spin())
    with pytest.raises(EndlessLoopError, match="never ends"):
        Sim(game).join()
