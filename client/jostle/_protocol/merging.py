"""Keeping both changes, when two tabs alter one value before either has heard of the other.

The relay opens a value only then. A tab uses the same rule to show its own changes on top of the
relay's word, so what it shows is what the room will have.
"""

from collections import Counter
from itertools import repeat
from typing import Any

import msgpack

from .changes import Set

# The msgpack extension types that must be told from the other containers.
SET, FROZEN_SET, REFERENCE, NAMED, GENERATOR = 2, 5, 10, 11, 13


def merged(held: bytes | None, change: Set) -> bytes | None:
    """The value that a key has once `change` is made to it."""
    if held is None or change.value is None or change.before in (None, held):
        return change.value
    try:
        return _merge_packed(held, change.before or b"", change.value, change.sums)
    except (ValueError, TypeError, OverflowError, RecursionError, msgpack.UnpackException):
        return change.value


def _merge_packed(
    held: bytes, before: bytes, after: bytes, sums: bool, ordered: bool = True
) -> bytes:
    now, old, new = (msgpack.unpackb(e, strict_map_key=False) for e in (held, before, after))
    return _pack(_merge(now, old, new, sums) if ordered else _merge_items(now, old, new))


def _pack(value: Any) -> bytes:
    packed: bytes = msgpack.packb(value)
    return packed


def _merge(held: Any, before: Any, after: Any, sums: bool) -> Any:
    if before == after:
        return held
    if before == held:
        return after
    kinds = {type(held), type(before), type(after)}
    if kinds <= {int, float}:
        return held + (after - before) if sums else after
    if kinds == {dict}:
        new = {key: item for key, item in held.items() if key in after or key not in before}
        for key, item in after.items():
            if key not in before:
                new[key] = _merge(held[key], 0, item, sums) if sums and key in held else item
            elif key in held:
                new[key] = _merge(held[key], before[key], item, sums)
        return new
    if kinds == {list}:
        if len(held) == len(before) == len(after):
            return list(map(_merge, held, before, after, repeat(sums)))
        return _merge_items(held, before, after)
    alike = kinds == {msgpack.ExtType} and held.code == before.code == after.code
    if alike and after.code not in (REFERENCE, NAMED, GENERATOR):
        ordered = after.code not in (SET, FROZEN_SET)
        data = _merge_packed(held.data, before.data, after.data, sums, ordered)
        return msgpack.ExtType(after.code, data)
    return after


def _merge_items(held: list[Any], before: list[Any], after: list[Any]) -> list[Any]:
    """Take out what was taken out, and append what was put in. A thing is put in only once."""
    had, has = (Counter(map(_pack, items)) for items in (before, after))
    taken, new = had - has, []
    for item in held:
        if taken[packed := _pack(item)]:
            taken[packed] -= 1
        else:
            new.append(item)
    for item in after:
        if had[packed := _pack(item)]:
            had[packed] -= 1
        elif not (isinstance(item, msgpack.ExtType) and item.code == REFERENCE and item in new):
            new.append(item)
    return new
