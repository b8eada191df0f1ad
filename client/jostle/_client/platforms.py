"""Driving platforms by the room clock."""

from typing import TYPE_CHECKING

from jostle._physics import motion
from jostle._protocol import messages as m
from jostle._protocol import travel
from jostle._protocol.records import STEP, Motion
from jostle.platform import Platform

from .entity import Entity

if TYPE_CHECKING:
    from .world import World


class Platforms:
    def __init__(self, world: "World") -> None:
        self.world = world
        self.by_name: dict[str, Platform] = {}
        self.entities: list[Entity] = []
        self._resting_at: dict[str, int | None] = {}
        self._time = 0.0

    def add(self, platform: Platform) -> None:
        self.by_name[platform.name] = platform
        self.entities.append(platform._entity)
        platform._entity.is_platform = True
        platform._entity.put(self._motion(platform, 0.0))

    def synchronise(self, orders: tuple[m.Ordered, ...]) -> None:
        self._time = self.world.clock.time
        for platform in self.by_name.values():
            number = platform._entity.number
            own = [order for order in orders if order.platform == number]
            platform._drive.restart(own or [travel.first_order(number, 0)])
            self._jump(platform._entity, self._motion(platform, self.world.clock.time))
            self._resting_at.setdefault(platform.name, platform.stop)

    def ordered(self, order: m.Ordered) -> None:
        for platform in self.by_name.values():
            if platform._entity.number == order.platform:
                platform._drive.take(order, self.world.clock.time + STEP)

    def drive(self) -> None:
        """Before a step. Each platform ends it in place, at the velocity of the step after.

        pymunk moves bodies before it solves contacts, so riders then get just the velocity that
        they will need, and neither sink nor slip as the platform speeds up.
        """
        time = self.world.clock.time
        for platform in self.by_name.values():
            entity = platform._entity
            if abs(time - self._time - STEP) > STEP / 2:
                self._jump(entity, self._motion(platform, time - STEP))
            entity.motion_ahead = self._motion(platform, time)
        self._time = time

    def set_off(self) -> None:
        for entity in self.entities:
            entity.put(motion.shifted(entity.motion_ahead, -1))

    def report_arrivals(self) -> None:
        for name, platform in self.by_name.items():
            stop, before = platform.stop, self._resting_at.get(name)
            self._resting_at[name] = stop
            if stop is not None and stop != before:
                self.world.notify("arrival", name, stop)

    def _jump(self, entity: Entity, new: Motion) -> None:
        self.world.riders.carry(entity, entity.motion(), new)
        self.world.jump(entity, new)
        entity.motion_ahead = new

    def _motion(self, platform: Platform, time: float) -> Motion:
        now, then = platform._drive.pose(time), platform._drive.pose(time + STEP)
        spin, vx, vy = ((later - earlier) / STEP for earlier, later in zip(now, then, strict=True))
        return *now, vx, vy, spin
