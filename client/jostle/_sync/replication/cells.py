"""One key of one thing: what it was built with, what the relay says, and what this tab asks."""

from dataclasses import dataclass
from math import inf
from typing import Any

from jostle._protocol.changes import Set
from jostle._protocol.merging import merged
from jostle._sync.scene.things import Thing

UNSET: Any = object()
"""In place of a packed value: the room has never changed it."""

PRESENT = b""


@dataclass(slots=True, eq=False)
class Pending:
    cell: "Cell"
    change: Set
    tick: int
    serial: float = inf
    """That of the action which it went out in, once it has."""


class Cell:
    __slots__ = ("base", "is_local", "key", "pending", "sent", "shown", "thing", "word")

    def __init__(self, thing: Thing, key: str, base: Any) -> None:
        self.thing, self.key = thing, key
        self.base = base
        self.word: bytes | None = UNSET
        self.pending: list[Pending] = []
        self.shown: bytes | None = UNSET
        """The target that the thing was last given, or last had."""
        self.is_local = False
        """Code that runs in every tab has changed scenery, and nobody was told."""
        self.sent = -inf
        """The tick at which this tab last sent a change to it."""

    @property
    def target(self) -> bytes | None:
        """What the room will have once it has heard from this tab."""
        value = self.word
        for each in self.pending:
            value = merged(None if value is UNSET else value, each.change)
        return value

    @property
    def is_spoken_of(self) -> bool:
        return self.word is not UNSET or bool(self.pending)
