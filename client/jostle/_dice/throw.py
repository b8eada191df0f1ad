"""Simulating a whole throw ahead of time, a slice of work at a time."""

from array import array
from collections.abc import Iterator
from itertools import combinations

from . import collisions
from .cube import DT, REACH, Cube, Quaternion, normalised
from .recording import FRAMES_PER_SECOND, Recording

LONGEST_THROW_SECONDS = 3
# Work is counted and not timed, so that every tab takes the same number of slices. A unit is
# about what one corner on the floor costs.
SLICE_WORK = 600
_DIE_WORK, _WALL_WORK, _NEAR_WORK, _HIT_WORK = 1, 1, 2, 8
# After this many slices the throw comes from a seed that settles at the first attempt with any
# number of dice, which a test holds true.
PATIENCE_SLICES = 60
SURE_SEED = 0

_STEPS_PER_FRAME = round(1 / FRAMES_PER_SECOND / DT)
_NEAR = 4 * REACH * REACH
_QUIETEST_KNOCK = 1.5
_SPACING = 2 * REACH + 0.1
_MASK = (1 << 64) - 1


class Throw:
    def __init__(self, seed: int, values: tuple[int, ...]) -> None:
        self.recording: Recording | None = None
        self.slices = 0
        self.attempts = 0
        self._values = values
        self._work = self._throw_until_settled(seed)

    def work(self) -> None:
        """Do one slice. After the last, `recording` is set."""
        self.slices += 1
        done = 0
        for cost in self._work:
            done += cost
            if done >= SLICE_WORK:
                return

    def _throw_until_settled(self, seed: int) -> Iterator[int]:
        chance = _Chance(seed)
        while not self.recording:
            for cost in self._attempt(chance):
                yield cost
                if self.slices > PATIENCE_SLICES:
                    yield from self._attempt(_Chance(SURE_SEED))
                    return

    def _attempt(self, chance: "_Chance") -> Iterator[int]:
        """A die only sleeps flat on the floor, so one that is tilted fails the attempt."""
        self.attempts += 1
        cubes = _handful(chance, len(self._values))
        frames = array("d")
        knocks: dict[int, float] = {}
        for frame in range(LONGEST_THROW_SECONDS * FRAMES_PER_SECOND):
            for cube in cubes:
                frames.extend((cube.x, cube.y, cube.z, *cube.turn))
            if all(cube.asleep for cube in cubes):
                self.recording = Recording(frames, knocks, self._values)
                return
            before = [cube.velocity for cube in cubes]
            for _ in range(_STEPS_PER_FRAME):
                yield _step(cubes)
            knock = max(
                max(abs(cube.velocity[0] - x), abs(cube.velocity[1] - y), cube.velocity[2] - z)
                for cube, (x, y, z) in zip(cubes, before, strict=True)
            )
            if knock > _QUIETEST_KNOCK:
                knocks[frame] = knock


def _step(cubes: list[Cube]) -> int:
    """Returns the work done. Contacts come after moving, so that no die sleeps in an overlap."""
    work = len(cubes) * len(cubes) // 32
    awake = {cube: None for cube in cubes if not cube.asleep}
    for cube in awake:
        work += _DIE_WORK + cube.step()
    for a, b in combinations(cubes, 2):
        x = a.x - b.x
        if x * x < _NEAR and (a in awake or b in awake):
            y, z = a.y - b.y, a.z - b.z
            if x * x + y * y + z * z < _NEAR:
                work += _HIT_WORK if collisions.meet(a, b) else _NEAR_WORK
    for cube in awake:
        work += _WALL_WORK * collisions.meet_walls(cube)
    return work


def _handful(chance: "_Chance", count: int) -> list[Cube]:
    """Dice just let go above one end of the tray, in ranks of up to four."""
    way = 1.0 if chance.between(0, 1) < 0.5 else -1.0
    speed, aim = chance.between(9, 12), chance.between(-3.5, 3.5)
    ranks = (count + 3) // 4
    cubes = []
    for die in range(count):
        file, rank = divmod(die, ranks)
        across = (file - ((count - rank - 1) // ranks) / 2) * _SPACING
        along = rank * _SPACING + REACH + 0.1 - collisions.HALF_WIDTH
        position = way * along, across, chance.between(1.8, 2.9)
        velocity = (
            way * (speed + chance.between(-2, 2)),
            aim - across * 0.5 + chance.between(-1.5, 1.5),
            chance.between(-1, 3),
        )
        spin = chance.between(-12, 12), way * chance.between(4, 18), chance.between(-12, 12)
        cubes.append(Cube(position, chance.turn(), velocity, spin))
    return cubes


class _Chance:
    """SplitMix64. The standard library does not promise the same numbers in every version."""

    def __init__(self, seed: int) -> None:
        self._state = seed

    def between(self, low: float, high: float) -> float:
        bits = self._state = (self._state + 0x9E3779B97F4A7C15) & _MASK
        bits = ((bits ^ bits >> 30) * 0xBF58476D1CE4E5B9) & _MASK
        bits = ((bits ^ bits >> 27) * 0x94D049BB133111EB) & _MASK
        return low + (high - low) * ((bits ^ bits >> 31) >> 11) / (1 << 53)

    def turn(self) -> Quaternion:
        while True:
            w, x, y, z = (self.between(-1, 1) for _ in range(4))
            if 0.01 < w * w + x * x + y * y + z * z < 1:
                return normalised(w, x, y, z)
