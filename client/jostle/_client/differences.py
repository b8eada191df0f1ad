"""Noticing that tabs have come to differ, and naming the object.

Only code that runs in every tab can cause that, by changing the scenery in some tabs and not in
others. So a tab tells the others of just those changes. Only `jostle dev` and `Sim` run this.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from zlib import crc32

import pymunk

from jostle._authoring.codec import UnreadableError
from jostle._physics import geometry, settings
from jostle._physics.membership import belongs
from jostle._protocol import messages as m
from jostle._protocol.actions import TO_OTHERS, Emit
from jostle._protocol.records import STEPS_PER_SECOND
from jostle._sync.replication.cells import UNSET
from jostle._sync.scene.aspects import is_attribute
from jostle._sync.scene.things import Thing
from jostle.errors import UsageError

from .tab import Tab
from .world import World

# No function can have this name, so a game's own events never do.
_EVENT = "#scenery"
# Raising it allows longer for a change of scenery to be made in every tab.
_DIFFERENT_SECONDS = 3
# Changes are compared in this many heaps, so that the event stays small.
_HEAPS = 256

Digests = dict[int, int]


class Differences:
    def __init__(self, tab: Tab, world: World) -> None:
        self._tab = tab
        self._world = world
        self._steps = 0
        self._heard: dict[int, tuple[Digests, int]] = {}
        """Each other tab's digests, and the step at which they came."""
        self._lasted: dict[tuple[int, int, int, int], int] = {}
        self._is_told = False

    def heard(self, event: m.Event) -> None:
        if event.name == _EVENT:
            with suppress(UnreadableError):
                digests = self._tab.codec.unpack(event.arguments, dict)
                self._heard[event.sender] = (digests, self._steps)

    def after_step(self) -> None:
        self._steps += 1
        if self._steps % STEPS_PER_SECOND == 0 and self._tab.session.online and not self._is_told:
            self._compare()

    def _changes(self) -> Iterator[tuple[Thing, str, object, object]]:
        """Each with what tells it from others in every tab, and with its value."""
        world, quantum = self._world, self._world.scene.quantum
        for cell in world.replica.local:
            thing, key = cell.thing, cell.key
            value = world.aspects.read(thing, key)
            if not is_attribute(thing, key) and world.replica.correction(cell, value) is not UNSET:
                yield thing, key, (thing.ref, key), _rounded(value)
        own = world.verdicts.own_scenery = dict.fromkeys(
            filter(belongs, world.verdicts.own_scenery)
        )
        for thing in own:
            if isinstance(part := thing.part, pymunk.Shape):
                surface = [getattr(part, name) for name in settings.SURFACE]
                yield thing, "", geometry.digest([part], quantum, placed=True), _rounded(surface)
            elif isinstance(part, pymunk.Constraint) and not settings.loose_end(part):
                ends = [end.ref for end in thing.needs]
                if not self._tab.game.visibility:
                    yield thing, "", (type(part).__name__, ends), True

    def _compare(self) -> None:
        session, roster = self._tab.session, self._tab.roster
        own: Digests = {}
        first: dict[int, tuple[Thing, str]] = {}
        for thing, key, identity, value in self._changes():
            heap = crc32(repr(identity).encode()) % _HEAPS
            own[heap] = (own.get(heap, 0) + crc32(repr((identity, value)).encode())) % 2**32
            first.setdefault(heap, (thing, key))
        if own:
            session.do(Emit(_EVENT, self._tab.codec.pack(own, "The digests"), TO_OTHERS))
        earlier, self._lasted = self._lasted, {}
        for player in (*roster.players.values(), *roster.spectators.values()):
            if player.id == session.me or player.away:
                continue
            theirs, step = self._heard.get(player.id, ({}, 0))
            theirs = theirs if step > self._steps - 2 * STEPS_PER_SECOND else {}
            for heap in [heap for heap in own if theirs.get(heap) != own[heap]]:
                difference = (player.id, heap, own[heap], theirs.get(heap, 0))
                self._lasted[difference] = earlier.get(difference, 0) + 1
                if self._lasted[difference] > _DIFFERENT_SECONDS:
                    self._tell(*first[heap], player.name)
                    return

    def _tell(self, thing: Thing, key: str, other: str) -> None:
        self._is_told = True
        what = f"the {key.lstrip('#')} of {thing}" if key else f"whether there is {thing}"
        error = UsageError(
            f"This tab and {other}'s differ on {what}. It was changed in `update`, `draw`, an "
            "event or an `on_` function, and there scenery changes in one tab only. Change it in "
            "@game.step, @game.control or a rule, or give it to room.local."
        )
        self._tab.runner.fault("the scenery", error)


def _rounded(value: Any) -> Any:
    if isinstance(value, tuple | list):
        return [_rounded(each) for each in value]
    return f"{value:.4g}" if isinstance(value, float) else getattr(value, "__qualname__", value)
