"""Immediate-mode buttons: clicks are tested against the buttons of the last frame drawn."""

import math
import re
from dataclasses import dataclass, field, replace

from jostle._drawing.camera import Camera

Pixel = tuple[float, float]

# A press this soon after a click, and this near to it, is the second half of a double click.
_DOUBLE_SECONDS, _DOUBLE_PIXELS = 0.5, 24


@dataclass(frozen=True, slots=True)
class Button:
    label: str
    repeat: int  # how many buttons before it in the frame have the same label
    center: tuple[float, float]
    size: tuple[float, float]
    fixed: bool
    enabled: bool
    only: str | None = field(default=None, compare=False)  # the one wording that a click may press

    @property
    def wording(self) -> str:
        """A count or a price in its label does not make it another button."""
        return re.sub(r"[\d.,]+", "", self.label)

    def matches(self, other: "Button | None") -> bool:
        """Between two frames a button may move or change its label, but not both."""
        return other is not None and (
            (self.label, self.repeat) == (other.label, other.repeat)
            or (self.center, self.size) == (other.center, other.size)
        )


class Buttons:
    def __init__(self, camera: Camera) -> None:
        self._camera = camera
        self._drawn: list[Button] = []
        self._drawn_before: list[Button] = []
        self._clicks: list[Button] = []
        self._clicked: tuple[float, Pixel, Button] | None = None
        self.hovered: Button | None = None
        self.held: Button | None = None

    def begin_frame(self) -> None:
        self._drawn_before, self._drawn = self._drawn, []

    def end_frame(self) -> None:
        # A click on a button that has gone must not fire when the button comes back.
        self._clicks = [click for click in self._clicks if click in self._drawn]

    def add(
        self,
        label: str,
        center: tuple[float, float],
        size: tuple[float, float],
        fixed: bool,
        enabled: bool,
    ) -> tuple[bool, str]:
        """Returns whether the button was clicked, and how it should look."""
        repeat = sum(button.label == label for button in self._drawn)
        button = Button(label, repeat, center, size, fixed, enabled)
        self._drawn.append(button)
        if not enabled:
            return False, "disabled"
        clicked = bool(self._clicks) and self._is(button, self._clicks[0])
        if clicked:
            del self._clicks[0]
        if not button.matches(self.hovered):
            return clicked, "idle"
        return clicked, "held" if button.matches(self.held) else "hovered"

    def _is(self, button: Button, click: Button) -> bool:
        # Of two buttons in one place, the one underneath must not take the other's click.
        if click.only not in (None, button.wording):
            return False
        return button == click or (button.matches(click) and button not in self._drawn_before)

    def point(self, pixel: Pixel, down: bool, was_down: bool, now: float) -> bool:
        """Returns True while the pointer belongs to a button and the game must not see it.

        A double click may press its button twice, but nothing that has taken that button's place.
        """
        self.hovered = under = self._under(pixel)
        if down and not was_down:
            first = self._first_half(pixel, now)
            self.held = replace(under or first, only=first.wording) if first else under
        held = self.held
        if held is not None and not down:
            self.held = None
            wanted = under and held.only in (None, under.wording)
            if under is not None and wanted and under.enabled and under.matches(held):
                self._clicks.append(replace(under, only=held.only))
                self._clicked = now, pixel, under
        return held is not None

    def _first_half(self, pixel: Pixel, now: float) -> Button | None:
        if self._clicked is None:
            return None
        then, where, button = self._clicked
        is_double = now - then < _DOUBLE_SECONDS and math.dist(pixel, where) < _DOUBLE_PIXELS
        return button if is_double else None

    def press(self, label: str, repeat: int = 0) -> None:
        """Click a button of the last frame without the pointer, if it is there and enabled."""
        for button in self._drawn:
            if button.enabled and (button.label, button.repeat) == (label, repeat):
                self._clicks.append(button)

    def cancel(self) -> None:
        self.held = self.hovered = None

    def _under(self, pixel: Pixel) -> Button | None:
        for button in reversed(self._drawn):
            offset = self._camera.to_world(pixel, button.fixed) - button.center
            if abs(offset.x) <= button.size[0] / 2 and abs(offset.y) <= button.size[1] / 2:
                return button
        return None
