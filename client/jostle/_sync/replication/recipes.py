"""Building a body that the relay has shown, or that this tab spawns."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from jostle._authoring.codec import Codec, UnreadableError
from jostle._authoring.context import ENGINE, Context, Role
from jostle._authoring.runner import FAILURES, Runner
from jostle._authoring.seeding import seeded
from jostle._protocol import ids
from jostle._protocol import messages as m
from jostle._protocol.actions import PLAIN_BODY
from jostle._protocol.changes import PRESENCE
from jostle._protocol.level import Terms
from jostle._sync.net.roster import Roster
from jostle._sync.net.session import Session
from jostle._sync.scene.aspects import UNFIT
from jostle._sync.scene.building import Builder
from jostle._sync.scene.entity import Entity, Recipe
from jostle._sync.scene.registry import spawned_name, unnamed
from jostle._sync.scene.scene import Scene
from jostle._sync.scene.stand_ins import with_stand_ins

from . import blueprints
from .replica import Replica


class Recipes:
    def __init__(
        self,
        scene: Scene,
        session: Session,
        roster: Roster,
        runner: Runner,
        codecs: tuple[Codec, Codec],
        builder: Builder,
        replica: Replica,
    ) -> None:
        self._scene = scene
        self._session = session
        self._roster = roster
        self._runner = runner
        self._codec, self._attribute_codec = codecs
        self._builder = builder
        self._replica = replica

    def build(self, appear: m.Appear) -> Entity | None:
        """None for a body that this game has no recipe for, which only a faulty peer can cause."""
        number, recipe = appear.body, Recipe(appear.prefab, appear.arguments, appear.seed)
        if not ids.spawner(number):
            return self._of_set_up(number)
        if ids.is_avatar(number):
            return self._avatar(appear)
        if not appear.terms:
            return None
        try:
            return self.spawned(number, recipe, appear.terms)
        except UnreadableError:
            return None
        except KeyError:
            with suppress(*FAILURES):
                return self.spawned(number, recipe, appear.terms, with_dummies=True)
            raise

    def _of_set_up(self, number: int) -> Entity | None:
        registry, scenery = self._scene.registry, self._scene.catalog.scenery
        if 0 <= number < len(registry.set_up):
            entity = registry.set_up[number]
        elif 0 < (index := number - ids.FIRST_SCENERY) < len(scenery) and scenery[index].ref:
            body = scenery[index]
            entity = body.entity or Entity(number, unnamed(number), body.part, Terms())
        else:
            return None
        if entity.number != number:
            return None
        registry.add(entity)
        self._replica.write({(entity.thing, PRESENCE): True}, None)
        self._scene.enrol(entity)
        return entity

    def _avatar(self, appear: m.Appear) -> Entity | None:
        player, hook = self._roster.get(ids.spawner(appear.body)), self._runner.hooks.avatar
        if not (player and player.avatar and hook):
            return None
        function = partial(hook, self._runner.room, self._scene.space, player)
        first = player.id == self._session.me and not appear.record
        recipe = Recipe(seed=appear.seed)
        entity = self._run(appear.body, player.avatar, Terms("fixed"), recipe, function, first)
        player.body = entity.body
        return entity

    def spawned(
        self,
        number: int,
        recipe: Recipe,
        terms: Terms,
        *,
        first: bool = False,
        with_dummies: bool = False,
    ) -> Entity:
        """Built from the bytes even by the `first` tab, so that its body is as everyone's."""
        room, space = self._runner.room, self._scene.space
        function: Callable[[], Any]
        if recipe.prefab == PLAIN_BODY:
            function = partial(self._plain_body, recipe.arguments)
        elif prefab := self._runner.hooks.named["prefab"].get(recipe.prefab):
            function = partial(prefab, room, space, **self._codec.unpack(recipe.arguments, dict))
        else:
            raise UnreadableError
        if with_dummies:
            function = partial(with_stand_ins, self._scene.registry, function)
        return self._run(
            number, spawned_name(recipe.prefab, number), terms, recipe, function, first
        )

    def _plain_body(self, packed: bytes) -> Any:
        try:
            body = blueprints.plain_body(self._attribute_codec.unpack(packed))
        except UNFIT as error:
            raise UnreadableError from error
        self._scene.space.add(body)
        return body

    def _run(
        self,
        number: int,
        name: str,
        terms: Terms,
        recipe: Recipe,
        function: Callable[[], Any],
        first: bool,
    ) -> Entity:
        """What it does to things that were there before counts from the `first` tab to run it."""
        outer = self._runner.context
        context = Context(Role.BUILD, counts=first, within=outer if first else None)

        def build() -> Entity:
            with seeded(recipe.seed):
                entity = self._builder.build(number, name, terms, recipe, function)
            self._runner.run(ENGINE, self._scene.enrol, entity)
            return entity

        return self._runner.run(context, build)
