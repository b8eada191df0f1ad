"""Reading and writing any key of any thing, and what must follow once one has changed."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import pymunk

from jostle._authoring.homes import refill
from jostle._authoring.kept import Kept, given_back, keep
from jostle._authoring.readonly import read_only
from jostle._physics import internals, settings
from jostle._physics.settings import ABSENT, BODY_FUNCTIONS
from jostle._physics.tags import notice_reading, tag_of
from jostle._protocol import changes as c
from jostle._protocol.schema import reader
from jostle._protocol.structure import Attachment
from jostle.player import OWN_ATTRIBUTES, Player

from .aliases import Aliases
from .attachments import Attachments
from .entity import Entity
from .scene import Scene
from .things import Reach, Thing

Key = tuple[Thing, str]

# What pymunk raises for a value that it cannot take, which only a faulty peer can have sent.
UNFIT = (ValueError, TypeError, AttributeError, AssertionError, LookupError, OverflowError)

_FIX = "A body's data is read-only. Change it with room.set_data(name, key=value)."
# Weights come late, since pymunk works them out again whenever a shape comes, goes or changes.
_ORDER = {c.WEIGHT: 3, c.POSE: 4}


def is_attribute(thing: Thing, key: str) -> bool:
    return key[:1] != c.DATA and not settings.is_physical(thing.part, key)


def is_in_a_rewind(key: str) -> bool:
    """Data is the relay's word alone, and attachments have a history of their own."""
    return key != c.PARENT and key[:1] != c.DATA


def attributes_of(thing: Thing) -> dict[str, Any]:
    """The game's own, those that stay in this tab included."""
    part = thing.part
    own = {n: v for n, v in vars(part).items() if n not in internals.PRIVATE and n != "_tag"}
    if isinstance(part, Player):
        return {name: value for name, value in own.items() if name not in OWN_ATTRIBUTES}
    if isinstance(part, pymunk.Space):
        return {name: value for name, value in own.items() if part.is_the_games(name)}  # type: ignore[attr-defined]
    return own


class Aspects:
    def __init__(self, scene: Scene, attachments: Attachments, *, rewinds: bool) -> None:
        self._scene = scene
        self._attachments = attachments
        self.aliases = Aliases()
        self.rewinds = rewinds
        """Then even the attributes that stay in this tab are noted."""

    def read(self, thing: Thing, key: str) -> Any:
        if not key:
            return thing.wanted
        if key[0] == c.DATA:
            return thing.entity.data.get(key[1:], ABSENT) if thing.entity else ABSENT
        if key == c.PARENT:
            held = thing.entity and thing.entity.attachment
            return [held.parent, list(held.offset)] if held else ABSENT
        if key == c.BUILT_SHAPES:
            return ABSENT
        if key == c.DETACHED:
            return thing.body is not None and thing.part.body is not thing.body
        return settings.read(thing.part, key)

    def snapshot(self, thing: Thing, key: str) -> Any:
        """The value, kept so that no later change in place alters it."""
        value = self.read(thing, key)
        return keep(value) if is_attribute(thing, key) else value

    def watch(self, thing: Thing) -> None:
        """For a thing that has just been built, whose settings nobody has been told of."""
        for name, value in attributes_of(thing).items():
            if (self.rewinds or name[0] != "_") and type(kept := keep(value)) is Kept:
                self.holds(thing, name, kept)
        if isinstance(thing.part, pymunk.Body):
            self._scene.space.functions.note(thing.part)

    def holds(self, thing: Thing, key: str, kept: Kept) -> None:
        """The attribute has been given a value that can change in place."""
        notice_reading(type(thing.part), key)
        self.aliases.note(thing.part, key, kept)

    def write(self, values: Mapping[Key, Any], tick: int | None = None) -> None:
        """Values may be as `snapshot` gave them. `tick` is that of another tab's change."""
        present = [thing for (thing, key), value in values.items() if not key and value]
        self._want([thing for (thing, key), value in values.items() if not (key or value)], False)
        rest = sorted((each for each in values if each[1]), key=lambda e: _ORDER.get(e[1], 1))
        for thing, key in rest:
            if present and key in _ORDER:
                present = self._want(present, True)
            thing.kept.pop(key, None)
            with suppress(*UNFIT):
                self._write(thing, key, given_back(values[thing, key]), tick)
        self._want(present, True)
        self.follow_up(values)

    def _want(self, things: list[Thing], wanted: bool) -> list[Thing]:
        things = [thing for thing in things if tag_of(thing.part) is thing]
        for thing in things:
            if wanted and thing.body is not None and thing.part.body is None:
                thing.part.body = thing.body
            self._scene.want(thing, wanted)
        if things:
            self._scene.space.arrange(things)
        for thing in () if wanted else things:
            # A tab that joins later has no such shape on the body, so nor does this one.
            passing = thing.reach is Reach.GUESS or (thing.ref and c.is_added(thing.ref))
            if passing and thing.body is not None and not thing.part.space:
                thing.part.body = None
        return []

    def _write(self, thing: Thing, key: str, value: Any, tick: int | None) -> None:
        if key[0] == c.DATA:
            data = {**thing.entity.data, key[1:]: value}
            kept = {name: item for name, item in data.items() if item is not ABSENT}
            thing.entity.data = read_only(kept, _FIX)
        elif key == c.PARENT:
            held = None if value is ABSENT else reader(Attachment)((value[0], tuple(value[1])))
            self._attachments.apply(thing.entity, held, tick)
        elif key == c.DETACHED:
            if thing.body is not None and tag_of(thing.part) is thing and not thing.part.space:
                thing.part.body = None if value else thing.body
        elif key == c.BUILT_SHAPES:
            shapes = filter(None, map(tag_of, thing.part.shapes))
            self._want([s for s in shapes if s.ref and value <= s.ref[2] < c.OTHER_SHAPES], False)
        else:
            if key == "friction" and not value and thing.body is not None and not self.rewinds:
                _loosen_grip(tag_of(thing.body))
            if not refill(thing.part, key, value):
                settings.write(self._scene.space, thing.part, key, value)
            if is_attribute(thing, key) and type(keep(value)) is Kept:
                notice_reading(type(thing.part), key)

    def follow_up(self, keys: Iterable[Key]) -> None:
        """Whoever has changed them: wake what may have to move, and measure again."""
        scene, reshaped = self._scene, dict[Entity, None]()
        for thing, key in keys:
            part = thing.part
            if not is_in_a_rewind(key) or isinstance(part, Player | pymunk.Space):
                continue
            if isinstance(part, pymunk.Body) and key in (*BODY_FUNCTIONS, c.PRESENCE):
                self._scene.space.functions.note(thing.part)
            if is_attribute(thing, key) or isinstance(part, pymunk.Constraint):
                continue
            body = thing if thing.body is None else tag_of(thing.body)
            if key == c.POSE or key == c.OUTLINE:
                scene.space.reindex(body.part)
            if body.part.body_type != pymunk.Body.DYNAMIC:
                scene.space.stir(part.shapes if body is thing else [part])
            if body.entity and (key or body is not thing):
                reshaped[body.entity] = None
        for entity in reshaped:
            scene.reshape(entity)


def _loosen_grip(body: Thing) -> None:
    """Without friction pymunk leaves a contact's grip as it last was, and a copy's is not true."""
    if body.entity and not body.entity.mine:
        body.part.each_arbiter(internals.forget_impulses)
