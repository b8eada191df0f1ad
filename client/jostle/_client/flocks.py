"""Moving copies into flocks, and back out of them."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from jostle._protocol import messages as m

from .entity import Entity
from .flock import MIN_SIZE, Flock, is_plain
from .playout import Playout

if TYPE_CHECKING:
    from .copies import Copies

_GATHER_EVERY_TICKS = 10
_COAST_TICKS = 15
# Easing this many copies one by one would make the tab late, which would need more easing.
THRONG = 200


class Flocks:
    """A copy is in a flock or in `Copies.moving`, never in both. Each sender has one flock."""

    def __init__(self, copies: "Copies") -> None:
        self.copies = copies
        self._flocks: dict[Playout, Flock] = {}
        self._homes: dict[Entity, Flock] = {}
        self._gathered = 0

    def __len__(self) -> int:
        return len(self._homes)

    def release(self, entity: Entity) -> None:
        if flock := self._homes.pop(entity, None):
            flock.release(entity)
            self.copies.moving[entity] = None

    def _dissolve(self, flock: Flock) -> None:
        for entity in list(flock.places):
            self.release(entity)
        del self._flocks[flock.playout]

    def receive(self, snapshot: m.Snapshot, numbers: tuple[int, ...]) -> Collection[Entity]:
        """Returns the copies whose part of the snapshot has been dealt with."""
        flock = self._flocks.get(self.copies.playout(snapshot.sender))
        if not flock or snapshot.late or snapshot.tick <= flock.newest_tick:
            return ()
        records = {record.body: record for record in snapshot.records}
        if (missing := flock.missing(numbers, records)) is None:
            return ()
        entities = self.copies.world.registry.by_number
        own = {
            entities[n]: record for n, record in records.items() if entities.get(n) in flock.places
        }
        for entity in [
            *missing,
            *[e for e in own if e.number in numbers or not is_plain(own[e], e)],
        ]:
            self.release(entity)
        flock.take(snapshot, numbers, {e: record for e, record in own.items() if e in flock.places})
        return flock.places

    def drop_starved(self) -> None:
        for flock in list(self._flocks.values()):
            patience = _COAST_TICKS if len(flock.places) >= THRONG else 0
            if flock.is_thin or flock.playout.head > flock.newest_tick + patience:
                self._dissolve(flock)

    def steer(self) -> None:
        for flock in self._flocks.values():
            flock.steer()

    def gather(self) -> None:
        """Now and then, make a sender's flock anew if enough copies have fallen into step."""
        copies = self.copies
        tick = copies.world.clock.tick
        if len(copies.moving) < MIN_SIZE or 0 <= tick - self._gathered < _GATHER_EVERY_TICKS:
            return
        self._gathered = tick
        for key, joining in self._in_step().items():
            old = self._flocks.get(key[0])
            if len(joining) < max(MIN_SIZE, len(old.places) / 10 if old else 0):
                continue
            if old:
                self._dissolve(old)
                copies.catch_up()
                joining = self._in_step().get(key, [])
            if len(joining) >= MIN_SIZE:
                joining.sort(key=lambda entity: entity.number)
                flock = self._flocks[key[0]] = Flock(joining, key[0], copies.world.quantum)
                for entity in joining:
                    self._homes[entity], entity.track.offset = flock, None
                    del copies.moving[entity]

    def _in_step(self) -> dict[tuple[Playout, tuple[int, ...]], list[Entity]]:
        groups: dict[tuple[Playout, tuple[int, ...]], list[Entity]] = {}
        for entity in self.copies.moving:
            last = entity.track.last
            if not (last and entity.track.samples and self.copies.is_steady(entity)):
                continue
            samples = [last, *entity.track.samples]
            if entity.traits.type == "dynamic" and all(
                sample.playout is last.playout
                and (not sample.record or is_plain(sample.record, entity))
                for sample in samples
            ):
                ticks = tuple(sample.tick for sample in samples)
                if len(set(ticks)) == len(ticks):
                    groups.setdefault((last.playout, ticks), []).append(entity)
        return groups
