"""The way round a wall, for a picture that is on the wrong side of it. No body is changed."""

from collections.abc import Callable
from heapq import heappop, heappush
from math import ceil

from pymunk import Vec2d

# Raising it finds longer ways, with more queries in one step.
_MOST_PLACES = 300
# Raising it heads for the goal more greedily: fewer queries, and a longer way.
_GREED = 2
_NEIGHBOURS = [Vec2d(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1) if x or y]

IsClear = Callable[[Vec2d], bool]


def is_in_sight(start: Vec2d, end: Vec2d, stride: float, is_clear: IsClear) -> bool:
    count = min(_MOST_PLACES, ceil(start.get_distance(end) / stride))
    return all(is_clear(start.interpolate_to(end, step / count)) for step in range(1, count))


def way_round(start: Vec2d, end: Vec2d, stride: float, is_clear: IsClear) -> list[Vec2d]:
    """The places on a grid that lead to near `end`, last first, by A*. Empty if there are none."""
    origin, goal = Vec2d(0, 0), (end - start) / stride
    came_from: dict[Vec2d, Vec2d] = {}
    frontier = [(0.0, 0.0, origin, origin)]
    while frontier and len(came_from) < _MOST_PLACES:
        _, length, cell, previous = heappop(frontier)
        if cell in came_from:
            continue
        came_from[cell] = previous
        if cell != origin and not is_clear(start + cell * stride):
            continue
        if cell.get_distance(goal) <= 1:
            way = []
            while cell != origin:
                way.append(start + cell * stride)
                cell = came_from[cell]
            return way
        for step in _NEIGHBOURS:
            if (near := cell + step) not in came_from:
                gone = length + step.length
                heappush(frontier, (gone + _GREED * near.get_distance(goal), gone, near, cell))
    return []
