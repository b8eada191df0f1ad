"""Ten times each load. A figure of 1 means that the cost has grown just as the work has."""

import time
from random import Random
from statistics import median

from bench import step, wire
from bench.figures import Figure, alternating, ratio, rounded
from bench.load import PERIOD, timetable
from bench.players import MARK, Script, is_welcome
from jostle._protocol.records import STEPS_PER_SNAPSHOT
from jostle_relay._core.hub import Hub
from jostle_relay._core.model.limits import Limits


def figures(quick: bool) -> list[Figure]:
    rooms, crowd, boxes = (1, 2, 20) if quick else (20, 32, 200)
    few, many = (wire.measure(count, 1)[0] for count in (boxes, 10 * boxes))
    words = f"{many:.1f} B against {few:.1f} B"
    return [
        *_steps(quick),
        Figure(f"Bytes a body among {10 * boxes:,}, against {boxes}", many / few, "x", words),
        _core(f"{10 * rooms} rooms of 8, against {rooms}", (rooms, 8), (10 * rooms, 8), quick),
        _core(f"a room of {10 * crowd}, against {crowd}", (1, crowd), (1, 10 * crowd), quick),
    ]


def _steps(quick: bool) -> list[Figure]:
    """Boxes that touch nothing: a deeper heap has more contacts a box, which is pymunk's work."""
    count = 300 if quick else 1000  # With fewer, a step is too short for the browser's clock.
    few, many = step.measure(
        [("drift", count), ("drift", 10 * count)], *((1, 45) if quick else (3, 120))
    )
    bare = ratio(step.totals(many, "bare"), step.totals(few, "bare")) / 10
    found = []
    for who, doing in [("owner", "owning"), ("watcher", "watching")]:
        small, large = step.totals(few, who), step.totals(many, who)
        what = f"Python work a box, {doing} {10 * count:,}, against {count:,}"
        words = f"{rounded(median(large))} ms against {rounded(median(small))} ms a step"
        words += f"; bare physics {bare:.2f}x"
        found.append(Figure(what, ratio(large, small) / 10, "x", words))
    return found


def _core(what: str, small: tuple[int, int], large: tuple[int, int], quick: bool) -> Figure:
    """Without sockets: one process could not serve the larger load in real time, nor make it."""
    few, many = Rooms(*small), Rooms(*large)
    costs = {few: [], many: []}
    for round in range(2 if quick else 6):
        for rooms, periods in alternating([(few, 30), (many, 3)], round):
            costs[rooms].append(rooms.play(periods))
    after, before = costs[many][1:], costs[few][1:]
    words = f"{rounded(median(after))} µs against {rounded(median(before))} µs, without sockets"
    return Figure(f"Relay core's CPU a delivery, {what}", ratio(after, before), "x", words)


class Rooms:
    def __init__(self, rooms: int, seats: int) -> None:
        self.hub = hub = Hub(Limits(players_per_room=seats), Random(1))
        self.count, self.players = 0, []
        for number, phases in enumerate(timetable(rooms, seats, aligned=True)):
            for phase in phases:
                link = hub.connect("", f"bench{number}", 0)
                hub.receive(link, Script.hello(seats), 0)
                first = hub.take(link, 0)
                script = Script(first if is_welcome(first) else hub.take(link, 0))
                self.players.append((phase % PERIOD, link, script))
        for _, link, script in self.players:
            hub.receive(link, script.spawns(), 0)
        self.players.sort(key=lambda player: player[0])
        self._deliver(0)

    def _deliver(self, now: float) -> list[bytes]:
        return [self.hub.take(link, now) or b"" for link in self.hub.tick(now)]

    def play(self, periods: int) -> float:
        hub, spent, delivered = self.hub, 0, 0
        for _ in range(periods):
            self.count += 1
            start, tick, heard = self.count * PERIOD, self.count * STEPS_PER_SNAPSHOT, []
            said = [
                (start + phase, link, script.frame(tick, True, (self.count + script.id) % 5 == 0))
                for phase, link, script in self.players
            ]
            began = time.process_time()
            for now, link, frame in said:
                hub.receive(link, frame, now)
                if hub.deadline <= now:
                    heard += self._deliver(now)
            spent += time.process_time() - began
            delivered += sum(frame.count(MARK) for frame in heard)
        return 1e6 * spent / delivered
