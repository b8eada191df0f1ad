"""The game's own modules: what is defined in them, and the globals that its functions rebind."""

import dis
import os
import random
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from types import CodeType, FunctionType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

from jostle.errors import UsageError

from .kept import Kept, given_back

Names = dict[str, Any]
_MISSING: Any = object()


class Modules:
    def __init__(self, hooks: Iterable[object]) -> None:
        self._hooks = [hook for hook in hooks if isinstance(hook, FunctionType)]
        self.first = list({id(hook.__globals__): hook.__globals__ for hook in self._hooks}.values())
        """The globals of the modules that hold the game's hooks."""

    @cached_property
    def all(self) -> list[Names]:
        """Those, and of the modules beside them that they import or take a function from."""
        folders = tuple(
            os.path.dirname(names.get("__file__") or "?") + os.sep for names in self.first
        )
        found = {id(names): names for names in self.first}
        homes = [home for hook in self._hooks for each in _enclosed(hook) for home in _homes(each)]
        found |= {id(home): home for home in homes if _is_in(home, folders)}
        queue = list(found.values())
        for names in queue:
            for other in [each for value in list(names.values()) for each in _homes(value)]:
                if id(other) not in found and _is_in(other, folders):
                    queue.append(found.setdefault(id(other), other))
        return queue

    @cached_property
    def definitions(self) -> list[Any]:
        """Their classes and functions, and the functions of those classes."""
        modules = {names.get("__name__") for names in self.all}
        queue = [value for names in self.all for value in names.values()]
        found: dict[int, Any] = {}
        for each in queue:
            value = each.__func__ if isinstance(each, staticmethod) else each
            if isinstance(value, type | FunctionType) and value.__module__ in modules:
                if isinstance(value, type) and id(value) not in found:
                    queue += vars(value).values()
                found[id(value)] = value
        return list(found.values())

    @cached_property
    def _functions(self) -> list[FunctionType]:
        return [
            each for each in (*self._hooks, *self.definitions) if isinstance(each, FunctionType)
        ]

    @cached_property
    def rebound(self) -> list[tuple[Names, str]]:
        """Each global that a function has a `global` statement for, and assigns."""
        found = {
            (id(function.__globals__), name): (function.__globals__, name)
            for function in self._functions
            for name in _stored_globals(function.__code__)
        }
        return list(found.values())

    @cached_property
    def uses_random(self) -> bool:
        values = (value for names in self.all for value in names.values())
        if any(v is random or isinstance(getattr(v, "__self__", 0), random.Random) for v in values):
            return True
        return any("random" in c.co_names for f in self._functions for c in _codes(f.__code__))

    def read_globals(self) -> list[Any]:
        return [names.get(name, _MISSING) for names, name in self.rebound]

    def write_globals(self, values: list[Any]) -> None:
        for (names, name), value in zip(self.rebound, values, strict=True):
            if value is _MISSING:
                names.pop(name, None)
            else:
                names[name] = value

    def forbid_changes(self, before: list[Any], function: Any) -> None:
        """After `step` or a rule, which run in one tab and not always the same."""
        for (_, name), old, new in zip(self.rebound, before, self.read_globals(), strict=True):
            if old is not new:
                error = UsageError(
                    f"{function.__name__} changes the global {name!r}, which no other tab would "
                    f"see. Keep it in room.state, or on the space: room.space.{name}."
                )
                raise _at_assignment(error, name, [function, *self._functions])

    def keep_globals(self) -> Callable[[], None]:
        """Returns what undoes a run of set-up that nobody plays, and may leave bodies there."""
        values = [value for names in self.all for n, value in names.items() if n[:2] != "__"]
        containers = [(each, each.copy()) for each in values if type(each) in (list, dict, set)]
        before = self.read_globals()

        def undo() -> None:
            self.write_globals(before)
            given_back(Kept(None, containers, []))

        return undo


def _at_assignment(error: UsageError, name: str, functions: list[Any]) -> UsageError:
    """The function has returned, so the traceback is made by raising from a line of its file."""
    codes = (
        c for each in functions if isinstance(each, FunctionType) for c in _codes(each.__code__)
    )
    for code in codes:
        for each in dis.get_instructions(code):
            if each.opcode == _STORE_GLOBAL and each.argval == name and each.positions:
                source = "\n" * ((each.positions.lineno or 1) - 1) + "raise error"
                try:
                    exec(compile(source, code.co_filename, "exec"), {"error": error})
                except UsageError:
                    return error
    return error


def _homes(value: Any) -> list[Names]:
    if isinstance(value, ModuleType):
        return [vars(value)]
    members = vars(value).values() if isinstance(value, type) else [value]
    return [each.__globals__ for each in members if isinstance(each, FunctionType)][:1]


def _is_in(names: Names, folders: tuple[str, ...]) -> bool:
    file, package = names.get("__file__") or "", str(names.get("__name__")).partition(".")[0]
    library = "site-packages" in file or package in ("jostle", "jostle_relay", "pymunk")
    return file.startswith(folders) and not library


def _enclosed(hook: FunctionType) -> Iterator[Any]:
    for cell in hook.__closure__ or ():
        with suppress(ValueError):  # It has no value yet.
            yield cell.cell_contents


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


_STORE_GLOBAL = dis.opmap["STORE_GLOBAL"]


@lru_cache(maxsize=4096)
def _stored_globals(code: CodeType) -> tuple[str, ...]:
    storing = (each for each in _codes(code) if _STORE_GLOBAL in each.co_code[::2])
    instructions = (each for code in storing for each in dis.get_instructions(code))
    return tuple(each.argval for each in instructions if each.opcode == _STORE_GLOBAL)


class Globals:
    """Lets tabs that share a game's modules, as in Sim, each have their own rebound globals.

    What is assigned from outside, as by a test, is assigned in all of them.
    """

    def __init__(self, modules: Modules) -> None:
        self._modules = modules
        self._first = self._left = modules.read_globals()
        self._tabs: WeakKeyDictionary[object, list[Any]] = WeakKeyDictionary()
        self._running: list[object] = []

    def enter(self, tab: object) -> None:
        now = self._modules.read_globals()
        if self._running:
            self._tabs[self._running[-1]] = now
        else:
            for place in [n for n, value in enumerate(now) if value is not self._left[n]]:
                for values in (self._first, *self._tabs.values()):
                    values[place] = now[place]
        self._running.append(tab)
        self._modules.write_globals(self._tabs.setdefault(tab, list(self._first)))

    def leave(self) -> None:
        self._tabs[self._running.pop()] = self._modules.read_globals()
        if self._running:
            self._modules.write_globals(self._tabs[self._running[-1]])
        self._left = self._modules.read_globals()
