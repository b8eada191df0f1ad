"""Dragging in a predicted room. A hand is part of its player's input, and pulls in every tab."""

from math import inf

import pymunk

from jostle._protocol import messages as m
from jostle._protocol.changes import PRESENCE
from jostle._protocol.schema import MAX_FLOAT
from jostle._sync.contests.hands import SPIN_KEPT_PER_STEP, Hands
from jostle._sync.net.session import Session
from jostle._sync.scene.scene import Scene
from jostle._sync.scene.things import Reach

from .inputs import Grip, Inputs
from .journal import Journal
from .ticks import HISTORY


class TimedHands(Hands):
    def __init__(self, scene: Scene, session: Session, inputs: Inputs, journal: Journal) -> None:
        super().__init__(scene, session)
        self._journal = journal
        self._inputs = inputs
        self._own: m.Hand | None = None
        self._tied: dict[tuple[int, pymunk.Body], tuple[pymunk.PivotJoint, int]] = {}
        """Each joint and its last tick, for as long as a rewind may put it back in the space."""

    def put(self, hand: m.Hand) -> None:
        self._own = hand

    def tell(self, hand: m.Hand | None) -> None:
        """It goes with the rest of the input."""

    def _want(self, joint: pymunk.Constraint, wanted: bool) -> None:
        thing = self._scene.catalog.thing(joint)
        thing.reach = Reach.DECORATION
        self._journal.write({(thing, PRESENCE): wanted})

    def pull(self) -> None:
        """Not until the input is fixed."""

    def grip(self, target: tuple[float, float]) -> Grip | None:
        hand = self._own
        if not hand or hand.body is None:
            return None
        force = hand.max_force if hand.max_force < MAX_FLOAT / 2 else None
        return Grip(hand.body, hand.anchor, target, force)

    def pull_at(self, tick: int) -> None:
        space, pulling = self._scene.space, []
        for player, log in sorted(self._inputs.items()):
            grip = log.at(tick).grip
            entity = grip and self._scene.registry.by_number.get(grip.body)
            if not (grip and entity and entity.is_dynamic and entity.body.space):
                continue
            if entity.whole.player or entity.attachment:
                continue
            joint, last = self._tied.get((player, entity.body)) or (self._tie(entity), tick)
            self._tied[player, entity.body] = (joint, max(last, tick))
            if joint not in space.constraints:
                self._want(joint, True)
            joint.a.position, joint.anchor_b = grip.target, grip.anchor
            joint.max_force = inf if grip.force is None else grip.force
            pulling.append(joint)
        for key, (joint, last) in list(self._tied.items()):
            if joint not in pulling and joint in space.constraints:
                self._want(joint, False)
                self._tied[key] = (joint, tick)
            elif abs(tick - last) > 2 * HISTORY:
                del self._tied[key]
        for body in {joint.b for joint in pulling}:
            body.angular_velocity *= SPIN_KEPT_PER_STEP
