"""Pushes. Every viewer hears of each, and whoever simulates the body applies those that its state
lacks. A record says which pushes it includes, so the relay knows when it may forget one."""

from dataclasses import replace

from jostle._protocol import actions as a
from jostle._protocol import ids
from jostle._protocol.records import check_motion, is_sane
from jostle._protocol.schema import MalformedError
from jostle._protocol.structure import PUSH_KEPT_SECONDS, Impulse
from jostle_relay._core.model.context import Context
from jostle_relay._core.model.errors import RefusalError
from jostle_relay._core.model.room import Room
from jostle_relay._core.model.state import Body

from . import changes

# Raising it lets more pushes wait for an owner that has stalled, in more memory.
_MAX_WAITING = 4096


def push(context: Context, action: a.Push) -> None:
    room, impulse = context.room, action.impulse
    if not is_sane((*impulse.impulse, *(impulse.at or ()))):
        raise MalformedError("a push is out of range")
    if impulse.motion:
        check_motion(impulse.motion)
    if context.by_rule and not impulse.player:
        impulse = replace(impulse, player=0, serial=room.next_serial())
    elif impulse.player != context.member.id:
        raise MalformedError("a push names another sender")
    elif context.member.seat is None and not (context.by_rule or context.met):
        raise RefusalError("spectator", "Spectators cannot push bodies.")
    if not (body := context.body(ids.whole_of(impulse.body))):
        return
    if impulse.places and not changes.may_change(context, body):
        return
    if len(body.pushes) >= _MAX_WAITING:
        _prune(body, room.now)
    if len(body.pushes) >= _MAX_WAITING:
        raise RefusalError("too_many_pushes", f"At most {_MAX_WAITING} pushes may wait for a body.")
    keep(room, body, impulse)
    context.news.append(a.Push(impulse))


def keep(room: Room, body: Body, impulse: Impulse) -> None:
    body.pushes[impulse] = room.now
    room.structure.pushed[body] = None


def expire(room: Room) -> None:
    for body in list(room.structure.pushed):
        _prune(body, room.now - PUSH_KEPT_SECONDS)
        if not body.pushes or room.bodies.get(body.number) is not body:
            del room.structure.pushed[body]


def _prune(body: Body, before: float) -> None:
    pushed = {each.number: each.record.pushed for each in body.members if each.record}
    body.pushes = {
        impulse: time
        for impulse, time in body.pushes.items()
        if time > before or not impulse.is_in(pushed.get(impulse.body, ()))
    }
