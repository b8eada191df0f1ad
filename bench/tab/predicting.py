"""Runs in Pyodide: eight tabs and the relay's core, 100 ms apart in virtual time."""

import json
from collections import deque
from pathlib import Path
from random import Random

import js
from bench import melee

from jostle._browser import Driver
from jostle._protocol.records import STEP
from jostle_relay import _custom_rules
from jostle_relay._core.hub import Hub
from jostle_relay._core.model.limits import Limits

ONE_WAY_STEPS = 3
WARM_UP_STEPS = 45


class Tab:
    def __init__(self, hub, file, seat, now):
        self.link = hub.connect("", "bench", now)
        self.driver = Driver(str(file), "")
        self.fingers = melee.Fingers(seat)
        self.upward = deque([[] for _ in range(ONE_WAY_STEPS + 1)])
        self.downward = deque([[] for _ in range(ONE_WAY_STEPS)])
        self.calls = js.benchCalls(
            self.driver, lambda frame: self.upward[-1].append(frame.to_bytes())
        )
        self.calls.open(now, seat >= self.driver._game.seats)

    def step(self, hub, now):
        """Milliseconds of all its work for this frame."""
        self.downward.append(list(iter(lambda: hub.take(self.link, now), None)))
        for frame in self.downward.popleft():
            self.calls.receive(frame, now)
        if self.driver._client.status == "playing":
            self.use_controls()
            self.calls.step(now)
        return sum(json.loads(self.calls.takeTimes()).values())

    def use_controls(self):
        if change := self.fingers.change():
            input = self.driver._client.input
            (input.key_down if change[1] else input.key_up)(change[0])


def run(kind, file, steps):
    """Eight tabs of that kind, and for each step a list of their milliseconds."""
    hub, now = Hub(Limits(), Random(1), _custom_rules.load()), 100 + STEP / 2
    tabs = [kind(hub, file, seat, now) for seat in range(melee.PLAYERS)]
    rows = []
    for _ in range(steps):
        now += STEP
        for tab in tabs:
            tab.upward.append([])
            for frame in tab.upward.popleft():
                hub.receive(tab.link, frame, now)
        hub.tick(now)
        rows.append([tab.step(hub, now) for tab in tabs])
    return tabs, rows


def play(predict, steps):
    """Each frame's work in each tab. The same arguments give the same play."""
    file = Path(f"/bench/melee_{predict}.py")
    file.write_text(f"from bench.melee import game_of\ngame = game_of({predict})\n")
    tabs, rows = run(Tab, file, WARM_UP_STEPS + steps)
    clients = [tab.driver._client for tab in tabs]
    worlds, seconds = [client.world for client in clients], (WARM_UP_STEPS + steps) * STEP
    return {
        "ms": [ms for row in rows[WARM_UP_STEPS:] for ms in row],
        "playing": sum(client.status == "playing" for client in clients),
        "awake": min(client.room.space.reading.awake for client in clients),
        "input": predict and max(world.own_input.bytes_sent for world in worlds) / seconds,
        "extra": predict and max(world.pacing.extra_steps for world in worlds) * STEP / seconds,
    }
