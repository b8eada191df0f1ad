"""Making every player's push and weight count, whoever holds the token.

Each contact with an avatar has one leader. The leader's tab stops steering its copy of that avatar
and simulates it instead, running `control` with that player's input. In the other tab, what the
avatar presses on is made too heavy to give way, and follows the leader's snapshots.
"""

from math import inf
from typing import TYPE_CHECKING

from pymunk import Vec2d

from jostle._protocol.records import STEP, TELEPORTED

from .arrears import UPRIGHT
from .copies import in_world
from .entity import Entity
from .handling import Normals, facing
from .replaying import Lead

if TYPE_CHECKING:
    from .world import World

_LINGER_TICKS = 15
_STRAY_TICKS = 40


class Leading:
    def __init__(self, world: "World") -> None:
        self.world = world
        self.led: dict[Entity, Lead] = {}
        self.touched: dict[Entity, None] = {}
        """This tab's bodies that any avatar is on."""
        self._followed: dict[Entity, None] = {}
        self._doubted: dict[Entity, int] = {}
        """Avatars that strayed, with the tick until which they are only steered."""

    def forget(self, entity: Entity) -> None:
        for table in (self.led, self.touched, self._followed, self._doubted):
            table.pop(entity, None)
        self.world.replaying.arrears.forget(entity)

    def followed(self) -> list[Entity]:
        """The copies that an avatar here presses on, and that must not give way."""
        free = self.world.knocks.free
        return [e for e in self._followed if not (e.mine or e in self.led or e in free)]

    def decide(self) -> None:
        """After this step's claims: choose which avatars to lead, and which copies to follow."""
        tick = self.world.clock.tick
        if not (
            self.led or self.touched or self._followed or any(self.world.handling.contacts.values())
        ):
            entities = self.world.registry.by_number
            records = [avatar.track.newest for avatar in self.world.handling.contacts]
            bodies = [entities.get(c.body) for record in records if record for c in record.contacts]
            if not any(body and body.mine for body in bodies):
                return
        graph = {avatar: self._believed(avatar) for avatar in self.world.handling.contacts}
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
                    and self._doubted.get(avatar, tick) <= tick
                    and any(
                        (other.mine or other in leaders)
                        and self._leads(other, avatar, normal, depths)
                        for other, normal in normals.items()
                    )
                ):
                    self.led.setdefault(avatar, Lead(tick, tick)).touched = tick
                    leaders[avatar], found = None, True
        for avatar, lead in list(self.led.items()):
            jumped = bool(avatar.track.last and avatar.track.last.flags & TELEPORTED)
            if self._has_strayed(avatar, lead):
                self._doubted[avatar], jumped = tick + 2 * _STRAY_TICKS, True
            if avatar.mine or avatar not in graph or jumped or tick - lead.touched > _LINGER_TICKS:
                del self.led[avatar]
                self.world.replaying.arrears.forget(avatar)
                if avatar in graph and not avatar.mine:
                    self.world.copies.follow(avatar)
            else:
                avatar.track.offset = None
                self.world.copies.moving[avatar] = None
        self._note_pressed()
        here = {avatar: graph[avatar] for avatar in graph if avatar.mine or avatar in self.led}
        self.world.replaying.arrears.repay(here, self.world.space.gravity)

    def _has_strayed(self, avatar: Entity, lead: Lead) -> bool:
        """Whether the copy has been far from its player for longer than delay can explain.

        Two tabs that each lead the other's avatar would confirm each other's contact for ever.
        """
        if last := avatar.track.last:
            true = in_world(last)
            speed = max(avatar.body.velocity.length, Vec2d(*true[3:5]).length)
            allowed = avatar.width + speed * (2 * last.playout.delay + _LINGER_TICKS) * STEP
            far = avatar.body.position.get_distance(true[1:3]) > allowed
            lead.astray = lead.astray + 1 if far else 0
        return lead.astray > _STRAY_TICKS

    def _note_pressed(self) -> None:
        self.touched, self._followed = {}, {}
        for avatar, normals in self.world.handling.contacts.items():
            for other in normals:
                if other.mine:
                    self.touched[other] = None
                elif (avatar.mine or avatar in self.led) and not other.terms.predicted:
                    self._followed[other] = None
        self.touched |= {entity: None for entity in self.world.handling.lately if entity.mine}

    def _believed(self, avatar: Entity) -> Normals:
        """Its contacts by either tab's account. One that its own tab never confirms is dropped."""
        tick, reported = self.world.clock.tick, self.world.handling.reported(avatar)
        normals = {
            other: Vec2d(*contact.normal).rotated(facing(other))
            for other, contact in reported.items()
        }
        if lead := self.led.get(avatar):
            if any(other.mine or other in self.led for other in reported):
                lead.confirmed = tick
            delay = avatar.track.last.playout.delay if avatar.track.last else 0
            if tick - lead.confirmed > 2 * delay + _LINGER_TICKS:
                lead.touched = min(lead.touched, tick - _LINGER_TICKS - 1)
                return normals
        return normals | self.world.handling.contacts[avatar]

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
        return rise > 0 if abs(rise) > UPRIGHT else other.player < avatar.player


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
