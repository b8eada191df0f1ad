"""Copies that run in the present: each snapshot is played forward to now through local physics."""

from jostle._physics import motion
from jostle._physics.forecast import Forecast
from jostle._protocol.records import RESTING, STEPS_PER_SECOND
from jostle._sync.net.clock import Clock
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.modes import Trigger
from jostle._sync.scene.scene import Scene

from .snapshot_buffer import SnapshotBuffers, in_world

_MAX_STEPS = STEPS_PER_SECOND // 2


class Forecasting:
    def __init__(self, scene: Scene, clock: Clock, snapshots: SnapshotBuffers) -> None:
        self._scene = scene
        self._clock = clock
        self._snapshots = snapshots
        self._forecasts: dict[Entity, Forecast] = {}
        self._used: dict[Entity, object] = {}
        scene.removed.connect(self._forget)
        scene.reshaped.connect(self._forget)

    def steer(self, entity: Entity) -> bool:
        """Correct it from its newest snapshot. False leaves it to be steered like any copy."""
        track = entity.track
        while track.samples:
            self._snapshots.reach(entity, track.samples.popleft())
        last = track.last
        if not last:
            return True
        steps = self._clock.tick - 1 - last.tick
        if last.flags & RESTING or steps > 2 * _MAX_STEPS or not entity.is_dynamic:
            return False
        # Its next target, when it has one again, will not follow from where it has run to.
        self._scene.modes.apply(entity, Trigger.FORECAST)
        self._snapshots.interrupt(entity)
        track.ease(None)
        if self._used.get(entity) is not last:
            self._used[entity] = last
            start = in_world(last)
            if entity.centre:
                start = motion.at_point(start, *entity.centre)
            if entity not in self._forecasts:
                self._forecasts[entity] = Forecast(entity.body)
            # Avatars' copies are in the past, so a forecast would hit them in the wrong place.
            avatars = {avatar.body for avatar in self._scene.registry.avatars.values()}
            now = self._forecasts[entity].run(
                self._scene.space, start, min(steps, _MAX_STEPS), avatars
            )
            if entity.centre:
                now = motion.at_point(now, -entity.centre[0], -entity.centre[1])
            self._scene.move(entity, now)
        return True

    def after_step(self) -> None:
        for entity in self._forecasts:
            self._scene.space.passages.observe(entity.body)

    def _forget(self, entity: Entity) -> None:
        self._forecasts.pop(entity, None)
        self._used.pop(entity, None)

    def doubt(self, entity: Entity) -> None:
        """What this tab did to it has not counted, so the last snapshot applies again."""
        self._used.pop(entity, None)
