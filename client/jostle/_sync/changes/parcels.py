"""Turning the changes that count into what is sent. Nothing leaves the tab until all of it can."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pymunk

from jostle._authoring import lines
from jostle._authoring.kept import Kept
from jostle._physics import settings
from jostle._physics.constraints import are_solvable
from jostle._physics.membership import belongs
from jostle._protocol import actions as a
from jostle._protocol import changes as c
from jostle._protocol import ids
from jostle._sync.net.session import Session
from jostle._sync.replication import blueprints
from jostle._sync.replication.cells import Cell
from jostle._sync.replication.replica import Replica
from jostle._sync.replication.sender import Sender
from jostle._sync.replication.spawning import Spawning
from jostle._sync.scene.aliases import Aliases
from jostle._sync.scene.aspects import is_attribute
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.scene import Scene
from jostle._sync.scene.signal import Signal
from jostle._sync.scene.things import Thing
from jostle.errors import UsageError

from .births import UNSOLVABLE, Births
from .deeds import Change, Deed

Proposal = tuple[Cell, c.Set]


@dataclass(slots=True)
class Parcel:
    items: list[Proposal | a.Effect] = field(default_factory=list)
    born: dict[int, Entity] = field(default_factory=dict)
    made: list[c.Ref] = field(default_factory=list)
    before: list[Callable[[], object]] = field(default_factory=list)
    after: list[Callable[[], object]] = field(default_factory=list)
    """What is done in this tab just before it is sent, and just after."""

    @property
    def effects(self) -> tuple[a.Effect, ...]:
        return tuple(item[1] if isinstance(item, tuple) else item for item in self.items)


class Packer:
    def __init__(
        self,
        scene: Scene,
        session: Session,
        replica: Replica,
        sender: Sender,
        spawning: Spawning,
        births: Births,
        aliases: Aliases,
    ) -> None:
        self._aliases = aliases
        self._scene = scene
        self._session = session
        self._replica = replica
        self._sender = sender
        self._spawning = spawning
        self._births = births
        self.despawning = Signal()

    def pack(self, deeds: list[Deed]) -> Parcel:
        """Raises UsageError, at the line that made the change."""
        parcel, gone = Parcel(), dict[Entity, Change]()
        arrivals: dict[Entity, tuple[Deed, Change | None]] = {}
        for deed in deeds:
            for change in deed.changes:
                with _blaming(change):
                    self._sort(deed, change, parcel, arrivals, gone)
            arrivals |= {each: (deed, None) for each in deed.effects if isinstance(each, Entity)}
        parcel.born = {entity.number: entity for entity in arrivals}
        for deed in deeds:
            for change in deed.changes:
                self._fold(change, parcel, gone)
        for entity in arrivals.keys() & gone.keys():
            # No other tab need hear of what has come and gone in one run.
            del arrivals[entity], gone[entity]
            parcel.before.append(partial(self._births.unborn.pop, entity, None))
            parcel.after.append(partial(self._spawning.remove, entity))
        for deed in deeds:
            for entity, (when, cause) in arrivals.items():
                if when is deed:
                    with _blaming(cause):
                        self._spawn(entity, deed, parcel)
            for change in sorted(deed.changes, key=_order):
                with _blaming(change):
                    self._propose(deed, change, parcel, gone)
            for entity, change in gone.items():
                if change in deed.changes:
                    self._despawn(entity, parcel)
            parcel.items += [each for each in deed.effects if not isinstance(each, Entity)]
        return parcel

    def _sort(
        self,
        deed: Deed,
        change: Change,
        parcel: Parcel,
        arrivals: dict[Entity, tuple[Deed, Change | None]],
        gone: dict[Entity, Change],
    ) -> None:
        """Give new things their refs, and find the bodies that come and go."""
        thing, registry = change.thing, self._scene.registry
        if not change.key and change.new and not thing.ref:
            self._births.enrol(thing)
        if not thing.ref or thing.ref[0] != c.BODY:
            parcel.made += [thing.ref] if thing.ref and _is_new(change) else []
            return
        entity, present = thing.entity, thing.wanted if change.key else change.new
        if thing.ref[1] == c.SCENERY and change.key in (c.PRESENCE, c.WEIGHT) and present:
            moves = thing.part.body_type != pymunk.Body.STATIC
            if moves and not (entity and registry.has(entity)):
                entity = self._births.set_moving(thing)
        if not entity or entity.whole is not entity:
            return
        if not change.key and present:
            self._add_body(entity, thing.ref, parcel)
        if entity in self._births.unborn and change.key in (c.PRESENCE, c.WEIGHT) and present:
            arrivals.setdefault(entity, (deed, change))
        if not change.key:
            gone.pop(entity, None)
            if not present and registry.has(entity):
                gone[entity] = change

    def _add_body(self, entity: Entity, ref: c.Ref, parcel: Parcel) -> None:
        registry = self._scene.registry
        if registry.has(entity):
            parcel.made += [ref] if entity in self._births.unborn else []
        elif entity.number in registry.by_number:
            raise UsageError(f"{entity.name!r} is back already. Find it in room.bodies.")
        else:
            self._births.bring_in(entity)

    def _is_folded(self, change: Change, parcel: Parcel, gone: dict[Entity, Change]) -> bool:
        """Whether it goes with a spawn: this one, or the next, if its body is to come back."""
        thing = change.thing
        if not thing.ref or thing.ref[0] == c.JOINT or change.key == c.PARENT or not thing.subjects:
            return False
        number = thing.subjects[0]
        entity = self._scene.registry.by_number.get(number)
        is_whole = not change.key and thing.entity and thing.entity.whole is thing.entity
        spawned = bool(ids.spawner(number)) and not ids.is_avatar(number)
        return bool(is_whole) or number in parcel.born or (spawned and entity in gone)

    def _fold(self, change: Change, parcel: Parcel, gone: dict[Entity, Change]) -> None:
        if self._is_folded(change, parcel, gone):
            self._replica.cell(change.thing, change.key, change.old)

    def _spawn(self, entity: Entity, deed: Deed, parcel: Parcel) -> None:
        spawn, words = self._births.describe(entity, deed)
        parcel.items.append(spawn)
        parcel.before.append(partial(self._births.unborn.pop, entity, None))
        parcel.before += [partial(self._replica.assume, *word) for word in words]
        parcel.items += self.ties_of(entity)

    def ties_of(self, entity: Entity) -> list[Proposal]:
        """The joints that a body's recipe made to other shared bodies.

        Each tab builds it at another time, so the first one's lengths and anchors are sent.
        """
        return [
            self._proposal(self._replica.cell(joint, c.PRESENCE), blueprints.describe_joint(joint))
            for joint in list(self._scene.catalog.about.get(entity.number, ()))
            if joint.ref and joint.ref[:2] == (c.JOINT, entity.number) and len(joint.subjects) > 1
            if joint.wanted and not (joint.cells.get(c.PRESENCE) and joint.description)
        ]

    def _despawn(self, entity: Entity, parcel: Parcel) -> None:
        parcel.items.append(a.Despawn(entity.number))
        if entity.mine and entity.number not in parcel.born:
            parcel.before.append(partial(self._sender.send_last, entity))
        parcel.after.append(partial(self.despawning.emit, entity))
        parcel.after.append(partial(self._spawning.remove, entity))

    def _propose(
        self, deed: Deed, change: Change, parcel: Parcel, gone: dict[Entity, Change]
    ) -> None:
        thing, key = change.thing, change.key
        if not thing.ref or self._is_folded(change, parcel, gone):
            return
        cell = self._replica.cell(thing, key, change.old)
        if not key and change.new and c.is_added(thing.ref):
            self._check_joint(thing)
            for name, kept in (deed.captured.get(thing) or blueprints.capture(thing)).items():
                base = [] if not name or not is_attribute(thing, name) else [settings.ABSENT]
                parcel.items.append(self._proposal(self._replica.cell(thing, name, *base), kept))
        elif key != c.WEIGHT or _has_weight(change.new):
            if key[:1] not in "#=" and not is_attribute(thing, key):
                settings.check(thing.part, key, change.new)
            self._check_aliases(change)
            parcel.items.append(self._proposal(cell, change.new, change))

    def _check_aliases(self, change: Change) -> None:
        thing, key, old = change.thing, change.key, change.old
        if type(old) is Kept and (other := self._aliases.other_holder(thing.part, key, old)):
            raise UsageError(
                f"The {key} of {thing} and {other} hold the same list or object, which other tabs "
                "would get as two. Keep it in one attribute, or give each a copy."
            )

    def _check_joint(self, thing: Thing) -> None:
        if isinstance(joint := thing.part, pymunk.Constraint):
            if belongs(thing) and not are_solvable([joint]):
                raise UsageError(f"This {type(joint).__name__} {UNSOLVABLE}")
            end = settings.loose_end(joint)
            held = end is not None and end.body_type == pymunk.Body.KINEMATIC
            thing.holder = self._session.me if held else 0

    def _proposal(self, cell: Cell, kept: Any, change: Change | None = None) -> Proposal:
        thing, value, before, sums = cell.thing, self._replica.pack(cell, kept), None, False
        if len(cell.key) > c.MAX_KEY_CHARACTERS:
            raise UsageError(f"A name may have at most {c.MAX_KEY_CHARACTERS} characters.")
        if change and cell.key and cell.key[0] not in "#=":
            sums = lines.sums(change.line)
            if sums or change.derived:
                try:
                    before = self._replica.pack(cell, change.old)
                except UsageError:
                    before = None
        holder = 0 if cell.key else thing.holder
        ref, witness = thing.ref or c.THE_SPACE, change.witness if change else None
        return cell, c.Set(ref, cell.key, value, before, sums, thing.ends, holder, witness)


def _is_new(change: Change) -> bool:
    return not change.key and change.new and not change.thing.description


def _order(change: Change) -> tuple[bool, int]:
    """What a value refers to comes before it."""
    return bool(change.key) or not change.new, change.thing.ref[0] if change.thing.ref else 0


def _has_weight(weight: Any) -> bool:
    """A body whose shapes have all gone has none, here and in every other tab."""
    return bool(weight[0] != pymunk.Body.DYNAMIC or (weight[1] > 0 and weight[2] > 0))


@contextmanager
def _blaming(change: Change | None) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, UsageError) as error:
        if not change:
            raise
        # A new error, since a context manager gives the one that it was thrown its old traceback.
        if isinstance(error, UsageError):
            raise lines.at(change.line, type(error)(*error.args)) from None
        named = UsageError(f"This change to {change.thing} cannot be shared: {error}.")
        raise lines.at(change.line, named) from None
