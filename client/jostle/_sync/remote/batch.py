"""Steering a sender's many plainly moving copies together, a column of numbers at a time.

One at a time, a copy costs several times its physics. A batch follows the same curves as
`interpolation.py`, which takes back any member that something out of the ordinary happens to.
A crowd is only placed at each sample, and is steered to the next by its velocities.
"""

import struct
from array import array
from collections import deque

from jostle._physics.internals import VELOCITY_FIELDS, Writer
from jostle._physics.motion import hermite
from jostle._protocol import messages as m
from jostle._protocol.records import ANGLE_QUANTUM, DELTA, STEP, STEPS_PER_SNAPSHOT, Record
from jostle._sync.net.jitter_buffer import JitterBuffer
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.track import Sample

# Raising it steers more copies one by one, which is slower.
MIN_SIZE = 24
# Easing this many copies one by one would make the tab late, which would need more easing. Nor
# are so many placed on every step. Raising it does both for larger crowds, in a slower step.
CROWD_SIZE = 200
# A column for each of a motion's six numbers, with a place in it for each member.
_Sheet = tuple[int, list[list[float]]]
_NO_DELTA = bytes(DELTA.size)


def is_plain(record: Record) -> bool:
    return not (
        record.flags or record.riding or record.controls or record.contacts or record.pushed
    )


