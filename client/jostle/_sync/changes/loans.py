"""What the game's code sees of a copy, where that is not how the copy is drawn.

A push takes a round trip to show in a copy. Code that tests a body and then pushes it would push
again at every step meanwhile. So the copy is lent those pushes, for as long as that code runs.
"""

from collections.abc import Collection, Mapping

from jostle._physics import motion
from jostle._protocol.records import MOTION, STEP, Motion
from jostle._protocol.structure import MOTION_BITS, Impulse
from jostle._sync.net.clock import Clock
from jostle._sync.remote.snapshot_buffer import in_world
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.scene import Scene
from jostle._sync.scene.states import Mode

# A push that its owner has not been seen to apply by then is no longer expected to show.
_EXPECTED_TICKS = 90

# A copy takes a sample's place in that step, and its velocity in the next.
_SHOWING_TICKS = 2

_STEERED = (Mode.INTERPOLATED, Mode.RESTING, Mode.EXTRAPOLATED)

Sum = tuple[list[float], int]
"""Six numbers to add to a motion, and the bits of those that replace its own."""


def add(first: Sum, then: Sum) -> Sum:
    rows = enumerate(zip(first[0], then[0], strict=True))
    return [new if then[1] >> n & 1 else old + new for n, (old, new) in rows], first[1] | then[1]


class Loans:
    def __init__(self, scene: Scene, clock: Clock) -> None:
        self._clock = clock
        self._unseen: dict[Entity, list[tuple[Impulse, int]]] = {}
        self._fresh: dict[Entity, int] = {}
        """Those with a sample that does not show yet, and the tick by which it does."""
        self._lent: dict[Entity, Motion] = {}
        """Each with its own motion."""
        scene.removed.connect(self.write_off)

    def expect(self, copy: Entity, impulse: Impulse) -> None:
        self._unseen.setdefault(copy, []).append((impulse, self._clock.tick))

    def lend(self, unsent: Mapping[Entity, list[Sum]], news: Collection[Entity] = ()) -> None:
        """A change is played just before the step in which its sender made it.

        What they did to motion at the same time must show with it, so a copy in the `news` is lent
        the velocity of that step.
        """
        if not (self._unseen or self._fresh or unsent or news):
            return
        tick = self._clock.tick
        self._fresh = {entity: until for entity, until in self._fresh.items() if until > tick}
        for entity in news:
            if (last := entity.track.last) and last.tick > last.buffer.head - 1:
                self._fresh[entity] = tick + _SHOWING_TICKS
        for entity, expected in list(self._unseen.items()):
            unseen = [each for each in expected if not each[0].is_in(entity.track.pushed)]
            if len(unseen) < len(expected):
                self._fresh[entity] = tick + _SHOWING_TICKS
            self._unseen[entity] = [each for each in unseen if each[1] > tick - _EXPECTED_TICKS]
            if entity.mine or not self._unseen[entity]:
                del self._unseen[entity]
        for entity in dict.fromkeys([*self._unseen, *unsent, *self._fresh]):
            if entity.mode in _STEERED:
                sent = (impulse for impulse, _ in self._unseen.get(entity, ()))
                totals = [(list(MOTION.unpack(each.motion)), each.assigned) for each in sent]
                self._lend(entity, [*totals, *unsent.get(entity, ())])

    def _lend(self, entity: Entity, totals: list[Sum]) -> None:
        start = self._lent[entity] = motion.read(entity.body)
        last, is_fresh = entity.track.last, entity in self._fresh
        # Between two samples a copy has some share of a push. A sample has all of it or none.
        if last and (is_fresh or entity.mode is not Mode.EXTRAPOLATED):
            told = motion.at_point(in_world(last), *entity.centre or (0, 0))
            arriving = is_fresh and last.tick > last.buffer.head - 1 and not entity.track.offset
            start = told if arriving else (*start[:3], *told[3:])
        total: Sum = (list(start), MOTION_BITS)
        for each in totals:
            total = add(total, each)
        angle, x, y, vx, vy, spin = total[0]
        # One step on, it has left whatever line it was sent back from. More might cross a wall.
        x, y = x + (vx - start[3]) * STEP, y + (vy - start[4]) * STEP
        motion.write(entity.body, (angle, x, y, vx, vy, spin))

    def call_in(self, entity: Entity) -> None:
        if (own := self._lent.pop(entity, None)) and entity.mode in _STEERED:
            motion.write(entity.body, own)

    def call_all_in(self) -> None:
        for entity in list(self._lent):
            self.call_in(entity)

    def write_off(self, entity: Entity) -> None:
        """It has gone, or has been placed anew."""
        for table in (self._lent, self._unseen, self._fresh):
            table.pop(entity, None)
