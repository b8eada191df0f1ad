"""Telling how wrong a replayed body is.

Its owner hears late of what this tab did to it, and this tab hears late of the result. So the
owner's word trails the replay even when both are right. Only the distance from the replay's recent
path is an error.
"""

from collections import deque
from itertools import pairwise

from pymunk import Vec2d

from jostle._physics import motion
from jostle._physics.motion import Offset
from jostle._protocol.records import STEP, STEPS_PER_SNAPSHOT
from jostle._sync.net.clock import Clock
from jostle._sync.remote.snapshot_buffer import in_world
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.track import Sample

# Beyond the delay there and back. Raising it takes more of a lead for delay, and mends it later.
_SPARE_TICKS = 6


def echo_ticks(copy: Entity, clock: Clock) -> int:
    """How long it takes for what happens to a copy here to show in its owner's snapshots."""
    last = copy.track.last
    measured = last.buffer.delay if last and last.buffer.started else None
    guess = clock.round_trip / STEP + STEPS_PER_SNAPSHOT
    return round(2 * max(0, guess if measured is None else measured)) + _SPARE_TICKS


class Trail:
    def __init__(self, whole: Entity, clock: Clock) -> None:
        self._whole = whole
        self._clock = clock
        self._poses: deque[Offset] = deque()
        """Each is less the corrections made until then, so a correction moves the whole path."""
        self._mended = (0.0, 0.0, 0.0)
        self._judged: Sample | None = None
        self.error = Vec2d.zero()
        self.turn = 0.0
        """These two lead from the path to the owner's word."""
        if last := whole.track.last:
            self._poses.append(in_world(last)[:3])

    @property
    def ticks(self) -> int:
        return echo_ticks(self._whole, self._clock)

    def extend(self) -> None:
        """Once a step: add where it is now, and measure again if there is news."""
        whole, poses, (turn, dx, dy) = self._whole, self._poses, self._mended
        (x, y), last = whole.body.position, whole.track.last
        poses.append((whole.body.angle - turn, x - dx, y - dy))
        for _ in range(len(poses) - self.ticks):
            poses.popleft()
        # With no news, the path still moves on past the owner's last word.
        due = not whole.track.samples and self._clock.tick % STEPS_PER_SNAPSHOT == 0
        if last and (last is not self._judged or due):
            self._judged = last
            true = motion.displaced(in_world(last), (-turn, -dx, -dy))
            self._measure(true[:3], 0 if whole.is_round else whole.reach)

    def mend(self, shift: Vec2d, turn: float) -> None:
        self._mended = (
            self._mended[0] + turn,
            self._mended[1] + shift.x,
            self._mended[2] + shift.y,
        )
        self.error -= shift
        self.turn -= turn

    def _measure(self, true: Offset, reach: float) -> None:
        weight, best = reach * reach, None
        for (a0, x0, y0), (a1, x1, y1) in pairwise((*self._poses, self._poses[-1])):
            da, dx, dy = a1 - a0, x1 - x0, y1 - y0
            ea, ex, ey = true[0] - a0, true[1] - x0, true[2] - y0
            if length := da * da * weight + dx * dx + dy * dy:
                share = max(0, min(1, (ea * da * weight + ex * dx + ey * dy) / length))
                ea, ex, ey = ea - da * share, ex - dx * share, ey - dy * share
            found = (ea * ea * weight + ex * ex + ey * ey, ea, ex, ey)
            if not best or found[0] <= best[0]:
                best = found
        assert best
        self.turn, self.error = best[1] if reach else 0.0, Vec2d(best[2], best[3])
