"""This tab's bodies: what to tell the others, and when.

Every moving body goes out at the game's send rate. Those that matter most are also watched on
every step, so that a bounce or a jump goes out at once.
"""

from jostle._protocol import messages as m
from jostle._protocol.actions import Release
from jostle._protocol.records import (
    STEP,
    TELEPORTED,
    Motion,
    Record,
)
from jostle._sync.authority.ownership import Ownership
from jostle._sync.contests.outcome import Outcome
from jostle._sync.net.session import Session
from jostle._sync.platforms.riders import Riders
from jostle._sync.scene.attachments import Attachments
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.scene import Scene

from .bulk import BulkSender
from .encoder import Encoder, SnapshotDraft

# With no more awake bodies than this, each is watched on every step.
# Raising it sends bounces at once in larger scenes, in a slower step.
_FEW = 32
# A larger change of velocity is sent at once. Raising it saves bytes, and rounds off soft bounces.
_KINK_VIEWS_PER_SECOND = 0.03
# Raising it saves bytes, and leaves the relay's idea of where an attached body is older.
_ATTACHED_TICKS = 30


class Sender:
    present_flags = 0
    """What marks a record as one of this very step."""

    def __init__(
        self,
        scene: Scene,
        session: Session,
        attachments: Attachments,
        riders: Riders,
        ownership: Ownership,
        contests: Outcome,
        encoder: Encoder,
        bulk: BulkSender,
    ) -> None:
        self._scene = scene
        self._clock = session.clock
        self._session = session
        self._attachments = attachments
        self._riders = riders
        self._ownership = ownership
        self._contests = contests
        self._encoder = encoder
        self._bulk = bulk
        self._dirty = scene.dirty
        self._last_due = 0
        self._is_short = False
        """Whether the budget has run out since the last snapshot that was due."""

    def record(self, entity: Entity, flags: int = 0) -> Record:
        """A record of it now, for a claim or a spawn. Later deltas build on it."""
        now, platform = self._encoder.motion(entity)
        entity.sent.previous = (self._clock.tick, now, platform)
        flags |= self._dirty.flags.pop(entity, 0)
        self._bulk.awake.add(entity.id)
        return self._encoder.record(entity, now, platform, flags, self._clock.tick)

    def send_claims(self) -> None:
        """Send this step's claims and releases, with the state that the step has left."""
        for id, claim in self._ownership.unsent_claims():
            records = tuple(map(self.record, claim.group))
            round, tick = self._session.identity.round, self._clock.tick
            self._session.send(
                m.Claim(id, round, claim.kind, tick, records, claim.anchors, claim.impact)
            )
            for entity in claim.group[len(claim.group[0].members) :]:
                if entity.owner == self._session.me:
                    # It stays this tab's if the claim is refused and its record dropped.
                    self._dirty.restart(entity)
        for entity in self._ownership.unsent_releases():
            self._dirty.mark(entity)
            self._session.do(Release(entity.number))

    def send_last(self, entity: Entity) -> None:
        """Finish its path, before it jumps or goes."""
        draft = SnapshotDraft(self._clock.tick)
        self.send_claims()
        for member in () if self._scene.space.stepping else entity.members:
            if member.sent.tick < draft.tick:
                flags = self._dirty.flags.get(member, 0)
                self._encoder.describe(member, *self._encoder.motion(member), draft, flags)
        self._post(draft)

    def _post(self, draft: SnapshotDraft) -> None:
        if draft.records or draft.deltas:
            self._bulk.budget.credit -= draft.size
            self._is_short |= self._bulk.budget.credit <= 0
            self._session.send(draft.snapshot(self._session.me))

    def send(self, *, everything: bool = False) -> None:
        self._session.seal()
        tick, mine = self._clock.tick, self._scene.registry.mine
        due = self._is_due(tick) or everything
        before, draft = SnapshotDraft(tick - 1), SnapshotDraft(tick)
        self._refill(due)
        watched = self._watched()
        if len(self._dirty.flags) > _FEW:
            for entity, flags in list(self._dirty.flags.items()):
                if not flags and entity not in watched:
                    del self._dirty.flags[entity]
                    self._bulk.owed[entity], entity.sent.extras = None, None
        for entity in watched:
            self._watch(entity, before, draft, due)
        if due:
            self._bulk.send(draft, watched)
        urgent, self._dirty.flags = self._dirty.flags, {}
        for entity, flags in urgent.items():
            if entity.id in mine:
                self._encoder.describe(
                    entity, *self._encoder.motion(entity), draft, flags, force=True
                )
                self._bulk.awake.add(entity.id)
        self._post(before)
        self._post(draft)

    def _refill(self, due: bool = True) -> None:
        """What the line cannot carry is left out, so that nothing stale waits in it."""
        budget, session = self._bulk.budget, self._session
        budget.narrow(session.flow.bits_per_second(session.now))
        budget.refill(self._clock.time)
        if due:
            short = self._is_short and session.flow.limit < session.hello.level.bandwidth
            session.quality.sent(self._clock.send_interval * STEP, session.now, short=short)
            self._is_short = False

    def _is_due(self, tick: int) -> bool:
        """Every tab's snapshot should reach the relay on the same step, to be passed on as one.

        A longer gap would starve the others' buffers, so a change of lead adds a snapshot.
        """
        gap, interval = tick - self._last_due, self._clock.send_interval
        due = gap != 0 and ((tick + self._clock.lead) % interval == 0 or gap >= interval)
        if due:
            self._last_due = tick
        return due

    def _watched(self) -> dict[Entity, None]:
        mine, reading = self._scene.registry.mine, self._scene.space.reading
        avatars = self._scene.registry.avatars.values()
        close = [
            *[each for avatar in avatars if avatar.mine for each in avatar.members],
            *self._contests.touched,
            *self._riders.aboard,
            *self._riders.loads.carried,
        ]
        for held in self._ownership.holding:
            close += held.members
        close += self._attachments.children
        if self._bulk.budget.is_narrowed and self._bulk.budget.credit < 0:
            pass  # Even a few must take turns.
        elif reading.awake <= _FEW:
            close += [mine[id] for id in reading.ids[: reading.awake] if id in mine]
        elif len(mine) <= _FEW:
            close += [entity for entity in mine.values() if not entity.body.is_sleeping]
        return {entity: None for entity in close if entity.mine}

    def _watch(
        self, entity: Entity, before: SnapshotDraft, draft: SnapshotDraft, due: bool
    ) -> None:
        sent, tick = entity.sent, draft.tick
        if entity.attachment and tick - sent.tick < _ATTACHED_TICKS:
            return
        now, platform = self._encoder.motion(entity)
        previous = sent.previous
        if sent.resting and sent.motion and not (previous and previous[0] == tick - 1):
            previous = (tick - 1, sent.motion, sent.platform)
        sent.previous = (tick, now, platform)
        if entity in self._dirty.flags:
            return
        if previous and previous[0] == tick - 1 and not entity.attachment:
            _, earlier, earlier_platform = previous
            jumped = earlier_platform is platform and self._dirty.has_jumped(earlier, now)
            if jumped or earlier_platform is not platform or self._kinked(entity, earlier, now):
                if sent.tick < tick - 1:
                    self._encoder.describe(
                        entity, earlier, earlier_platform, before, earlier_step=True
                    )
                sent.kinked = tick
                self._encoder.describe(
                    entity, now, platform, draft, TELEPORTED if jumped else 0, force=True
                )
                return
        if due or (entity.player and self._encoder.input_changed(entity)):
            self._encoder.describe(entity, now, platform, draft)

    def _kinked(self, entity: Entity, earlier: Motion, now: Motion) -> bool:
        """Whether its velocity changed more suddenly than a curve between snapshots can show."""
        if self._clock.tick - entity.sent.kinked < self._clock.send_interval:
            return False
        change = abs(now[3] - earlier[3]) + abs(now[4] - earlier[4])
        change += abs(now[5] - earlier[5]) * entity.reach / 2
        usual = self._scene.span * _KINK_VIEWS_PER_SECOND
        return change > usual and change > usual + self._scene.space.gravity.length * STEP
