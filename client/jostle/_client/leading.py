"""Making every player's push and weight count, whoever holds the token.

Each contact with an avatar has one leader. The leader's tab stops steering its copy of that avatar
and simulates it instead, running `control` with that player's input. In the other tab, what the
avatar presses on is made too heavy to give way, and follows the leader's snapshots.
"""

from collections import deque
from dataclasses import dataclass, replace
from math import inf
from typing import TYPE_CHECKING, Any

import pymunk
from pymunk import Vec2d

from jostle._physics import motion
from jostle._physics.space import contacts_of
from jostle._protocol.records import (
    MAX_SUPPORTS,
    RESTING,
    STEP,
    TELEPORTED,
    Contact,
    Controls,
    is_sane,
)

from .arrears import Arrears
from .entity import Entity

if TYPE_CHECKING:
    from .world import World

_LINGER_TICKS = 15
_HANDLED_TICKS = 9
_SETTLING_TICKS = 60
_CORRECTION_PER_STEP = 0.1
_DEAD_BAND_WIDTHS = 0.1
_WRONG_SIDE_WIDTHS = 0.6
_UPRIGHT = 0.7

Normals = dict[Entity, Vec2d]


@dataclass(slots=True)
class _Lead:
    touched: int
    """The last tick at which either tab reported the contact."""
    confirmed: int
    """The last tick at which the avatar's own tab did, or else the first of the lead."""
    met: bool = False
    settling: int = 0
    """For how many steps both tabs have had it at rest."""


