"""The samples that have come in for copies, and taking each in when its time comes."""

from jostle._physics import motion
from jostle._protocol.records import (
    ABSURD_SPEED,
    MOTION,
    TELEPORTED,
    Motion,
    Record,
    fill_in_controls,
    motion_of,
)
from jostle._sync.net.jitter_buffer import JitterBuffer
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.modes import Trigger
from jostle._sync.scene.scene import Scene
from jostle._sync.scene.states import Mode
from jostle._sync.scene.track import Sample

# A copy is eased to a sample that comes this late. Raising it lets one that was at rest jump.
_OVERDUE_TICKS = 4


class SnapshotBuffers:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self.moving: dict[Entity, None] = {}
        """Copies that have samples to play, and are not in a batch. The rest lie still."""
        self.broken: set[Entity] = set()
        """Copies whose next target does not follow from their last."""

    def decode(
        self, entity: Entity, record: Record, delta: bytes, tick: int, buffer: JitterBuffer
    ) -> Sample:
        track = entity.track
        fill_in_controls(record, track.newest)
        track.hear(record, record.flags)
        if record.riding and not delta:
            platform = self._scene.registry.by_number.get(record.riding[0])
            if platform and platform.is_platform:
                local = MOTION.unpack(record.riding[1])
                return Sample(tick, local, buffer, record, record.flags, platform)
        moved = motion_of(record, delta, self._scene.quantum)
        if max(map(abs, moved[3:])) > ABSURD_SPEED:
            moved = motion.still(moved)
        return Sample(tick, moved, buffer, record, 0 if delta else record.flags)

    def add(self, entity: Entity, sample: Sample) -> None:
        entity.track.samples.append(sample)
        if not entity.mine:
            self.moving[entity] = None
            if entity.mode is Mode.RESTING:
                self._scene.modes.apply(entity, Trigger.FOLLOW)

    def interrupt(self, entity: Entity) -> None:
        """Something else has moved it, so it must be eased back to its samples."""
        entity.track.stop_coasting()
        entity.track.freeze(None)
        self.moving[entity] = None
        self.broken.add(entity)

    def forget(self, entity: Entity) -> None:
        self.moving.pop(entity, None)
        self.broken.discard(entity)

    def catch_up(self) -> None:
        for entity in self.moving:
            track = entity.track
            samples = track.samples
            while samples and samples[0].buffer.head >= samples[0].tick:
                self.reach(entity, sample := samples.popleft())
                if sample.buffer.head >= sample.tick + _OVERDUE_TICKS:
                    self.broken.add(entity)

    def reach(self, entity: Entity, sample: Sample) -> None:
        track = entity.track
        track.reach(sample, joined=bool(track.last and joins(track.last, sample)))
        if not track.before:
            self.broken.add(entity)
        if sample.record and sample.flags & TELEPORTED:
            self._scene.jump(entity, in_world(sample))


def newest(entity: Entity) -> Motion | None:
    """The best state to simulate it from. None means the one that it has."""
    track = entity.track
    if track.samples:
        return in_world(track.samples[-1])
    if track.frozen or track.coasted or not track.last:
        return track.frozen
    return in_world(track.last)


def joins(earlier: Sample, later: Sample) -> bool:
    """Whether the body travelled from one to the other, in one tab and one frame of reference."""
    return (
        earlier.buffer is later.buffer
        and earlier.platform is later.platform
        and not later.flags & TELEPORTED
    )


def in_world(sample: Sample) -> Motion:
    platform = sample.platform
    return motion.compose(platform.motion(), sample.motion) if platform else sample.motion
