"""Numbering contacts, so that the relay can let `begin` and `separate` count only in turns.

Two tabs may each see a contact that the other does not, or hand a body over in the middle of one.
A count of contacts would then drift for good.
"""

from collections import Counter
from zlib import crc32

from jostle._physics.internals import Pair
from jostle._protocol.changes import Ref

Key = tuple[Pair, tuple[Ref, ...]]
"""The collision types of the callbacks, and the two shapes in order of their refs."""


class Pairing:
    def __init__(self) -> None:
        self._begun: Counter[Key] = Counter()
        """pymunk calls a wildcard back from each side that has its type, so there may be two."""

    def __bool__(self) -> bool:
        return bool(self._begun)

    def begin(self, key: Key) -> int:
        """For a `begin` that has changed something, be it only a guess."""
        self._begun[key] += 1
        return number_of(key, self._begun[key])

    def end(self, key: Key) -> int:
        """0 if its `begin` changed nothing."""
        if not (count := self._begun.pop(key, 0)):
            return 0
        if count > 1:
            self._begun[key] = count - 1
        return number_of(key, count)


def number_of(key: Key, count: int) -> int:
    return crc32(repr((key, count)).encode()) or 1
