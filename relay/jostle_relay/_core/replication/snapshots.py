"""Checking, keeping and forwarding the motion that owners send."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from jostle._protocol import ids, records
from jostle._protocol import messages as m
from jostle._protocol.budget import DELTA_BYTES, RECORD_BYTES
from jostle._protocol.records import Record
from jostle._protocol.schema import MalformedError
from jostle._protocol.wire import encode
from jostle_relay._core.interest import observers, supports
from jostle_relay._core.model import parts
from jostle_relay._core.model.errors import RefusalError
from jostle_relay._core.model.room import Room
from jostle_relay._core.model.state import Body, Member, Moved, Stream

from . import batching, priority

_MAX_TICKS_AHEAD = 10 * records.STEPS_PER_SECOND

_Kept = list[tuple[Body, Record]]


def receive(room: Room, member: Member, snapshot: m.Snapshot) -> None:
    stream, gaps = member.stream, snapshot.bodies
    count = len(stream.moved) if gaps == stream.gaps else records.count_numbers(gaps)
    records.check_deltas(snapshot.deltas, count)
    if not (verbatim := getattr(snapshot, "verbatim", b"")):
        for record in snapshot.records:
            records.check_record(record)
    if snapshot.sender != member.id:
        raise MalformedError("a snapshot names another sender")
    accept(room, member, snapshot, verbatim)


def accept(room: Room, member: Member, snapshot: m.Snapshot, verbatim: bytes = b"") -> None:
    """Keep and forward what the sender owns. The rest was overtaken by a transfer.

    `verbatim` is the snapshot as it came, to be passed on if nothing in it has to change.
    """
    gaps, deltas, tick = snapshot.bodies, snapshot.deltas, snapshot.tick
    if tick > room.now * records.STEPS_PER_SECOND + _MAX_TICKS_AHEAD:
        tick, verbatim = room.tick + _MAX_TICKS_AHEAD, b""
    if gaps and gaps != member.stream.gaps:
        _refuse_strangers(room, member, records.unpack_numbers(gaps))
    kept: _Kept = []
    if snapshot.records:
        kept, intact = _keep_records(room, member, snapshot.records, tick)
        verbatim = verbatim if intact else b""
    moved = _keep_deltas(room, member, gaps, deltas, tick) if gaps else []
    if not (kept or moved):
        return
    short = priority.is_short(room, len(moved) * DELTA_BYTES + len(kept) * RECORD_BYTES)
    if room.interest.restricted:
        observers.moved(room, [body for body, _ in (*kept, *moved) if not body.whole])
    if room.interest.restricted or short:
        whole = m.Snapshot(member.id, tick, deltas=deltas)
        _forward_singly(room, member, whole, kept, moved, short)
    elif gaps and gaps != member.stream.gaps:
        part = _part(m.Snapshot(member.id, tick, deltas=deltas), [r for _, r in kept], moved)
        _forward(room, member, encode(part))
    elif verbatim:
        _forward(room, member, verbatim)
    else:
        passed = tuple(record for _, record in kept)
        _forward(room, member, encode(m.Snapshot(member.id, tick, gaps, deltas, passed)))
    batching.schedule(room, member)


def _keep_records(
    room: Room, member: Member, sent: tuple[Record, ...], tick: int
) -> tuple[_Kept, bool]:
    """Also says whether all were kept, with nothing taken out of them."""
    bodies, id = room.bodies, member.id
    for record in sent:
        if not (body := bodies.get(record.body)) or body.owner != id:
            _refuse_strangers(room, member, (record.body,))
    kept: _Kept = []
    intact = True
    for record in sent:
        number = record.body
        body = bodies.get(number) or room.body_or_part(number) or parts.meet(room, number, id)
        if not (body and body.owner == id and (body.begun or record.epoch == body.epoch)):
            intact = False
            continue
        body.begun = True
        records.fill_in_controls(record, body.record)
        rests = record.supports or body.supports or body.suspended_for
        if (rests or record.flags & records.SUSPENDED) and not body.whole:
            supports.note(room, body, record)
        if record.supports:
            record, intact = replace(record, supports=()), False
        body.keep(record, tick)
        kept.append((body, record))
    return kept, intact


def _keep_deltas(
    room: Room, member: Member, gaps: tuple[int, ...], deltas: bytes, tick: int
) -> Moved:
    stream = member.stream
    if gaps == stream.gaps:
        stream.tick, stream.deltas = tick, deltas
        return stream.moved
    stream.close()
    stream = member.stream = Stream(tick, deltas)
    numbers, sender = records.unpack_numbers(gaps), member.id
    moved: Moved = []
    for index, body in enumerate(map(room.body_or_part, numbers)):
        if body and body.owner == sender and body.begun:
            body.stream, body.index = stream, index
            moved.append((body, index))
    if len(moved) == len(numbers):
        stream.gaps, stream.moved = gaps, moved
    return moved


def _refuse_strangers(room: Room, member: Member, numbers: Iterable[int]) -> None:
    id = member.id
    for body in map(room.bodies.get, map(ids.whole_of, numbers)):
        if not body or body.owner == id or id in body.contenders or ids.spawner(body.number) == id:
            continue
        if room.sees(member, body):
            raise RefusalError("not_owner", "Only a body's owner may move it.")


def _part(whole: m.Snapshot, kept: list[Record], moved: Moved) -> m.Snapshot:
    numbers = records.pack_numbers([body.number for body, _ in moved])
    deltas = b"".join([records.delta_at(whole.deltas, index) for _, index in moved])
    return m.Snapshot(whole.sender, whole.tick, numbers, deltas, tuple(kept))


def _forward(room: Room, sender: Member, encoded: bytes) -> None:
    for member in room.members.values():
        if member.link and member is not sender:
            member.link.push(encoded)


def _forward_singly(
    room: Room, sender: Member, whole: m.Snapshot, kept: _Kept, moved: Moved, short: bool
) -> None:
    """Give each member what they can see and afford."""
    shares: dict[Member, tuple[_Kept, Moved]]
    if room.interest.restricted:
        shares = defaultdict(lambda: ([], []))
        for with_record in kept:
            for member in (with_record[0].whole or with_record[0]).viewers.values():
                shares[member][0].append(with_record)
        for with_delta in moved:
            for member in (with_delta[0].whole or with_delta[0]).viewers.values():
                shares[member][1].append(with_delta)
    else:
        shares = dict.fromkeys(room.members.values(), (kept, moved))
    for member, (its_kept, its_moved) in shares.items():
        if not member.link or member is sender:
            continue
        size = len(its_moved) * DELTA_BYTES + len(its_kept) * RECORD_BYTES
        if short and not priority.admit(room, member, size):
            its_kept = [e for e in its_kept if not priority.defer(room, member, e[0], True)]
            its_moved = [e for e in its_moved if not priority.defer(room, member, e[0], False)]
        if its_kept or its_moved:
            seen = [room.censor(record, member) for _, record in its_kept]
            member.link.push(encode(_part(whole, seen, its_moved)))
