"""Which rule handles which message from a member."""

from collections.abc import Callable
from typing import Any

from jostle._protocol import actions as a
from jostle._protocol import flow
from jostle._protocol import messages as m
from jostle._protocol.changes import Set
from jostle._protocol.schema import MalformedError
from jostle_relay._core import authority
from jostle_relay._core.interest import observers
from jostle_relay._core.model.context import Context
from jostle_relay._core.model.room import Room
from jostle_relay._core.model.state import Member
from jostle_relay._core.replication import hands, inputs, pointers, priority, snapshots
from jostle_relay._core.rooms import chat, computers, members, pacing, pushes, referee

from . import commits, edits, effects

_ANY_ROUND = (a.Rename, a.SetProperties, a.Configure, a.Remove, a.Say)


def handle(room: Room, member: Member, message: m.Upward) -> None:
    _HANDLERS[type(message)](room, member, message)
    if len(room.members) < room.level.computers:  # At once, so that no rule finds the seat empty.
        computers.settle(room)
    if room.interest.unsettled:
        authority.settle(room)


def _leave(room: Room, member: Member, leave: m.Leave) -> None:
    members.leave(room, member)


def _hello(room: Room, member: Member, hello: m.Hello) -> None:
    raise MalformedError("a second hello")


def _probe(room: Room, member: Member, probe: m.Probe) -> None:
    member.send(flow.echo(probe, room.now))


def _echo(room: Room, member: Member, echo: m.Echo) -> None:
    if member.link:
        member.link.flow.echoed(echo, room.origin + room.now)
        room.replication.probed[member] = None


def _do(room: Room, member: Member, do: m.Do) -> None:
    if do.serial <= member.done:
        return
    member.done = do.serial
    action, tick = do.action, min(do.tick, room.tick)
    if isinstance(action, a.Commit):
        pacing.bill(room, member, do, action)
    if do.round != room.round and not isinstance(action, _ANY_ROUND):
        return
    if isinstance(action, a.Commit):
        commits.receive(Context(room, member, tick, 0, by_rule=True), do.serial, action)
    elif isinstance(action, a.Edit | Set | a.Push):
        edits.receive(room, member, do, action if isinstance(action, a.Edit) else a.Edit((action,)))
    elif isinstance(action, a.Say):
        chat.say(room, member, action)
    elif isinstance(action, a.Describe):
        if body := room.seen_by(member, action.body):
            room.show(body, member)
    else:
        effects.apply(Context(room, member, tick, member.id), action)


_HANDLERS: dict[type, Callable[[Room, Member, Any], None]] = {
    m.Snapshot: snapshots.receive,
    m.Hand: hands.receive,
    m.Input: inputs.forward,
    m.Pointer: pointers.receive,
    m.Ping: members.ping,
    m.Probe: _probe,
    m.Echo: _echo,
    m.Claim: authority.claim,
    m.Do: _do,
    m.Leave: _leave,
    m.Hello: _hello,
}


def housekeep(room: Room) -> None:
    members.watch(room)
    if room.level.computers:
        computers.settle(room)
    if room.interest.reconsider:
        room.interest.reconsider = False
        observers.refresh_custom(room)
    if room.interest.unsettled:
        authority.settle(room)
    if room.replication.rations or room.replication.probed:
        priority.serve(room)
    if room.authority.requests:
        authority.expire_requests(room)
    if room.structure.pushed:
        pushes.expire(room)
    if room.referee.calls:
        referee.watch(room)
    referee.dispatch(room)
