"""The game's collision callbacks in a predicted room, where a rewind runs them again."""

from typing import Any

import pymunk

from jostle._authoring.context import Context, Role
from jostle._authoring.runner import Runner
from jostle._authoring.seeding import seeded
from jostle._physics.callbacks import Callback
from jostle._physics.internals import Pair
from jostle._physics.tags import tag_of
from jostle._sync.changes.collisions import Collisions, Meeting
from jostle._sync.net.clock import Clock
from jostle._sync.replication.judging import rank
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.scene import Scene

from .repeats import Repeats


def witness(bodies: list[Entity]) -> Entity | None:
    """The one whose owner reports a collision."""
    return max((each.whole for each in bodies if not each.is_platform), key=rank, default=None)


def witness_of(meeting: Meeting) -> Entity | None:
    return witness(meeting.wielders or meeting.entities)


class SimulatedCollisions(Collisions):
    """Sounds play, and `room` acts at once, the first time that a collision is found."""

    adopts_guesses = True

    def __init__(self, scene: Scene, clock: Clock, runner: Runner, *, draws: bool) -> None:
        super().__init__(scene, clock, runner)
        self._draws = draws
        self.repeats = Repeats()
        self.is_rewinding = False

    def _call(
        self, phase: str, pair: Pair, callback: Callback, arbiter: pymunk.Arbiter, data: Any
    ) -> None:
        space, replayed = self._scene.space, self.is_rewinding
        meeting = Meeting(self, phase, pair, arbiter)
        if space.stepping and (phase == "separate" or arbiter.is_first_contact):
            key = (phase, pair, *arbiter.shapes)
            replayed = self.repeats.is_repeat(key, self._clock.tick)
            replayed |= self.is_rewinding and any(map(self._has_gone, arbiter.bodies))
        simulated = space.stepping or replayed or self._runner.context.simulated
        context = Context(Role.COLLISION, replayed=replayed, simulated=simulated, meeting=meeting)
        if self._draws:
            with seeded(f"{meeting.cause} {self._clock.tick}"):
                self._runner.run(context, callback, arbiter, space, data)
        else:
            self._runner.run(context, callback, arbiter, space, data)

    def _has_gone(self, body: pymunk.Body) -> bool:
        entity = tag_of(body).entity
        return bool(entity and not self._scene.registry.has(entity))

    def decides(self, meeting: Meeting) -> bool:
        meeting.contested = True
        found = witness_of(meeting)
        return bool(found and found.mine)
