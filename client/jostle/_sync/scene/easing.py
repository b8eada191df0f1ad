"""Working off corrections, whether a copy carries one or only its picture does.

A linkage, or set of jointed bodies, is eased as one: its centre of mass along its path, and its
shape by one factor. The result is then relaxed, so that it opens no joint and enters no wall.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from math import hypot

import pymunk
from pymunk import Vec2d

from jostle._physics import detour, motion
from jostle._physics.constraints import holds_in_place
from jostle._physics.course import EASE_PER_STEP, Course, Vector, kept_share
from jostle._physics.internals import has_joints, joints_of
from jostle._physics.motion import Offset
from jostle._physics.relaxation import Figure, Link, Probe, relax
from jostle._protocol.records import QUANTA_PER_VIEW, STEP, Motion

from .entity import Entity
from .registry import Registry

# A correction that has been held up for this many steps ends with a jump. Raising it gives a
# body longer to slide round a corner, and leaves it on the wrong side for longer.
_PATIENCE_TICKS = 20
# So does one that walls squeeze this deep into themselves. Raising it jumps less, and sinks more.
_SQUEEZED_VIEWS = 1 / 150
# After so many steps against a wall, a way round it is looked for. Raising it leaves more corners
# to sliding, and a body on the wrong side for longer.
_BLOCKED_TICKS = 2
# And again after so many. Raising it searches less often.
_SEARCH_TICKS = 8
# How far a step takes it along that way. Raising it ends a detour sooner, in larger strides.
_DETOUR_VIEWS = 1 / 64
# A step that leaves more than this share of a correction has been held up.
_HELD_UP = 0.97
# Joints that undo this share of a step's easing block it. Raising it lets slower ones creep on.
_UNDONE = 0.9
# Walls are not looked for within this distance of the true pose. Raising it saves time in a
# large hand-over, and lets bodies sink further.
_NEAR_VIEWS = 1 / 400
# Nor are they for loose bodies, while more than this many are eased. Raising it keeps a larger
# crowd out of walls, and slows the steps of its hand-over.
_MAX_CAREFUL = 32
# A goal that moves further than this in a step is eased to. Raising it shows larger jumps.
_GOAL_STEP_VIEWS = 1 / 400
# A wall may keep a body this far from its goal for good.
_GOAL_SLACK_VIEWS = 1 / 20
# The most that a picture gains on its body in a step. Raising it closes a wide joint sooner, with
# a larger jump.
STRIDE_VIEWS = 1 / 42
_KEPT = 1 - EASE_PER_STEP
NO_OFFSET: Offset = (0.0, 0.0, 0.0)
_ZERO = Vec2d(0, 0)


class _Correction:
    __slots__ = ("blocked", "course", "detour", "goal", "held_up", "place", "seen")

    def __init__(self) -> None:
        self.course = Course()
        self.goal = _ZERO
        self.held_up = self.blocked = 0
        self.place: tuple[Motion, Offset] = ((0, 0, 0, 0, 0, 0), NO_OFFSET)
        """The true motion and the offset at which the first of its linkage was last drawn."""
        self.detour: list[Vec2d] = []
        self.seen: Vector | None = None


class Easing:
    def __init__(self, registry: Registry, quantum: float) -> None:
        self._registry = registry
        self._space = registry.space
        self._quantum = quantum
        self._span = quantum * QUANTA_PER_VIEW
        self._corrections: dict[Entity, _Correction] = {}
        self._gravity, self._crowded = 0j, False
        self.all_in_present = False
        """In a predicted room every owner's bodies are of one moment, and are eased together."""
        self.cut: list[Entity] = []
        """Those whose corrections the last call of `ease` ended with a jump."""

    def __iter__(self) -> Iterator[Entity]:
        return iter(self._corrections)

    def _of(self, entity: Entity) -> _Correction:
        return self._corrections.get(entity) or self._corrections.setdefault(entity, _Correction())

    def begin(self, entity: Entity, shown: Motion) -> None:
        """It has a new offset, from being `shown` so."""
        self._of(entity).seen = complex(shown[3], shown[4])

    def forget(self, entity: Entity) -> None:
        self._corrections.pop(entity, None)

    def extra_velocity(self, entity: Entity) -> tuple[float, float]:
        correction = self._corrections.get(entity)
        extra = correction.course.extra_velocity if correction else 0j
        return extra.real, extra.imag

    def begin_step(self, count: int) -> None:
        """`count` bodies are about to be eased."""
        self._gravity, self._crowded = complex(*self._space.gravity), count > _MAX_CAREFUL

    def is_plain(self, entity: Entity, offset: Offset) -> bool:
        """Whether `ease_plainly` will do, as there is no joint or wall to look after."""
        near = self._crowded or _length(entity, offset) <= self._span * _NEAR_VIEWS
        return near and not has_joints(entity.body)

    def ease_plainly(self, entity: Entity, true: Motion, offset: Offset) -> Offset | None:
        correction = self._of(entity)
        seen, correction.seen, correction.goal = correction.seen, None, _ZERO
        turn, dx, dy = offset
        moved = correction.course.eased(complex(dx, dy), complex(*true[3:5]), self._gravity, seen)
        eased = turn * kept_share(turn, true[5]), moved.real, moved.imag
        if not self._is_too_small(eased):
            return eased
        self.forget(entity)
        return None

    def linkage(self, seed: Entity, movable: Callable[[Entity], bool]) -> list[Entity]:
        """It and what is jointed to it, however indirectly, and has the same owner."""
        linkage = [seed]
        for entity in linkage if has_joints(seed.body) else ():
            for joint in self._joints(entity):
                other = self._registry.of(joint.b if joint.a is entity.body else joint.a)
                alike = other and (self.all_in_present or other.owner == seed.owner)
                if other and alike and other not in linkage and movable(other):
                    linkage.append(other)
        return sorted(linkage, key=lambda entity: entity.number) if len(linkage) > 1 else linkage

    def _joints(self, entity: Entity) -> list[pymunk.Constraint]:
        if not (joints := joints_of(entity.body)):
            return joints
        present = self._space.constraints
        return [j for j in joints if j in present and holds_in_place(j)]

    def ease(
        self,
        trues: Mapping[Entity, Motion],
        offsets: list[Offset],
        frame: Motion | None = None,
        goal: Vec2d = _ZERO,
    ) -> list[Offset] | None:
        """One linkage's offsets a step later, or None once they are too small to see.

        `frame` is the motion of a platform that it rides. It ends at `goal` from its true place.
        """
        self.cut = []
        corrections = [self._of(entity) for entity in trues]
        first = corrections[0]
        steady = goal.get_distance(first.goal) < self._span * _GOAL_STEP_VIEWS
        (gx, gy), first.goal, is_goalless = first.goal if steady else goal, goal, goal == _ZERO
        errors = [(turn, dx - gx, dy - gy) for turn, dx, dy in offsets]
        eased = self._eased(trues, errors, corrections, frame)
        if first.held_up:  # A wall has ended the arc that it was to follow.
            eased = [(turn * _KEPT, dx * _KEPT, dy * _KEPT) for turn, dx, dy in errors]
        if is_goalless and all(map(self._is_too_small, eased)):
            return self._end(trues)
        aimed, (x, y) = eased, goal
        if not is_goalless:
            eased = [(turn, dx + x, dy + y) for turn, dx, dy in eased]
        wanted = eased
        if first.detour or first.blocked == _BLOCKED_TICKS:
            eased = self._diverted(first, trues, eased)
        eased, blocked, sunk = self._relaxed(trues, eased)
        eased = self._in_stride(trues, offsets, eased)
        first.blocked = (first.blocked + 1) % _SEARCH_TICKS if blocked and is_goalless else 0
        first.place = next(iter(trues.values())), eased[0]
        held_up = eased is not wanted and self._is_held_up(
            trues, errors, aimed, eased, goal, blocked
        )
        first.held_up = first.held_up + 1 if held_up else max(0, first.held_up - 1)
        if first.held_up > _PATIENCE_TICKS or sunk > self._span * _SQUEEZED_VIEWS:
            self.cut = list(trues)
            return self._end(trues)
        return eased

    def _is_held_up(
        self,
        trues: Mapping[Entity, Motion],
        errors: list[Offset],
        aimed: list[Offset],
        eased: list[Offset],
        goal: Vec2d,
        blocked: bool,
    ) -> bool:
        """Whether a step that was to bring the `errors` down to `aimed` has hardly gained."""
        before, meant = _size(trues, errors), _size(trues, aimed)
        left = _size(trues, [(turn, dx - goal.x, dy - goal.y) for turn, dx, dy in eased])
        slack = 0 if goal == _ZERO else self._span * _GOAL_SLACK_VIEWS
        # Joints can hold it up too, as when a link of a chain is drawn a whole turn round.
        blocked = blocked or left - meant > (before - meant) * _UNDONE > 0
        return blocked and left > max(slack, before * _HELD_UP)

    def joined(
        self, trues: Mapping[Entity, Motion], known: Mapping[Entity, Offset]
    ) -> dict[Entity, Offset]:
        """Offsets for the new members of a linkage, which hang them on the others' pictures."""
        _, dx, dy = next(iter(known.values()), NO_OFFSET)
        figures = {}
        for entity, true in trues.items():
            shown = motion.displaced(true, known.get(entity, (0.0, dx, dy)))
            reach = None if entity in known else entity.reach
            figures[entity.body] = Figure(entity.body, true[:3], shown[:3], reach)
        new = [entity for entity in trues if entity not in known]
        relax(self._space, self._links(new, figures), {}, self._space.passages.has_let_through)
        return {entity: _offset_of(figures[entity.body]) for entity in new}

    def _in_stride(
        self, trues: Mapping[Entity, Motion], offsets: list[Offset], eased: list[Offset]
    ) -> list[Offset]:
        """A joint that has just been added may be metres open. Its ends slide together."""
        pairs, most = list(zip(offsets, eased, strict=True)), self._span * STRIDE_VIEWS
        stride = max([hypot(new[1] - old[1], new[2] - old[2]) for old, new in pairs])
        if stride > most:
            most += max(hypot(*true[3:5]) for true in trues.values()) * STEP
        if stride <= most:
            return eased
        share = most / stride
        return [
            (a + (turn - a) * share, x + (dx - x) * share, y + (dy - y) * share)
            for (a, x, y), (turn, dx, dy) in pairs
        ]

    def _diverted(
        self, correction: _Correction, trues: Mapping[Entity, Motion], offsets: list[Offset]
    ) -> list[Offset]:
        """A linkage goes round a wall as one, until its true place is in sight."""
        shown = [motion.displaced(*each)[:3] for each in zip(trues.values(), offsets, strict=True)]
        eased, deep = Vec2d(*shown[0][1:]), self._span * _SQUEEZED_VIEWS / 4

        def is_clear(place: Vec2d) -> bool:
            dx, dy = place - eased
            for entity, (angle, x, y) in zip(trues, shown, strict=True):
                pose = [angle, x + dx, y + dy]
                walls = entity.probe.overlaps(self._space, pose) if entity.is_dynamic else {}
                for wall, (depth, _) in walls.items():
                    if depth > deep and not self._space.passages.has_let_through(entity.body, wall):
                        return False
            return True

        stride = min(self._span * _DETOUR_VIEWS, max(entity.reach for entity in trues))
        start, end = Vec2d(*motion.displaced(*correction.place)[1:3]), eased - offsets[0][1:]
        if not stride or detour.is_in_sight(start, end, stride, is_clear):
            correction.detour = []
        elif not correction.detour:
            correction.detour = detour.way_round(start, end, stride, is_clear)
        if not correction.detour:
            return offsets
        correction.held_up = 0
        x, y = correction.detour.pop() - eased
        return [(turn, dx + x, dy + y) for turn, dx, dy in offsets]

    def _end(self, trues: Mapping[Entity, Motion]) -> list[Offset] | None:
        for entity in trues:
            self.forget(entity)
        return None

    def _is_too_small(self, offset: Offset) -> bool:
        return abs(offset[1]) + abs(offset[2]) < self._quantum / 4 and abs(offset[0]) < 1e-4

    def _eased(
        self,
        trues: Mapping[Entity, Motion],
        offsets: list[Offset],
        corrections: list[_Correction],
        frame: Motion | None,
    ) -> list[Offset]:
        masses = [e.body.mass if len(trues) > 1 and e.is_dynamic else 1.0 for e in trues]
        turn, spin, centre, velocity, seen = 0.0, 0.0, 0j, 0j, 0j
        course, fresh, total = corrections[0].course, False, sum(masses)
        members = zip(masses, trues.values(), offsets, corrections, strict=True)
        for mass, true, offset, each in members:
            share, own = mass / total, complex(true[3], true[4])
            turn, spin = turn + offset[0] * share, spin + true[5] * share
            centre, velocity = centre + complex(*offset[1:]) * share, velocity + own * share
            seen += (own if each.seen is None else each.seen) * share
            fresh, each.seen, each.course = fresh or each.seen is not None, None, course
        carried = complex(frame[3], frame[4]) if frame else 0j
        moved = course.eased(
            centre, velocity - carried, self._gravity, seen - carried if fresh else None
        )
        kept = kept_share(turn, spin - frame[5] if frame else spin)
        moved -= centre * kept
        return [(a * kept, dx * kept + moved.real, dy * kept + moved.imag) for a, dx, dy in offsets]

    def _relaxed(
        self, trues: Mapping[Entity, Motion], offsets: list[Offset]
    ) -> tuple[list[Offset], bool, float]:
        figures: dict[pymunk.Body, Figure] = {}
        probes: dict[Figure, Probe] = {}
        for (entity, true), offset in zip(trues.items(), offsets, strict=True):
            shown = motion.displaced(true, offset)
            figure = figures[entity.body] = Figure(entity.body, true[:3], shown[:3], entity.reach)
            if _length(entity, offset) > self._span * _NEAR_VIEWS and entity.is_dynamic:
                probes[figure] = entity.probe
        links = self._links(trues, figures)
        if not (links or probes):
            return offsets, False, 0.0
        blocked, sunk = relax(self._space, links, probes, self._space.passages.has_let_through)
        if not (links or blocked):
            return offsets, False, sunk
        return list(map(_offset_of, figures.values())), blocked, sunk

    def _links(self, entities: Iterable[Entity], figures: dict[pymunk.Body, Figure]) -> list[Link]:
        joints = {joint: None for entity in entities for joint in self._joints(entity)}
        return [link for joint in joints if (link := self._link(joint, figures))]

    def _link(self, joint: pymunk.Constraint, figures: dict[pymunk.Body, Figure]) -> Link | None:
        """None for one to a body that no other tab knows of, such as a hand's."""
        ends, sources = [], set()
        for body in (joint.a, joint.b):
            entity = self._registry.of(body)
            if not (figure := figures.get(body)):
                if not entity and body.body_type != pymunk.Body.STATIC:
                    return None
                pose = motion.read(body)[:3]
                figure = Figure(body, pose, pose, None)
            elif entity and not entity.mine and entity.track.last:
                sources.add(entity.track.last.buffer)
            ends.append(figure)
        # In a hand-over, one end may follow the new owner a step or two before the other does.
        return Link(joint, ends[0], ends[1], trusted=len(sources) < 2)


def _offset_of(figure: Figure) -> Offset:
    pose, true = figure.pose, figure.true
    return pose[0] - true[0], pose[1] - true[1], pose[2] - true[2]


def _length(entity: Entity, offset: Offset) -> float:
    return hypot(offset[1], offset[2]) + (0 if entity.is_round else abs(offset[0]) * entity.reach)


def _size(trues: Mapping[Entity, Motion], offsets: list[Offset]) -> float:
    return max(map(_length, trues, offsets))
