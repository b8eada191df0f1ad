"""Finding the collisions that `@game.hit` asks for, and reporting each from one tab."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import pymunk
from pymunk import Vec2d

from jostle._authoring.codec import Codec
from jostle._authoring.hooks import Hooks, takes_contact
from jostle._physics.tags import tag_of
from jostle._protocol.actions import Call
from jostle._sync.net.session import Session
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.scene import Scene
from jostle._sync.scene.states import Mode

from .judging import Part, is_witness, part_in

Pair = tuple[Entity | None, Entity | None]


@dataclass(slots=True, eq=False)
class Hit:
    rule: str
    pair: Pair
    epochs: tuple[int, ...]
    contact: list[Vec2d] | None
    """The fields of a `Contact`, if the rule takes one."""

    @property
    def bodies(self) -> list[Entity]:
        return [entity for entity in self.pair if entity]


class Hits:
    def __init__(
        self,
        scene: Scene,
        session: Session,
        hooks: Hooks,
        codec: Codec,
        found: Callable[[Hit, pymunk.Arbiter], None],
    ) -> None:
        self._session = session
        self._codec = codec
        self._found = found
        self._unsolved: dict[tuple[str, frozenset[pymunk.Shape]], tuple[Hit, pymunk.Shape]] = {}
        for rule, types in hooks.hits.items():
            detailed = takes_contact(hooks.named["rule"][rule])
            scene.space.callbacks.watch(types, "begin", partial(self._began, rule, detailed))
            if detailed:
                scene.space.callbacks.watch(types, "post_solve", partial(self._solved, rule))

    def _began(self, rule: str, detailed: bool, arbiter: pymunk.Arbiter) -> None:
        if not arbiter.process_collision:
            return
        first, second = (e and e.whole for e in (tag_of(body).entity for body in arbiter.bodies))
        epochs = tuple(entity.epoch if entity else 0 for entity in (first, second))
        hit = Hit(rule, (first, second), epochs, _contact(arbiter) if detailed else None)
        if detailed:
            self._unsolved.setdefault((rule, frozenset(arbiter.shapes)), (hit, arbiter.shapes[0]))
        self._found(hit, arbiter)

    def _solved(self, rule: str, arbiter: pymunk.Arbiter) -> None:
        if self._unsolved and (
            found := self._unsolved.pop((rule, frozenset(arbiter.shapes)), None)
        ):
            hit, first = found
            if hit.contact:
                hit.contact[2] = arbiter.total_impulse * (1 if arbiter.shapes[0] is first else -1)

    def after_step(self) -> None:
        self._unsolved.clear()

    def send(self, hit: Hit) -> None:
        names = tuple(entity.name if entity else None for entity in hit.pair)
        arguments = self._codec.pack((*names, *[hit.contact] * bool(hit.contact)), "A hit")
        numbers = [entity.number if entity else -1 for entity in hit.pair]
        (low, old), (high, new) = sorted(zip(numbers, hit.epochs, strict=True))
        self._session.do(Call(hit.rule, arguments, hit=(low, high), epochs=(old, new)))


def _contact(arbiter: pymunk.Arbiter) -> list[Vec2d]:
    (a, b), points = arbiter.bodies, arbiter.contact_point_set.points
    middles = [(each.point_a + each.point_b) / 2 for each in points] or [a.position]
    point = sum(middles, Vec2d.zero()) / len(middles)
    return [point, arbiter.normal, Vec2d.zero(), a.velocity - b.velocity]


class OwnersHits:
    """In the default mode, a hit is reported in the step that finds it, by the tab that judges."""

    def __init__(self, scene: Scene, session: Session, hooks: Hooks, codec: Codec) -> None:
        self._scene = scene
        self._clock = session.clock
        self._hits = Hits(scene, session, hooks, codec, self._found)
        self._fresh: dict[tuple[str, Pair], tuple[Hit, Part]] = {}
        self._unreported: dict[Entity, dict[tuple[str, Pair], tuple[Hit, Part]]] = {}
        self._despawned: set[Entity] = set()
        scene.modes.entered[Mode.SIMULATED].connect(self._adopted)

    def _found(self, hit: Hit, arbiter: pymunk.Arbiter) -> None:
        first, second = hit.pair
        if self._scene.handovers.explains(arbiter, begins=True):
            return
        # Between two shapes of one type, pymunk calls back once from each side.
        if (hit.rule, (second, first)) not in self._fresh:
            part = part_in(self._scene.span, arbiter, first, second)
            self._fresh.setdefault((hit.rule, hit.pair), (hit, part))

    def despawned(self, entity: Entity) -> None:
        """A body that this tab's own callback removes as it hits has still hit."""
        self._despawned.add(entity)

    def _adopted(self, entity: Entity) -> None:
        """What it ran into after its owner fell silent is the new owner's to report."""
        unreported = self._unreported.pop(entity, {})
        if not entity.track.is_rewound:
            self._fresh |= unreported

    def report(self) -> None:
        if not (self._fresh or self._unreported or self._despawned):
            return
        self._hits.after_step()
        self._unreported = {e: hits for e, hits in self._unreported.items() if e.track.coasted}
        fresh, self._fresh = self._fresh, {}
        despawned, self._despawned = self._despawned, set()
        for key, (hit, part) in fresh.items():
            bodies = hit.bodies
            if any(entity.settling > self._clock.tick for entity in bodies):
                continue
            taken = part is Part.WAS_RUN_INTO and all(entity.mine for entity in bodies)
            judges = (part is Part.STRUCK or taken) and is_witness(bodies)
            if judges or not despawned.isdisjoint(bodies):
                self._hits.send(hit)
            for entity in bodies:
                if entity.mine:
                    # With the hit in its snapshots, no later owner takes it for unreported.
                    self._scene.dirty.mark(entity)
                elif entity.track.coasted:
                    self._unreported.setdefault(entity, {})[key] = (hit, Part.STRUCK)
