"""This tab's bodies: what to tell the others, and when.

Every moving body goes out at 20 Hz. Those that matter most are also watched on every step, so
that a bounce or a jump goes out at once.
"""

from typing import TYPE_CHECKING

from jostle._protocol.records import (
    STEP,
    STEPS_PER_SNAPSHOT,
    TELEPORTED,
    Motion,
    Record,
)

from .crowd import Crowd
from .describing import Batch
from .entity import Entity, Sent

if TYPE_CHECKING:
    from .world import World

# With no more awake bodies than this, each is watched on every step.
_FEW = 32
_KINK_VIEWS_PER_SECOND = 0.03
_JUMP_VIEWS = 0.05
_ATTACHED_TICKS = 30


class Sending:
    def __init__(self, world: "World") -> None:
        self.world = world
        self.urgent: dict[Entity, int] = {}
        """Bodies to send after this step, each with flags for its record."""
        self.crowd = Crowd(world)
        self._describing = world.describing
        self._last_due = 0

    def begin(self, entity: Entity) -> None:
        """Its next message must stand alone: the relay and the others have nothing to add it to."""
        entity.sent = Sent()
        self.urgent.setdefault(entity, 0)

    def record(self, entity: Entity, flags: int = 0) -> Record:
        """A record of it now, for a claim or a spawn. Later deltas build on it."""
        entity.traits = entity.read_traits()
        now, platform = self._describing.motion(entity)
        entity.sent.previous = (self.world.clock.tick, now, platform)
        flags |= self.urgent.pop(entity, 0)
        self.crowd.awake.add(entity.id)
        return self._describing.record(entity, now, platform, flags, self.world.clock.tick)

    def send_last(self, entity: Entity) -> None:
        """Finish its path, before it jumps or goes."""
        world, batch = self.world, Batch(self.world.clock.tick)
        world.ownership.flush()
        if entity.sent.tick < batch.tick and not world.space.stepping:
            self._describing.describe(
                entity, *self._describing.motion(entity), batch, self.urgent.get(entity, 0)
            )
            self._post(batch)

    def _post(self, batch: Batch) -> None:
        if batch.records or batch.deltas:
            self.crowd.budget.credit -= batch.size
            self.world.session.send(batch.snapshot(self.world.me))

    def flag_jump(self, entity: Entity, earlier: Motion) -> None:
        if self._jumped(earlier, entity.motion()):
            self.urgent[entity] = TELEPORTED

    def send(self, *, everything: bool = False) -> None:
        world = self.world
        tick, mine = world.clock.tick, world.registry.mine
        due = self._is_due(tick) or everything
        before, batch = Batch(tick - 1), Batch(tick)
        watched = self._watched()
        self.crowd.budget.refill(world.clock.time)
        if len(self.urgent) > _FEW:
            for entity, flags in list(self.urgent.items()):
                if not flags and entity not in watched:
                    del self.urgent[entity]
                    self.crowd.owed[entity], entity.sent.extras = None, None
        for entity in watched:
            self._watch(entity, before, batch, due)
        if due:
            self.crowd.send(batch, watched)
        urgent, self.urgent = self.urgent, {}
        for entity, flags in urgent.items():
            if entity.id in mine:
                entity.traits = entity.read_traits()
                self._describing.describe(
                    entity, *self._describing.motion(entity), batch, flags, force=True
                )
                self.crowd.awake.add(entity.id)
        self._post(before)
        self._post(batch)

    def _is_due(self, tick: int) -> bool:
        """Every tab's snapshot should reach the relay on the same step, to be passed on as one.

        A longer gap would starve the others' playouts, so a change of lead adds a snapshot.
        """
        gap, in_phase = (
            tick - self._last_due,
            (tick + self.world.clock.lead) % STEPS_PER_SNAPSHOT == 0,
        )
        due = gap != 0 and (in_phase or gap >= STEPS_PER_SNAPSHOT)
        if due:
            self._last_due = tick
        return due

    def _watched(self) -> dict[Entity, None]:
        world = self.world
        mine, reading = world.registry.mine, world.reading
        close = [*world.registry.avatars.values(), *world.leading.touched, *world.riders.aboard]
        close += [*world.ownership.holding, *world.attaching.children]
        if reading.awake <= _FEW:
            close += [mine[id] for id in reading.ids[: reading.awake] if id in mine]
        elif len(mine) <= _FEW:
            close += [entity for entity in mine.values() if not entity.body.is_sleeping]
        return {entity: None for entity in close if entity.mine}

    def _watch(self, entity: Entity, before: Batch, batch: Batch, due: bool) -> None:
        sent, tick = entity.sent, batch.tick
        if entity.attachment and tick - sent.tick < _ATTACHED_TICKS:
            return
        now, platform = self._describing.motion(entity)
        previous = sent.previous
        if sent.resting and sent.motion and not (previous and previous[0] == tick - 1):
            previous = (tick - 1, sent.motion, sent.platform)
        sent.previous = (tick, now, platform)
        if entity in self.urgent:
            return
        if due:
            entity.traits = entity.read_traits()
        if previous and previous[0] == tick - 1 and not entity.attachment:
            _, earlier, earlier_platform = previous
            jumped = earlier_platform is platform and self._jumped(earlier, now)
            if jumped or earlier_platform is not platform or self._kinked(entity, earlier, now):
                if sent.tick < tick - 1:
                    self._describing.describe(
                        entity, earlier, earlier_platform, before, earlier_step=True
                    )
                sent.kinked = tick
                self._describing.describe(
                    entity, now, platform, batch, TELEPORTED if jumped else 0, force=True
                )
                return
        if due or (entity.player and self.world.handling.input_changed(entity)):
            self._describing.describe(entity, now, platform, batch)

    def _jumped(self, earlier: Motion, now: Motion) -> bool:
        """Whether the game has set its position, far from where either velocity leads."""
        dx, dy, limit = now[1] - earlier[1], now[2] - earlier[2], self.world.span * _JUMP_VIEWS
        return all(
            abs(dx - vx * STEP) + abs(dy - vy * STEP) > limit for vx, vy in (earlier[3:5], now[3:5])
        )

    def _kinked(self, entity: Entity, earlier: Motion, now: Motion) -> bool:
        """Whether its velocity changed more suddenly than a curve between snapshots can show."""
        if self.world.clock.tick - entity.sent.kinked < STEPS_PER_SNAPSHOT:
            return False
        change = abs(now[3] - earlier[3]) + abs(now[4] - earlier[4])
        change += abs(now[5] - earlier[5]) * entity.reach / 2
        usual = self.world.span * _KINK_VIEWS_PER_SECOND
        return change > usual and change > usual + self.world.space.gravity.length * STEP
