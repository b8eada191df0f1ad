"""Each player's input by tick: what has been heard, and the guess at the rest."""

from bisect import bisect_right
from dataclasses import replace

import msgpack

from jostle._protocol import messages as m
from jostle._protocol.records import MAX_KEYS, Controls, check_controls, is_sane
from jostle._protocol.schema import MAX_FLOAT, MalformedError, flatten, part, reader

from .ticks import HISTORY, WINDOW


@part
class Grip:
    """What a pointer drags: a body, the place on it, where to, and any limit on the force."""

    body: int
    anchor: tuple[float, float]
    target: tuple[float, float]
    force: float | None = None

    def as_hand(self, player: int) -> m.Hand:
        force = MAX_FLOAT if self.force is None else self.force
        return m.Hand(player, self.body, self.anchor, self.target, force)


@part
class Intent:
    """All of a player's input for one tick."""

    controls: Controls = Controls()
    grip: Grip | None = None


IDLE = Intent()
_packer = msgpack.Packer(default=flatten, use_single_float=True)


def pack(intent: Intent) -> bytes:
    packed: bytes = _packer.pack(intent)
    return packed


def unpack(packed: bytes) -> Intent | None:
    """None for what only a faulty peer can have sent."""
    try:
        intent: Intent = reader(Intent)(msgpack.unpackb(packed, use_list=False))
        check_controls(intent.controls)
    except (MalformedError, ValueError, TypeError, msgpack.UnpackException):
        return None
    grip = intent.grip
    return (
        None
        if grip and not (is_sane((*grip.anchor, *grip.target)) and (grip.force or 0) >= 0)
        else intent
    )


class InputLog:
    """A player is taken to hold what they last held, and after a window of silence to let go."""

    def __init__(self) -> None:
        self.known = -HISTORY
        """The last tick for which their input is known."""
        self.lag = 0
        """By how many ticks their input is put off, while it comes later than the window."""
        self.settled: int | None = None
        """The last tick for which their tab has sent all its snapshots and hits."""
        self._ticks = [-HISTORY]
        self._intents = [(IDLE, IDLE)]
        """Each change, as it is on its own tick and as it is afterwards."""

    def at(self, tick: int) -> Intent:
        if tick > self.known + WINDOW:
            return IDLE
        index = max(0, bisect_right(self._ticks, tick) - 1)
        return self._intents[index][self._ticks[index] != tick]

    def add(self, tick: int, intent: Intent | None, present: int) -> int | None:
        """Their input at `tick`; None if unchanged. Returns the first tick guessed wrongly."""
        self.lag = present - tick if present - tick > WINDOW else 0
        tick = max(tick + self.lag, self.known)
        if tick > self.known + WINDOW + 1:
            self._change(self.known + WINDOW + 1, IDLE)
        self.known, guess = tick, self._guess(tick)
        if intent is None or intent == guess:
            return None
        if self._ticks[-1] == tick:
            # Late input comes in a heap, and a tap in it must still count.
            pressed = (*guess.controls.pressed, *intent.controls.pressed)[:MAX_KEYS]
            intent = replace(intent, controls=replace(intent.controls, pressed=pressed))
        self._change(tick, intent)
        while len(self._ticks) > 1 and self._ticks[1] < present - 2 * HISTORY:
            del self._ticks[0], self._intents[0]
        return tick

    def _guess(self, tick: int) -> Intent:
        return self._intents[-1][self._ticks[-1] != tick]

    def _change(self, tick: int, intent: Intent) -> None:
        if self._ticks[-1] == tick:
            del self._ticks[-1], self._intents[-1]
        self._ticks.append(tick)
        self._intents.append((intent, replace(intent, controls=intent.controls.held())))


class Inputs(dict[int, InputLog]):
    """One log for each player, by id."""

    def of(self, player: int) -> InputLog:
        return self.get(player) or self.setdefault(player, InputLog())
