"""Pointers that pull on bodies. A hand is input: whoever simulates the body runs a joint for it."""

from math import inf

import pymunk

from jostle._protocol import messages as m
from jostle._protocol.records import STEPS_PER_SECOND, STEPS_PER_SNAPSHOT
from jostle._protocol.schema import MAX_FLOAT
from jostle._sync.net.session import Session
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.scene import Scene

# In views a second. Raising it allows harder throws.
_TOP_SPEED_VIEWS = 1.1
# The share of the way to the pointer. Raising it makes the hand stiffer.
_CLOSING_PER_STEP = 0.25
# Raising it lets a held body swing for longer.
SPIN_KEPT_PER_STEP = 0.92
# A hand that is not heard of for this long has let go. Raising it rides out longer stalls.
HAND_TICKS = 60


class Hands:
    def __init__(self, scene: Scene, session: Session) -> None:
        self._scene = scene
        self._session = session
        self._clock = session.clock
        self._told: tuple[m.Hand, int] | None = None
        """This player's hand as the other tabs have it, and since which tick."""
        self._hands: dict[int, tuple[m.Hand, int]] = {}
        """By player, with the tick at which it was last heard of."""
        self._joints: dict[int, pymunk.PivotJoint] = {}

    def put(self, hand: m.Hand) -> None:
        if hand.body is None:
            self._hands.pop(hand.player, None)
        else:
            self._hands[hand.player] = (hand, self._clock.tick)

    def tell(self, hand: m.Hand | None) -> None:
        """Keep the other tabs up to date on a hand that this one does not simulate."""
        told, tick = self._told, self._clock.tick
        if not hand:
            if told:
                self._session.send(m.Hand(self._session.me))
            self._told = None
        elif not told or tick - told[1] >= (
            HAND_TICKS / 4 if hand == told[0] else STEPS_PER_SNAPSHOT
        ):
            self._session.send(hand)
            self._told = (hand, tick)

    def pull(self) -> None:
        """Before a step: keep a joint for each hand on a body that this tab simulates."""
        if not (self._hands or self._joints):
            return
        space, oldest = self._scene.space, self._clock.tick - HAND_TICKS
        self._hands = {id: heard for id, heard in self._hands.items() if heard[1] > oldest}
        earlier, self._joints = self._joints, {}
        for player, (hand, _) in self._hands.items():
            entity = self._scene.registry.by_number.get(-1 if hand.body is None else hand.body)
            if entity and entity.mine and entity.is_dynamic and not entity.whole.player:
                joint = earlier.get(player)
                if joint and joint.b is entity.body and joint in space.constraints:
                    del earlier[player]
                else:
                    space.add(joint := self._tie(entity))
                joint.a.position, joint.anchor_b = hand.target, hand.anchor
                joint.max_force = hand.max_force if hand.max_force < MAX_FLOAT else inf
                self._joints[player] = joint
        for joint in earlier.values():
            space.remove(joint)
        for body in {joint.b for joint in self._joints.values()}:
            body.angular_velocity *= SPIN_KEPT_PER_STEP

    def _tie(self, entity: Entity) -> pymunk.PivotJoint:
        # The joint's correction is real velocity, so letting go in mid-swing is a throw.
        pointer = pymunk.Body(body_type=pymunk.Body.KINEMATIC)
        joint = pymunk.PivotJoint(pointer, entity.body, (0, 0), (0, 0))
        joint.error_bias = (1 - _CLOSING_PER_STEP) ** STEPS_PER_SECOND
        joint.max_bias = self._scene.span * _TOP_SPEED_VIEWS
        joint.hidden = True
        return joint
