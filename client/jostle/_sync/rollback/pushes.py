"""Pushes in a predicted room, and what the game does to motion there."""

from dataclasses import replace
from functools import partial
from math import inf

from jostle._authoring.context import Context, Role
from jostle._physics import motion
from jostle._physics.space import jointed_to
from jostle._protocol import actions as a
from jostle._protocol import messages as m
from jostle._protocol.changes import POSE
from jostle._protocol.records import TELEPORTED
from jostle._protocol.structure import Impulse
from jostle._sync.authority.leaps import leap_of
from jostle._sync.authority.ownership import Ownership
from jostle._sync.changes.deeds import Move
from jostle._sync.changes.moves import Moves, push_of
from jostle._sync.net.session import Session
from jostle._sync.platforms.riders import Riders
from jostle._sync.remote.copies import Copies
from jostle._sync.replication.pushes import SERIALS_PER_TICK, Pushes, strike
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.scene import Scene

from .journal import Journal
from .ticks import HISTORY, WINDOW, Phase, moment, tick_of

# A change this soon after the last is part of a steady force, which only input carries.
_STEADY_TICKS = 4


class TimedPushes(Pushes):
    """Every tab applies every push, at the tick that its serial names.

    One with a `cause` is what that player's `control` did, and every tab has run that. It is for an
    owner that never had the input, because the player was cut off or out of its sight.
    """

    def __init__(self, scene: Scene, session: Session, journal: Journal) -> None:
        super().__init__(scene, session, lambda entity, until: None)
        self._journal = journal
        self.simulated: dict[tuple[int, Entity], list[int]] = {}
        """By player and body: the ticks at which their `control` moved it."""
        self._spares: list[tuple[Entity, Impulse]] = []
        self._matched: set[tuple[int, Entity, int]] = set()

    def next_serial(self) -> int:
        coming = tick_of(self._journal.now + 1)
        self._serial: int = max(self._serial + 1, coming * SERIALS_PER_TICK)
        return self._serial

    def receive(self, impulse: Impulse) -> None:
        if entity := self._scene.registry.by_number.get(impulse.body):
            self.give(entity, impulse, sudden=True)

    def give(self, entity: Entity, impulse: Impulse, *, sudden: bool) -> None:
        entity.pushes[impulse] = self._last[entity] = self._clock.tick
        self._apply(entity, impulse)

    def take(self, entity: Entity, appear: m.Appear) -> None:
        if appear.record and not (entity.mine or entity.pushes):
            entity.include_only(appear.record.pushed)
        super().take(entity, appear)
        self._catch_up(entity)

    def _apply(self, entity: Entity, impulse: Impulse) -> None:
        if impulse.is_in(entity.pushed):
            return
        entity.include(impulse)
        if entity.mine:
            self._scene.dirty.mark(entity)
        if impulse.cause:
            if entity.mine and impulse.player != self._session.me:
                self._spares.append((entity, impulse))
            return
        tick, coming = impulse.serial // SERIALS_PER_TICK, tick_of(self._journal.now + 1)
        tick = tick if abs(tick - coming) <= WINDOW else coming
        tick = max(tick, self._journal.jumped_at.get(entity, 0))
        self._journal.schedule(
            moment(tick, Phase.BEFORE_PHYSICS), partial(self._strike, entity, impulse)
        )

    def _strike(self, entity: Entity, impulse: Impulse) -> None:
        if entity.is_static:
            self._journal.log.note((entity.thing, POSE), self._journal.now, entity.motion()[:3])
        strike(entity, impulse)

    def use_spares(self) -> None:
        """While no rewind is due. The owner's own change then reaches the others as any does."""
        spares, self._spares = self._spares, []
        for entity, impulse in spares:
            ticks = self.simulated.get((impulse.player, entity), [])
            starts = [t for n, t in enumerate(ticks) if not n or t - ticks[n - 1] > _STEADY_TICKS]
            found = [
                key for t in starts if (key := (impulse.player, entity, t)) not in self._matched
            ]
            if found:
                self._matched.add(found[0])
            else:
                strike(entity, impulse)

    def rewind(self, to: int) -> None:
        for ticks in self.simulated.values():
            ticks[:] = [tick for tick in ticks if tick <= to]

    def trim(self, before: int) -> None:
        kept = (
            (key, [t for t in ticks if t > before - HISTORY])
            for key, ticks in self.simulated.items()
        )
        self.simulated = {key: ticks for key, ticks in kept if ticks}
        self._matched = {each for each in self._matched if each[2] > before - HISTORY}


class SimulatedMoves(Moves):
    """Every tab simulates every body, so no change to one needs a claim."""

    _pushes: TimedPushes

    def __init__(
        self,
        scene: Scene,
        session: Session,
        riders: Riders,
        copies: Copies,
        ownership: Ownership,
        pushes: TimedPushes,
        journal: Journal,
    ) -> None:
        super().__init__(scene, session, riders, copies, ownership, pushes)
        self._journal = journal

    def minds(self, context: Context, entity: Entity, posed: bool) -> bool:
        if context.simulated:
            return context.role is Role.CONTROL and (posed or entity.whole.player != context.player)
        return bool(context.standing) or (posed and entity.terms.policy == "shared")

    def carry_out(self, context: Context, move: Move) -> list[a.Effect]:
        if not context.simulated:
            return super().carry_out(context, move)
        entity, tick = move.entity, self._clock.tick
        if entity.whole.player == context.player:
            if not (move.teleports or self._scene.dirty.has_jumped(move.old, entity.motion())):
                return []
            self._scene.smoothing.jumped(entity)
            is_own = context.player == self._session.me and entity.whole is entity
            # The relay would place it alone, and so tear it from what it is jointed to.
            ends = (end for member in entity.members for end in jointed_to(member.body))
            is_free = all((e := self._scene.registry.of(end)) and e.whole is entity for end in ends)
            return [leap_of(entity)] if is_own and is_free else []
        ticks = self._pushes.simulated.setdefault((context.player, entity), [])
        sudden = tick - (ticks[-1] if ticks else -inf) > _STEADY_TICKS
        ticks.append(tick)
        if not sudden or context.player != self._session.me or entity.mine or entity.is_static:
            return []
        now = motion.read(entity.body)
        total = self.sum_of(context, move, now, now[:3] != move.old[:3], sudden)
        return [a.Push(push_of(entity, context.player, 0, total, context.player))]

    def numbered(self, effect: a.Effect | Entity) -> a.Effect | Entity:
        """Such a push gets its serial only once it is sure to be sent."""
        if not (isinstance(effect, a.Push) and effect.impulse.cause):
            return effect
        impulse = replace(effect.impulse, serial=self._pushes.next_serial())
        self._pushes.receive(impulse)
        return a.Push(impulse)

    def _keep_pose(self, context: Context, move: Move) -> None:
        if move.entity.terms.policy == "shared":
            self._ownership.claim(move.entity, "move")

    def overrule(self, entity: Entity) -> None:
        entity.track.overrule()
        self._scene.dirty.mark(entity, TELEPORTED)

    def _place(self, move: Move) -> list[a.Effect]:
        self._journal.placed_at[move.entity.whole] = tick_of(self._journal.now)
        return super()._place(move)

    def claim(self, entity: Entity, posed: bool = False) -> None:
        if posed and entity.terms.policy == "shared":
            self._ownership.claim(entity, "move")

    def _expect(self, copy: Entity, impulse: Impulse) -> None:
        """It shows at once."""
