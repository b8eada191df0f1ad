"""The room's methods for a body's data and its attachment."""

from typing import Any

from jostle._authoring import checks
from jostle._authoring.codec import Codec
from jostle._authoring.context import Context
from jostle._physics import motion
from jostle._physics.settings import ABSENT
from jostle._protocol import changes as c
from jostle._protocol.records import is_sane
from jostle._sync.changes.births import Births
from jostle._sync.scene.aspects import Aspects
from jostle._sync.scene.attachments import Attachments
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.scene import Scene
from jostle.errors import UsageError

from .acting import Acting, Named


class KeyCommands:
    """A body's data and its attachment, which are keys that pymunk has no attribute for."""

    def __init__(
        self,
        scene: Scene,
        codec: Codec,
        aspects: Aspects,
        attachments: Attachments,
        births: Births,
        acting: Acting,
    ) -> None:
        self._scene = scene
        self._codec = codec
        self._aspects = aspects
        self._attachments = attachments
        self._births = births
        self._acting = acting

    def set_data(self, body: Named, values: dict[str, Any]) -> None:
        if not (context := self._acting.context()):
            return
        number, what = self._acting.number(body), f"The data of {self._acting.name(body)!r}"
        entity = self._scene.registry.by_number.get(number)
        self._codec.pack({**(entity.data if entity else {}), **values}, what)
        keys = {c.DATA + name: value for name, value in values.items()}
        if entity:
            keys = {k: v for k, v in keys.items() if self._aspects.read(entity.thing, k) != v}
        self._set(context, number, keys, "set data on")

    def _set(self, context: Context, number: int, keys: dict[str, Any], verb: str) -> None:
        if not (entity := self._scene.registry.by_number.get(number)):
            for key, value in keys.items():
                packed = None if value is ABSENT else self._codec.pack(value, key)
                self._acting.send(context, c.Set((c.BODY, number, 0), key, packed))
            return
        self._acting.require_owner(entity, verb)
        self._acting.run(context, self._write, entity, keys)

    def _write(self, entity: Entity, keys: dict[str, Any]) -> None:
        for key in keys:
            self._acting.recorder.note(entity.thing, key, None)
        self._acting.recorder.quietly(
            self._aspects.write, {(entity.thing, k): v for k, v in keys.items()}
        )

    def attach(self, body: Named, to: Named, position: Any, angle: float | None) -> None:
        if not (context := self._acting.context()):
            return
        name, numbers = (
            self._acting.name(body),
            (self._acting.number(body), self._acting.number(to)),
        )
        child, parent = map(self._scene.registry.by_number.get, numbers)
        if child and (child.player or child.is_platform):
            raise UsageError(f"{name!r} is an avatar or a platform, which cannot be attached.")
        if parent and (parent.is_platform or child in self._attachments.lineage(parent)):
            raise UsageError(
                f"{name!r} cannot be attached to itself, to its own child or to a platform."
            )
        now: tuple[float, ...] = (0, 0, 0)
        new = context.by_referee and any(each in self._births.unborn for each in (child, parent))
        if child and parent and not new:
            now = motion.relative(parent.motion(), child.motion())
        x, y = now[1:3] if position is None else checks.point(position, "The position")
        offset = [now[0] if angle is None else checks.number(angle, "The angle"), x, y]
        if not is_sane(offset):
            raise UsageError(f"Cannot attach {name!r}: its position or angle is not finite.")
        self._set(context, numbers[0], {c.PARENT: [numbers[1], offset]}, "attach or detach")

    def detach(self, body: Named) -> None:
        if context := self._acting.context():
            self._set(context, self._acting.number(body), {c.PARENT: ABSENT}, "attach or detach")
