"""What it takes to bring the others up to date on one of this tab's bodies.

A moving body needs a 12-byte delta. It gets an exact record when it comes to rest, when the delta
would not reach, and while a player is on it.
"""

from dataclasses import replace
from functools import lru_cache
from math import isfinite
from typing import Any

import pymunk

from jostle._authoring.input import Input
from jostle._authoring.runner import Runner
from jostle._physics import motion
from jostle._protocol import messages as m
from jostle._protocol.budget import DELTA_BYTES, RECORD_BYTES
from jostle._protocol.records import (
    ANGLE_QUANTUM,
    HANDLED,
    MAX_MAGNITUDE,
    MOTION,
    RESTING,
    SLACK,
    STEERED,
    SUSPENDED,
    Controls,
    Motion,
    Record,
    is_sane,
    pack_delta,
    pack_numbers,
)
from jostle._sync.authority.suspension import Suspension
from jostle._sync.contests.outcome import Outcome
from jostle._sync.net.session import Session
from jostle._sync.scene.contacts import Contacts
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.scene import Scene
from jostle._sync.scene.states import Mode
from jostle.errors import UsageError

PLAIN = (0, None, None, ())
# A body that is slower than this, and has moved less than that, is at rest. Raising either saves
# bytes, and makes creeping bodies move in small jumps.
SLOW_QUANTA_PER_SECOND = 5
_STILL_QUANTA = 0.25
_RADIANS_PER_QUANTUM = ANGLE_QUANTUM / 4
# Raising it saves bytes, and leaves the relay's idea of where a resting rider is further out.
_CARRIED_VIEWS = 1 / 8
_FAR = MAX_MAGNITUDE / 4
# One snapshot mostly lists the same bodies as the last.
_pack_numbers = lru_cache(maxsize=4)(pack_numbers)


def not_finite(entity: Entity) -> UsageError:
    return UsageError(
        f"{entity.name!r} has a position or velocity that is not a finite number: "
        f"{entity.body.position}, {entity.body.velocity}. Look for a division by zero, or a joint "
        "between two bodies that are not dynamic."
    )


class SnapshotDraft:
    def __init__(self, tick: int) -> None:
        self.tick = tick
        self.records: list[Record] = []
        self.deltas: dict[int, bytes] = {}

    @property
    def size(self) -> int:
        return len(self.deltas) * DELTA_BYTES + len(self.records) * RECORD_BYTES

    def snapshot(self, sender: int) -> m.Snapshot:
        numbers = tuple(sorted(self.deltas))
        deltas = b"".join(map(self.deltas.__getitem__, numbers))
        return m.Snapshot(sender, self.tick, _pack_numbers(numbers), deltas, tuple(self.records))


