"""New rounds, and the level that each is built for."""

from collections.abc import Callable
from typing import Any
from zlib import crc32

from jostle._authoring.codec import Codec, UnreadableError
from jostle._authoring.readonly import read_only
from jostle._authoring.runner import FAILURES
from jostle._protocol.actions import MAX_LEVEL_BYTES, Reset
from jostle._protocol.level import Level
from jostle._protocol.messages import Reading, Sample
from jostle.errors import UsageError

_CHECKSUM_BYTES = 4
_FIX = "room.level is read-only. Start another with room.reset(level=...)."


class Rounds:
    """The relay runs no set-up, so the tab that asks for a level describes its bodies."""

    def __init__(self, codec: Codec, rehearse: Callable[[], Level]) -> None:
        """`rehearse` runs set-up in a space of its own."""
        self.level: Any = None
        self._codec = codec
        self._rehearse = rehearse

    def reset_to(self, level: Any, keep_state: bool) -> Reset:
        packed = self._codec.pack(level, "A level", MAX_LEVEL_BYTES - _CHECKSUM_BYTES)
        layout = self._layout_of(packed)
        return Reset(keep_state, _names(layout) + packed, layout)

    def read(self, sample: Sample) -> Reading:
        """What set-up now makes of the level that an earlier version of the game chose."""
        if not (packed := sample.level[_CHECKSUM_BYTES:]):
            return Reading(sample.room, True)
        try:
            layout = self._layout_of(packed)
        except FAILURES:
            return Reading(sample.room, False)
        return Reading(sample.room, True, _names(layout) + packed, layout)

    def _layout_of(self, packed: bytes) -> Level:
        present, self.level = self.level, read_only(self._codec.unpack(packed), _FIX)
        try:
            return self._rehearse()
        finally:
            self.level = present

    def begin(self, choice: bytes, first: Level, build: Callable[[], Level]) -> None:
        """Build the round for the relay's account of its level, which is empty at first."""
        names, packed = choice[:_CHECKSUM_BYTES] or _names(first), choice[_CHECKSUM_BYTES:]
        try:
            self.level = read_only(self._codec.unpack(packed), _FIX) if packed else None
        except UnreadableError:
            self.level = None
        if _names(build()) != names:
            raise UsageError(
                "@game.setup must share the same bodies in every round of a level. Choose among "
                "them with room.reset(level=...), or use room.spawn for those that vary."
            )


def _names(level: Level) -> bytes:
    return crc32(repr([listing.name for listing in level.bodies]).encode()).to_bytes(
        _CHECKSUM_BYTES
    )
