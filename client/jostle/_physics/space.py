"""The pymunk space that a game is given."""

import sys
from array import array
from collections import deque
from collections.abc import Callable, Hashable, Iterable
from functools import partial
from types import FrameType
from typing import Any, Protocol

import pymunk

from jostle._physics import internals
from jostle.errors import UsageError

from . import membership
from .batch_writes import notice_batch_writes
from .callbacks import Callback, Callbacks
from .functions import BodyFunctions
from .internals import Part
from .internals import contacts_of as contacts_of
from .passages import Passages
from .tags import Tag

# Raising it calms piles, and lets shapes overlap more.
_SLOP_PER_VIEW = 1 / 4000
# Raising it puts faster bodies to sleep.
_IDLE_SPEED_PER_VIEW = 1 / 1000
# Long enough for a body that landed hard to be pushed back out of the ground first.
# Raising it keeps still bodies awake for longer.
_SLEEP_SECONDS = 0.75
# What must not sleep is woken this often. It must be well within that time.
_ROUSING_SECONDS = 0.2


class Keeper(Protocol):
    """Takes what is asked of a space. `before_set` and the rest are told through its tag."""

    def placing(self, parts: tuple[Part, ...], wanted: bool) -> None: ...

    def before_registering(self) -> None: ...

    def as_physics(self, step: Callable[[float], None], dt: float) -> None: ...

    def later(self, action: Callable[[], None]) -> Callable[[], None]:
        """The same, as the doing of whoever is running now."""


notice_batch_writes()


class Reading:
    """Every body's id, and six numbers of motion for each. The first `awake` are awake."""

    __slots__ = ("awake", "ids", "motions")

    def __init__(self, ids: list[int], motions: "array[float]", awake: int) -> None:
        self.ids = ids
        self.motions = motions
        self.awake = awake


