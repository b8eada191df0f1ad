"""Snapshots in a predicted room: of settled ticks, but for what the game has just done."""

from dataclasses import replace

from jostle._physics import motion
from jostle._protocol.records import (
    BEFORE_STEP,
    MOTION,
    TELEPORTED,
    UNSETTLED,
    Controls,
    Motion,
    Record,
    is_sane,
)
from jostle._sync.authority.ownership import Ownership
from jostle._sync.contests.outcome import Outcome
from jostle._sync.net.session import Session
from jostle._sync.platforms.riders import Riders
from jostle._sync.replication.bulk import BulkSender
from jostle._sync.replication.encoder import Encoder, SnapshotDraft
from jostle._sync.replication.sender import Sender
from jostle._sync.scene.attachments import Attachments
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.scene import Scene

from .bodies import State
from .history import Savepoint
from .journal import Journal
from .ticks import SAVE_TICKS

# A change of velocity is sent at once if it is the first for this long, or is larger than that.
# Raising either sends less, and leaves more to be corrected later.
_SUDDEN_TICKS = 6
_SUDDEN_VIEWS_PER_SECOND = 0.03


class PlainEncoder(Encoder):
    def _controls(self, entity: Entity) -> Controls | None:
        """Input has messages of its own."""
        return None


class SettledSender(Sender):
    present_flags = UNSETTLED

    def __init__(
        self,
        scene: Scene,
        session: Session,
        attachments: Attachments,
        riders: Riders,
        ownership: Ownership,
        encoder: Encoder,
        bulk: BulkSender,
        journal: Journal,
    ) -> None:
        super().__init__(scene, session, attachments, riders, ownership, Outcome(), encoder, bulk)
        self._journal = journal
        self._owed: dict[Entity, None] = {}
        self._edited_at: dict[Entity, int] = {}
        self._forwarded_at: dict[Entity, int] = {}
        self._last_state: State | None = None

    def record(self, entity: Entity, flags: int = 0) -> Record:
        marks = self._dirty.flags.get(entity, 0)
        record = super().record(entity, flags | UNSETTLED)
        self._dirty.mark(entity, marks)
        return record

    def send_last(self, entity: Entity) -> None:
        self.send_claims()

    def send(self, *, everything: bool = False) -> None:
        """The present, for the relay to keep when this tab is about to go."""
        self._session.seal()
        draft = SnapshotDraft(self._clock.tick)
        for entity in self._scene.registry.mine.values():
            if not (entity.sent.resting and entity.body.is_sleeping):
                self._add_present(entity, draft, 0)
        self._post(draft)

    def _add_present(self, entity: Entity, draft: SnapshotDraft, flags: int) -> None:
        now, platform = self._encoder.motion(entity)
        record = self._encoder.record(entity, now, platform, flags | UNSETTLED, draft.tick)
        draft.records.append(record)

    def send_edits(self) -> None:
        """Just before the physics: what the game has done to its bodies, as if it were input."""
        journal, tick = self._journal, self._clock.tick
        if not (journal.marked or journal.edited):
            return
        sudden = {
            entity: TELEPORTED for entity, flags in journal.marked.items() if flags & TELEPORTED
        }
        for entity, size in journal.edited.items():
            large = size > self._scene.span * _SUDDEN_VIEWS_PER_SECOND
            again = large and tick - self._forwarded_at.get(entity, 0) >= SAVE_TICKS
            if again or entity not in self._edited_at:
                sudden.setdefault(entity, 0)
                self._forwarded_at[entity] = tick
            self._edited_at[entity] = tick
        self._owed |= dict.fromkeys(journal.marked)
        journal.marked, journal.edited = {}, {}
        self.send_claims()
        draft = SnapshotDraft(tick)
        for entity, flags in sudden.items():
            if entity.mine:
                self._add_present(entity, draft, flags | BEFORE_STEP)
        self._post(draft)

    def send_settled(self, savepoint: Savepoint) -> None:
        draft, state, tick = SnapshotDraft(savepoint.tick), savepoint.bodies, self._clock.tick
        self._edited_at = {e: at for e, at in self._edited_at.items() if tick - at < _SUDDEN_TICKS}
        self._forwarded_at = {e: at for e, at in self._forwarded_at.items() if e in self._edited_at}
        self._refill()
        mine, owed, self._owed = self._scene.registry.mine, self._owed, {}
        # One that has just fallen asleep, or that a rewind has left elsewhere, needs a last word.
        stirred = state.stirred_since(self._last_state)
        self._last_state = state
        due = [e for e in mine.values() if not e.sent.resting or e.id in stirred or e in owed]
        for entity in sorted(due, key=lambda entity: entity.sent.tick):
            now = state.motion(entity.id)
            affordable = draft.size < self._bulk.budget.credit or entity.whole.player
            # An older state would put the relay's idea of it back to before it jumped.
            if not (now and affordable) or self._journal.jumped_at.get(entity, 0) > savepoint.tick:
                self._owed |= {entity: None} if entity in owed or entity.sent.resting else {}
            elif is_sane(now):
                self._add_settled(entity, now, savepoint, draft, entity in owed)
            else:
                self._encoder.motion(entity)  # It stops an endless fall, and raises for NaN.
        self._post(draft)

    def _add_settled(
        self, entity: Entity, now: Motion, savepoint: Savepoint, draft: SnapshotDraft, owed: bool
    ) -> None:
        if entity.centre:
            now = motion.at_point(now, -entity.centre[0], -entity.centre[1])
        deck = savepoint.bodies.motion(entity.riding.id) if entity.riding else None
        carried = deck and any(deck[3:])
        if owed or carried:
            entity.sent.extras = None
        count = len(draft.records)
        self._encoder.describe(
            entity, now, None, draft, asleep=not savepoint.bodies.is_awake(entity.id)
        )
        if deck and entity.riding and len(draft.records) > count:
            riding = (entity.riding.number, MOTION.pack(*motion.relative(deck, now)))
            draft.records[-1] = replace(draft.records[-1], riding=riding)
