"""Bodies that the relay has just given to this tab, whose last owners counted their collisions.

In the first step here, contacts begin and end only because such a body has been put in its place.
"""

import pymunk

from .entity import Entity
from .registry import Registry


class Handovers:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._overlapped: dict[Entity, set[pymunk.Shape]] = {}

    def note(self, entity: Entity) -> bool:
        """It is where its last owner left it. Returns whether it overlaps anything there."""
        body, space = entity.body, self._registry.space
        met = [each.shape for shape in body.shapes for each in space.shape_query(shape)]
        self._overlapped[entity] = {shape for shape in met if shape.body is not body}
        entity.settling = 0
        return bool(self._overlapped[entity])

    def forget(self, entity: Entity) -> None:
        self._overlapped.pop(entity, None)

    def after_step(self) -> None:
        self._overlapped.clear()

    def explains(self, arbiter: pymunk.Arbiter, *, begins: bool) -> bool:
        """Not a contact with what this tab already had, which the other may never have seen."""
        if not self._overlapped:
            return False
        ends = [self._registry.of(body) for body in arbiter.bodies]
        if any(end and end.mine and end not in self._overlapped for end in ends):
            return False
        return any(
            end in self._overlapped and (other in self._overlapped[end]) == begins
            for end, other in zip(ends, arbiter.shapes[::-1], strict=True)
            if end
        )
