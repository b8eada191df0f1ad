"""Running a game's set-up, and describing what it built for the relay."""

import random
from typing import NamedTuple

from jostle._authoring.context import ENGINE, Context, Role
from jostle._authoring.runner import Runner
from jostle._authoring.seeding import seeded
from jostle._authoring.watchdog import SET_UP_SECONDS, watchdog
from jostle._physics import geometry
from jostle._protocol.changes import SCENERY, SHAPE
from jostle._protocol.level import Level, Listing
from jostle._protocol.records import MOTION
from jostle._sync.authority.suspension import Suspension
from jostle._sync.platforms.motion import Platforms
from jostle._sync.scene.building import Builder
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.registry import check_body
from jostle._sync.scene.scene import Scene
from jostle._sync.scene.things import Thing
from jostle.game import Game
from jostle.visibility import _describe_set


class Seeds(NamedTuple):
    """What set-up's `random` is seeded with: at first, and again after so many additions."""

    first: int = 0
    then: int = 0
    after: int = -1


class Built(NamedTuple):
    level: Level
    drew: bool
    """Whether set-up drew on `random`."""
    scenery_end: int
    """How many things it had added when it added the last of the scenery."""


def _set_up(scene: Scene, runner: Runner, builder: Builder, seeds: Seeds) -> tuple[bool, int]:
    added: list[Thing] = []

    def note(thing: Thing) -> None:
        added.append(thing)
        if len(added) == seeds.after:
            random.seed(seeds.then)

    def run() -> None:
        if hook := runner.hooks.setup:
            runner.run(Context(Role.SET_UP), hook, runner.room, scene.space)

    builder.on_adding = note
    with seeded(seeds.then if seeds.after == 0 else seeds.first), watchdog.allowing(SET_UP_SECONDS):
        state = random.getstate()
        runner.run(ENGINE, builder.set_up, run)
        drew = random.getstate() != state
    builder.on_adding = None
    scenery = (
        n for n, each in enumerate(added, 1) if each.ref and each.ref[:2] == (SHAPE, SCENERY)
    )
    return drew, max(scenery, default=0)


def build_level(
    game: Game,
    scene: Scene,
    runner: Runner,
    builder: Builder,
    platforms: Platforms,
    suspension: Suspension,
    seeds: Seeds,
) -> Built:
    drew, scenery_end = _set_up(scene, runner, builder, seeds)
    scene.space.take_reading()
    entities = scene.registry.set_up
    has_rules = bool(game.visibility or any(entity.terms.rules for entity in entities))
    scene.may_hide = has_rules or any(runner.hooks.prefab_rules.values())

    def listing(entity: Entity) -> Listing:
        check_body(entity)
        scene.enrol(entity)
        return Listing(
            entity.name,
            geometry.digest(entity.body.shapes, scene.quantum),
            MOTION.pack(*entity.motion()),
            entity.terms,
            entity.is_platform,
            platforms.route(entity),
            suspension.first_supports(entity) if has_rules else (),
        )

    level = Level(
        scene.quantum,
        scene.registry.scenery_digest(scene.quantum),
        tuple(map(listing, entities)),
        runner.hooks.avatar is not None,
        game.seats,
        game.spectators,
        tuple(runner.hooks.periods.items()),
        _describe_set(game.visibility),
        game.bandwidth,
        game.send_rate,
        game.computers,
        seeds.first,
    )
    return Built(level, drew, scenery_end)
