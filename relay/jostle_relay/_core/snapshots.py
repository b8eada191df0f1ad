"""Checking, keeping and forwarding the motion that owners send."""

from math import inf

from jostle._protocol import messages as m
from jostle._protocol import records
from jostle._protocol.records import BLOCK, DELTA
from jostle._protocol.schema import MalformedError
from jostle._protocol.wire import encode

from .link import RefusalError
from .state import Member, Room

# Most of the relay's cost is per frame, so a snapshot waits this long for others to share one.
FLUSH_SECONDS = 0.008
_STREAMING_SECONDS = 0.075
_MAX_TICKS_AHEAD = 10 * records.STEPS_PER_SECOND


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
    listed = [*numbers, *[record.body for record in snapshot.records]]
    _refuse_strangers(room, member, listed)

    kept = []
    for record in snapshot.records:
        body = bodies.get(record.body)
        if body and body.owner == sender and (body.begun or record.epoch == body.epoch):
            body.begun = True
            body.keep(record, tick)
            kept.append(record)
    moved = []
    for index, number in enumerate(numbers):
        body = bodies.get(number)
        if body and body.owner == sender and body.begun:
            body.deltas, body.index, body.tick = deltas, index, tick
            moved.append(index)

    if len(moved) + len(kept) < len(listed) or tick != snapshot.tick:
        size = DELTA.size
        snapshot = m.Snapshot(
            sender,
            tick,
            records.pack_numbers(numbers[index] for index in moved),
            b"".join(deltas[index * size : (index + 1) * size] for index in moved),
            tuple(kept),
        )
    if moved or kept:
        _forward(room, member, snapshot)


def _refuse_strangers(room: Room, member: Member, numbers: list[int]) -> None:
    for number in numbers:
        body = room.bodies.get(number)
        if body and member.id not in body.contenders and number // BLOCK != member.id:
            raise RefusalError("not_owner", "Only a body's owner may move it.")


def _forward(room: Room, sender: Member, snapshot: m.Snapshot) -> None:
    encoded = encode(snapshot)
    for member in room.members.values():
        if member.link and member is not sender:
            member.link.push(encoded)
    _schedule(room, sender)


def _schedule(room: Room, sender: Member) -> None:
    """Flush as soon as everyone who is streaming has been heard from."""
    if room.flush_at == inf:
        room.flush_at = room.now + FLUSH_SECONDS
        recently = room.now - _STREAMING_SECONDS
        room.streaming = {id: time for id, time in room.streaming.items() if time > recently}
    room.streaming[sender.id] = room.now
    room.gathered.add(sender.id)
    if len(room.gathered) >= len(room.streaming):
        room.flush_at = room.now


def flush(room: Room) -> None:
    room.flush_at = inf
    room.gathered.clear()
    for member in room.members.values():
        if member.link and member.link.queue:
            member.link.wake()
