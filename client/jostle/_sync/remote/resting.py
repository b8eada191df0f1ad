"""Copies that lie still. They are left to local physics, so that they sleep, unless they creep."""

from collections import Counter
from collections.abc import Callable, Iterator

import pymunk

from jostle._physics import motion
from jostle._physics.space import jointed_to
from jostle._protocol.records import RESTING, STEP, TELEPORTED, Motion
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.modes import Trigger
from jostle._sync.scene.scene import Scene
from jostle._sync.scene.states import Mode
from jostle._sync.scene.track import Sample

from .snapshot_buffer import SnapshotBuffers

# Raising it lets a resting copy lie further from its owner's pose, and wakes it less.
_MAX_SLACK_QUANTA = 8
# Raising it gives local physics more chances to settle a copy before gravity is taken off it.
_RETURNS_BEFORE_FREEZING = 2
# The same for a jointed one. Frozen, its joints lose their load, and a new owner's would overshoot.
_JOINTED_RETURNS = 60


class RestingCopies:
    def __init__(self, scene: Scene, snapshots: SnapshotBuffers) -> None:
        self._scene = scene
        self._snapshots = snapshots
        self._frozen: dict[Entity, Callable[..., None]] = {}
        """Those that local physics will not leave alone, with their own velocity functions."""
        self._restless: dict[Entity, None] = {}
        """Those, and the jointed ones that would be among them but for their joints' load."""
        self._returns: Counter[Entity] = Counter()
        """How often each has had to be put back."""
        scene.modes.left[Mode.RESTING].connect(self._get_up)

    def lay_down(self, entity: Entity, rest: Motion) -> None:
        del self._snapshots.moving[entity]
        self._scene.modes.apply(entity, Trigger.REST)
        entity.track.rest_at(rest)
        if entity.motion() != rest:
            entity.put(rest)

    def _get_up(self, entity: Entity) -> None:
        entity.track.rest_at(None)
        self._restless.pop(entity, None)
        self._returns.pop(entity, None)
        own = self._frozen.pop(entity, None)
        if own and isinstance(entity.body.velocity_func, _Stay):  # The game may have set another.
            entity.body.velocity_func = own

    def takes_lying_down(self, entity: Entity, sample: Sample) -> bool:
        """Accept a resting pose that is a hair from the last, without waking the copy.

        It would wake this tab's bodies beside it, whose new poses would wake it at home, for ever.
        """
        track, last = entity.track, entity.track.last
        if not (
            track.rest and last and last.record and sample.record and entity.mode is Mode.RESTING
        ):
            return False
        turn, dx, dy = motion.gap(sample.motion, track.rest)
        if (
            sample.flags & (RESTING | TELEPORTED) != RESTING
            or sample.platform
            or abs(dx) + abs(dy) + abs(turn) * entity.reach > self._scene.quantum
        ):
            return False
        track.play_from(sample)
        track.rest_at(sample.motion)
        return True

    def pin(self) -> None:
        entities, reading, quantum = (
            self._scene.registry.by_id,
            self._scene.space.reading,
            self._scene.quantum,
        )
        for index, entity in enumerate(map(entities.get, reading.ids[: reading.awake])):
            if entity and (rest := entity.track.rest) and entity.mode is Mode.RESTING:
                angle, x, y, vx, vy, spin = reading.motions[index * 6 : index * 6 + 6]
                gap = abs(x - rest[1]) + abs(y - rest[2]) + abs(angle - rest[0]) * entity.reach
                gap = max(gap, (abs(vx) + abs(vy) + abs(spin) * entity.reach) * STEP)
                # Contacts here may settle a hair from the owner's, so the slack grows.
                if gap > quantum * min(1 + self._returns[entity] / 4, _MAX_SLACK_QUANTA):
                    self._put_back(entity, rest)

    def hold(self, pressed: list[Entity]) -> None:
        """However heavy it is made, one that is pressed on creeps."""
        for entity in pressed:
            rest = entity.track.rest
            if rest and entity.mode is Mode.RESTING and not entity.body.is_sleeping:
                entity.put(rest)

    def sleepless(self, pressed: list[Entity]) -> Iterator[pymunk.Body]:
        """Those that keep being woken, by being put back or made heavy."""
        for entity in (*pressed, *self._restless):
            if entity.track.rest:
                yield entity.body

    def _put_back(self, entity: Entity, rest: Motion) -> None:
        entity.put(rest)
        self._returns[entity] += 1
        if self._returns[entity] > _RETURNS_BEFORE_FREEZING:
            self._restless[entity] = None
        patience = _JOINTED_RETURNS if jointed_to(entity.body) else _RETURNS_BEFORE_FREEZING
        if self._returns[entity] > patience and entity not in self._frozen:
            own = self._frozen[entity] = entity.body.velocity_func
            entity.body.velocity_func = _Stay(own)


class _Stay:
    """Stops a body without waking it, as setting its velocity would. A hit still moves it."""

    def __init__(self, own: Callable[..., None]) -> None:
        self.own = own

    def __call__(self, body: pymunk.Body, gravity: object, damping: float, dt: float) -> None:
        pymunk.Body.update_velocity(body, (0, 0), 0, 0)

    def __deepcopy__(self, memo: object) -> Callable[..., None]:
        """In a copy of the space, the body moves as it would on one machine."""
        return self.own
