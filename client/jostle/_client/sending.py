"""This tab's bodies: what to tell the others, and when.

A moving body goes out at 20 Hz as a 12-byte delta. It gets an exact record when it comes to rest,
when the delta would not reach, and while a player is on it. A bounce goes out at once.
"""

import struct
from dataclasses import replace
from math import isfinite
from typing import TYPE_CHECKING

from jostle._physics import motion
from jostle._protocol import messages as m
from jostle._protocol.records import (
    ANGLE_QUANTUM,
    DELTA,
    HANDLED,
    MAX_MAGNITUDE,
    MOTION,
    RESTING,
    STEP,
    STEPS_PER_SNAPSHOT,
    SUSPENDED,
    TELEPORTED,
    Motion,
    Record,
    is_sane,
    pack_numbers,
)
from jostle.errors import UsageError

from .entity import Entity, Sent

if TYPE_CHECKING:
    from .world import World

# With no more awake bodies than this, each is watched on every step.
_FEW = 32
_FAR = MAX_MAGNITUDE / 4
_TRAITS_POLLED = 16
_KINK_VIEWS_PER_SECOND = 0.03
_JUMP_VIEWS = 0.05
_STILL_QUANTA = 0.25
_SLOW_QUANTA_PER_SECOND = 5
_RADIANS_PER_QUANTUM = ANGLE_QUANTUM / 4
_ATTACHED_TICKS = 30


class _Batch:
    def __init__(self, tick: int) -> None:
        self.tick = tick
        self.records: list[Record] = []
        self.deltas: dict[int, bytes] = {}

    def snapshot(self, sender: int) -> m.Snapshot:
        numbers = sorted(self.deltas)
        deltas = b"".join(map(self.deltas.__getitem__, numbers))
        return m.Snapshot(sender, self.tick, pack_numbers(numbers), deltas, tuple(self.records))


