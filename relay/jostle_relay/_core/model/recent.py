"""Who has lately done what, for telling one tab's report from another's echo of it."""

from collections.abc import Hashable
from typing import Generic, TypeVar

# Tabs see one collision at most this far apart: two round trips and a playout delay.
SAME_HIT_SECONDS = 1.0
# Raising it knows the echo from a tab that was cut off for longer.
_KEPT_SECONDS = 10.0

Deed = TypeVar("Deed", bound=Hashable)


class Recent(Generic[Deed]):
    def __init__(self) -> None:
        self._deeds: dict[Deed, tuple[int, float]] = {}

    def note(self, deed: Deed, player: int, now: float) -> None:
        deeds = self._deeds
        deeds.pop(deed, None)
        deeds[deed] = (player, now)
        while deeds[oldest := next(iter(deeds))][1] < now - _KEPT_SECONDS:
            del deeds[oldest]

    def by(self, deed: Deed, player: int) -> bool:
        return deed in self._deeds and self._deeds[deed][0] == player

    def by_another(self, deed: Deed, player: int, then: float) -> bool:
        """Whether another has reported it at about that time, or since."""
        who, when = self._deeds.get(deed, (player, then))
        return who != player and when > then - SAME_HIT_SECONDS

    def latest(self, now: float) -> dict[Deed, int]:
        """Who has done each that may yet be echoed."""
        since = now - SAME_HIT_SECONDS
        return {deed: who for deed, (who, when) in self._deeds.items() if when > since}

    def clear(self) -> None:
        self._deeds.clear()
