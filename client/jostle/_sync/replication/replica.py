"""Keeping every key as the room has it.

Invariants:
- A thing shows the relay's word, with this tab's unanswered changes on top.
- Anything else that it shows is a guess, which the word replaces or time undoes, or is this tab's
  own change to scenery.
- The word on one thing is taken in the relay's order, though each part of it waits for the drawn
  motion of its sender.
"""

from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from jostle._authoring.attribute_codec import AtHome
from jostle._authoring.codec import Codec, UnreadableError
from jostle._authoring.homes import is_at_home
from jostle._authoring.kept import as_it_was
from jostle._physics.settings import ABSENT
from jostle._physics.tags import tag_of
from jostle._protocol import actions as a
from jostle._protocol import changes as c
from jostle._protocol import messages as m
from jostle._protocol.merging import merged
from jostle._sync.net.session import Session
from jostle._sync.net.timeline import Timeline
from jostle._sync.scene.aspects import UNFIT, Aspects, Key, is_attribute
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.scene import Scene
from jostle._sync.scene.things import Thing
from jostle.errors import UsageError

from . import blueprints
from .cells import PRESENT, UNSET, Cell, Pending

_LATEST: Any = object()


class Replica:
    def __init__(
        self, scene: Scene, session: Session, codec: Codec, timeline: Timeline, aspects: Aspects
    ) -> None:
        self._scene = scene
        self._catalog = scene.catalog
        self._session = session
        self._codec = codec
        self._timeline = timeline
        self._aspects = aspects
        self.guesses: dict[Cell, float] = {}
        """Each with the tick at which it is undone."""
        self.local: dict[Cell, None] = {}
        self.played: list[Callable[[m.Changed], None]] = []
        self._unanswered: deque[Pending] = deque()
        self._waiting: dict[int, tuple[m.Changed, set[c.Ref]]] = {}
        self._orphans: dict[c.Ref, list[c.Set]] = {}
        """Joints that wait for a body which the relay has shown, and this tab has yet to build."""
        self._referrers: dict[c.Ref, dict[Cell, None]] = {}
        self._rebound: dict[Cell, None] = {}
        scene.catalog.replaced.append(self._replaced)
        self._overdue: list[int] = []
        scene.adopted.connect(self._adopted)

    def cell(self, thing: Thing, key: str, base: Any = UNSET) -> Cell:
        cell: Cell | None = thing.cells.get(key)
        if cell is None:
            base = self._aspects.snapshot(thing, key) if base is UNSET else base
            cell = thing.cells[key] = Cell(thing, key, base)
        return cell

    def pack(self, cell: Cell, kept: Any) -> bytes | None:
        """Raises UsageError for what cannot be sent."""
        if kept is ABSENT or (not cell.key and not kept):
            return None
        if kept is True and not cell.key:
            return PRESENT
        self._catalog.mentioned.clear()
        packed: bytes = as_it_was(kept, partial(self._pack, cell))
        self._note_referrers(cell)
        return packed

    def _pack(self, cell: Cell, value: Any) -> bytes:
        whole = AtHome(value) if is_at_home(value, cell.thing.part, cell.key) else value
        return self._codec.pack(whole, _Subject(cell), c.MAX_VALUE_BYTES)

    def _note_referrers(self, cell: Cell) -> None:
        for ref in self._catalog.mentioned if cell.key else ():
            if len(self._referrers) > 2 * len(self._catalog.by_ref):
                known = self._catalog.by_ref
                self._referrers = {
                    ref: cells
                    for ref, cells in self._referrers.items()
                    if ref in known or any(each.thing.wanted for each in cells)
                }
            self._referrers.setdefault(ref, {})[cell] = None

    def _replaced(self, ref: c.Ref) -> None:
        self._rebound |= self._referrers.pop(ref, {})

    # This tab's own changes

    def expect(self, cell: Cell, change: c.Set, tick: int) -> Pending:
        """A change that was made on top of a guess is made again on top of what is known.

        The thing still shows that guess, which is undone in its time.
        """
        until = self.guesses.get(cell) if change.before is not None else None
        if change.before is not None and cell.is_local:
            change = replace(change, before=None)
        elif change.before is not None:
            with suppress(UsageError):
                known = cell.target if cell.is_spoken_of else self.pack(cell, cell.base)
                if known is not None and known != change.before:
                    change = replace(change, value=merged(known, change), before=known)
        if not cell.key and change.value:
            self._described(cell.thing, change.value)
        cell.thing.cells[cell.key] = cell
        cell.pending.append(pending := Pending(cell, change, tick))
        cell.shown = cell.target
        self._settle(cell)
        if until is not None:
            self.guesses[cell] = until
        return pending

    def _described(self, thing: Thing, description: bytes) -> None:
        """It replaces all that was known of the thing."""
        thing.description = description
        for cell in [each for each in thing.cells.values() if each.key and not each.pending]:
            self._settle(thing.cells.pop(cell.key))

    def _settle(self, cell: Cell) -> None:
        cell.is_local = False
        self.local.pop(cell, None)
        self.guesses.pop(cell, None)

    def sent(self, pending: Pending, serial: int) -> None:
        pending.serial, pending.cell.sent = serial, self._session.clock.tick
        self._unanswered.append(pending)

    def withdraw(self, unsent: list[Pending]) -> None:
        for pending in unsent:
            pending.cell.pending.remove(pending)
        self.show([pending.cell for pending in unsent])

    def assume(self, cell: Cell, value: bytes | None) -> None:
        """It goes with its body's spawn, and stands or falls with that."""
        if not cell.key and value:
            cell.thing.description = value
        cell.word = cell.shown = value
        self._settle(cell)

    def guess(self, cell: Cell, ticks: float) -> None:
        self.guesses[cell] = self._session.clock.tick + ticks

    def keep_local(self, cell: Cell) -> None:
        cell.is_local, self.local[cell] = True, None

    def step(self) -> None:
        self.play_overdue()
        if self.guesses:
            tick = self._session.clock.tick
            self.show([cell for cell, until in self.guesses.items() if until <= tick])
        self.rebind()

    # The relay's word

    def receive(self, changed: m.Changed) -> None:
        refs = {each.ref for each in changed.changes if isinstance(each, c.Set)}
        self._waiting[ticket := self._session.next_id()] = (changed, refs)
        things = [self._catalog.find(ref) for ref in refs]
        # A change to what this tab simulates concerns nothing that is drawn in the past.
        own = all(t and (ends := t.entities) and all(e.mine for e in ends) for t in things)
        play = partial(self._play, ticket)
        if changed.serial or (things and own and not changed.cause):
            play()
        else:
            self._timeline.after(changed.sender, changed.tick, play)

    def _play(self, ticket: int) -> None:
        if not (entry := self._waiting.pop(ticket, None)):
            return
        changed, refs = entry
        for earlier in [each for each in self._waiting if each < ticket]:
            if earlier in self._waiting and not refs.isdisjoint(self._waiting[earlier][1]):
                self._play(earlier)
        cells = self._take([each for each in changed.changes if isinstance(each, c.Set)])
        while self._unanswered and self._unanswered[0].serial <= changed.serial:
            pending = self._unanswered.popleft()
            pending.cell.pending.remove(pending)
            cells[pending.cell] = None
        self.told(list(cells), changed)
        for listener in self.played:
            listener(changed)
        self.rebind()

    def told(self, cells: list[Cell], changed: m.Changed) -> None:
        own = bool(changed.serial)
        self.show([c for c in cells if not own or c.target != c.shown], changed.tick)

    def catch_up(self, entity: Entity) -> None:
        self._adopted(entity)
        self.play_overdue()

    def play_overdue(self) -> None:
        """Not as a body is adopted, when what the game has changed may be yet to be read."""
        while self._overdue:
            self._play(self._overdue.pop(0))

    def _adopted(self, entity: Entity) -> None:
        """It is no longer in the past here, and nor may any word on it be."""
        if self._waiting:
            number = entity.whole.number
            for ticket, (changed, refs) in self._waiting.items():
                sets = (each for each in changed.changes if isinstance(each, c.Set))
                if entity.thing.ref in refs or any(
                    number in c.subjects(s.ref, s.ends) for s in sets
                ):
                    self._overdue.append(ticket)

    def _take(self, changes: Iterable[c.Set]) -> dict[Cell, None]:
        cells: dict[Cell, None] = {}
        for change in changes:
            if change.key[:1] == "_":
                continue
            if thing := self._thing_for(change, cells):
                with suppress(*UNFIT):
                    cell = self.cell(thing, change.key)
                    self.hear(cell, change.value)
                    cells[cell] = None
        return cells

    def hear(self, cell: Cell, word: bytes | None) -> None:
        cell.word = word

    def _thing_for(self, change: c.Set, cells: dict[Cell, None]) -> Thing | None:
        ref, thing = change.ref, self._catalog.find(change.ref)
        if change.key or not change.value:
            if ref in self._orphans and change.key:
                self._orphans[ref].append(change)
            elif not change.key:
                self._orphans.pop(ref, None)
            return thing
        stale = thing and any(
            e.ref and self._catalog.by_ref.get(e.ref) is not e for e in thing.needs
        )
        if thing and not stale and thing.description == change.value:
            return thing
        try:
            description = self._codec.unpack(change.value, list)
            if stale or not thing:
                if not (thing := blueprints.build(self._catalog, ref, description)):
                    self._orphans[ref] = [change]
                    return None
                self.cell(thing, c.PRESENCE, not c.is_added(ref))
            values = blueprints.settings_in(ref, description)
        except (UnreadableError, *UNFIT):
            return None
        self._orphans.pop(ref, None)
        self._described(thing, change.value)
        thing.holder = change.holder
        differing = {(thing, k): v for k, v in values.items() if self._differs(thing, k, v)}
        self._aspects.write(differing)
        cells |= dict.fromkeys(thing.cells.values())
        return thing

    def _differs(self, thing: Thing, key: str, value: Any) -> bool:
        try:
            return not is_attribute(thing, key) and self._aspects.read(thing, key) != value
        except UNFIT:
            return False

    def match(self, things: Iterable[Thing], changes: Iterable[c.Set]) -> None:
        """The relay's whole account of some things, which replaces what it has said of them."""
        cells = {cell: None for thing in things for cell in thing.cells.values()}
        before = {cell: cell.word for cell in cells}
        for cell in cells:
            cell.word = UNSET
        cells |= self._take(changes)
        untouched = {c for c in cells if c.is_local and c.word == before.get(c)}
        self.show([c for c in cells if c not in untouched and c.thing.cells.get(c.key) is c])

    def arrived(self, entity: Entity, changes: tuple[c.Set, ...], *, new: bool) -> None:
        self.match(list(self._catalog.about.get(entity.number, ())), changes)
        waiting = [sets for sets in self._orphans.values() if entity.number in sets[0].ends]
        self.show(self._take([change for sets in waiting for change in sets]))

    def left(self, entity: Entity) -> None:
        self._orphans = {r: s for r, s in self._orphans.items() if entity.number not in s[0].ends}

    def restart(self) -> None:
        """For a Welcome: only what the relay has yet to hear is still pending."""
        self._waiting.clear()
        self._orphans.clear()
        for pending in self._unanswered:
            pending.cell.pending.remove(pending)
        self._unanswered.clear()
        round, earlier = self._session.identity.round, dict[Cell, int]()
        for do in self._session.unacknowledged:
            for change in do.action.effects if isinstance(do.action, a.Edit) else ():
                thing = isinstance(change, c.Set) and self._catalog.find(change.ref)
                if thing and isinstance(change, c.Set) and do.round == round:
                    cell = self.cell(thing, change.key)
                    place = earlier[cell] = earlier.get(cell, -1) + 1
                    cell.pending.insert(place, Pending(cell, change, do.tick, do.serial))
                    self._unanswered.append(cell.pending[place])

    # Showing

    def rebind(self) -> None:
        """Give each value the objects that its refs have come to stand for."""
        if self._rebound:
            cells, self._rebound = self._rebound, {}
            values = {}
            for cell in cells:
                with suppress(UsageError, UnreadableError):
                    packed = self.pack(cell, self._aspects.read(cell.thing, cell.key))
                    values[cell.thing, cell.key] = self._unpack(cell, packed)
            self.write(values, None)

    def show(self, cells: Iterable[Cell], tick: int | None = None) -> None:
        values: dict[Key, Any] = {}
        for cell in cells:
            cell.shown = cell.target
            self._settle(cell)
            thing, key = cell.thing, cell.key
            if (value := self.correction(cell, self._aspects.read(thing, key))) is not UNSET:
                values[thing, key] = value
        if values:
            self.write(self.with_weights(values), tick)

    def with_weights(self, values: dict[Key, Any]) -> dict[Key, Any]:
        """pymunk works a body's weight out from its shapes, but the room may have another."""
        for thing, key in list(values):
            body = thing.body is not None and key in ("", "mass", c.OUTLINE) and tag_of(thing.body)
            if body and (cell := body.cells.get(c.WEIGHT)) and (body, c.WEIGHT) not in values:
                with suppress(UnreadableError):
                    values[body, c.WEIGHT] = self.value(cell, cell.target)
        return values

    def correction(self, cell: Cell, kept: Any, target: bytes | None = _LATEST) -> Any:
        """What to write in place of a value, or UNSET if that is right already."""
        target = cell.target if target is _LATEST else target
        try:
            if not cell.key:
                return UNSET if kept == (right := self.value(cell, target)) else right
            with suppress(UsageError):
                right = self.pack(cell, cell.base) if target is UNSET else target
                if self.pack(cell, kept) == right:
                    return UNSET
            return self.value(cell, target)
        except UnreadableError:
            return UNSET

    def value(self, cell: Cell, target: bytes | None) -> Any:
        entity, ref = cell.thing.entity, cell.thing.ref
        if not cell.key and entity and entity.whole is entity and ref and ref[1] != c.SCENERY:
            return self._scene.registry.has(entity)  # Spawns and despawns are the word on it.
        if target is UNSET:
            return cell.base
        return self._unpack(cell, target) if cell.key else target is not None

    def _unpack(self, cell: Cell, packed: bytes | None) -> Any:
        if packed is None:
            return ABSENT
        self._catalog.mentioned.clear()
        value = self._codec.unpack(packed)
        self._note_referrers(cell)
        return value

    def write(self, values: dict[Key, Any], tick: int | None) -> None:
        """All that the room's word does to the space is done here."""
        self._aspects.write(values, tick)
        self.retire(values)

    def retire(self, values: dict[Key, Any]) -> None:
        for (thing, key), value in values.items():
            if not (key or value) and thing.ref and c.is_added(thing.ref):
                self._catalog.retire(thing)


class _Subject(str):
    """Names a key for an error. It is put into words only if there is one."""

    cell: Cell

    def __new__(cls, cell: Cell) -> "_Subject":
        subject = super().__new__(cls)
        subject.cell = cell
        return subject

    def __format__(self, _: str) -> str:
        thing, key = self.cell.thing, self.cell.key
        return (
            f"The {key.lstrip('#=')} of {thing}" if key else f"{thing}"[0].upper() + f"{thing}"[1:]
        )
