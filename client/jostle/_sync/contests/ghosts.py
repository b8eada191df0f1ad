"""Avatars that pass through things for a moment, as a collision would only be the netcode's.

A *stray* is a replay that was given up, on its way back to its owner's word. It passes through
everything, where it would otherwise ram whatever it had got behind.

A *tangle* is two avatars that are deep in each other, as when each reached one spot first in its
own tab. pymunk pushes each pair of shapes apart by itself, which only wedges two cars more
tightly. In a corner, each tab keeps its own avatar there, and squeezes the other's out. So they
pass through each other, while the one who joined later slides clear.
"""

from math import hypot

import pymunk
from pymunk import Vec2d

from jostle._physics import geometry
from jostle._protocol.records import STEP
from jostle._sync.net.clock import Clock
from jostle._sync.remote.snapshot_buffer import in_world
from jostle._sync.scene.contacts import Contacts
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.scene import Scene
from jostle._sync.scene.states import Mode

from .clearance import Clearance
from .trail import echo_ticks

# A stray is solid again within this of its place. Raising it lets it shove more as it arrives.
_ARRIVED_WIDTHS = 0.1
# Two avatars are tangled once an overlap of this much has lasted for that many steps. Raising
# either takes fewer hard landings for tangles, and lets a tangle strain its joints for longer.
_DEEP_REACHES = 0.4
_DEEP_TICKS = 4
# So are two that their own tabs have standing this close, and this slow, for longer than delay can
# explain. Raising either takes more shoving matches for tangles.
_ONE_SPOT_WIDTHS = 0.6
_STANDING_WIDTHS_PER_SECOND = 1.0
# Raising it clears a tangle sooner, and shows more.
_SLIDE_WIDTHS_PER_STEP = 0.04

_NOTHING = pymunk.ShapeFilter(mask=0)
# Far from any group that a game would choose.
_TANGLED_GROUP = 0x7A6E61E

Pair = tuple[Entity, Entity]


