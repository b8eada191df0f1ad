"""What the people behind one room code share, whichever game each of them is playing.

A `Group` holds the truth about the creator, the lock and the listing. Each room's `Settings` are
a view of it, and only `settle` writes them.
"""

from collections.abc import Iterator
from dataclasses import replace
from math import inf

from jostle._protocol.messages import Elsewhere, Scattered
from jostle_relay._core.model.room import Group, Room
from jostle_relay._core.model.state import Member

from . import people


def places(group: Group, secret: bytes) -> Iterator[tuple[Room, Member]]:
    """Where someone is. Having changed games, they are in both until the first lets them go."""
    for room in group.rooms.values():
        yield from ((room, each) for each in room.members.values() if each.secret == secret)


def find_creator(group: Group) -> tuple[str, str]:
    """The game that the creator is playing and their name there, or two empty strings."""
    found = [
        (room.origin + member.heard, game, member.name)
        for game, room in group.rooms.items()
        for member in room.members.values()
        if member.secret == group.creator
    ]
    return max(found)[1:] if found else ("", "")


def empty_for(group: Group, now: float) -> float:
    """Seconds since anyone was in any of its rooms. They all stay in memory for as long."""
    return min(
        0 if room.members else now - room.origin - room.admission.empty_since
        for room in group.rooms.values()
    )


def arrive(room: Room, member: Member, newcomer: bool) -> None:
    group = room.group
    group.as_of = inf
    if newcomer and sum(len(each.people) for each in group.rooms.values()) == 1:
        # The creator has probably gone for good, and a game may need one to start it.
        group.stand_in = member.secret
    settle(room)


def settle(room: Room) -> None:
    """Pass the creator's role on if that is due, and tell each of the group's rooms what is new."""
    group, now = room.group, room.origin + room.now
    if any(places(group, group.creator)):
        group.stand_in, group.kept_until = b"", inf
    elif not group.creator or now >= group.kept_until:
        group.creator, group.stand_in, group.kept_until = _heir(room), b"", inf
    else:
        group.kept_until = min(group.kept_until, now + room.limits.creator_seconds)
        group.stand_in = group.stand_in and _heir(room)

    playing, name = find_creator(group)
    most = room.limits.players_per_room
    for game, each in group.rooms.items():
        settings = replace(
            each.admission.settings,
            creator=_id_in(each, group.stand_in or group.creator),
            locked=group.locked,
            listed=group.listed,
            creator_game="" if playing == game else playing,
            creator_name="" if playing == game else name,
            has_password=bool(group.password),
            seat_limit=most if most < each.level.seats else 0,
        )
        if settings != each.admission.settings:
            each.admission.settings = settings
            each.announce(settings)
        if (elsewhere := _elsewhere(each)) != each.admission.elsewhere:
            each.admission.elsewhere = elsewhere
            each.announce(Scattered(elsewhere))


def _elsewhere(here: Room) -> tuple[Elsewhere, ...]:
    present = {member.secret for member in here.members.values()}
    found = {
        member.secret: Elsewhere(people.handle_of(member.secret), member.name, game)
        for game, room in here.group.rooms.items()
        for member in room.people
        if member.secret not in present
    }
    return tuple(found.values())


def _heir(room: Room) -> bytes:
    """The stand-in, else whoever joined first. Those who are connected come before the rest."""
    group = room.group
    rooms = sorted(group.rooms.values(), key=lambda each: each is not room)
    present = [one for each in rooms for one in sorted(each.people, key=lambda one: one.id)]
    present.sort(key=lambda member: (member.secret != group.stand_in, member.link is None))
    return present[0].secret if present else b""


def _id_in(room: Room, secret: bytes) -> int:
    """0 for someone who has never played this game."""
    members = (member for member in room.members.values() if member.secret == secret)
    member = next(members, room.admission.departed.get(secret))
    return member.id if member else 0


def reunite(room: Room, game: str, group: Group) -> None:
    """Put a restored room with the others of its code. The latest checkpoint speaks for all.

    Version 1 kept games apart, so their passwords may differ. Such rooms stay apart.
    """
    stored = room.group
    if stored.password != group.password:
        return
    if stored.as_of > group.as_of:
        group.as_of, group.creator, group.kept_until = stored.as_of, stored.creator, inf
        group.locked, group.listed = stored.locked, stored.listed
    group.banned |= stored.banned
    group.rooms[game], room.group = room, group
    settle(room)
