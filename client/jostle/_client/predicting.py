"""Copies that run in the present: each snapshot is played forward to now through local physics."""

from typing import TYPE_CHECKING

from jostle._physics import motion
from jostle._physics.forecast import Forecast
from jostle._protocol.records import RESTING, STEPS_PER_SECOND

from .copies import in_world
from .entity import Entity

if TYPE_CHECKING:
    from .world import World

_MAX_STEPS = STEPS_PER_SECOND // 2
_APPROACH_MARGIN_SECONDS = 0.1


class Predicting:
    def __init__(self, world: "World") -> None:
        self.world = world
        self._forecasts: dict[Entity, Forecast] = {}
        self._used: dict[Entity, object] = {}

    def steer(self, entity: Entity) -> bool:
        """Correct it from its newest snapshot. False leaves it to be steered like any copy."""
        world, track = self.world, entity.track
        while track.samples:
            world.copies.reach(entity, track.samples.popleft())
        last = track.last
        if not last:
            return True
        steps = world.clock.tick - 1 - last.tick
        if last.flags & RESTING or steps > 2 * _MAX_STEPS or not entity.is_dynamic:
            return False
        # Its next target, when it has one again, will not follow from where it has run to.
        world.copies.follow(entity)
        track.offset = None
        if self._used.get(entity) is not last:
            self._used[entity] = last
            start = in_world(last)
            if entity.centre:
                start = motion.at_point(start, *entity.centre)
            if entity not in self._forecasts:
                self._forecasts[entity] = Forecast(entity.body)
            # Avatars' copies are in the past, so a forecast would hit them in the wrong place.
            avatars = {avatar.body for avatar in world.registry.avatars.values()}
            now = self._forecasts[entity].run(world.space, start, min(steps, _MAX_STEPS), avatars)
            if entity.centre:
                now = motion.at_point(now, -entity.centre[0], -entity.centre[1])
            world.move(entity, now)
        return True

    def claim_approaching(self) -> None:
        """Claim a body before it arrives, so that the hit is this tab's to simulate."""
        world = self.world
        me = world.registry.avatars.get(world.me)
        if not me or not me.mine or world.session.hidden:
            return
        notice = world.clock.round_trip + _APPROACH_MARGIN_SECONDS
        for entity in world.predicted:
            if entity.mine or entity.claim or world.clock.time < entity.calm_until:
                continue
            toward = me.body.position - entity.body.position
            closing = (entity.body.velocity - me.body.velocity).dot(toward.normalized())
            if closing <= 0 or toward.length - me.reach - entity.reach > closing * notice:
                continue
            rival = world.registry.avatars.get(entity.owner)
            if not rival or rival.body.position.get_distance(entity.body.position) > toward.length:
                world.ownership.claim(entity, "approach", me)

    def forget(self, entity: Entity) -> None:
        self._forecasts.pop(entity, None)
        self._used.pop(entity, None)

    def doubt(self, entity: Entity) -> None:
        """What this tab did to it has not counted, so the last snapshot applies again."""
        self._used.pop(entity, None)
