"""Read-only copies of the author's own values."""

from collections import Counter, defaultdict, deque
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cache
from typing import Any, NoReturn

from jostle.errors import UsageError

from .codec import build

_MUTATORS = (
    *("__setitem__", "__delitem__", "__setattr__", "__delattr__", "__iadd__", "__imul__"),
    *("__ior__", "__iand__", "__isub__", "__ixor__"),
    *("append", "extend", "insert", "remove", "pop", "clear", "sort", "reverse", "update"),
    *("setdefault", "popitem", "add", "discard", "difference_update", "intersection_update"),
    *("symmetric_difference_update", "appendleft", "extendleft", "popleft", "rotate", "subtract"),
)


def read_only(value: Any, fix: str) -> Any:
    """A deep copy that raises UsageError, saying `fix`, at any attempt to change it."""
    kind: Any = type(value)
    if kind in (dict, Counter, defaultdict):
        copy = dict.__new__(_guarded(kind, fix))
        if kind is defaultdict:
            kind.__init__(copy, value.default_factory)
        dict.update(copy, {key: read_only(item, fix) for key, item in value.items()})
        return copy
    if kind in (list, set, deque):
        copy = kind.__new__(_guarded(kind, fix))
        items = value if kind is set else [read_only(item, fix) for item in value]
        kind.__init__(copy, items, *([value.maxlen] if kind is deque else []))
        return copy
    if isinstance(value, tuple) and not isinstance(value, Enum):
        return tuple.__new__(kind, [read_only(item, fix) for item in value])
    if is_dataclass(value) and not isinstance(value, Enum):
        contents = {name: read_only(item, fix) for name, item in _contents(value).items()}
        return build(_guarded(value.__class__, fix), contents)
    return value


def _contents(value: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in fields(value)}


@cache
def _guarded(kind: Any, fix: str) -> Any:
    """A subclass that refuses changes. Whatever is made or copied from one is ordinary again."""

    def refuse(*_: object, **__: object) -> NoReturn:
        raise UsageError(fix)

    def plain(_: type, /, *arguments: Any, **keywords: Any) -> Any:
        return kind(*arguments, **keywords)

    def reduce(self: Any, _: int) -> Any:
        if is_dataclass(kind):
            return build, (kind, _contents(self))
        if kind is defaultdict:
            return kind, (self.default_factory, dict(self))
        return kind, (list(self), self.maxlen) if kind is deque else (kind(self),)

    names = ("__setattr__", "__delattr__") if is_dataclass(kind) else _MUTATORS
    members: dict[str, Any] = {name: refuse for name in names if hasattr(kind, name)}
    members |= {"__new__": plain, "__reduce_ex__": reduce, "__qualname__": kind.__qualname__}
    members["_is_read_only"] = True
    if is_dataclass(kind):
        # A dataclass compares, orders and replaces by `__class__`.
        members["__class__"] = property(lambda self: kind)
    if kind is defaultdict:
        members["__missing__"] = lambda self, key: read_only(self.default_factory(), fix)
    return type(kind.__name__, (kind,), members)
