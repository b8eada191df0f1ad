"""A finished throw, with its dice numbered so that the drawn values end on top."""

from array import array
from math import floor

from .collisions import cross, dot, scaled
from .cube import Axes, Vector, axes_of, normalised

FRAMES_PER_SECOND = 60
_STRIDE = 7

Pose = tuple[Vector, Axes]
"""A die's centre, and the directions in which its 1, 2 and 3 face. 6, 5 and 4 are opposite."""

_UNIT: Axes = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)
_DIRECTIONS = [scaled(axis, sign) for axis in _UNIT for sign in (1.0, -1.0)]
_CUBE_ROTATIONS: list[Axes] = [
    (one, two, cross(one, two)) for one in _DIRECTIONS for two in _DIRECTIONS if not dot(one, two)
]


class Recording:
    def __init__(
        self, frames: "array[float]", knocks: dict[int, float], values: tuple[int, ...]
    ) -> None:
        self.frames = frames
        """Frame by frame and die by die: x, y, z and a quaternion."""
        self._knocks = knocks
        self._width = _STRIDE * len(values)
        self.seconds = (len(frames) // self._width - 1) / FRAMES_PER_SECOND
        last = frames[-self._width :]
        self._numberings = [
            _numbering(axes_of(*last[die * _STRIDE + 3 : (die + 1) * _STRIDE]), value)
            for die, value in enumerate(values)
        ]

    def poses(self, seconds: float) -> list[Pose]:
        """The dice at a time from the start of the throw."""
        frames, width = self.frames, self._width
        last = len(frames) // width - 1
        place = min(last, max(0.0, seconds * FRAMES_PER_SECOND))
        frame = int(place)
        share = place - frame
        before = frames[frame * width : (frame + 1) * width]
        after = frames[(frame + 1) * width : (frame + 2) * width] or before
        now = [a + (b - a) * share for a, b in zip(before, after, strict=True)]
        poses = []
        for die, numbering in enumerate(self._numberings):
            x, y, z, *turn = now[die * _STRIDE : (die + 1) * _STRIDE]
            poses.append(((x, y, z), _turned(numbering, axes_of(*normalised(*turn)))))
        return poses

    def knock(self, seconds: float) -> float:
        """The hardest change of speed in the frame at that time, or 0 if it has no impact."""
        return self._knocks.get(floor(seconds * FRAMES_PER_SECOND), 0)

    def keep_only_the_end(self) -> None:
        self.frames, self._knocks = self.frames[-self._width :], {}


def _numbering(axes: Axes, value: int) -> Axes:
    """A rotation of the cube that has `value` on top. Being one, it leaves a proper die."""
    face, sign = (value - 1, 1) if value <= 3 else (6 - value, -1)
    up = axes[0][2], axes[1][2], axes[2][2]
    return max(_CUBE_ROTATIONS, key=lambda rotation: sign * dot(rotation[face], up))


def _turned(numbering: Axes, axes: Axes) -> Axes:
    (ax, ay, az), (bx, by, bz), (cx, cy, cz) = axes
    one, two, three = (
        (a * ax + b * bx + c * cx, a * ay + b * by + c * cy, a * az + b * bz + c * cz)
        for a, b, c in numbering
    )
    return one, two, three
