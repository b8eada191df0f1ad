"""Bodies that are jointed to one which is out of sight. Left alone, they would fall off it."""

import pymunk

from jostle._physics.tags import tag_of

from .entity import Entity
from .registry import Registry


class Severed:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._hidden: dict[int, Entity] = {}
        """By number, as a spawned body comes back as another object. Only those with joints."""
        self._near: list[Entity] | None = None
        """Their neighbours that are in sight, unless a body has come or gone since."""

    def hide(self, entity: Entity) -> None:
        self._hidden |= {each.number: each for each in entity.members if _other_ends(each)}
        self._near = None

    def forget(self, entity: Entity) -> None:
        """It has come, or has gone for another reason."""
        self._hidden.pop(entity.number, None)
        self._near = None

    def acquit(self, entity: Entity) -> None:
        """The relay knows of nothing hidden that holds it, so what is missing was despawned."""
        for end in [end for member in entity.members for end in _other_ends(member)]:
            self.forget(end)

    def bodies(self) -> dict[Entity, tuple[int, ...]]:
        """Each with the numbers of its hidden ends. An avatar may go where it likes."""
        if not self._hidden:
            return {}
        if self._near is None:
            near = (end for hidden in self._hidden.values() for end in _other_ends(hidden))
            self._near = [end for end in near if self._registry.has(end) and not end.whole.player]
        return {e: ends for e in self._near if e.is_dynamic and (ends := self._hidden_ends(e))}

    def _hidden_ends(self, entity: Entity) -> tuple[int, ...]:
        return tuple(end.whole.number for end in _other_ends(entity) if end.number in self._hidden)


def _other_ends(entity: Entity) -> list[Entity]:
    parts = [tag.part for tag in entity.thing.dependants if tag.wanted]
    ends = [tag_of(end) for j in parts if isinstance(j, pymunk.Constraint) for end in (j.a, j.b)]
    return [end.entity for end in ends if end.entity and end.entity.whole is not entity.whole]
