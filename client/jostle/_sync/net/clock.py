"""A tab's estimate of room time, and its count of steps."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from math import floor, inf

from jostle._protocol.records import STEP, STEPS_PER_SECOND

# Exchanges remembered. Raising it steadies the estimate, and follows a changed network later.
_SAMPLES = 32
# The share by which time may run fast or slow. Raising it corrects sooner, and shows more.
_SLEW = 0.02
# A larger error is jumped over. Raising it slews through more, and so stays wrong for longer.
_JUMP_SECONDS = 0.25
# Raising it lets the count of steps drift further from the clock before steps are skipped.
_TICK_TOLERANCE = 3
# A tab that has left out more steps than this was frozen, and for so many more it eases nothing.
# Raising the first eases copies over longer gaps, from places that are long out of date.
_FREEZE_TICKS = 15
_WAKING_TICKS = 2
# In steps. Raising it changes the phase of snapshots less often, and aligns them less well.
_LEAD_TOLERANCE = 0.6
# A tab is overloaded once it has left out this share of its steps in each of so many seconds.
# Raising either leaves bodies with a slow device, in slow motion, for longer.
_LOST_SHARE = 0.25
_SLOW_SECONDS = 3
# It counts as such until it has kept up for this long, which doubles each time, so that a scene
# that is too heavy for all is not passed round and round.
_RECOVERY_SECONDS = 10


class Pace:
    """Whether this tab keeps up. One long freeze says nothing of that: the relay sees to it."""

    def __init__(self) -> None:
        self.overloaded = False
        self._ticks = self._lost = self._slow_seconds = self._good_seconds = 0
        self._recovery = _RECOVERY_SECONDS

    def step(self, left_out: int) -> None:
        self._lost += left_out
        self._ticks += 1 + max(0, left_out)
        if self._ticks < STEPS_PER_SECOND:
            return
        slow = self._lost > self._ticks * _LOST_SHARE
        self._ticks = self._lost = 0
        self._slow_seconds = self._slow_seconds + 1 if slow else 0
        self._good_seconds = 0 if slow else self._good_seconds + 1
        if self._slow_seconds >= _SLOW_SECONDS:
            self.overloaded = True
        elif self.overloaded and self._good_seconds >= self._recovery:
            self.overloaded, self._recovery = False, 2 * self._recovery


class Clock:
    """Room time is local time plus an offset. Corrections are slewed, so they jolt nothing."""

    def __init__(self, send_rate: int = 20) -> None:
        self.send_interval = STEPS_PER_SECOND // send_rate
        """Steps from one snapshot to the next, in every tab."""
        self.tick = 0
        self.time = 0.0
        """Room time at the last step. It follows `tick`, smoothly."""
        self.skipped = False
        """Whether steps were left out just before this one."""
        self.before_physics = False
        """Whether bodies are still where the step before `tick` left them."""
        self.round_trip = 0.0
        self.lead = 0
        """The way to the relay, in whole steps."""
        self._samples: deque[tuple[float, float]] = deque(maxlen=_SAMPLES)
        self._offset = 0.0
        self._target = 0.0
        self._fresh = True
        self._stepped = 0.0
        self._woke = -inf
        self.pace = Pace()

    def start(self, sent: float, room_time: float, now: float) -> None:
        self._samples.clear()
        self.observe(sent, room_time, now)
        self._offset = self._target
        self.tick, self._fresh = floor(self.room_time(now) * STEPS_PER_SECOND), True
        self.time = self.tick * STEP

    def observe(self, sent: float, room_time: float, now: float) -> None:
        """Take in one exchange. The quickest of the last few has the least room for error."""
        trip = max(0, now - sent)
        offset = room_time - (sent + now) / 2
        # No delay explains it, so one of the clocks has jumped: a laptop slept, say.
        if self._samples and abs(offset - self._target) > trip + min(self._samples)[0] + STEP:
            self._samples.clear()
        self._samples.append((trip, offset))
        self._target = min(self._samples)[1]
        self.round_trip = _median(trip for trip, _ in list(self._samples)[-5:])
        one_way = _median(trip for trip, _ in self._samples) / 2 * STEPS_PER_SECOND
        if abs(one_way - self.lead) > _LEAD_TOLERANCE:
            self.lead = round(one_way)
        if abs(self._target - self._offset) > _JUMP_SECONDS:
            self._offset = self._target

    @property
    def has_just_woken(self) -> bool:
        """From a freeze. What came meanwhile may be read before the first step, or just after."""
        return self.tick - self._woke <= _WAKING_TICKS

    def go_to(self, tick: int) -> None:
        """In a predicted room, where a tick has one time however often it is run."""
        self.tick, self.time = tick, tick * STEP

    @contextmanager
    def kept(self) -> Iterator[None]:
        """Afterwards it is the present again."""
        live = self.tick, self.time
        try:
            yield
        finally:
            self.tick, self.time = live

    def room_time(self, now: float) -> float:
        return now + self._offset

    def steps_due(self, now: float) -> float:
        return self.room_time(now) * STEPS_PER_SECOND - self.tick

    def step(self, now: float, owed: int | None) -> None:
        """Count a step, with `owed` more to follow at once, or None if the driver sets the pace."""
        error = self.steps_due(now) - 1
        self._offset += _clamp(self._target - self._offset, _SLEW * STEP)
        if owed is not None:
            jump = round(error - owed) if abs(error - owed) > 1.5 else 0
        else:
            stalled = now - self._stepped > 1.5 * STEP
            jump = round(error) if stalled or self._fresh or abs(error) > _TICK_TOLERANCE else 0
        self.tick += 1 + jump
        self.pace.step(0 if self._fresh else jump)
        self.skipped = abs(jump) > _TICK_TOLERANCE + 1 or (
            jump > 1 and now - self._stepped > 2 * STEP
        )
        if jump > _FREEZE_TICKS and not self._fresh:
            self._woke = self.tick
        self._stepped = now
        self.time += STEP
        behind = self.tick * STEP - self.time
        self.time += behind if self.skipped or self._fresh else _clamp(behind, _SLEW * STEP)
        self._fresh = False


def _median(values: Iterable[float]) -> float:
    ranked = sorted(values)
    return (ranked[len(ranked) // 2] + ranked[(len(ranked) - 1) // 2]) / 2


def _clamp(value: float, limit: float) -> float:
    return max(-limit, min(limit, value))
