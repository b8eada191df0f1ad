"""Claims that the game did not ask for by name: on touching and on approach."""

from pymunk import Vec2d

from jostle._authoring.input import Input
from jostle._physics.space import contacts_of
from jostle._sync.net.clock import Clock
from jostle._sync.net.session import Session
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.scene import Scene
from jostle._sync.scene.touches import is_impact

from .islands import island
from .ownership import Ownership

# A predicted body is claimed this long, plus a round trip, before it arrives. Raising it takes
# more bodies that then miss.
_APPROACH_MARGIN_SECONDS = 0.1
# Two bodies that have moved less than this lie as they did. Raising it leaves more of them with a
# tab that has taken one back.
_STIRRED_VIEWS = 0.002


class AutoClaim:
    def __init__(
        self, scene: Scene, clock: Clock, session: Session, input: Input, ownership: Ownership
    ) -> None:
        self._input = input
        self._scene = scene
        self._clock = clock
        self._session = session
        self._ownership = ownership
        self._predicted: dict[Entity, None] = {}
        self._tried: dict[Entity, dict[Entity, tuple[int, Vec2d, Vec2d]]] = {}
        """By copy and toucher: the epoch and both places when a gentle touch last claimed it."""
        scene.added.connect(self._enrol)
        scene.removed.connect(self._forget)

    def _enrol(self, entity: Entity) -> None:
        if entity.terms.predicted:
            self._predicted[entity] = None

    def _forget(self, entity: Entity) -> None:
        self._predicted.pop(entity, None)
        self._tried.pop(entity, None)

    def claim_touched(self, touches: list[tuple[Entity, Entity]]) -> None:
        """After a step: claim each copy that one of this tab's has run into, or is tied to."""
        if self._session.unfit or not self._session.online:
            return
        controls = self._input.hands.now
        if self._tried and (controls.keys or controls.pointer_down or any(controls.axis)):
            self._tried.clear()
        for toucher, copy in touches:
            if _may_claim(toucher, copy):
                impact = is_impact(self._scene.span, toucher, copy)
                if impact or copy.terms.predicted:
                    self._ownership.claim(copy, "touch", toucher, impact=impact)
                elif self._clock.time >= copy.calm_until and not self._is_stale(toucher, copy):
                    self._ownership.claim(copy, "touch", toucher)
                    if copy.mine:
                        places = toucher.body.position, copy.body.position
                        self._tried.setdefault(copy, {})[toucher] = (copy.epoch, *places)

    def will_take(self, copy: Entity) -> bool:
        """Once a step is solved: whether one of this tab's has struck the pile that it is in."""
        if self._session.unfit or not copy.is_dynamic:
            return False
        registry, span = self._scene.registry, self._scene.span
        pile = island(registry, copy, "touch")
        for struck in pile:
            touchers = (registry.of(body) for body, _ in contacts_of(struck.body))
            for own in (each for each in touchers if each and each.mine):
                if _may_claim(own, struck) and is_impact(span, own, struck):
                    return not self._ownership.objection(pile, "touch", own, True)
        return False

    def _is_stale(self, toucher: Entity, copy: Entity) -> bool:
        """Whether this touch has won the body before and lost it again, with nothing changed.

        A hairline contact may exist in one tab only. Then two tabs disagree on what changes owner
        together, and would take a pile from each other for ever.
        """
        if not (tried := self._tried.get(copy, {}).get(toucher)):
            return False
        moved = toucher.body.position.get_distance(tried[1])
        moved += copy.body.position.get_distance(tried[2])
        return copy.epoch > tried[0] + 1 and moved < self._scene.span * _STIRRED_VIEWS

    def claim_approaching(self) -> None:
        """Claim a body before it arrives, so that the hit is this tab's to simulate."""
        me = self._scene.registry.avatars.get(self._session.me)
        if not (self._predicted and me and me.mine) or self._session.unfit:
            return
        notice = self._clock.round_trip + _APPROACH_MARGIN_SECONDS
        for entity in self._predicted:
            if entity.mine or entity.claim or self._clock.time < entity.calm_until:
                continue
            toward = me.body.position - entity.body.position
            closing = (entity.body.velocity - me.body.velocity).dot(toward.normalized())
            if closing <= 0 or toward.length - me.reach - entity.reach > closing * notice:
                continue
            rival = self._scene.registry.avatars.get(entity.owner)
            if not rival or rival.body.position.get_distance(entity.body.position) > toward.length:
                self._ownership.claim(entity, "approach", me)


def _may_claim(toucher: Entity, copy: Entity) -> bool:
    takeable = copy.terms.policy in ("touch", "shared") and copy.is_dynamic
    return takeable and not copy.mine and not toucher.attachment and _moves(toucher)


def _moves(toucher: Entity) -> bool:
    """A brick that is only struck has done nothing, and its tab would take the ball in mid-hit."""
    return bool(toucher.is_dynamic or toucher.whole.player or any(toucher.motion()[3:]))
