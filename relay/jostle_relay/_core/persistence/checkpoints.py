"""Turning a room into its stored form and back.

`capture` and `restore` touch a live room. `encode` and `decode` share nothing with one, so they
can run in another thread.
"""

import zlib
from collections import deque
from collections.abc import Mapping
from dataclasses import replace
from math import ceil, floor
from random import Random

import msgpack

from jostle._protocol import ids
from jostle._protocol import messages as m
from jostle._protocol.changes import PARENT
from jostle._protocol.records import STEPS_PER_SECOND
from jostle._protocol.schema import MAX_FLOAT, flatten, reader
from jostle._protocol.structure import PartState
from jostle_relay._core.interest import observers, supports
from jostle_relay._core.model import parts
from jostle_relay._core.model.custom_rules import CustomRule
from jostle_relay._core.model.limits import Limits
from jostle_relay._core.model.room import Group, PendingCall, Recovery, Room, Shelved
from jostle_relay._core.model.state import Body, Member, Stream
from jostle_relay._core.rooms import changes, groups, members, pushes, recovery, referee

from . import migrations
from .format import (
    HEADER,
    MAGIC,
    VERSION,
    StoredBody,
    StoredCall,
    StoredMember,
    StoredRoom,
    StoredVersion,
)

# A room may have run on after its checkpoint, and the same checkpoint may be restored twice.
# So counters jump by more than they can have risen in all the time since it was made.
_RISE_PER_SECOND = 1000
_SPARE_SECONDS = 2
# How much time is taken to have passed when the wall clock has been set back.
_UNKNOWN_GAP_SECONDS = 60.0


class DamagedError(ValueError):
    """The bytes are not a checkpoint."""


class NewerError(ValueError):
    """A later version of Jostle wrote this."""


def capture(room: Room, unix_time: float) -> StoredRoom:
    bodies = tuple(map(stored_body, room.bodies.values()))
    return replace(capture_without_bodies(room, unix_time), bodies=bodies)


def capture_without_bodies(room: Room, unix_time: float) -> StoredRoom:
    letters: dict[bytes, int] = {}
    present = tuple(_stored_member(member, letters) for member in room.members.values())
    departed = tuple(_stored_member(member, letters) for member in room.admission.departed.values())
    return StoredRoom(
        saved=unix_time,
        time=room.now,
        id=room.id,
        fingerprint=room.fingerprint,
        level=room.level,
        password=room.group.password,
        round=room.round,
        serial=room.serial,
        top_epoch=room.top_epoch,
        referee_epoch=room.referee.token.epoch,
        last_player=room.admission.last_player,
        settings=room.admission.settings,
        state=room.referee.state,
        members=present,
        departed=departed,
        banned=tuple(sorted(room.group.banned)),
        letters=tuple(letters),
        bodies=(),
        orders=tuple(order for orders in room.orders.values() for order in orders),
        rolls=tuple(room.rolls),
        calls=tuple(map(_stored_call, room.referee.calls.values())),
        counted=tuple(room.referee.counted),
        dealt=room.authority.dealt,
        default_rules=room.interest.default_rules,
        restricted=room.interest.restricted,
        viewpoints=tuple(body.number for body in room.interest.viewpoints),
        creator=room.group.creator,
        level_name=room.level_name,
        first_level=room.first_level if room.level_name else None,
        changes=tuple(room.ledger),
        chat=tuple(room.chat),
        hits=referee.latest_hits(room),
        contacts=tuple(room.structure.contacts),
        first_state=room.first_state,
        shelf=tuple(
            StoredVersion(each.id, each.fingerprint, age, each.checkpoint)
            for each in room.shelf
            if (age := room.origin + room.now - each.since) < room.limits.keep_seconds
        ),
    )


def _stored_member(member: Member, letters: dict[bytes, int]) -> StoredMember:
    return StoredMember(
        member.id,
        member.name,
        member.seat,
        member.secret,
        member.properties,
        member.done,
        member.spawned,
        member.mail_start,
        tuple(letters.setdefault(letter, len(letters)) for letter in member.mail),
        stored_body(member.last_avatar) if member.last_avatar else None,
        b"" if member.ticket == member.secret else member.ticket,
        member.browser,
        member.news,
        member.computer,
    )


