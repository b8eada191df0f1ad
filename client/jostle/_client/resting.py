"""Copies that lie still. They are left to local physics, so that they sleep, unless they stray."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import pymunk

from jostle._protocol.records import STEP, Motion

from .entity import Entity

if TYPE_CHECKING:
    from .world import World

_MAX_SLACK_QUANTA = 8
_STRAYS_BEFORE_FREEZING = 2


class Resting:
    def __init__(self, world: "World") -> None:
        self.world = world
        self._frozen: dict[Entity, Callable[..., None]] = {}
        """Those that local physics will not leave alone, with their own velocity functions."""

    def lay_down(self, entity: Entity, rest: Motion) -> None:
        entity.track.rest, entity.track.strays = rest, 0
        if entity.motion() != rest:
            entity.put(rest)

    def pin(self) -> None:
        world = self.world
        for woken in [entity for entity in self._frozen if not self._is_resting(entity)]:
            self.forget(woken)
        entities, reading, quantum = world.registry.by_id, world.reading, world.quantum
        if len(entities) == len(world.registry.mine) + len(world.copies.moving) + len(
            world.copies.flocks
        ):
            return
        for index, id in enumerate(reading.ids[: reading.awake]):
            entity = entities.get(id)
            if entity and (rest := entity.track.rest) and self._is_resting(entity):
                angle, x, y, vx, vy, spin = reading.motions[index * 6 : index * 6 + 6]
                gap = abs(x - rest[1]) + abs(y - rest[2]) + abs(angle - rest[0]) * entity.reach
                gap = max(gap, (abs(vx) + abs(vy) + abs(spin) * entity.reach) * STEP)
                # Contacts here may settle a hair from the owner's, so the slack grows.
                if gap > quantum * min(1 + entity.track.strays / 4, _MAX_SLACK_QUANTA):
                    self._put_back(entity, rest)

    def _is_resting(self, entity: Entity) -> bool:
        busy = entity.mine or entity.attachment or entity in self.world.copies.moving
        return entity.track.rest is not None and not busy

    def _put_back(self, entity: Entity, rest: Motion) -> None:
        entity.put(rest)
        entity.track.strays += 1
        if entity.track.strays > _STRAYS_BEFORE_FREEZING and entity not in self._frozen:
            self._frozen[entity], entity.body.velocity_func = entity.body.velocity_func, _stay

    def forget(self, entity: Entity) -> None:
        if own := self._frozen.pop(entity, None):
            entity.body.velocity_func = own


def _stay(body: pymunk.Body, gravity: object, damping: float, dt: float) -> None:
    """Stop it without waking it, as setting its velocity would. A hit still moves it."""
    pymunk.Body.update_velocity(body, (0, 0), 0, 0)
