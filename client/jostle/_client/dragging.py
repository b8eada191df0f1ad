"""Picking bodies up with the pointer."""

from typing import TYPE_CHECKING

import pymunk

from jostle._protocol.records import STEPS_PER_SECOND

from .entity import Entity

if TYPE_CHECKING:
    from .world import World

_REACH_VIEWS = 0.012
_ACCELERATION_VIEWS = 12
_TOP_SPEED_VIEWS = 1.1
_CLOSING_PER_STEP = 0.25
_SPIN_KEPT_PER_STEP = 0.92


class Dragging:
    def __init__(self, world: "World") -> None:
        self.world = world
        self.wanted = False
        """The game has asked for dragging in this step."""
        self._hand = pymunk.Body(body_type=pymunk.Body.KINEMATIC)
        self._entity: Entity | None = None
        self._anchor = pymunk.Vec2d.zero()
        self._joint: pymunk.PivotJoint | None = None

    def drag(self, max_force: float | None) -> str | None:
        world, input = self.world, self.world.client.input
        if input.pressed_at and not self.wanted:
            self.let_go()
            self._pick(input.pressed_at)
        self.wanted = True
        entity = self._entity
        if not (entity and input.hands.now.pointer_down and entity in world.ownership.holding):
            self.let_go()
            return None
        self._hand.position = input.hands.now.pointer
        body = entity.body
        if entity.mine and entity.is_dynamic:
            joint = self._joint or self._tie(body)
            usual = body.mass * world.span * _ACCELERATION_VIEWS
            joint.max_force = usual if max_force is None else max_force
            body.angular_velocity *= _SPIN_KEPT_PER_STEP
        elif entity.mine:
            body.position += self._hand.position - body.local_to_world(self._anchor)
        return entity.name

    def _pick(self, point: tuple[float, float]) -> None:
        world = self.world
        near = world.space.point_query(point, world.span * _REACH_VIEWS, pymunk.ShapeFilter())
        for hit in sorted(near, key=lambda hit: hit.distance):
            entity = world.registry.of(hit.shape.body) if hit.shape.body else None
            if not entity or entity.player or entity.is_platform or entity.attachment:
                continue
            if entity.is_dynamic or entity.terms.policy == "shared":
                self._entity = entity
                self._anchor = entity.body.world_to_local(point if hit.distance < 0 else hit.point)
                world.ownership.claim(entity, "grab")
                return

    def _tie(self, body: pymunk.Body) -> pymunk.PivotJoint:
        # The joint's correction is real velocity, so letting go in mid-swing is a throw.
        joint = self._joint = pymunk.PivotJoint(self._hand, body, (0, 0), self._anchor)
        joint.error_bias = (1 - _CLOSING_PER_STEP) ** STEPS_PER_SECOND
        joint.max_bias = self.world.span * _TOP_SPEED_VIEWS
        joint.hidden = True
        self.world.space.add(joint)
        return joint

    def before_step(self) -> None:
        if not self.wanted:
            self.let_go()
        self.wanted = False

    def let_go(self) -> None:
        if self._joint and self._joint in self.world.space.constraints:
            self.world.space.remove(self._joint)
        if self._entity:
            self.world.ownership.release(self._entity)
        self._entity = self._joint = None