class Space(pymunk.Space):
    """Adds defaults that suit the game's scale, and raises what callbacks raise.

    Sleeping is one of those defaults, so it must never change what happens.
    """

    _tag: Any = None
    _own_attributes: frozenset[str] = frozenset()
    _reserved: frozenset[str] = frozenset()

    def __init__(self, view: float, keeper: Keeper) -> None:
        super().__init__()
        self.collision_slop = view * _SLOP_PER_VIEW
        self.idle_speed_threshold = view * _IDLE_SPEED_PER_VIEW
        self.sleep_time_threshold = _SLEEP_SECONDS
        internals.wake_before_freeing(self)
        pymunks = set(vars(self))
        self._keeper = keeper
        self.revision = 0
        self.stepping = False
        self.passages = Passages()
        self.callbacks = Callbacks(self)
        self.functions = BodyFunctions(self)
        # pymunk lists awake bodies, then static ones starting with this, then sleeping ones.
        self._first_static = self.static_body.id
        self._reader = internals.Reader()
        self._raw_ids = b""
        self._ids: list[int] = []
        """Shared by every reading until the order changes, so it is never altered."""
        self._awake = 0
        self._gravity = self._down = pymunk.Vec2d(0, 0)
        self._unroused = 0.0
        self._unarranged: dict[Tag, None] = {}
        self._after_step: dict[Hashable, Callable[[], None]] = {}
        self.on_failure: Callable[[BaseException], None] | None = None
        """Takes what a callback raised, once pymunk has finished. Without it, that is raised."""
        self._failures: list[BaseException] = []
        self._postponed: deque[Callable[[], None]] = deque()
        self.reading = self.read()
        """Every body as the last step left it."""
        self.revision_read = self.revision
        added = (vars(self).keys() - pymunks) | _METHODS
        self._reserved = frozenset(name for name in added if name[0] != "_")
        self._not_pymunks = vars(self).keys() - pymunks
        self._own_attributes = frozenset([*vars(self), "_own_attributes"])

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        """A copy is an ordinary space, in which nothing is shared and no hit is reported."""
        state = internals.plain_state(self, self._not_pymunks, self.callbacks.games)
        return object.__new__, (pymunk.Space,), state

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._reserved and not _is_jostles(sys._getframe(1)):
            raise UsageError(f"Jostle uses space.{name} itself. Choose another name.")
        if name in self._own_attributes or not (tag := self._tag):
            object.__setattr__(self, name, value)
            return
        tag.watcher.before_set(tag, name)
        stirs = name in ("gravity", "damping") and getattr(self, name)
        object.__setattr__(self, name, value)
        if stirs is not False and stirs != getattr(self, name):
            for body in self.bodies:
                body.activate()

    def __delattr__(self, name: str) -> None:
        if tag := self._tag:
            tag.watcher.before_set(tag, name)
        object.__delattr__(self, name)

    def is_the_games(self, name: str) -> bool:
        return name not in self._own_attributes

    def add(self, *objs: Part) -> None:
        if objs:  # pymunk calls it with none after every step.
            self._keeper.placing(objs, True)

    def remove(self, *objs: Part) -> None:
        self._keeper.placing(objs, False)

    def arrange(self, tags: Iterable[Tag]) -> None:
        """Bring these into line with what is wanted: now, or as soon as pymunk allows."""
        self._unarranged.update(dict.fromkeys(tags))
        while self._unarranged and not internals.is_locked(self):
            batch, self._unarranged = self._unarranged, {}
            if self.stepping:
                self._arrange(batch)
            else:
                self._guarded(self._arrange, batch)

    def _arrange(self, tags: Iterable[Tag]) -> None:
        self.revision += membership.arrange(self, tags)

    @property
    def down(self) -> pymunk.Vec2d:
        """The direction of gravity, or zero if there is none."""
        if (gravity := self.gravity) != self._gravity:
            self._gravity, self._down = gravity, gravity.normalized()
        return self._down

    @property
    def busy(self) -> bool:
        """Whether a step or a callback is running."""
        return self.stepping or internals.is_locked(self)

    def when_free(self, action: Callable[[], None]) -> None:
        """Now, or if pymunk is in a callback then after it, and in order either way."""
        self._postponed.append(action)
        self.catch_up()

    def catch_up(self) -> None:
        while self._postponed and not self.busy:
            self._postponed.popleft()()

    def reindex(self, body: pymunk.Body) -> None:
        """Reindexing during a step would abort the process."""
        if internals.is_locked(self):
            self._after_step["reindex", body] = partial(self.reindex, body)
        elif body.space:
            super().reindex_shapes_for_body(body)

    reindex_shapes_for_body = reindex

    def stir(self, shapes: Iterable[pymunk.Shape]) -> None:
        """Wake what lies against shapes that have changed. pymunk does so only for dynamic ones."""
        reading, slop = self.reading, 2 * self.collision_slop
        if len(reading.ids) <= reading.awake + 1:
            return
        for left, bottom, right, top in [shape.bb for shape in shapes if shape.space]:
            around = pymunk.BB(left - slop, bottom - slop, right + slop, top + slop)
            for other in self.bb_query(around, pymunk.ShapeFilter()):
                if other.body and other.body.is_sleeping:
                    other.body.activate()

    def add_post_step_callback(
        self, callback_function: Callable[..., None], key: Hashable, *args: Any, **kwargs: Any
    ) -> bool:
        if new := key not in self._after_step:
            call = partial(callback_function, self, key, *args, **kwargs)
            self._after_step[key] = self._keeper.later(call)
        return new

    def step(self, dt: float) -> None:
        own = vars(self)  # Past `__setattr__`, as this is at every step.
        own["_unroused"] += dt
        if self._unroused > _ROUSING_SECONDS and not self.callbacks.filter:
            self._rouse()
        own["stepping"] = True
        try:
            self._guarded(self._keeper.as_physics, self._step, dt)
        finally:
            own["stepping"] = self.callbacks.rousing = False

    @property
    def hides_sleep(self) -> bool:
        """A game that sets the time for itself wants pymunk's sleeping, as pymunk has it."""
        return self.sleep_time_threshold == _SLEEP_SECONDS

    def _rouse(self) -> None:
        self._unroused = 0.0
        if self.hides_sleep:
            self.callbacks.rouse()
            self.functions.rouse()
        else:
            self.callbacks.unsolved.clear()

    def _step(self, dt: float) -> None:
        if self.functions.bodies and self.hides_sleep and not self.callbacks.filter:
            self.functions.try_sleepers(dt)
        super().step(dt)
        if self._unarranged:
            self.arrange(())
        if self._after_step and not self.callbacks.filter:
            done: set[Hashable] = set()
            while keys := [key for key in self._after_step if key not in done]:
                for key in keys:
                    done.add(key)
                    try:
                        self._after_step[key]()
                    except (Exception, SystemExit) as error:
                        self._failures.append(error)
            self._after_step.clear()

    def _guarded(self, function: Callable[..., None], *arguments: Any) -> None:
        # cffi cannot raise through C, and hands any callback's exception to this hook instead.
        previous = sys.unraisablehook

        def catch(report: "sys.UnraisableHookArgs") -> None:
            if report.exc_value and "cffi callback" in (report.err_msg or ""):
                self._failures.append(report.exc_value)
            else:
                previous(report)

        sys.unraisablehook, callbacks = catch, self.callbacks
        was_live, callbacks.is_live = callbacks.is_live, True
        try:
            function(*arguments)
        finally:
            sys.unraisablehook, callbacks.is_live = previous, was_live
        if self._failures:
            failure, self._failures = self._failures[0], []
            if not self.on_failure:
                raise failure
            self.on_failure(failure)

    def on_collision(
        self,
        collision_type_a: int | None = None,
        collision_type_b: int | None = None,
        begin: Callback | None = None,
        pre_solve: Callback | None = None,
        post_solve: Callback | None = None,
        separate: Callback | None = None,
        data: Any = None,
    ) -> None:
        self._keeper.before_registering()
        pair = (collision_type_a, collision_type_b)
        if begin is not None or pre_solve is not None:
            self.passages.filtered.add(pair)
        given = (begin, pre_solve, post_solve, separate)
        for phase, callback in zip(internals.PHASES, given, strict=True):
            if callback is not None:
                self.callbacks.set(pair, phase, callback, data)

    def read(self) -> Reading:
        raw, motions = self._reader.read(self)
        if raw != self._raw_ids:
            self._raw_ids, self._ids = raw, memoryview(raw).cast("P").tolist()
            self._awake = self._ids.index(self._first_static)
        return Reading(self._ids, motions, self._awake)

    def take_reading(self) -> None:
        vars(self).update(reading=self.read(), revision_read=self.revision)

    def touching_pairs(self) -> list[tuple[int, int]]:
        """The ids of awake bodies that press on each other."""
        if not (raw := self._reader.read_pairs(self)):
            return []
        flat = iter(memoryview(raw).cast("P").tolist())
        return [(a, b) for a, b, points in zip(flat, flat, flat, strict=True) if points]


def jointed_to(body: pymunk.Body) -> list[pymunk.Body]:
    if not internals.has_joints(body):
        return []
    present = body.space.constraints if body.space else ()
    return [
        joint.b if joint.a is body else joint.a for joint in body.constraints if joint in present
    ]


def first_in_line(
    space: pymunk.Space, body: pymunk.Body, start: pymunk.Vec2d, reach: pymunk.Vec2d
) -> pymunk.Body | None:
    """The first solid thing, other than `body`, on a line from `start`."""
    hits = space.segment_query(start, start + reach, 0, pymunk.ShapeFilter())
    solid = [hit for hit in hits if hit.shape.body is not body and not hit.shape.sensor]
    return min(solid, key=lambda hit: hit.alpha).shape.body if solid else None


# Taken now, as the class later gains a descriptor for each of a game's attributes that is watched.
_METHODS = vars(Space).keys() - set(dir(pymunk.Space))


def _is_jostles(caller: FrameType) -> bool:
    return str(caller.f_globals.get("__name__")).startswith("jostle.")
