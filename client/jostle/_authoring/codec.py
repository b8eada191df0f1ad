"""The author's own values as bytes."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from dataclasses import MISSING, Field, fields, is_dataclass
from enum import Enum
from functools import cached_property
from typing import Any, Protocol, get_args, get_type_hints

import msgpack
from pymunk import Vec2d

from jostle._protocol.actions import MAX_PAYLOAD_BYTES
from jostle._protocol.changes import Ref
from jostle._protocol.merging import FROZEN_SET, REFERENCE, SET
from jostle.errors import UsageError

_TUPLE, _VECTOR, _SET, _OBJECT, _MEMBER, _FROZEN, _ROW, _COUNTER, _DEFAULTS, _QUEUE = range(10)
assert (_SET, _FROZEN) == (SET, FROZEN_SET)
_PLAIN = {_TUPLE: tuple, _SET: set, _FROZEN: frozenset, _COUNTER: Counter}
_FACTORIES = (bool, int, float, str, list, dict, set, Counter, deque)


class UnreadableError(ValueError):
    """Bytes from another tab that this game cannot have written."""


class TooLargeError(UsageError):
    """A value is past its limit. In a rule, this refuses the call and is no fault."""


class References(Protocol):
    """Bodies, shapes, joints and players, which each tab has its own objects for."""

    def refer(self, value: object) -> Ref: ...

    def resolve(self, ref: Ref) -> object: ...


class Codec:
    """Only the game's own dataclasses, named tuples and enums are ever built from bytes."""

    def __init__(self, candidates: Iterable[object]) -> None:
        self.references: References | None = None
        """Those of the present round."""
        self._classes: dict[str, Any] = {kind.__name__: kind for kind in _FACTORIES}
        self._names: dict[Any, str] = {kind: name for name, kind in self._classes.items()}
        for candidate in candidates:
            self._learn(candidate)

    def _learn(self, kind: Any) -> None:
        for argument in get_args(kind):
            self._learn(argument)
        if not isinstance(kind, type) or kind in self._names:
            return
        if is_dataclass(kind) or issubclass(kind, Enum) or _is_named_tuple(kind):
            name = kind.__name__
            while name in self._classes:
                name += "'"
            self._classes[name], self._names[kind] = kind, name
            try:
                hints = get_type_hints(kind).values()
            except (NameError, TypeError, AttributeError, SyntaxError):
                return
            for hint in hints:
                self._learn(hint)

    def pack(self, value: Any, what: str, limit: int = MAX_PAYLOAD_BYTES) -> bytes:
        try:
            packed = self._pack(value)
        except (TypeError, ValueError, OverflowError, RecursionError) as error:
            raise UsageError(f"{what} cannot be sent: {error}") from None
        if len(packed) > limit:
            raise TooLargeError(f"{what} would take {len(packed)} bytes; the limit is {limit}.")
        return packed

    def _pack(self, value: Any) -> bytes:
        packed: bytes = msgpack.packb(value, default=self._reduce, strict_types=True)
        return packed

    def _tagged(self, code: int, contents: Any) -> Any:
        return msgpack.ExtType(code, self._pack(contents))

    def _reduce(self, value: Any) -> Any:
        kind = value.__class__
        if self.references and hasattr(kind, "_tag"):
            return self._tagged(REFERENCE, list(self.references.refer(value)))
        if name := self._names.get(kind):
            if isinstance(value, Enum):
                return self._tagged(_MEMBER, [name, value.value])
            if is_dataclass(value):
                return self._tagged(_OBJECT, [name, _declared(value)])
            if isinstance(value, tuple) and kind is not Vec2d:
                return self._tagged(_ROW, [name, *value])
        if isinstance(value, tuple):
            return self._tagged(_VECTOR if isinstance(value, Vec2d) else _TUPLE, list(value))
        if isinstance(value, set | frozenset):
            code = _SET if isinstance(value, set) else _FROZEN
            return self._tagged(code, sorted(value, key=self._order))
        if isinstance(value, deque):
            return self._tagged(_QUEUE, [list(value), value.maxlen])
        if isinstance(value, Counter):
            return self._tagged(_COUNTER, dict(value))
        if isinstance(value, defaultdict) and (factory := value.default_factory):
            if factory not in self._names:
                raise TypeError("a defaultdict needs a type such as int or list, not a function.")
            return self._tagged(_DEFAULTS, [self._names[factory], dict(value)])
        plain: Any
        for plain in (list, dict, float, str):
            if isinstance(value, plain):
                return plain(value)
        return self._reduce_other(value)

    def _order(self, item: Any) -> str:
        return self._pack(item).hex() if hasattr(type(item), "_tag") else repr(item)

    def _reduce_other(self, value: Any) -> Any:
        raise TypeError(
            f"it holds a {type(value).__name__}. Use None, bools, 64-bit numbers, text, bytes, "
            "Vec2d, bodies, shapes, joints, players, lists, tuples, sets, dicts, or dataclasses "
            "and enums from the top of the game's file."
        )

    def unpack(self, packed: bytes, kind: Any = object) -> Any:
        try:
            value = self._unpack(packed)
        except (ValueError, TypeError, LookupError, OverflowError, RecursionError) as error:
            raise UnreadableError from error
        if not isinstance(value, kind):
            raise UnreadableError
        return value

    def _unpack(self, packed: bytes) -> Any:
        return msgpack.unpackb(packed, ext_hook=self._restore, strict_map_key=False)

    def _restore(self, code: int, packed: bytes) -> Any:
        items = self._unpack(packed)
        if code == REFERENCE and self.references:
            kind, home, index = map(int, items)
            return self.references.resolve((kind, home, index))
        if code == _MEMBER and issubclass(self._classes[items[0]], Enum):
            return self._classes[items[0]](items[1])
        if code == _OBJECT:
            kind = self._classes[items[0]]
            return build(kind, _contents(kind, items[1]))
        if code == _ROW and _is_named_tuple(self._classes[items[0]]):
            return self._classes[items[0]]._make(items[1:])
        if code == _DEFAULTS:
            return defaultdict(self._classes[items[0]], items[1])
        if code == _QUEUE:
            return deque(*items)
        return Vec2d(*items) if code == _VECTOR else _PLAIN[code](items)


def _is_named_tuple(kind: type) -> bool:
    return issubclass(kind, tuple) and hasattr(kind, "_make")


def _contents(kind: type, sent: dict[str, Any]) -> dict[str, Any]:
    """An edit may add a field that has a default. To drop one would lose its value."""
    contents = {f.name: sent[f.name] if f.name in sent else _default(f) for f in fields(kind)}
    if not dict.keys(sent) <= contents.keys():
        raise ValueError(f"{kind.__name__} has lost a field")
    return contents


def _default(field: "Field[Any]") -> Any:
    if field.default_factory is not MISSING:
        return field.default_factory()
    if field.default is MISSING:
        raise KeyError(field.name)
    return field.default


def _declared(value: Any) -> dict[str, Any]:
    """A dataclass's fields. Any other attribute would be lost on the way."""
    kind, contents = value.__class__, {f.name: getattr(value, f.name) for f in fields(value)}
    for name in getattr(value, "__dict__", ()):
        if name not in contents and not isinstance(getattr(kind, name, None), cached_property):
            raise TypeError(f"{kind.__name__} has no field {name!r}. Declare it, or mend the name.")
    return contents


def build(kind: type, contents: dict[str, Any]) -> Any:
    built: Any = object.__new__(kind)
    for name, value in contents.items():
        object.__setattr__(built, name, value)
    return built
