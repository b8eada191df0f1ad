"""Dragging in a predicted room. A hand is part of its player's input, and pulls in every tab."""

import pymunk

from jostle._protocol import messages as m
from jostle._protocol.changes import PRESENCE
from jostle._protocol.schema import MAX_FLOAT
from jostle._sync.contests.hands import Hands
from jostle._sync.net.session import Session
from jostle._sync.scene.scene import Scene
from jostle._sync.scene.things import Reach

from .inputs import Grip, Inputs
from .journal import Journal
from .ticks import HISTORY


class TimedHands(Hands):
    _KEPT_TICKS = 2 * HISTORY

    def __init__(self, scene: Scene, session: Session, inputs: Inputs, journal: Journal) -> None:
        super().__init__(scene, session)
        self._journal = journal
        self._inputs = inputs
        self._own: m.Hand | None = None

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
        grips = [(player, log.at(tick).grip) for player, log in sorted(self._inputs.items())]
        self._pull([grip.as_hand(player) for player, grip in grips if grip], tick)