class Encoder:
    def __init__(
        self,
        scene: Scene,
        session: Session,
        runner: Runner,
        input: Input,
        contacts: Contacts,
        suspension: Suspension,
        contests: Outcome,
    ) -> None:
        self._scene = scene
        self._session = session
        self._runner = runner
        self._input = input
        self._contacts = contacts
        self._suspension = suspension
        self._contests = contests

    def motion(self, entity: Entity) -> tuple[Motion, Entity | None]:
        now = entity.motion()
        if not is_sane(now):
            now = self._mend(entity, now)
        if platform := entity.riding:
            local = motion.relative(platform.motion(), now)
            if is_sane(local):
                return local, platform
        return now, None

    def _mend(self, entity: Entity, now: Motion) -> Motion:
        """Stop it, or put it back where the others had it. Raising would stop each owner."""
        if all(map(isfinite, now)):
            # An endless fall, or a hit from another tab's absurd body, must not stop the game.
            angle, x, y = (max(-_FAR, min(_FAR, value)) for value in now[:3])
            self._scene.jump(entity, now := (angle, x, y, 0.0, 0.0, 0.0))
            return now
        body = entity.body
        self._runner.fault("the physics", not_finite(entity))
        pymunk.Body.update_position(body, 0)  # clears the solver's pending correction
        self._scene.jump(entity, last := motion.still(entity.sent.base or entity.motion_ahead))
        return last

    def _delta(self, entity: Entity, now: Motion, draft: SnapshotDraft) -> bool:
        """Add it as a delta, if it is plainly moving and within reach of its last record."""
        sent, quantum = entity.sent, self._scene.quantum
        vx, vy, spin = now[3:]
        if not sent.base or abs(vx) + abs(vy) + abs(spin) < quantum * SLOW_QUANTA_PER_SECOND:
            return False
        if not (delta := pack_delta(sent.base, now, quantum)):
            return False
        draft.deltas[entity.number] = delta
        sent.motion, sent.tick, sent.resting = now, draft.tick, False
        return True

    def describe(
        self,
        entity: Entity,
        now: Motion,
        platform: Entity | None,
        draft: SnapshotDraft,
        flags: int = 0,
        *,
        force: bool = False,
        asleep: bool = False,
        earlier_step: bool = False,
    ) -> None:
        """Add whatever it takes, if anything, to bring the others up to date on one body."""
        sent = entity.sent
        driven = entity in self._contests.drives
        unchanged = self._extras(entity, platform) == sent.extras and not (flags or driven)
        asleep = asleep or entity.body.is_sleeping
        resting = asleep or self._is_still(entity, now, platform)
        if resting and not entity.is_dynamic and now[3:] != (0, 0, 0) and not platform:
            resting = False  # Nothing slows a kinematic body, however slow it is.
        if resting and sent.resting and unchanged and not (force or earlier_step):
            exact = not asleep or (sent.motion and sent.motion[:3] == now[:3])
            if exact and not self._carried_far(entity):
                return
        precise = entity.player or platform or entity.carried_at or entity in self._contests.touched
        if not (resting or precise) and unchanged and self._delta(entity, now, draft):
            return
        draft.deltas.pop(entity.number, None)
        now = motion.still(now) if resting else now
        known = sent.controls if sent.controls_epoch == entity.epoch else None
        record = self.record(entity, now, platform, flags | RESTING * resting, draft.tick)
        if record.controls:
            controls = sent.controls if earlier_step else record.controls
            record = replace(record, controls=None if controls == known else controls)
            sent.controls, sent.controls_epoch = controls and controls.held(), record.epoch
        draft.records.append(record)

    def _is_still(self, entity: Entity, now: Motion, platform: Entity | None) -> bool:
        sent, quantum = entity.sent, self._scene.quantum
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
        return entity.body.position.get_distance(base[1:3]) > self._scene.span * _CARRIED_VIEWS

    def _extras(self, entity: Entity, platform: Entity | None) -> tuple[object, ...]:
        """What a delta cannot say. A change in any of it needs a record."""
        extras = (
            self._flags(entity),
            platform,
            self._summary(entity) if entity.player else None,
            entity.pushed,
        )
        return PLAIN if extras == PLAIN else extras

    def record(
        self, entity: Entity, now: Motion, platform: Entity | None, flags: int, tick: int
    ) -> Record:
        sent = entity.sent
        in_world = motion.compose(platform.motion(), now) if platform else now
        sent.base, sent.motion, sent.platform, sent.tick = in_world, now, platform, tick
        sent.resting, sent.extras = bool(flags & RESTING), self._extras(entity, platform)
        sent.controls_epoch = None  # A claim's record may never reach the others.
        suspended = entity.mode is Mode.SUSPENDED
        return Record(
            entity.number,
            entity.epoch,
            MOTION.pack(*in_world),
            flags | self._flags(entity),
            self._controls(entity),
            self._contacts.report(entity) or entity.carried_at,
            (platform.number, MOTION.pack(*now)) if platform else None,
            self._suspension.supports(entity) if sent.resting or suspended else (),
            entity.pushed,
            self._contests.take_drive(entity),
        )

    def _controls(self, entity: Entity) -> Controls | None:
        return self._input.hands.filtered() if entity.player == self._session.me else None

    def _summary(self, avatar: Entity) -> tuple[Any, ...]:
        return self._controls(avatar), {
            other.number for other in self._contacts.contacts.get(avatar, ())
        }

    def input_changed(self, avatar: Entity) -> bool:
        """Whether a key has gone down or up, which must be replayed on the very step."""
        now, sent = self._controls(avatar), avatar.sent.controls
        if not (now and sent) or now is sent:
            return False
        digital = now.axis != sent.axis and all(part in (-1, 0, 1) for part in now.axis)
        buttons = (now.keys, now.pointer_down) != (sent.keys, sent.pointer_down)
        return digital or buttons or bool(now.pressed)

    def _flags(self, entity: Entity) -> int:
        handled = HANDLED if entity in self._contacts.handled else 0
        slack = SLACK if entity in self._contests.slack else 0
        steered = STEERED if entity.sent.steered_until > self._session.clock.tick else 0
        return handled | slack | steered | (SUSPENDED if entity.mode is Mode.SUSPENDED else 0)
