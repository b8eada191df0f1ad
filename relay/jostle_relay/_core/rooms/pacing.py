"""Who pays for what rules send: the caller, and never the referee.

A room's rules may send as much as one connection. Those who are calling share that equally, and
the calls of one who has had more than their share wait until it is made up.
"""

from jostle._protocol import actions as a
from jostle._protocol import messages as m
from jostle._protocol.wire import encode
from jostle_relay._core.model.errors import RefusalError
from jostle_relay._core.model.room import Room
from jostle_relay._core.model.state import Member

_MOST_OWED = 1024


def _messages(commit: a.Commit | a.Edit) -> float:
    return a.weight(commit.effects)


def _most_messages(room: Room) -> int:
    return round(room.limits.messages_per_second * room.limits.burst_seconds)


def check(room: Room, commit: a.Commit) -> None:
    """A commit cannot be taken in turns, so it may be no more work than one burst."""
    if _messages(commit) > (most := _most_messages(room)):
        raise RefusalError("too_large", f"A rule may do at most {most} things to the room at once.")


def expect(referee: Member) -> None:
    """A call has been sent, so one commit will be no doing of the referee's."""
    referee.commits_owed = min(referee.commits_owed + 1, _MOST_OWED)


def unasked(room: Room, member: Member, commit: a.Commit | a.Edit) -> float:
    """The messages that its sender pays for what no call led to.

    A rule's commit of a possible size is free, as tabs send theirs again to a restarted relay.
    """
    messages = _messages(commit)
    if isinstance(commit, a.Edit) or not commit.call:
        return messages
    return messages if not member.commits_owed and messages > _most_messages(room) else 0


def bill(room: Room, member: Member, do: m.Do, commit: a.Commit) -> None:
    if not commit.call:
        return
    size, limits = len(encode(do)), room.limits
    if member.commits_owed and member.link:
        member.commits_owed -= 1
        member.link.messages_left += 1
        member.link.bytes_left += size
    pending = room.referee.calls.get(commit.call)
    caller = pending.sender if pending else member.id
    if (effects := _messages(commit)) > _most_messages(room):
        effects = 0  # It will be refused, and none carried out.
    seconds = max((1 + effects) / limits.messages_per_second, size / limits.bytes_per_second)
    paid = {id: time for id, time in room.referee.paid_until.items() if time > room.now}
    since = paid.setdefault(caller, room.now)
    paid[caller] = since + min(seconds, limits.burst_seconds) * len(paid)
    room.referee.paid_until = paid


def overdrawn(room: Room) -> set[int]:
    """The callers who must wait. 0 stands for periodic rules."""
    limit = room.now + room.limits.burst_seconds
    return {id for id, time in room.referee.paid_until.items() if time > limit}
