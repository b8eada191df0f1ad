"""What a game does to a tied body that no other tab would know of.

A replay repeats `control` for an avatar. Any other change to the momentum of a tied body, such as
a blast from `update` or a ship's thrust, is its *drive*. The owner sends that with its records.
"""

from math import hypot, inf

from jostle._protocol.records import NO_DRIVE, STEP, TELEPORTED, Drive, is_sane
from jostle._sync.net.clock import Clock
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.scene import Scene

from .input_replay import InputReplay
from .outcome import Outcome

# A body counts as driven for this long after. Raising it treats it as unforeseeable for longer.
_DRIVEN_TICKS = 60


class Drives:
    def __init__(self, scene: Scene, clock: Clock, replay: InputReplay, outcome: Outcome) -> None:
        self._scene = scene
        self._clock = clock
        self._leads = replay.leads
        self._unsent = outcome.drives
        self._expected: dict[Entity, Drive] = {}
        """The momentum that each tied whole would have, had the game not driven it."""
        self._driven_here: dict[Entity, int] = {}
        """The last tick at which this tab's game did."""
        self._driven_there: dict[Entity, int] = {}
        """For a copy: the last tick at which its owner's did."""
        scene.removed.connect(self._forget)

    def is_driven(self, whole: Entity) -> bool:
        """Whether its owner has driven it lately."""
        if not whole.mine and whole.track.newest and any(whole.track.newest.drive):
            self._driven_there[whole] = self._clock.tick
        ticks = self._driven_here if whole.mine else self._driven_there
        return self._clock.tick - ticks.get(whole, -inf) < _DRIVEN_TICKS

    def suspect(self, copy: Entity) -> None:
        """It has not moved as it would if left alone."""
        self._driven_there[copy] = self._clock.tick + 10 * _DRIVEN_TICKS

    def watch(self, tied: set[Entity]) -> None:
        """After a step."""
        self._expected = {w: _momentum(w) for w in tied if w.mine or w in self._leads}

    def excuse_avatars(self, sign: int) -> None:
        """With -1 before `control` and 1 after it, as each tab runs that for itself."""
        for whole, expected in self._expected.items():
            if whole.player:
                self._expected[whole] = _add(expected, _momentum(whole), sign)

    def apply(self) -> None:
        """Before physics: note the drives of this tab's bodies, and repeat the others' drives."""
        tick = self._clock.tick
        for whole, expected in self._expected.items():
            drive = _add(_momentum(whole), expected, -1)
            if self._is_felt(whole, drive):
                self._driven_here[whole] = tick
                if whole.mine:
                    self._unsent[whole] = _add(self._unsent.get(whole, NO_DRIVE), drive, 1)
            if lead := self._leads.get(whole):
                # What this tab's game does as well, such as a wind, must not count twice.
                repeated = tick - self._driven_here.get(whole, -inf) < lead.trail.ticks
                for sample in filter(None, (whole.track.before, whole.track.last)):
                    if sample.tick > lead.driven and sample.record:
                        lead.driven = sample.tick
                        if not (repeated or sample.flags & TELEPORTED):
                            _give(whole, sample.record.drive)
        self._expected = {}

    def _is_felt(self, whole: Entity, drive: Drive) -> bool:
        change = hypot(drive[0], drive[1]) / _mass(whole) + abs(drive[2]) * whole.reach
        return is_sane(drive) and change > self._scene.quantum

    def _forget(self, entity: Entity) -> None:
        for table in (self._unsent, self._expected, self._driven_here, self._driven_there):
            table.pop(entity, None)


def _mass(whole: Entity) -> float:
    return sum(member.body.mass for member in whole.members if member.is_dynamic) or inf


def _momentum(whole: Entity) -> Drive:
    """With what the forces on it are about to add; and the spin of the whole itself."""
    x = y = 0.0
    for body in (member.body for member in whole.members if member.is_dynamic):
        (vx, vy), (fx, fy), mass = body.velocity, body.force, body.mass
        x, y = x + vx * mass + fx * STEP, y + vy * mass + fy * STEP
    body = whole.body
    return x, y, body.angular_velocity + body.torque * STEP / (body.moment or inf)


def _add(first: Drive, second: Drive, sign: int) -> Drive:
    return first[0] + sign * second[0], first[1] + sign * second[1], first[2] + sign * second[2]


def _give(whole: Entity, drive: Drive) -> None:
    if any(drive):
        mass = _mass(whole)
        for member in whole.members:
            member.body.velocity += (drive[0] / mass, drive[1] / mass)
        whole.body.angular_velocity += drive[2]
