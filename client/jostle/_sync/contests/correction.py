"""Bringing replayed bodies back to where their owners have them.

A correction moves a whole with all its parts, adds no speed, and stops at whatever it
touches. Along a taut joint or a contact it is the leader's word that counts: the follower is
carried with it, even in the follower's own tab.
"""

from dataclasses import dataclass

import pymunk
from pymunk import Vec2d

from jostle._physics import motion, tethers
from jostle._protocol.records import SLACK
from jostle._sync.scene.contacts import Contacts, facing, goes_with
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.scene import Scene
from jostle._sync.scene.states import Mode

from .clearance import Clearance, is_dynamic, moved
from .influences import Influence
from .input_replay import InputReplay, Lead
from .tension import Tension

# The share of the error mended. Raising it closes the gap sooner, and shows more.
_PER_STEP = 0.1
# The same for a leader, whom its followers wait for.
_LEADERS_PER_STEP = 0.2
# Raising it mends large errors sooner, and dips the body further into what it meets on the way.
_MOST_WIDTHS_PER_STEP = 0.2
# Raising it leaves a larger slip along the contact unmended.
_DEAD_BAND_WIDTHS = 0.1
# Raising it needs a larger error before the avatar is put on the other side at once.
_WRONG_SIDE_WIDTHS = 0.6
# Raising it puts an avatar at once in places where it overlaps scenery by more.
_OVERLAP_WIDTHS = 0.1

_ZERO = Vec2d.zero()


@dataclass(slots=True)
class _Fix:
    """One whole's share of a step's correction."""

    whole: Entity
    lead: Lead | None
    """Set if it is replayed."""
    link: Influence | None
    """To its leader."""
    followers: set[Entity]
    shift: Vec2d | None = None
    """None if it has no way to go. Zero if it has, and is blocked."""
    turn: float = 0
    asked: Vec2d = _ZERO
    """How far its leader's shift needs it to go."""


