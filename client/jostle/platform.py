"""A lift, a moving floor or a turntable: a body that is a function of the room clock."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import pymunk

from ._client import drives
from ._protocol.actions import Order
from ._protocol.level import Terms
from .errors import UsageError

if TYPE_CHECKING:
    from ._client.world import World


class Platform:
    """Made by `room.platform`, and found in `room.platforms`."""

    def __init__(
        self,
        world: "World",
        name: str,
        body: pymunk.Body,
        stops: Sequence[tuple[float, float]] | None,
        max_speed: float | None,
        acceleration: float | None,
        angles: Sequence[float] | None,
        shuttle: float | None,
        path: Callable[[float], Any] | None,
    ) -> None:
        if isinstance(body, pymunk.Body) and body.body_type != pymunk.Body.KINEMATIC:
            raise UsageError(
                f"The platform {name!r} must be kinematic, so that no load moves it: "
                "pymunk.Body(body_type=pymunk.Body.KINEMATIC)."
            )
        if shuttle is not None and not 0 <= shuttle < 1e9:
            raise UsageError(f"shuttle is the pause at each stop in seconds, not {shuttle!r}.")
        self.name = name
        self._world = world
        self._entity = world.registry.share(name, body, Terms("fixed"))
        self._drive: drives.Drive
        if stops is not None and path is None:
            self._drive = drives.StopsDrive(
                drives.stop_poses(stops, angles, body.angle),
                self._entity.reach,
                drives.positive("max_speed", max_speed),
                drives.positive("acceleration", acceleration),
                None if shuttle is None else float(shuttle),
            )
        elif path and (stops, max_speed, acceleration, angles, shuttle) == (None,) * 5:
            self._drive = drives.FunctionDrive(name, path, body.angle)
        else:
            raise UsageError("Give a platform either stops, max_speed and acceleration, or a path.")

    def go_to(self, index: int) -> None:
        """Send it to a stop, from any tab. Of two calls at once, the later at the relay wins."""
        count = len(self._drive.route.stops) if self._drive.route else 0
        if not count:
            raise UsageError(f"{self.name!r} follows a path of its own, and has no stops.")
        if not isinstance(index, int) or not -count <= index < count:
            raise UsageError(f"{self.name!r} has stops 0 to {count - 1}, not {index!r}.")
        self._world.deeds.do(Order(self._entity.number, index % count))

    @property
    def target(self) -> int | None:
        """The stop that it is heading for or standing at. None on a path of its own."""
        progress = self._drive.progress(self._world.clock.time)
        return progress.stop if progress else None

    @property
    def stop(self) -> int | None:
        """The stop that it is standing at, or None while it travels."""
        time = self._world.clock.time
        progress = self._drive.progress(time)
        return progress.stop if progress and progress.arrived <= time + 1e-9 else None
