"""A player's input, and which of it the game has looked at.

All that lasts for one step travels in `Controls.pressed`, so that whatever carries a tap to another
tab carries the rest too: a key's code when it goes down, "/" and its code when it goes up, and "+"
or "-" for each notch of the wheel.
"""

from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass, field
from math import hypot
from typing import Any

from jostle._protocol.records import MAX_KEYS, Controls, is_sane

_RIGHT = {"ArrowRight", "KeyD", "GamepadRight"}
_LEFT = {"ArrowLeft", "KeyA", "GamepadLeft"}
_UP = {"ArrowUp", "KeyW", "GamepadUp"}
_DOWN = {"ArrowDown", "KeyS", "GamepadDown"}
_RELEASED, _WHEEL_UP, _WHEEL_DOWN = "/", "+", "-"
_NOTCHES = (_WHEEL_UP, _WHEEL_DOWN)
# More notches than this wait for the next step, and so leave room for keys.
_NOTCHES_PER_STEP = MAX_KEYS // 2

MOUSE_BUTTONS = ("MouseLeft", "MouseMiddle", "MouseRight")
GAMEPAD_BUTTONS = tuple(
    f"Gamepad{name}"
    for name in (
        *("A", "B", "X", "Y", "LB", "RB", "LT", "RT", "Back", "Start", "LS", "RS"),
        *("Up", "Down", "Left", "Right", "Home"),
    )
)
# The keyboard is device 0.
_DEVICES = dict.fromkeys(MOUSE_BUTTONS, 1) | dict.fromkeys(GAMEPAD_BUTTONS, 2)


@dataclass(slots=True)
class Interest:
    """What the game reads. Nothing else ever leaves the tab."""

    axis: bool = False
    aim: bool = False
    pointer: bool = False
    wheel: bool = False
    released: bool = False
    keys: set[str] = field(default_factory=set)
    every_key: bool = False
    """Of the keyboard. The buttons of a mouse or a gamepad count only once asked about by name."""
    needed: set[str] = field(default_factory=set)
    """`keys`, less those that only stand in for a key of another device."""

    def filter(self, controls: Controls) -> Controls:
        x, y = controls.axis
        return Controls(
            (x or 0, y or 0) if self.axis else (0, 0),  # On the wire, 0.0 takes nine bytes.
            self._wanted(controls.keys),
            self._wanted(controls.pressed),
            controls.pointer if self.pointer else (0, 0),
            controls.pointer_down and self.pointer,
            controls.aim if self.aim else (0, 0),
        )

    def _wanted(self, codes: tuple[str, ...]) -> tuple[str, ...]:
        return codes and tuple(filter(self._wants, codes))[:MAX_KEYS]

    def _wants(self, code: str) -> bool:
        if code in _NOTCHES:
            return self.wheel
        if code.startswith(_RELEASED):
            return self.released and self._wants(code[1:])
        return code in self.keys or (self.every_key and code not in _DEVICES)


class _Keys(Set[str]):
    def __init__(self, codes: tuple[str, ...], interest: Interest) -> None:
        self._codes = codes
        self._interest = interest

    def __contains__(self, code: object) -> bool:
        if isinstance(code, str) and code not in self._interest.needed:
            self._interest.keys.add(code)
            self._interest.needed.add(code)
        return code in self._codes

    def __and__(self, other: Iterable[Any]) -> frozenset[str]:
        """Codes of several devices that are asked about at once are ways to do one thing."""
        codes = {code for code in other if isinstance(code, str)}
        if not codes <= self._interest.needed:
            first = min(_DEVICES.get(code, 0) for code in codes)
            self._interest.keys |= codes
            self._interest.needed |= {code for code in codes if _DEVICES.get(code, 0) == first}
        return frozenset(codes.intersection(self._codes))

    __rand__ = __and__

    def __iter__(self) -> Iterator[str]:
        self._interest.every_key = True
        return iter(self._listed())

    def __len__(self) -> int:
        self._interest.every_key = True
        return len(self._listed())

    def __repr__(self) -> str:
        return repr(set(self._listed()))

    def _listed(self) -> list[str]:
        return [code for code in self._codes if code not in _DEVICES or code in self._interest.keys]

    @classmethod
    def _from_iterable(cls, codes: Iterator[str]) -> frozenset[str]:  # type: ignore[override]
        return frozenset(codes)


