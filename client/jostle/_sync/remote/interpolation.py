"""Steering a copy along the curve through its owner's snapshots."""

from array import array
from collections.abc import Iterable
from math import hypot

import pymunk
from pymunk import Vec2d

from jostle._physics import motion
from jostle._physics.internals import Writer, depth_of, has_joints, is_dynamic, other_body
from jostle._physics.motion import Offset
from jostle._protocol.records import RESTING, TELEPORTED, Motion
from jostle._sync.net.clock import Clock
from jostle._sync.scene.easing import NO_OFFSET, Easing
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.modes import Trigger
from jostle._sync.scene.scene import Scene
from jostle._sync.scene.states import Mode
from jostle._sync.scene.track import Sample

from .batch import CROWD_SIZE
from .cargo import Cargo
from .extrapolation import COAST_TICKS
from .resting import RestingCopies
from .snapshot_buffer import SnapshotBuffers, joins

# A copy that is further from its owner's word jumps there. Raising it eases longer ways.
_FAR_VIEWS = 0.7
# A guess that ends this far out was wrong. Raising it keeps the short delay on worse lines.
_WRONG_VIEWS = 0.025


class Interpolation:
    def __init__(
        self, scene: Scene, clock: Clock, snapshots: SnapshotBuffers, resting: RestingCopies
    ) -> None:
        self._scene = scene
        self._clock = clock
        self._snapshots = snapshots
        self._resting = resting
        self._easing = Easing(scene.registry, scene.quantum)
        self._cargo = Cargo(scene)
        self._targets: dict[Entity, Motion] = {}
        self._waiting: dict[Entity, None] = {}
        self._plain: list[Entity] = []
        self._writer = Writer([])
        """For the copies in `_plain`."""
        scene.removed.connect(self._easing.forget)

    def steer_plain(self, copies: Iterable[Entity]) -> list[Entity]:
        """Do at once what `target` and `approach` would for the usual copy. Returns the others.

        The usual copy is on course between two samples, and nothing carries it.
        """
        plain, others, broken, rides = [], [], self._snapshots.broken, self._cargo.rides
        interpolated, between, shifted = Mode.INTERPOLATED, motion.between, motion.shifted
        targets, motions = self._targets, array("d")
        for entity in copies:
            track = entity.track
            if not (last := track.last) or entity.mode is not interpolated:
                others.append(entity)
                continue
            tick, _, buffer, record, _, _ = last
            head, ahead = buffer.head, track.samples[0] if track.samples else None
            earlier, later = (track.before, last) if head <= tick else (last, ahead)
            if (
                not (earlier and later and earlier.tick < head <= later.tick)
                or (earlier.flags | later.flags) & (RESTING | TELEPORTED)
                or (earlier.platform or later.platform or later.buffer is not buffer)
                or (track.offset or track.coasted or entity in broken)
                or (entity in rides or (record and record.contacts))
                or (entity.centre or entity.is_static or entity.terms.predicted)
            ):
                others.append(entity)
                continue
            start = earlier.tick
            target = between(earlier.motion, later.motion, later.tick - start, head - start)
            targets[entity] = target
            motions.extend(shifted(target, -1))
            plain.append(entity)
        if plain != self._plain:
            self._plain, self._writer = plain, Writer([entity.body for entity in plain])
        if plain:
            self._writer.write(motions)
        return others

    def target(self, entity: Entity) -> Motion | None:
        """Where the owner had it at the buffer's head, or None if that is not known yet."""
        track = entity.track
        if not (last := track.last):
            return None
        head, local = last.buffer.head, last.motion
        if head <= last.tick and track.before and not last.flags & RESTING:
            local = _between(track.before, last, head)
        elif track.samples and joins(last, track.samples[0]):
            local = _between(last, track.samples[0], head)
        elif head > last.tick and not last.flags & RESTING:
            if not last.platform:
                return None
            local = motion.still(local)
            self._snapshots.broken.add(entity)
        return motion.compose(last.platform.motion_ahead, local) if last.platform else local

    def approach(self, entity: Entity, target: Motion) -> None:
        """Set it so that the step brings it there. One with an offset waits for `ease`."""
        track = entity.track
        if entity.mode is not Mode.INTERPOLATED:
            self._scene.modes.apply(entity, Trigger.FOLLOW)
        if track.coasted or entity in self._snapshots.broken:
            self._snapshots.broken.discard(entity)
            coasted = track.stop_coasting()
            shown = self._scene.smoothing.motion(entity)
            self._scene.smoothing.drop_offset(entity)
            track.ease(offset := motion.gap(shown, motion.shifted(target, -1)))
            self._easing.begin(entity, shown)
            error = hypot(*offset[1:]) / self._scene.span
            if self._clock.has_just_woken or error > _FAR_VIEWS:
                self._scene.jump(entity, target)
            elif coasted and error > _WRONG_VIEWS and track.last:
                track.last.buffer.guessed_wrongly(min(coasted, COAST_TICKS))
        self._targets[entity] = target
        if self._cargo.review(entity) or track.offset:
            self._waiting[entity] = None
        else:
            self._arrive(entity, target)

    def _arrive(self, entity: Entity, target: Motion) -> None:
        track, last = entity.track, entity.track.last
        if last and last.flags & RESTING and not (track.samples or last.platform):
            self._resting.lay_down(entity, target)
        else:
            entity.put(motion.shifted(target, -1))

    def ease(self) -> None:
        """Once every copy has its target: set those that are still some way from it."""
        if self._waiting:
            self._easing.begin_step(len(self._waiting))
        for entity in list(self._waiting):
            track = entity.track
            aboard = self._cargo.carrier(entity) or (track.last and track.last.platform)
            if track.offset and not aboard and self._easing.is_plain(entity, track.offset):
                target = self._targets[entity]
                del self._waiting[entity]
                self._set(entity, target, self._easing.ease_plainly(entity, target, track.offset))
        while self._waiting:
            self._ease_linkage(next(iter(self._waiting)))
        self._targets.clear()
        for entity in [entity for entity in self._easing if not entity.track.offset]:
            self._easing.forget(entity)

    def _ease_linkage(self, seed: Entity) -> None:
        linkage = self._easing.linkage(seed, self._is_movable)
        for entity in linkage:
            self._waiting.pop(entity, None)
        trues = {entity: self._targets[entity] for entity in linkage}
        goal = Vec2d(0, 0)
        if rider := next(filter(self._cargo.carrier, linkage), None):
            # Where it goes depends on where its carrier does.
            if (carrier := self._cargo.carrier(rider)) and carrier in self._waiting:
                self._ease_linkage(carrier)
            goal, trues[rider] = self._cargo.shift(rider, trues[rider])
        platform = seed.track.last.platform if seed.track.last else None
        offsets = self._easing.ease(
            trues,
            [entity.track.offset or NO_OFFSET for entity in linkage],
            platform.motion_ahead if platform else None,
            goal,
        )
        for entity in self._easing.cut:
            self._scene.jump(entity, trues[entity])
        for index, (entity, target) in enumerate(trues.items()):
            self._set(entity, target, offsets[index] if offsets else None)

    def _set(self, entity: Entity, target: Motion, offset: Offset | None) -> None:
        """One that has just been laid down is taken along by the linkage that it is jointed to."""
        entity.track.ease(offset)
        if offset:
            if entity.mode is Mode.RESTING:
                self._scene.modes.apply(entity, Trigger.FOLLOW)
                self._snapshots.moving[entity] = None
            shown = motion.displaced(target, offset, self._easing.extra_velocity(entity))
            entity.put(motion.shifted(shown, -1))
        elif entity.mode is not Mode.RESTING:
            self._arrive(entity, target)

    def _is_movable(self, entity: Entity) -> bool:
        return entity in self._targets and entity.is_dynamic

    def keep_out_of_piles(self) -> None:
        """After a step: no offset, however small, may press a loose copy into what is still."""
        slop = self._scene.space.collision_slop
        for entity in self._easing if len(self._snapshots.moving) < CROWD_SIZE else ():
            offset, body = entity.track.offset, entity.body
            self._scene.space.passages.observe(body)
            far = offset and abs(offset[1]) + abs(offset[2]) > slop
            if far and entity.is_dynamic and not has_joints(body):
                body.each_arbiter(self._back_out, entity, slop)

    def _back_out(self, arbiter: pymunk.Arbiter, entity: Entity, slop: float) -> None:
        if (depth := depth_of(arbiter) - slop) <= 0 or not (offset := entity.track.offset):
            return
        other, normal = self._scene.registry.of(body := other_body(arbiter)), arbiter.normal
        solid = not is_dynamic(body) or (other and other.track.rest)
        if solid and (excess := min(depth, normal.dot(offset[1:]))) > 0:
            dx, dy = normal * excess
            entity.track.ease((offset[0], offset[1] - dx, offset[2] - dy))
            entity.body.position -= (dx, dy)


def _between(earlier: Sample, later: Sample, head: float) -> Motion:
    start = earlier.tick
    if earlier.flags & RESTING:
        start = max(start, later.tick - later.buffer.interval)
    if head <= start or later.tick <= start:
        return earlier.motion if head <= start else later.motion
    steps = later.tick - start
    return motion.between(earlier.motion, later.motion, steps, min(head - start, steps))
