"""Reporting collisions, so that `@game.hit` counts each once in the room."""

from functools import partial
from typing import TYPE_CHECKING

import pymunk

from jostle._protocol.actions import Call

from .entity import Entity

if TYPE_CHECKING:
    from .world import World

_Hit = tuple[str, Entity | None, Entity | None]


class Hits:
    """A tab reports the hits of the bodies that it simulates. The relay drops echoes."""

    def __init__(self, world: "World") -> None:
        self.world = world
        self._fresh: dict[_Hit, None] = {}
        self._unreported: dict[Entity, dict[_Hit, None]] = {}
        self._despawned: dict[pymunk.Body, Entity] = {}
        for rule, types in world.hooks.hits.items():
            world.space.watch(*types, partial(self._began, rule))

    def _began(self, rule: str, arbiter: pymunk.Arbiter, *_: object) -> None:
        if arbiter.process_collision:
            first, second = (
                self.world.registry.of(body) or self._despawned.get(body) for body in arbiter.bodies
            )
            # Between two shapes of one type, pymunk calls back once from each side.
            if (rule, second, first) not in self._fresh:
                self._fresh[rule, first, second] = None

    def despawned(self, entity: Entity) -> None:
        """A body that the game's own callback removes as it hits has still hit."""
        self._despawned[entity.body] = entity

    def adopted(self, entity: Entity) -> None:
        """What it ran into after its owner fell silent is the new owner's to report."""
        self._fresh |= self._unreported.pop(entity, {})

    def report(self) -> None:
        world = self.world
        self._unreported = {e: hits for e, hits in self._unreported.items() if e.track.coasted}
        fresh, self._fresh = self._fresh, {}
        despawned, self._despawned = self._despawned, {}
        for hit in fresh:
            rule, *pair = hit
            bodies = [entity for entity in pair if entity]
            if any(entity.settling > world.clock.tick for entity in bodies):
                continue
            if _is_witness(bodies) or any(entity.body in despawned for entity in bodies):
                names = tuple(entity.name if entity else None for entity in pair)
                low, high = sorted(entity.number if entity else -1 for entity in pair)
                arguments = world.client.codec.pack(names, "A hit")
                world.session.do(Call(rule, arguments, hit=(low, high)))
            for entity in bodies:
                if entity.mine:
                    # With the hit in its snapshots, no later owner takes it for unreported.
                    world.sending.urgent.setdefault(entity, 0)
                elif entity.track.coasted:
                    self._unreported.setdefault(entity, {})[hit] = None


def _is_witness(bodies: list[Entity]) -> bool:
    """What runs into a body of this tab's that is lying still is its own tab's to report."""
    own = [entity for entity in bodies if entity.mine]
    moving = any(not entity.mine and not entity.track.rest for entity in bodies)
    return bool(own) and not (moving and all(entity.sent.resting for entity in own))
