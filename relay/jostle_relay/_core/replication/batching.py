"""When a room's queued snapshots go out.

Most of the relay's cost is per frame. Tabs time their snapshots to arrive within a step of each
other, so a short wait lets one frame to each player carry them all, and any heartbeat's answer.
"""

from math import inf

from jostle._protocol import messages as m
from jostle._protocol.schema import MAX_FLOAT
from jostle._protocol.wire import encode
from jostle_relay._core.model.room import Room
from jostle_relay._core.model.state import Member

# At 20 snapshots a second. A game that sends more wants less delay, and waits that much less.
LONGEST_WAIT_SECONDS = 0.018
# The least time between flushes, for each member after the second, and at most. Raising it gives
# a crowded room fewer frames, and a predicted one longer rewinds.
_SPACING_SECONDS = 0.0005
_WIDEST_SPACING_SECONDS = 0.012


def schedule(room: Room, sender: Member) -> None:
    """Wait only for those whose next snapshot is due in time, and only if a third would gain."""
    now, replication = room.now, room.replication
    if replication.flush_at == inf:
        period = 1 / room.level.send_rate
        wait = LONGEST_WAIT_SECONDS * 20 * period
        replication.flush_at = now + wait
        lapsed, due = now - period - wait, now - period + wait
        replication.streaming = {
            id: last for id, last in replication.streaming.items() if last > lapsed
        }
        replication.awaited = {id for id, last in replication.streaming.items() if last < due}
    replication.streaming[sender.id] = now
    replication.awaited.discard(sender.id)
    if not replication.awaited or len(room.members) < 3:
        hurry(room)


def hurry(room: Room) -> None:
    """Flush now, unless a frame has only just gone."""
    replication = room.replication
    spacing = min((len(room.members) - 2) * _SPACING_SECONDS, _WIDEST_SPACING_SECONDS)
    replication.flush_at = min(replication.flush_at, max(room.now, replication.flushed + spacing))


def answer(room: Room, member: Member, ping: m.Ping) -> None:
    if room.replication.flush_at == inf:
        member.send(m.Pong(ping.sent, room.now, member.done))
    elif member.link:
        room.replication.pings.append((member, member.link, ping.sent, room.now))


def flush(room: Room, now: float) -> None:
    room.replication.flush_at, room.now = inf, now - room.origin
    room.replication.flushed = room.now
    for member, link, sent, arrived in room.replication.pings:
        if member.link is link and not link.closed:
            # As if the tab had asked that much later, so that the wait does not skew its clock.
            later = min(sent + room.now - arrived, MAX_FLOAT)
            link.push(encode(m.Pong(later, room.now, member.done)))
    room.replication.pings.clear()
    for member in room.members.values():
        if member.link and member.link.queue:
            member.link.wake()
