"""A space's collision callbacks, each run through one function that says who is running."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pymunk

from . import internals
from .internals import Pair

Callback = Callable[[pymunk.Arbiter, pymunk.Space, Any], None]
Caller = Callable[[str, Pair, Callback, pymunk.Arbiter, Any], None]


class Callbacks:
    def __init__(self, space: pymunk.Space) -> None:
        self._space = space
        self.games: dict[tuple[Pair, str], Callback] = {}
        self._watchers: dict[tuple[Pair, str], list[Callable[[pymunk.Arbiter], None]]] = {}
        self.caller: Caller = lambda _, __, call, arbiter, data: call(arbiter, space, data)
        self.filter: Callable[[pymunk.Arbiter], bool] | None = None
        """While it is set, nothing is called, and it says which contacts are solved."""
        self.is_live = False
        """The space is stepping or being changed. pymunk also calls back as it frees one."""
        self.rousing = False
        """pymunk calls nothing for a body that sleeps. In this step, a callback wakes both."""
        self.roused: set[pymunk.Body] = set()
        self.unsolved: dict[tuple[pymunk.Shape, pymunk.Shape], None] = {}
        """Shapes that have begun to overlap without pressing on each other, as in a sensor."""

    @property
    def is_used(self) -> bool:
        return bool(self.games or self._watchers)

    def rouse(self) -> None:
        """Before a step. pymunk ends and begins an unsolved contact when a touch wakes its body."""
        self.rousing, self.roused = True, set()
        self.unsolved = {
            (a, b): None for a, b in self.unsolved if a.space and b.space and internals.meet(a, b)
        }
        for body in [shape.body for pair in self.unsolved for shape in pair]:
            if body and internals.is_dynamic(body):
                body.activate()
                self.roused.add(body)

    def set(self, pair: Pair, phase: str, callback: Callback, data: Any) -> None:
        if callback is pymunk.empty_callback:
            self.games.pop((pair, phase), None)
        else:
            self.games[pair, phase] = callback
        self._register(pair, phase, data)

    def watch(self, pair: Pair, phase: str, watcher: Callable[[pymunk.Arbiter], None]) -> None:
        """It runs after the game's own, which does not replace it. Add it before set-up."""
        self._watchers.setdefault((pair, phase), []).append(watcher)
        self._register(pair, phase, None)

    def _register(self, pair: Pair, phase: str, data: Any) -> None:
        def has(phase: str) -> bool:
            return (pair, phase) in self.games or (pair, phase) in self._watchers

        if phase == "separate" and not has("begin"):
            self._register(pair, "begin", data)
        needed = has(phase) or (phase == "begin" and has("separate"))
        call: Any = partial(self._call, pair, phase) if needed else pymunk.empty_callback
        pymunk.Space.on_collision(self._space, *pair, **{phase: call}, data=data)

    def _call(self, pair: Pair, phase: str, arbiter: pymunk.Arbiter, _: object, data: Any) -> None:
        if not self.is_live:
            return
        if self.filter:
            if phase in ("begin", "pre_solve"):
                arbiter.process_collision = self.filter(arbiter)
        else:
            self._run(pair, phase, arbiter, data)
        if phase == "begin" and not internals.is_solved(arbiter):
            self.unsolved[arbiter.shapes] = None

    def _run(self, pair: Pair, phase: str, arbiter: pymunk.Arbiter, data: Any) -> None:
        if callback := self.games.get((pair, phase)):
            if phase == "separate":
                _put_in_order(arbiter, pair)
            elif self.rousing and phase != "begin":
                for body in arbiter.bodies:
                    body.activate()
                    self.roused.add(body)
            self.caller(phase, pair, callback, arbiter, data)
        for watcher in self._watchers.get((pair, phase), ()):
            watcher(arbiter)


def _put_in_order(arbiter: pymunk.Arbiter, pair: Pair) -> None:
    """Looking at a body's contacts, as sleeping does, can leave their sides the wrong way round."""
    first, second = arbiter.shapes
    if first.collision_type != pair[0] == second.collision_type:
        internals.swap_sides(arbiter)
