"""Making up for what a room's checkpoint lacks.

Tabs keep their actions until they hear that these are stored, and send them again to a restored
room. One player's may build on another's. So they wait, with all that follows them, until everyone
is back, and are then taken in the order in which they were done.
"""

from collections.abc import Iterable
from dataclasses import replace
from operator import itemgetter

from jostle._protocol import messages as m
from jostle._protocol.wire import encode
from jostle_relay._core.model.channel import Channel
from jostle_relay._core.model.room import Recovery, Room
from jostle_relay._core.model.state import Member

# Longer than a tab waits between its tries to reconnect. Raising it keeps the order for slower
# tabs, and holds up the others for longer when someone never returns.
WAIT_SECONDS = 5.0
_NEVER_HELD = (m.Ping, m.Probe, m.Echo, m.Leave, m.Hello)


def stored(room: Room, serials: Iterable[tuple[int, int]]) -> None:
    """A checkpoint has been written, with each member's actions up to a serial."""
    for id, serial in serials:
        if (member := room.members.get(id)) and member.link and serial > member.stored:
            member.stored = serial
            member.link.push(encode(m.Stored(serial)))


def holds(room: Room, recovery: Recovery, member: Member, message: m.Upward) -> bool:
    if isinstance(message, m.Ping):  # A tab sends everything again before its first heartbeat.
        recovery.awaited.discard(member.id)
    if recovery.replaying or not member.link or isinstance(message, _NEVER_HELD):
        return False
    held = recovery.held.get(member.link)
    if isinstance(message, m.Do) and message.again:
        held = recovery.held.setdefault(member.link, [])
        # Dated now, or the others would take its age for the network's delay.
        tick, message = min(message.tick, room.tick), replace(message, tick=room.tick)
    elif held:
        tick = room.tick
    else:
        return False
    held.append((max(tick, held[-1][0]) if held else tick, message))
    return True


def is_over(room: Room, recovery: Recovery) -> bool:
    return room.now >= recovery.until or recovery.awaited.isdisjoint(room.members)


def replay(room: Room, recovery: Recovery) -> list[tuple[Channel, m.Upward]]:
    """What has waited, in order. Every tab is then given the room as it has turned out."""
    held = [(tick, link, each) for link, queue in recovery.held.items() for tick, each in queue]
    recovery.replaying = True
    if held:
        for key, player in recovery.hits.items():
            room.referee.hits.note(key, player, room.now)
        for member in room.members.values():
            if member.link:
                member.link.fall_behind()
    return [(link, message) for _, link, message in sorted(held, key=itemgetter(0))]
