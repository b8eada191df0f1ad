"""The latest motion of bodies that are sent together."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .state import Body

Moved = list[tuple["Body", int]]
"""Bodies, each with its place among a snapshot's deltas."""


class Stream:
    """A tab mostly lists the same bodies in one snapshot after another.

    While a stream is open, its sender may write every body in `gaps`, and all of them read their
    motion from it. So the next snapshot of those bodies costs one comparison, however many they
    are. Whatever moves one of them otherwise, removes it or starts its next epoch must close it.
    """

    __slots__ = ("deltas", "gaps", "moved", "tick")

    def __init__(self, tick: int = 0, deltas: bytes = b"") -> None:
        self.tick, self.deltas = tick, deltas
        self.gaps: tuple[int, ...] | None = None
        self.moved: Moved = []

    def close(self) -> None:
        if self.gaps is not None:
            self.gaps, self.moved = None, []
