"""Which bodies were attached at each tick, so that a rewind carries what was carried then."""

import pymunk

from jostle._physics import motion
from jostle._protocol.records import TELEPORTED
from jostle._protocol.structure import Attachment
from jostle._sync.scene.attachments import Attachments
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.scene import Scene
from jostle._sync.scene.states import Mode

from .journal import Journal
from .ticks import tick_of

# Each attached body, parents first, with its parent, its place there and its softened shapes.
_Loads = dict[Entity, tuple[Entity, Attachment, list[pymunk.Shape]]]


class Carrying:
    def __init__(self, scene: Scene, attachments: Attachments, journal: Journal) -> None:
        self._scene = scene
        self._attachments = attachments
        self._journal = journal
        self._loads: dict[int, _Loads] = {}
        self._current: _Loads = {}
        scene.modes.left[Mode.ATTACHED].connect(self._dropped)

    def _dropped(self, entity: Entity) -> None:
        """Its owner says exactly where and when."""
        if entity.mine:
            self._scene.dirty.mark(entity, TELEPORTED)

    def _present(self) -> _Loads:
        attachments = self._attachments
        children = sorted(attachments.children, key=lambda each: len(attachments.lineage(each)))
        return {
            child: (parent, child.attachment, attachments.children[child])
            for child in children
            if child.attachment and (parent := attachments.parent(child))
        }

    def note(self, tick: int) -> None:
        """Before a live tick's physics."""
        self._current = self._present() if self._attachments.children else {}
        if self._current:
            self._loads[tick] = self._current

    def backdate(self, tick: int, before: _Loads) -> bool:
        """What has been attached or let go since `before` was so from another tab's `tick`."""
        now = self.snapshot()
        changed = [each for each in (*before, *now) if before.get(each) != now.get(each)]
        for at in range(tick + 1, tick_of(self._journal.now)) if changed else ():
            loads = dict(self._loads.get(at, {}))
            for child in changed:
                loads.pop(child, None)
            self._loads[at] = loads | {child: now[child] for child in changed if child in now}
        return bool(changed)

    def snapshot(self) -> _Loads:
        return self._present() if self._attachments.children else {}

    def begin_rewind(self) -> None:
        self._current = self.snapshot()

    def arrange(self, tick: int | None) -> None:
        """As at a past tick, or with None as now."""
        loads = self.snapshot() if tick is None else self._loads.get(tick, {})
        if loads or self._current:
            for wanted, each in ((False, self._current), (True, loads)):
                for shape in (shape for _, _, shapes in each.values() for shape in shapes):
                    shape.sensor = wanted
        self._current = loads

    def place(self) -> None:
        for child, (parent, attach, _) in self._current.items():
            child.put(motion.compose(parent.motion(), (*attach.offset, 0.0, 0.0, 0.0)))

    def trim(self, before: int) -> None:
        self._loads = {tick: loads for tick, loads in self._loads.items() if tick >= before}
