"""Hits from copies that this tab cannot take.

Their owners hear of a hit late, or see it elsewhere. Until then the snapshots carry straight on,
and a copy steered along them would drive what it hit at its own speed, whatever their masses.
"""

from dataclasses import dataclass

from pymunk import Vec2d

from jostle._physics.space import contacts_of
from jostle._protocol.records import Motion
from jostle._sync.net.clock import Clock
from jostle._sync.net.session import Session
from jostle._sync.remote.steering import SteeredCopies
from jostle._sync.scene.contacts import Contacts
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.modes import Trigger
from jostle._sync.scene.scene import Scene
from jostle._sync.scene.states import Mode
from jostle._sync.scene.touches import UPRIGHT, is_impact

# Raising it treats only faster copies as flying, so more hits come at the copy's own speed.
_FLYING_VIEWS_PER_SECOND = 0.05
# Raising it limits a bumped avatar's speed for longer.
_SPARE_TICKS = 6


@dataclass(slots=True)
class _Bump:
    by: Entity
    direction: Vec2d
    speed: float
    """What the hit itself left this tab's avatar with, in that direction."""
    until: float


class Impacts:
    def __init__(
        self,
        scene: Scene,
        clock: Clock,
        session: Session,
        contacts: Contacts,
        copies: SteeredCopies,
    ) -> None:
        self._scene = scene
        self._clock = clock
        self._session = session
        self._contacts = contacts
        self._copies = copies
        self._free: dict[Entity, float] = {}
        """Copies that are left to local physics, with the tick until which they are."""
        self._bump: _Bump | None = None
        scene.modes.left[Mode.FREE].connect(self._free.pop)
        scene.modes.entered[Mode.SIMULATED].connect(self._forget)
        scene.removed.connect(self._forget)

    def after_claims(self, touches: list[tuple[Entity, Entity]]) -> None:
        if not (touches or self._free or self._bump):
            return
        tick = self._clock.tick
        for entity in [entity for entity, end in self._free.items() if tick >= end]:
            self._scene.modes.apply(entity, Trigger.FOLLOW)
        self._limit_bump()
        for own, copy in touches:
            driven = copy.mine or copy.held or copy.attachment or copy.terms.predicted
            last = copy.track.last
            if driven or not (last and copy.is_dynamic) or copy.mode is Mode.FREE:
                continue
            flying = self._scene.span * _FLYING_VIEWS_PER_SECOND
            if not (
                is_impact(self._scene.span, own, copy) and _closing(copy, last.motion, own) > flying
            ):
                continue
            if copy.whole.player:
                self._note_bump(own.whole, copy.whole, tick + 2 * last.buffer.delay + _SPARE_TICKS)
            elif not copy.track.offset and copy.mode is not Mode.REPLAYED:
                self.set_free(copy, tick + last.buffer.delay)

    def set_free(self, copy: Entity, until_tick: float) -> None:
        """Leave a copy to local physics for a while, with all that is jointed to it.

        Freed alone, it would be pulled off its joints. So nothing is, if any of that is driven.
        """
        self._contacts.ties.refresh()
        webs = (web.wholes for web in self._contacts.ties.webs if copy.whole in web.wholes)
        wholes = next(webs, [copy.whole])
        if any(whole.player or whole.held or whole.mine for whole in wholes):
            return
        for member in (member for whole in wholes for member in whole.members):
            if member.mode is not Mode.REPLAYED and member.is_dynamic:
                self._copies.follow(member)
                if self._scene.modes.apply(member, Trigger.KNOCK):
                    self._free[member] = until_tick

    def _note_bump(self, own: Entity, by: Entity, until: float) -> None:
        """An avatar is not set free: two who ran at each other would end up passing through."""
        normal = self._contacts.contacts.get(own, {}).get(by)
        down = self._scene.space.gravity.normalized()
        if normal and abs(normal.dot(down)) < UPRIGHT and not self._bump:
            self._bump = _Bump(by, normal, own.body.velocity.dot(normal), until)

    def _limit_bump(self) -> None:
        """This tab's avatar is carried back as far as the copy goes, but not thrown further."""
        bump = self._bump
        me = self._scene.registry.avatars.get(self._session.me)
        if not (bump and me) or self._clock.tick > bump.until or bump.by.mode is Mode.REPLAYED:
            self._bump = None
            return
        fair = max(bump.speed, bump.by.body.velocity.dot(bump.direction))
        if (excess := me.body.velocity.dot(bump.direction) - fair) > 0:
            for member in me.members:
                member.body.velocity -= bump.direction * excess
        if fair < bump.speed + self._scene.span * _FLYING_VIEWS_PER_SECOND / 2:
            self._bump = None

    def _forget(self, entity: Entity) -> None:
        if self._bump and self._bump.by is entity:
            self._bump = None


def _closing(copy: Entity, true: Motion, own: Entity) -> float:
    """How fast a copy comes at a body, be it by flying or by swinging round."""
    toward = own.body.position - copy.body.position
    swing = toward.perpendicular() * true[5]
    normals = [normal for other, normal in contacts_of(own.body) if other is copy.body]
    return max([toward.normalized().dot(true[3:5]), *map((swing + true[3:5]).dot, normals)])
