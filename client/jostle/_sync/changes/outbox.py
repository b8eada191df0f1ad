"""Sending changes: the first to a key at once, and a stream of them with each snapshot."""

from collections.abc import Iterator
from dataclasses import replace

from jostle._protocol import actions as a
from jostle._protocol import changes as c
from jostle._protocol.merging import merged
from jostle._sync.net.session import Session
from jostle._sync.replication.cells import Cell, Pending
from jostle._sync.replication.replica import Replica
from jostle._sync.replication.sender import Sender
from jostle._sync.scene.scene import Scene

from .births import Births
from .parcels import Parcel

# Of the keys that keep changing, this many go with each snapshot, and the rest wait their turn.
# Raising it keeps more of them up to date, and takes more of the line.
_STREAMED = 128
# An Edit is cut at about this size.
_EDIT_BYTES = 128 * 1024

Queue = dict[Pending | int, Pending | a.Effect]


class Outbox:
    def __init__(
        self, scene: Scene, session: Session, replica: Replica, sender: Sender, births: Births
    ) -> None:
        self._scene = scene
        self._session = session
        self._replica = replica
        self._sender = sender
        self._births = births
        self._held: Queue = {}
        self._for_commit: Queue = {}
        self.commit_is_urgent = False

    def post(self, parcel: Parcel, header: a.Edit | None = None, tick: int | None = None) -> None:
        """With a `header`, it all goes in that one Edit. A `tick` is that of a foreseen deed."""
        if header or parcel.born:
            self.flush(tick)
        for action in parcel.before:
            action()
        if header:
            queue: Queue = {}
            self._add(parcel, queue, tick)
            effects = self.take(queue)
            self._do(replace(header, effects=effects), tick)
            self.sent(parcel)
            return
        urgent = False
        for item in parcel.items:
            if isinstance(item, tuple):
                urgent |= self._hold(*item, self._held, tick)
                continue
            self.flush(tick)
            if isinstance(item, a.Spawn):
                self._sender.send_claims()
                self._births.send(parcel.born[item.record.body], item)
            elif isinstance(item, a.Despawn | a.Push):
                self._do(item, tick)
            else:
                self._sender.send_claims()
                self._session.do(item, tick)
        if urgent and tick is None and self._session.has_room:
            self.flush()
        for action in parcel.after:
            action()

    def _do(self, action: a.Action, tick: int | None) -> None:
        self._sender.send_claims()
        self._session.do(action, self._session.last_step if tick is None else tick)

    def sent(self, parcel: Parcel) -> None:
        """For one that has gone out in one piece, whose spawns had no part in the snapshots."""
        for entity in parcel.born.values():
            for member in entity.members if entity.thing.wanted else ():
                self._scene.dirty.restart(member)
        for action in parcel.after:
            action()

    def _add(self, parcel: Parcel, queue: Queue, tick: int | None = None) -> bool:
        """Returns whether any of it should not wait."""
        urgent = False
        for item in parcel.items:
            if isinstance(item, tuple):
                urgent |= self._hold(*item, queue, tick)
            else:
                queue[self._session.next_id()], urgent = item, True
        return urgent

    def _hold(self, cell: Cell, change: c.Set, queue: Queue, tick: int | None) -> bool:
        clock = self._session.clock
        last = cell.pending[-1] if cell.pending else None
        pending = self._replica.expect(cell, change, clock.tick if tick is None else tick)
        if last in queue and last and cell.key and cell.key != c.PARENT:
            first, then = last.change, cell.pending.pop().change
            before = None if then.before is None else first.before
            sums = first.sums or then.sums
            last.change = replace(then, value=merged(first.value, then), before=before, sums=sums)
            return False
        queue[pending] = pending
        return not cell.key or clock.tick - cell.sent > clock.send_interval

    def take(self, queue: Queue, most: int | None = None) -> tuple[a.Effect, ...]:
        """For the next action that the session is given."""
        effects: list[a.Effect] = []
        for key in list(queue)[:most]:
            if isinstance(item := queue.pop(key), Pending):
                self._replica.sent(item, self._session.ledger.serial + 1)
                effects.append(item.change)
            else:
                effects.append(item)
        return tuple(effects)

    def flush(self, tick: int | None = None, most: int | None = None) -> None:
        if not self._held:
            return
        self._sender.send_claims()
        for count in list(self._cuts(most)):
            self._do(a.Edit(self.take(self._held, count), foreseen=tick is not None), tick)

    def _cuts(self, most: int | None) -> Iterator[int]:
        count, size, limit = 0, 0, min(_EDIT_BYTES, self._session.action_bytes / 2)
        for item in list(self._held.values())[:most]:
            change = item.change if isinstance(item, Pending) else None
            cost = len(change.value or b"") + len(change.before or b"") + 200 if change else 0
            if count and size + cost > limit:
                yield count
                count = size = 0
            count, size = count + 1, size + cost
        yield count

    def beat(self) -> None:
        if self._held and self._session.has_room:
            self.flush(most=_STREAMED)

    # The referee's, which go with the state

    def add_to_commit(self, parcel: Parcel) -> None:
        self.flush()
        for action in parcel.before:
            action()
        self.commit_is_urgent |= self._add(parcel, self._for_commit)

    @property
    def has_commit(self) -> bool:
        return bool(self._for_commit)

    def take_commit(self) -> tuple[a.Effect, ...]:
        self._sender.send_claims()
        self.commit_is_urgent = False
        return self.take(self._for_commit)

    def withdraw_commit(self) -> None:
        """This tab is no longer the referee that made those changes."""
        queue, self._for_commit = self._for_commit, {}
        self._replica.withdraw([item for item in queue.values() if isinstance(item, Pending)])
