"""The relay's CPU for each snapshot that it delivers, against Colyseus's RelayRoom."""

from statistics import median

from bench import servers
from bench.figures import Figure, alternating, ratio, rounded
from bench.load import Load, Tally, timetable
from jostle_relay._web.server import allow_many_sockets


def figures(quick: bool) -> list[Figure]:
    rooms, crowd = (2, 4) if quick else (20, 32)
    cases = [
        (f"Relay CPU a delivered snapshot, {rooms} rooms of 8", rooms, 8, True, "", 0.8),
        (f"The same, one room of {crowd}", 1, crowd, True, "", 0.5),
    ]
    return compare(cases, quick)


def compare(cases: list[tuple], quick: bool) -> list[Figure]:
    allow_many_sockets()
    found = []
    with servers.colyseus() as theirs:
        for number, (what, rooms, seats, aligned, avatar, most) in enumerate(cases):
            table = timetable(rooms, seats, aligned)
            # Colyseus keeps its compiled code. A fresh Jostle has no rooms left from the last case.
            with servers.jostle() as ours, Load() as load:
                load.seat_colyseus(theirs, table, avatar)
                load.seat_jostle(ours, table, avatar)
                if not quick:
                    load.play(theirs, 2 if number else 8)
                    load.play(ours, 2)
                tallies = {ours: [], theirs: []}
                for round in range(1 if quick else 5):
                    for server in alternating((ours, theirs), round):
                        tallies[server].append(load.play(server, 0.3 if quick else 2))
            for tally in [] if quick else [*tallies[ours], *tallies[theirs]]:
                if tally.delivered != tally.owed:
                    raise RuntimeError(f"{what}: {tally.delivered} of {tally.owed} arrived.")
            found += _rows(what, tallies[ours], tallies[theirs], most)
    return found


def _rows(what: str, ours: list[Tally], theirs: list[Tally], most: float | None) -> list[Figure]:
    costs = [[tally.microseconds for tally in side] for side in (ours, theirs)]
    waits = [median(tally.delay_ms for tally in side) for side in (ours, theirs)]
    bundled = median(tally.delivered / tally.frames for tally in ours)
    words = "{} µs against {} µs".format(*[rounded(median(side)) for side in costs])
    details = {"jostle_us": costs[0], "colyseus_us": costs[1], "snapshots_a_frame": bundled}
    return [
        Figure(what, ratio(*costs), "x", f"{words}; {bundled:.1f} to a frame", most, details),
        Figure(
            "Delay that it adds, at the median",
            waits[0] - waits[1],
            " ms",
            "{:.1f} ms from tab to tab against {:.1f} ms".format(*waits),
            most and 10,
        ),
    ]
