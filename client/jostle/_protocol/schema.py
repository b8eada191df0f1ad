"""Dataclasses as msgpack arrays, checked against their annotations when they are read."""

from collections.abc import Callable
from dataclasses import MISSING, dataclass, fields
from functools import cache
from operator import attrgetter, call
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, cast, dataclass_transform, get_args, get_origin

MAX_INTEGER = 2**53
MAX_FLOAT = 1e12
MAX_TEXT_CHARACTERS = 1000

T = TypeVar("T")
Reader = Callable[[Any], Any]

TAGS: dict[type, int] = {}


class MalformedError(ValueError):
    """A peer sent something that the protocol does not allow."""


class Forwarded:
    """A message that the relay mostly passes on as it came."""

    __slots__ = ("verbatim",)
    verbatim: bytes
    """As it was encoded. It is set only if every record in it has been checked."""


@dataclass_transform(frozen_default=True)
def part(cls: type[T]) -> type[T]:
    """Declare a piece of a message: an array of its fields.

    It is frozen to the type checker only. Freezing it at run time would triple the cost of making
    one, and the relay makes several for every frame.
    """
    # Compiling a repr, an equality and a docstring for every class would slow each tab's start.
    cls.__doc__ = cls.__doc__ or cls.__name__
    made: Any = dataclass(slots=True, repr=False, eq=False)(cls)
    values = attrgetter("__class__", *made.__slots__)
    made.__eq__ = lambda self, other: (
        self is other or (type(other) is made and values(self) == values(other))
    )
    made.__hash__ = lambda self: hash(values(self))
    made.__repr__ = _describe
    return cast(type[T], made)


def _describe(self: Any) -> str:
    shown = ", ".join(f"{field.name}={getattr(self, field.name)!r}" for field in fields(self))
    return f"{type(self).__name__}({shown})"


@dataclass_transform(frozen_default=True)
def message(tag: int) -> Callable[[type[T]], type[T]]:
    """Declare a message: an array of its tag and its fields."""

    def declare(cls: type[T]) -> type[T]:
        cls = part(cls)
        if tag in TAGS.values():
            raise ValueError(f"two messages have the tag {tag}")
        TAGS[cls] = tag
        return cls

    return declare


def flatten(value: Any) -> tuple[Any, ...]:
    """The array for a message or part, less the trailing fields that hold their defaults."""
    head, read_fields, end, defaults = _layout(type(value))  # type: ignore[arg-type]
    values = read_fields(value)
    for default in defaults:
        value = values[end - 1]
        if value is not default and (default is None or value != default):
            break
        end -= 1
    return head + values[:end]  # type: ignore[no-any-return]


@cache
def _layout(cls: type) -> tuple[tuple[int, ...], Reader, int, list[Any]]:
    names = [field.name for field in fields(cls)]
    # attrgetter gives a tuple only for two names or more; the padding is never read.
    read_fields = attrgetter(*names, *["__class__"] * (2 - len(names)))
    head = (TAGS[cls],) if cls in TAGS else ()
    defaults = [field.default for field in fields(cls) if field.default is not MISSING]
    return head, read_fields, len(names), defaults[::-1]


@cache
def reader(kind: Any) -> Reader:
    """A function that turns unpacked msgpack into `kind`, or raises MalformedError."""
    if kind in _SCALARS:
        return _SCALARS[kind]
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Literal:
        return _choice_reader(arguments)
    if origin is tuple:
        return _list_reader(arguments[0]) if arguments[-1] is ... else _row_reader(arguments)
    if origin in (Union, UnionType):
        if NoneType in arguments:
            read = reader(arguments[0])
            return lambda value: None if value is None else read(value)
        return _message_reader(arguments)
    return _message_reader((kind,)) if kind in TAGS else _part_reader(kind)


def _wrong(wanted: str, value: Any) -> MalformedError:
    return MalformedError(f"expected {wanted}, got {type(value).__name__}")


def _integer(value: Any) -> Any:
    if type(value) is not int or not -MAX_INTEGER <= value <= MAX_INTEGER:
        raise _wrong("a whole number in range", value)
    return value


def _float(value: Any) -> Any:
    if type(value) not in (float, int) or not -MAX_FLOAT <= value <= MAX_FLOAT:
        raise _wrong("a finite number in range", value)
    return value


def _text(value: Any) -> Any:
    if type(value) is not str or len(value) > MAX_TEXT_CHARACTERS:
        raise _wrong("short text", value)
    return value


def _exact(kind: type) -> Reader:
    def read(value: Any) -> Any:
        if type(value) is not kind:
            raise _wrong(kind.__name__, value)
        return value

    return read


_SCALARS: dict[Any, Reader] = {
    int: _integer,
    float: _float,
    str: _text,
    bool: _exact(bool),
    bytes: _exact(bytes),
}
_array = _exact(tuple)


def _choice_reader(choices: tuple[str, ...]) -> Reader:
    def read(value: Any) -> Any:
        if value not in choices:
            raise _wrong(f"one of {', '.join(choices)}", value)
        return value

    return read


def _list_reader(kind: Any) -> Reader:
    read = reader(kind)
    return lambda value: tuple(map(read, _array(value)))


def _row_reader(kinds: tuple[Any, ...]) -> Reader:
    readers = [reader(kind) for kind in kinds]

    def read(value: Any) -> Any:
        if len(_array(value)) != len(readers):
            raise MalformedError(f"expected {len(readers)} items, got {len(value)}")
        return tuple(map(call, readers, value))

    return read


@cache
def _part_reader(cls: type) -> Reader:
    kinds: list[Any] = [field.type for field in fields(cls)]
    readers = [reader(kind) for kind in kinds]
    required = sum(field.default is MISSING for field in fields(cls))

    def read(value: Any) -> Any:
        if type(value) is not tuple:
            raise _wrong("tuple", value)
        if not required <= len(value) <= len(readers):
            raise MalformedError(f"{cls.__name__} cannot have {len(value)} fields")
        return cls(*map(call, readers, value))

    return read


def _message_reader(classes: tuple[type, ...]) -> Reader:
    readers = {TAGS[cls]: _part_reader(cls) for cls in classes}

    def read(value: Any) -> Any:
        if not _array(value) or type(value[0]) is not int or value[0] not in readers:
            raise MalformedError("unknown kind of message")
        return readers[value[0]](value[1:])

    return read
