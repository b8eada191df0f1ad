"""Which of this tab's bodies are on a platform, and so are sent relative to it."""

from typing import TYPE_CHECKING

from jostle._physics import motion
from jostle._physics.space import contacts_of, jointed_to
from jostle._protocol.records import STEPS_PER_SECOND, Motion

from .entity import Entity

if TYPE_CHECKING:
    from .world import World

_SUPPORT = 0.3
_AIRBORNE_TICKS = 2 * STEPS_PER_SECOND


class Riders:
    def __init__(self, world: "World") -> None:
        self.world = world
        self.aboard: dict[Entity, int] = {}
        """Each rider, with the last tick at which the platform held it up."""

    def board(self, entity: Entity, platform: Entity | None) -> None:
        entity.riding = platform
        if platform:
            self.aboard[entity] = self.world.clock.tick
        else:
            self.aboard.pop(entity, None)

    def update(self) -> None:
        """After a step. A rider that jumps stays one until it lands on something else."""
        world, carried = self.world, set()
        up = -world.space.gravity.normalized()
        for platform in world.platforms.entities:
            load = [platform]
            for below in load:
                above = [
                    body for body, normal in contacts_of(below.body) if self._bears(-normal.dot(up))
                ]
                above += jointed_to(below.body)
                for entity in map(world.registry.of, above):
                    if entity and entity not in carried and entity.is_dynamic:
                        carried.add(entity)
                        load.append(entity)
                        if entity.mine:
                            self.board(entity, platform)
        for entity, tick in list(self.aboard.items()):
            if entity not in carried:
                landed = any(self._bears(normal.dot(up)) for _, normal in contacts_of(entity.body))
                if landed or world.clock.tick - tick > _AIRBORNE_TICKS:
                    self.board(entity, None)

    def _bears(self, rise: float) -> bool:
        return rise > _SUPPORT or not self.world.space.gravity.length

    def carry(self, platform: Entity, old: Motion, new: Motion) -> None:
        """The platform has jumped, as after a stall: take along what this tab simulates on it."""
        led = [
            e for e in self.world.leading.led if e.track.last and e.track.last.platform is platform
        ]
        for entity in [*led, *[rider for rider in self.aboard if rider.riding is platform]]:
            self.world.jump(entity, motion.compose(new, motion.relative(old, entity.motion())))
            if entity in self.aboard:
                self.board(entity, platform)
