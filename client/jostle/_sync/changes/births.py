"""Making what this tab has added the room's: its ref, its token, and the Spawn that tells of it."""

from dataclasses import replace
from typing import Any

import pymunk

from jostle._authoring.codec import Codec
from jostle._physics import motion
from jostle._physics.constraints import are_solvable
from jostle._protocol import actions as a
from jostle._protocol import changes as c
from jostle._protocol import ids
from jostle._protocol.level import Terms
from jostle._protocol.records import MOTION, TELEPORTED, Record, is_sane
from jostle._sync.net.session import Session
from jostle._sync.platforms.riders import Riders
from jostle._sync.replication import blueprints
from jostle._sync.replication.cells import Cell
from jostle._sync.replication.motions import Motions
from jostle._sync.replication.replica import Replica
from jostle._sync.replication.sender import Sender
from jostle._sync.scene.aspects import Aspects
from jostle._sync.scene.entity import Entity, Recipe
from jostle._sync.scene.registry import check_body, unnamed
from jostle._sync.scene.scene import Scene
from jostle._sync.scene.things import Thing
from jostle.errors import UsageError

from .deeds import Deed

# Such a joint would stop each tab that came to own its bodies, so it never leaves this one.
UNSOLVABLE = (
    "would turn its bodies into NaN. Look for a motor or gear whose bodies both cannot turn, "
    "a gear ratio of 0, or a groove of no length."
)


class Births:
    def __init__(
        self,
        scene: Scene,
        session: Session,
        codec: Codec,
        aspects: Aspects,
        replica: Replica,
        riders: Riders,
        motions: Motions,
        sender: Sender,
    ) -> None:
        self._scene = scene
        self._session = session
        self._codec = codec
        self._aspects = aspects
        self._replica = replica
        self._riders = riders
        self._motions = motions
        self._sender = sender
        self.unborn: dict[Entity, None] = {}
        """This tab has them, and has yet to tell the room."""

    def new_number(self) -> int:
        self._session.spawned += 1
        return ids.number(self._session.me, self._session.spawned)

    def enrol(self, thing: Thing) -> None:
        """For a body, a shape or a joint that was given to `space.add`."""
        for body in thing.needs:
            if body.wanted and not body.ref:
                self.enrol(body)
        part, catalog = thing.part, self._scene.catalog
        if isinstance(part, pymunk.Body):
            recipe = Recipe(a.PLAIN_BODY, self._codec.pack(type(part), "The body's class"))
            number = self.new_number()
            entity = Entity(number, unnamed(number), part, Terms(), recipe)
            catalog.name(thing, (c.BODY, number, 0))
            self.bring_in(entity)
        elif isinstance(part, pymunk.Shape):
            home = (thing.needs[0].ref or c.THE_SPACE)[1]
            catalog.name(thing, (c.SHAPE, home, self.new_number()))
        else:
            catalog.name(thing, (c.JOINT, self.new_number(), 0))
        self._aspects.watch(thing)

    def set_moving(self, body: Thing) -> Entity:
        """For one of set-up's static or spare bodies, which needs an owner from now on."""
        number = ids.FIRST_SCENERY + self._scene.catalog.scenery.index(body)
        self.bring_in(entity := body.entity or Entity(number, unnamed(number), body.part, Terms()))
        return entity

    def bring_in(self, entity: Entity) -> None:
        self._scene.registry.add(entity)
        self._scene.enrol(entity)
        self._scene.relisted.emit(entity)
        self.begin(entity)

    def begin(self, entity: Entity) -> None:
        self.unborn[entity] = None
        self._motions.begin_as_owner(entity)

    def begin_built(self, entity: Entity) -> None:
        """For what a prefab has just built."""
        self.begin(entity)
        self._scene.relisted.emit(entity)

    def describe(self, entity: Entity, deed: Deed) -> tuple[a.Spawn, list[tuple[Cell, Any]]]:
        """Also returns the value that it gives each cell. Raises UsageError."""
        things = list(self._scene.catalog.about.get(entity.number, ()))
        for member in entity.members:
            member.weigh()
            if member.thing not in deed.motions:
                check_body(member)
        if not are_solvable(t.part for t in things if t.ref and t.ref[0] == c.JOINT and t.wanted):
            raise UsageError(f"A joint of {entity.name!r} {UNSOLVABLE}")
        words, changes = [], []
        for thing in things:
            if not thing.ref or thing.ref[0] == c.JOINT or thing.is_stand_in:
                continue
            for key, kept in self._keys_of(entity, thing, deed).items():
                cell = self._replica.cell(
                    thing, key, *[False] * (not key and c.is_added(thing.ref))
                )
                words.append((cell, value := self._replica.pack(cell, kept)))
                changes.append(c.Set(thing.ref, key, value))
        whole, *parts = (self._as_it_was(member, deed) for member in entity.members)
        prefab, arguments, seed, outlives = entity.recipe
        spawn = a.Spawn(prefab, arguments, entity.terms, outlives, whole, tuple(parts), (), seed)
        return replace(spawn, changes=tuple(changes)), words

    def _keys_of(self, entity: Entity, thing: Thing, deed: Deed) -> dict[str, Any]:
        is_whole, added = thing is entity.thing, bool(thing.ref and c.is_added(thing.ref))
        if added and not (thing.wanted or thing in deed.captured):
            return {c.PRESENCE: False} if thing.description else {}
        keys = [k for k in thing.cells if k != c.PARENT and (k or not is_whole)]
        changed = {key: self._aspects.snapshot(thing, key) for key in keys}
        if thing in deed.captured:
            return deed.captured[thing]
        if added:
            return blueprints.capture(thing)
        plain = is_whole and entity.recipe.prefab == a.PLAIN_BODY
        return changed | blueprints.capture(thing) if plain else changed

    def _as_it_was(self, member: Entity, deed: Deed) -> Record:
        now = member.motion()
        if then := deed.motions.get(member.thing):
            now = (
                motion.at_point(then, -member.centre[0], -member.centre[1])
                if member.centre
                else then
            )
        return Record(member.number, member.epoch, MOTION.pack(*now), self._sender.present_flags)

    def send(self, entity: Entity, spawn: a.Spawn) -> None:
        """What the game does to the body's motion in the rest of the step is part of its spawn."""
        first = self._recorded(entity, spawn)
        base = entity.sent.base

        def finish() -> a.Spawn:
            """If another record has gone out meanwhile, deltas must go on building on that."""
            sane = all(is_sane(member.motion()) for member in entity.members)
            fresh = entity.mine and entity.sent.base is base and sane
            return self._recorded(entity, spawn) if fresh else first

        self._session.draft(first, finish)

    def _recorded(self, entity: Entity, spawn: a.Spawn) -> a.Spawn:
        self._riders.greet()
        records = map(self._sender.record, entity.members)
        whole, *parts = (replace(each, flags=each.flags & ~TELEPORTED) for each in records)
        return replace(spawn, record=whole, parts=tuple(parts))
