"""Plays one timetable of snapshots to each relay in turn, and counts what comes back."""

import heapq
import selectors
import time
from dataclasses import dataclass, field
from random import Random
from statistics import median

from bench.players import MARK, STAMPS, ColyseusPlayer, JostlePlayer, stamp
from bench.servers import Server
from jostle._protocol.records import STEP, STEPS_PER_SNAPSHOT
from jostle._sync.net.session import PING_SECONDS

PERIOD = STEP * STEPS_PER_SNAPSHOT
_PERIODS_PER_HEARTBEAT = round(PING_SECONDS / PERIOD)
ONE_WAY_SECONDS = (0.005, 0.06)
JITTER_SECONDS = 0.004
_DRAIN_SECONDS = 30


def timetable(rooms: int, seats: int, aligned: bool) -> list[list[float]]:
    """How far into each period each player's snapshot reaches the relay, before jitter.

    A tab sends early by its one-way delay in whole steps, so only the remainder is left.
    """
    random, table = Random(1), []
    for _ in range(rooms):
        start = random.uniform(0, PERIOD)
        delays = [random.uniform(*ONE_WAY_SECONDS) for _ in range(seats)]
        if aligned:
            table.append([start + delay - round(delay / STEP) * STEP for delay in delays])
        else:
            table.append([random.uniform(0, PERIOD) for _ in delays])
    return table


@dataclass(slots=True)
class Tally:
    owed: int = 0
    delivered: int = 0
    frames: int = 0
    cpu_seconds: float = 0
    delays: list[int] = field(default_factory=list)

    @property
    def microseconds(self) -> float:
        return 1e6 * self.cpu_seconds / self.delivered

    @property
    def delay_ms(self) -> float:
        return median(self.delays) / 1000


class Load:
    """Everyone stays connected, and Jostle's players keep up their heartbeats, between turns."""

    def __init__(self) -> None:
        self._selector = selectors.DefaultSelector()
        self._random = Random(2)
        self._began = time.monotonic()
        self._due: list[tuple] = []
        self._tally = Tally()

    def __enter__(self) -> "Load":
        return self

    def __exit__(self, *_: object) -> None:
        for key in list(self._selector.get_map().values()):
            key.fileobj.close()
        self._selector.close()

    def seat_jostle(self, server: Server, table: list[list[float]], avatar: str = "") -> None:
        prefix = f"bench{time.monotonic_ns()}"
        for number, phases in enumerate(table):
            for phase in phases:
                player = JostlePlayer(server.port, f"{prefix}-{number}", avatar, hash(phase))
                self._add(server, player, phase, len(phases) - 1, avatar)

    def seat_colyseus(self, server: Server, table: list[list[float]], avatar: str = "") -> None:
        for phases in table:
            room = None
            for phase in phases:
                player = ColyseusPlayer(server.port, room, avatar, hash(phase))
                self._add(server, player, phase, len(phases) - 1, avatar)
                room = player.room

    def _add(self, server, player, phase: float, others: int, avatar: str) -> None:
        number, count = len(self._due), int((time.monotonic() - self._began) / PERIOD)
        self._selector.register(player.line.socket, selectors.EVENT_READ, player.line)
        heapq.heappush(self._due, (0, number, count, phase, server, player, others))
        # Its two steps between snapshots, in which only a change of input is sent.
        for step in range(1, STEPS_PER_SNAPSHOT) if avatar == "predicted" else ():
            entry = (0, len(self._due), count, phase + step * STEP, server, player, None)
            heapq.heappush(self._due, entry)
        self._turn(None, 0)

    def play(self, server: Server | None, seconds: float) -> Tally:
        """Only the players of `server` send snapshots. Returns once all have been delivered."""
        tally = self._tally = Tally()
        cpu, end = server.cpu_seconds() if server else 0, time.monotonic() + seconds
        while time.monotonic() < end:
            self._turn(server, PERIOD)
        while tally.delivered < tally.owed and time.monotonic() < end + _DRAIN_SECONDS:
            self._turn(None, PERIOD)
        tally.cpu_seconds = server.cpu_seconds() - cpu if server else 0
        return tally

    def _turn(self, streaming: Server | None, longest_wait: float) -> None:
        due, tally, now = self._due, self._tally, time.monotonic()
        while due[0][0] <= now:
            _, number, count, phase, server, player, others = due[0]
            heartbeat = (count + number) % _PERIODS_PER_HEARTBEAT == 0
            tick = count * STEPS_PER_SNAPSHOT % 600
            if others is not None:
                player.speak(tick, server is streaming, heartbeat)
                tally.owed += others * (server is streaming)
            elif server is streaming:
                player.steer(tick)
            when = self._began + (count + 1) * PERIOD + phase
            when += self._random.uniform(0, JITTER_SECONDS)
            heapq.heapreplace(due, (when, number, count + 1, phase, server, player, others))
        wait = min(due[0][0] - time.monotonic(), longest_wait)
        for key, _ in self._selector.select(max(wait, 0)):
            frames = key.data.read()
            data = b"".join(frames)
            if count := data.count(MARK):
                tally.frames += len(frames)
                tally.delivered += count
                if key.fd % 3 == 0:
                    arrived = stamp()
                    sent = map(int.from_bytes, STAMPS.findall(data))
                    tally.delays += [(arrived - each) & 0xFFFFFFFF for each in sent]