class Sending:
    def __init__(self, world: "World") -> None:
        self.world = world
        self.urgent: dict[Entity, int] = {}
        """Bodies to send after this step, each with flags for its record."""
        self._awake: set[int] = set()
        self._polled = 0
        self._last_round = 0

    def begin(self, entity: Entity) -> None:
        """Its next message must stand alone: the relay and the others have nothing to add it to."""
        entity.sent = Sent()
        self.urgent.setdefault(entity, 0)

    def record(self, entity: Entity, flags: int = 0) -> Record:
        """A record of it now, for a claim or a spawn. Later deltas build on it."""
        entity.traits = entity.read_traits()
        now, platform = self._motion(entity)
        entity.sent.previous = (self.world.clock.tick, now, platform)
        flags |= self.urgent.pop(entity, 0)
        self._awake.add(entity.id)
        return self._record(entity, now, platform, flags, self.world.clock.tick)

    def send_last(self, entity: Entity) -> None:
        """Finish its path, before it jumps or goes."""
        world, batch = self.world, _Batch(self.world.clock.tick)
        world.ownership.flush()
        if entity.sent.tick < batch.tick and not world.space.stepping:
            self._describe(entity, *self._motion(entity), batch, self.urgent.get(entity, 0))
            self._post(batch)

    def _post(self, batch: _Batch) -> None:
        if batch.records or batch.deltas:
            self.world.session.send(batch.snapshot(self.world.me))

    def flag_jump(self, entity: Entity, earlier: Motion) -> None:
        if self._jumped(earlier, entity.motion()):
            self.urgent[entity] = TELEPORTED

    def send(self, *, everything: bool = False) -> None:
        world = self.world
        tick, mine = world.clock.tick, world.registry.mine
        due = everything or tick // STEPS_PER_SNAPSHOT != self._last_round
        self._last_round = tick // STEPS_PER_SNAPSHOT
        before, batch = _Batch(tick - 1), _Batch(tick)
        watched = self._watched()
        for entity in watched:
            self._watch(entity, before, batch, due)
        if due:
            self._send_crowd(batch, watched)
        urgent, self.urgent = self.urgent, {}
        for entity, flags in urgent.items():
            if entity.id in mine:
                entity.traits = entity.read_traits()
                self._describe(entity, *self._motion(entity), batch, flags, force=True)
                self._awake.add(entity.id)
        self._post(before)
        self._post(batch)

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

    def _motion(self, entity: Entity) -> tuple[Motion, Entity | None]:
        now = entity.motion()
        if not is_sane(now) and all(map(isfinite, now)):
            # An endless fall, or a hit from another tab's absurd body, must not stop the game.
            angle, x, y = (max(-_FAR, min(_FAR, value)) for value in now[:3])
            self.world.jump(entity, now := (angle, x, y, 0.0, 0.0, 0.0))
        if not is_sane(now):
            raise UsageError(
                f"{entity.name!r} has a position or velocity that is not a finite number: "
                f"{entity.body.position}, {entity.body.velocity}. Look for a "
                "division by zero, or a joint between two bodies that are not dynamic."
            )
        platform = entity.riding
        local = motion.relative(platform.motion(), now) if platform else now
        return (local, platform) if is_sane(local) else (now, None)

    def _watch(self, entity: Entity, before: _Batch, batch: _Batch, due: bool) -> None:
        sent, tick = entity.sent, batch.tick
        if entity.attachment and tick - sent.tick < _ATTACHED_TICKS:
            return
        now, platform = self._motion(entity)
        previous = sent.previous
        if sent.resting and sent.motion and not (previous and previous[0] == tick - 1):
            previous = (tick - 1, sent.motion, sent.platform)
        sent.previous = (tick, now, platform)
        if entity in self.urgent:
            return
        if due and (traits := entity.read_traits()) != entity.traits:
            entity.traits = traits
        if previous and previous[0] == tick - 1 and not entity.attachment:
            _, earlier, earlier_platform = previous
            jumped = earlier_platform is platform and self._jumped(earlier, now)
            if jumped or earlier_platform is not platform or self._kinked(entity, earlier, now):
                if sent.tick < tick - 1:
                    self._describe(entity, earlier, earlier_platform, before, earlier_step=True)
                sent.kinked = tick
                self._describe(
                    entity, now, platform, batch, TELEPORTED if jumped else 0, force=True
                )
                return
        if due or (entity.player and self.world.leading.input_changed(entity)):
            self._describe(entity, now, platform, batch)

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

    def _send_crowd(self, batch: _Batch, watched: dict[Entity, None]) -> None:
        world = self.world
        mine, reading = world.registry.mine, world.reading
        ids, motions = reading.ids[: reading.awake], iter(reading.motions)
        plain = (0, None, None, None)
        for id, now in zip(ids, zip(*[motions] * 6, strict=True), strict=False):
            entity = mine.get(id)
            if entity is None or entity in watched or entity in self.urgent:
                continue
            if entity.centre or entity.sent.extras != plain or not self._delta(entity, now, batch):
                self._describe(entity, *self._motion(entity), batch)
        self._poll_traits(ids)
        awake = mine.keys() & ids
        for id in self._awake - awake:
            if (entity := mine.get(id)) and not entity.attachment:
                entity.traits = entity.read_traits()
                self._describe(entity, *self._motion(entity), batch, asleep=True)
        self._awake = awake

    def _poll_traits(self, awake: list[int]) -> None:
        """Changing a body's type or mass wakes it, so only awake ones need asking."""
        self._polled = self._polled + _TRAITS_POLLED if self._polled < len(awake) else 0
        for id in awake[max(0, self._polled - _TRAITS_POLLED) : self._polled]:
            entity = self.world.registry.mine.get(id)
            if entity and entity.read_traits() != entity.traits:
                self.urgent.setdefault(entity, 0)

    def _delta(self, entity: Entity, now: Motion, batch: _Batch) -> bool:
        """Add it as a delta, if it is plainly moving and within reach of its last record."""
        sent, quantum = entity.sent, self.world.quantum
        angle, x, y, vx, vy, spin = now
        if not sent.base or abs(vx) + abs(vy) + abs(spin) < quantum * _SLOW_QUANTA_PER_SECOND:
            return False
        base = sent.base
        try:
            batch.deltas[entity.number] = DELTA.pack(
                round((angle - base[0]) / ANGLE_QUANTUM),
                round((x - base[1]) / quantum),
                round((y - base[2]) / quantum),
                vx,
                vy,
                spin,
            )
        except (struct.error, OverflowError, ValueError):
            return False
        sent.motion, sent.tick, sent.resting = now, batch.tick, False
        return True

    def _describe(
        self,
        entity: Entity,
        now: Motion,
        platform: Entity | None,
        batch: _Batch,
        flags: int = 0,
        *,
        force: bool = False,
        asleep: bool = False,
        earlier_step: bool = False,
    ) -> None:
        """Add whatever it takes, if anything, to bring the others up to date on one body."""
        sent = entity.sent
        unchanged = self._extras(entity, platform) == sent.extras and not flags
        resting = asleep or self._is_still(entity, now, platform)
        if resting and not entity.is_dynamic and now[3:] != (0, 0, 0) and not platform:
            resting = False  # Nothing slows a kinematic body, however slow it is.
        if resting and sent.resting and unchanged and not (force or earlier_step):
            exact = not asleep or (sent.motion and sent.motion[:3] == now[:3])
            if exact and not self._carried_far(entity):
                return
        precise = entity.player or platform or entity in self.world.leading.touched
        if not (resting or precise) and unchanged and self._delta(entity, now, batch):
            return
        batch.deltas.pop(entity.number, None)
        now = motion.still(now) if resting else now
        record = self._record(entity, now, platform, flags | RESTING * resting, batch.tick)
        if earlier_step and record.controls:
            record = replace(record, controls=sent.controls)
        sent.controls = record.controls and replace(record.controls, pressed=())
        batch.records.append(record)

    def _is_still(self, entity: Entity, now: Motion, platform: Entity | None) -> bool:
        sent, quantum = entity.sent, self.world.quantum
        speed = abs(now[3]) + abs(now[4]) + abs(now[5]) * quantum / _RADIANS_PER_QUANTUM
        if not sent.motion or sent.platform is not platform:
            return speed == 0 and (entity.body.is_sleeping or not entity.is_dynamic)
        turn, dx, dy = motion.gap(now, sent.motion)
        moved = (abs(dx) + abs(dy)) / quantum + abs(turn) / _RADIANS_PER_QUANTUM
        # Once at rest it takes more to count as moving, so that solver noise costs nothing.
        ease = 4 if sent.resting else 1
        return moved <= _STILL_QUANTA * ease and speed <= quantum * _SLOW_QUANTA_PER_SECOND * ease

    def _carried_far(self, entity: Entity) -> bool:
        """Whether a rider at rest has left the world position that the relay has for it."""
        base = entity.sent.base
        if not (entity.riding and base):
            return False
        return entity.body.position.get_distance(base[1:3]) > self.world.span / 8

    def _extras(self, entity: Entity, platform: Entity | None) -> tuple[object, ...]:
        """What a delta cannot say. A change in any of it needs a record."""
        leading = self.world.leading
        return (
            self._flags(entity),
            platform,
            None if entity.traits == entity.first_traits else entity.traits,
            leading.summary(entity) if entity.player else None,
        )

    def _record(
        self, entity: Entity, now: Motion, platform: Entity | None, flags: int, tick: int
    ) -> Record:
        sent, leading = entity.sent, self.world.leading
        in_world = motion.compose(platform.motion(), now) if platform else now
        sent.base, sent.motion, sent.platform, sent.tick = in_world, now, platform, tick
        sent.resting, sent.extras = bool(flags & RESTING), self._extras(entity, platform)
        suspended = entity in self.world.suspension.held
        return Record(
            entity.number,
            entity.epoch,
            MOTION.pack(*in_world),
            flags | self._flags(entity),
            leading.controls(entity),
            leading.report(entity),
            (platform.number, MOTION.pack(*now)) if platform else None,
            None if entity.traits == entity.first_traits else entity.traits,
            self.world.suspension.supports(entity) if sent.resting or suspended else (),
        )

    def _flags(self, entity: Entity) -> int:
        world = self.world
        return HANDLED * (entity in world.leading.handled) | SUSPENDED * (
            entity in world.suspension.held
        )
