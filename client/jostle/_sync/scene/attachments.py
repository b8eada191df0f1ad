"""Bodies that are fixed to others. Every tab places them itself, so they never trail."""

import pymunk

from jostle._physics import motion
from jostle._protocol.structure import Attachment

from .entity import Entity
from .modes import Trigger
from .scene import Scene
from .states import Mode


class Attachments:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self.children: dict[Entity, list[pymunk.Shape]] = {}
        """Each attached body, with the shapes that are sensors only while it is."""
        scene.modes.left[Mode.ATTACHED].connect(self._let_go)
        scene.reshaped.connect(self._soften)

    def parent(self, entity: Entity) -> Entity | None:
        number = entity.attachment.parent if entity.attachment else None
        return None if number is None else self._scene.registry.by_number.get(number)

    def lineage(self, entity: Entity) -> list[Entity]:
        """It, its parent, and so on."""
        line = [entity]
        while (parent := self.parent(line[-1])) and parent not in line:
            line.append(parent)
        return line

    def apply(self, entity: Entity, attach: Attachment | None, tick: int | None = None) -> None:
        """`tick` is the owner's at letting go: its snapshots from before then are out of date."""
        modes = self._scene.modes
        if attach:
            if modes.apply(entity, Trigger.ATTACH):
                self.children[entity] = []
                self._soften(entity)
            if entity.mode is Mode.ATTACHED:
                entity.attachment = attach
                self._place(entity)
        elif modes.apply(entity, Trigger.DETACH_OWN if entity.mine else Trigger.DETACH_COPY):
            entity.body.activate()
            if entity.mine:
                self._scene.dirty.mark(entity)
            elif entity.track.last and tick is not None and entity.track.last.tick < tick:
                entity.track.play_from(None)

    def _soften(self, entity: Entity) -> None:
        for shape in entity.body.shapes if entity in self.children else ():
            if not shape.sensor:
                shape.sensor = True
                self.children[entity].append(shape)

    def _let_go(self, entity: Entity) -> None:
        entity.attachment = None
        for shape in self.children.pop(entity, ()):
            shape.sensor = False

    def place_all(self) -> None:
        if not self.children:
            return
        for entity in sorted(self.children, key=lambda entity: len(self.lineage(entity))):
            self._place(entity)

    def _place(self, entity: Entity) -> None:
        if entity.attachment and (parent := self.parent(entity)):
            local = (*entity.attachment.offset, 0.0, 0.0, 0.0)
            true = motion.compose(parent.motion(), local)
            entity.put(true)
            self._scene.smoothing.show_at(
                entity, motion.compose(self._scene.smoothing.motion(parent), local)
            )
