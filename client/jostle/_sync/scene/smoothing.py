"""Where bodies are drawn: between the last two steps, and eased over any jump in their physics."""

from array import array
from typing import NamedTuple

import pymunk
from pymunk import Vec2d

from jostle._physics import motion
from jostle._physics.motion import Offset
from jostle._physics.space import Reading
from jostle._protocol.records import Motion
from jostle._sync.net.clock import Clock

from .easing import NO_OFFSET, Easing
from .entity import Entity
from .registry import Registry

# So many awake bodies are drawn as the step left them, where that will do. One that the game moves
# between steps then shows a step later. Raising it reads more scenes twice for each frame.
_CROWD_SIZE = 200


class Frame(NamedTuple):
    """Six numbers of motion for each body id, at the last two steps. Paint `alpha` between them."""

    ids: list[int]
    before: "array[float]"
    after: "array[float]"
    alpha: float


class Smoothing:
    def __init__(
        self, registry: Registry, clock: Clock, quantum: float, first_revision: int
    ) -> None:
        self._registry = registry
        self._space = registry.space
        self._clock = clock
        self._easing = Easing(registry, quantum)
        self._changes = first_revision
        self._offsets: dict[Entity, Offset] = {}
        self._at_rest: dict[Entity, None] = {}
        """Those that are simulated here, but drawn where their owners have them at rest."""
        self._earlier: tuple[Reading, dict[Entity, Offset]] = (self._space.reading, {})
        self._jumped: set[int] = set()
        self._new: set[Entity] = set()
        """Come since the last step, so that they have no picture to slide from."""
        self._frame: Frame | None = None
        self._frame_revision = -1
        self._rows: dict[int, int] = {}
        self._rows_of: list[int] = []
        self.alpha = 1.0

    @property
    def revision(self) -> int:
        return self._changes + self._space.revision

    def ease_across_owners(self) -> None:
        self._easing.all_in_present = True

    def changed(self) -> None:
        self._changes += 1

    def owners(self) -> dict[pymunk.Body, int | None]:
        return {e.body: e.owner or None for e in self._registry.by_number.values()}

    def motion(self, entity: Entity) -> Motion:
        """As drawn at the last step."""
        now = entity.motion()
        if rest := entity.track.rest:
            now = rest
        if not (offset := self._offsets.get(entity)):
            return now
        return motion.displaced(now, offset, self._easing.extra_velocity(entity))

    def show_at(self, entity: Entity, shown: Motion) -> None:
        offset = motion.gap(shown, self._rest_of(entity) or entity.motion())
        if any(offset) and (self._clock.has_just_woken or entity in self._new):
            self.jumped(entity)
        elif any(offset):
            self._offsets[entity] = offset
            self._easing.begin(entity, shown)
        else:
            self.drop_offset(entity)

    def ease_to_rest(self, entity: Entity, rest: Motion | None) -> None:
        """Bring its picture to its owner's resting pose or, given None, back to its body."""
        if rest != entity.track.rest:
            shown = self.motion(entity)
            entity.track.rest_at(rest)
            self._at_rest[entity] = None
            self.show_at(entity, shown)
            self.changed()
        if not rest:
            self._at_rest.pop(entity, None)

    def _rest_of(self, entity: Entity) -> Motion | None:
        return entity.track.rest if entity in self._at_rest else None

    def _from_bodies(self) -> dict[Entity, Offset]:
        """How far each picture is from its body."""
        offsets = dict(self._offsets)
        for entity in filter(self._rest_of, self._at_rest):
            offsets[entity] = motion.gap(self.motion(entity), entity.motion())
        return offsets

    def lift(self, entity: Entity, way: Vec2d, distance: float) -> None:
        """Draw it, with what is jointed to it, at least this far that way from its body."""
        distance -= way.dot(self._offsets.get(entity, NO_OFFSET)[1:])
        for member in self._easing.linkage(entity, _is_loose) if distance > 0 else ():
            turn, dx, dy = self._offsets.get(member, NO_OFFSET)
            self._offsets[member] = turn, dx + way.x * distance, dy + way.y * distance

    def nudge(self, entity: Entity, change: Offset) -> None:
        if any(change):
            turn, dx, dy = self._offsets.get(entity, NO_OFFSET)
            self._offsets[entity] = turn + change[0], dx + change[1], dy + change[2]
            self._frame = None

    def drop_offset(self, entity: Entity) -> None:
        self._offsets.pop(entity, None)
        self._easing.forget(entity)

    def jumped(self, entity: Entity) -> None:
        self.drop_offset(entity)
        self._jumped.add(entity.id)
        self._frame = None

    def has_jumped(self, entity: Entity) -> bool:
        return entity.id in self._jumped

    def appeared(self, entity: Entity) -> None:
        self.jumped(entity)
        self._new.add(entity)

    def begin_step(self) -> None:
        self._earlier = (self._space.reading, self._from_bodies())
        self._jumped.clear()
        self._frame, self.alpha = None, 1.0

    def ease(self) -> None:
        """After the physics: bring each picture nearer to its body."""
        new, self._new = self._new, set()
        if not self._offsets:
            return
        self._frame = None
        self._easing.begin_step(len(self._offsets))
        done: set[Entity] = set()
        for seed, offset in list(self._offsets.items()):
            if seed in done or seed.attachment:
                continue
            if not seed.riding and self._easing.is_plain(seed, offset):
                if eased := self._easing.ease_plainly(seed, seed.motion(), offset):
                    self._offsets[seed] = eased
                else:
                    del self._offsets[seed]
                continue
            linkage = self._easing.linkage(seed, _is_loose)
            done.update(linkage)
            for entity in linkage:
                self._space.passages.observe(entity.body)
            trues = {entity: entity.motion() for entity in linkage}
            if not new.isdisjoint(linkage):
                known = {e: self._offsets.get(e, NO_OFFSET) for e in linkage if e not in new}
                self._offsets |= self._easing.joined(trues, known)
            offsets = self._easing.ease(
                trues,
                [self._offsets.pop(entity, NO_OFFSET) for entity in linkage],
                seed.riding.motion() if seed.riding else None,
            )
            self._offsets.update(zip(linkage, offsets or (), strict=False))
            for entity in self._easing.cut:
                self.jumped(entity)

    def frame(self, now: float) -> Frame:
        """The poses to paint. Until the next step, `pose_of` answers for the same moment."""
        self.alpha = max(0.0, min(1.0, self._clock.steps_due(now)))
        ids, before, after, _ = self._prepared()
        return Frame(ids, before, after, self.alpha)

    def _prepared(self) -> Frame:
        if self._frame and self._frame_revision == self.revision:
            return self._frame
        reading, (earlier, earlier_offsets) = self._space.reading, self._earlier
        later_offsets = self._from_bodies()
        disturbed = (
            later_offsets or self._jumped or self._space.revision_read != self._space.revision
        )
        if disturbed or reading.awake < _CROWD_SIZE:
            reading = self._space.read()
        ids, after = reading.ids, reading.motions
        if ids is not self._rows_of:
            self._rows, self._rows_of = {id: row * 6 for row, id in enumerate(ids)}, ids
        if earlier.ids is ids:
            before = earlier.motions[:]
        else:
            before = after[:]
            for index, id in enumerate(earlier.ids):
                if (row := self._rows.get(id)) is not None:
                    before[row : row + 3] = earlier.motions[index * 6 : index * 6 + 3]
        for motions, offsets in ((before, earlier_offsets), (after, later_offsets)):
            for entity, offset in offsets.items():
                if (row := self._rows.get(entity.id)) is not None:
                    for part in range(3):
                        motions[row + part] += offset[part]
        for row in [self._rows[id] for id in self._jumped if id in self._rows]:
            before[row : row + 3] = after[row : row + 3]
        self._frame, self._frame_revision = Frame(ids, before, after, 1.0), self.revision
        return self._frame

    def pose_of(self, body: pymunk.Body) -> tuple[Vec2d, float]:
        entity = self._registry.of(body)
        angle, x, y = (self.motion(entity) if entity else motion.read(body))[:3]
        if self.alpha < 1:
            _, before, after, _ = self._prepared()
            if (row := self._rows.get(body.id)) is not None:
                back = [(before[i] - after[i]) * (1 - self.alpha) for i in range(row, row + 3)]
                angle, x, y = angle + back[0], x + back[1], y + back[2]
        return Vec2d(x, y), angle


def _is_loose(entity: Entity) -> bool:
    return entity.is_dynamic and not entity.attachment
