"""Running a game's set-up, and describing what it built for the relay."""

from jostle._authoring.runner import Runner
from jostle._physics import geometry
from jostle._protocol.level import Level, Listing
from jostle._protocol.records import MOTION
from jostle._sync.authority.suspension import Suspension
from jostle._sync.platforms.motion import Platforms
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.joints import SET_UP
from jostle._sync.scene.registry import check_body
from jostle._sync.scene.scene import Scene
from jostle.game import Game
from jostle.visibility import _describe_set


def build_level(
    game: Game, scene: Scene, runner: Runner, platforms: Platforms, suspension: Suspension
) -> Level:
    scene.joints.begin_building(SET_UP)
    with scene.space.recording() as built:
        runner.set_up(scene.space)
    scene.joints.end_building(built)
    scene.space.take_reading()
    entities = scene.registry.set_up
    has_rules = game.visibility or any(entity.terms.rules for entity in entities)

    def listing(entity: Entity) -> Listing:
        check_body(entity)
        entity.traits = entity.first_traits = entity.read_traits()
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

    return Level(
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
    )
