"""Running one body ahead through its surroundings, in a space of its own."""

from collections.abc import Container
from math import hypot

import pymunk

from jostle._protocol.records import STEP, Motion

from . import geometry
from .motion import read, shifted, still, write


class Forecast:
    def __init__(self, body: pymunk.Body) -> None:
        self._body = body
        self._reach = geometry.reach(body)
        self._space = pymunk.Space()
        self._twin = pymunk.Body(1, 1)
        self._space.add(self._twin, *[geometry.clone(shape, self._twin) for shape in body.shapes])
        self._props: dict[pymunk.Shape, pymunk.Shape] = {}

    def run(
        self, space: pymunk.Space, start: Motion, steps: int, ignored: Container[pymunk.Body]
    ) -> Motion:
        """Where the body gets to from `start`. Velocities are of the centre of gravity."""
        scratch, twin, body = self._space, self._twin, self._body
        scratch.gravity, scratch.damping = space.gravity, space.damping
        scratch.collision_slop = space.collision_slop
        twin.mass, twin.moment = body.mass, body.moment
        twin.center_of_gravity, twin.velocity_func = body.center_of_gravity, body.velocity_func
        write(twin, start)
        self._furnish(space, start, steps, ignored)
        for _ in range(steps):
            scratch.step(STEP)
        return read(twin)

    def _furnish(
        self, space: pymunk.Space, start: Motion, steps: int, ignored: Container[pymunk.Body]
    ) -> None:
        """Stand in for every shape within reach, moving as it does now but unmoved by a hit."""
        seconds = steps * STEP
        travel = (hypot(start[3], start[4]) + space.gravity.length * seconds) * seconds
        area = pymunk.BB.newForCircle((start[1], start[2]), self._reach + travel)
        old, self._props = self._props, {}
        for shape in space.bb_query(area, pymunk.ShapeFilter()):
            source = shape.body
            if source is None or source is self._body or source in ignored or shape.sensor:
                continue
            prop = old.pop(shape, None)
            if prop is None or prop.body is None:
                stand = pymunk.Body(body_type=pymunk.Body.KINEMATIC)
                prop = geometry.clone(shape, stand)
                self._space.add(stand, prop)
            else:
                stand = prop.body
            self._props[shape] = prop
            motion = read(source)
            write(stand, still(motion) if source.is_sleeping else shifted(motion, -steps))
        for prop in old.values():
            self._space.remove(prop, *filter(None, [prop.body]))