class Leading:
    def __init__(self, world: "World") -> None:
        self.world = world
        self.led: dict[Entity, _Lead] = {}
        self.touched: dict[Entity, None] = {}
        """This tab's bodies that any avatar is on."""
        self.handled: set[Entity] = set()
        """Those that this tab's own player is on. Others leave them with it."""
        self._contacts: dict[Entity, Normals] = {}
        self._arrears = Arrears(slow=world.span / 400)
        self._behind: dict[Entity, tuple[Entity, Vec2d]] = {}
        """For each avatar simulated here: the body that it pushes sideways, and which way."""
        self._followed: dict[Entity, Entity] = {}
        self._handled_at: dict[Entity, deque[int]] = {}

    def controls(self, entity: Entity) -> Controls | None:
        if entity.player != self.world.me:
            return None
        hands = self.world.client.input.hands
        return hands.interest.filter(hands.now)

    def report(self, entity: Entity) -> tuple[Contact, ...]:
        """An avatar's contacts, as its tab tells the others."""
        contacts = []
        for other, normal in list(self._contacts.get(entity, {}).items())[:MAX_SUPPORTS]:
            turn = -_facing(other)
            place = (entity.body.position - other.body.position).rotated(turn)
            if is_sane(place):
                contacts.append(Contact(other.number, _pair(place), _pair(normal.rotated(turn))))
        return tuple(contacts)

    def summary(self, avatar: Entity) -> tuple[Any, ...]:
        return self.controls(avatar), {other.number for other in self._contacts.get(avatar, ())}

    def input_changed(self, avatar: Entity) -> bool:
        """Whether a key has gone down or up, which must be replayed on the very step."""
        now, sent = self.controls(avatar), avatar.sent.controls
        if not (now and sent):
            return False
        digital = now.axis != sent.axis and all(part in (-1, 0, 1) for part in now.axis)
        buttons = (now.keys, now.pointer_down) != (sent.keys, sent.pointer_down)
        return digital or buttons or bool(now.pressed)

    def is_pushed(self, entity: Entity) -> bool:
        """Whether this tab's player is behind a body, directly or through others."""
        group = [entity]
        for member in group:
            if member in self.handled or member in self.world.ownership.holding:
                return True
            for body, _ in contacts_of(member.body):
                other = self.world.registry.of(body)
                if other and other.mine and not other.player and other not in group:
                    group.append(other)
        return False

    def forget(self, entity: Entity) -> None:
        for table in (self.led, self.touched, self._contacts, self._followed, self._handled_at):
            table.pop(entity, None)
        self._arrears.forget(entity)
        for normals in self._contacts.values():
            normals.pop(entity, None)

    def before_step(self) -> None:
        for avatar, lead in list(self.led.items()):
            if not self._settle(avatar, lead):
                self._correct(avatar, lead)
            self._replay(avatar)
        for avatar in self.world.registry.avatars.values():
            avatar.track.pressed = ()

    def _replay(self, avatar: Entity) -> None:
        """With the newest input: waiting for the playout would only make the push later."""
        world, record = self.world, avatar.track.newest
        player = world.roster.players.get(avatar.player)
        if not (world.hooks.control and player and record and record.controls) or player.away:
            return
        player._hands.now = replace(record.controls, pressed=avatar.track.pressed)
        body = avatar.body
        velocity, force = body.velocity, body.force
        world.replaying = True
        try:
            world.hooks.control(world.room, player, STEP)
        finally:
            world.replaying = False
        if avatar in self._behind:
            pushed, direction = self._behind[avatar]
            impulse = (body.velocity - velocity) * body.mass + (body.force - force) * STEP
            input = (record.controls.axis, record.controls.keys, record.controls.pointer_down)
            late = round(avatar.track.last.playout.lateness) if avatar.track.last else 0
            self._arrears.note(
                avatar, pushed, direction, max(0, impulse.dot(direction)), input, late
            )

    def _settle(self, avatar: Entity, lead: _Lead) -> bool:
        """Once all is still, bring the copy to exactly where its player has it."""
        track, body = avatar.track, avatar.body
        under = [other for other in self._reported(avatar) if other.mine]
        still = _is_idle(body, self.world.space.idle_speed_threshold) and not track.samples
        if not (track.last and track.last.flags & RESTING and still) or not all(
            other.sent.resting for other in under
        ):
            lead.settling, track.rest = 0, None
            return False
        lead.settling += 1
        if not track.last.platform:
            error = Vec2d(*track.last.motion[1:3]) - body.position
            if error.length > self.world.quantum and lead.settling < _SETTLING_TICKS:
                body.position += error * _CORRECTION_PER_STEP
            else:
                track.rest = track.last.motion
        return not track.last.platform

    def _correct(self, avatar: Entity, lead: _Lead) -> None:
        """Keep the copy where its player sees it on the body, adding no force of any kind."""
        claims = []
        for other, contact in self._reported(avatar).items():
            if other.mine or other in self.led:
                turn = _facing(other)
                place = other.body.position + Vec2d(*contact.place).rotated(turn)
                claims.append(
                    (other, Vec2d(*contact.normal).rotated(turn), place - avatar.body.position)
                )
        for _, normal, error in claims:
            if error.dot(normal) > avatar.width * _WRONG_SIDE_WIDTHS:
                # Two who ran for one spot each got there first. Its own tab says where it is.
                self.world.move(avatar, motion.displaced(avatar.motion(), (0, *error)))
                return
        for other, normal, error in claims[:1]:
            slip, slack = error.dot(normal.perpendicular()), avatar.width * _DEAD_BAND_WIDTHS
            shift = normal.perpendicular() * (slip - max(-slack, min(slack, slip)))
            lead.met = lead.met or other in self._contacts.get(avatar, ())
            if not lead.met:
                # Its snapshots trail a moving body by two delays, so it has yet to catch up.
                shift += normal * min(0, error.dot(normal) - self.world.quantum * 10) * 2
            if shift.length > self.world.quantum:
                avatar.body.position += shift * _CORRECTION_PER_STEP

    def followed(self) -> list[Entity]:
        """The copies that an avatar here presses on, and that must not give way."""
        idle = self.world.space.idle_speed_threshold
        return [
            entity
            for entity, avatar in self._followed.items()
            if not (entity.mine or entity in self.led)
            # Changing a mass wakes the body, so two that are both at rest are left alone.
            and not (entity.track.rest and _is_idle(avatar.body, idle))
        ]

    def sense(self, bumped: list[Entity]) -> None:
        """After a step: find what the avatars here touch, and what this tab's player handles.

        Of the copies, only those that are led or have `bumped` one of this tab's bodies are asked.
        """
        registry, tick = self.world.registry, self.world.clock.tick
        self._contacts = {avatar: {} for avatar in registry.avatars.values()}
        for avatar in [a for a in self._contacts if a.mine or a in self.led or a in bumped]:
            found = ((registry.of(body), normal) for body, normal in contacts_of(avatar.body))
            self._contacts[avatar] = {e: normal for e, normal in found if e and not e.is_platform}
        if me := registry.avatars.get(self.world.me):
            for other in self._contacts[me]:
                self._handled_at.setdefault(other, deque(maxlen=3)).append(tick)
            for other, ticks in self._handled_at.items():
                if ticks[-1] < tick and not other.terms.predicted and _is_chasing(me, other):
                    ticks.append(tick)
        self._handled_at = {
            entity: ticks
            for entity, ticks in self._handled_at.items()
            if tick - ticks[-1] < _HANDLED_TICKS
        }
        # A puck that was only struck is free at once for the next player to block.
        handled = {
            entity
            for entity, ticks in self._handled_at.items()
            if not entity.player
            and (not entity.terms.predicted or (len(ticks) == 3 and tick - ticks[-1] < 4))
        }
        for entity in sorted(handled ^ self.handled, key=lambda entity: entity.number):
            self.world.sending.urgent.setdefault(entity, 0)
        self.handled = handled

    def decide(self) -> None:
        """After this step's claims: choose which avatars to lead, and which copies to follow."""
        tick = self.world.clock.tick
        if not (self.led or self.touched or self._followed or any(self._contacts.values())):
            entities = self.world.registry.by_number
            records = [avatar.track.newest for avatar in self._contacts]
            bodies = [entities.get(c.body) for record in records if record for c in record.contacts]
            if not any(body and body.mine for body in bodies):
                return
        graph = {avatar: self._believed(avatar) for avatar in self._contacts}
        for avatar, normals in graph.items():
            for other, normal in list(normals.items()):
                if other in graph:
                    graph[other].setdefault(avatar, -normal)
        depths = _depths(graph)
        leaders: dict[Entity, None] = {avatar: None for avatar in graph if avatar.mine}
        found = True
        while found:
            found = False
            for avatar, normals in graph.items():
                if (
                    avatar not in leaders
                    and avatar.is_dynamic
                    and any(
                        (other.mine or other in leaders)
                        and self._leads(other, avatar, normal, depths)
                        for other, normal in normals.items()
                    )
                ):
                    self.led.setdefault(avatar, _Lead(tick, tick)).touched = tick
                    leaders[avatar], found = None, True
        for avatar, lead in list(self.led.items()):
            jumped = avatar.track.last and avatar.track.last.flags & TELEPORTED
            if avatar.mine or avatar not in graph or jumped or tick - lead.touched > _LINGER_TICKS:
                del self.led[avatar]
                self._arrears.forget(avatar)
                if avatar in graph and not avatar.mine:
                    self.world.copies.follow(avatar)
            else:
                avatar.track.offset = None
                self.world.copies.moving[avatar] = None
        self._note_pressed()
        self._repay(graph)

    def _repay(self, graph: dict[Entity, Normals]) -> None:
        up = self.world.space.gravity.normalized()
        sideways = [
            (avatar, other, -normal)
            for avatar, normals in graph.items()
            if (avatar.mine or avatar in self.led) and avatar.is_dynamic
            for other, normal in normals.items()
            if abs(normal.dot(up)) < _UPRIGHT
        ]
        behind = self._behind = {
            avatar: (other, direction)
            for avatar, other, direction in sideways
            if other.mine and other.is_dynamic and not other.player
        }
        for _ in graph:
            for avatar, other, direction in sideways:
                if other in behind and direction.dot(behind[other][1]) > _UPRIGHT:
                    behind.setdefault(avatar, behind[other])
        crews: dict[Entity, list[Entity]] = {}
        for avatar, (body, _direction) in behind.items():
            crews.setdefault(body, []).append(avatar)
        self._arrears.repay(crews)

    def _note_pressed(self) -> None:
        self.touched, self._followed = {}, {}
        for avatar, normals in self._contacts.items():
            for other in normals:
                if other.mine:
                    self.touched[other] = None
                elif (avatar.mine or avatar in self.led) and not other.terms.predicted:
                    self._followed[other] = avatar
        self.touched |= {entity: None for entity in self._handled_at if entity.mine}

    def _reported(self, avatar: Entity) -> dict[Entity, Contact]:
        record, entities = avatar.track.newest, self.world.registry.by_number
        if avatar.mine or not record:
            return {}
        return {entities[c.body]: c for c in record.contacts if c.body in entities}

    def _believed(self, avatar: Entity) -> Normals:
        """Its contacts by either tab's account. One that its own tab never confirms is dropped."""
        tick, reported = self.world.clock.tick, self._reported(avatar)
        normals = {
            other: Vec2d(*contact.normal).rotated(_facing(other))
            for other, contact in reported.items()
        }
        if lead := self.led.get(avatar):
            if any(other.mine or other in self.led for other in reported):
                lead.confirmed = tick
            delay = avatar.track.last.playout.delay if avatar.track.last else 0
            if tick - lead.confirmed > 2 * delay + _LINGER_TICKS:
                lead.touched = min(lead.touched, tick - _LINGER_TICKS - 1)
                return normals
        return normals | self._contacts[avatar]

    def _leads(
        self, other: Entity, avatar: Entity, normal: Vec2d, depths: dict[Entity, int]
    ) -> bool:
        """Whether `other` leads its contact with an avatar. Every tab must answer alike.

        A body leads. Of two avatars, the one nearer to a body does, then the lower one, then the
        one who joined first.
        """
        if not other.player:
            return True
        if depths.get(other, inf) != depths.get(avatar, inf):
            return depths.get(other, inf) < depths.get(avatar, inf)
        rise = -normal.dot(self.world.space.gravity.normalized())
        return rise > 0 if abs(rise) > _UPRIGHT else other.player < avatar.player


