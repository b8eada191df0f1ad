"""Telling an author of physics that has gone wrong without raising anything.

It costs time in every step, so only `jostle dev` and `Sim` run it.
"""

from collections import deque
from collections.abc import Iterator
from math import hypot, isfinite

import pymunk

from jostle._physics import geometry
from jostle._physics.space import Reading, jointed_to
from jostle._protocol.records import STEP

from .differences import Differences
from .tab import Tab
from .world import World

# Gaining this much speed in one step is an explosion. Raising it notices one later.
_EXPLOSION_VIEWS_PER_SECOND = 50
# Slower bodies are not checked for passing through things. Raising it saves time, and misses small
# bodies.
_FAST_VIEWS_PER_SUBSTEP = 1 / 500


class Diagnosis:
    def __init__(self, tab: Tab, world: World, advice: deque[str]) -> None:
        self._scene = world.scene
        self._advice = advice
        self._substeps = tab.game.substeps
        self._told: set[str] = set()
        self._differences = Differences(tab, world)
        self.heard = self._differences.heard

    def after_step(self, before: Reading) -> None:
        self._check_motion(before, self._scene.space.reading)
        self._differences.after_step()

    def _tell(self, kind: str, text: str) -> None:
        if kind not in self._told:
            self._told.add(kind)
            self._advice.append(text)

    def _check_motion(self, before: Reading, after: Reading) -> None:
        span, awake = self._scene.span, after.motions[: after.awake * 6]
        fast = span * _FAST_VIEWS_PER_SUBSTEP * self._substeps / STEP
        if isfinite(sum(awake)) and max(map(hypot, awake[3::6], awake[4::6]), default=0) < fast:
            return
        rows = {id: row * 6 for row, id in enumerate(before.ids)}
        for index, body in self._simulated(after):
            now, row = awake[index * 6 : index * 6 + 6], rows.get(body.id)
            if not isfinite(sum(now)):
                self._tell(
                    "nan",
                    f"{self._name(body)} has turned NaN. Look for a body with no mass or moment, "
                    "a division by zero, or a joint between two bodies that are not dynamic.",
                )
            elif row is not None and (speed := hypot(now[3], now[4])) >= fast:
                then = before.motions[row : row + 6]
                if speed - hypot(then[3], then[4]) > span * _EXPLOSION_VIEWS_PER_SECOND:
                    self._tell(
                        "explosion",
                        f"{self._name(body)} has exploded, to a speed of {speed:.3g}. Raise "
                        "Game(substeps=), soften its springs, or give joined bodies closer masses.",
                    )
                elif "tunnel" not in self._told:
                    self._check_path(body, pymunk.Vec2d(then[1], then[2]))

    def _simulated(self, reading: Reading) -> Iterator[tuple[int, pymunk.Body]]:
        """The awake bodies that are not copies, each with its place in the reading."""
        entities, unshared = self._scene.registry.by_id, None
        for index, id in enumerate(reading.ids[: reading.awake]):
            if entity := entities.get(id):
                if entity.mine:
                    yield index, entity.body
                continue
            unshared = unshared or {body.id: body for body in self._scene.space.bodies}
            if body := unshared.get(id):
                yield index, body

    def _check_path(self, body: pymunk.Body, start: pymunk.Vec2d) -> None:
        travel = body.position - start
        # One that bounced or was teleported did not come by the straight line.
        straight = travel.get_distance(body.velocity * STEP) < travel.length / 10
        solid = [shape for shape in body.shapes if not shape.sensor]
        if not (straight and solid and body.body_type == pymunk.Body.DYNAMIC):
            return
        hits = self._scene.space.segment_query(start, body.position, 0, solid[0].filter)
        touched: list[pymunk.Shape] = []
        body.each_arbiter(lambda arbiter: touched.append(arbiter.shapes[1]))
        for hit in hits:
            other = hit.shape.body
            if hit.shape.sensor or other is None or other is body or other in jointed_to(body):
                continue
            width = geometry.width(body, travel.normalized().rotated(-body.angle))
            if (
                hit.alpha > 0
                and hit.shape not in touched
                and 0 < width < travel.length / self._substeps
            ):
                self._tell(
                    "tunnel",
                    f"{self._name(body)} moved further than its own width in one step, and passed "
                    f"through {self._name(other, 'a shape')}. Write "
                    f"Game(substeps={int(2 * travel.length / width) + 1}) or slow it down.",
                )

    def _name(self, body: pymunk.Body, unshared: str = "A body") -> str:
        entity = self._scene.registry.of(body)
        return repr(entity.name) if entity else unshared
