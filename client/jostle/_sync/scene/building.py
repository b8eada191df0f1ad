"""Running set-up, an avatar function or a prefab, and giving refs to what it made.

Every tab makes the same things in the same order, so nothing is sent.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import pymunk

from jostle._physics.internals import Part
from jostle._physics.tags import making, tag_of
from jostle._protocol import changes as c
from jostle._protocol.level import Terms
from jostle.errors import UsageError

from .aspects import Aspects
from .assembly import assemble
from .catalog import joint_name
from .entity import Entity, Recipe
from .registry import check_body, unnamed
from .scene import Scene
from .things import Reach, Thing


@dataclass(slots=True)
class Site:
    home: int
    made: list[Part]
    added: dict[Thing, None] = field(default_factory=dict)
    declared: list[Thing] = field(default_factory=list)
    """The joints given to `room.add_joint`, which have names."""

    def of_kind(self, kind: type) -> list[Thing]:
        return [thing for thing in self.added if isinstance(thing.part, kind)]


class Builder:
    def __init__(self, scene: Scene, aspects: Aspects) -> None:
        self._scene = scene
        self._catalog = scene.catalog
        self._aspects = aspects
        self.sites: list[Site] = []
        self.on_adding: Callable[[Thing], None] | None = None

    @contextmanager
    def _site(self, home: int) -> Iterator[Site]:
        """If it fails, it leaves nothing behind."""
        with making() as made:
            self.sites.append(site := Site(home, made))
            try:
                yield site
            except BaseException:
                for thing in site.added:
                    self._scene.want(thing, False)
                self._scene.space.arrange(site.added)
                raise
            finally:
                self.sites.pop()

    def added(self, thing: Thing) -> None:
        self.sites[-1].added[thing] = None
        if self.on_adding:
            self.on_adding(thing)

    def declare(self, joint: Thing) -> str:
        site = self.sites[-1]
        site.declared.append(joint)
        return joint_name((c.JOINT, site.home, len(site.declared)))

    def set_up(self, function: Callable[[], None]) -> None:
        scene, catalog, registry = self._scene, self._catalog, self._scene.registry
        with self._site(c.SCENERY) as site:
            function()
        spare = [catalog.thing(each) for each in self._spare(site, pymunk.Body) if each.shapes]
        bodies = [tag_of(scene.space.static_body), *site.of_kind(pymunk.Body), *spare]
        catalog.scenery = bodies
        for thing in bodies:
            moves = thing.wanted and thing.part.body_type != pymunk.Body.STATIC
            if moves and not (thing.entity or _is_local(thing)):
                registry.enlist(unnamed(len(registry.set_up)), thing.part, Terms())
        others = count()
        for index, thing in enumerate(bodies):
            if thing.entity:
                self._name_body(thing, thing.entity.number)
                catalog.by_ref[c.BODY, c.SCENERY, index] = thing
            elif not _is_local(thing):
                catalog.name(thing, (c.BODY, c.SCENERY, index))
                for shape in self._shapes_of(thing):
                    catalog.name(shape, (c.SHAPE, c.SCENERY, next(others)))
        self._finish(site)
        for thing in (*catalog.by_ref.values(),):
            self._aspects.watch(thing)

    def build(
        self, number: int, name: str, terms: Terms, recipe: Recipe, function: Callable[[], Any]
    ) -> Entity:
        scene, catalog = self._scene, self._catalog
        with self._site(number) as site:
            body = function()
            scene.registry.check(body, f"The function that builds {name!r} returned")
            whole = tag_of(body)
            if whole not in site.added or not whole.wanted or _is_local(whole):
                raise UsageError(
                    f"{name!r} is not in the space. Call space.add(body, shape) before "
                    "returning the body."
                )
            entity = Entity(number, name, body, terms, recipe)
            shared = [t.part for t in site.added if t.wanted and not _is_local(t)]
            assemble(entity, shared)
            for member in () if scene.space.busy else entity.members:
                check_body(member)
        for member in entity.members:
            self._name_body(member.thing, member.number)
        places, others = count(1), count(c.OTHER_SHAPES)
        for thing in site.added:
            if thing is not whole:
                thing.leader, whole.dependants[thing] = whole, None
            if thing.reach is Reach.UNDECIDED and not _is_local(thing):
                if isinstance(thing.part, pymunk.Body):
                    catalog.name(thing, (c.BODY, number, next(places)))
                elif isinstance(thing.part, pymunk.Shape):
                    catalog.name(thing, (c.SHAPE, number, next(others)))
        self._finish(site)
        for thing in (*catalog.about[number], *site.added):
            self._aspects.watch(thing)
        scene.registry.add(entity)
        return entity

    def _spare(self, site: Site, kind: Any) -> list[Any]:
        """What was made and never added, which the game may add in play."""
        found = [part for part in site.made if isinstance(part, kind)]
        found = [part for part in found if tag_of(part) not in site.added]
        ends = (lambda p: (p,)) if kind is pymunk.Body else (lambda p: (p.a, p.b))
        ours = (None, self._scene.space)
        return [part for part in found if all(body.space in ours for body in ends(part))]

    def _shapes_of(self, body: Thing) -> list[Thing]:
        shapes = map(self._catalog.thing, body.part.shapes)
        return [shape for shape in shapes if shape.reach is Reach.UNDECIDED]

    def _name_body(self, body: Thing, number: int) -> None:
        self._catalog.name(body, (c.BODY, number, 0))
        for index, shape in enumerate(self._shapes_of(body)):
            self._catalog.name(shape, (c.SHAPE, number, index))

    def _finish(self, site: Site) -> None:
        """Name the joints. All that is left without a ref is decoration."""
        spare = map(self._catalog.thing, self._spare(site, pymunk.Constraint))
        for place, joint in enumerate([*site.of_kind(pymunk.Constraint), *spare], 1):
            dropped = joint in site.added and not joint.wanted and site.home != c.SCENERY
            if not (dropped or _is_local(joint)) and any(end.ref for end in joint.needs):
                index = site.declared.index(joint) + 1 if joint in site.declared else -place
                self._catalog.name(joint, (c.JOINT, site.home, index))
        for thing in site.added:
            if thing.reach is Reach.UNDECIDED:
                thing.reach = Reach.DECORATION
                self._aspects.watch(thing)


def _is_local(thing: Thing) -> bool:
    return any(each.reach in (Reach.DECORATION, Reach.TAB) for each in (thing, *thing.needs))