class Ghosts:
    def __init__(
        self, scene: Scene, clock: Clock, contacts: Contacts, clearance: Clearance
    ) -> None:
        self._scene = scene
        self._clock = clock
        self._contacts = contacts
        self._clearance = clearance
        self.strays: dict[Entity, None] = {}
        self._deep: dict[Pair, int] = {}
        self.on_one_spot: dict[Pair, int] = {}
        """For how many steps each pair has been so."""
        self._tangles: dict[Pair, Vec2d] = {}
        """Each with the way that the later joiner slides."""
        scene.removed.connect(self._forget)

    def __bool__(self) -> bool:
        return bool(self.strays or self._tangles)

    def __contains__(self, whole: Entity) -> bool:
        return whole in self.strays or any(whole in pair for pair in self._tangles)

    def _forget(self, entity: Entity) -> None:
        self.strays.pop(entity, None)
        self.on_one_spot = {pair: n for pair, n in self.on_one_spot.items() if entity not in pair}
        self._tangles = {pair: each for pair, each in self._tangles.items() if entity not in pair}

    def filters(self) -> dict[pymunk.Shape, pymunk.ShapeFilter]:
        """For the coming step."""
        tangled = {end: None for pair in self._tangles for end in pair}
        return {
            shape: shape.filter._replace(group=_TANGLED_GROUP)
            for whole in tangled
            for shape in _shapes(whole)
        } | {shape: _NOTHING for whole in self.strays for shape in _shapes(whole)}

    def review(self) -> None:
        """After a step."""
        self.strays = {stray: None for stray in self.strays if _is_on_its_way(stray)}
        self.on_one_spot = {pair: self.on_one_spot.get(pair, 0) + 1 for pair in self._sharing()}
        self._tangles = {
            pair: way
            for pair, way in self._tangles.items()
            if pair in self.on_one_spot or self._overlap(*pair) > self._scene.space.collision_slop
        }
        for pair, steps in self.on_one_spot.items():
            echo = max(echo_ticks(end, self._clock) for end in pair if not end.mine)
            if steps > echo and pair not in self._tangles:
                self._tangles[pair] = self._way_out(*pair)
        before, self._deep = self._deep, {}
        for avatar, normals in self._contacts.contacts.items():
            for other in normals:
                if other.player and len(avatar.members) + len(other.members) > 2:
                    pair = _in_order(avatar, other)
                    if pair not in self._deep and _is_deep(avatar, other):
                        self._deep[pair] = before.get(pair, 0) + 1
        for (first, later), steps in self._deep.items():
            if steps >= _DEEP_TICKS:
                self._tangles[first, later] = self._way_out(first, later)

    def _sharing(self) -> list[Pair]:
        """Only two that have touched, as a game may let its avatars pass through each other."""
        met = [
            _in_order(own, other)
            for own, normals in self._contacts.contacts.items()
            for other in normals
            if own.mine and other.player
        ]
        return [pair for pair in (*self.on_one_spot, *met) if _are_on_one_spot(*pair)]

    def slides(self) -> dict[Entity, Vec2d]:
        """Before a step: how far to move each tangled avatar that is this tab's."""
        found = {}
        for (first, later), way in self._tangles.items():
            if later.mode is Mode.SIMULATED:
                against = max(0, -way.dot(later.body.velocity)) * STEP
                wanted = way * (later.width * _SLIDE_WIDTHS_PER_STEP + against)
                found[later] = self._clearance.slide(later, wanted, {first})
                if found[later].length < wanted.length / 4:
                    self._tangles[first, later] = -way
        return found

    def _overlap(self, whole: Entity, other: Entity) -> float:
        depths = self._clearance.depths(whole, Vec2d.zero(), 0)
        return max([depths.get(shape, 0) for shape in _shapes(other)], default=0)

    def _way_out(self, first: Entity, later: Entity) -> Vec2d:
        """Along the ground, so that nobody is lifted."""
        away = later.body.position - first.body.position
        if (level := self._scene.space.gravity.perpendicular_normal()).length:
            return level if level.dot(away) >= 0 else -level
        return away.normalized() if away.length else Vec2d(1, 0)


def _in_order(a: Entity, b: Entity) -> Pair:
    return (a, b) if a.player < b.player else (b, a)


def _are_on_one_spot(a: Entity, b: Entity) -> bool:
    """Each by its own tab's word."""
    own, copy = (a, b) if a.mine else (b, a)
    if copy.mine or not (copy.track.last and copy.is_dynamic and own.is_dynamic):
        return False
    angle, x, y, vx, vy, _ = in_world(copy.track.last)
    between, width = own.body.position - (x, y), min(copy.width, own.width)
    speed = max(hypot(vx, vy), own.body.velocity.length)
    if between.length > width * _ONE_SPOT_WIDTHS or speed > width * _STANDING_WIDTHS_PER_SECOND:
        return False
    # Two that are flat come that close by lying on each other.
    ends, way = ((copy.body, angle), (own.body, own.body.angle)), between.normalized()
    across = min(geometry.width(body, way.rotated(-turn)) for body, turn in ends)
    return between.length <= across * _ONE_SPOT_WIDTHS


def _shapes(whole: Entity) -> list[pymunk.Shape]:
    return [shape for member in whole.members for shape in member.body.shapes]


def _is_on_its_way(stray: Entity) -> bool:
    offset = stray.track.offset
    far = offset and hypot(*offset[1:]) > stray.width * _ARRIVED_WIDTHS
    return stray.mode is Mode.INTERPOLATED and bool(far)


def _is_deep(whole: Entity, other: Entity) -> bool:
    others, found = {member.body: member for member in other.members}, []

    def note(arbiter: pymunk.Arbiter, member: Entity) -> None:
        if met := others.get(arbiter.bodies[1]):
            depth = max((-p.distance for p in arbiter.contact_point_set.points), default=0)
            found.append(depth > min(member.reach, met.reach) * _DEEP_REACHES)

    for member in whole.members:
        member.body.each_arbiter(note, member)
    return any(found)
