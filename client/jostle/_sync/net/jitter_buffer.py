"""How far in the past one sender's bodies are drawn."""

from collections import deque
from collections.abc import Container
from math import inf

from jostle._protocol.records import STEPS_PER_SECOND, STEPS_PER_SNAPSHOT

from .clock import Clock

# Steps whose arrivals are remembered. Raising it steadies the delay, and follows a change later.
_WINDOW_TICKS = 180
# The share of snapshots that must be on time. Raising it trades delay for fewer gaps.
_PERCENTILE = 0.95
# Steps of delay gained or lost in a step. Raising it adapts sooner, with a visible change of pace.
_SLEW = 0.1
# The same while catching up with a network that has become quicker.
_QUICK_SLEW = 0.5
# So many steps of arrivals, all later or all earlier than before, show a lasting change. Raising
# either is misled by fewer bursts, and follows a real change later.
_LATER_TICKS = 9
_EARLIER_TICKS = 30
# In steps. A smaller change is left to the window and the slew.
_CHANGE_TICKS = 2
# What comes this many steps later than the usual spread allows has met a stall, as after a lost
# packet. Raising it waits for longer stalls, with a longer delay all the time.
_STALL_TICKS = 4
# Stalls are waited for too, once wrong guesses have filled this share of so many steps. Raising the
# share keeps the short delay on worse lines, with more corrections.
_WRONG_SHARE = 0.25
_WRONG_WINDOW_TICKS = 10 * STEPS_PER_SECOND
# Raising it waits for longer before guessing is tried again.
_WAITING_TICKS = 30 * STEPS_PER_SECOND
# Only a sender with a broken clock is further ahead.
_MAX_LEAD_TICKS = STEPS_PER_SECOND
# After this much silence the delay is set at once. Raising it makes that rarer.
_IDLE_TICKS = 2 * STEPS_PER_SECOND


