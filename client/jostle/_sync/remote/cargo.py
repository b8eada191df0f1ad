"""Copies that ride on, or push, a moving body that has another owner.

Such a copy's own tab saw that body a delay late, and its snapshots take another delay to get here.
So they trail the body. Each says where on the body it is, and that is where it is drawn.
"""

from dataclasses import dataclass

from pymunk import Vec2d

from jostle._physics import motion
from jostle._physics.space import first_in_line
from jostle._protocol.records import RESTING, STEP, STEPS_PER_SECOND, Contact, Motion
from jostle._sync.scene.contacts import facing, is_alike, is_sturdy
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.scene import Scene
from jostle._sync.scene.states import Mode
from jostle._sync.scene.touches import UPRIGHT
from jostle._sync.scene.track import Sample

# How long a ride outlasts its contact. Raising it rides out longer bumps, and ends a push later.
_BUMP_TICKS = 10
# The same in the air over the carrier. Raising it keeps a rider with it through longer jumps.
_AIRBORNE_TICKS = 2 * STEPS_PER_SECOND
# No shift is longer than the rider goes in two delays and this many steps. Raising it serves less
# even connections, and takes more of any other error for a delay.
_SPARE_TICKS = 6
# Raising it forgets sooner how fast a rider went, and so lets one trail that stops sharply.
_FADE_PER_STEP = 0.03
_ZERO = Vec2d(0, 0)


@dataclass(slots=True)
class _Ride:
    carrier: Entity
    contact: Contact
    sample: Sample
    """The last that reported the contact."""
    shift: Vec2d = _ZERO
    speed: float = 0.0
    """The rider's highest of late."""


