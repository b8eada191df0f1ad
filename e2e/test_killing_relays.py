"""Real clients play through kills of a real relay. Set KILLS for more than one with each store."""

import asyncio
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from random import Random

import pymunk
import pytest
from hosting import PATIENCE_SECONDS, free_port, redis_server

from jostle import Game
from jostle.testing.relay import Relay
from jostle_tools.bots import Bot

KILLS = int(os.environ.get("KILLS", "1"))


@dataclass
class Tally:
    calls: dict = field(default_factory=dict)


game = Game("Tally", state=Tally)
heard = {}


@game.setup
def level(room, space):
    space.gravity = 0, 0


@game.prefab
def token(room, space, x):
    body = pymunk.Body(1, 1)
    body.position = x, 0
    space.add(body, pymunk.Circle(body, 0.1))
    return body


@game.rule
def count(room, sender):
    room.state.calls[sender] = room.state.calls.get(sender, 0) + 1


@game.event
def shout(room, sender, number):
    heard.setdefault(room.me.id, []).append((sender, number))


class Player(Bot):
    """Ten times a second it calls and emits. Every fifth time it spawns a body, and marks it."""

    def __init__(self, name):
        super().__init__(game, name)
        self.busy, self.deeds, self.marks = False, 0, {}

    def step(self, now, owed=None):
        super().step(now, owed)
        if self.busy and self.steps % 6 == 0:
            self.room.call(count)
            self.room.emit(shout, self.deeds)
            if self.deeds % 5 == 0:
                name = self.room.spawn(token, x=self.deeds + self.room.me.id)
                self.room.set_data(name, mark=self.deeds)
                self.marks[name] = {"mark": self.deeds}
            self.deeds += 1


async def until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition() and time.monotonic() < deadline:
        await asyncio.sleep(0.02)


async def play(relay):
    players, stop, random = [Player(name) for name in "abc"], asyncio.Event(), Random()
    url = f"ws://127.0.0.1:{relay.port}/ws/room"
    tasks = [asyncio.create_task(player.play(url, True, stop)) for player in players]
    await until(lambda: all(player.joined.is_set() for player in players))
    for player in players:
        player.busy = True

    def all_are_past(serials):
        """Whether each player's actions up to these are stored."""
        for player, serial in zip(players, serials, strict=True):
            ledger = player.session.ledger
            kept = [*ledger._unstored, *ledger.unacknowledged]
            if ledger.serial < serial or (kept and kept[0].serial <= serial):
                return False
        return True

    for _ in range(KILLS):
        serials = [player.session.ledger.serial + 1 for player in players]
        await until(partial(all_are_past, serials))
        await asyncio.sleep(random.uniform(0.4, 1))  # Somewhere between two checkpoints.
        relay.kill()
        await asyncio.to_thread(relay.start)
    for player in players:
        player.busy = False

    ids = [player.room.me.id for player in players]
    calls = {id: player.deeds for id, player in zip(ids, players, strict=True)}
    shouts = sorted((id, number) for id in ids for number in range(calls[id]))
    marks = {name: mark for player in players for name, mark in player.marks.items()}

    def seen():
        rooms = [player.room for player in players]
        return [
            (r.state.calls, sorted(heard[r.me.id]), {name: r.data(name) for name in r.bodies})
            for r in rooms
        ]

    serials = [player.session.ledger.serial for player in players]
    await until(lambda: all_are_past(serials) and seen() == [(calls, shouts, marks)] * 3)
    assert seen() == [(calls, shouts, marks)] * 3
    assert [list(player.notices) for player in players] == [[]] * 3
    print(f"{KILLS} kills: {sum(calls.values())} calls and events, and {len(marks)} spawns.")
    stop.set()
    await asyncio.gather(*tasks)


@pytest.mark.parametrize("store", ["sqlite", "redis"])
def test_no_call_or_change_is_lost_or_doubled(store, tmp_path):
    heard.clear()
    with ExitStack() as stack:
        arguments = ["--relay-only"]
        if store == "redis":
            stack.enter_context(redis_server(tmp_path, port := free_port()))
            arguments += ["--store", f"redis://:sesame@127.0.0.1:{port}"]
        relay = Relay(None, tmp_path / "relay.log", arguments)
        stack.callback(relay.kill)
        relay.start()
        with ThreadPoolExecutor(1) as pool:  # Playwright may have a loop running in this thread.
            pool.submit(asyncio.run, play(relay)).result()
    assert "Traceback" not in relay.log.read_text()
