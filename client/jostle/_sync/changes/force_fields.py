"""When the referee claims a body whose velocity its `step` changes, as water or a wall does.

Such a change is worked out from a copy, and reaches the owner later still. That is harmless for a
breeze or a blast. But it keeps a float bobbing, spoils an orbit, and turns a ball behind its wall.
"""

from jostle._physics.space import contacts_of
from jostle._protocol.records import STEERED
from jostle._sync.net.clock import Clock
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.scene import Scene

# It is claimed once `step` has changed its velocity by this share. Raising it leaves a shot with
# its shooter for longer, and lets an orbit go further wrong.
_BENT_SHARE = 0.1
# Raising it keeps a body with its player through longer pauses in their steering.
_STEERED_TICKS = 30


class ForceFields:
    def __init__(self, scene: Scene, clock: Clock) -> None:
        self._scene = scene
        self._clock = clock
        self._bent: dict[Entity, float] = {}
        """For each copy: by how much speed it has been changed, without a pause."""
        scene.removed.connect(lambda entity: self._bent.pop(entity, None))

    def steered(self, entity: Entity) -> None:
        """This tab's `control` has moved a body of its own, and would only claim it back."""
        sent, tick = entity.sent, self._clock.tick
        if sent.steered_until <= tick:
            self._scene.dirty.mark(entity)
        sent.steered_until = tick + _STEERED_TICKS

    def bends(self, copy: Entity, speed: float, *, sudden: bool, assigned: bool) -> bool:
        """Whether to claim it. The first change after a pause is `sudden`."""
        bent = self._bent[copy] = speed + (0 if sudden else self._bent.get(copy, 0))
        if (sudden and not assigned) or bent <= copy.body.velocity.length * _BENT_SHARE:
            return False
        return not self._is_in_use(copy)

    def _is_in_use(self, copy: Entity) -> bool:
        if any(member.track.flags & STEERED for member in copy.members):
            return True
        touched = (self._scene.registry.of(body) for body, _ in contacts_of(copy.body))
        return any(other and other.whole.player for other in touched)
