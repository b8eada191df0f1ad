"""Putting bodies to sleep that pymunk never would, because every change to one wakes it."""

from collections.abc import Callable, Container, Iterable, Iterator

import pymunk

from .space import Space, contacts_of, jointed_to

Pose = tuple[float, ...]
"""An angle and a position, which a velocity may follow."""

# Raising it puts bodies to sleep that are still turning a little.
_STILL_RADIANS = 0.005


def has_stayed(space: pymunk.Space, now: Pose, then: Pose) -> bool:
    near = abs(now[1] - then[1]) + abs(now[2] - then[2]) < space.collision_slop
    return near and abs(now[0] - then[0]) < _STILL_RADIANS


def sleep_islands(seeds: Iterable[pymunk.Body], allowed: Container[pymunk.Body]) -> None:
    """Each seed sleeps with all that touches it, if every one of those is allowed to."""
    for island in _islands(seeds, allowed.__contains__):
        # As its owner's snapshot will have it.
        for body in island:
            body.velocity, body.angular_velocity = (0, 0), 0
        _sleep(island)


class ForcedSleep:
    def __init__(self, space: Space) -> None:
        self._space = space
        self._waited = 0.0
        self._seen: dict[pymunk.Body, Pose] = {}

    def after_step(self, bodies: Iterable[pymunk.Body], dt: float) -> None:
        """Each sleeps, with all that touches it, if none of that has moved since the last look."""
        space = self._space
        self._waited += dt
        if self._waited < space.sleep_time_threshold:
            return
        before, self._seen, self._waited = self._seen, {}, 0.0
        for island in _islands(bodies, self._is_idle):
            now = {body: (body.angle, *body.position) for body in island}
            self._seen |= now
            if all(each in before and has_stayed(space, now[each], before[each]) for each in now):
                _sleep(island)

    def _is_idle(self, body: pymunk.Body) -> bool:
        space = self._space
        slow = body.space is space and body.velocity.length < space.idle_speed_threshold
        return slow and body not in space.callbacks.roused


def _islands(
    seeds: Iterable[pymunk.Body], may_sleep: Callable[[pymunk.Body], bool]
) -> Iterator[list[pymunk.Body]]:
    """The awake bodies that touch each seed, unless one of them must stay awake."""
    seen: set[pymunk.Body] = set()
    for seed in seeds:
        if seed in seen or seed.is_sleeping or not seed.space:
            continue
        island, sound = [seed], True
        seen.add(seed)
        for body in island:
            if not (may_sleep(body) and body.body_type == pymunk.Body.DYNAMIC and body.space):
                sound = False
                seen.discard(body)
                continue
            for other in (*(other for other, _ in contacts_of(body)), *jointed_to(body)):
                if not (other in seen or other.is_sleeping or _is_static(other)):
                    seen.add(other)
                    island.append(other)
        if sound:
            yield island


def _sleep(island: list[pymunk.Body]) -> None:
    island[0].sleep()
    for body in island[1:]:
        body.sleep_with_group(island[0])


def _is_static(body: pymunk.Body) -> bool:
    return body.body_type == pymunk.Body.STATIC
