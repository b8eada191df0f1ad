"""Who has lately done what, for telling one tab's report from another's echo of it."""

from collections.abc import Hashable

# Tabs see one collision at most this far apart: two round trips and a playout delay.
SAME_HIT_SECONDS = 1.0


class Recent:
    def __init__(self) -> None:
        self._deeds: dict[Hashable, tuple[int, float]] = {}

    def note(self, deed: Hashable, player: int, now: float) -> None:
        deeds = self._deeds
        deeds.pop(deed, None)
        deeds[deed] = (player, now)
        while deeds[oldest := next(iter(deeds))][1] < now - SAME_HIT_SECONDS:
            del deeds[oldest]

    def by_another(self, deed: Hashable, player: int, now: float) -> bool:
        who, when = self._deeds.get(deed, (player, now))
        return who != player and when > now - SAME_HIT_SECONDS
