"""Starting a body's motion and token from the relay's account of it."""

from dataclasses import replace

from jostle._physics import motion
from jostle._protocol import messages as m
from jostle._protocol.records import MOTION, RESTING, TELEPORTED
from jostle._sync.authority.ownership import Ownership
from jostle._sync.authority.suspension import Suspension
from jostle._sync.net.jitter_buffer import JitterBuffers
from jostle._sync.net.session import Session
from jostle._sync.platforms.riders import Riders
from jostle._sync.remote.copies import Copies
from jostle._sync.remote.extrapolation import COAST_TICKS
from jostle._sync.remote.snapshot_buffer import in_world
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.modes import Trigger
from jostle._sync.scene.scene import Scene

from .arrivals import is_spawn
from .pushes import Pushes

# For this many ticks, the contacts of a body that has been put in place are not hits.
_SETTLING_TICKS = 3
# A copy that has long had no word jumps if it is further out than this. Raising it slides more.
_FAR_VIEWS = 0.05


class Motions:
    def __init__(
        self,
        scene: Scene,
        session: Session,
        buffers: JitterBuffers,
        riders: Riders,
        copies: Copies,
        suspension: Suspension,
        ownership: Ownership,
        pushes: Pushes,
    ) -> None:
        self._scene = scene
        self._session = session
        self._clock = session.clock
        self._buffers = buffers
        self._riders = riders
        self._copies = copies
        self._suspension = suspension
        self._ownership = ownership
        self._pushes = pushes
        self._begun: set[Entity] = set()
        self.report = ownership.report

    def has_begun(self, entity: Entity) -> bool:
        """A set-up body is in the registry before the relay has said where it is."""
        return entity in self._begun

    def begin_as_owner(self, entity: Entity) -> None:
        """For a body that this tab has just added."""
        self._begun.add(entity)
        self._ownership.take_new(entity)

    def drop_claims(self) -> None:
        self._ownership.drop_claims()
        for entity in list(self._suspension.held):
            self._scene.modes.apply(entity, Trigger.RESUME)

    def begin_buffer(self, appear: m.Appear) -> None:
        buffer = self._buffers.of(appear.owner)
        if appear.owner and is_spawn(appear) and not buffer.started:
            buffer.arrived(appear.tick)

    def take(self, entity: Entity, appear: m.Appear, *, new: bool, restarted: bool) -> None:
        self._begun.add(entity)
        if new and self._has_been_simulated(appear):
            entity.settling = self._clock.tick + _SETTLING_TICKS
        placed = bool(appear.record and appear.record.flags & TELEPORTED and not appear.delta)
        same_epoch = entity.epoch == appear.epoch or restarted
        goes_on = entity.mine and appear.owner == self._session.me and same_epoch and not new
        if not goes_on:
            self._restart_all(entity, appear, jump=new or placed)
        is_news = not goes_on and entity.settling <= self._clock.tick
        self._pushes.take(entity, appear)
        self._ownership.assign(entity, appear.owner, appear.epoch, appear.held, "inherited")
        self._ownership.reconcile_hold(entity)
        if is_news:  # What a body meets where it is made or placed, nobody has counted.
            for member in entity.members:
                self._scene.handovers.forget(member)

    def _has_been_simulated(self, appear: m.Appear) -> bool:
        """Then its contacts have been counted, be it by this player before a reload."""
        record = appear.record
        is_back = appear.owner == self._session.me and appear.tick and not appear.by_rule
        return bool(record and (appear.delta or record.flags & RESTING or is_back))

    def _restart_all(self, entity: Entity, appear: m.Appear, *, jump: bool) -> None:
        """A part that no owner has spoken of goes along, and is left to local physics."""
        states = {state.record.body: state for state in appear.parts}
        jumped = self._restart(entity, appear, jump=jump)
        for part in entity.members[1:]:
            if state := states.get(part.number):
                own = replace(appear, record=state.record, tick=state.tick, delta=state.delta)
                self._restart(part, own, jump=jump or jumped)
            else:
                self._restart(part, replace(appear, record=None), jump=jump)
                self._copies.forget(part)

    def _restart(self, entity: Entity, appear: m.Appear, *, jump: bool) -> bool:
        """Returns whether it has jumped."""
        self._ownership.void(entity)
        if not jump:
            entity.settling = self._clock.tick + _SETTLING_TICKS
        self._riders.board(entity, None)
        self._copies.single_out(entity)
        known = entity.track.last
        self._copies.restart(entity, appear)
        if appear.record and (last := entity.track.last):
            now, here = in_world(last), entity.motion()
            stale = not known or abs(last.tick - known.tick) > COAST_TICKS
            far = max(map(abs, motion.gap(now, here)[1:])) > self._scene.span * _FAR_VIEWS
            # A body that is already there stays as exact, and as asleep, as set-up made it.
            if MOTION.pack(*here) == MOTION.pack(*now):
                entity.track.refine(here)
            elif jump or (stale and far):
                (self._scene.carry if entity.whole is entity else self._scene.jump)(entity, now)
                return True
        return False

    def losing_sight(self, entity: Entity) -> None:
        self._suspension.losing(entity)
        self._ownership.lose_sight(entity)

    def forget(self, entity: Entity) -> None:
        self._begun.discard(entity)
        for member in entity.members:
            self._copies.clear(member)
            member.forget_sent()
