"""Telling which bodies lie still. pymunk cannot, since every rewind starts its count again."""

import pymunk

from jostle._physics.sleep import has_stayed, sleep_islands
from jostle._physics.space import Space
from jostle._protocol.records import STEP

from .bodies import WIDTH
from .history import History

# Raising either keeps still bodies awake for longer.
_LOOK_TICKS = 15
_STILL_TICKS = 30


def sleep_still_bodies(space: Space, history: History, tick: int) -> None:
    """It goes by the savepoints alone, so a rewind and every other tab decide the same."""
    if tick % _LOOK_TICKS or space.sleep_time_threshold > 2 * _STILL_TICKS * STEP:
        return
    earlier = history.at(tick - _STILL_TICKS)
    if earlier.tick > tick - _STILL_TICKS:
        return
    now, then = history.bodies.read(), earlier.bodies
    slow = space.idle_speed_threshold
    still: dict[pymunk.Body, None] = {}
    for body, (id, row) in zip(now.order.bodies[: now.order.awake], now.order.rows.items()):  # noqa: B905
        angle, x, y, vx, vy = now.values[row : row + WIDTH][:5]
        if not (abs(vx) + abs(vy) < slow and then.is_awake(id) and (old := then.motion(id))):
            continue
        if has_stayed(space, (angle, x, y), old):
            still[body] = None
    placed = [each for each in space.functions.bodies if each.position_func != each.update_position]
    for body in (*placed, *space.callbacks.roused) if space.hides_sleep else ():
        still.pop(body, None)
    sleep_islands(still, still)
