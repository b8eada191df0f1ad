"""What a run of the game's code has added, so that a rewind gives it the same things again."""

from collections.abc import Hashable
from typing import Any

from jostle._authoring.context import Context
from jostle._sync.net.clock import Clock
from jostle._sync.scene.registry import DECOY, Names

from .repeats import SAME_TICKS

_Given = tuple[int, Hashable, Any]


def cause_of(context: Context) -> int:
    """What tells one run of the game's code from the others of its tick, alike in every tab."""
    return context.meeting.cause if context.meeting else context.player


class RememberedNames(Names):
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._given: list[_Given] = []
        self._undone: list[_Given] = []

    def given(self, context: Context, kind: str, name: str) -> str:
        if context.simulated:
            self.note((cause_of(context), kind), self._clock.tick, name)
        return name

    def instead(self, context: Context, kind: str) -> str:
        return self.recall((cause_of(context), kind)) or DECOY

    def note(self, key: Hashable, tick: int, value: Any, *, undone: bool = False) -> None:
        """One that is `undone` has yet to be met by this tab's own run."""
        (self._undone if undone else self._given).append((tick, key, value))

    def recall(self, key: Hashable) -> Any:
        """Each is matched once in a rewind, with the nearest run."""
        tick = self._clock.tick
        same = [each for each in self._undone if each[1] == key]
        nearest = min(same, key=lambda each: abs(each[0] - tick), default=None)
        if not nearest or abs(nearest[0] - tick) > SAME_TICKS:
            return None
        self._undone.remove(nearest)
        self.note(key, tick, nearest[2])
        return nearest[2]

    def rewind(self, to: int) -> None:
        self._undone += [each for each in self._given if each[0] > to]
        self._given = [each for each in self._given if each[0] <= to]

    def trim(self, before: int) -> None:
        self._given = [each for each in self._given if each[0] > before]
        self._undone = [each for each in self._undone if each[0] > before]
