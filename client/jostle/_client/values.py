"""The author's own values as bytes, and read-only views of them."""

from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cache
from typing import Any, NoReturn, get_args, get_type_hints

import msgpack
from pymunk import Vec2d

from jostle._protocol.actions import MAX_PAYLOAD_BYTES
from jostle.errors import UsageError

_TUPLE, _VECTOR, _SET, _OBJECT, _MEMBER = range(5)


class UnreadableError(ValueError):
    """Bytes from another tab that this game cannot have written."""


class Codec:
    """Only the game's own dataclasses and enums are ever built from bytes."""

    def __init__(self, candidates: Iterable[object]) -> None:
        self._classes: dict[str, Any] = {}
        for candidate in candidates:
            self._learn(candidate)

    def _learn(self, kind: Any) -> None:
        for argument in get_args(kind):
            self._learn(argument)
        is_ours = isinstance(kind, type) and (is_dataclass(kind) or issubclass(kind, Enum))
        if is_ours and kind.__name__ not in self._classes:
            self._classes[kind.__name__] = kind
            try:
                hints = get_type_hints(kind).values()
            except NameError:
                return
            for hint in hints:
                self._learn(hint)

    def pack(self, value: Any, what: str, limit: int = MAX_PAYLOAD_BYTES) -> bytes:
        try:
            packed = self._pack(value)
        except (TypeError, ValueError, OverflowError, RecursionError) as error:
            raise UsageError(f"{what} cannot be sent: {error}") from None
        if len(packed) > limit:
            raise UsageError(f"{what} would take {len(packed)} bytes; the limit is {limit}.")
        return packed

    def _pack(self, value: Any) -> bytes:
        packed: bytes = msgpack.packb(value, default=self._reduce, strict_types=True)
        return packed

    def _reduce(self, value: Any) -> Any:
        name = type(value).__name__
        if isinstance(value, Enum) and name in self._classes:
            return msgpack.ExtType(_MEMBER, self._pack([name, value.value]))
        if is_dataclass(value) and name in self._classes:
            contents = {field.name: getattr(value, field.name) for field in fields(value)}
            if extra := sorted(getattr(value, "__dict__", {}).keys() - contents.keys()):
                raise TypeError(f"{name} has no field {extra[0]!r}. Declare it, or mend the name.")
            return msgpack.ExtType(_OBJECT, self._pack([name, contents]))
        if isinstance(value, tuple):
            code = _VECTOR if isinstance(value, Vec2d) else _TUPLE
            return msgpack.ExtType(code, self._pack(list(value)))
        if isinstance(value, set | frozenset):
            return msgpack.ExtType(_SET, self._pack(sorted(value, key=repr)))
        plain: Any
        for plain in (list, dict, float, str):
            if isinstance(value, plain):
                return plain(value)
        raise TypeError(
            f"it holds a {name}. Use None, bools, 64-bit numbers, text, bytes, Vec2d, lists, "
            "tuples, sets, dicts, or dataclasses and enums from the top of the game's file. "
            "For a body or a player, send its name or id."
        )

    def unpack(self, packed: bytes, kind: Any = object) -> Any:
        try:
            value = self._unpack(packed)
        except (ValueError, TypeError, LookupError, RecursionError) as error:
            raise UnreadableError from error
        if not isinstance(value, kind):
            raise UnreadableError
        return value

    def _unpack(self, packed: bytes) -> Any:
        return msgpack.unpackb(packed, ext_hook=self._restore, strict_map_key=False)

    def _restore(self, code: int, packed: bytes) -> Any:
        items = self._unpack(packed)
        if code == _MEMBER and issubclass(self._classes[items[0]], Enum):
            return self._classes[items[0]](items[1])
        if code == _OBJECT:
            kind = self._classes[items[0]]
            return _build(kind, {field.name: items[1][field.name] for field in fields(kind)})
        return Vec2d(*items) if code == _VECTOR else {_TUPLE: tuple, _SET: set}[code](items)


def _build(kind: type, contents: dict[str, Any]) -> Any:
    built: Any = object.__new__(kind)
    for name, value in contents.items():
        object.__setattr__(built, name, value)
    return built


_MUTATORS = (
    *("__setitem__", "__delitem__", "__setattr__", "__delattr__", "__iadd__", "__imul__"),
    *("__ior__", "__iand__", "__isub__", "__ixor__"),
)
_METHODS = (
    *("append", "extend", "insert", "remove", "pop", "clear", "sort", "reverse", "update"),
    *("setdefault", "popitem", "add", "discard", "difference_update", "intersection_update"),
    "symmetric_difference_update",
)


def read_only(value: Any, fix: str) -> Any:
    """A deep copy that raises UsageError, saying `fix`, at any attempt to change it."""
    kind: Any = type(value)
    if kind is dict:
        return _guarded(kind, fix)({key: read_only(item, fix) for key, item in value.items()})
    if kind in (list, set):
        return _guarded(kind, fix)(read_only(item, fix) if kind is list else item for item in value)
    if kind is tuple:
        return tuple(read_only(item, fix) for item in value)
    if is_dataclass(value):
        contents = {f.name: read_only(getattr(value, f.name), fix) for f in fields(value)}
        return _build(_guarded(kind, fix), contents)
    return value


@cache
def _guarded(kind: type, fix: str) -> Any:
    def refuse(*_: object, **__: object) -> NoReturn:
        raise UsageError(fix)

    def equals(self: Any, other: Any) -> bool:
        names = [field.name for field in fields(self)]
        return isinstance(other, kind) and all(getattr(self, n) == getattr(other, n) for n in names)

    names = ("__setattr__", "__delattr__") if is_dataclass(kind) else _MUTATORS + _METHODS
    members: dict[str, Any] = {name: refuse for name in names if hasattr(kind, name)}
    if is_dataclass(kind):
        members |= {"__eq__": equals, "__hash__": kind.__hash__, "__qualname__": kind.__qualname__}
    else:
        # A copy is an ordinary container again.
        members["__reduce_ex__"] = lambda self, _: (kind, (kind(self),))
    return type(kind.__name__, (kind,), members)
