"""Carrying on from where another tab has left a body, which has counted its collisions so far."""

from jostle._physics import motion
from jostle._protocol.records import Motion
from jostle._sync.scene.entity import Entity, Handover
from jostle._sync.scene.scene import Scene


def take_over(scene: Scene, entity: Entity, start: Motion, first_tick: int) -> Handover:
    scene.move(entity, start)
    body = entity.body
    met = [each.shape for shape in body.shapes for each in scene.space.shape_query(shape)]
    overlapped = frozenset(shape for shape in met if shape.body is not body)
    if overlapped:
        # pymunk moves a body before it looks for contacts, and ends only those that it has found.
        scene.move(entity, motion.shifted(start, -1))
    return Handover(first_tick, overlapped)
