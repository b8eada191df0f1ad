"""Calling the author's functions, each in its context.

Other players decide when most of them run, so an exception in one must not stop this tab. Only its
own loop can: set-up, its own avatar, `control`, `update` and `draw`.
"""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from jostle._protocol.records import STEP

from .context import ENGINE, GREETING, LISTENER, LOOP, Context, Role
from .hooks import Hook, Hooks
from .output import Fault, Output

FAILURES = (Exception, SystemExit)

T = TypeVar("T")


class Scribe(Protocol):
    """Notes what the game changes."""

    has_notes: bool
    has_deeds: bool

    def seal(self, context: Context) -> None:
        """All that has been noted was done in this context."""

    def commit(self) -> None:
        """No function of the game's is running any more."""


class _Nobody:
    has_notes = has_deeds = False

    def seal(self, context: Context) -> None:
        pass

    def commit(self) -> None:
        pass


class Runner:
    def __init__(self, hooks: Hooks, output: Output) -> None:
        self.hooks = hooks
        self.output = output
        self.room: object = None
        """The first argument of each of them: the Room, which is built on top of this."""
        self.context = LISTENER
        self.scribe: Scribe = _Nobody()
        self._depth = 0
        """How many of the game's functions are running, one inside another."""

    def switch(self, context: Context) -> Context:
        """Returns the context that it replaces."""
        outer = self.context
        if self.scribe.has_notes:
            self.context = ENGINE
            self.scribe.seal(outer)
        self.context = context
        return outer

    def run(self, context: Context, function: Callable[..., T], *arguments: Any) -> T:
        outer, nested = self.switch(context), context is not ENGINE
        self._depth += nested
        try:
            if self.scribe.has_deeds and not self._depth:
                self.scribe.commit()
            return function(*arguments)
        finally:
            self._depth -= nested
            try:
                self.switch(ENGINE)
                if self.scribe.has_deeds and not self._depth:
                    self.scribe.commit()
            finally:
                self.context = outer

    def update(self) -> None:
        for listener in self.hooks.listeners.get("update", ()):
            self.run(LOOP, listener, self.room, STEP)

    def notify(self, kind: str, *arguments: Any) -> None:
        context = GREETING if kind == "show" else LISTENER
        if kind == "join":
            context = Context(Role.GREETING, player=arguments[0].id)
        for listener in self.hooks.listeners.get(kind, ()):
            self.attempt(f"@game.on_{kind}", listener, *arguments, context=context)

    def attempt(
        self,
        source: str,
        hook: Hook,
        *arguments: Any,
        notice: str = "",
        context: Context = LISTENER,
    ) -> Any:
        """What the function returns, or None if it raises."""
        try:
            return self.run(context, hook, self.room, *arguments)
        except FAILURES as error:
            self.fault(source, error)
            if notice:
                self.output.tell_once(notice)
            return None

    def fault(self, source: str, error: BaseException, *, expected: bool = False) -> None:
        self.output.faults.append(Fault(source, error, expected))

    def replay(self, control: Hook, player: Any, *, simulated: bool = False) -> None:
        context = Context(
            Role.CONTROL, counts=False, replayed=True, simulated=simulated, player=player.id
        )
        self.attempt("another player's control", control, player, STEP, context=context)
