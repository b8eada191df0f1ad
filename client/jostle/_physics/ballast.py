"""Making dynamic bodies too heavy to give way, for one step."""

from collections.abc import Callable, Iterable

import pymunk

_HEAVY = 1000


class Ballast:
    """Turning a body kinematic would do too, but loses its mass and breaks its joints."""

    def __init__(self) -> None:
        self._true: list[tuple[pymunk.Body, float, float, Callable[..., None]]] = []

    def add(self, bodies: Iterable[pymunk.Body]) -> None:
        for body in bodies:
            if body.body_type == pymunk.Body.DYNAMIC and not body.is_sleeping:
                self._true.append((body, body.mass, body.moment, body.velocity_func))
                body.mass, body.moment = body.mass * _HEAVY, body.moment * _HEAVY
                # Its weight would be stored in its contacts, and throw it once it is light again.
                body.velocity_func = _keep_velocity

    def drop(self) -> None:
        while self._true:
            body, mass, moment, velocity_func = self._true.pop()
            body.velocity_func = velocity_func
            if body.body_type == pymunk.Body.DYNAMIC:
                body.mass, body.moment = mass, moment
            body.force, body.torque = (0, 0), 0


def _keep_velocity(*_: object) -> None:
    pass
