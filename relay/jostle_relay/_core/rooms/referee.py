"""The referee's token, and the calls that wait for its holder.

A call stays here until a commit of the current epoch names it. So it takes effect exactly once,
however many referees have started on it. A call may also be what stops them, so one that three
have failed to finish is dropped.
"""

from collections import Counter
from heapq import heapify, heappop, heappush

from jostle._protocol import messages as m
from jostle._protocol.actions import MAX_ONCE_KEY_BYTES, MAX_PAYLOAD_BYTES, Call, Commit
from jostle._protocol.patches import Patch
from jostle._protocol.records import STEP
from jostle._protocol.wire import encode
from jostle_relay._core import authority
from jostle_relay._core.model.context import Context, check_size
from jostle_relay._core.model.errors import RefusalError
from jostle_relay._core.model.recent import SAME_HIT_SECONDS
from jostle_relay._core.model.room import PendingCall, Room
from jostle_relay._core.model.state import Member

from . import pacing

ONCE_KEYS_KEPT = 10_000
_RUNNING_AT_ONCE = 256
_RUNNING_FOR_ONE = 64
# In a room that is full of others' calls, a caller may still have this share of its limit.
_RESERVED_SHARE = 1 / 256
# The last try is made with nothing else running, so that no other call can take the blame.
_TRIES = 3
_FINISH_SECONDS = 10.0
_PAUSE_SECONDS = 300.0
_COMPLAIN_SECONDS = 60.0


def start_periodic(room: Room) -> None:
    room.referee.calls = {}
    restart_periodic(room)


def restart_periodic(room: Room) -> None:
    room.referee.calls = {id: each for id, each in room.referee.calls.items() if not each.period}
    for rule, period in room.level.periodic:
        serial = room.next_serial()
        room.referee.calls[serial] = PendingCall(
            serial, 0, Call(rule, b""), room.now + period, period
        )


def appoint(room: Room) -> None:
    current = room.members.get(room.referee.token.player)
    if current and not current.live:
        _count_failures(room, current)
    best = min((other for other in room.people if other.live), key=_rank, default=None)
    if best and not (current and current.live and _rank(current) <= _rank(best)):
        renew(room, best.id)
    elif current is None and room.referee.token.player:
        renew(room, 0)


def _rank(member: Member) -> tuple[bool, ...]:
    return not member.neutral, *authority.fitness(member)


def renew(room: Room, player: int) -> None:
    """Start a new epoch, in which every waiting call is run afresh."""
    room.referee.token = m.Referee(player, room.referee.token.epoch + 1)
    room.referee.spoiled = False
    for pending in room.referee.calls.values():
        pending.running = False
    room.announce(room.referee.token)


def _count_failures(room: Room, lost: Member) -> None:
    for pending in room.referee.calls.values():
        # A tab that was silent already did not stop because of this call.
        if pending.running and lost.heard > pending.sent - room.limits.silent_seconds / 2:
            pending.failures += 1
        pending.running = False


def watch(room: Room) -> None:
    """Start again if a referee that is otherwise well has sat on a call."""
    calls, long_ago = room.referee.calls.values(), room.now - _FINISH_SECONDS
    if overdue := [pending for pending in calls if pending.running and pending.sent < long_ago]:
        for pending in overdue:
            pending.failures += 1
        renew(room, room.referee.token.player)


def check_space(room: Room, caller: int, extra: int = 0) -> None:
    """Raises unless the room can take a call on top of those that wait, and `extra` more."""
    calls, limit = room.referee.calls.values(), room.limits.calls_per_room
    if len(calls) + extra >= limit:
        own = sum(pending.sender == caller for pending in calls) + extra
        if own >= int(limit * _RESERVED_SHARE) or len(calls) >= 2 * limit:
            raise RefusalError("too_many_calls", "Too many calls are waiting for the referee.")


def call(context: Context, call: Call) -> None:
    room, calls = context.room, context.room.referee.calls
    check_size(call.arguments, MAX_PAYLOAD_BYTES, "A call's arguments")
    check_size(call.once, MAX_ONCE_KEY_BYTES, "A call's once key")
    check_space(room, context.caller)
    counted, then = any(key in room.referee.counted for key in _keys(call)), context.tick * STEP
    if counted or _is_outdated(room, call) or _is_echo(room, context.member, call, then):
        return
    serial = room.next_serial()
    calls[serial] = PendingCall(serial, context.caller, call, room.now + max(0, call.after))
    if not context.by_rule:
        dispatch(room)


