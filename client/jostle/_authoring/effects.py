"""What a game sets off for its own player to hear or see: sounds, music, particles and shaking."""

from collections.abc import Sequence
from typing import Any

from jostle.errors import UsageError

from . import checks
from .media import Color, asset, css
from .output import Burst, Music, Output, Shake, Sound
from .runner import Runner

# Raising any of these needs the same change in the page's effects.js.
_MOST_PARTICLES = 500
_LONGEST_SECONDS = 10
# Four octaves each way.
_MOST_PITCH = 16


class Effects:
    def __init__(self, runner: Runner, output: Output) -> None:
        self._runner = runner
        self._output = output

    @property
    def _is_live(self) -> bool:
        """A step that runs again, or runs for another player, must not repeat its effects."""
        return not self._runner.context.replayed

    def play(self, sound: str, volume: float, pitch: float) -> None:
        name = asset(checks.text(sound, "A sound's name"))
        pitch = _between(pitch, "The pitch", 1 / _MOST_PITCH, _MOST_PITCH)
        played = Sound(name, checks.number(volume, "The volume", 0), pitch)
        if self._is_live:
            self._output.sounds.append(played)

    def music(self, file: str | None, volume: float) -> None:
        volume = checks.number(volume, "The volume", 0)
        music = None if file is None else Music(asset(checks.text(file, "The music")), volume)
        if self._is_live:
            self._output.music = music

    def burst(
        self,
        at: Any,
        color: Color | Sequence[Color],
        count: int,
        speed: float | None,
        size: float | None,
        seconds: float,
        angle: float,
        spread: float,
        gravity: Any,
    ) -> None:
        burst = Burst(
            checks.point(at, "The burst"),
            _colors(color),
            checks.whole(count, "count", 0, _MOST_PARTICLES),
            _distance(speed, "speed"),
            _distance(size, "size"),
            _between(seconds, "seconds", 0, _LONGEST_SECONDS),
            checks.number(angle, "angle"),
            checks.number(spread, "spread", 0),
            checks.point(gravity, "gravity"),
        )
        if self._is_live:
            self._output.effects.append(burst)

    def shake(self, distance: float | None, seconds: float) -> None:
        seconds = _between(seconds, "seconds", 0, _LONGEST_SECONDS)
        shake = Shake(_distance(distance, "distance"), seconds)
        if self._is_live:
            self._output.effects.append(shake)


def _between(value: float, what: str, least: float, most: float) -> float:
    if checks.number(value, what, least) > most:
        raise UsageError(f"{what} must be at most {most}, not {value!r}.")
    return float(value)


def _distance(value: float | None, what: str) -> float | None:
    return None if value is None else checks.number(value, what, 0)


def _colors(color: Any) -> tuple[str, ...]:
    several = isinstance(color, list | tuple) and color and isinstance(color[0], str | list | tuple)
    return tuple(map(css, color if several else [color]))
