"""The author's functions, as a game's decorators collect them."""

from collections.abc import Callable, Iterator
from inspect import iscoroutinefunction, isgeneratorfunction, signature
from typing import Any, TypeVar

from jostle._protocol.level import Rules
from jostle.errors import UsageError

Hook = Callable[..., Any]
F = TypeVar("F", bound=Hook)

_PARAMETERS = {
    "setup": "room, space",
    "avatar": "room, space, player",
    "control": "room, me, dt",
    "computer": "room, me, dt",
    "update": "room, dt",
    "step": "room, dt",
    "draw": "room, screen",
    "request": "room, name, player_id",
    "join": "room, player",
    "leave": "room, player",
    "gain": "room, name, reason",
    "loss": "room, name, reason",
    "refusal": "room, name, reason",
    "rejected": "room, rule_name, message",
    "show": "room, name",
    "hide": "room, name",
    "break": "room, name",
    "roll": "room, roll",
    "arrival": "room, name, stop",
    "every": "room",
    "hit": "room, sender, a, b",
}
# These go on with the game's own.
_FIRST_PARAMETERS = {"prefab": "room, space", "event": "room, sender", "rule": "room, sender"}


class Hooks:
    def __init__(self) -> None:
        self.setup: Hook | None = None
        self.avatar: Hook | None = None
        self.control: Hook | None = None
        self.computer: Hook | None = None
        self.step: Hook | None = None
        self.draw: Hook | None = None
        self.request: Hook | None = None
        self.listeners: dict[str, list[Hook]] = {}
        self.named: dict[str, dict[str, Hook]] = {"prefab": {}, "event": {}, "rule": {}}
        self.prefab_rules: dict[str, Rules | None] = {}
        self.periods: dict[str, float] = {}
        self.hits: dict[str, tuple[int, int | None]] = {}

    def set_only(self, kind: str, function: F) -> F:
        _check(kind, function)
        if first := getattr(self, kind):
            raise UsageError(
                f"A game has one {kind} function, and {first.__name__} is it. "
                f"Call {function.__name__} from there."
            )
        setattr(self, kind, function)
        return function

    def listen(self, kind: str, function: F) -> F:
        _check(kind, function)
        self.listeners.setdefault(kind, []).append(function)
        return function

    def name(self, kind: str, function: F, form: str = "") -> F:
        _check(form or kind, function)
        if not hasattr(function, "__name__"):
            raise UsageError(f"Tabs know a {kind} by its name, so write it with def.")
        if self.named[kind].setdefault(function.__name__, function) is not function:
            raise UsageError(f"Two {kind}s are named {function.__name__}. Rename one.")
        return function

    def name_of(self, kind: str, function: Hook) -> str:
        name = getattr(function, "__name__", repr(function))
        if name not in self.named[kind] or self.named[kind][name] is not function:
            raise UsageError(f"{name} is not a {kind}. Pass a function that has @game.{kind}.")
        return name

    def __iter__(self) -> Iterator[Hook]:
        only = self.setup, self.avatar, self.control, self.computer, self.draw, self.request
        yield from filter(None, (*only, self.step))
        for group in [*self.listeners.values(), *[named.values() for named in self.named.values()]]:
            yield from group


def takes_contact(hit: Hook) -> bool:
    try:
        signature(hit).bind(*_PARAMETERS["hit"].split(", "), "contact")
    except TypeError:
        return False
    return True


def check_arguments(function: Hook, *arguments: Any, **keywords: Any) -> None:
    """A wrong call must fail in the tab that makes it, not in everyone else's."""
    try:
        signature(function).bind(None, None, *arguments, **keywords)
    except TypeError as error:
        raise UsageError(f"These arguments do not fit {function.__name__}: {error}") from None


def _check(kind: str, function: Hook) -> None:
    if not callable(function) or iscoroutinefunction(function) or isgeneratorfunction(function):
        raise UsageError(f"A game's {kind} function must be a plain def, not {function!r}.")
    shape, whole = signature(function), kind in _PARAMETERS
    parameters = _PARAMETERS[kind] if whole else _FIRST_PARAMETERS[kind]
    if kind == "hit" and takes_contact(function):
        return
    try:
        (shape.bind if whole else shape.bind_partial)(*parameters.split(", "))
    except TypeError:
        more = "" if whole else ", ..."
        raise UsageError(f"Write it as: def {function.__name__}({parameters}{more}):") from None
