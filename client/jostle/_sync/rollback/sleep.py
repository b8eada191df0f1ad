"""Putting bodies to sleep. pymunk never would, since every rewind starts its count again."""

from collections.abc import Container, Iterable

import pymunk

from jostle._physics.space import Space, contacts_of, jointed_to
from jostle._protocol.records import STEP

from .bodies import WIDTH
from .history import History

# Raising either keeps still bodies awake for longer.
_LOOK_TICKS = 15
_STILL_TICKS = 30
# Raising it puts bodies to sleep that are still turning a little.
_STILL_RADIANS = 0.005


def sleep_still_bodies(space: Space, history: History, tick: int) -> None:
    """It goes by the saved frames alone, so a rewind and every other tab decide the same."""
    if tick % _LOOK_TICKS or space.sleep_time_threshold > 2 * _STILL_TICKS * STEP:
        return
    earlier = history.at(tick - _STILL_TICKS)
    if earlier.tick > tick - _STILL_TICKS:
        return
    now, then = history.bodies.read(), earlier.bodies
    slow, near = space.idle_speed_threshold, space.collision_slop
    still: dict[pymunk.Body, None] = {}
    for body, (id, row) in zip(now.order.bodies[: now.order.awake], now.order.rows.items()):  # noqa: B905
        angle, x, y, vx, vy = now.values[row : row + WIDTH][:5]
        if not (abs(vx) + abs(vy) < slow and then.is_awake(id) and (old := then.motion(id))):
            continue
        if abs(x - old[1]) + abs(y - old[2]) < near and abs(angle - old[0]) < _STILL_RADIANS:
            still[body] = None
    placed = [each for each in space.functions.bodies if each.position_func != each.update_position]
    for body in (*placed, *space.callbacks.roused) if space.hides_sleep else ():
        still.pop(body, None)
    sleep_islands(still, still)


def sleep_islands(seeds: Iterable[pymunk.Body], allowed: Container[pymunk.Body]) -> None:
    """Each seed sleeps with all that touches it, if every one of those is allowed to."""
    seen: set[pymunk.Body] = set()
    for seed in seeds:
        if seed in seen or seed.is_sleeping or not seed.space:
            continue
        island, sound = [seed], True
        seen.add(seed)
        for body in island:
            if body not in allowed or body.body_type != pymunk.Body.DYNAMIC or not body.space:
                sound = False
                seen.discard(body)
                continue
            for other in (*(other for other, _ in contacts_of(body)), *jointed_to(body)):
                if not (other in seen or other.is_sleeping or _is_static(other)):
                    seen.add(other)
                    island.append(other)
        if sound:
            # As its owner's snapshot will have it.
            for body in island:
                body.velocity, body.angular_velocity = (0, 0), 0
            seed.sleep()
            for body in island[1:]:
                body.sleep_with_group(seed)


def _is_static(body: pymunk.Body) -> bool:
    return body.body_type == pymunk.Body.STATIC
