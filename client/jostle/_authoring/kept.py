"""A value as it was, to tell whether it has been changed in place, and to change it back."""

from collections import deque
from enum import Enum
from itertools import starmap
from operator import is_
from random import Random
from typing import Any

import pymunk

from .homes import Home, home_of

_FIXED = frozenset({bool, int, float, str, bytes, type(None), pymunk.Vec2d, frozenset})
_LIBRARIES = ("pymunk", "jostle", "builtins", "numpy")


class Kept:
    """It holds the very containers that the game has, with a copy of each one level deep."""

    __slots__ = ("_copies", "homes", "value")

    def __init__(self, value: Any, copies: list[tuple[Any, Any]], homes: list[Home]) -> None:
        self.value = value
        self._copies = copies
        self.homes = homes
        """Those of the objects in it that have one. What is inside them is kept there."""

    def containers(self, *, changed: bool = False) -> list[Any]:
        return [each for each, copy in self._copies if not (changed and _is_as(each, copy))]

    def is_intact(self) -> bool:
        return all(starmap(_is_as, self._copies))

    def is_copied_by(self, value: Any) -> bool:
        """Whether it is another list, set or dict with the very same contents."""
        plain = type(value) is type(self.value) and type(value) in (list, set, dict)
        return plain and self.is_intact() and _is_as(value, self._copies[0][1])

    def restore(self) -> None:
        for container, copy in self._copies:
            if isinstance(container, Random):
                container.setstate(copy)
            else:
                container.clear()
                if isinstance(container, dict):
                    for key, item in copy.items():
                        container[key] = item
                else:
                    (container.update if isinstance(container, set) else container.extend)(copy)


def _is_as(container: Any, copy: Any) -> bool:
    if isinstance(container, Random):
        return bool(container.getstate() == copy)
    if isinstance(container, set):
        return bool(container == copy)
    same = len(container) == len(copy) and all(map(is_, container, copy))
    if same and isinstance(container, dict):
        return all(map(is_, container.values(), copy.values()))
    return same


def keep(value: Any) -> Any:
    """The value itself, if nothing in it can change."""
    if type(value) in _FIXED:
        return value
    copies: list[tuple[Any, Any]] = []
    homes: list[Home] = []
    seen, queue = set(), [value]
    for each in queue:
        container = each if isinstance(each, tuple) else _container(each)
        if container is None or id(container) in seen:
            continue
        seen.add(id(container))
        if container is not each and (home := home_of(each)):
            homes.append(home)
            if each is not value:
                continue
        if isinstance(container, Random):
            copies.append((container, container.getstate()))
            continue
        items = container.values() if isinstance(container, dict) else container
        if not isinstance(container, tuple):
            copies.append((container, dict(container) if items is not container else _copy(items)))
        if not _FIXED.issuperset(map(type, items)):
            queue += [item for item in items if type(item) not in _FIXED]
    return Kept(value, copies, homes) if copies or homes else value


def _copy(items: Any) -> Any:
    return set(items) if isinstance(items, set) else list(items)


def _container(value: Any) -> Any:
    kind = type(value)
    if getattr(kind, "_is_read_only", False) or hasattr(kind, "_tag"):
        return None
    if isinstance(value, list | dict | set | deque) or kind is Random:
        return value
    library = kind.__module__.partition(".")[0] in _LIBRARIES
    if library or callable(value) or isinstance(value, Enum):
        return None
    return getattr(value, "__dict__", None)


def given_back(kept: Any) -> Any:
    """The value, once all that is in it is again as it was."""
    if type(kept) is not Kept:
        return kept
    if not kept.is_intact():
        kept.restore()
    return kept.value


def is_same(kept: Any, value: Any) -> bool:
    if type(kept) is Kept:
        return kept.value is value and kept.is_intact()
    if kept is value:
        return True
    comparable = type(kept) in _FIXED or isinstance(kept, tuple)
    return comparable and type(kept) is type(value) and bool(kept == value)


def as_it_was(kept: Any, use: Any) -> Any:
    """Call a function with the value as it was, and leave the value as it is."""
    if type(kept) is not Kept or kept.is_intact():
        return use(kept.value if type(kept) is Kept else kept)
    now = [keep(container) for container, _ in kept._copies]
    kept.restore()
    try:
        return use(kept.value)
    finally:
        for each in now:
            each.restore()
