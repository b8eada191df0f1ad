"""Other tabs' bodies: steering each copy along its owner's snapshots.

A copy stays a dynamic body with its true mass, so whatever hits it gets the right momentum.
"""

from typing import TYPE_CHECKING

import pymunk

from jostle._physics import motion
from jostle._protocol import messages as m
from jostle._protocol.records import (
    ANGLE_QUANTUM,
    DELTA,
    MOTION,
    RESTING,
    STEPS_PER_SNAPSHOT,
    TELEPORTED,
    Motion,
    Record,
    motion_of,
    unpack_numbers,
)

from .entity import Entity, Sample, Track
from .flocks import THRONG, Flocks
from .playout import Playout

if TYPE_CHECKING:
    from .world import World

# When snapshots stop, local physics is the best guess for this long. Then the copy holds still.
_COAST_TICKS = 15
_HAND_OVER_TICKS = 40
# While its owner's other bodies are still coming, it is only waiting for its turn.
_RATIONED_TICKS = 150
# Beyond what a delta can hold. A copy this fast would only throw what it met out of the world.
_ABSURD_SPEED = 65504


class Copies:
    def __init__(self, world: "World") -> None:
        self.world = world
        self.moving: dict[Entity, None] = {}
        """Copies that need steering. The rest lie still, and may fall asleep."""
        self.playouts: dict[int, Playout] = {}
        self.flocks = Flocks(self)
        self._broken: set[Entity] = set()
        """Copies whose next target does not follow from their last."""

    def playout(self, sender: int) -> Playout:
        return self.playouts.get(sender) or self.playouts.setdefault(sender, Playout())

    def receive(self, snapshot: m.Snapshot) -> None:
        entities, moving = self.world.registry.by_number, self.moving
        playout, tick, quantum = self.playout(snapshot.sender), snapshot.tick, self.world.quantum
        playout.arrived(tick, timely=not snapshot.late)
        numbers = unpack_numbers(snapshot.bodies)
        taken = self.flocks.receive(snapshot, numbers)
        if len(taken) == len(numbers) + len(snapshot.records):
            return
        for record in snapshot.records:
            if (entity := entities.get(record.body)) and entity not in taken:
                self.flocks.release(entity)
                sample = self._sample(entity, record, b"", tick, playout)
                if self.world.resting.takes_lying_down(entity, sample):
                    continue
                entity.track.samples.append(sample)
                if not entity.mine:
                    moving[entity] = None
        for index, entity in enumerate(map(entities.get, numbers)):
            if entity and entity not in taken and (base := entity.track.base):
                self.flocks.release(entity)
                turn, dx, dy, vx, vy, spin = DELTA.unpack_from(snapshot.deltas, index * DELTA.size)
                angle, samples = base[0] + turn * ANGLE_QUANTUM, entity.track.samples
                moved = (angle, base[1] + dx * quantum, base[2] + dy * quantum, vx, vy, spin)
                # A record that the relay held back comes with the delta that has overtaken it.
                overtaken = samples.pop() if samples and samples[-1].tick == tick else None
                samples.append(Sample(tick, moved, playout, overtaken and overtaken.record))
                if not entity.mine:
                    moving[entity] = None

    def _sample(
        self, entity: Entity, record: Record, delta: bytes, tick: int, playout: Playout
    ) -> Sample:
        track = entity.track
        track.base, track.newest, track.flags = MOTION.unpack(record.motion), record, record.flags
        if record.controls:
            track.pressed += record.controls.pressed
        if record.riding and not delta:
            platform = self.world.registry.by_number.get(record.riding[0])
            if platform and platform.is_platform:
                local = MOTION.unpack(record.riding[1])
                return Sample(tick, local, playout, record, record.flags, platform)
        moved = motion_of(record, delta, self.world.quantum)
        if max(map(abs, moved[3:])) > _ABSURD_SPEED:
            moved = motion.still(moved)
        return Sample(tick, moved, playout, record, 0 if delta else record.flags)

    def restart(self, entity: Entity, appear: m.Appear) -> None:
        """Forget what had come in, and start from the relay's last word."""
        self.flocks.release(entity)
        entity.track = track = Track()
        if appear.record:
            playout = self.playout(appear.owner)
            track.last = self._sample(entity, appear.record, appear.delta, appear.tick, playout)
        self.follow(entity)

    def follow(self, entity: Entity) -> None:
        """Steer it from now on, easing over from wherever it is."""
        self.flocks.release(entity)
        entity.track.coasted, entity.track.rest, entity.track.frozen = 0, None, None
        self.moving[entity] = None
        self._broken.add(entity)

    def forget(self, entity: Entity) -> None:
        self.flocks.release(entity)
        self.world.knocks.forget(entity)
        self.moving.pop(entity, None)
        self._broken.discard(entity)
        self.world.resting.forget(entity)

    def newest(self, entity: Entity) -> Motion | None:
        """The best state to simulate it from. None means the one that it has."""
        track = entity.track
        if track.samples:
            return in_world(track.samples[-1])
        if track.frozen or track.coasted or not track.last:
            return track.frozen
        return in_world(track.last)

    def advance(self) -> None:
        """Move each playout on by a step, and take in the samples that it has reached."""
        clock = self.world.clock
        for playout in self.playouts.values():
            playout.advance(clock.tick, clock.skipped)
        self.flocks.drop_starved()
        self.catch_up()

    def catch_up(self) -> None:
        for entity in self.moving:
            track = entity.track
            samples = track.samples
            while samples and samples[0].playout.head >= samples[0].tick:
                self.reach(entity, samples.popleft())

    def reach(self, entity: Entity, sample: Sample) -> None:
        track = entity.track
        track.before = track.last if track.last and _joins(track.last, sample) else None
        if not track.before:
            self._broken.add(entity)
        track.last, track.frozen = sample, None
        if sample.record:
            entity.take_traits(sample.record.traits)
            if sample.flags & TELEPORTED:
                self.world.jump(entity, in_world(sample))

    def steer(self) -> None:
        """Before a step: set each copy so that the step brings it to its target."""
        world = self.world
        world.resting.pin()
        self.flocks.steer()
        for entity in list(self.moving):
            if entity.attachment or entity in world.leading.led or entity in world.knocks.free:
                continue
            if entity.terms.predicted and world.predicting.steer(entity):
                continue
            if target := self.target(entity):
                self._approach(entity, target)
            else:
                self._coast(entity)
        self.flocks.gather()

    def is_steady(self, entity: Entity) -> bool:
        """Whether nothing but its owner's snapshots is acting on a moving copy."""
        track = entity.track
        special = entity.player or entity.centre or entity.attachment or entity.terms.predicted
        easing = track.offset and len(self.moving) < THRONG
        return not (special or easing or track.coasted or entity in self._broken)

    def target(self, entity: Entity) -> Motion | None:
        """Where the owner had it at the playout's head, or None if that is not known yet."""
        track = entity.track
        if not (last := track.last):
            return None
        head, local = last.playout.head, last.motion
        if head == last.tick and track.before and not last.flags & RESTING:
            local = _between(track.before, last, head)
        elif track.samples and _joins(last, track.samples[0]):
            local = _between(last, track.samples[0], head)
        elif head > last.tick and not last.flags & RESTING:
            if not last.platform:
                return None
            local = motion.still(local)
            self._broken.add(entity)
        return motion.compose(last.platform.motion_ahead, local) if last.platform else local

    def _approach(self, entity: Entity, target: Motion) -> None:
        track, world = entity.track, self.world
        if track.coasted or entity in self._broken:
            self._broken.discard(entity)
            track.coasted = 0
            shown = motion.shifted(world.view.motion(entity), 1)
            world.view.settle(entity)
            track.offset = motion.gap(shown, target)
            if max(map(abs, track.offset[1:])) > world.span / 2:
                world.jump(entity, target)
        if track.offset:
            own = target
            if track.last and track.last.platform:
                own = motion.against(target, track.last.platform.motion_ahead)
            track.offset = motion.eased(track.offset, own, world.quantum)
        track.rest = None
        if track.offset:
            target = motion.displaced(target, track.offset)
        elif (last := track.last) and last.flags & RESTING and not (track.samples or last.platform):
            self._lay_down(entity, target)
            return
        entity.put(motion.shifted(target, -1))

    def _coast(self, entity: Entity) -> None:
        track, last = entity.track, entity.track.last
        if not track.coasted and last and last.playout.head <= last.tick + 1:
            # It still has the velocity that brought it here, not the one that it left with.
            entity.put((*entity.motion()[:3], *in_world(last)[3:]))
        track.coasted += 1
        track.offset = track.rest = None
        handing_over = not track.last or track.last.playout is not self.playouts.get(entity.owner)
        limit = _HAND_OVER_TICKS if handing_over else _COAST_TICKS
        if last and not handing_over and not last.playout.is_starved:
            limit = _RATIONED_TICKS
        if track.coasted > limit:
            track.frozen = track.frozen or entity.motion()
            if track.samples:
                entity.put(motion.still(track.frozen))
            else:
                self._lay_down(entity, motion.still(track.frozen))

    def _lay_down(self, entity: Entity, rest: Motion) -> None:
        del self.moving[entity]
        self.world.resting.lay_down(entity, rest)

    def keep_out_of_walls(self) -> None:
        """After a step: an offset must not carry a copy into what cannot give way."""
        slop = self.world.space.collision_slop
        for entity in self.moving if len(self.moving) < THRONG else ():
            offset = entity.track.offset
            if offset and abs(offset[1]) + abs(offset[2]) > slop and entity.is_dynamic:
                entity.body.each_arbiter(self._back_out, entity, slop)

    def _back_out(self, arbiter: pymunk.Arbiter, entity: Entity, slop: float) -> None:
        other = self.world.registry.of(arbiter.bodies[1])
        solid = arbiter.bodies[1].body_type != pymunk.Body.DYNAMIC or (other and other.track.rest)
        if solid and (offset := entity.track.offset):
            contact = arbiter.contact_point_set
            depth = max((-point.distance for point in contact.points), default=0) - slop
            if (excess := min(depth, contact.normal.dot(offset[1:]))) > 0:
                dx, dy = contact.normal * excess
                entity.track.offset = (offset[0], offset[1] - dx, offset[2] - dy)
                entity.body.position -= (dx, dy)


def _between(earlier: Sample, later: Sample, head: float) -> Motion:
    start = earlier.tick
    if earlier.flags & RESTING:
        start = max(start, later.tick - STEPS_PER_SNAPSHOT)
    if head <= start or later.tick <= start:
        return earlier.motion if head <= start else later.motion
    steps = later.tick - start
    return motion.between(earlier.motion, later.motion, steps, min(head - start, steps))


def _joins(earlier: Sample, later: Sample) -> bool:
    """Whether the body travelled from one to the other, in one tab and one frame of reference."""
    return (
        earlier.playout is later.playout
        and earlier.platform is later.platform
        and not later.flags & TELEPORTED
    )


def in_world(sample: Sample) -> Motion:
    platform = sample.platform
    return motion.compose(platform.motion(), sample.motion) if platform else sample.motion
