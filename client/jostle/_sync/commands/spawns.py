"""`room.spawn` and `room.despawn`: thin fronts on what `space.add` and `space.remove` do."""

from collections.abc import Iterable
from dataclasses import replace
from random import Random
from typing import Any, get_args

from jostle._authoring import checks
from jostle._authoring.codec import Codec
from jostle._authoring.context import ENGINE
from jostle._authoring.hooks import Hook, Hooks, check_arguments
from jostle._protocol import actions as a
from jostle._protocol import changes as c
from jostle._protocol import ids
from jostle._protocol.level import Policy, Terms
from jostle._sync.changes.births import Births
from jostle._sync.replication.recipes import Recipes
from jostle._sync.replication.spawning import Spawning
from jostle._sync.scene.entity import Entity, Recipe
from jostle._sync.scene.registry import DECOY, number_in
from jostle._sync.scene.scene import Scene
from jostle.errors import UsageError
from jostle.visibility import RuleSet, _describe_set

from .acting import Acting, Named


def terms(ownership: Any, remote: str, visibility: RuleSet | None, tags: Iterable[str]) -> Terms:
    checks.choice(ownership, "ownership", get_args(Policy))
    checks.choice(remote, "remote", ("interpolate", "predict"))
    tags = tuple(sorted(checks.words(tags, "the tags")))
    return Terms(ownership, remote == "predict", _describe_set(visibility), tags)


class SpawnCommands:
    def __init__(
        self,
        scene: Scene,
        hooks: Hooks,
        codec: Codec,
        random: Random,
        recipes: Recipes,
        spawning: Spawning,
        births: Births,
        acting: Acting,
    ) -> None:
        self._scene = scene
        self._hooks = hooks
        self._codec = codec
        self._random = random
        self._recipes = recipes
        self._spawning = spawning
        self._births = births
        self._acting = acting

    def spawn(self, prefab: Hook, shared: Terms, lifetime: str, arguments: dict[str, Any]) -> str:
        acting, name = self._acting, self._hooks.name_of("prefab", prefab)
        if shared.rules is None:
            shared = replace(shared, rules=self._hooks.prefab_rules.get(name))
        checks.choice(lifetime, "lifetime", ("room", "player"))
        check_arguments(prefab, **arguments)
        packed = self._codec.pack(arguments, f"The arguments of {name}")
        if not (context := acting.context()):
            return self._recalled(acting.names.instead(acting.caller, name))
        acting.require_seat("spawn bodies")
        if acting.in_rule and lifetime == "player":
            raise UsageError(
                'What a rule spawns is no player\'s, so it cannot have lifetime="player". '
                "Despawn it in a rule that @game.on_leave calls."
            )
        recipe = Recipe(name, packed, self._random.getrandbits(32), lifetime == "room")
        entity = acting.run(context, self._build, recipe, shared)
        if not acting.in_rule:
            self._spawning.announce(entity)
        return acting.names.given(acting.caller, name, entity.name)

    def _recalled(self, name: str) -> str:
        number = number_in(name)
        if not (thing := number and self._scene.catalog.find((c.BODY, number, 0))):
            return DECOY
        self._scene.registry.expected[name] = thing.entity
        return name

    def _build(self, recipe: Recipe, shared: Terms) -> Entity:
        entity = self._recipes.spawned(self._births.new_number(), recipe, shared, first=True)
        self._acting.run(ENGINE, self._births.begin_built, entity)
        self._acting.recorder.note_effect(entity)
        return entity

    def despawn(self, body: Named) -> None:
        acting, registry = self._acting, self._scene.registry
        name = acting.name(body)
        # In a callback it is a guess as any other, even in a tab whose run does not count.
        context = acting.caller if acting.is_undecided else acting.context()
        if not context or name == DECOY:
            return
        if name not in registry.listed and not acting.in_rule and self._has_gone(name):
            return
        number = acting.number(name)
        entity = registry.by_number.get(number)
        if ids.is_avatar(number) or (entity and entity.is_platform):
            raise UsageError(f"{name!r} is an avatar or a platform, which cannot be despawned.")
        if not entity:
            acting.send(context, a.Despawn(number))
            return
        acting.require_owner(entity, "despawn")
        if acting.in_rule:
            acting.recorder.remove_at_the_end(entity)
        else:
            acting.run(context, acting.recorder.place, (entity.body,), False, None)

    def _has_gone(self, name: Any) -> bool:
        """Two callbacks, or two players, may well remove the same body."""
        names = (entity.name for entity in self._scene.registry.set_up)
        return isinstance(name, str) and (number_in(name) is not None or name in names)
