"""Hits from copies that this tab cannot take.

Their owners hear of a hit late, or see it elsewhere. Until then the snapshots carry straight on,
and a copy steered along them would drive what it hit at its own speed, whatever their masses.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from pymunk import Vec2d

from .arrears import UPRIGHT
from .entity import Entity
from .touching import is_impact

if TYPE_CHECKING:
    from .world import World

_FLYING_VIEWS_PER_SECOND = 0.05
_SPARE_TICKS = 6


@dataclass(slots=True)
class _Bump:
    by: Entity
    direction: Vec2d
    speed: float
    """What the hit itself left this tab's avatar with, in that direction."""
    until: float


class Knocks:
    def __init__(self, world: "World") -> None:
        self.world = world
        self.free: dict[Entity, float] = {}
        """Copies that are left to local physics, with the tick until which they are."""
        self._bump: _Bump | None = None

    def after_claims(self, touches: list[tuple[Entity, Entity]]) -> None:
        world, tick = self.world, self.world.clock.tick
        self.free = {entity: end for entity, end in self.free.items() if tick < end}
        self._limit_bump()
        for own, copy in touches:
            driven = copy.mine or copy.held or copy.attachment or copy.terms.predicted
            last = copy.track.last
            if driven or not (last and copy.is_dynamic) or copy in self.free:
                continue
            toward = (own.body.position - copy.body.position).normalized()
            fast = toward.dot(last.motion[3:5]) > world.span * _FLYING_VIEWS_PER_SECOND
            if not (fast and is_impact(world, own, copy)):
                continue
            if copy.player:
                self._note_bump(own, copy, tick + 2 * last.playout.delay + _SPARE_TICKS)
            elif not copy.track.offset:
                world.copies.follow(copy)
                self.free[copy] = tick + last.playout.delay

    def _note_bump(self, own: Entity, by: Entity, until: float) -> None:
        """An avatar is not set free: two who ran at each other would end up passing through."""
        normal = self.world.handling.contacts.get(own, {}).get(by)
        down = self.world.space.gravity.normalized()
        if normal and abs(normal.dot(down)) < UPRIGHT and not self._bump:
            self._bump = _Bump(by, normal, own.body.velocity.dot(normal), until)

    def _limit_bump(self) -> None:
        """This tab's avatar is carried back as far as the copy goes, but not thrown further."""
        world, bump = self.world, self._bump
        me = world.registry.avatars.get(world.me)
        if not (bump and me) or world.clock.tick > bump.until or bump.by in world.leading.led:
            self._bump = None
            return
        fair = max(bump.speed, bump.by.body.velocity.dot(bump.direction))
        if (excess := me.body.velocity.dot(bump.direction) - fair) > 0:
            me.body.velocity -= bump.direction * excess
        if fair < bump.speed + world.span * _FLYING_VIEWS_PER_SECOND / 2:
            self._bump = None

    def forget(self, entity: Entity) -> None:
        self.free.pop(entity, None)
        if self._bump and self._bump.by is entity:
            self._bump = None
