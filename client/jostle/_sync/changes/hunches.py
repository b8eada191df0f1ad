"""Keeping from `control`, `step` and the rules what a collision callback has only guessed.

They would act on it for good, and then again when the deciding tab's word came.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from jostle._authoring.kept import is_same
from jostle._sync.net.clock import Clock
from jostle._sync.replication.cells import UNSET, Cell
from jostle._sync.replication.replica import Replica
from jostle._sync.scene.aspects import Aspects, Key


class Hunches:
    def __init__(self, clock: Clock, aspects: Aspects, replica: Replica) -> None:
        self._clock = clock
        self._aspects = aspects
        self._replica = replica
        self._until: dict[Cell, float] = {}
        self._felt: set[Cell] = set()
        """Those that a lasting contact keeps setting, such as a flag for standing on something."""

    def note(self, cell: Cell, ticks: float, *, lasts: bool) -> None:
        """A callback has guessed at an attribute, which may be so for this long."""
        self._until[cell] = self._clock.tick + ticks
        (self._felt.add if lasts else self._felt.discard)(cell)

    def forget(self, cell: Cell | None) -> None:
        """A callback that counts has set it since."""
        if cell:
            self._until.pop(cell, None)

    def expire(self) -> None:
        if self._until:
            self._until = {
                c: until for c, until in self._until.items() if until >= self._clock.tick
            }
            self._felt.intersection_update(self._until)

    @contextmanager
    def hidden(self, *, but_felt: bool = False) -> Iterator[None]:
        """Afterwards each is shown again, unless the game has changed it."""
        known: dict[Key, object] = {}
        for cell in [each for each in self._until if not (but_felt and each in self._felt)]:
            value = self._replica.correction(cell, self._aspects.read(cell.thing, cell.key))
            if value is not UNSET:
                known[cell.thing, cell.key] = value
        guessed = {key: self._aspects.snapshot(*key) for key in known}
        if known:
            self._aspects.write(known)
        shown = {key: self._aspects.snapshot(*key) for key in known}
        try:
            yield
        finally:
            for key, value in shown.items():
                if not is_same(value, self._aspects.read(*key)):
                    del guessed[key]
            if guessed:
                self._aspects.write(guessed)