def _is_idle(body: pymunk.Body, speed: float) -> bool:
    return body.velocity.length < speed and body.force == (0, 0)


def _is_chasing(avatar: Entity, body: Entity) -> bool:
    """A shove from someone else may part them for a moment. That is not letting go."""
    toward = body.body.position - avatar.body.position
    near = toward.length < body.reach + 2 * avatar.width
    return near and avatar.body.velocity.dot(toward.normalized()) > avatar.width / 4


def _depths(graph: dict[Entity, Normals]) -> dict[Entity, int]:
    """For each avatar, how far it is from a loose body: nearest of all if its tab owns that."""
    depths = {
        avatar: min(bodies)
        for avatar, normals in graph.items()
        if (
            bodies := [
                int(e.owner != avatar.owner) for e in normals if not e.player and e.is_dynamic
            ]
        )
    }
    queue = sorted(depths, key=lambda avatar: depths[avatar])
    for avatar in queue:
        for other in graph[avatar]:
            if other in graph and other not in depths:
                depths[other] = depths[avatar] + 2
                queue.append(other)
    return depths


def _facing(entity: Entity) -> float:
    """A ball's angle says nothing about where it is touched."""
    return 0.0 if entity.is_round else entity.body.angle


def _pair(vector: Vec2d) -> tuple[float, float]:
    return vector.x, vector.y