def _keys(call: Call) -> set[bytes]:
    """What the call must have to itself: its once key, and the bodies of a hit."""
    bodies = [number for number in call.hit or () if number >= 0]
    return {call.once, *map(_body_key, bodies)} - {b""}


def _body_key(number: int) -> bytes:
    return b"\xc1%d" % number  # No msgpack value starts with this byte, so no once key does.


def used_up(room: Room, body: int) -> None:
    """A rule has despawned a body, so other players' hits on it are too late."""
    _count(room, _body_key(body))


def latest_hits(room: Room) -> tuple[tuple[str, tuple[int, int], int], ...]:
    return tuple((*key, id) for key, id in room.referee.hits.latest(room.now).items())


def revived(room: Room, body: int) -> None:
    room.referee.counted.pop(_body_key(body), None)


def drop_hits(room: Room, body: int) -> None:
    """A rule has placed a body, so the hits that wait are from where it no longer is."""
    _drop_waiting(room, _body_key(body))


def _is_outdated(room: Room, call: Call) -> bool:
    """Whether it is such a hit, from a tab that had yet to hear."""
    known = zip(call.hit or (), call.epochs or (), strict=False)
    return any((body := room.bodies.get(n)) and epoch < body.placed_in for n, epoch in known)


def _is_echo(room: Room, member: Member, call: Call, then: float) -> bool:
    """Whether the same collision is counted from another tab's report."""
    if call.hit is None:
        return False
    recently = room.now - SAME_HIT_SECONDS
    # From a tab that was silent and has lost both bodies. Their new owner sees the hit too.
    pair = [room.bodies.get(number) for number in call.hit if number >= 0]
    if all(b and not room.counts_as_owner(member, b) and b.taken[1] < recently for b in pair):
        return True
    # An avatar is back with its player by now, at the place to which another tab has taken it.
    # That tab may have reported this long ago, or the player's own may be about to again.
    # So the player's time away counts as another reporter, under the negative of their id.
    epochs = zip(call.hit, call.epochs or (), strict=False)
    lent = any((b := room.bodies.get(n)) and b.was_lost_by(member.id, e) for n, e in epochs)
    reporter, when = (-member.id, then) if lent else (member.id, room.now)
    hits, key = room.referee.hits, (call.rule, call.hit)
    if hits.by_another(key, reporter, when):
        return True
    hits.note(key, reporter, room.now)
    return False


def dispatch(room: Room) -> None:
    """Send the referee what is due."""
    waiting, referee = room.referee, room.members.get(room.referee.token.player)
    if not (waiting.calls or waiting.spoiled) or not (referee and referee.link):
        return
    if referee.link.behind or not referee.live:
        return
    running = [pending for pending in waiting.calls.values() if pending.running]
    if waiting.spoiled:
        # Hearing them all out settles every call that cannot fit, and not one a round trip.
        if running:
            return
        renew(room, referee.id)
    for pending in _next_calls(room, running):
        pending.running, pending.sent = True, room.now
        pacing.expect(referee)
        referee.send(m.Run(pending.id, pending.sender, pending.call.rule, pending.call.arguments))


def _next_calls(room: Room, running: list[PendingCall]) -> list[PendingCall]:
    """Each caller's go in order. Of calls that share a key, one runs at a time."""
    if any(pending.failures >= _TRIES - 1 for pending in running):
        return []
    calls, chosen = room.referee.calls, list[PendingCall]()
    busy = {key for pending in running for key in _keys(pending.call)}
    counts = Counter(pending.sender for pending in running)
    held = pacing.overdrawn(room) | {id for id, n in counts.items() if n >= _RUNNING_FOR_ONE}
    due = [
        (p.due, p.id, p.sender)
        for p in calls.values()
        if p.sender not in held and not p.running and p.due <= room.now
    ]
    heapify(due)
    while due and len(running) + len(chosen) < _RUNNING_AT_ONCE:
        if not (pending := calls.get(heappop(due)[1])) or pending.due > room.now:
            continue
        if pending.failures >= _TRIES:
            _give_up(room, pending)
            continue
        if pending.failures == _TRIES - 1:
            return chosen if running or chosen else [pending]
        if pending.period:
            periodic, pending = pending, _turn(room, pending)
            if periodic.due <= room.now:
                heappush(due, (periodic.due, periodic.id, 0))
        if busy.isdisjoint(keys := _keys(pending.call)):
            chosen.append(pending)
            busy |= keys
            counts[pending.sender] += 1
            if counts[pending.sender] == _RUNNING_FOR_ONE:
                due = sorted(entry for entry in due if entry[2] != pending.sender)
    return chosen