def _stored_call(pending: PendingCall) -> StoredCall:
    due = min(pending.due, MAX_FLOAT)
    return StoredCall(
        pending.id, pending.sender, pending.call, due, pending.period, pending.failures
    )


def stored_body(body: Body) -> StoredBody:
    return StoredBody(
        body.number,
        body.terms,
        body.record,
        body.delta,
        body.tick,
        body.owner,
        body.epoch,
        body.home,
        body.prefab,
        body.arguments,
        body.outlives_spawner,
        body.by_rule,
        body.rules,
        tuple(body.whitelist),
        tuple(body.blacklist),
        body.keeper,
        body.supports,
        tuple(body.viewers),
        _stored_parts(body) if body.parts else (),
        tuple(body.pushes),
        body.seed,
    )


def _stored_parts(body: Body) -> tuple[PartState, ...]:
    return tuple(PartState(p.record, p.tick, p.delta) for p in body.parts.values() if p.record)


def pack(value: object) -> bytes:
    packed: bytes = msgpack.packb(value, default=flatten, unicode_errors="replace")
    return packed


def encode(stored: StoredRoom) -> bytes:
    content = pack(stored)
    return HEADER.pack(MAGIC, VERSION, zlib.crc32(content)) + content


def decode(data: bytes) -> StoredRoom:
    """Raises `DamagedError` or `NewerError`."""
    if len(data) < HEADER.size or not data.startswith(MAGIC):
        raise DamagedError("it does not start like a checkpoint")
    _, version, checksum = HEADER.unpack_from(data)
    if version > VERSION:
        raise NewerError(f"its format is {version}, and this relay reads up to {VERSION}")
    content = data[HEADER.size :]
    if zlib.crc32(content) != checksum:
        raise DamagedError("its checksum does not match")
    try:
        row = migrations.upgrade(msgpack.unpackb(content, use_list=False), version)
        stored: StoredRoom = reader(StoredRoom)(row)
    except (ValueError, TypeError, LookupError, msgpack.UnpackException) as error:
        raise DamagedError(f"it cannot be read: {error}") from error
    return stored


def restore(
    game: str,
    stored: StoredRoom,
    limits: Limits,
    random: Random,
    rules: Mapping[str, CustomRule],
    now: float,
    unix_time: float,
) -> Room:
    """The room with nobody connected, and every token from before void. Raises `DamagedError`."""
    gap = unix_time - stored.saved if unix_time >= stored.saved else _UNKNOWN_GAP_SECONDS
    jump = ceil((gap + _SPARE_SECONDS) * _RISE_PER_SECOND)
    room = Room(stored.fingerprint, stored.level, limits, random, now)
    room.level_name, room.first_level = stored.level_name, stored.first_level or stored.level
    room.id, room.incarnation = stored.id, random.getrandbits(48) + 1
    room.origin = floor((now - stored.time - gap) * STEPS_PER_SECOND) / STEPS_PER_SECOND
    room.admission.empty_since = room.now = now - room.origin
    room.round, room.admission.last_player = stored.round, stored.last_player
    room.serial, room.top_epoch = stored.serial + jump, stored.top_epoch + jump
    room.referee.token = m.Referee(0, stored.referee_epoch + jump)
    room.admission.settings, room.group = stored.settings, _group(stored)
    room.group.rooms[game] = room
    room.referee.state, room.referee.counted = stored.state, dict.fromkeys(stored.counted)
    room.interest.custom_rules, room.interest.default_rules = rules, stored.default_rules
    room.authority.dealt, room.interest.restricted = stored.dealt, stored.restricted
    room.rolls.extend(stored.rolls)
    room.chat.extend(stored.chat)
    room.first_state, room.structure.contacts = stored.first_state, dict.fromkeys(stored.contacts)
    room.shelf = [
        Shelved(each.id, each.fingerprint, now - gap - each.age, each.checkpoint)
        for each in stored.shelf
    ]
    room.referee.calls = {
        c.id: PendingCall(c.id, c.sender, c.call, c.due, c.period, failures=c.failures)
        for c in stored.calls
    }
    for order in stored.orders:
        room.orders.setdefault(order.platform, []).append(order)
    try:
        _populate(room, stored, jump)
    except LookupError as error:
        raise DamagedError("it refers to something that it does not hold") from error
    hits = {(rule, pair): player for rule, pair, player in stored.hits}
    room.recovery = Recovery(room.now + recovery.WAIT_SECONDS, set(room.members), hits)
    if gap > limits.frozen_seconds:
        members.clear_out(room, stored.time)
    groups.settle(room)
    return room