class JitterBuffer:
    """`head` is the sender's tick that is on screen.

    The delay is a whole number of steps and changes only when it has to. So a copy repeats its
    owner's steps exactly, and errors in either clock do not show.

    The delay covers jitter, and not stalls: copies coast through those on local physics, unless
    that has often been seen to go wrong.
    """

    __slots__ = (
        "_arrivals",
        "_last_arrival",
        "_lateness",
        "_newest",
        "_recent",
        "_slew",
        "_starved_since",
        "_target",
        "_waiting_until",
        "_wrong",
        "delay",
        "head",
        "interval",
    )

    def __init__(self, interval: int) -> None:
        self.interval = interval
        """Steps from one snapshot to the next."""
        self.head = -inf
        self.delay = 0.0
        self._target = 0
        self._newest = -inf
        self._arrivals: set[int] = set()
        self._last_arrival = -inf
        self._lateness: deque[int] = deque(maxlen=_WINDOW_TICKS // interval)
        self._recent: deque[int] = deque(maxlen=_EARLIER_TICKS // interval)
        """The freshest arrival of each step, so that a burst after a hiccup counts as on time."""
        self._slew = _SLEW
        self._wrong: deque[float] = deque(maxlen=round(_WRONG_SHARE * _WRONG_WINDOW_TICKS))
        """The latest ticks at which a copy was guessed wrongly."""
        self._waiting_until, self._starved_since = -inf, inf

    @property
    def started(self) -> bool:
        return bool(self._lateness)

    @property
    def lateness(self) -> int:
        """How many ticks old the sender's messages are when they are first acted on."""
        return min(self._lateness, default=0)

    @property
    def is_starved(self) -> bool:
        return self.head > self._newest + 2 * STEPS_PER_SNAPSHOT

    @property
    def is_played_out(self) -> bool:
        return not self.started or self.head > self._newest + _IDLE_TICKS

    def guessed_wrongly(self, steps: int) -> None:
        """A copy has coasted for so many steps, and ended far from its owner's word."""
        wrong, head = self._wrong, self.head
        unnoted = min(steps, head - wrong[-1]) if wrong else steps
        wrong.extend([head] * round(unnoted))
        if len(wrong) == wrong.maxlen and head - wrong[0] < _WRONG_WINDOW_TICKS:
            self._waiting_until = head + _WAITING_TICKS

    def arrived(self, tick: int, *, timely: bool = True) -> None:
        """What the relay held back says nothing about the network."""
        repeated = self.interval == 1 and tick <= self._newest
        self._newest = max(self._newest, tick)
        if (timely and not repeated) or not self.started:
            self._arrivals.add(tick)

    def advance(self, tick: int, stalled: bool) -> None:
        """After this tab's own stall, what has piled up says nothing about the network."""
        if arrivals := self._arrivals:
            # A sudden change is sent with the step before it, which is late on purpose.
            timely = [t for t in arrivals if self.interval == 1 or t + 1 not in arrivals]
            timely = [max(arrivals)] if stalled else timely
            if not stalled or not self._lateness:
                self._adapt([tick - sent for sent in timely], tick)
            self._last_arrival = tick
            arrivals.clear()
        if self._lateness:
            change = self._target - self.delay
            if abs(change) <= self._slew:
                self.delay, self._slew = self._target, _SLEW
            else:
                self.delay += self._slew * _sign(change)
            self.head = tick - self.delay

    def _adapt(self, lateness: list[int], tick: int) -> None:
        first, idle = not self._lateness, tick - self._last_arrival > _IDLE_TICKS
        self._recent.append(min(lateness))
        self._lateness.extend(lateness if first else self._less_stalls(lateness))
        count = _LATER_TICKS // self.interval
        ranked, run = sorted(self._lateness), list(self._recent)[-count:]
        starved = min(run) + self.interval - 1 > self.delay + _CHANGE_TICKS
        self._starved_since = min(self._starved_since, tick) if starved else inf
        # A queue that fills and empties again is a stall too, and copies can coast through it.
        steady = max(run) - min(run) <= _STALL_TICKS and run[-1] >= run[0] - 1
        lasting = steady or tick - self._starved_since > 2 * _LATER_TICKS
        if later := len(run) == count and starved and lasting:
            ranked = self._restart(run)
        elif max(self._recent) + _CHANGE_TICKS < ranked[len(ranked) // 2]:
            ranked = self._restart([t for t in self._recent if t <= run[-1] + _STALL_TICKS])
            self._slew = _QUICK_SLEW
        # The head must not pass one snapshot before the next has come.
        needed = ranked[round(_PERCENTILE * (len(ranked) - 1))] + self.interval - 1
        if first or later or not needed <= self._target <= needed + 2:
            self._target = max(-_MAX_LEAD_TICKS, needed + 1)
        # Copies have run on past their snapshots, and each eases back from where it has got to.
        if idle or later or self.delay > self._target + _IDLE_TICKS:
            self.delay = self._target

    def _less_stalls(self, lateness: list[int]) -> list[int]:
        """Of what a stall has heaped up, only the freshest can say how the line usually is."""
        ranked = sorted(self._lateness)
        usual = 2 * ranked[len(ranked) * 3 // 4] - ranked[0] + _STALL_TICKS
        if max(lateness) <= usual or self.head < self._waiting_until:
            return lateness
        return [min(lateness)] if min(lateness) <= usual else []

    def _restart(self, lateness: list[int]) -> list[int]:
        self._lateness = deque(lateness, self._lateness.maxlen)
        return sorted(lateness)


class JitterBuffers(dict[int, JitterBuffer]):
    """One for each sender, by player id."""

    def __init__(self, interval: int) -> None:
        self._interval = interval
        self._left: set[int] = set()

    def of(self, sender: int) -> JitterBuffer:
        return self.get(sender) or self.setdefault(sender, JitterBuffer(self._interval))

    def keep_only(self, present: Container[int]) -> None:
        """The buffers of those who have left go, once all that they sent has been drawn."""
        self._left = {sender for sender in self if sender and sender not in present}

    def advance(self, clock: Clock) -> None:
        for buffer in self.values():
            buffer.advance(clock.tick, clock.skipped)
        for sender in [each for each in self._left if self.of(each).is_played_out]:
            self._left.remove(sender)
            del self[sender]


def _sign(value: float) -> int:
    return 1 if value > 0 else -1
