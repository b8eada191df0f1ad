"""Who has lately done what, for telling one tab's report from another's echo of it."""

from collections.abc import Hashable

# Tabs see one collision at most this far apart: two round trips and a playout delay.
SAME_HIT_SECONDS = 1.0
# Raising it knows the echo from a tab that was cut off for longer.
KEPT_SECONDS = 10.0


class Recent:
    def __init__(self) -> None:
        self._deeds: dict[Hashable, tuple[int, float]] = {}

    def note(self, deed: Hashable, player: int, now: float) -> None:
        deeds = self._deeds
        deeds.pop(deed, None)
        deeds[deed] = (player, now)
        while deeds[oldest := next(iter(deeds))][1] < now - KEPT_SECONDS:
            del deeds[oldest]

    def by(self, deed: Hashable, player: int) -> bool:
        return deed in self._deeds and self._deeds[deed][0] == player

    def by_another(self, deed: Hashable, player: int, then: float) -> bool:
        """Whether another has reported it at about that time, or since."""
        who, when = self._deeds.get(deed, (player, then))
        return who != player and when > then - SAME_HIT_SECONDS
