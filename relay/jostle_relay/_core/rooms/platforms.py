"""Dating the orders that move platforms."""

from jostle._protocol import messages as m
from jostle._protocol import travel
from jostle._protocol.actions import Order
from jostle_relay._core.model.context import Context
from jostle_relay._core.model.errors import RefusalError
from jostle_relay._core.model.room import Room

_MARGIN_SECONDS = 0.05
_MAX_NOTICE_SECONDS = 0.5


def lay_out(room: Room) -> None:
    room.orders = {}
    add_listed(room, 0)


def add_listed(room: Room, first: int) -> None:
    room.orders |= {
        number: [travel.first_order(number, room.now)]
        for number, listing in enumerate(room.level.bodies[first:], first)
        if listing.platform
    }


def notice(room: Room) -> float:
    """The earliest room time that every live tab will have heard of in advance."""
    slowest = max((member.round_trip for member in room.members.values() if member.live), default=0)
    return room.now + min(slowest / 2 + _MARGIN_SECONDS, _MAX_NOTICE_SECONDS)


def order(context: Context, order: Order) -> None:
    room = context.room
    orders = room.orders.get(order.platform)
    route = room.level.bodies[order.platform].route if orders else None
    if not orders or not route or not 0 <= order.stop < len(route.stops):
        raise RefusalError("no_such_stop", "There is no such platform or stop.")
    time = max(notice(room), orders[-1].time)
    progress = travel.follow(route, orders, time)
    if progress.stop == order.stop:
        return
    ordered = m.Ordered(order.platform, time, progress.distance, progress.speed, order.stop)
    orders.append(ordered)
    while len(orders) > 1 and orders[1].time <= room.now:
        del orders[0]
    room.announce(ordered)
