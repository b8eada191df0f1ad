"""The shared bodies in a tab's space: finding them by number, by name and by id."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import pymunk

from jostle._authoring.context import Context
from jostle._physics import geometry
from jostle._physics.space import Space
from jostle._physics.tags import tag_of
from jostle._protocol import ids
from jostle._protocol.actions import PLAIN_BODY
from jostle._protocol.level import Terms
from jostle._protocol.records import is_sane
from jostle.errors import UsageError

from .entity import Entity
from .things import Reach, Thing

_MAX_NAME_CHARACTERS = 100
# What `spawn` returns while `control` runs for a copy: a body that is in no space.
DECOY = "#"


class Names:
    """What `spawn` and `add_joint` return."""

    def given(self, context: Context, kind: str, name: str) -> str:
        return name

    def instead(self, context: Context, kind: str) -> str:
        """For a call that does nothing."""
        return DECOY


def spawned_name(prefab: str, number: int) -> str:
    return f"{prefab.lstrip('#')}#{ids.spawner(number)}.{ids.count(number)}"


def unnamed(number: int) -> str:
    return spawned_name(PLAIN_BODY, number)


def number_in(name: str) -> int | None:
    """Undoes `spawned_name`. An avatar's name has its player's id, and no count."""
    spawner, _, count = name.partition("#")[2].partition(".")
    digits = spawner.isdecimal() and (count.isdecimal() or not count) and len(spawner + count) < 16
    return ids.number(int(spawner), int(count or 0)) if digits else None


class Registry(Mapping[str, pymunk.Body]):
    """As a mapping, this is `room.bodies`."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self.by_number: dict[int, Entity] = {}
        """Parts are here, in `by_id` and in `mine` too. They have no names."""
        self.by_name: dict[str, Entity] = {}
        self.listed: dict[str, Entity] = {}
        """Those that the game finds in the space. A guess or a rewind can make that another set."""
        self.expected: dict[str, Entity] = {}
        """In a rewind: what `spawn` has just named, which the journal is about to put back."""
        self.by_id: dict[int, Entity] = {}
        self.mine: dict[int, Entity] = {}
        """By `Body.id`, those that this tab simulates."""
        self.avatars: dict[int, Entity] = {}
        self.set_up: list[Entity] = []
        """Every set-up body, present or not: only set-up can build it, so it is never dropped."""
        self.stand_in: Callable[[str], pymunk.Body] | None = None
        """While it is set, it answers for the names that are not here."""
        Thing(decoy := pymunk.Body(1, 1), space._tag.watcher).reach = Reach.DECORATION
        self._decoy = Entity(-1, DECOY, decoy, Terms())

    def __getitem__(self, name: str) -> pymunk.Body:
        if self.stand_in and name not in self.listed:
            return self.stand_in(name)
        return self.find(name).body

    def __contains__(self, name: object) -> bool:
        return name in self.listed

    def __iter__(self) -> Iterator[str]:
        return iter([*self.listed])

    def __len__(self) -> int:
        return len(self.listed)

    def find(self, name: str) -> Entity:
        if entity := self.listed.get(name) or self.expected.get(name):
            return entity
        if name == DECOY:
            return self._decoy
        from difflib import get_close_matches  # Only now, to keep it out of every start.

        error = KeyError(name)
        if not isinstance(name, str):
            error.add_note("Pass a shared body or its name. Scenery and decoration have none.")
        elif len(self.by_name) < 100 and (close := get_close_matches(name, self.listed, 1)):
            error.add_note(f"No such body is in this tab's sight. Did you mean {close[0]!r}?")
        raise error

    def of(self, body: pymunk.Body) -> Entity | None:
        """By its tag, as `body.id` is slow."""
        thing = tag_of(body)
        return self.by_id.get(thing.entity.id) if thing and thing.entity else None

    def has(self, entity: Entity) -> bool:
        return self.by_number.get(entity.number) is entity

    def share(self, name: str, body: pymunk.Body, terms: Terms) -> Entity:
        if not isinstance(name, str) or not 0 < len(name) <= _MAX_NAME_CHARACTERS or "#" in name:
            raise UsageError(f"A body's name must be short text without '#', not {name!r}.")
        if name in self.by_name:
            raise UsageError(f"The name {name!r} is used twice. Give each shared body its own.")
        self.check(body, f"room.share({name!r}, ...) was given")
        if body is self.space.static_body or body not in self.space.bodies:
            raise UsageError(
                f"{name!r} is not a body in the space. Call space.add(body, shape) before sharing."
            )
        return self.enlist(name, body, terms)

    def enlist(self, name: str, body: pymunk.Body, terms: Terms) -> Entity:
        entity = Entity(len(self.set_up), name, body, terms)
        self.set_up.append(entity)
        self.add(entity)
        return entity

    def check(self, body: Any, subject: str) -> None:
        if not isinstance(body, pymunk.Body):
            raise UsageError(f"{subject} {body!r}, where a pymunk.Body is needed.")
        if first := self.of(body):
            raise UsageError(f"{subject} a body that is already shared as {first.name!r}.")

    def add(self, entity: Entity) -> None:
        self.by_name[entity.name] = entity
        for member in entity.members:
            self.by_number[member.number] = self.by_id[member.id] = member
        if entity.player:
            self.avatars[entity.player] = entity
        self.relist(entity)

    def relist(self, entity: Entity) -> None:
        if entity.thing.wanted:
            self.listed[entity.name] = entity
        elif self.listed.get(entity.name) is entity:
            del self.listed[entity.name]

    def remove(self, entity: Entity) -> None:
        del self.by_name[entity.name]
        for member in entity.members:
            del self.by_number[member.number], self.by_id[member.id]
        self.avatars.pop(entity.player, None)

    def scenery_digest(self, quantum: float) -> int:
        static = [
            shape
            for shape in self.space.shapes
            if shape.body and shape.body.body_type == pymunk.Body.STATIC and not self.of(shape.body)
            if Reach.DECORATION not in (tag_of(shape).reach, tag_of(shape.body).reach)
        ]
        return geometry.digest(static, quantum, placed=True)


def check_body(entity: Entity) -> None:
    what = repr(entity.name) if entity.whole is entity else f"A part of {entity.name!r}"
    if entity.is_dynamic and not (entity.body.mass > 0 and entity.body.moment > 0):
        raise UsageError(
            f"{what} has no mass. Set shape.mass or shape.density before adding the "
            "shape, or make it with pymunk.Body(mass, moment)."
        )
    if not is_sane(entity.motion()):
        raise UsageError(f"{what} has a position or velocity that is not a finite number.")
