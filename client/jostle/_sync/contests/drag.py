"""Picking bodies up with the pointer."""

import pymunk

from jostle._authoring.input import Input
from jostle._physics import motion
from jostle._protocol import messages as m
from jostle._protocol.schema import MAX_FLOAT
from jostle._sync.authority.islands import island
from jostle._sync.authority.ownership import Ownership
from jostle._sync.net.session import Session
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.scene import Scene

from .hands import Hands

# Raising it picks up bodies further from the pointer.
_REACH_VIEWS = 0.012
# In views a second squared. Raising it makes the hand stronger, whatever it holds.
_ACCELERATION_VIEWS = 12


class Drag:
    def __init__(
        self, scene: Scene, session: Session, input: Input, ownership: Ownership, hands: Hands
    ) -> None:
        self._scene = scene
        self._session = session
        self._input = input
        self._ownership = ownership
        self.hands = hands
        self.wanted = False
        """The game has asked for dragging in this step."""
        self._entity: Entity | None = None
        self._anchor = (0.0, 0.0)
        self._may_grab = False
        """It has yet to ask for the body, since picking it or since another held it."""
        scene.removed.connect(self._forget)

    def drag(self, max_force: float | None, together: bool) -> str | None:
        input = self._input
        if input.pressed_at and not self.wanted:
            self.let_go()
            self._pick(input.pressed_at)
        self.wanted = True
        entity, target = self._entity, input.hands.now.pointer
        helping = bool(entity and together and self._is_held_by_another(entity))
        if entity and self._may_grab and input.hands.now.pointer_down and not helping:
            self._ownership.claim(entity, "grab")
        self._may_grab = helping
        holding = entity and entity.whole in self._ownership.holding
        if not (entity and input.hands.now.pointer_down and (holding or helping)):
            self.let_go()
            return None
        body = entity.body
        if entity.is_dynamic:
            if max_force is None:
                max_force = body.mass * self._scene.span * _ACCELERATION_VIEWS
            force, round = min(max_force, MAX_FLOAT), self._session.identity.round
            hand = m.Hand(self._session.me, entity.number, self._anchor, target, force, round)
            self.hands.put(hand)
            self.hands.tell(hand if helping else None)
        elif entity.mine:
            before, shift = entity.motion(), target - body.local_to_world(self._anchor)
            if shift.length:
                entity.put(motion.displaced(before, (0, *shift)))
                self._scene.moved_by_hand(entity, before)
        return entity.name

    def _is_held_by_another(self, entity: Entity) -> bool:
        if entity.mine or not entity.is_dynamic or entity.terms.policy == "fixed":
            return False
        group = [entity] if entity.held else island(self._scene.registry, entity, "grab")
        return any(each.held and not each.mine for each in group)

    def _pick(self, point: tuple[float, float]) -> None:
        space = self._scene.space
        near = space.point_query(point, self._scene.span * _REACH_VIEWS, pymunk.ShapeFilter())
        order = {shape: place for place, shape in enumerate(space.shapes)} if near else {}

        def depth(hit: pymunk.PointQueryInfo) -> tuple[float, ...]:
            """Of those under the pointer, the one that is painted last comes first."""
            hidden = getattr(hit.shape, "hidden", False)
            return max(0, hit.distance), hidden, hit.shape.sensor, -order[hit.shape]

        for hit in sorted(near, key=depth):
            entity = self._scene.registry.of(hit.shape.body) if hit.shape.body else None
            if not entity or entity.whole.player or entity.is_platform or entity.attachment:
                continue
            if entity.is_dynamic or entity.terms.policy == "shared":
                x, y = entity.body.world_to_local(point if hit.distance < 0 else hit.point)
                self._entity, self._anchor, self._may_grab = entity, (x, y), True
                return

    def before_step(self) -> None:
        if not self.wanted:
            self.let_go()
        self.wanted = False
        self.hands.pull()

    def let_go(self) -> None:
        if self._entity:
            self.hands.put(m.Hand(self._session.me))
            self.hands.tell(None)
            self._ownership.release(self._entity.whole)
        self._entity = None

    def _forget(self, entity: Entity) -> None:
        if entity is self._entity:
            self.let_go()
