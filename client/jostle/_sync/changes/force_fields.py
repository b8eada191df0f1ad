"""A force that `step` puts on another tab's body at every step, as water or a planet does.

It is worked out from a copy and reaches the owner later still. That is harmless for a breeze, but
it keeps a float bobbing and spoils an orbit. So the referee claims the body, unless a player is
busy with it.
"""

from jostle._physics.space import contacts_of
from jostle._protocol.records import STEERED
from jostle._sync.authority.ownership import Ownership
from jostle._sync.net.session import Session
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.scene import Scene

# It is claimed once the force has changed its velocity by this share. Raising it leaves a shot with
# its shooter for longer, and lets an orbit go further wrong.
_BENT_SHARE = 0.1
# Raising it keeps a body with its player through longer pauses in their steering.
_STEERED_TICKS = 30


class ForceFields:
    def __init__(self, scene: Scene, session: Session, ownership: Ownership) -> None:
        self._scene = scene
        self._session = session
        self._clock = session.clock
        self._ownership = ownership
        self._bent: dict[Entity, float] = {}
        """For each copy: how much speed the force has given it."""
        scene.removed.connect(self._forget)

    def _forget(self, entity: Entity) -> None:
        self._bent.pop(entity, None)

    def steered(self, entity: Entity) -> None:
        """This tab's `control` has moved a body of its own, and would only claim it back."""
        sent, tick = entity.sent, self._clock.tick
        if sent.steered_until <= tick:
            self._scene.dirty.mark(entity)
        sent.steered_until = tick + _STEERED_TICKS

    def pushed(self, copy: Entity, speed: float, *, sudden: bool) -> None:
        """This tab's `step` has changed its velocity by so much. It is `sudden` the first time."""
        if sudden or copy.terms.policy not in ("touch", "shared") or not copy.is_dynamic:
            self._forget(copy)
            return
        bent = self._bent[copy] = self._bent.get(copy, 0) + speed
        if bent <= copy.body.velocity.length * _BENT_SHARE or self._clock.time < copy.calm_until:
            return
        if self._is_in_use(copy) or self._session.unfit:
            self._forget(copy)
        else:
            self._ownership.claim(copy, "touch")

    def _is_in_use(self, copy: Entity) -> bool:
        if any(member.track.flags & STEERED for member in copy.members):
            return True
        touched = (self._scene.registry.of(body) for body, _ in contacts_of(copy.body))
        return any(other and other.whole.player for other in touched)
