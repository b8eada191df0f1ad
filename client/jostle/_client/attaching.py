"""Bodies that are fixed to others. Every tab places them itself, so they never trail."""

from typing import TYPE_CHECKING

import pymunk

from jostle._physics import motion
from jostle._protocol.actions import Attach

from .entity import Entity

if TYPE_CHECKING:
    from .world import World


class Attaching:
    def __init__(self, world: "World") -> None:
        self.world = world
        self.children: dict[Entity, list[pymunk.Shape]] = {}
        """Each attached body, with the shapes that are sensors only while it is."""

    def parent(self, entity: Entity) -> Entity | None:
        number = entity.attachment.parent if entity.attachment else None
        return None if number is None else self.world.registry.by_number.get(number)

    def lineage(self, entity: Entity) -> list[Entity]:
        """It, its parent, and so on."""
        line = [entity]
        while (parent := self.parent(line[-1])) and parent not in line:
            line.append(parent)
        return line

    def apply(self, entity: Entity, attach: Attach | None, tick: int | None = None) -> None:
        """`tick` is the owner's at letting go: its snapshots from before then are out of date."""
        world = self.world
        if attach and attach.parent is not None:
            world.copies.flocks.release(entity)
            entity.attachment, entity.track.rest = attach, None
            if entity not in self.children:
                self.children[entity] = [shape for shape in entity.body.shapes if not shape.sensor]
                for shape in self.children[entity]:
                    shape.sensor = True
            self._place(entity)
        elif entity.attachment:
            self.forget(entity)
            entity.body.activate()
            if entity.mine:
                world.sending.urgent.setdefault(entity, 0)
            else:
                if entity.track.last and tick is not None and entity.track.last.tick < tick:
                    entity.track.last = None
                world.copies.follow(entity)

    def forget(self, entity: Entity) -> None:
        entity.attachment = None
        for shape in self.children.pop(entity, ()):
            shape.sensor = False

    def place_all(self) -> None:
        for entity in sorted(self.children, key=lambda entity: len(self.lineage(entity))):
            self._place(entity)

    def _place(self, entity: Entity) -> None:
        if entity.attachment and (parent := self.parent(entity)):
            local = (*entity.attachment.offset, 0.0, 0.0, 0.0)
            true = motion.compose(parent.motion(), local)
            entity.put(true)
            self.world.view.show_at(entity, motion.compose(self.world.view.motion(parent), local))
