"""Joining, resuming, going silent and leaving."""

from dataclasses import replace
from hashlib import sha256
from math import inf

from jostle._protocol import actions as a
from jostle._protocol import messages as m
from jostle._protocol.codes import clean_name
from jostle._protocol.records import BLOCK

from . import bodies, flushing, referee, sight, tokens
from .deed import Deed, check_size, merged
from .link import Link, RefusalError
from .state import Member, Room

DEPARTED_KEPT = 256
_MAX_ROUND_TRIP_SECONDS = 2.0


def admit(room: Room, link: Link, hello: m.Hello) -> Member:
    secret = _hash(hello.resume)
    if secret in room.banned:
        raise RefusalError("removed", "You were removed from this room.", fatal=True)
    member = next((other for other in room.members.values() if other.secret == secret), None)
    arriving = member is None
    if member is None:
        member = _seat(room, link, hello, room.departed.get(secret))
    elif member.link:
        _unplug(member, m.Refused("replaced", "You are now playing in another tab.", True))
    if not hello.returning:
        member.acknowledge(member.mail_start + len(member.mail))
    link.room, link.member, member.link = room, member, link
    member.hidden, member.heard, member.leaves_at = hello.hidden, room.now, inf
    member.live, member.neutral = True, hello.neutral and member.seat is None
    link.fall_behind()
    room.announce(member.presence())
    if arriving:
        bodies.add_avatar(room, member)
        sight.refresh_all(room, [member])
        room.reconsider = True
    reassign(room)
    return member


def _hash(token: str) -> bytes:
    return sha256(token.encode()).digest()


def _seat(room: Room, link: Link, hello: m.Hello, member: Member | None) -> Member:
    if member is None and room.settings.locked and room.members:
        raise RefusalError("room_locked", "This room is locked.", fatal=True)
    seat = None if hello.spectate else _free_seat(room, member)
    watching = sum(other.seat is None for other in room.members.values())
    if len(room.members) >= room.limits.players_per_room or (
        watching >= room.level.spectators if hello.spectate else seat is None
    ):
        raise RefusalError("room_full", "This room is full.", fatal=True)
    if member:
        del room.departed[member.secret]
        member.seat = seat
    else:
        # Behind any lock that is still on, nobody is left to take it off.
        room.settings = replace(room.settings, locked=False)
        room.last_player += 1
        link.resume = room.random.randbytes(16).hex()
        name = clean_name(hello.name) or f"Player {room.last_player}"
        member = Member(room.last_player, name, seat, _hash(link.resume))
    room.members[member.id] = member
    if room.settings.creator not in room.members:
        _configure(room, replace(room.settings, creator=member.id))
    return member


def _free_seat(room: Room, returning: Member | None) -> int | None:
    """A returning player's own seat, else the lowest that nobody is likely to come back for."""
    taken = {member.seat for member in room.members.values()}
    seats = range(min(room.level.seats, room.limits.players_per_room))
    free = [seat for seat in seats if seat not in taken]
    if returning and returning.seat in free:
        return returning.seat
    recently = room.now - room.limits.seat_seconds
    warm = {member.seat for member in room.departed.values() if member.leaves_at > recently}
    return min(free, key=lambda seat: seat in warm, default=None)


def _unplug(member: Member, refused: m.Refused | None = None) -> None:
    if link := member.link:
        link.member = member.link = None
        link.close(refused)


def reassign(room: Room) -> None:
    tokens.rebalance(room)
    tokens.settle(room)
    referee.appoint(room)
    referee.dispatch(room)


def set_live(room: Room, member: Member, live: bool) -> None:
    if member.live != live:
        member.live = live
        # A frozen tab is sent nothing, and starts from the room as it is when it wakes.
        if member.link:
            member.link.fall_behind()
        room.announce(member.presence())
        reassign(room)


def ping(room: Room, member: Member, ping: m.Ping) -> None:
    member.round_trip = min(max(ping.round_trip_ms / 1000, 0), _MAX_ROUND_TRIP_SECONDS)
    member.acknowledge(ping.mail)
    flushing.answer(room, member, ping)
    if ping.hidden != member.hidden:
        member.hidden = ping.hidden
        reassign(room)


def disconnect(room: Room, member: Member, grace: float, refused: m.Refused | None = None) -> None:
    _unplug(member, refused)
    member.leaves_at = room.now + grace
    set_live(room, member, False)


def leave(room: Room, member: Member, refused: m.Refused | None = None) -> None:
    _unplug(member, refused)
    member.live = False
    del room.members[member.id]
    sight.forget_member(member)
    room.reconsider = True
    for body in list(room.bodies.values()):
        if body.number // BLOCK == member.id and (body.is_avatar or not body.outlives_spawner):
            bodies.remove(room, body, m.Gone(body.number))
            member.last_avatar = body if body.is_avatar else member.last_avatar
    reassign(room)
    room.announce(m.Left(member.id))
    if room.settings.creator == member.id and room.members:
        _configure(room, replace(room.settings, creator=min(room.members)))
    room.empty_since = room.now


def watch(room: Room) -> None:
    """Act on those who have not been heard from."""
    for member in list(room.members.values()):
        silence = room.now - member.heard
        if room.now >= member.leaves_at:
            leave(room, member)
            member.acknowledge(member.mail_start + len(member.mail))
            room.departed[member.secret] = member
            if len(room.departed) > DEPARTED_KEPT:
                del room.departed[next(iter(room.departed))]
        elif member.link and silence > room.limits.frozen_seconds:
            disconnect(room, member, 0)
        elif member.live and silence > room.limits.silent_seconds:
            set_live(room, member, False)


def rename(deed: Deed, rename: a.Rename) -> None:
    deed.member.name = clean_name(rename.name) or deed.member.name
    deed.room.reconsider = True
    deed.room.announce(deed.member.presence())


def set_properties(deed: Deed, change: a.SetProperties) -> None:
    check_size(change.properties, a.MAX_PAYLOAD_BYTES, "A player's properties")
    if change.player != deed.member.id and not deed.by_rule:
        raise RefusalError("not_referee", "Only a rule may change another player's properties.")
    if member := deed.room.members.get(change.player):
        member.properties = merged(member.properties, change.properties, "A player's properties")
        sight.refresh_custom(deed.room)
        deed.room.announce(member.presence())


def _require_creator(deed: Deed) -> None:
    if deed.member.id != deed.room.settings.creator and not deed.by_rule:
        raise RefusalError("not_creator", "Only the room's creator can do that.")


def configure(deed: Deed, change: a.Configure) -> None:
    _require_creator(deed)
    old = deed.room.settings
    locked = old.locked if change.locked is None else change.locked
    listed = old.listed if change.listed is None else change.listed
    _configure(deed.room, m.Settings(old.creator, locked, listed))


def _configure(room: Room, settings: m.Settings) -> None:
    room.settings = settings
    room.announce(settings)


def remove(deed: Deed, remove: a.Remove) -> None:
    _require_creator(deed)
    if member := deed.room.members.get(remove.player):
        deed.room.banned.add(member.secret)
        leave(deed.room, member, m.Refused("removed", "You were removed from this room.", True))
