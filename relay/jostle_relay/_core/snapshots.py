"""Checking, keeping and forwarding the motion that owners send."""

from collections import defaultdict
from dataclasses import replace

from jostle._protocol import messages as m
from jostle._protocol import records
from jostle._protocol.budget import DELTA_BYTES, RECORD_BYTES
from jostle._protocol.records import BLOCK, DELTA, Record
from jostle._protocol.schema import MalformedError
from jostle._protocol.wire import encode

from . import flushing, rationing, sight, supports
from .link import RefusalError
from .state import Body, Member, Room

_MAX_TICKS_AHEAD = 10 * records.STEPS_PER_SECOND

_Kept = list[tuple[Body, Record]]
_Moved = list[tuple[Body, int]]
"""Bodies, each with its place among a snapshot's deltas."""


def receive(room: Room, member: Member, snapshot: m.Snapshot) -> None:
    records.check_deltas(snapshot.deltas, records.count_numbers(snapshot.bodies))
    for record in snapshot.records:
        records.check_record(record)
    if snapshot.sender != member.id:
        raise MalformedError("a snapshot names another sender")
    accept(room, member, snapshot)


def accept(room: Room, member: Member, snapshot: m.Snapshot) -> None:
    """Keep and forward what the sender owns. The rest was overtaken by a transfer."""
    bodies, sender, deltas = room.bodies, member.id, snapshot.deltas
    tick = min(snapshot.tick, room.tick + _MAX_TICKS_AHEAD)
    numbers = records.unpack_numbers(snapshot.bodies)
    listed = list(map(bodies.get, numbers))
    for body in listed:
        if body and body.owner != sender:
            _refuse_stranger(room, member, body)
    for record in snapshot.records:
        if body := bodies.get(record.body):
            _refuse_stranger(room, member, body)

    kept: _Kept = []
    for record in snapshot.records:
        body = bodies.get(record.body)
        if body and body.owner == sender and (body.begun or record.epoch == body.epoch):
            body.begun = True
            supports.note(room, body, record)
            kept.append((body, replace(record, supports=()) if record.supports else record))
            body.keep(kept[-1][1], tick)
    moved: _Moved = []
    for index, body in enumerate(listed):
        if body and body.owner == sender and body.begun:
            body.deltas, body.index, body.tick = deltas, index, tick
            moved.append((body, index))
    if not (kept or moved):
        return
    short = rationing.is_short(room, len(moved) * DELTA_BYTES + len(kept) * RECORD_BYTES)
    if room.restricted:
        sight.moved(room, [body for body, _ in (*kept, *moved)])
    if room.restricted or short:
        _forward_singly(room, member, m.Snapshot(sender, tick, deltas=deltas), kept, moved, short)
    else:
        if snapshot.records or len(moved) < len(numbers) or tick != snapshot.tick or snapshot.late:
            whole = m.Snapshot(sender, tick, deltas=deltas)
            snapshot = _part(whole, [record for _, record in kept], moved)
        encoded = encode(snapshot)
        for other in room.members.values():
            if other.link and other is not member:
                other.link.push(encoded)
    flushing.schedule(room, member)


def _refuse_stranger(room: Room, member: Member, body: Body) -> None:
    id = member.id
    if id not in body.contenders and body.number // BLOCK != id and room.sees(member, body):
        raise RefusalError("not_owner", "Only a body's owner may move it.")


def _part(whole: m.Snapshot, kept: list[Record], moved: _Moved) -> m.Snapshot:
    size = DELTA.size
    numbers = records.pack_numbers([body.number for body, _ in moved])
    deltas = b"".join([whole.deltas[index * size : (index + 1) * size] for _, index in moved])
    return m.Snapshot(whole.sender, whole.tick, numbers, deltas, tuple(kept))


def _forward_singly(
    room: Room, sender: Member, whole: m.Snapshot, kept: _Kept, moved: _Moved, short: bool
) -> None:
    """Give each member what they can see and afford."""
    shares: dict[Member, tuple[_Kept, _Moved]]
    if room.restricted:
        shares = defaultdict(lambda: ([], []))
        for with_record in kept:
            for member in with_record[0].viewers.values():
                shares[member][0].append(with_record)
        for with_delta in moved:
            for member in with_delta[0].viewers.values():
                shares[member][1].append(with_delta)
    else:
        shares = dict.fromkeys(room.members.values(), (kept, moved))
    for member, (its_kept, its_moved) in shares.items():
        if not member.link or member is sender:
            continue
        size = len(its_moved) * DELTA_BYTES + len(its_kept) * RECORD_BYTES
        if short and not rationing.admit(room, member, size):
            its_kept = [e for e in its_kept if not rationing.defer(room, member, e[0], True)]
            its_moved = [e for e in its_moved if not rationing.defer(room, member, e[0], False)]
        if its_kept or its_moved:
            seen = [room.censor(record, member) for _, record in its_kept]
            member.link.push(encode(_part(whole, seen, its_moved)))
