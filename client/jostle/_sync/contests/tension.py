"""Joints between two owners' bodies: which are taut, and which have been torn open."""

from math import inf

import pymunk
from pymunk import Vec2d

from jostle._physics import tethers
from jostle._protocol.records import STEP
from jostle._sync.net.clock import Clock
from jostle._sync.remote.snapshot_buffer import in_world
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.scene import Scene
from jostle._sync.scene.states import Mode
from jostle._sync.scene.ties import Tie, Ties

from .trail import echo_ticks

# A rope counts as taut with this much slack, and this many steps before it would be. Raising
# either replays its other end sooner.
_TAUT_VIEWS = 0.002
_WARNING_TICKS = 4
# With this much slack, a follower tells its leader not to count on carrying it. Raising it leaves
# larger errors along a rope unmended.
_LOOSE_VIEWS = 0.02
# Beyond the delay there and back. Raising it keeps the ends together for longer after a pull.
_LINGER_TICKS = 9
# How much longer a leader carries its follower, as an error shows only after those delays. Raising
# it mends more of what a pull left wrong, and ties the two together for longer.
_MENDING_TICKS = 90
# A joint that opens by this much in a step has had an end teleported, or was made for ends that
# have since moved. Raising it lets longer jumps yank the other end.
_TORN_VIEWS = 0.05
# Raising it closes a torn joint sooner, and throws its ends harder.
_CLOSING_VIEWS_PER_SECOND = 0.1


class Tension:
    def __init__(self, scene: Scene, clock: Clock, ties: Ties) -> None:
        self._scene = scene
        self._clock = clock
        self._ties = ties
        self.crossing: list[Tie] = []
        """The ties of every web that has both a copy and something that is simulated here."""
        self._taut_until: dict[Tie, int] = {}
        self.loaded: dict[pymunk.Constraint, int] = {}
        """Joints that have pulled lately, each with the tick until which that counts."""
        self.slack: set[Entity] = set()
        """This tab's bodies that are in a live web, and well within the length of each rope."""
        self._openings: dict[pymunk.Constraint, float] = {}
        self.torn: dict[pymunk.Constraint, int] = {}
        """Each with the tick until which the other end may yet be teleported after the first."""

    def sense(self) -> list[Tie]:
        """After a step: the ties of each web in which force passes, or has lately.

        Its slack ropes count too. A pull runs down a line of them, and a tab that waited for it
        would start from snapshots that each have a different delay.
        """
        tick, self.crossing = self._clock.tick, []
        if not (self._ties.webs or self._taut_until or self.loaded or self.slack):
            return []
        live: list[Tie] = []
        before, self._taut_until = self._taut_until, {}
        for wholes, all_ties in self._ties.webs:
            own = sum([whole.mine for whole in wholes])
            if own == len(wholes) or not (own or Mode.REPLAYED in [w.mode for w in wholes]):
                continue
            ties = [tie for tie in all_ties if tie.can_pull]
            self.crossing += ties
            until = max((before.get(tie, 0) for tie in ties), default=0)
            if any(map(self._is_taut, ties)):
                until = tick + max(echo_ticks(w, self._clock) for w in wholes) + _LINGER_TICKS
            if until >= tick:
                self._taut_until |= dict.fromkeys(ties, until)
                live += ties
        self.loaded = {joint: end for joint, end in self.loaded.items() if end >= tick}
        for tie in live:
            if tie.joint and tie.joint.impulse > tie.a.body.mass * self._scene.quantum:
                self.loaded[tie.joint] = self._taut_until[tie] + _MENDING_TICKS
        if live or self.slack:
            tight = {end for tie in live if not self._hangs_loose(tie) for end in (tie.a, tie.b)}
            self.slack = {end for tie in live for end in (tie.a, tie.b) if end.mine} - tight
        return live

    def _hangs_loose(self, tie: Tie) -> bool:
        joint = tie.joint
        if not isinstance(joint, pymunk.SlideJoint):
            return False
        return tethers.slack(joint, tethers.span(joint).length) > self._scene.span * _LOOSE_VIEWS

    def _is_taut(self, tie: Tie) -> bool:
        """Here, or once a replayed end has gone back to its snapshots."""
        joint = tie.joint
        if not isinstance(joint, pymunk.SlideJoint):
            return True
        span = tethers.span(joint)
        spans = (span, span + _lag(tie.b) - _lag(tie.a))
        speed = abs((joint.b.velocity - joint.a.velocity).dot(span.normalized()))
        margin = self._scene.span * _TAUT_VIEWS + speed * _WARNING_TICKS * STEP
        return any(tethers.slack(joint, each.length) < margin for each in spans)

    def tear(self, whole: Entity) -> None:
        """It has been put somewhere at once, which may have opened its joints."""
        for a, b, joint in self.crossing:
            if joint and whole in (a, b):
                self.torn.setdefault(joint, 0)

    def limits(self) -> dict[pymunk.Constraint, tuple[float, float]]:
        """Before a step: the most force, and speed of closing, for each joint that is torn open.

        pymunk closes a joint with real velocity, which would fling both ends.
        """
        if not (self.crossing or self._openings):
            return {}
        tick, span, before = self._clock.tick, self._scene.span, self._openings
        self._openings = {}
        for tie in self.crossing:
            if tie.joint and (tie.a.owner != tie.b.owner):
                opening = self._openings[tie.joint] = tethers.opening(tie.joint)
                if opening - before.get(tie.joint, 0) > span * _TORN_VIEWS:
                    self.torn.setdefault(tie.joint, tick + self._patience(tie))
        self.torn = {
            joint: until
            for joint, until in self.torn.items()
            if self._openings.get(joint, 0) > span * _TAUT_VIEWS
        }
        closing = span * _CLOSING_VIEWS_PER_SECOND
        return {joint: (0 if tick < until else inf, closing) for joint, until in self.torn.items()}

    def _patience(self, tie: Tie) -> int:
        return max(echo_ticks(end, self._clock) for end in (tie.a, tie.b)) + _LINGER_TICKS


def _lag(whole: Entity) -> Vec2d:
    """The way from a replayed body to its snapshots."""
    if whole.mode is Mode.REPLAYED and whole.track.last:
        return Vec2d(*in_world(whole.track.last)[1:3]) - whole.body.position
    return Vec2d.zero()
