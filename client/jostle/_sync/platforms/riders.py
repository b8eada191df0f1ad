"""Which of this tab's bodies are on a platform, and so are sent relative to it."""

from functools import partial

import pymunk

from jostle._physics import motion
from jostle._physics.space import contacts_of, jointed_to
from jostle._protocol.records import STEPS_PER_SECOND, Motion
from jostle._sync.net.clock import Clock
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.scene import Scene
from jostle._sync.scene.touches import SUPPORTING

from .loads import Loads

# Raising it boards bodies from higher above a deck.
_HOVER_VIEWS = 1 / 40
# Raising it keeps a rider in the platform's frame through longer jumps.
_AIRBORNE_TICKS = 2 * STEPS_PER_SECOND


class Riders:
    def __init__(self, scene: Scene, clock: Clock) -> None:
        self._scene = scene
        self._clock = clock
        self.aboard: dict[Entity, int] = {}
        """Each rider, with the last tick at which the platform held it up."""
        self.platforms: list[Entity] = []
        self.loads = Loads(scene)
        scene.removed.connect(partial(self.board, platform=None))

    def board(self, entity: Entity, platform: Entity | None) -> None:
        """With all of its whole: parts that were sent in different frames would come apart."""
        for member in entity.members:
            member.riding = platform
            if platform:
                self.aboard[member] = self._clock.tick
            else:
                self.aboard.pop(member, None)

    def told(self, entity: Entity, platform: Entity | None) -> None:
        """Its owner's word on a body. This tab judges only its own."""
        if not entity.mine:
            entity.riding = platform

    def update(self) -> None:
        """After a step. A rider that jumps stays one until it lands on something else."""
        if not self.platforms:
            return
        carried = set()
        up = -self._scene.space.down
        for platform in self.platforms:
            load = [platform]
            for below in load:
                above = [
                    body for body, normal in contacts_of(below.body) if self._bears(-normal.dot(up))
                ]
                above += jointed_to(below.body)
                for entity in map(self._scene.registry.of, above):
                    if entity and entity not in carried and entity.is_dynamic:
                        carried.update(entity.members)
                        load += entity.members
                        if entity.mine:
                            self.board(entity, platform)
        self.greet()
        for entity, tick in list(self.aboard.items()):
            if entity not in carried:
                landed = any(self._bears(normal.dot(up)) for _, normal in contacts_of(entity.body))
                if landed or self._clock.tick - tick > _AIRBORNE_TICKS:
                    self.board(entity, None)

    def greet(self) -> None:
        """Board what is in the air just over a deck, so that it is not drawn landing beside it."""
        rise = -self._scene.space.down * self._scene.span * _HOVER_VIEWS
        for platform in self.platforms if rise.length else ():
            for deck in platform.body.shapes:
                left, bottom, right, top = deck.bb
                above = pymunk.BB(left + rise.x, bottom + rise.y, right + rise.x, top + rise.y)
                for shape in self._scene.space.bb_query(above.merge(deck.bb), pymunk.ShapeFilter()):
                    entity = self._scene.registry.of(shape.body) if shape.body else None
                    loose = entity and entity.mine and entity.is_dynamic and not entity.riding
                    if entity and loose and not entity.attachment and _is_airborne(entity):
                        self.board(entity, platform)

    def _bears(self, rise: float) -> bool:
        return rise > SUPPORTING or not self._scene.space.gravity.length

    def carry(self, platform: Entity, old: Motion, new: Motion) -> None:
        """The platform has jumped, as after a stall: take along everything on it."""
        self.greet()
        copies = [
            e
            for e in self._scene.registry.by_number.values()
            if not e.mine and e.track.last and e.track.last.platform is platform
        ]
        for entity in [*copies, *[rider for rider in self.aboard if rider.riding is platform]]:
            self._scene.jump(entity, motion.compose(new, motion.relative(old, entity.motion())))
            if entity in self.aboard:
                self.board(entity, platform)


def _is_airborne(entity: Entity) -> bool:
    return not any(contacts_of(member.body) for member in entity.members)
