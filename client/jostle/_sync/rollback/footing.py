"""Holding up other tabs' bodies that stand on something out of this tab's sight.

The relay does not say what they stand on. But such a body falls here, while its owner has it level.
It is then hung from a rope so long that it acts as a floor, until its owner has it lower. One
that is jointed to a hidden body is pinned instead, wherever its owner last had it.
"""

from collections.abc import Container
from dataclasses import dataclass
from math import inf

from pymunk import Vec2d

from jostle._physics import motion
from jostle._physics.constraints import Prop
from jostle._physics.space import jointed_to
from jostle._protocol.records import STEP, Motion
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.scene import Scene

from .history import Savepoint

# Raising it makes the floor flatter, and its height less exact.
_ROPE_VIEWS = 10_000
# Raising it takes things further below a body for what it stands on.
_BENEATH_VIEWS = 1 / 200
# A body falls once it has the speed that gravity gives in this many steps, and is level with less
# than that. Raising the first notices later; raising the second takes more jumps' tops for floors.
_FALLING_STEPS, _LEVEL_STEPS = 1.5, 0.25


@dataclass(slots=True, eq=False)
class _Floor:
    entity: Entity
    rope: Prop
    pose: Motion
    since: int
    is_pin: bool
    until: float = inf


class Footing:
    def __init__(self, scene: Scene, wrong: float) -> None:
        self._scene = scene
        self._space = scene.space
        self._wrong = wrong
        self._floors: list[_Floor] = []
        self._arrived: dict[Entity, int] = {}
        self._now = 0
        scene.added.connect(self._came_into_sight)
        scene.adopted.connect(self._end_now)
        scene.removed.connect(self._end_now)

    def is_falling(self, entity: Entity, savepoint: Savepoint) -> bool:
        gravity, now = self._space.gravity, savepoint.bodies.motion(entity.id)
        return bool(now and gravity.dot(now[3:5]) > gravity.dot(gravity) * STEP * _FALLING_STEPS)

    def is_level(self, now: Motion) -> bool:
        gravity = self._space.gravity
        return abs(gravity.dot(now[3:5])) < gravity.dot(gravity) * STEP * _LEVEL_STEPS

    def unsteady(self) -> list[Entity]:
        """Those that are propped up, or have lately come into sight."""
        bodies = [*(floor.entity for floor in self._floors), *self._arrived]
        return [*filter(self._scene.registry.has, bodies)] if self._scene.may_hide else []

    def holds(self, entity: Entity) -> bool:
        return any(f.entity.whole is entity.whole and f.until == inf for f in self._floors)

    def corrected(
        self, wrong: dict[Entity, Motion], savepoint: Savepoint, resting: Container[Entity]
    ) -> None:
        """In a rewind, once these bodies have been put where they were told to be."""
        fallen = [
            entity
            for entity, told in wrong.items()
            if (self._scene.may_hide or entity in resting) and not entity.mine and entity.is_dynamic
            if self.is_falling(entity, savepoint) and self.is_level(told)
        ]
        hanging = [e for e in self._scene.severed.bodies() if e in wrong and not e.mine]
        for entity in wrong if fallen or hanging else ():
            self._space.reindex(entity.body)
        for entity in hanging + [e for e in fallen if not self._stands(e, wrong[e])]:
            if not self._lasting(entity, savepoint.tick, wrong[entity]):
                self._lay(entity, savepoint.tick, wrong[entity])

    def _stands(self, entity: Entity, pose: Motion) -> bool:
        """Whether something that this tab has may be what holds it up."""
        members = [member.body for member in entity.members]
        if any(other not in members for other in jointed_to(entity.body)):
            return not self._scene.may_hide
        down = self._space.gravity.normalized()
        x, y = down * self._scene.span * _BENEATH_VIEWS + pose[1:3]
        touches = entity.probe.touches(self._space, [pose[0], x, y]).items()
        return any(way.dot(down) > 0 and shape.body not in members for shape, (_, way) in touches)

    def pin(self, entity: Entity, tick: int, pose: Motion) -> None:
        """For one that rests partly on what is hidden, and so slides off the rest."""
        if self._scene.may_hide and not any(
            each.is_pin for each in self._lasting(entity, tick, pose)
        ):
            self._lay(entity, tick, pose, is_pin=True)

    def _lay(self, entity: Entity, tick: int, pose: Motion, *, is_pin: bool = False) -> None:
        self._end(entity, tick)
        body, is_pin = entity.body, is_pin or entity in self._scene.severed.bodies()
        centre, length = body.center_of_gravity, 0 if is_pin else self._scene.span * _ROPE_VIEWS
        top = body.local_to_world(centre) - self._space.gravity.normalized() * length
        rope = Prop(self._space.static_body, body, top, centre, 0, length)
        rope.hidden = True
        arrivals = [(e, at) for e, at in self._arrived.items() if at > tick]
        ends = [at for e, at in arrivals if e.whole is not entity.whole and _are_near(entity, e)]
        self._floors.append(_Floor(entity, rope, pose, tick, is_pin, min(ends, default=inf)))

    def _lasting(self, entity: Entity, tick: int, told: Motion) -> list[_Floor]:
        floors = [each for each in self._floors if each.entity is entity]
        return [f for f in floors if f.since <= tick <= f.until and self._is_on(f, told)]

    def _is_on(self, floor: _Floor, told: Motion) -> bool:
        drop = self._drop(floor, told)
        return drop <= self._wrong if floor.is_pin else drop > -self._wrong

    def _drop(self, floor: _Floor, told: Motion) -> float:
        way = Vec2d(told[1] - floor.pose[1], told[2] - floor.pose[2])
        return way.length if floor.is_pin else self._space.gravity.normalized().dot(way)

    def unpin(self, tick: int) -> None:
        """A body has been in sight since this tick, and holds what is jointed to it."""
        severed = self._scene.severed.bodies()
        for floor in self._floors:
            if floor.is_pin and floor.entity not in severed:
                floor.until = min(floor.until, tick)

    def told(self, tick: int, told: dict[Entity, Motion]) -> None:
        for floor in self._floors:
            now = told.get(floor.entity)
            if now and tick > floor.since and self._drop(floor, now) > self._wrong:
                floor.until = min(floor.until, tick)

    def _came_into_sight(self, support: Entity) -> None:
        self._arrived[support] = self._now
        for entity in [floor.entity for floor in self._floors]:
            if _are_near(entity, support):
                self._end_now(entity)

    def _end_now(self, entity: Entity) -> None:
        self._end(entity, self._now)

    def _end(self, entity: Entity, tick: int) -> None:
        for floor in self._floors:
            if floor.entity is entity:
                floor.until = min(floor.until, tick)

    def arrange(self, tick: int) -> None:
        """Before each tick's physics."""
        if tick > self._now:
            for entity in self._scene.severed.bodies():
                if not (entity.mine or self.holds(entity)):
                    self._lay(entity, tick - 1, motion.read(entity.body))
        self._now = tick
        for floor in self._floors:
            able = floor.entity.body.space and floor.entity.is_dynamic
            wanted = bool(able and floor.since < tick <= floor.until)
            if wanted != (floor.rope in self._space.constraints):
                (self._space.add if wanted else self._space.remove)(floor.rope)

    def restart(self, tick: int) -> None:
        for floor in self._floors:
            floor.since = min(floor.since, tick)
            floor.until = inf if floor.until == inf else min(floor.until, tick)

    def trim(self, before: int) -> None:
        present = self._space.constraints
        self._floors = [f for f in self._floors if f.until >= before or f.rope in present]
        self._arrived = {entity: at for entity, at in self._arrived.items() if at >= before}


def _are_near(a: Entity, b: Entity) -> bool:
    return a.body.position.get_distance(b.body.position) < a.reach + b.reach
