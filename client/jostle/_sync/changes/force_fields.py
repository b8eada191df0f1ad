"""When the referee claims a body that its `step` pushes, as water, a planet or a border does.

Such a push is worked out from a copy, and reaches the owner later still. That is harmless for wind,
drag or a blast, which are the same a moment later. But a push that goes by the body's place keeps a
float bobbing, spoils an orbit, and turns a ball behind its border.
"""

from dataclasses import dataclass
from math import inf

from pymunk import ShapeFilter

from jostle._physics.space import contacts_of
from jostle._protocol.records import STEERED, STEP
from jostle._sync.net.clock import Clock
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.scene import Scene

# A push is claimed for once it has changed by the body's speed over this many steps. Raising it
# claims for gentler changes, and so takes more bodies from their players.
_FELT_TICKS = 600
# Drag takes at most this share of a velocity in a step. Raising it takes more springs for drag.
_MOST_DRAG = 0.25
# Raising it keeps a body with its player through longer pauses in their steering.
_STEERED_TICKS = 30


@dataclass(slots=True)
class _Field:
    velocity: complex
    push: complex
    change: complex = 0j
    """How much the push has changed, beyond what drag would explain."""


class ForceFields:
    def __init__(self, scene: Scene, clock: Clock) -> None:
        self._scene = scene
        self._clock = clock
        self._fields: dict[Entity, _Field] = {}
        self.wanted: dict[Entity, None] = {}
        """The copies to claim, once the game's code has run."""
        scene.removed.connect(self._forget)

    def _forget(self, entity: Entity) -> None:
        self._fields.pop(entity, None)
        self.wanted.pop(entity, None)

    def steered(self, entity: Entity, *, for_good: bool = False) -> None:
        """This tab's player is working a body of its own, and would only claim it back."""
        sent, tick = entity.sent, self._clock.tick
        if sent.steered_until <= tick:
            self._scene.dirty.mark(entity)
        sent.steered_until = max(sent.steered_until, inf if for_good else tick + _STEERED_TICKS)

    def pushed(self, copy: Entity, velocity: complex, push: complex, *, sudden: bool) -> None:
        """`step` has added `push` to the velocity that it saw. After a pause, that is `sudden`."""
        if sudden or not (field := self._fields.get(copy)):
            self._fields[copy] = _Field(velocity, push)
            by_place = _mirrors(velocity, push)
        else:
            faster, more = velocity - field.velocity, push - field.push
            drag = max(0, min(_MOST_DRAG, -(more / faster).real)) if faster else 0
            field.velocity, field.push = velocity, push
            field.change += more + faster * drag
            least = self._scene.space.idle_speed_threshold
            is_felt = abs(field.change) * _FELT_TICKS > max(abs(velocity), least)
            by_place = is_felt and not self._is_about_to_collide(copy)
        if by_place and not self._is_in_use(copy):
            self.wanted[copy] = None

    def _is_about_to_collide(self, copy: Entity) -> bool:
        """Its owner would run the game's callback before hearing of a claim, and this tab again."""
        space, body, last = self._scene.space, copy.body, copy.track.last
        if not (last and space.callbacks.is_used):
            return False
        end = body.position + body.velocity * (self._clock.round_trip + last.buffer.delay * STEP)
        ahead = space.segment_query(body.position, end, copy.reach, ShapeFilter())
        return any(each.alpha and each.shape.body is not body for each in ahead)

    def _is_in_use(self, copy: Entity) -> bool:
        if copy.terms.predicted or any(each.track.flags & STEERED for each in copy.members):
            return True
        touched = (self._scene.registry.of(body) for body, _ in contacts_of(copy.body))
        return any(other and other.whole.player for other in touched)


def _mirrors(velocity: complex, push: complex) -> bool:
    """Whether it turns round one of the velocity's two parts, as a bounce does."""
    after = velocity + push
    parts = ((velocity.real, after.real), (velocity.imag, after.imag))
    return any(abs(new + old) < abs(old) / 2 and abs(old) > abs(push) / 4 for old, new in parts)
