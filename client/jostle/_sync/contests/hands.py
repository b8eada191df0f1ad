"""Pointers that pull on bodies. A hand is input: whoever simulates the body runs a joint for it."""

from collections.abc import Iterable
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
_SPIN_KEPT_PER_STEP = 0.92
# A hand that is not heard of for this long has let go. Raising it rides out longer stalls.
HAND_TICKS = 60


class Hands:
    _KEPT_TICKS = 0
    """For how long a joint that has let go may be wanted again."""

    def __init__(self, scene: Scene, session: Session) -> None:
        self._scene = scene
        self._session = session
        self._clock = session.clock
        self._told: tuple[m.Hand, int] | None = None
        """This player's hand as the other tabs have it, and since which tick."""
        self._hands: dict[int, tuple[m.Hand, int]] = {}
        """By player, with the tick at which it was last heard of."""
        self._joints: dict[tuple[int, pymunk.Body], tuple[pymunk.PivotJoint, int]] = {}
        """By player and body, each with the last tick at which it pulled."""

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
        if self._hands or self._joints:
            tick = self._clock.tick
            self._hands = {id: at for id, at in self._hands.items() if at[1] > tick - HAND_TICKS}
            hands = [(hand, self._held_by(hand)) for hand, _ in self._hands.values()]
            self._pull([hand for hand, entity in hands if entity and entity.mine], tick)

    def _pull(self, hands: Iterable[m.Hand], tick: int) -> None:
        space, pulling = self._scene.space, []
        for hand in hands:
            entity = self._held_by(hand)
            if not (entity and entity.is_dynamic and entity.body.space):
                continue
            if entity.whole.player or entity.attachment:
                continue
            key = (hand.player, entity.body)
            joint, last = self._joints.get(key) or (self._tie(entity), tick)
            self._joints[key] = (joint, max(last, tick))
            if joint not in space.constraints:
                self._want(joint, True)
            joint.a.position, joint.anchor_b = hand.target, hand.anchor
            joint.max_force = hand.max_force if hand.max_force < MAX_FLOAT / 2 else inf
            pulling.append(joint)
        for key, (joint, last) in list(self._joints.items()):
            if joint not in pulling and joint in space.constraints:
                self._want(joint, False)
                self._joints[key] = (joint, last := tick)
            if joint not in pulling and abs(tick - last) >= self._KEPT_TICKS:
                del self._joints[key]
        for body in {joint.b for joint in pulling}:
            body.angular_velocity *= _SPIN_KEPT_PER_STEP

    def _held_by(self, hand: m.Hand) -> Entity | None:
        return None if hand.body is None else self._scene.registry.by_number.get(hand.body)

    def _want(self, joint: pymunk.Constraint, wanted: bool) -> None:
        (self._scene.space.add if wanted else self._scene.space.remove)(joint)

    def _tie(self, entity: Entity) -> pymunk.PivotJoint:
        # The joint's correction is real velocity, so letting go in mid-swing is a throw.
        pointer = pymunk.Body(body_type=pymunk.Body.KINEMATIC)
        joint = pymunk.PivotJoint(pointer, entity.body, (0, 0), (0, 0))
        joint.error_bias = (1 - _CLOSING_PER_STEP) ** STEPS_PER_SECOND
        joint.max_bias = self._scene.span * _TOP_SPEED_VIEWS
        joint.hidden = True
        return joint