class Batch:
    def __init__(self, members: list[Entity], buffer: JitterBuffer, quantum: float) -> None:
        """The members' tracks must hold samples of the same ticks."""
        self.buffer = buffer
        self.places = {entity: place for place, entity in enumerate(members)}
        self._quantum = quantum
        self._numbers = tuple(entity.number for entity in members)
        bodies = [entity.body for entity in members]
        self._writer, self._velocity_writer = Writer(bodies), Writer(bodies, VELOCITY_FIELDS)
        self._format = struct.Struct("<" + DELTA.format[1:] * len(members))
        self._out = array("d", bytes(48 * len(members)))
        self._column = struct.Struct(f"{len(members)}d")
        self._rates_of: object = None
        """The columns whose velocities are in `_out`."""
        self._velocities = array("d", bytes(24 * len(members)))
        self._on_course: tuple[int, float] | None = None
        """The tick of the sheet that a crowd has set off from, and the head that it has reached."""
        bases = [entity.track.base or (0, 0, 0) for entity in members]
        self._bases = [[base[part] for base in bases] for part in range(3)]
        tracks = [[*filter(None, [e.track.last]), *e.track.samples] for e in members]
        self._sheets: deque[_Sheet] = deque(
            (row[0].tick, [list(column) for column in zip(*[s.motion for s in row], strict=True)])
            for row in zip(*tracks, strict=True)
        )
        for entity in members:
            entity.track.samples.clear()

    @property
    def is_thin(self) -> bool:
        return len(self.places) < max(MIN_SIZE, len(self._numbers) / 2)

    def release(self, entity: Entity) -> None:
        """Write a member's samples back into its own track."""
        place = self.places.pop(entity)
        self._writer.skip(place)
        self._velocity_writer.skip(place)
        samples = [
            Sample(
                tick, (a[place], x[place], y[place], vx[place], vy[place], w[place]), self.buffer
            )
            for tick, (a, x, y, vx, vy, w) in self._sheets
        ]
        track = entity.track
        track.play_from(samples[0])
        track.samples.extend(samples[1:])

    def missing(self, numbers: tuple[int, ...], records: dict[int, Record]) -> list[Entity] | None:
        """The members that a snapshot has nothing plain for. None if it is not about the batch."""
        if numbers == self._numbers:
            return []
        listed = set(numbers)
        absent = [entity for entity in self.places if entity.number not in listed]
        if len(absent) - len(records) > len(self.places) / 2:
            return None
        return [e for e in absent if e.number not in records or not is_plain(records[e.number])]

    def take(
        self, snapshot: m.Snapshot, numbers: tuple[int, ...], records: dict[Entity, Record]
    ) -> None:
        """Add a sheet, from a snapshot that has a delta or a plain record for every member."""
        deltas = snapshot.deltas
        if numbers != self._numbers:
            size = DELTA.size
            pieces = [deltas[start : start + size] for start in range(0, len(deltas), size)]
            found = dict(zip(numbers, pieces, strict=True))
            deltas = b"".join([found.get(number, _NO_DELTA) for number in self._numbers])
        flat = self._format.unpack(deltas)
        units = (ANGLE_QUANTUM, self._quantum, self._quantum)
        columns = [
            [base + unit * steps for base, steps in zip(bases, flat[part::6], strict=True)]
            for part, (bases, unit) in enumerate(zip(self._bases, units, strict=True))
        ]
        columns += [list(flat[part::6]) for part in (3, 4, 5)]
        for entity, record in records.items():
            base, place = entity.track.hear(record, 0), self.places[entity]
            for column, value in zip([*columns, *self._bases], base * 2, strict=False):
                column[place] = value
        self._sheets.append((snapshot.tick, columns))

    @property
    def newest_tick(self) -> int:
        return self._sheets[-1][0]

    def steer(self) -> None:
        """Set every member so that the step brings it onto the curve."""
        head, sheets = self.buffer.head, self._sheets
        while len(sheets) > 1 and sheets[1][0] < head:
            sheets.popleft()
        if len(sheets) < 2:
            return  # Snapshots are late, and local physics carries the members on.
        start, end = sheets[0][0], sheets[1][0]
        reached, self._on_course = self._on_course, (start, head)
        usual = len(self.places) >= CROWD_SIZE and 1 < end - start <= STEPS_PER_SNAPSHOT
        if usual and head == start + 1:
            self._set_off(sheets[0][1])
        elif usual and reached == (start, head - 1):
            if head == start + 2:
                self._aim(sheets[0][1], sheets[1][1], end - start - 1)
            self._velocity_writer.write(self._velocities)
        else:
            self._on_course = None
            self._place(sheets[0], sheets[1], head)

    def _set_off(self, columns: list[list[float]]) -> None:
        """From a sample, pymunk takes the same first step as it did in the owner's tab."""
        for part, column in enumerate(columns):
            self._out[part::6] = self._packed(column)
        self._rates_of = columns
        self._writer.write(self._out)

    def _aim(self, earlier: list[list[float]], later: list[list[float]], steps: int) -> None:
        """Choose the velocities that bring the members to the later sample in the steps left."""
        per_second, share = 1 / (steps * STEP), 1 / steps
        for slot, (part, rate) in enumerate(((1, 3), (2, 4), (0, 5))):
            ends = zip(earlier[part], later[part], earlier[rate], strict=True)
            column = [(p1 - p0) * per_second - v0 * share for p0, p1, v0 in ends]
            self._velocities[slot::3] = self._packed(column)

    def _place(self, first: _Sheet, second: _Sheet, head: float) -> None:
        (start, earlier), (end, later) = first, second
        steps = end - start
        u = max(0, head - start) / steps
        rise, out, into = hermite(u, steps * STEP)
        # The nearer sample's velocity stands in for the curve's, and the step will add it on.
        nearer = later if (head - 1 - start) / steps > 0.5 else earlier
        out, into = (out, into - STEP) if nearer is later else (out - STEP, into)
        for part, rate in ((0, 5), (1, 3), (2, 4)):
            if u == 1 and nearer is later:
                ends = zip(later[part], later[rate], strict=True)
                column = [p1 + v1 * into for p1, v1 in ends]
            else:
                both = zip(earlier[part], later[part], earlier[rate], later[rate], strict=True)
                column = [p0 + (p1 - p0) * rise + v0 * out + v1 * into for p0, p1, v0, v1 in both]
            self._out[part::6] = self._packed(column)
            if nearer is not self._rates_of:
                self._out[rate::6] = self._packed(nearer[rate])
        self._rates_of = nearer
        self._writer.write(self._out)

    def _packed(self, column: list[float]) -> "array[float]":
        # An array is made from bytes several times faster than from numbers.
        return array("d", self._column.pack(*column))
