"""Bodies that their owners have at rest. No more is sent of those, so silence is their word."""

from collections.abc import Callable
from functools import partial
from math import inf, isnan

from jostle._physics import motion
from jostle._physics.sleep import sleep_islands
from jostle._physics.space import contacts_of, jointed_to
from jostle._protocol.records import STEP, Motion
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.scene import Scene

from .footing import Footing
from .history import History, Savepoint
from .inputs import Inputs
from .journal import Journal, put
from .ticks import SAVE_TICKS

# An error in velocity counts as the distance that it makes in this time.
_SECONDS = 6 * STEP
# A body that will not stay where its owner has it may rest on something out of this tab's sight.
# After this many tries it is put to sleep there, and after as many again it is pinned.
_STRAYS = 2


def error(entity: Entity, savepoint: Savepoint, told: Motion) -> float:
    """How far a savepoint has a body from its owner's word, as a length."""
    row = savepoint.bodies.order.rows.get(entity.id)
    if row is None or entity.attachment:
        return 0.0
    angle, x, y, vx, vy, spin = savepoint.bodies.values[row : row + 6]
    turn = abs(angle - told[0]) + abs(spin - told[5]) * _SECONDS
    speed = abs(vx - told[3]) + abs(vy - told[4])
    if isnan(turn + speed + x + y):
        return inf
    return max(abs(x - told[1]), abs(y - told[2]), turn * entity.reach, speed * _SECONDS)


class Resting:
    def __init__(
        self,
        scene: Scene,
        history: History,
        journal: Journal,
        inputs: Inputs,
        footing: Footing,
        wrong: float,
        tell: Callable[[int, dict[Entity, Motion]], None],
    ) -> None:
        self._scene = scene
        self._history = history
        self._journal = journal
        self._inputs = inputs
        self._footing = footing
        self._wrong = wrong
        self._tell = tell
        self._rests: dict[Entity, tuple[int, Motion]] = {}
        self._strays: dict[Entity, int] = {}
        self._unproven: dict[Entity, tuple[int, Motion]] = {}
        """Those that have yet to be seen to stay up, from a tick and a pose."""
        self._trusted_from = 0
        scene.removed.connect(self.forget)
        scene.adopted.connect(self.forget)

    def note(self, entity: Entity, tick: int, pose: Motion) -> None:
        self._rests[entity] = (tick, pose)
        self._strays.pop(entity, None)
        self.doubt_footing(entity, tick, pose)

    def losing(self, support: Entity) -> None:
        """A body is about to go out of sight."""
        self._scene.may_hide = True
        bodies = [member.body for member in support.members]
        near = [other for body in bodies for other, _ in contacts_of(body)]
        near += [other for body in bodies for other in jointed_to(body)]
        for entity in filter(None, map(self._scene.registry.of, near)):
            self.doubt_footing(entity, self._history.present, motion.read(entity.body))

    def doubt_footing(self, entity: Entity, tick: int, pose: Motion) -> None:
        if (self._scene.may_hide or entity in self._rests) and self._footing.is_level(pose):
            self._unproven[entity] = (tick, pose)

    def check_footing(self) -> None:
        """One that falls at once would be on the ground before its owner's silence was heard."""
        savepoints = self._history.savepoints
        for entity, (tick, pose) in list(self._unproven.items()):
            soon = max(tick, savepoints[0].tick) + SAVE_TICKS
            if savepoint := next((each for each in savepoints if each.tick >= soon), None):
                del self._unproven[entity]
                if not entity.mine and self._footing.is_falling(entity, savepoint):
                    self._tell(savepoint.tick, {entity: pose})

    def forget(self, entity: Entity) -> None:
        self._unproven.pop(entity, None)
        self._rests.pop(entity, None)
        self._strays.pop(entity, None)

    def distrust(self, until: int) -> None:
        """While the relay holds snapshots back, silence says nothing."""
        self._trusted_from = until

    def restart(self, tick: int) -> None:
        self._rests = {e: (min(at, tick), pose) for e, (at, pose) in self._rests.items()}
        self._unproven = {e: (tick, pose) for e, (_, pose) in self._unproven.items()}
        self._trusted_from = min(self._trusted_from, tick)

    def check(self, away: set[int]) -> None:
        """A large error takes a rewind. A small one, in a body that is asleep, is mended now."""
        history, quantum = self._history, self._scene.quantum
        if history.present < self._trusted_from:
            return
        savepoints: dict[int, Savepoint] = {}
        near = []
        for entity, (tick, pose) in self._rests.items():
            if entity.mine or entity.owner in away:
                continue
            if not (savepoint := savepoints.get(entity.owner)):
                settled = self._inputs.of(entity.owner).settled
                savepoint = savepoints[entity.owner] = history.at(settled or 0)
            if savepoint.tick < tick or (off := error(entity, savepoint, pose)) < quantum / 2:
                continue
            if off > self._wrong:
                self._tell(savepoint.tick, {entity: pose})
            elif quantum / 2 < error(entity, history.savepoints[-1], pose) <= self._wrong:
                near.append(entity)
        if near := [entity for entity in near if entity.body.is_sleeping]:
            self._journal.schedule(self._journal.now, partial(self._put_back, near))

    def _put_back(self, entities: list[Entity]) -> None:
        """It sleeps on, or else it would only creep back."""
        space = self._scene.space
        asleep = {body for body in space.bodies if body.is_sleeping}
        moved = [each for each in entities if each in self._rests and each.body in asleep]
        for entity in moved:
            put(entity.body, self._rests[entity][1])
            space.reindex(entity.body)
        sleep_islands([entity.body for entity in moved], asleep)

    def corrected(self, wrong: dict[Entity, Motion], savepoint: Savepoint) -> None:
        self._footing.corrected(wrong, savepoint, self._rests)
        if resting := [entity for entity in wrong if entity in self._rests]:
            self._lull(resting)
        for entity in resting:
            self._strays[entity] = self._strays.get(entity, 0) + 1
            if self._strays[entity] > 2 * _STRAYS and entity.is_dynamic and not entity.whole.player:
                self._footing.pin(entity, savepoint.tick, wrong[entity])

    def _lull(self, entities: list[Entity]) -> None:
        space = self._scene.space
        strays = [each.body for each in entities if self._strays.get(each, 0) >= _STRAYS]
        if strays and space.sleep_time_threshold < inf:
            for body in strays:
                space.reindex(body)
            still = space.idle_speed_threshold
            sleep_islands(strays, {e.body for e in self._rests if _is_slow(e, still)})


def _is_slow(entity: Entity, speed: float) -> bool:
    return entity.body.velocity.length < speed
