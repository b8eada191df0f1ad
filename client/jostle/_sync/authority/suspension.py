"""Holding this tab's bodies still while what they rest on is out of its sight."""

import pymunk

from jostle._physics import motion
from jostle._physics.space import contacts_of, first_in_line, jointed_to
from jostle._protocol.records import MAX_SUPPORTS, Motion
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.modes import Trigger
from jostle._sync.scene.scene import Scene
from jostle._sync.scene.states import Mode
from jostle._sync.scene.touches import SUPPORTING

# At set-up, a body lies on what is this far beneath it. Raising it suspends more that would fall.
_DROP_VIEWS = 0.25


class Suspension:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self.held: dict[Entity, Motion] = {}
        self._lost: dict[Entity, tuple[int, ...]] = {}
        scene.modes.left[Mode.SUSPENDED].connect(self._forget)

    def supports(self, entity: Entity) -> tuple[int, ...]:
        """The shared bodies that it lies on or hangs from. A whole answers for its parts."""
        down = self._scene.space.down
        if entity.player or entity.attachment or not entity.is_dynamic or not down.length:
            return ()
        held_by: list[pymunk.Body] = []
        for body in [member.body for member in entity.members if entity.whole is entity]:
            held_by += [under for under, up in contacts_of(body) if -up.dot(down) > SUPPORTING]
            held_by += jointed_to(body)
        return self._numbers(entity, held_by, self._lost.get(entity, ()))

    def first_supports(self, entity: Entity) -> tuple[int, ...]:
        """The same at set-up, before any contact exists: what it would drop onto."""
        space, body = self._scene.space, entity.body
        if not entity.is_dynamic or not space.gravity.length:
            return ()
        drop = space.down * self._scene.span * _DROP_VIEWS
        start = body.local_to_world(body.center_of_gravity)
        first = first_in_line(space, body, start, drop)
        return self._numbers(entity, [*filter(None, [first]), *jointed_to(body)], ())

    def _numbers(
        self, load: Entity, bodies: list[pymunk.Body], known: tuple[int, ...]
    ) -> tuple[int, ...]:
        entities = filter(None, map(self._scene.registry.of, bodies))
        numbers = {each.whole.number for each in entities if not each.is_platform} - {load.number}
        return tuple(sorted(numbers.union(known)))[:MAX_SUPPORTS]

    def losing(self, support: Entity) -> None:
        """A body is about to go out of sight. The relay knows only of what was at rest on it."""
        bodies = [member.body for member in support.members]
        touching = [other for body in bodies for other, _ in contacts_of(body)]
        touching += [other for body in bodies for other in jointed_to(body)]
        for entity in [each.whole for each in map(self._scene.registry.of, touching) if each]:
            if entity.mine and support.number in (supports := self.supports(entity)):
                self.set(entity, True)
                self._lost[entity] = supports

    def told(self, entity: Entity, suspended: bool) -> None:
        if not suspended:
            self._scene.severed.acquit(entity)
        self.set(entity, suspended)

    def set(self, entity: Entity, suspended: bool) -> None:
        for member in entity.members:
            self._set(member, suspended)

    def _set(self, entity: Entity, suspended: bool) -> None:
        if not self._scene.modes.apply(entity, Trigger.SUSPEND if suspended else Trigger.RESUME):
            return
        if suspended:
            entity.put(motion.still(entity.motion()))
            self.held[entity] = entity.motion()
        else:
            entity.body.activate()
        self._scene.dirty.mark(entity)

    def _forget(self, entity: Entity) -> None:
        self.held.pop(entity, None)
        self._lost.pop(entity, None)

    def before_step(self) -> None:
        """The game may still move one. A severed body would tear its joint open for everyone."""
        for entity, pose in list(self.held.items()):
            if entity in self.held and entity.motion() != pose:
                self.set(entity, False)
        for entity, hidden in self._scene.severed.bodies().items():
            if entity.mode is Mode.SIMULATED:
                self.set(entity.whole, True)
                self._lost[entity.whole] = hidden

    def after_step(self) -> None:
        for entity, pose in self.held.items():
            entity.put(pose)
            self.held[entity] = entity.motion()
