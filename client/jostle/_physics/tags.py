"""Being told before a game changes a body, a shape or a joint.

pymunk gives no sign of a change, and reading everything at every step would cost more than the
physics. So its setters are wrapped, once. They tell only of objects that have a tag.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, Protocol

import pymunk

from . import internals
from .internals import Part

LOOKS = frozenset({"color", "hidden", "image"})
_DRAWN = LOOKS | {"body", "body_type", "sensor", "anchor_a", "anchor_b", "groove_a", "groove_b"}
# In place of an attribute's name, for the methods that change one without assigning to it.
IMPULSE, RESIZE = "#impulse", "#resize"
_ABSENT: Any = object()


class Watcher(Protocol):
    def before_set(self, tag: Any, name: str) -> None:
        """Its caller's caller is the code that makes the change."""

    def before_reading(self, tag: Any, name: str) -> None: ...


class Tag:
    """What is kept on an object that a game's space has met, as its `_tag`."""

    def __init__(self, part: Any, watcher: Watcher) -> None:
        self.part = part
        self.watcher = watcher
        self.wanted = False
        """It has been added and not removed. It is in the space if all that it needs is, too."""
        self.is_loose = isinstance(part, pymunk.Body)
        """A body that has never been added. Joints to it act all the same."""
        self.leader: Tag | None = None
        """The body that it was built with, and goes with."""
        self.dependants: dict[Tag, None] = {}
        """For a body: what it leads, and the joints on it."""
        self.weight: tuple[Any, ...] | None = None
        """For a body that is out of the space: its shapes, mass, moment and centre as it left."""
        vars(part)["_tag"] = self


def tag_of(part: object) -> Any:
    return getattr(part, "_tag", None)


class Looks:
    """Counts the changes, to anything that has a tag, that may alter how it is drawn."""

    assignments = 0


_made: list[list[Part]] = []


@contextmanager
def making() -> Iterator[list[Part]]:
    """Collect every body, shape and joint that is constructed meanwhile."""
    _made.append([])
    try:
        yield _made[-1]
    finally:
        _made.pop()


def _assign(part: Any, name: str, value: Any) -> None:
    if (tag := part._tag) is not None:
        if name in _DRAWN:
            Looks.assignments += 1
        if name[0] != "_" or vars(part).get(name, _ABSENT) is not value:
            tag.watcher.before_set(tag, name)
        if name == "body_type" and isinstance(part, pymunk.Body):
            part.activate()  # Or pymunk leaves a sleeper half asleep, and crashes later.
    elif _made and name in internals.MADE:
        _made[-1].append(part)
    object.__setattr__(part, name, value)


def _delete(part: Any, name: str) -> None:
    if name in LOOKS:
        Looks.assignments += 1
    if (tag := part._tag) is not None:
        tag.watcher.before_set(tag, name)
    object.__delattr__(part, name)


def _announced(method: Callable[..., None], name: str) -> Callable[..., None]:
    @wraps(method)
    def announce(part: Any, *arguments: Any, **named: Any) -> None:
        if name == RESIZE:
            Looks.assignments += 1
        if (tag := part._tag) is not None:
            tag.watcher.before_set(tag, name)
        method(part, *arguments, **named)

    return announce


def _wrap_pymunk() -> None:
    every = internals.EVERY_PART
    every._tag, every.__setattr__, every.__delattr__ = None, _assign, _delete
    for kind in (pymunk.Body, pymunk.Circle, pymunk.Segment, pymunk.Poly):
        for name, method in list(vars(kind).items()):
            if name.startswith(("apply_force_", "apply_impulse_")):
                setattr(kind, name, _announced(method, IMPULSE))
            elif name.startswith("unsafe_set_"):
                setattr(kind, name, _announced(method, RESIZE))


_wrap_pymunk()


class _Noticed:
    """An attribute that may hold a list or the like, which only a reader can change in place."""

    def __init__(self, name: str, default: Any) -> None:
        self._name, self._default = name, default

    def __get__(self, holder: Any, kind: type) -> Any:
        name = self._name
        value = self._default if holder is None else holder.__dict__.get(name, self._default)
        if value is _ABSENT:
            raise AttributeError(f"{kind.__name__!r} object has no attribute {name!r}")
        if holder is not None and (tag := holder._tag) is not None:
            tag.watcher.before_reading(tag, name)
        return value

    def __set__(self, holder: Any, value: Any) -> None:
        holder.__dict__[self._name] = value

    def __delete__(self, holder: Any) -> None:
        if holder.__dict__.pop(self._name, _ABSENT) is _ABSENT:
            raise AttributeError(self._name)


def notice_reading(kind: type, name: str) -> None:
    """From now on, tell the watcher whenever that attribute is read on an object of this class."""
    found = next((vars(base)[name] for base in kind.__mro__ if name in vars(base)), _ABSENT)
    if not hasattr(found, "__get__"):
        setattr(kind, name, _Noticed(name, found))