@dataclass(slots=True)
class Hands:
    now: Controls = field(default_factory=Controls)
    interest: Interest = field(default_factory=Interest)
    _filtered: tuple[object, Controls] | None = None

    def filtered(self) -> Controls:
        """What the game reads of `now`. Mostly, neither has changed since the last call."""
        now, asked = self.now, self.interest
        read = (asked.axis, asked.aim, asked.pointer, asked.wheel, asked.released, asked.every_key)
        key = (now, read, len(asked.keys))
        if not self._filtered or self._filtered[0] != key:
            self._filtered = key, asked.filter(now)
        return self._filtered[1]

    def keys(self) -> Set[str]:
        return _Keys(self.now.keys, self.interest)

    def pressed(self) -> Set[str]:
        edges = self.now.pressed
        down = edges and tuple(e for e in edges if not e.startswith((_RELEASED, *_NOTCHES)))
        return _Keys(down, self.interest)

    def released(self) -> Set[str]:
        self.interest.released = True
        edges = self.now.pressed
        return _Keys(edges and tuple(e[1:] for e in edges if e[:1] == _RELEASED), self.interest)

    def wheel(self) -> int:
        self.interest.wheel = True
        return self.now.pressed.count(_WHEEL_UP) - self.now.pressed.count(_WHEEL_DOWN)


@dataclass(slots=True)
class Cursor:
    """Another player's pointer, as this tab shows it."""

    pointer: tuple[float, float] = (0, 0)
    pointer_down: bool = False
    shown: bool = False


class Input:
    """Collects events between steps. A tap that fits between two still lasts for one."""

    def __init__(self, y_down: bool = False) -> None:
        self.hands = Hands()
        self._up = -1 if y_down else 1
        self.pressed_at: tuple[float, float] | None = None
        """Where the pointer went down, if it did just before this step."""
        self.has_pointed = False
        self._held: set[str] = set()
        self._pressed: set[str] = set()
        self._latched: set[str] = set()
        self._stick = self._aim = self._pointer = (0.0, 0.0)
        self._notches = 0
        self._went_down: tuple[float, float] | None = None
        self._steady: object = None
        """What was last latched from, if that had no edges."""

    @property
    def wanted_keys(self) -> Set[str]:
        return self.hands.interest.keys

    def key_down(self, code: str) -> None:
        if code not in self._held:
            self._held.add(code)
            self._pressed.add(code)
            if code == "MouseLeft":
                self._went_down = self._pointer

    def key_up(self, code: str) -> None:
        self._held.discard(code)

    def stick(self, axis: tuple[float, float]) -> None:
        """With y up, as a hand holds it, whichever way the game's y runs."""
        if is_sane(axis):
            self._stick = (axis[0], axis[1])

    def aim(self, axis: tuple[float, float]) -> None:
        if is_sane(axis):
            length = max(1.0, hypot(*axis))
            self._aim = (axis[0] / length, axis[1] / length * self._up + 0.0)

    def wheel(self, notches: int) -> None:
        self._notches += notches

    def point(self, position: tuple[float, float], down: bool) -> None:
        if is_sane(position):
            self._pointer = (float(position[0]), float(position[1]))
            self.has_pointed = True
        (self.key_down if down else self.key_up)("MouseLeft")

    def release_all(self) -> None:
        self._held.clear()
        self._stick = self._aim = (0.0, 0.0)
        self._notches = 0

    def latch(self) -> None:
        """Fix the input for the coming step."""
        keys = self._held | self._pressed
        state = (keys, self._stick, self._aim, self._pointer, self.hands.now)
        if state == self._steady and not (self._pressed or self._notches):
            return
        x = bool(keys & _RIGHT) - bool(keys & _LEFT) + self._stick[0]
        y = bool(keys & _UP) - bool(keys & _DOWN) + self._stick[1]
        self.pressed_at, self._went_down = self._went_down, None
        self.hands.now = Controls(
            (max(-1, min(1, x)), max(-1, min(1, y * self._up))),
            tuple(sorted(keys)),
            self._edges(keys) if self._pressed or self._notches or keys != self._latched else (),
            self._pointer,
            "MouseLeft" in keys,
            self._aim,
        )
        self._steady = None if self.hands.now.pressed else (*state[:-1], self.hands.now)
        self._latched = keys
        self._pressed.clear()

    def _edges(self, keys: set[str]) -> tuple[str, ...]:
        # A key that was held and is pressed anew has been up in between.
        released = self._latched - (keys - self._pressed)
        notches = max(-_NOTCHES_PER_STEP, min(_NOTCHES_PER_STEP, self._notches))
        self._notches -= notches
        return (
            *sorted(self._pressed),
            *(_RELEASED + code for code in sorted(released)),
            *[_WHEEL_UP if notches > 0 else _WHEEL_DOWN] * abs(notches),
        )
