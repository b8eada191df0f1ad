"""This player's input: fixing it for a tick as the others will read it, and sending it."""

from dataclasses import fields, replace
from typing import Any

from jostle._authoring.input import Input
from jostle._protocol import messages as m
from jostle._protocol.records import STEP, Controls
from jostle._sync.net.session import Session

from .inputs import Grip, Inputs, Intent, pack, unpack
from .ticks import SAVE_TICKS, WINDOW

# A pointer or a stick is read no more often than fits in this. Raising it follows them more finely.
_BYTES_PER_SECOND = 900
_SAVED_BYTES = 60
_HEADER_BYTES = 12
# Unchanged input is sent again this often, for those who have only now come to see this player.
_REPEAT_TICKS = 4 * SAVE_TICKS
_FIELDS = [field.name for field in fields(Controls)]


class OwnInput:
    def __init__(self, session: Session, input: Input, inputs: Inputs) -> None:
        self._session = session
        self._input = input
        self._inputs = inputs
        self._raw = self._used = Controls()
        self._credit = float(_SAVED_BYTES)
        self._sent = self._repeated = -WINDOW
        self._changed = -WINDOW
        self.bytes_sent = 0

    def latch(self, tick: int) -> Controls:
        """What this tab's `control` is given. It is not yet cut down to what the game reads."""
        self._credit = min(self._credit + _BYTES_PER_SECOND * STEP, _SAVED_BYTES)
        now = self._input.hands.now
        if now == self._raw:
            return self._used
        changed = [name for name in _FIELDS if getattr(now, name) != getattr(self._raw, name)]
        may_wait = all(_is_analogue(getattr(now, name)) for name in changed)
        if may_wait and (self._credit < 0 or tick - self._changed < 2):
            return self._used.held()
        rounded = unpack(pack(Intent(now)))
        self._raw, self._used = now, rounded.controls if rounded else now
        return self._used

    def note(self, tick: int, controls: Controls, grip: Grip | None) -> None:
        """Once `control` has run, and so has shown what it reads."""
        log = self._inputs.of(self._session.me)
        intent = Intent(self._input.hands.interest.filter(controls), grip)
        if grip:
            intent = unpack(pack(intent)) or replace(intent, grip=None)
        if log.add(tick, intent, tick) is not None:
            self._changed = tick

    def send(self, tick: int, settled: int) -> None:
        """A change goes at once. Otherwise the others need only hear that there has been none."""
        intent = self._inputs.of(self._session.me).at(tick)
        changed = self._changed == tick
        if not (changed or tick // SAVE_TICKS != self._sent // SAVE_TICKS):
            return
        packed = b""
        if changed or not 0 <= tick - self._repeated < _REPEAT_TICKS:
            packed, self._repeated = pack(intent), tick
        about = intent.grip.body if intent.grip else None
        self._session.send(m.Input(0, tick, tick - settled, packed, about))
        size = len(packed) + _HEADER_BYTES + (0 if about is None else 5)
        self._sent, self._credit = tick, max(self._credit - size, -_SAVED_BYTES)
        self.bytes_sent += size


def _is_analogue(value: Any) -> bool:
    """A pair of numbers that no key gives."""
    is_pair = isinstance(value, tuple) and len(value) == 2 and not isinstance(value[0], str)
    return is_pair and not set(value) <= {-1, 0, 1}
