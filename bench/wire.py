"""Bytes for each moving body in a snapshot, counted in all that a watching tab receives."""

from collections.abc import Callable

import msgpack

from bench.figures import Figure
from bench.scenes import game_of
from jostle._protocol import messages as m
from jostle._protocol.records import count_numbers
from jostle._protocol.wire import read_downward
from jostle.testing import Sim


def figures(quick: bool) -> list[Figure]:
    count = 20 if quick else 200
    size, rate = measure(count, 1 if quick else 10)
    rows = [[number, *[0.1] * 6] for number in range(count)]
    plain = len(msgpack.packb(rows, use_single_float=True)) / count
    words = f"against {plain:.1f} B as msgpack floats; {rate:.1f} updates a second"
    return [Figure(f"Bytes a moving body a snapshot, among {count}", size, " B", words, 14)]


def measure(count: int, seconds: float) -> tuple[float, float]:
    """Bytes for each update of a body, and each body's updates a second."""
    sim = Sim(game_of("drum", count))
    sim.join("owner")
    watcher, snapshots = sim.join("watcher"), []
    sim.run(2)
    overhear(watcher, snapshots.append)
    before = watcher.bytes_received
    sim.run(seconds)
    updates = sum(count_numbers(each.bodies) + len(each.records) for each in snapshots)
    return (watcher.bytes_received - before) / updates, updates / count / seconds


def overhear(peer, listener: Callable[[m.Snapshot], None]) -> None:
    receive = peer._client.receive

    def tapped(frame: bytes, now: float) -> None:
        for message in read_downward(frame):
            if isinstance(message, m.Snapshot):
                listener(message)
        receive(frame, now)

    peer._client.receive = tapped
