"""Where a platform is along its path at a room time. Relay and tabs share this arithmetic."""

from itertools import pairwise
from math import copysign, sqrt
from typing import NamedTuple

from .level import Route
from .messages import Ordered


class Progress(NamedTuple):
    """`arrived` is the time of reaching `stop`, which lies ahead while the platform travels."""

    distance: float
    speed: float
    stop: int
    arrived: float


def first_order(platform: int, time: float) -> Ordered:
    return Ordered(platform, time, 0.0, 0.0, 0)


def follow(route: Route, orders: list[Ordered], time: float) -> Progress:
    """Progress under the last of `orders` that has begun."""
    order = next((order for order in reversed(orders) if order.time <= time), orders[0])
    time = max(time, order.time)
    progress = _leg(route, order.time, order.distance, order.speed, order.stop, time)
    if route.pause is None or time < progress.arrived + route.pause:
        return progress
    return _shuttle(route, order, progress.arrived + route.pause, time)


def _shuttle(route: Route, order: Ordered, start: float, time: float) -> Progress:
    """Visit every stop to the end of the path and back, leaving the ordered stop at `start`."""
    last = len(route.stops) - 1
    tour = [*range(last), *range(last, 0, -1)]
    heading_back = route.stops[order.stop] < order.distance
    first = (len(tour) - order.stop) % len(tour) if heading_back else order.stop
    tour = tour[first:] + tour[: first + 1]
    legs = [(route.stops[here], there) for here, there in pairwise(tour)]
    lengths = [
        _leg(route, 0, here, 0, there, 0).arrived + (route.pause or 0) for here, there in legs
    ]
    start += (time - start) // sum(lengths) * sum(lengths)
    index = 0
    while index < len(legs) - 1 and time >= start + lengths[index]:
        start += lengths[index]
        index += 1
    return _leg(route, start, legs[index][0], 0, legs[index][1], time)


def _leg(
    route: Route, start: float, distance: float, speed: float, stop: int, time: float
) -> Progress:
    """Travel to a stop, halting at each corner on the way."""
    goal = route.stops[stop]
    halt = distance + speed * abs(speed) / (2 * route.acceleration)
    low, high = min(halt, goal), max(halt, goal)
    corners = [corner for corner in route.corners if low - 1e-6 <= corner <= high + 1e-6]
    found = None
    for target in [*sorted(corners, reverse=goal < halt), goal]:
        place, pace, start = _run(route, start, distance, speed, target, time)
        if found is None and time < start:
            found = (place, pace)
        distance, speed = target, 0.0
    return Progress(*(found or (goal, 0.0)), stop, start)


def _run(
    route: Route, start: float, distance: float, speed: float, goal: float, time: float
) -> tuple[float, float, float]:
    """Change speed, cruise, then brake by stopping distance: distance, speed and arrival time."""
    rate = route.acceleration
    # Head for the goal as seen from where braking now would end, which covers turning round.
    way = copysign(1, goal - distance - speed * abs(speed) / (2 * rate))
    gap, speed = (goal - distance) * way, speed * way
    peak = min(route.max_speed, sqrt(max(0, rate * gap + speed * speed / 2)))
    speeding, braking = max(0, peak - speed) / rate, peak / rate
    run_up = (peak * peak - speed * speed) / (2 * rate)
    cruising = max(0, gap - run_up - peak * braking / 2) / peak if peak > 1e-6 else 0
    arrived = start + speeding + cruising + braking
    elapsed, left = time - start, max(0, arrived - time)
    if left <= braking:
        return goal - way * rate * left * left / 2, way * rate * left, arrived
    if elapsed <= speeding:
        covered = speed * elapsed + rate * elapsed * elapsed / 2
        return distance + way * covered, way * (speed + rate * elapsed), arrived
    return distance + way * (run_up + peak * (elapsed - speeding)), way * peak, arrived
