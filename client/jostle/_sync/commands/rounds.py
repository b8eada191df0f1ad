"""New rounds, and the level that each is built for."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from random import Random
from typing import Any
from zlib import crc32

from jostle._authoring.codec import Codec, UnreadableError
from jostle._authoring.readonly import read_only
from jostle._authoring.runner import FAILURES
from jostle._protocol.actions import MAX_LEVEL_BYTES, Reset
from jostle._protocol.level import Level
from jostle._protocol.messages import Reading, Sample
from jostle._sync.net.session import Session
from jostle._sync.replication.level import Built, Seeds
from jostle.errors import UsageError

_CHECKSUM_BYTES = 4
_SEED_TELLS = (
    "Every tab runs set-up with the same `random`, so any could work out {}, which a visibility "
    "rule is to hide. Add all scenery before the bodies, or add those bodies in a rule."
)
_FIX = "room.level is read-only. Start another with room.reset(level=...)."


class Rounds:
    """The relay runs no set-up, so the tab that asks for a level describes its bodies."""

    def __init__(
        self, session: Session, codec: Codec, random: Random, rehearse: Callable[[Seeds], Built]
    ) -> None:
        """`rehearse` runs set-up in a space of its own."""
        self.level: Any = None
        self._session = session
        self._codec = codec
        self._random = random
        self._rehearse = rehearse
        self._varies = False
        """Set-up draws on `random` or reads `room.round`, so no two rounds need be alike."""
        self._rehearsed_round: int | None = None

    def number(self, *, in_set_up: bool) -> int:
        self._varies |= in_set_up
        rehearsed = self._rehearsed_round
        return self._session.identity.round if rehearsed is None else rehearsed

    def opening(self, first: Built) -> Reset | None:
        """What a new room starts with, if it is not to be the same as every other."""
        return self._reset(None, False, 0) if first.drew else None

    def reset_to(self, level: Any, keep_state: bool) -> Reset:
        """A `level` of `...` is the present one."""
        if level is ... and not self._varies:
            return Reset(keep_state)
        next_round = self._session.identity.round + 1
        return self._reset(self.level if level is ... else level, keep_state, next_round)

    def _reset(self, level: Any, keep_state: bool, round: int) -> Reset:
        packed = self._codec.pack(level, "A level", MAX_LEVEL_BYTES - _CHECKSUM_BYTES)
        rehearse = partial(self._run, packed, round)
        seed = self._random.getrandbits(48)
        built = rehearse(Seeds(seed))
        layout = self._veiled(built, rehearse) if built.drew else replace(built.level, seed=0)
        return Reset(keep_state, _names(layout) + packed, layout)

    def _veiled(self, built: Built, rehearse: Callable[[Seeds], Built]) -> Level:
        """Every tab gets the seed, so bodies that may be hidden take their places from another."""
        level = built.level
        secret = [bool(level.rules or listing.terms.rules) for listing in level.bodies]
        if not any(secret):
            return level
        private = self._random.getrandbits(48)
        other = rehearse(Seeds(level.seed, private, 0)).level
        placed = other
        if other.scenery != level.scenery:
            placed = rehearse(Seeds(level.seed, private, built.scenery_end)).level
        if _names(placed) != _names(level):
            raise UsageError(_SEED_TELLS.format("how many bodies there are"))
        listings = []
        for n, (listing, moved) in enumerate(zip(level.bodies, placed.bodies, strict=True)):
            drawn = other.bodies[n : n + 1] and other.bodies[n].motion != listing.motion
            if secret[n] and drawn and moved.motion == listing.motion and placed is not other:
                raise UsageError(_SEED_TELLS.format(f"where {listing.name!r} is"))
            listings.append(replace(listing, motion=moved.motion, supports=moved.supports))
        return replace(level, bodies=tuple(listings))

    def read(self, sample: Sample) -> Reading:
        """What set-up now makes of the level that an earlier version of the game chose."""
        if not (packed := sample.level[_CHECKSUM_BYTES:]):
            return Reading(sample.room, True)
        try:
            layout = self._run(packed, None, Seeds(sample.seed)).level
        except FAILURES:
            return Reading(sample.room, False)
        return Reading(sample.room, True, _names(layout) + packed, layout)

    def _run(self, packed: bytes, round: int | None, seeds: Seeds) -> Built:
        present, self.level = self.level, read_only(self._codec.unpack(packed), _FIX)
        self._rehearsed_round = round
        try:
            return self._rehearse(seeds)
        finally:
            self.level, self._rehearsed_round = present, None

    def begin(self, choice: bytes, first: Level, build: Callable[[], Built]) -> None:
        """Build the round for the relay's account of its level, which is empty at first."""
        names, packed = choice[:_CHECKSUM_BYTES] or _names(first), choice[_CHECKSUM_BYTES:]
        try:
            self.level = read_only(self._codec.unpack(packed), _FIX) if packed else None
        except UnreadableError:
            self.level = None
        built = build()
        self._varies |= built.drew
        if _names(built.level) != names:
            raise UsageError(
                "@game.setup must add the same bodies in every tab. It may draw on `random` and "
                "read room.level and room.round. Add in a rule what depends on anything else."
            )


def _names(level: Level) -> bytes:
    return crc32(repr([listing.name for listing in level.bodies]).encode()).to_bytes(
        _CHECKSUM_BYTES
    )
