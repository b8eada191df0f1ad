"""What becomes of a room when another version of its game comes to it.

A version that can read the room takes it over. For any other, the room goes on a shelf until it
expires, and comes back with a version that can read it. Its people and its lock stay in place.
"""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil

from jostle._protocol import messages as m
from jostle._protocol.actions import PLAIN_BODY
from jostle._protocol.budget import Budget
from jostle._protocol.level import Level
from jostle_relay._core.interest import observers
from jostle_relay._core.model.errors import RefusalError
from jostle_relay._core.model.room import Room, Shelved
from jostle_relay._core.model.state import Member
from jostle_relay._core.persistence import checkpoints
from jostle_relay._core.persistence.format import StoredRoom
from jostle_relay._core.rooms import bodies, levels, members, platforms, referee, rounds

MOST_SHELVED = 64
_BACK = "This room is back as it was left in this version of the game."


class UnreadError(Exception):
    """Only the tab can tell whether its game reads a room, so it must be asked."""

    def __init__(self, sample: m.Sample) -> None:
        self.sample = sample


def is_same(room: Room, hello: m.Hello) -> bool:
    return room.fingerprint == hello.fingerprint and not levels.difference(
        room.first_level, hello.level
    )


def with_level(room: Room, level: Level) -> list[StoredRoom]:
    """The versions of a room, itself and those on its shelf, that could go on in a level."""
    shelved = (checkpoints.decode(each.checkpoint) for each in room.shelf)
    found = [checkpoints.capture(room, 0), *shelved]
    return [each for each in found if levels.carries_on(each.first_level or each.level, level)]


def reads(stored: StoredRoom, hello: m.Hello) -> bool:
    """Raises `UnreadError`."""
    first = stored.first_level or stored.level
    if stored.fingerprint == hello.fingerprint and not levels.difference(first, hello.level):
        return True
    if not levels.carries_on(first, hello.level):
        return False
    if not {body.prefab for body in stored.bodies} <= {"", PLAIN_BODY, *hello.prefabs}:
        return False
    if stored.state is None and not stored.level_name:
        return True
    if not (reading := _reading(stored.id, hello)):
        raise UnreadError(
            m.Sample(
                stored.id, stored.state, stored.level_name, stored.first_state, stored.level.seed
            )
        )
    if not (reading.readable and stored.level_name):
        return reading.readable
    return bool(reading.layout and levels.carries_on(stored.level, reading.layout))


def _reading(room: int, hello: m.Hello) -> m.Reading | None:
    return next((each for each in hello.readings if each.room == room), None)


def room_for(old: Room, game: str, hello: m.Hello, now: float) -> Room | None:
    """The room as this very version left it, else the latest that it can read.

    Raises `UnreadError`.
    """
    old.shelf = [each for each in old.shelf if now - each.since < old.limits.keep_seconds]
    for stored, since in _unpacked(old, hello, own=True):
        if reads(stored, hello):
            return _take_down(old, game, stored, since, now)
    if is_same(old, hello) or reads(checkpoints.capture(old, 0), hello):
        return old
    for stored, since in _unpacked(old, hello, own=False):
        if reads(stored, hello):
            return _take_down(old, game, stored, since, now)
    return None


def _unpacked(room: Room, hello: m.Hello, *, own: bool) -> Iterator[tuple[StoredRoom, float]]:
    for each in reversed(room.shelf):
        if (each.fingerprint == hello.fingerprint) == own:
            yield checkpoints.decode(each.checkpoint), each.since


def _take_down(old: Room, game: str, stored: StoredRoom, since: float, now: float) -> Room:
    rules, unix_time = old.interest.custom_rules, stored.saved + now - since
    room = checkpoints.restore(game, stored, old.limits, old.random, rules, now, unix_time)
    members.clear_out(room, stored.time)
    return room


def take_over(room: Room, hello: m.Hello) -> None:
    """The room goes on under this version's settings, and gains the bodies that it adds.

    Raises `RefusalError`, with the room as it was.
    """
    old, level, name = room.level, hello.level, room.level_name
    if name:
        reading = _reading(room.id, hello)
        layout = old
        if reading and reading.layout and not is_same(room, hello):
            name, layout = reading.level or name, reading.layout
        level = replace(level, bodies=layout.bodies, scenery=layout.scenery, seed=old.seed)
    levels.check(level, room.limits)
    rounds.check_rules(room, level)
    room.fingerprint, room.first_state = hello.fingerprint, hello.first_state
    room.first_level, room.level, room.level_name = hello.level, level, name
    bodies.add_listed(room, len(old.bodies), room.top_epoch)
    platforms.add_listed(room, len(old.bodies))
    observers.refresh_all(room)
    room.replication.budget = Budget(level.bandwidth, room.now)
    if level.periodic != old.periodic:
        referee.restart_periodic(room)
    if level.seats < old.seats:
        members.clear_out(room, room.now)


def succeed(old: Room, new: Room, now: float) -> str:
    """Shelve `old`, and let `new` know its people. Returns what they must be told.

    Raises `RefusalError`, with `old` as it was.
    """
    idle = 0 if old.members else old.now - old.admission.empty_since
    stored = replace(checkpoints.capture(old, 0), shelf=(), time=old.now - idle)
    shelf = [each for each in old.shelf if each.id != new.id]
    shelf.append(Shelved(old.id, old.fingerprint, now - idle, checkpoints.encode(stored)))
    size = sum(len(each.checkpoint) for each in shelf)
    if len(shelf) > MOST_SHELVED or size > 2 * old.limits.bytes_per_room:
        text = "This room holds all the versions of its game that it can. Start a new room."
        raise RefusalError("too_many_versions", text, fatal=True)
    news = _BACK if new.incarnation else afresh(old.limits.keep_seconds - idle)
    new.shelf, new.admission.founder = shelf, old.admission.founder
    new.admission.last_player = old.admission.last_player
    known, new.admission.departed = new.admission.departed, {}
    everyone = [*old.admission.departed.values(), *old.members.values()]
    people = [each for each in everyone if not each.computer]
    for each in people[-members.DEPARTED_KEPT :]:
        member = known.get(each.secret) or Member(each.id, each.name, each.seat, each.secret)
        member.name, member.ticket, member.browser = each.name, each.ticket, each.browser
        member.news = news
        new.admission.departed[each.secret] = member
    return news


def afresh(seconds: float) -> str:
    span = f"{round(seconds / 3600)} hours" if seconds > 5400 else f"{ceil(seconds / 60)} min"
    return (
        "The game has changed, so this room starts afresh. "
        f"The earlier one is kept for {span}, and comes back with its version of the game."
    )
