"""Who a tab is: the person that its token or its browser stands for, and whether they may come in.

A person has one `secret` in all of a group's rooms. A tab proves it by the resume token whose hash
is their `ticket`. A tab with no such token is known by its browser's key, and takes the place of a
person of that browser whose own tab has closed.
"""

import hashlib
from collections.abc import Iterator
from itertools import count

from jostle._protocol import messages as m
from jostle._protocol.codes import clean_name
from jostle_relay._core.model.errors import RefusalError
from jostle_relay._core.model.room import Group, Room
from jostle_relay._core.model.state import Member

REMOVED = m.Refused("removed", "You were removed from this room.", True)
# A tab that is silent for this long is taken to be closed, as a phone's is once it is put away.
# Lowering it lets a second tab take the player of one that is only busy.
_CLOSED_SECONDS = 5.0


def digest(token: str) -> bytes:
    """What the relay keeps of a resume token or a browser's key."""
    return hashlib.sha256(token.encode()).digest() if token else b""


def everyone(group: Group) -> Iterator[tuple[Room, Member]]:
    """Each person once for each game that they have played, whether or not they are still in it."""
    for room in group.rooms.values():
        for member in (*room.members.values(), *room.admission.departed.values()):
            if member.secret not in group.banned and not member.computer:
                yield room, member


def knows(group: Group, hello: m.Hello) -> bool:
    """Whether this tab, or another of its browser, was let into any of the group's games."""
    proofs = {digest(hello.resume), digest(hello.browser)} - {b""}
    return any(not proofs.isdisjoint((each.ticket, each.browser)) for _, each in everyone(group))


def check_removal(group: Group, hello: m.Hello) -> None:
    """Another player of the same browser stays, but cannot come back from a new tab."""
    marks = digest(hello.resume), digest(hello.browser)
    if not group.banned.isdisjoint(marks) and not _by_token(group, hello):
        raise RefusalError(REMOVED.code, REMOVED.message, fatal=True)


def check_lock(group: Group, hello: m.Hello) -> None:
    if group.locked and not knows(group, hello):
        raise RefusalError("room_locked", "This room is locked.", fatal=True)


def identify(group: Group, hello: m.Hello, now: float) -> Member | None:
    """The person, as any one of the group's games knows them. `now` is by the hub's clock."""
    return _by_token(group, hello) or _by_browser(group, hello, now)


def _by_token(group: Group, hello: m.Hello) -> Member | None:
    ticket = digest(hello.resume)
    return next((each for _, each in everyone(group) if each.ticket == ticket), None)


def _by_browser(group: Group, hello: m.Hello, now: float) -> Member | None:
    """The creator if they are one of several, else whoever was heard from last."""
    browser = digest(hello.browser)
    places = [
        (each, room.origin + each.heard)
        for room, each in everyone(group)
        if browser and each.browser == browser
    ]
    busy = {each.secret for each, heard in places if each.link and now - heard < _CLOSED_SECONDS}
    # A link for watching must not lead to a seat.
    busy |= {each.secret for each, _ in places if hello.spectate and each.seat is not None}
    free = [(each, heard) for each, heard in places if each.secret not in busy]
    free.sort(key=lambda place: (place[0].secret == group.creator, place[1]))
    return free[-1][0] if free else None


def records(group: Group, secret: bytes) -> list[tuple[Room, Member]]:
    return [(room, each) for room, each in everyone(group) if each.secret == secret]


def first_name(group: Group, hello: m.Hello, id: int) -> str:
    taken = {each.name for _, each in everyone(group)}
    defaults = (f"Player {number}" for number in count(id))
    return clean_name(hello.name) or next(name for name in defaults if name not in taken)


def ban(group: Group, secret: bytes) -> None:
    """A creator who removes a second tab of their own browser must still get back in."""
    own = {each.browser for _, each in records(group, group.creator) if each.secret != secret}
    for _, each in records(group, secret):
        group.banned |= {each.secret, each.ticket} | ({each.browser} - own - {b""})


def handle_of(secret: bytes) -> int:
    """Stands for a player's id where someone is in another game, which has ids of its own."""
    return -1 - int.from_bytes(secret[:6])
