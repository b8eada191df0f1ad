"""Answering a Hello: finding its room, founding it, or replacing it for an edited game."""

from collections.abc import Mapping
from random import Random
from typing import Protocol

from jostle._protocol import messages as m
from jostle_relay._core.model.custom_rules import CustomRule
from jostle_relay._core.model.errors import RefusalError
from jostle_relay._core.model.limits import Limits
from jostle_relay._core.model.link import Link
from jostle_relay._core.model.room import Group, Room
from jostle_relay._core.model.state import Member
from jostle_relay._core.persistence import checkpoints
from jostle_relay._core.rooms import admission, levels, members, rounds


class Host(Protocol):
    rooms: dict[tuple[str, str], Room]
    limits: Limits
    random: Random
    custom_rules: Mapping[str, CustomRule]


def admit(host: Host, group: Group | None, link: Link, hello: m.Hello, now: float) -> Room:
    """The room that the link is now in, which may be new. Raises `RefusalError`."""
    link.first_state = hello.first_state
    levels.check(hello.level, host.limits)
    room = old = host.rooms.get(link.key)
    if group:
        admission.check_password(group, link, hello)
    if room is None:
        check_space(host, link.address)
    elif refusal := _mismatch(room, hello):
        # A tab that is only reconnecting has the older game, and must not wipe the newer.
        if hello.returning or any(member.link for member in room.members.values()):
            raise refusal
        room = None
    if room is None:
        room = Room(hello.fingerprint, hello.level, host.limits, host.random, now)
        room.admission.founder = old.admission.founder if old else link.address
        room.group = group or Group(admission.choose_password(link, hello, host.random))
        room.interest.custom_rules = host.custom_rules
        if old:
            _carry_over(old, room)
        rounds.start(room)
    room.now = now - room.origin
    checkpoints.resume(members.admit(room, link, hello), hello)
    return room


def _carry_over(old: Room, new: Room) -> None:
    """An edited game starts afresh, but knows its people, or the lock would keep them out."""
    new.admission.last_player = old.admission.last_player
    people = [*old.admission.departed.values(), *old.members.values()]
    for each in people[-members.DEPARTED_KEPT :]:
        left = old.origin + min(each.leaves_at, old.now) - new.origin
        known = Member(each.id, each.name, each.seat, each.secret, leaves_at=left)
        new.admission.departed[each.secret] = known


def check_space(host: Host, address: str) -> None:
    """Raises unless the relay can take one more room from this address."""
    if len(host.rooms) >= host.limits.rooms:
        text = "This relay has all the rooms that it can take. Try again later."
        raise RefusalError("relay_full", text, fatal=True)
    rooms = host.rooms.values() if address else ()
    if sum(room.admission.founder == address for room in rooms) >= host.limits.rooms_per_address:
        text = "Too many rooms have been opened from your network. Join one, or wait a while."
        raise RefusalError("too_many_rooms", text, fatal=True)


def _mismatch(room: Room, hello: m.Hello) -> RefusalError | None:
    if hello.fingerprint != room.fingerprint:
        text = (
            "This room is playing another version of the game. "
            "Reload every tab in it, or start a new room."
        )
        return RefusalError("game_changed", text, fatal=True)
    if difference := levels.difference(room.first_level, hello.level):
        text = (
            f"This tab's set-up differs from the room's: {difference[:600]}. "
            "@game.setup must build the same level in every tab: use random.Random(1), not the "
            "random module, and room.spawn for what varies."
        )
        return RefusalError("setup_differs", text, fatal=True)
    return None
