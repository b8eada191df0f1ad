"""Forwarding less than arrives, when a room's snapshots outgrow a connection's budget.

While all of them together fit, and no line is narrow, no connection is counted singly. What has to
wait is never queued: a body is marked, and is sent in its turn as it is by then.
"""

from collections import defaultdict
from math import ceil, inf

from jostle._protocol import messages as m
from jostle._protocol.budget import DELTA_BYTES, RECORD_BYTES, Budget, weight
from jostle._protocol.records import HANDLED, QUANTA_PER_VIEW, motion_of, pack_numbers
from jostle._protocol.wire import encode
from jostle_relay._core.model.room import Ration, Room
from jostle_relay._core.model.state import Body, Member

_HEADER_BYTES = 12
# What players are and hold may overdraw a narrow line by this much before it too takes turns, with
# this share of the line. Raising the first queues it for longer; the second, starves the rest.
_OVERDRAFT_BYTES = 2048
_PRESSING_SHARE = 0.75


def is_short(room: Room, size: int) -> bool:
    """Count a snapshot against the room, and say whether it is too much to simply pass on."""
    total = room.replication.budget
    total.refill(room.now)
    total.credit = total.credit - size if total.credit > 0 else -size
    return total.credit < 0 or bool(room.replication.rations) or _has_narrow_line(room)


def _has_narrow_line(room: Room) -> bool:
    probed = room.replication.probed
    return bool(probed) and any(_line(room, member) < room.level.bandwidth for member in probed)


def _line(room: Room, member: Member) -> float:
    return member.link.flow.bits_per_second(room.origin + room.now) if member.link else inf


def _refill(room: Room, member: Member, ration: Ration) -> None:
    ration.budget.narrow(_line(room, member))
    ration.budget.refill(room.now)


def _is_pressing(body: Body) -> bool:
    whole = body.whole or body
    return bool(whole.held or whole.is_avatar or (body.record and body.record.flags & HANDLED))


def admit(room: Room, member: Member, size: int) -> bool:
    """Whether a member can have a whole snapshot now."""
    if not (ration := room.replication.rations.get(member)):
        ration = room.replication.rations[member] = Ration(Budget(room.level.bandwidth, room.now))
    _refill(room, member, ration)
    if ration.news or ration.budget.credit < size:
        return False
    ration.budget.credit -= size
    return True


def defer(room: Room, member: Member, body: Body, is_record: bool) -> bool:
    """Keep a body for later. False for what a player is or holds, which goes at once."""
    ration = room.replication.rations[member]
    ration.crowded |= ration.budget.is_narrowed and ration.budget.credit < -_OVERDRAFT_BYTES
    pressing = _is_pressing(body) and not ration.crowded
    # A delta is no use to a tab that has not had the record it builds on.
    if pressing and (is_record or not ration.news.get(body)):
        ration.news.pop(body, None)
        ration.budget.credit -= (RECORD_BYTES if is_record else DELTA_BYTES) + _HEADER_BYTES
        return False
    ration.news[body] = is_record or ration.news.get(body, False)
    return True


def serve(room: Room) -> None:
    """Send each rationed member the most pressing of what has waited, from the retained state."""
    room.replication.budget.refill(room.now)
    for member, ration in list(room.replication.rations.items()):
        ration.news = {
            body: is_record
            for body, is_record in ration.news.items()
            if room.body_or_part(body.number) is body and body.owner != member.id
            if room.sees(member, body)
        }
        if not member.link or member.link.behind:
            del room.replication.rations[member]
        elif ration.news:
            _serve(room, member, ration)
        elif room.replication.budget.credit > 0 and not _has_narrow_line(room):
            del room.replication.rations[member]
        else:
            ration.crowded = False
    for member in list(room.replication.probed):
        if not member.link or member.link.flow.is_ample:
            del room.replication.probed[member]


def _serve(room: Room, member: Member, ration: Ration) -> None:
    budget, quantum = ration.budget, room.level.quantum
    _refill(room, member, ration)
    velocities, weights = {}, {}
    for body in ration.news:
        if body.record:
            vx, vy = velocities[body] = motion_of(body.record, body.delta, quantum)[3:5]
            ux, uy = ration.velocities.get(body, (0, 0))
            change = abs(vx - ux) + abs(vy - uy)
            gain = weight(abs(vx) + abs(vy), change, quantum * QUANTA_PER_VIEW)
            weights[body] = gain * len(ration.news) if body.held else gain
    groups: defaultdict[tuple[int, int], list[Body]] = defaultdict(list)
    for body in _pressing_first(ration, budget.rank(weights)):
        if budget.credit <= 0:
            break
        group = groups[body.owner, body.tick]
        budget.credit -= RECORD_BYTES * ration.news[body] + DELTA_BYTES * bool(body.delta)
        budget.credit -= 0 if group else _HEADER_BYTES
        group.append(body)
        del budget.waiting[body]
        ration.velocities[body] = velocities[body]
    for (owner, tick), bodies in groups.items():
        fresh = [body.record for body in bodies if ration.news.pop(body)]
        moved = sorted((body for body in bodies if body.delta), key=lambda body: body.number)
        numbers = pack_numbers(body.number for body in moved)
        records = tuple(room.censor(record, member) for record in fresh if record)
        deltas = b"".join(body.delta for body in moved)
        if member.link:
            member.link.send(encode(m.Snapshot(owner, tick, numbers, deltas, records, late=True)))
    ration.crowded = ration.crowded and any(map(_is_pressing, ration.news))
    if ration.news and member.link and member.link.flow.limit < room.level.bandwidth:
        member.rationed_at = room.now


def _pressing_first(ration: Ration, ranked: list[Body]) -> list[Body]:
    if not ration.budget.is_narrowed:
        return ranked
    count = ceil(max(0, ration.budget.credit) * _PRESSING_SHARE / (RECORD_BYTES + _HEADER_BYTES))
    first = [body for body in ranked if _is_pressing(body)][:count]
    return list(dict.fromkeys([*first, *ranked]))
