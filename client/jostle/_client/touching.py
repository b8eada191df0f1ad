"""Taking bodies by touching them."""

from typing import TYPE_CHECKING

import pymunk

from jostle._physics.space import contacts_of

from .entity import Entity

if TYPE_CHECKING:
    from .world import World

# Asking this many bodies for their contacts is cheaper than reading every contact in the space.
_FEW = 6
_IMPACT_VIEWS_PER_SECOND = 0.02


def claim_touched(world: "World", touches: list[tuple[Entity, Entity]]) -> None:
    """After a step: claim each copy that one of this tab's bodies has run into."""
    if world.session.hidden or not world.session.online:
        return
    for toucher, copy in touches:
        takeable = copy.terms.policy in ("touch", "shared") and copy.is_dynamic
        if takeable and not copy.mine and not toucher.attachment:
            impact = is_impact(world, toucher, copy)
            if impact or copy.terms.predicted or world.clock.time >= copy.calm_until:
                world.ownership.claim(copy, "touch", toucher, impact=impact)


def is_impact(world: "World", toucher: Entity, copy: Entity) -> bool:
    return _impulse(toucher, copy) > copy.body.mass * world.span * _IMPACT_VIEWS_PER_SECOND


def _impulse(toucher: Entity, copy: Entity) -> float:
    """How hard they met, if they have only just met."""
    found = [0.0]

    def note(arbiter: pymunk.Arbiter) -> None:
        if arbiter.is_first_contact and arbiter.bodies[1] is copy.body:
            found.append(arbiter.total_impulse.length)

    toucher.body.each_arbiter(note)
    return max(found)


def mixed_contacts(world: "World") -> list[tuple[Entity, Entity]]:
    """Each of this tab's awake bodies that presses on a copy, with that copy."""
    registry, reading = world.registry, world.reading
    mine, entities = registry.mine, registry.by_id
    if not mine or len(mine) == len(entities):
        return []
    if len(mine) <= _FEW:
        own = copies = {id for id, entity in mine.items() if not entity.body.is_sleeping}
    else:
        awake = entities.keys() & reading.ids[: reading.awake]
        own, copies = awake & mine.keys(), awake - mine.keys()
    if min(len(own), len(copies)) <= _FEW:
        few = sorted((entities[id] for id in min(own, copies, key=len)), key=_number)
        pairs = [(entity.id, other.id) for entity in few for other, _ in contacts_of(entity.body)]
    else:
        pairs = world.space.touching_pairs()
    found = [
        (entities[a], entities[b]) if a in mine else (entities[b], entities[a])
        for a, b in pairs
        if (a in mine) != (b in mine) and a in entities and b in entities
    ]
    # An avatar's touch first: it cannot be outrun by losing the body that touched.
    return sorted(found, key=lambda pair: (not pair[0].player, pair[1].number, pair[0].number))


def _number(entity: Entity) -> int:
    return entity.number
