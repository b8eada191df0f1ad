"""Moving copies into batches, and back out of them."""

from collections.abc import Collection

from jostle._protocol import messages as m
from jostle._sync.net.clock import Clock
from jostle._sync.net.jitter_buffer import JitterBuffer, JitterBuffers
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.scene import Scene

from .batch import CROWD_SIZE, MIN_SIZE, Batch, is_plain
from .extrapolation import COAST_TICKS
from .snapshot_buffer import SnapshotBuffers

# Raising it makes batches less often, so copies are steered one by one for longer.
_GATHER_EVERY_TICKS = 10


class Batching:
    """Each sender has one batch. A copy that is in it is not in `SnapshotBuffers.moving`."""

    def __init__(
        self, scene: Scene, clock: Clock, buffers: JitterBuffers, snapshots: SnapshotBuffers
    ) -> None:
        self._scene = scene
        self._clock = clock
        self._buffers = buffers
        self._snapshots = snapshots
        self._batches: dict[JitterBuffer, Batch] = {}
        self._homes: dict[Entity, Batch] = {}
        self._gathered = 0

    def __len__(self) -> int:
        return len(self._homes)

    def release(self, entity: Entity) -> None:
        if batch := self._homes.pop(entity, None):
            batch.release(entity)
            self._snapshots.moving[entity] = None

    def _dissolve(self, batch: Batch) -> None:
        for entity in list(batch.places):
            self.release(entity)
        del self._batches[batch.buffer]

    def receive(self, snapshot: m.Snapshot, numbers: tuple[int, ...]) -> Collection[Entity]:
        """Returns the copies whose part of the snapshot has been dealt with."""
        batch = self._batches.get(self._buffers.of(snapshot.sender))
        if not batch or snapshot.late or snapshot.tick <= batch.newest_tick:
            return ()
        records = {record.body: record for record in snapshot.records}
        if (missing := batch.missing(numbers, records)) is None:
            return ()
        entities = self._scene.registry.by_number
        own = {
            entities[n]: record for n, record in records.items() if entities.get(n) in batch.places
        }
        for entity in [
            *missing,
            *[e for e in own if e.number in numbers or not is_plain(own[e])],
        ]:
            self.release(entity)
        batch.take(snapshot, numbers, {e: record for e, record in own.items() if e in batch.places})
        return batch.places

    def drop_starved(self) -> None:
        for batch in list(self._batches.values()):
            patience = COAST_TICKS if len(batch.places) >= CROWD_SIZE else 0
            if batch.is_thin or batch.buffer.head > batch.newest_tick + patience:
                self._dissolve(batch)

    def steer(self) -> None:
        for batch in self._batches.values():
            batch.steer()

    def gather(self) -> None:
        """Now and then, make a sender's batch anew if enough copies have fallen into step."""
        tick = self._clock.tick
        if (
            len(self._snapshots.moving) < MIN_SIZE
            or 0 <= tick - self._gathered < _GATHER_EVERY_TICKS
        ):
            return
        self._gathered = tick
        for key, joining in self._in_step().items():
            old = self._batches.get(key[0])
            if len(joining) < max(MIN_SIZE, len(old.places) / 10 if old else 0):
                continue
            if old:
                self._dissolve(old)
                self._snapshots.catch_up()
                joining = self._in_step().get(key, [])
            if len(joining) >= MIN_SIZE:
                joining.sort(key=lambda entity: entity.number)
                batch = self._batches[key[0]] = Batch(joining, key[0], self._scene.quantum)
                for entity in joining:
                    self._homes[entity] = batch
                    entity.track.ease(None)
                    del self._snapshots.moving[entity]

    def _is_steady(self, entity: Entity) -> bool:
        """Whether nothing but its owner's snapshots is acting on a moving copy."""
        track = entity.track
        special = entity.player or entity.centre or entity.attachment or entity.terms.predicted
        easing = track.offset and (
            len(self._snapshots.moving) < CROWD_SIZE or entity.body.constraints
        )
        return not (special or easing or track.coasted or entity in self._snapshots.broken)

    def _in_step(self) -> dict[tuple[JitterBuffer, tuple[int, ...]], list[Entity]]:
        groups: dict[tuple[JitterBuffer, tuple[int, ...]], list[Entity]] = {}
        for entity in self._snapshots.moving:
            last = entity.track.last
            if not (last and entity.track.samples and self._is_steady(entity)):
                continue
            samples = [last, *entity.track.samples]
            if entity.is_dynamic and all(
                sample.buffer is last.buffer and (not sample.record or is_plain(sample.record))
                for sample in samples
            ):
                ticks = tuple(sample.tick for sample in samples)
                if len(set(ticks)) == len(ticks):
                    groups.setdefault((last.buffer, ticks), []).append(entity)
        return groups
