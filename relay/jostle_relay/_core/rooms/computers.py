"""Computer players: members whose clients run in the referee's tab, and speak through its link.

Invariants, which `settle` restores:
- While a person is in the room, and only then, computers fill the seats that the level asks for.
- A computer's tunnel runs through its host's present link, and its host is the referee.
"""

from math import inf

from jostle._protocol import messages as m
from jostle._protocol.level import MAX_COMPUTERS
from jostle._protocol.wire import encode
from jostle_relay._core.interest import observers
from jostle_relay._core.model.link import Link, Tunnel
from jostle_relay._core.model.room import Room
from jostle_relay._core.model.state import Member

from . import bodies, members


def settle(room: Room) -> None:
    people = room.people
    seats = min(room.level.computers, room.level.seats, room.limits.players_per_room, MAX_COMPUTERS)
    playing = sum(person.seat is not None for person in people)
    wanted = max(0, seats - playing) if any(not person.neutral for person in people) else 0
    for computer in sorted(room.computers, key=lambda each: each.seat or 0)[wanted:]:
        members.leave(room, computer)
    for _ in range(wanted - len(room.computers)):
        _add(room)
    host = room.members.get(room.referee.token.player)
    for computer in room.computers:
        tunnel = computer.link
        if isinstance(tunnel, Tunnel) and not (host and tunnel.carrier is host.link):
            members.disconnect(room, computer, inf)
        if computer.host is not host:
            computer.host = host
            observers.refresh_all(room, [computer])
            room.announce(computer.presence())


def _add(room: Room) -> None:
    """A seat's computer is always the same player, so what a game keeps by id lasts."""
    taken = {member.seat for member in room.members.values()}
    seat = min(set(range(len(taken) + 1)) - taken)
    secret = b"computer %d" % seat
    if not (computer := room.admission.departed.pop(secret, None)):
        id = room.admission.last_player = room.admission.last_player + 1
        computer = Member(id, f"Computer {seat + 1}", seat, secret, computer=True)
    computer.host, computer.leaves_at = room.members.get(room.referee.token.player), inf
    room.members[computer.id] = computer
    room.announce(computer.presence())
    bodies.add_avatar(room, computer)
    observers.refresh_all(room, [computer])
    room.interest.reconsider = True
    members.reassign(room)


def tunnel_for(room: Room, link: Link, player: int, message: m.Upward) -> Tunnel | None:
    """The link that a carried message counts as coming from. A Hello opens a new one."""
    computer = room.members.get(player)
    if not (computer and computer.computer):
        return None
    if isinstance(message, m.Hello) and computer.host is link.member:
        tunnel = link.tunnels[player] = Tunnel(link, room.origin + room.now)
        tunnel.first_state = message.first_state
        members.plug(room, computer, tunnel, message)
        members.reassign(room)
        return tunnel
    if (found := link.tunnels.get(player)) and not found.closed:
        return found
    link.send(encode(m.Carried(player, b"")))
    return None
