"""Deciding that a joint has broken. Only a tab that simulates it can."""

from collections.abc import Callable, Iterator

from jostle._physics.membership import belongs
from jostle._physics.space import jointed_to
from jostle._sync.remote.steering import SteeredCopies
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.scene import Scene
from jostle._sync.scene.states import Mode
from jostle._sync.scene.things import Thing

_SIMULATED = (Mode.SIMULATED, Mode.REPLAYED)


def overloaded(scene: Scene) -> list[Thing]:
    """After a substep: the joints that have passed their `breaks_at`."""
    seconds = scene.space.current_time_step
    return [
        joint
        for joint in scene.catalog.breakable
        if joint.part.impulse > (joint.breaks_at or 0) * seconds and belongs(joint)
    ]


class Breaking:
    def __init__(
        self, scene: Scene, copies: SteeredCopies, snap: Callable[[Thing, Entity], None]
    ) -> None:
        """`snap` removes a joint for everyone, on the word of one of this tab's bodies."""
        self._scene = scene
        self._copies = copies
        self._snap = snap

    def after_substep(self) -> None:
        if not self._scene.catalog.breakable:
            return
        joints = overloaded(self._scene)
        for joint in joints:
            if any(end.mode is Mode.EXTRAPOLATED for end in joint.entities):
                self._doubt_coasting(joint)
        for joint, witness in [(joint, self._witness(joint)) for joint in joints]:
            if witness:
                self._snap(joint, witness.whole)

    def _witness(self, joint: Thing) -> Entity | None:
        """One of this tab's bodies that the joint acts on, if the force in it is a true one.

        A copy is steered whatever holds it, so a force that comes from one means nothing. The
        relay takes the break only while this tab still owns the witness.
        """
        if all(end.body.is_sleeping or not end.is_dynamic for end in joint.entities):
            return None
        witness = None
        for entity in self._linkage(joint):
            if _gives_way(entity) and entity.mode not in _SIMULATED:
                return None
            witness = witness or (entity if entity.mine else None)
        return witness

    def _doubt_coasting(self, joint: Thing) -> None:
        """The joint has held a copy where it might have broken. If the owner has gone for good,
        the next one must start from before that."""
        if not any(end.track.frozen for end in joint.entities):
            for entity in self._linkage(joint):
                if entity.mode is Mode.EXTRAPOLATED:
                    self._copies.freeze(entity)

    def _linkage(self, joint: Thing) -> Iterator[Entity]:
        """Its ends, and all that is jointed to them."""
        linkage, seen = list(joint.entities), set(joint.entities)
        for entity in linkage:
            yield entity
            for body in jointed_to(entity.body) if _gives_way(entity) else ():
                if (other := self._scene.registry.of(body)) and other not in seen:
                    seen.add(other)
                    linkage.append(other)


def _gives_way(entity: Entity) -> bool:
    return entity.is_dynamic and not entity.attachment
