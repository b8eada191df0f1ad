"""Applying each push once, whoever comes to simulate the body.

Every tab hears of every push, and every state of a body says which pushes it includes. A tab that
simulates a body applies those that its state lacks: as they come, and when it takes the body over.
"""

from collections.abc import Callable
from typing import Any

from jostle._physics import internals, motion
from jostle._physics.space import contacts_of, jointed_to
from jostle._protocol import actions as a
from jostle._protocol import ids
from jostle._protocol import messages as m
from jostle._protocol.records import MOTION, PUSHED, STEPS_PER_SECOND, Pushed, is_sane
from jostle._protocol.structure import PUSH_KEPT_SECONDS, Impulse
from jostle._sync.net.session import Session
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.scene import Scene
from jostle._sync.scene.states import Mode

_KEPT_TICKS = PUSH_KEPT_SECONDS * STEPS_PER_SECOND
# Serials follow the room clock, so that they go on rising after a reload.
SERIALS_PER_TICK = 4096
# How long a pushed copy beside this tab's bodies is left to local physics, beyond the wait for its
# owner's word. Raising it keeps the two apart for longer, and lets the copy stray further.
_FREE_TICKS = 20
# Two tabs run the callback for one collision at most this far apart.
_SAME_TICKS = 45


class Pushes:
    def __init__(
        self, scene: Scene, session: Session, set_free: Callable[[Entity, float], object]
    ) -> None:
        self._scene = scene
        self._session = session
        self._clock = session.clock
        self._set_free = set_free
        self._serial = 0
        self._last: dict[Entity, int] = {}
        """When each body was last pushed or adopted, for as long as any tab may remember that."""
        self._foreseen: list[tuple[Entity, Impulse]] = []
        self._guessed: dict[tuple[int, int], int] = {}
        """By cause and body: when this tab's own run of a callback pushed one of its bodies."""
        self._told: dict[tuple[int, int], int] = {}
        """The same, for the pushes that came before this tab had run the callback."""
        scene.adopted.connect(self._adopted)
        scene.removed.connect(self._forget)

    def next_serial(self) -> int:
        self._serial = max(self._serial + 1, self._clock.tick * SERIALS_PER_TICK)
        return self._serial

    def receive(self, impulse: Impulse) -> None:
        if not (entity := self._scene.registry.by_number.get(impulse.body)):
            return
        entity.pushes[impulse] = self._last[entity] = self._clock.tick
        if entity.mine:
            self._apply(entity, impulse)
        elif entity.mode is Mode.REPLAYED and not impulse.cause:
            strike(entity, impulse)
        else:
            self._foreseen.append((entity, impulse))

    def give(self, entity: Entity, impulse: Impulse, *, sudden: bool) -> None:
        """This tab's own change to a body's motion, which shows at once even on a copy."""
        entity.pushes[impulse] = self._last[entity] = self._clock.tick
        if entity.mine:
            self._apply(entity, impulse)
        elif entity.mode is Mode.REPLAYED:
            strike(entity, impulse)
        elif sudden and (last := entity.track.last):
            self._strike_freed(entity, impulse, last.buffer.delay)

    def _strike_freed(self, copy: Entity, impulse: Impulse, delay: float) -> None:
        """It is left to local physics until its owner's snapshots can show the push."""
        until = self._clock.tick + self._clock.round_trip * STEPS_PER_SECOND + delay + _FREE_TICKS
        for member in copy.whole.members:
            self._set_free(member, until)
        if copy.mode is Mode.FREE:
            strike(copy, impulse)

    def is_first(self, cause: int, entity: Entity) -> bool:
        """A callback has pushed one of this tab's bodies, as the deciding tab's run may too."""
        return self._is_first(self._guessed, self._told, cause, entity)

    def _is_first(
        self, own: dict[Any, int], other: dict[Any, int], cause: int, entity: Entity
    ) -> bool:
        """Whichever of the two comes first takes effect, for as long as it goes on coming."""
        key, tick = (cause, entity.number), self._clock.tick
        for table in (own, other):
            for old in [each for each, when in table.items() if tick - when > _SAME_TICKS]:
                del table[old]
        if key not in other:
            own[key] = tick
        return key not in other

    def take(self, entity: Entity, appear: m.Appear) -> None:
        """The relay's account, and what it has yet to hear from this tab. Before any adoption."""
        if not (appear.pushes or entity.pushes or entity.pushed):
            return
        unheard = (e.impulse for e in self._session.unheard_effects() if isinstance(e, a.Push))
        own = [impulse for impulse in unheard if ids.whole_of(impulse.body) == entity.number]
        pushes = _in_order([*appear.pushes, *own])
        for member in entity.members:
            its = [impulse for impulse in pushes if impulse.body == member.number]
            member.pushes = dict.fromkeys(its, self._clock.tick)
            self._last[member] = self._clock.tick
            if member.mine:
                self._catch_up(member)

    def _adopted(self, entity: Entity) -> None:
        if entity.track.newest:
            entity.include_only(entity.track.newest.pushed)
        if entity.pushed or entity.pushes:
            self._last[entity] = self._clock.tick
            self._catch_up(entity)

    def _catch_up(self, entity: Entity) -> None:
        for impulse in entity.pushes:
            self._apply(entity, impulse)

    def _apply(self, entity: Entity, impulse: Impulse) -> None:
        if not impulse.is_in(entity.pushed):
            entity.include(impulse)
            foreseen = impulse.cause and impulse.player != self._session.me
            if not foreseen or self._is_first(self._told, self._guessed, impulse.cause, entity):
                before = entity.motion()
                strike(entity, impulse)
                if impulse.places:
                    self._scene.moved_by_hand(entity, before)
            for member in entity.members:
                self._scene.dirty.mark(member, PUSHED)

    def before_step(self) -> None:
        """A blast moves a pile all at once. Left in the past, its copies would be in the way."""
        if not (self._foreseen or self._last):
            return
        foreseen, self._foreseen = self._foreseen, []
        beside: dict[Entity, bool] = {}
        for entity, impulse in foreseen:
            last = entity.track.last
            if (
                impulse.cause
                or not last
                or entity.mine
                or entity.player
                or entity.held
                or entity.terms.predicted
            ):
                continue
            if entity not in beside:
                pile = self._pile(entity)
                beside |= dict.fromkeys(pile, any(each.mine for each in pile))
            if beside[entity]:
                self._strike_freed(entity, impulse, last.buffer.delay)
        if self._last and self._clock.tick % (STEPS_PER_SECOND // 2) == 0:
            self._expire()

    def _pile(self, entity: Entity) -> list[Entity]:
        pile, seen = [entity], {entity}
        for each in pile:
            near = [*(body for body, _ in contacts_of(each.body)), *jointed_to(each.body)]
            for other in map(self._scene.registry.of, near):
                if other and other.is_dynamic and other not in seen:
                    seen.add(other)
                    pile.append(other)
        return pile

    def _expire(self) -> None:
        """A state stops naming its pushes only after everyone has forgotten them.

        A tab that joins just before the relay forgets one keeps it for as long again.
        """
        tick = self._clock.tick
        for entity, last in list(self._last.items()):
            pushed = _included(entity)
            entity.pushes = {
                impulse: heard
                for impulse, heard in entity.pushes.items()
                if tick - heard < _KEPT_TICKS or not impulse.is_in(pushed)
            }
            if self._session.in_doubt:
                self._last[entity] = tick
            elif tick - last > 3 * _KEPT_TICKS and not entity.pushes:
                entity.include_only(())
                del self._last[entity]

    def _forget(self, entity: Entity) -> None:
        entity.pushes.clear()
        entity.include_only(())
        self._last.pop(entity, None)


def _included(entity: Entity) -> Pushed:
    newest = entity.track.newest
    return newest.pushed if newest and not entity.mine else entity.pushed


def _in_order(impulses: list[Impulse]) -> list[Impulse]:
    return sorted(impulses, key=lambda impulse: (impulse.player, impulse.serial))


def strike(entity: Entity, impulse: Impulse) -> None:
    body = entity.body
    if entity.attachment or entity.is_platform:
        return
    if impulse.motion:
        rows = enumerate(zip(motion.read(body), MOTION.unpack(impulse.motion), strict=True))
        new: Any = tuple(it if impulse.assigned >> n & 1 else own + it for n, (own, it) in rows)
        if is_sane(new):
            motion.write(body, new)
            if entity.is_static:
                entity.disturb()
    elif entity.is_dynamic:
        at = impulse.at or body.center_of_gravity
        point = body.local_to_world(at) if impulse.local or not impulse.at else at
        internals.apply_impulse(body, impulse.impulse, point)
