"""Copies that hit scenery on local physics, without their owner's word.

pymunk lets a fast body sink in by up to a step's travel, and pushes it out afterwards. How deep
depends on where in a step it arrives, so a copy may sink far where the owner's body hardly did.
"""

from math import hypot

import pymunk

from jostle._physics.internals import depth_of, is_dynamic, other_body
from jostle._protocol.records import STEP
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.scene import Scene

from .snapshot_buffer import in_world

# Raising it shows more of each landing as it is simulated.
_SHOWN_DEPTH_VIEWS = 1 / 200
# Raising it softens the landings of a larger crowd, in a slower step.
_MAX_COPIES = 32


def may_sink(scene: Scene) -> list[Entity]:
    """Before a step: the copies that are fast enough to go in further than is shown."""
    reading, fast = scene.space.reading, scene.span * _SHOWN_DEPTH_VIEWS / STEP
    speeds = map(hypot, reading.motions[3::6], reading.motions[4::6])
    ids = [
        id for id, speed in zip(reading.ids[: reading.awake], speeds, strict=False) if speed > fast
    ]
    return [entity for entity in map(scene.registry.by_id.get, ids) if entity and not entity.mine]


def soften_landings(scene: Scene, copies: list[Entity]) -> None:
    """After a step. Only their pictures are moved."""
    for entity in copies if len(copies) <= _MAX_COPIES else ():
        if entity.is_dynamic and not (entity.attachment or entity.mine or entity.body.is_sleeping):
            entity.body.each_arbiter(_lift, scene, entity)


def _lift(arbiter: pymunk.Arbiter, scene: Scene, entity: Entity) -> None:
    excess = depth_of(arbiter) - scene.span * _SHOWN_DEPTH_VIEWS
    if excess > 0 and not is_dynamic(other_body(arbiter)):
        if word := entity.track.last:  # Its owner may have it just as deep.
            excess = min(excess, entity.body.position.get_distance(in_world(word)[1:3]))
        scene.smoothing.lift(entity, -arbiter.normal, excess)
