"""Telling an owner to hold a body still while it rests on something that the owner cannot see."""

from jostle._protocol import messages as m
from jostle._protocol.records import SUSPENDED, Record
from jostle_relay._core.model.room import Room
from jostle_relay._core.model.state import Body, Member


def note(room: Room, body: Body, record: Record) -> None:
    """An owner that holds a body still cannot name what it rests on, so that is remembered."""
    body.suspended_for = body.owner if record.flags & SUSPENDED else 0
    kept = body.supports if body.suspended_for else ()
    rest_on(room, body, tuple({*kept, *record.supports}))


def rest_on(room: Room, body: Body, numbers: tuple[int, ...]) -> None:
    if not (numbers or body.supports or body.suspended_for):
        return
    for number in body.supports:
        if support := room.bodies.get(number):
            support.load.pop(body, None)
    body.supports = tuple(sorted(number for number in numbers if number in room.bodies))
    for number in body.supports:
        room.bodies[number].load[body] = None
    if room.interest.restricted and (body.supports or body.suspended_for):
        room.interest.unsettled[body] = None


def is_blind(room: Room, member: Member, body: Body) -> bool:
    supports = [room.bodies[number] for number in body.supports if number in room.bodies]
    return any(not room.sees(member, support) for support in supports)


def review(room: Room, body: Body) -> None:
    if not (owner := room.members.get(body.owner)):
        return
    blind = is_blind(room, owner, body)
    if blind != (body.suspended_for == owner.id):
        body.suspended_for = owner.id if blind else 0
        owner.send(m.Suspend(body.number, blind))