class Correction:
    def __init__(
        self,
        scene: Scene,
        contacts: Contacts,
        replay: InputReplay,
        tension: Tension,
        clearance: Clearance,
    ) -> None:
        self._clearance = clearance
        self._tension = tension
        self._scene = scene
        self._contacts = contacts
        self._replay = replay

    def apply(self, links: list[Influence]) -> None:
        """Before a step, given the links that the last one left."""
        if not self._replay.leads:
            return
        fixes = self._gather(links)
        for fix in fixes.values():
            self._plan(fix, fixes.get(fix.link.leader) if fix.link else None)
        for fix in reversed(fixes.values()):
            if fix.link and (leader := fixes.get(fix.link.leader)):
                _hold_back(leader, fix)
        # One that only turns must find its room among the others' new places.
        for fix in sorted(fixes.values(), key=lambda fix: fix.shift is None):
            self.move(fix.whole, _ZERO if fix.shift is None else fix.shift, fix.turn)

    def _gather(self, links: list[Influence]) -> dict[Entity, _Fix]:
        """Every whole that may be moved, with those that follow nobody first."""
        leads = self._replay.leads
        follows: dict[Entity, Influence] = {}
        led: dict[Entity, set[Entity]] = {}
        for link in links:
            if (link.mutual or link.tied) and link.joint not in self._tension.torn:
                follows.setdefault(link.follower, link)
                led.setdefault(link.leader, set()).add(link.follower)
        return {
            whole: _Fix(whole, leads.get(whole), follows.get(whole), led.get(whole, set()))
            for whole in [*(each for each in leads if each not in follows), *follows]
            if whole in leads or whole.mode is Mode.SIMULATED
        }

    def _plan(self, fix: _Fix, leader: _Fix | None) -> None:
        """Its own way and its leader's, as far as there is room."""
        whole, lead, link = fix.whole, fix.lead, fix.link
        shift, leaders_shift = _ZERO, leader.shift if leader else None
        if lead and not self._replay.come_to_rest(whole, lead):
            shift, fix.turn = self._wanted(whole, lead, link, fix.followers)
        if link and not (lead and link.leader.owner == whole.owner):
            fix.asked = self._passed_on(link, _ZERO if leaders_shift is None else leaders_shift)
            shift += fix.asked - self._held(link, whole, shift)
        if shift.length > self._scene.quantum / 4:
            along = set(fix.followers)
            if link and (link.tied or leaders_shift is not None):
                along.add(link.leader)
            fix.shift = self._clearance.slide(whole, shift, along)

    def _wanted(
        self, whole: Entity, lead: Lead, by: Influence | None, followers: set[Entity]
    ) -> tuple[Vec2d, float]:
        """A step's worth of the way to where its owner has it, and of the turn."""
        touched = {
            other: contact
            for other, contact in self._contacts.reported(whole).items()
            if (other.mine or other.mode is Mode.REPLAYED) and other not in followers
            if goes_with(whole, other)
        }
        places = [
            (
                other,
                Vec2d(*contact.normal).rotated(facing(other)),
                other.body.position + Vec2d(*contact.place).rotated(facing(other)),
            )
            for other, contact in touched.items()
        ]
        unreported = not places and self._contacts.contacts.get(whole, {}).keys() - followers
        lead.unreported = lead.unreported + 1 if unreported else 0
        if places:
            shift, turn = self._on_body(whole, lead, places) * _PER_STEP, 0.0
        elif unreported and lead.unreported <= lead.trail.ticks:
            shift, turn = _ZERO, 0.0  # Its own tab has yet to hear of the contact.
        else:
            share = _PER_STEP if by and by.leader.owner != whole.owner else _LEADERS_PER_STEP
            shift, turn = lead.trail.error * share, lead.trail.turn * share
        most = whole.width * _MOST_WIDTHS_PER_STEP
        size = max(shift.length, abs(turn) * whole.reach)
        return (shift * most / size, turn * most / size) if size > most else (shift, turn)

    def _on_body(
        self, avatar: Entity, lead: Lead, places: list[tuple[Entity, Vec2d, Vec2d]]
    ) -> Vec2d:
        """The way to where its player sees it on a body, which may have moved on since."""
        for other, normal, place in places:
            error = place - avatar.body.position
            if error.dot(normal) > avatar.width * _WRONG_SIDE_WIDTHS:
                # Two who ran for one spot each got there first. Its own tab says where it is, but
                # only once that has seen this tab's version, or the two would swap for ever.
                lead.misplaced += 1
                if lead.misplaced > lead.trail.ticks:
                    self._put_beside(avatar, other, error)
                return _ZERO
        lead.misplaced = 0
        other, normal, place = places[0]
        error = place - avatar.body.position
        slip, slack = error.dot(normal.perpendicular()), avatar.width * _DEAD_BAND_WIDTHS
        way = normal.perpendicular() * (slip - max(-slack, min(slack, slip)))
        if way.dot(avatar.body.velocity) < 0:
            # Held back by position alone, one that slides down a slope would gain speed for ever.
            excess = _gained(avatar, other)
            for member in avatar.members:
                member.body.velocity -= excess * _PER_STEP
        lead.met = lead.met or other in self._contacts.contacts.get(avatar, ())
        if not lead.met:
            # Its snapshots trail a moving body by two delays, so it has yet to catch up.
            way += normal * min(0, error.dot(normal) - self._scene.quantum * 10) * 2
        return way if way.length > self._scene.quantum else _ZERO

    def _put_beside(self, avatar: Entity, other: Entity, shift: Vec2d) -> None:
        """At once, if there is room. Whatever it has gained by going astray is dropped."""
        if not self._has_room(avatar, shift):
            return
        gained = _gained(avatar, other)
        for member in avatar.members:
            angle, x, y, vx, vy, spin = motion.displaced(member.motion(), (0, *shift))
            self._scene.move(member, (angle, x, y, vx - gained.x, vy - gained.y, spin))

    def _has_room(self, whole: Entity, shift: Vec2d) -> bool:
        return all(
            depth < whole.width * _OVERLAP_WIDTHS
            for shape, depth in self._clearance.depths(whole, shift, 0).items()
            if shape.body and not is_dynamic(shape.body)
        )

    def _passed_on(self, link: Influence, shift: Vec2d) -> Vec2d:
        """How far a follower must go when its leader does."""
        if link.tied:
            return self._held(link, link.leader, shift)
        normal = self._contacts.contacts.get(link.follower, {}).get(link.leader)
        return normal * max(0, shift.dot(normal)) if normal else _ZERO

    def _held(self, link: Influence, end: Entity, shift: Vec2d) -> Vec2d:
        """The share of one end's shift that it cannot make without the other."""
        joint = link.joint
        # A rope that is slack in the follower's own tab will not bring it to where it is here.
        pulls = joint in self._tension.loaded and not link.follower.track.flags & SLACK
        if pulls or not isinstance(joint, pymunk.SlideJoint):
            return tethers.held(joint, shift) if joint else _ZERO
        span = tethers.span(joint)
        away = span.normalized() * (1 if any(joint.b is m.body for m in end.members) else -1)
        return away * max(0, shift.dot(away) - max(0, joint.max - span.length))

    def move(self, whole: Entity, shift: Vec2d, turn: float = 0) -> None:
        turn *= self._clearance.free_share(whole, _ZERO, turn) if turn else 0
        if abs(turn) * whole.reach <= self._scene.quantum / 4:
            turn = 0.0
        if not (turn or shift.length):
            return
        for member, pose in moved(whole, shift, turn).items():
            member.body.angle, member.body.position = pose
        if lead := self._replay.leads.get(whole):
            lead.trail.mend(shift, turn)


def _hold_back(leader: _Fix, follower: _Fix) -> None:
    """A leader goes no further than it can carry its follower."""
    asked = follower.asked
    if asked.length and leader.shift is not None:
        axis = asked.normalized()
        short = asked.length - (0 if follower.shift is None else follower.shift.dot(axis))
        leader.shift -= axis * max(0, min(short, asked.length))


def _gained(avatar: Entity, other: Entity) -> Vec2d:
    """Its velocity beyond both its owner's word and the speed of the body that it is on."""
    velocity, last = avatar.body.velocity, avatar.track.last
    speed = max(other.body.velocity.length, Vec2d(*last.motion[3:5]).length if last else 0)
    return velocity - velocity.scale_to_length(speed) if velocity.length > speed else _ZERO
