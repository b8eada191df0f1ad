"""What it takes to bring the others up to date on one of this tab's bodies.

A moving body needs a 12-byte delta. It gets an exact record when it comes to rest, when the delta
would not reach, and while a player is on it.
"""

import struct
from dataclasses import replace
from math import isfinite
from typing import TYPE_CHECKING

from jostle._physics import motion
from jostle._protocol import messages as m
from jostle._protocol.budget import DELTA_BYTES, RECORD_BYTES
from jostle._protocol.records import (
    ANGLE_QUANTUM,
    DELTA,
    HANDLED,
    MAX_MAGNITUDE,
    MOTION,
    RESTING,
    STEPS_PER_SNAPSHOT,
    SUSPENDED,
    Motion,
    Record,
    is_sane,
    pack_numbers,
)
from jostle.errors import UsageError

from .entity import Entity

if TYPE_CHECKING:
    from .world import World

PLAIN = (0, None, None, None)
SLOW_QUANTA_PER_SECOND = 5
_STILL_QUANTA = 0.25
_RADIANS_PER_QUANTUM = ANGLE_QUANTUM / 4
_FAR = MAX_MAGNITUDE / 4


class Batch:
    def __init__(self, tick: int) -> None:
        self.tick = tick
        self.records: list[Record] = []
        self.deltas: dict[int, bytes] = {}

    @property
    def size(self) -> int:
        return len(self.deltas) * DELTA_BYTES + len(self.records) * RECORD_BYTES

    def snapshot(self, sender: int) -> m.Snapshot:
        numbers = sorted(self.deltas)
        deltas = b"".join(map(self.deltas.__getitem__, numbers))
        return m.Snapshot(sender, self.tick, pack_numbers(numbers), deltas, tuple(self.records))


class Describing:
    def __init__(self, world: "World") -> None:
        self.world = world
        self._statics: dict[Entity, None] = {}

    def notice_moved_statics(self) -> None:
        """A static body is never awake, so it has to be asked whether the game has moved it."""
        if not self._statics or self.world.clock.tick % STEPS_PER_SNAPSHOT:
            return
        self._statics = {e: None for e in self._statics if e.mine and e.traits.type == "static"}
        for entity in self._statics:
            told = entity.sent.motion
            if told and not entity.attachment and entity.motion()[:3] != told[:3]:
                entity.disturb()
                self.world.sending.flag_jump(entity, told)
                self.world.sending.urgent.setdefault(entity, 0)

    def motion(self, entity: Entity) -> tuple[Motion, Entity | None]:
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

    def _delta(self, entity: Entity, now: Motion, batch: Batch) -> bool:
        """Add it as a delta, if it is plainly moving and within reach of its last record."""
        sent, quantum = entity.sent, self.world.quantum
        angle, x, y, vx, vy, spin = now
        if not sent.base or abs(vx) + abs(vy) + abs(spin) < quantum * SLOW_QUANTA_PER_SECOND:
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

    def describe(
        self,
        entity: Entity,
        now: Motion,
        platform: Entity | None,
        batch: Batch,
        flags: int = 0,
        *,
        force: bool = False,
        asleep: bool = False,
        earlier_step: bool = False,
    ) -> None:
        """Add whatever it takes, if anything, to bring the others up to date on one body."""
        sent = entity.sent
        unchanged = self._extras(entity, platform) == sent.extras and not flags
        asleep = asleep or entity.body.is_sleeping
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
        record = self.record(entity, now, platform, flags | RESTING * resting, batch.tick)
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
        return moved <= _STILL_QUANTA * ease and speed <= quantum * SLOW_QUANTA_PER_SECOND * ease

    def _carried_far(self, entity: Entity) -> bool:
        """Whether a rider at rest has left the world position that the relay has for it."""
        base = entity.sent.base
        if not (entity.riding and base):
            return False
        return entity.body.position.get_distance(base[1:3]) > self.world.span / 8

    def _extras(self, entity: Entity, platform: Entity | None) -> tuple[object, ...]:
        """What a delta cannot say. A change in any of it needs a record."""
        handling = self.world.handling
        extras = (
            self._flags(entity),
            platform,
            None if entity.traits == entity.first_traits else entity.traits,
            handling.summary(entity) if entity.player else None,
        )
        return PLAIN if extras == PLAIN else extras

    def record(
        self, entity: Entity, now: Motion, platform: Entity | None, flags: int, tick: int
    ) -> Record:
        sent, handling = entity.sent, self.world.handling
        in_world = motion.compose(platform.motion(), now) if platform else now
        sent.base, sent.motion, sent.platform, sent.tick = in_world, now, platform, tick
        sent.resting, sent.extras = bool(flags & RESTING), self._extras(entity, platform)
        if entity.traits.type == "static":
            self._statics[entity] = None
        suspended = entity in self.world.suspension.held
        return Record(
            entity.number,
            entity.epoch,
            MOTION.pack(*in_world),
            flags | self._flags(entity),
            handling.controls(entity),
            handling.report(entity),
            (platform.number, MOTION.pack(*now)) if platform else None,
            None if entity.traits == entity.first_traits else entity.traits,
            self.world.suspension.supports(entity) if sent.resting or suspended else (),
        )

    def _flags(self, entity: Entity) -> int:
        handled = HANDLED if entity in self.world.handling.handled else 0
        return handled | (SUSPENDED if entity in self.world.suspension.held else 0)
