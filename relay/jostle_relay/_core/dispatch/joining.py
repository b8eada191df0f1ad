"""Answering a Hello: finding its room, adopting one from its game's former id, or founding one."""

import hmac
from collections.abc import Mapping
from random import Random
from typing import Protocol

from jostle._protocol import messages as m
from jostle._protocol.wire import encode
from jostle_relay._core.model.custom_rules import CustomRule
from jostle_relay._core.model.errors import RefusalError
from jostle_relay._core.model.limits import Limits
from jostle_relay._core.model.link import Link
from jostle_relay._core.model.room import Group, Room
from jostle_relay._core.persistence import checkpoints
from jostle_relay._core.rooms import admission, computers, groups, levels, members, people, rounds

from . import versions

_EXPIRED = "This room had expired, so it has started afresh."
_ANOTHER_VERSION = (
    "This room is playing another version of the game. Reload every tab in it, or start a new room."
)


class Host(Protocol):
    rooms: dict[tuple[str, str], Room]
    adopted: dict[tuple[str, str], tuple[str, str]]
    limits: Limits
    random: Random
    custom_rules: Mapping[str, CustomRule]
    operator_token: str


def admit(host: Host, group: Group | None, link: Link, hello: m.Hello, now: float) -> None:
    """Put the link in a room, or ask its tab to read a sample first. Raises `RefusalError`."""
    link.first_state = hello.first_state
    levels.check(hello.level, host.limits)
    _check_operator(host, hello)
    try:
        if link.key not in host.rooms and _adopt(host, group, link, hello):
            group = host.rooms[link.key].group
        expired = hello.returning or hello.been_here
        if group:
            _check_door(group, link, hello)
            expired = expired and not people.knows(group, hello)
        room, news = _room_for(host, group, link, hello, now)
    except versions.UnreadError as unread:
        link.send(encode(unread.sample))
        return
    room.now = now - room.origin
    member = members.admit(room, link, hello)
    member.news = news or (_EXPIRED if expired else member.news)
    checkpoints.resume(member, hello)
    computers.settle(room)
    host.rooms[link.key] = room


def _check_operator(host: Host, hello: m.Hello) -> None:
    token = host.operator_token.encode()
    if hello.neutral and not (token and hmac.compare_digest(token, hello.token.encode())):
        text = "A neutral referee needs the token that the relay has as its --status-token."
        raise RefusalError("not_operator", text, fatal=True)


def _check_door(group: Group, link: Link, hello: m.Hello) -> None:
    people.check_removal(group, hello)
    admission.check_password(group, link, hello)
    people.check_lock(group, hello)


def _adopt(host: Host, group: Group | None, link: Link, hello: m.Hello) -> bool:
    """Several games may have had one former id, so its room goes to the one that can read it."""
    for key in link.former_keys:
        room = host.rooms.get(key)
        if not room or (len(room.group.rooms) > 1 and room.group is not group):
            continue
        if not (alike := versions.with_level(room, hello.level)):
            continue
        _check_door(room.group, link, hello)
        if _is_played(room):
            raise RefusalError("game_changed", _ANOTHER_VERSION, fatal=True)
        if not any(versions.reads(each, hello) for each in alike):
            continue
        host.rooms[link.key] = host.rooms.pop(key)
        host.adopted[key] = link.key
        room.group.rooms[link.key[0]] = room.group.rooms.pop(key[0])
        if group and group is not room.group:
            groups.reunite(room, link.key[0], group)
        return True
    return False


def _room_for(
    host: Host, group: Group | None, link: Link, hello: m.Hello, now: float
) -> tuple[Room, str]:
    """Also what to tell the player of how it came to be there."""
    if not (old := host.rooms.get(link.key)):
        check_space(host, link.address)
        former = filter(None, map(host.rooms.get, link.former_keys))
        was_there = any(people.knows(room.group, hello) for room in former)
        news = versions.afresh(host.limits.keep_seconds) if was_there else ""
        return _found(host, group, link, hello, now), news
    if versions.is_same(old, hello) and old.first_level == hello.level:
        return old, ""
    # A tab that is only reconnecting has the older game, and must not keep the newer out.
    if hello.returning or _is_played(old):
        _check_same(old, hello)
        return old, ""
    old.now = now - old.origin
    room = versions.room_for(old, link.key[0], hello, now) or _found(host, group, link, hello, now)
    versions.take_over(room, hello)
    news = "" if room is old else versions.succeed(old, room, now)
    room.group = old.group
    host.rooms[link.key] = room.group.rooms[link.key[0]] = room
    return room, news


def _is_played(room: Room) -> bool:
    return any(member.link for member in room.people)


def _found(host: Host, group: Group | None, link: Link, hello: m.Hello, now: float) -> Room:
    room = Room(hello.fingerprint, hello.level, host.limits, host.random, now)
    room.first_state, room.admission.founder = hello.first_state, link.address
    room.group = group or Group(admission.choose_password(link, hello, host.random))
    room.interest.custom_rules = host.custom_rules
    if (opening := hello.opening) and opening.layout:
        rounds.check_reset(room, opening)
        room.level, room.level_name = opening.layout, opening.level
    rounds.start(room)
    return room


def check_space(host: Host, address: str) -> None:
    """Raises unless the relay can take one more room from this address."""
    if len(host.rooms) >= host.limits.rooms:
        text = "This relay has all the rooms that it can take. Try again later."
        raise RefusalError("relay_full", text, fatal=True)
    rooms = host.rooms.values() if address else ()
    if sum(room.admission.founder == address for room in rooms) >= host.limits.rooms_per_address:
        text = "Too many rooms have been opened from your network. Join one, or wait a while."
        raise RefusalError("too_many_rooms", text, fatal=True)


def _check_same(room: Room, hello: m.Hello) -> None:
    if hello.fingerprint != room.fingerprint:
        raise RefusalError("game_changed", _ANOTHER_VERSION, fatal=True)
    difference = levels.difference(room.first_level, hello.level)
    if difference or not levels.same_settings(room.first_level, hello.level):
        text = (
            f"This tab's set-up differs from the room's: "
            f"{difference[:600] or 'its Game settings differ'}. "
            "@game.setup must build the same level in every tab: draw on the random module, not "
            "on the clock or room.storage, and add in a rule what varies."
        )
        raise RefusalError("setup_differs", text, fatal=True)
