"""What was done to the space from outside the simulation, by moment, to be done again in a rewind.

`control` and collision callbacks are the simulation, and a rewind runs them. Everything else (in
`update`, an event, a rule or a button, or on the relay's word) runs once, so its outcome is kept.
"""

from bisect import bisect_right, insort
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from math import inf
from operator import itemgetter
from typing import Any

import pymunk

from jostle._authoring.kept import given_back, is_same, keep
from jostle._physics import motion
from jostle._protocol.changes import PRESENCE
from jostle._protocol.records import TELEPORTED, Motion, is_sane
from jostle._sync.scene.aspects import Aspects, Key, is_attribute
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.scene import Scene

from .history import History
from .ticks import WINDOW, Phase, moment, tick_of
from .undo import UndoLog

Edit = Callable[[], object]


class Journal:
    def __init__(self, scene: Scene, aspects: Aspects, history: History) -> None:
        self._scene = scene
        self._aspects = aspects
        self._history = history
        self.log = UndoLog(aspects)
        self.now = 0
        """The moment to which a change made now belongs."""
        self.edited: dict[Entity, float] = {}
        """This tab's bodies whose velocity its game has changed, and by how much."""
        self.marked: dict[Entity, int] = {}
        """This tab's bodies that need a record, with its flags."""
        self.jumped_at: dict[Entity, int] = {}
        self.placed_at: dict[Entity, int] = {}
        """When a rule last placed each body. Its hits from before then are void."""
        self._own: dict[int, list[Edit]] = {}
        """What has taken effect already, and so is for rewinds only."""
        self._scheduled: dict[int, list[Edit]] = {}
        self._corrections: list[tuple[int, dict[Key, Any]]] = []
        self._words: dict[Key, list[tuple[int, dict[Key, Any]]]] = {}
        """The edits that hold the relay's word on each key, with their moments."""
        self._run_from = 0
        self._since: int | None = None
        self._placed: dict[pymunk.Body, Motion] = {}
        self._new: dict[pymunk.Body, None] = {}
        """Added from outside the simulation, and yet to be given a motion to start from."""
        self._bodies = history.bodies.read()

    def write(self, values: Mapping[Key, Any], tick: int | None = None) -> None:
        """As part of this moment, which a rewind undoes."""
        for key in values:
            self.log.note(key, self.now, self._aspects.snapshot(*key))
        self._aspects.write(values, tick)

    @contextmanager
    def since(self, when: int | None) -> Iterator[None]:
        """Meanwhile what `settle` is given has been so from that moment."""
        outer, self._since = self._since, when if self._history.savepoints else None
        try:
            yield
        finally:
            self._since = outer

    def write_for_good(self, values: Mapping[Key, Any]) -> None:
        """Write values that no rewind takes back."""
        kept = {key: keep(v) if is_attribute(*key) else v for key, v in _plain(values).items()}
        if (when := self._since) is None or when == self.now:
            self.write(kept)
            self.keep(self._word(kept, self.now))
        elif when > self.now:
            when = min(when, self.now + 3 * WINDOW)
            self.schedule(when, self._word(kept, when))
            if at_once := {k: v for k, v in kept.items() if _is_needed_at_once(k)}:
                self.write(at_once)
                self.keep(partial(self.write, at_once))
        else:
            known = all(is_same(self.log.value_at(k, when), v) for k, v in values.items())
            self.schedule(when, self._word(kept, when), doubt=not known)
            if not known and any(isinstance(thing.part, pymunk.Constraint) for thing, _ in values):
                self._history.is_torn = True
            if now := {key: value for key, value in kept.items() if not (known and key[1])}:
                self.write(now)

    def _word(self, values: dict[Key, Any], when: int) -> Edit:
        """It voids what was heard before it and is of a later moment, or a rewind would end so."""
        for key in values:
            earlier = self._words.setdefault(key, [])
            while earlier and earlier[-1][0] >= when:
                del earlier.pop()[1][key]
            earlier.append((when, values))
        return partial(self.write, values)

    def correct(self, values: Mapping[Key, Any], when: int) -> None:
        """They are right for that moment. What has been simulated since is done again on top."""
        kept = {key: keep(v) if is_attribute(*key) else v for key, v in _plain(values).items()}
        self._corrections.append((when, kept))
        for key in kept:
            insort(self._words.setdefault(key, []), (when, kept), key=itemgetter(0))
        self.schedule(when, partial(self.write, kept))

    def changes_after(self, key: Key, when: int) -> bool:
        """Or will, once a rewind has put a correction in."""
        corrected = (key in values for then, values in self._corrections if then > when)
        return self.log.has_changed(key, when) or any(corrected)

    def added(self, body: pymunk.Body) -> None:
        self._new[body] = None

    def arrived(self, entity: Entity, when: int) -> None:
        """A body that has just been built has been there since then, with its joints."""
        key = (entity.thing, PRESENCE)
        self.log.note(key, self.now, False)
        if when < self.now and self._history.savepoints:
            parts = [each for each in entity.thing.dependants if each.wanted]
            joints = [each for each in parts if isinstance(each.part, pymunk.Constraint)]
            values: dict[Any, bool] = {key: True} | {(joint, PRESENCE): True for joint in joints}
            self.schedule(when, self._word(values, when))
        else:
            self.keep(self._word({key: True}, self.now))

    def schedule(self, when: int, edit: Edit, *, doubt: bool = True) -> None:
        """What another tab did at some moment, which may be past or still to come."""
        if savepoints := self._history.savepoints:
            when = max(when, moment(savepoints[0].tick + 1, Phase.BEFORE_CONTROL))
        self._scheduled.setdefault(when, []).append(edit)
        if doubt and when < self.now:
            self._history.doubt(tick_of(when))

    def keep(self, edit: Edit) -> None:
        """What has just been done here."""
        self._own.setdefault(self.now, []).append(edit)

    def placed(self, body: pymunk.Body) -> None:
        """Jostle has moved it, and not the game."""
        self._placed[body] = motion.read(body)

    def run(self, *, again: bool) -> None:
        for edit in self._scheduled.get(self.now, ()):
            edit()
        self._run_from = self.now + 1
        if again:
            self.redo_own()

    def redo_own(self) -> None:
        for edit in self._own.get(self.now, ()):
            edit()

    def note_simulated(self) -> None:
        """After `control` or the physics: keep only what they did through `room`."""
        self._note_new()
        self._note_marks()

    def mark(self) -> None:
        """From here on, a change of motion is the game's own."""
        self._bodies = self._history.bodies.read()
        self._placed.clear()

    def note_outside(self) -> None:
        """Keep all that has been done to motion since `mark`."""
        self.note_simulated()
        for body, before, after in self._history.bodies.read().changes_since(self._bodies):
            placed = self._placed.get(body)
            self._note_edit(body, (*placed, *before[6:]) if placed else tuple(before), tuple(after))

    def _note_new(self) -> None:
        while self._new:
            body = self._new.popitem()[0]
            self.keep(partial(put, body, motion.read(body)))
            self.placed(body)
            if entity := self._scene.registry.of(body):
                self.jumped_at[entity] = tick_of(self.now)

    def _note_marks(self) -> None:
        dirty = self._scene.dirty
        marks, dirty.flags = dirty.flags, {}
        for entity, flags in marks.items():
            self.marked[entity] = self.marked.get(entity, 0) | flags
            if flags & TELEPORTED:
                self.keep(partial(put, entity.body, motion.read(entity.body)))
                self.placed(entity.body)
                self.jumped_at[entity] = tick_of(self.now)

    def _note_edit(self, body: pymunk.Body, old: Sequence[float], new: Sequence[float]) -> None:
        """A pose is kept as it is. A velocity is kept as a change, which adds to a late kick."""
        entity = self._scene.registry.of(body)
        is_static = body.body_type == pymunk.Body.STATIC
        if old[:3] != new[:3] and (not entity or entity.mine):
            now = motion.read(body)
            jumped = is_static or self._scene.dirty.has_jumped(tuple(old[:6]), now)  # type: ignore[arg-type]
            if entity and jumped:
                self.marked[entity] = self.marked.get(entity, 0) | TELEPORTED
                self.jumped_at[entity] = tick_of(self.now)
                if is_static:
                    entity.disturb()
            if not is_static:
                self.keep(partial(put, body, now))
                old = (*new[:6], *old[6:])
        change = [after - before for before, after in zip(old[3:], new[3:], strict=True)]
        if any(change) and not is_static:
            self.keep(partial(_add, body, change))
            if entity and entity.mine and any(change[:3]):
                size = abs(change[0]) + abs(change[1]) + abs(change[2]) * entity.reach
                self.edited[entity] = self.edited.get(entity, 0) + size

    def forget_past(self) -> None:
        """What another tab did that has yet to take effect here is done now."""
        scheduled, self._scheduled = self._scheduled, {}
        for when in sorted(each for each in scheduled if each >= self._run_from):
            soon = self.now + WINDOW
            self._scheduled.setdefault(when if self.now < when < soon else self.now, []).extend(
                scheduled[when]
            )
        self._own.clear()
        self._words.clear()
        self.jumped_at.clear()
        self.placed_at.clear()
        self.log.trim(inf)

    def trim(self, before: int) -> None:
        self.log.trim(before)
        self._corrections = [each for each in self._corrections if each[0] > before]
        self._words = {key: words for key, words in self._words.items() if words[-1][0] > before}
        for words in self._words.values():
            del words[: bisect_right(words, before, key=itemgetter(0))]
        for edits in (self._own, self._scheduled):
            for when in [each for each in edits if each <= before]:
                del edits[when]
        self.jumped_at = {e: at for e, at in self.jumped_at.items() if at > tick_of(before)}
        self.placed_at = {e: at for e, at in self.placed_at.items() if at > tick_of(before)}


def put(body: pymunk.Body, new: Motion) -> None:
    if body.body_type != pymunk.Body.STATIC:
        if not is_sane(motion.read(body)):
            pymunk.Body.update_position(body, 0)  # clears the solver's pending correction
            body.force, body.torque = (0, 0), 0
        motion.write(body, new)


def _plain(values: Mapping[Key, Any]) -> dict[Key, Any]:
    return {key: given_back(value) for key, value in values.items()}


def _is_needed_at_once(key: Key) -> bool:
    """Its sender is a little ahead of this tab, but an event that follows may look for it."""
    return is_attribute(*key) or (not key[1] and key[0].body is None)


def _add(body: pymunk.Body, change: list[float]) -> None:
    vx, vy, spin, fx, fy, torque = change
    body.velocity += (vx, vy)
    body.angular_velocity += spin
    body.force += (fx, fy)
    body.torque += torque