class Cargo:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self.rides: dict[Entity, _Ride] = {}
        scene.removed.connect(self._forget)
        scene.modes.left[Mode.INTERPOLATED].connect(self._alight)

    def _alight(self, entity: Entity) -> None:
        self.rides.pop(entity, None)

    def _forget(self, entity: Entity) -> None:
        self.rides = {e: r for e, r in self.rides.items() if entity not in (e, r.carrier)}

    def carrier(self, entity: Entity) -> Entity | None:
        ride = self.rides.get(entity)
        return ride.carrier if ride else None

    def review(self, entity: Entity) -> bool:
        """Once a step, for a copy that has a target. Returns whether something carries it."""
        last, ride = entity.track.last, self.rides.get(entity)
        if not (last and (ride or (last.record and last.record.contacts))):
            return False
        if not last.platform and (found := self._choose(entity, last)):
            if ride and ride.carrier is found[0]:
                ride.contact, ride.sample = found[1], last
            else:
                self.rides[entity] = _Ride(*found, last)
        elif ride and (last.platform or not self._lasts(entity, ride, last)):
            del self.rides[entity]
        return entity in self.rides

    def _choose(self, entity: Entity, last: Sample) -> tuple[Entity, Contact] | None:
        """What it stands on comes before what it pushes."""
        bodies, options = self._scene.registry.by_number, []
        for contact in last.record.contacts if last.record else ():
            other = bodies.get(contact.body)
            if other and self._may_carry(other, entity, contact):
                there, riding = _on(other, Vec2d(*contact.place), _ZERO), self.carrier(entity)
                alike = other is riding or is_alike(Vec2d(*last.motion[3:5]), Vec2d(*there[3:5]))
                if not (alike or self._is_borne(entity, other, contact)):
                    continue
                upright = self._rise(other, contact) > UPRIGHT
                options.append((upright, other is riding, other, contact))
        return max(options, key=lambda option: option[:2])[2:] if options else None

    def _may_carry(self, other: Entity, entity: Entity, contact: Contact) -> bool:
        if other.mode in (Mode.RESTING, Mode.ATTACHED) and other is not self.carrier(entity):
            return False
        # This tab replays an avatar that presses on what it simulates.
        if entity.whole.player and (other.mine or other.mode is Mode.REPLAYED):
            return False
        if other.owner == entity.owner and other not in self.rides:
            return False
        beneath: Entity | None = other
        while beneath and beneath is not entity:
            beneath = self.carrier(beneath)
        if beneath or (rise := self._rise(other, contact)) < -UPRIGHT:
            return False
        # Of two avatars side by side, the one who joined first leads unless the other has a load.
        first = other.whole.player < entity.whole.player
        return first or rise > UPRIGHT or other in self.rides

    def _rise(self, carrier: Entity, contact: Contact) -> float:
        normal = Vec2d(*contact.normal).rotated(facing(carrier))
        return -normal.dot(self._scene.space.down)

    def _lasts(self, entity: Entity, ride: _Ride, last: Sample) -> bool:
        if last.buffer is not ride.sample.buffer or last.flags & RESTING:
            return False
        apart = last.buffer.head - ride.sample.tick
        if apart <= _BUMP_TICKS:
            return True
        space, body = self._scene.space, entity.body
        fall = space.gravity.normalized() * self._scene.span
        if apart > _AIRBORNE_TICKS or not fall.length:
            return False
        return first_in_line(space, body, body.position, fall) is ride.carrier.body

    def shift(self, entity: Entity, target: Motion) -> tuple[Vec2d, Motion]:
        """How far from its target a rider belongs, once its carrier is set; and that target."""
        ride, own = self.rides[entity], Vec2d(target[3], target[4])
        carrier, speed = ride.carrier, own.length
        if ride.sample is entity.track.last and (found := self._place(entity, ride)):
            there = _on(carrier, *found)
            ride.shift = self._along_the_ground(ride, Vec2d(*motion.gap(there, target)[1:]))
            if self._is_borne(entity, carrier, ride.contact) or is_alike(own, Vec2d(*there[3:5])):
                # At its own, older speed it would drag on the carrier.
                own += self._along_the_ground(ride, there[3:5] - own)
                target, speed = (*target[:3], own.x, own.y, target[5]), max(speed, own.length)
        ride.speed = max(speed, ride.speed * (1 - _FADE_PER_STEP))
        still = carrier.mode is Mode.RESTING or (carrier.mine and carrier.sent.resting)
        if still or ride.speed < self._scene.space.idle_speed_threshold:
            del self.rides[entity]
            return _ZERO, target
        most = ride.speed * (2 * abs(ride.sample.buffer.delay) + _SPARE_TICKS) * STEP
        if ride.shift.length > most:
            ride.shift = ride.shift.scale_to_length(most)
        return ride.shift, target

    def _is_borne(self, entity: Entity, other: Entity, contact: Contact) -> bool:
        return is_sturdy(other, entity) and self._rise(other, contact) > UPRIGHT

    def _place(self, entity: Entity, ride: _Ride) -> tuple[Vec2d, Vec2d] | None:
        """Where on the carrier it is at the buffer's head, and how fast that changes.

        None while it is leaving. Its own path then counts, with the shift that it has.
        """
        place, last, samples = Vec2d(*ride.contact.place), ride.sample, entity.track.samples
        if samples and (later := samples[0]).record and later.tick > last.tick:
            for contact in later.record.contacts:
                if contact.body == ride.contact.body:
                    each_step = (contact.place - place) / (later.tick - last.tick)
                    return place + each_step * (last.buffer.head - last.tick), each_step / STEP
        return (place, _ZERO) if last.flags & RESTING or last.buffer.head < last.tick + 1 else None

    def _along_the_ground(self, ride: _Ride, shift: Vec2d) -> Vec2d:
        """A push from the side closes the gap, and lifts nobody when a crate tips."""
        down = self._scene.space.gravity.normalized()
        if not down.length or self._rise(ride.carrier, ride.contact) > UPRIGHT:
            return shift
        return shift - down * shift.dot(down)


def _on(carrier: Entity, place: Vec2d, slip: Vec2d) -> Motion:
    """The motion of a place on a body, once the coming step is done."""
    frame = motion.shifted(carrier.motion(), 1)
    if carrier.is_round:
        frame = (0, *frame[1:5], 0)
    return motion.compose(frame, (0, place.x, place.y, slip.x, slip.y, 0))