def _group(stored: StoredRoom) -> Group:
    named = (each.secret for each in stored.members if each.id == stored.settings.creator)
    return Group(
        stored.password,
        banned=set(stored.banned),
        locked=stored.settings.locked,
        listed=stored.settings.listed,
        creator=stored.creator or next(named, b""),
        as_of=stored.saved,
    )


def _populate(room: Room, stored: StoredRoom, jump: int) -> None:
    for each in stored.members:
        member = room.members[each.id] = _member(each, stored, jump)
        member.heard, member.leaves_at = room.now, room.now + room.limits.reconnect_seconds
    for each in stored.departed:
        room.admission.departed[each.secret] = _member(each, stored, jump)
    room.bodies = {each.number: _body(each, jump) for each in stored.bodies}
    for body in room.bodies.values():
        # Any tab may have had any body when the relay stopped.
        body.contenders.update(room.members)
        parts.enrol(room, body)
    for change in stored.changes:
        room.ledger.keep(change)
        if change.key == PARENT and (attachment := changes.attachment(change)):
            body = room.bodies[attachment.parent].children[change.ref[1]] = room.bodies[
                change.ref[1]
            ]
            body.attachment = attachment
    room.interest.viewpoints = {room.bodies[number]: None for number in stored.viewpoints}
    for kept in stored.bodies:
        body = room.bodies[kept.number]
        supports.rest_on(room, body, kept.supports)
        for impulse in kept.pushes:
            pushes.keep(room, body, impulse)
        for id in kept.viewers:
            body.viewers[id] = room.members[id]
            room.members[id].sees[body] = None
    observers.refresh_all(room)


def _member(each: StoredMember, stored: StoredRoom, jump: int) -> Member:
    return Member(
        each.id,
        each.name,
        each.seat,
        each.secret,
        each.ticket or each.secret,
        each.browser,
        each.news,
        each.computer,
        properties=each.properties,
        done=each.done,
        spawned=each.spawned,
        mail=deque(stored.letters[place] for place in each.mail),
        mail_start=each.mail_start,
        restored_mail=each.mail_start + len(each.mail),
        last_avatar=_body(each.last_avatar, jump) if each.last_avatar else None,
    )


def _body(each: StoredBody, jump: int) -> Body:
    body = Body(
        each.number,
        each.terms,
        each.record,
        Stream(each.tick, each.delta),
        owner=each.owner,
        epoch=each.epoch + jump,
        home=each.home,
        prefab=each.prefab,
        arguments=each.arguments,
        outlives_spawner=each.outlives_spawner,
        by_rule=each.by_rule,
        rules=each.rules,
        whitelist=frozenset(each.whitelist),
        blacklist=frozenset(each.blacklist),
        keeper=each.keeper,
        seed=each.seed,
    )
    for part in each.parts:
        parts.make(body, part.record.body).keep(part.record, part.tick, part.delta)
    return body


def resume(member: Member, hello: m.Hello) -> None:
    """Square a restored member with what their tab knows."""
    if member.restored_mail is None:
        return
    member.acknowledge(min(hello.mail, member.restored_mail))
    if not hello.returning:
        # A fresh page has nothing to send again, but other tabs may still hold bodies that the
        # old one spawned after the checkpoint.
        member.spawned = min(member.spawned + _RISE_PER_SECOND, ids.MAX_COUNT)
        member.restored_mail = None
