"""Joining, resuming, going silent and leaving."""

from math import inf

from jostle._protocol import actions as a
from jostle._protocol import ids
from jostle._protocol import messages as m
from jostle._protocol.codes import clean_name
from jostle_relay._core import authority
from jostle_relay._core.interest import observers
from jostle_relay._core.model.context import Context, check_size, merged
from jostle_relay._core.model.errors import RefusalError
from jostle_relay._core.model.link import Link
from jostle_relay._core.model.room import Room
from jostle_relay._core.model.state import Member
from jostle_relay._core.replication import batching

from . import bodies, changes, groups, people, referee

DEPARTED_KEPT = 256
_MAX_ROUND_TRIP_SECONDS = 2.0
# A silent tab is sent the room's news for this long, so that it has the present when it wakes.
# Raising it does that for longer freezes, and gives such a tab more to read.
_STREAMING_SECONDS = 5.0
# A line counts as poor for this long after it held bodies back. Raising it flickers less.
_POOR_SECONDS = 10.0
_REPLACED = m.Refused("replaced", "You are now playing in another tab.", True)


def admit(room: Room, link: Link, hello: m.Hello) -> Member:
    """For a tab that may come in."""
    group = room.group
    person = people.identify(group, hello, room.origin + room.now)
    if not (person and person.ticket == people.digest(hello.resume)):
        link.resume = room.random.randbytes(16).hex()
    ticket = people.digest(link.resume or hello.resume)
    secret = person.secret if person else ticket
    member = next((other for other in room.members.values() if other.secret == secret), None)
    arriving = member is None
    if member is None:
        member = _seat(room, hello, secret, person)
    elif member.link:
        _unplug(member, _REPLACED)
    group.rooms[link.key[0]] = room
    for _, each in people.records(group, secret):
        each.ticket, each.browser = ticket, people.digest(hello.browser) or each.browser
    if member.seat is None and not hello.spectate and not hello.returning:
        # A spectator asks for a seat by joining again. If there is none, they go on watching.
        member.seat = _free_seat(room, None)
        arriving = arriving or member.seat is not None
    for computer in room.computers:
        if computer.seat == member.seat:
            leave(room, computer)
    plug(room, member, link, hello)
    groups.arrive(room, member, newcomer=person is None)
    if arriving:
        bodies.add_avatar(room, member)
        observers.refresh_all(room, [member])
        room.interest.reconsider = True
    reassign(room)
    return member


def plug(room: Room, member: Member, link: Link, hello: m.Hello) -> None:
    _unplug(member)
    if not hello.returning:
        changes.let_go(room, member)
        member.acknowledge(member.mail_start + len(member.mail))
    link.plug(room, member)
    member.hidden, member.heard, member.leaves_at = hello.hidden, room.now, inf
    member.live, member.neutral = True, hello.neutral and member.seat is None
    link.fall_behind()
    room.announce(member.presence())


def _seat(room: Room, hello: m.Hello, secret: bytes, person: Member | None) -> Member:
    """`person` is someone whom the group knows, from this game or another."""
    member = room.admission.departed.get(secret)
    seat = _free_seat(room, member)
    was_watching = member is not None and member.seat is None
    spectate = hello.spectate or (was_watching and (hello.returning or seat is None))
    seat = None if spectate else seat
    watching = sum(other.seat is None for other in room.members.values())
    if len(room.people) >= room.limits.players_per_room or (
        watching >= room.level.spectators if spectate else seat is None
    ):
        raise RefusalError("room_full", "This room is full.", fatal=True)
    if member:
        del room.admission.departed[member.secret]
        member.seat = seat
    else:
        id = room.admission.last_player = room.admission.last_player + 1
        name = person.name if person else people.first_name(room.group, hello, id)
        member = Member(id, name, seat, secret)
    room.members[member.id] = member
    return member


def _free_seat(room: Room, returning: Member | None) -> int | None:
    """A returning player's own seat, else the lowest that no person has."""
    taken = {member.seat for member in room.people}
    seats = range(min(room.level.seats, room.limits.players_per_room))
    free = [seat for seat in seats if seat not in taken]
    if returning and returning.seat in free:
        return returning.seat
    return min(free, default=None)


def _unplug(member: Member, refused: m.Refused | None = None) -> None:
    if link := member.link:
        member.link = None
        link.close(refused)


def reassign(room: Room) -> None:
    authority.rebalance(room)
    authority.settle(room)
    referee.appoint(room)
    referee.dispatch(room)


def set_live(room: Room, member: Member, live: bool) -> None:
    if member.live != live:
        member.live = live
        # What it did while it was out of touch may be void, so it starts from the room as it is.
        if member.link and live:
            member.link.fall_behind()
        room.announce(member.presence())
        reassign(room)