def _give_up(room: Room, fatal: PendingCall) -> None:
    """The caller's other calls to that rule go too, or each would cost three more referees."""
    rule = fatal.call.rule
    text = f"The rule {rule[:100]} was dropped: {_TRIES} times the referee did not finish it."
    reject(room, fatal, text)
    for pending in list(room.referee.calls.values()):
        if (pending.sender, pending.call.rule) != (fatal.sender, rule) or pending.running:
            continue
        if pending.period:
            pending.due = room.now + _PAUSE_SECONDS
        elif pending.due <= room.now:
            reject(room, pending, text)
    if fatal.sender not in room.members:
        room.announce(m.Refused("unfinished", text))


def _turn(room: Room, periodic: PendingCall) -> PendingCall:
    """Each turn is a call of its own, so a period may be shorter than the round trip."""
    # A change of referee is made up for; a long time with nobody in the room is not.
    if periodic.due < room.now - max(periodic.period, 2 * room.limits.silent_seconds):
        periodic.due = room.now
    serial = room.next_serial()
    room.referee.calls[serial] = PendingCall(serial, 0, periodic.call, periodic.due)
    periodic.due += periodic.period
    return room.referee.calls[serial]


def awaited(room: Room, member: Member, commit: Commit) -> PendingCall | None:
    """The call that a commit is for, unless the commit has been overtaken."""
    if room.referee.token != m.Referee(member.id, commit.epoch):
        if commit.epoch >= room.referee.token.epoch and not room.incarnation:
            raise RefusalError("not_referee", "Only the referee may change the room's state.")
        return None
    if not commit.call:
        return PendingCall(0, 0, Call("step", b""), room.now, running=True)
    pending = room.referee.calls.get(commit.call)
    return pending if pending and pending.running else None


def accept(room: Room, pending: PendingCall) -> None:
    room.referee.calls.pop(pending.id, None)
    if pending.call.once:
        _count(room, pending.call.once)


def publish(room: Room, referee: Member, state: bytes, patch: Patch | None) -> None:
    """Send the patch to each tab that has what it builds on, and the whole state to the rest."""
    first = room.referee.state is None
    room.referee.state = state
    patched, whole = list[Member](), list[Member]()
    for member in room.members.values():
        if link := member.link:
            # Until a round's first commit, each tab has the state that its own game made.
            based = not first or (referee.link and link.first_state == referee.link.first_state)
            (patched if patch and based else whole).append(member)
    if patch:
        room.tell(m.Patched(patch), patched)
    if whole:
        room.tell(m.Committed(state), whole)


def reject(room: Room, pending: PendingCall, message: str) -> None:
    room.referee.calls.pop(pending.id, None)
    if caller := room.members.get(pending.sender):
        caller.post(encode(m.Rejected(pending.call.rule, message)))


def overrule(room: Room, member: Member, pending: PendingCall, refused: m.Refused) -> None:
    """The room cannot take what the rule did, and the referee's later commits build on that."""
    reject(room, pending, refused.message)
    room.referee.spoiled = True
    if pending.sender not in room.members and room.now > room.referee.quiet_until:
        room.referee.quiet_until = room.now + _COMPLAIN_SECONDS
        member.send(refused)


def _count(room: Room, key: bytes) -> None:
    room.referee.counted[key] = None
    if len(room.referee.counted) > ONCE_KEYS_KEPT:
        del room.referee.counted[next(iter(room.referee.counted))]
    _drop_waiting(room, key)


def _drop_waiting(room: Room, key: bytes) -> None:
    room.referee.calls = {
        id: pending
        for id, pending in room.referee.calls.items()
        if pending.running or key not in _keys(pending.call)
    }
