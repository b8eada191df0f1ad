"""Sending the many bodies that no player is on: in bulk, and within the connection's budget."""

import struct
from collections.abc import Iterable
from math import floor

from jostle._protocol.budget import DELTA_BYTES, RECORD_BYTES, Budget, weight
from jostle._protocol.records import ANGLE_QUANTUM, DELTA, Motion
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.scene import Scene

from .encoder import PLAIN, SLOW_QUANTA_PER_SECOND, Encoder, SnapshotDraft

# A body, if it is to be sent, and its motion.
_Row = tuple[Entity | None, float, float, float, float, float, float]


class BulkSender:
    def __init__(self, scene: Scene, encoder: Encoder, bandwidth: int) -> None:
        self._scene = scene
        self._encoder = encoder
        self.budget: Budget[Entity] = Budget(bandwidth, 0)
        self.owed: dict[Entity, None] = {}
        """Bodies that need a record, awake or not."""
        self.awake: set[int] = set()
        self._listed: tuple[list[Entity | None], int] = ([], 0)
        """What `awake` was last made from, and its size then."""

    def send(self, draft: SnapshotDraft, watched: dict[Entity, None]) -> None:
        mine, reading = self._scene.registry.mine, self._scene.space.reading
        ids = reading.ids[: reading.awake]
        entities = list(map(mine.get, ids))
        if (entities, len(self.awake)) != self._listed:
            awake = mine.keys() & ids
            self.owed |= {mine[id]: None for id in self.awake - awake if id in mine}
            self.awake, self._listed = awake, (entities, len(awake))
        owed = [entity for entity in self.owed if entity.mine and not entity.attachment]
        self.owed = dict.fromkeys(sorted(owed, key=lambda entity: entity.number))
        if not (self.awake or self.owed):
            return
        if seen_to := {*watched, *self.owed, *self._scene.dirty.flags}:
            entities = [None if entity in seen_to else entity for entity in entities]
        rows: Iterable[_Row] = zip(entities, *[iter(reading.motions)] * 6, strict=False)
        cost = len(self.awake) * DELTA_BYTES + len(self.owed) * RECORD_BYTES
        if cost <= self.budget.credit - draft.size:
            self.budget.waiting = {}
            self._send_all(draft, rows)
        else:
            self._ration(draft, {row[0]: row[1:] for row in rows if row[0]})

    def _send_all(self, draft: SnapshotDraft, rows: Iterable[_Row]) -> None:
        """This loop is most of an owner's work, so `pack_delta` is written out in it.

        Nor does it keep each body's motion. That tells when a body is still, and these are not.
        """
        quantum, tick, deltas = self._scene.quantum, draft.tick, draft.deltas
        least = -(slow := quantum * SLOW_QUANTA_PER_SECOND)
        pack, per_radian, per_unit = DELTA.pack, 1 / ANGLE_QUANTUM, 1 / quantum
        unusual = list(self.owed)
        for entity, angle, x, y, vx, vy, spin in rows:
            if entity is None:
                continue
            sent = entity.sent
            if sent.extras is not PLAIN or entity.centre or not (base := sent.base):
                unusual.append(entity)
                continue
            if least < spin < slow and abs(vx) + abs(vy) + abs(spin) < slow:
                moved = abs(x - base[1]) + abs(y - base[2]) + abs(angle - base[0])
                if not sent.resting or moved > quantum / 4:
                    unusual.append(entity)
                continue
            try:
                deltas[entity.number] = pack(
                    floor((angle - base[0]) * per_radian + 0.5),  # It is quicker than `round`.
                    floor((x - base[1]) * per_unit + 0.5),
                    floor((y - base[2]) * per_unit + 0.5),
                    vx,
                    vy,
                    spin,
                )
            except (struct.error, OverflowError, ValueError):
                unusual.append(entity)
            else:
                sent.motion, sent.tick, sent.resting = None, tick, False
        for entity in unusual:
            self._describe(entity, draft)

    def _ration(self, draft: SnapshotDraft, awake: dict[Entity, Motion]) -> None:
        span, slow = self._scene.span, self._scene.quantum * SLOW_QUANTA_PER_SECOND
        weights = dict.fromkeys(self.owed, weight(0, span, span) / 2)
        for entity, now in awake.items():
            vx, vy = now[3:5]
            told = entity.sent.motion = entity.sent.motion or now
            change = abs(vx - told[3]) + abs(vy - told[4])
            weights[entity] = weight(abs(vx) + abs(vy), change if change > slow else 0, span)
        for entity in self.budget.rank(weights):
            if draft.size >= self.budget.credit:
                break
            del self.budget.waiting[entity]
            self._describe(entity, draft)

    def _describe(self, entity: Entity, draft: SnapshotDraft) -> None:
        self.owed.pop(entity, None)
        asleep = entity.id not in self.awake
        self._encoder.describe(entity, *self._encoder.motion(entity), draft, asleep=asleep)