def ping(room: Room, member: Member, ping: m.Ping) -> None:
    member.round_trip = min(max(ping.round_trip_ms / 1000, 0), _MAX_ROUND_TRIP_SECONDS)
    member.acknowledge(ping.mail)
    batching.answer(room, member, ping)
    if member.link and ping.round_trip_ms:
        member.link.flow.excuse(busy=ping.hidden and not ping.poor)
        member.link.flow.heartbeat(member.round_trip, room.origin + room.now)
    if member.link and ping.thin_bits_per_second:
        # Its bodies are about to go to another tab, and to come back down this line.
        member.link.flow.suspect(ping.thin_bits_per_second)
        room.replication.probed[member] = None
    rationed = room.now - member.rationed_at < _POOR_SECONDS and not ping.hidden
    if (poor := ping.poor or rationed) != member.poor:
        member.poor = poor
        room.announce(member.presence())
    if ping.hidden != member.hidden:
        member.hidden = ping.hidden
        reassign(room)


def disconnect(room: Room, member: Member, grace: float, refused: m.Refused | None = None) -> None:
    _unplug(member, refused)
    member.leaves_at = room.now + grace
    set_live(room, member, False)


def leave(room: Room, member: Member, refused: m.Refused | None = None) -> None:
    """The room remembers them, unless it has put them out with a refusal."""
    _unplug(member, refused)
    if not refused:
        departed = room.admission.departed
        departed[member.secret] = member
        if len(departed) > DEPARTED_KEPT:
            changes.forget_player(room, departed.pop(next(iter(departed))).id)
    member.live = False
    del room.members[member.id]
    observers.forget_member(member)
    room.interest.reconsider = True
    for body in list(room.bodies.values()):
        if ids.spawner(body.number) == member.id and (body.is_avatar or not body.outlives_spawner):
            bodies.remove(room, body, m.Gone(body.number))
            member.last_avatar = body if body.is_avatar else member.last_avatar
    changes.let_go(room, member)
    if refused:
        changes.forget_player(room, member.id)
    reassign(room)
    room.announce(m.Left(member.id))
    member.acknowledge(member.mail_start + len(member.mail))
    if member.secret == room.group.creator and room.now < member.leaves_at:
        # They did not just drop out, so there is no waiting for them.
        room.group.kept_until = -inf
    groups.settle(room)
    room.admission.empty_since = room.now


def clear_out(room: Room, since: float) -> None:
    """Nobody is about to come back, so nobody keeps a seat."""
    for member in room.members.values():
        member.leaves_at = since
    watch(room)


def watch(room: Room) -> None:
    """Act on those who have not been heard from."""
    for member in list(room.members.values()):
        silence = room.now - member.heard
        if room.now >= member.leaves_at:
            leave(room, member)
        elif member.link and silence > room.limits.frozen_seconds:
            disconnect(room, member, 0)
        elif member.live and silence > room.limits.silent_seconds:
            set_live(room, member, False)
        elif member.link and not member.link.behind and silence > _STREAMING_SECONDS:
            member.link.fall_behind()


def rename(context: Context, rename: a.Rename) -> None:
    name = clean_name(rename.name) or context.member.name
    records = people.records(context.room.group, context.member.secret)
    for room, member in records or [(context.room, context.member)]:
        member.name, room.interest.reconsider = name, True
        if member.id in room.members:
            room.announce(member.presence())
    groups.settle(context.room)


def merged_properties(old: bytes, change: a.SetProperties) -> bytes:
    return merged(old, change.properties, "A player's properties")


def set_properties(context: Context, change: a.SetProperties) -> None:
    check_size(change.properties, a.MAX_PAYLOAD_BYTES, "A player's properties")
    if change.player != context.member.id and not context.by_rule:
        raise RefusalError("not_referee", "Only a rule may change another player's properties.")
    if member := context.room.members.get(change.player):
        member.properties = merged_properties(member.properties, change)
        observers.refresh_custom(context.room)
        context.room.announce(member.presence())


def _require_creator(context: Context) -> None:
    if context.member.id != context.room.admission.settings.creator and not context.by_rule:
        raise RefusalError("not_creator", "Only the room's creator can do that.")


def configure(context: Context, change: a.Configure) -> None:
    _require_creator(context)
    group = context.room.group
    group.locked = group.locked if change.locked is None else change.locked
    group.listed = group.listed if change.listed is None else change.listed
    groups.settle(context.room)


def remove(context: Context, remove: a.Remove) -> None:
    _require_creator(context)
    here = context.room
    named = here.members.get(remove.player)
    places = [
        (room, member)
        for room, member in people.everyone(here.group)
        if (named and member.secret == named.secret)
        or people.handle_of(member.secret) == remove.player
    ]
    if places:
        people.ban(here.group, places[0][1].secret)
    for room, member in places:
        if room is not here:
            room.now = here.origin + here.now - room.origin
        if member.id in room.members:
            leave(room, member, people.REMOVED)
