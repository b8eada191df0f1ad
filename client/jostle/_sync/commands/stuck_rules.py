"""Keeps a rule that the watchdog has stopped from freezing the referee again and again."""

from collections import Counter
from collections.abc import Iterable

from jostle._protocol import messages as m
from jostle._protocol.records import STEPS_PER_SECOND

# The pause after each stop. The first may have come from one odd argument, so it has none.
# Raising them freezes the referee less often, and refuses more calls that would have worked.
_PAUSE_SECONDS = (0, 10, 60, 300)


class StuckRules:
    """A pause is for one caller, so that nobody can turn a rule off for the others."""

    def __init__(self) -> None:
        self._step = 0
        self._stops: Counter[tuple[str, int]] = Counter()
        self._paused_until: dict[tuple[str, int], int] = {}
        self._dropped: set[int] = set()

    def next_step(self) -> None:
        self._step += 1

    def stopped(self, run: m.Run, waiting: Iterable[m.Run]) -> None:
        key = run.rule, run.sender
        seconds = _PAUSE_SECONDS[min(self._stops[key], len(_PAUSE_SECONDS) - 1)]
        self._stops[key] += 1
        self._paused_until[key] = self._step + seconds * STEPS_PER_SECOND
        self._dropped = {each.call for each in waiting if (each.rule, each.sender) == key}

    def refuses(self, run: m.Run) -> bool:
        paused = self._step < self._paused_until.get((run.rule, run.sender), 0)
        return paused or run.call in self._dropped
