"""Calling the author's functions, and knowing which kind of them is running.

Other players decide when most of them run, so an exception in one must not stop this tab. Only its
own loop can: set-up, its own avatar, `control`, `update` and `draw`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pymunk

from jostle._protocol.records import STEP

from .hooks import Hook, Hooks
from .output import Fault, Output
from .transaction import Transaction
from .watchdog import SET_UP_SECONDS, watchdog

FAILURES = (Exception, SystemExit)


class Runner:
    def __init__(self, hooks: Hooks, output: Output) -> None:
        self.hooks = hooks
        self.output = output
        self.room: object = None
        """The first argument of each of them: the Room, which is built on top of this."""
        self.setting_up = False
        self.is_building = False
        """Set-up, an avatar function or a prefab is running."""
        self.is_replay = False
        """`control` is running for another player, or a rewind is running a step again."""
        self.transaction: Transaction | None = None
        """Set while a rule is running."""

    def update(self) -> None:
        for listener in self.hooks.listeners.get("update", ()):
            listener(self.room, STEP)

    def notify(self, kind: str, *arguments: Any) -> None:
        for listener in self.hooks.listeners.get(kind, ()):
            self.attempt(f"@game.on_{kind}", listener, *arguments)

    def attempt(self, source: str, hook: Hook, *arguments: Any, notice: str = "") -> Any:
        """What the function returns, or None if it raises."""
        try:
            return hook(self.room, *arguments)
        except FAILURES as error:
            self.fault(source, error)
            if notice:
                self.output.tell_once(notice)
            return None

    def fault(self, source: str, error: BaseException, *, expected: bool = False) -> None:
        self.output.faults.append(Fault(source, error, expected))

    @contextmanager
    def building(self) -> Iterator[None]:
        outer, self.is_building = self.is_building, True
        try:
            yield
        finally:
            self.is_building = outer

    def set_up(self, space: pymunk.Space) -> None:
        self.setting_up = True
        rule, self.transaction = self.transaction, None
        try:
            with self.building(), watchdog.allowing(SET_UP_SECONDS):
                if self.hooks.setup:
                    self.hooks.setup(self.room, space)
        finally:
            self.setting_up, self.transaction = False, rule

    def replay(self, control: Hook, player: object) -> None:
        outer, self.is_replay = self.is_replay, True
        try:
            self.attempt("another player's control", control, player, STEP)
        finally:
            self.is_replay = outer
