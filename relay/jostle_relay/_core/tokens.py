"""Who may write each body. Every change of owner happens in this file.

Invariants:
- A body has at most one owner, and its epoch rises whenever that changes.
- A claim moves all of its bodies or none.
- An attached body has its parent's owner.
- While anyone is live, every body's owner is live. With nobody live, tokens stay put.
"""

from collections.abc import Iterable

from jostle._protocol import messages as m
from jostle._protocol.actions import Answer, Release
from jostle._protocol.records import COOLDOWN_SECONDS, HANDLED, Record, check_record

from . import snapshots
from .state import Body, Member, Request, Room

REQUEST_SECONDS = 2.0
_BY_CONTACT = ("touch", "approach")


def claim(room: Room, member: Member, claim: m.Claim) -> None:
    for record in claim.records:
        check_record(record)
    known = [room.bodies[r.body] for r in claim.records if r.body in room.bodies]
    for body in known:
        body.contenders.add(member.id)
    if refusal := _objection(room, member, claim):
        member.send(m.Verdict(claim.id, refusal))
        return
    guarded = [b for b in known if b.terms.policy == "request" and b.owner not in (0, member.id)]
    if guarded:
        _ask(room, member, claim, guarded[0])
        return
    _grant(room, member, claim, claim.kind)
    for body in known:
        body.begun = True
    snapshots.accept(room, member, m.Snapshot(member.id, claim.tick, records=claim.records))


def _objection(room: Room, member: Member, claim: m.Claim) -> str:
    if member.seat is None:
        return "spectator"
    numbers = [record.body for record in claim.records]
    if claim.round != room.round or not numbers or any(n not in room.bodies for n in numbers):
        return "gone"
    if any(n not in room.bodies or room.bodies[n].owner != member.id for n in claim.anchors):
        return "outrun"
    for record in claim.records:
        body = room.bodies[record.body]
        if body.owner != member.id and (refusal := _defence(room, body, member, claim, record)):
            return refusal
    return ""


def _defence(room: Room, body: Body, member: Member, claim: m.Claim, record: Record) -> str:
    """Why the claim cannot take this body from its owner, or ""."""
    policy, kind = body.terms.policy, claim.kind
    if policy == "fixed" or body.attachment:
        return "fixed"
    if body.held:
        return "held"
    if kind == "move":
        return "" if policy == "shared" else "policy"
    if kind == "grab":
        return ""
    if record.epoch != body.epoch:
        return "outrun"
    if kind in _BY_CONTACT:
        if policy not in ("touch", "shared"):
            return "policy"
        # When two players push bodies into each other, one tab must get both: the earlier player's.
        shoving = member.id < body.owner and any(
            not room.bodies[n].is_avatar for n in claim.anchors
        )
        if body.record and body.record.flags & HANDLED and not shoving:
            return "handled"
        if kind == "touch" and body.terms.predicted:
            return ""  # A block must be able to follow a shot at once.
        if room.now < body.taken[1] + COOLDOWN_SECONDS and not claim.impact:
            return "cooldown"
    return "cooldown" if room.now < body.taken[0] + 2 * COOLDOWN_SECONDS else ""


def _grant(room: Room, member: Member, claim: m.Claim, reason: m.Reason) -> None:
    bodies = [room.bodies[record.body] for record in claim.records]
    for body in bodies:
        if body.owner != member.id:
            body.taken = (body.taken[1], room.now)
    transfer(room, bodies, member.id, reason, hold=bodies[0] if claim.kind == "grab" else None)
    member.send(m.Verdict(claim.id))


def _ask(room: Room, member: Member, claim: m.Claim, body: Body) -> None:
    if any(r.claim.records[0].body == claim.records[0].body for r in room.requests.values()):
        member.send(m.Verdict(claim.id, "outrun"))
        return
    serial = room.next_serial()
    room.requests[serial] = Request(member.id, claim, body.owner, room.now + REQUEST_SECONDS)
    room.members[body.owner].send(m.Asked(serial, member.id, body.number))


def answer(room: Room, member: Member, answer: Answer) -> None:
    request = room.requests.get(answer.request)
    if request and request.asked == member.id:
        _settle(room, answer.request, "" if answer.granted else "denied")


def expire_requests(room: Room) -> None:
    for serial in [s for s, request in room.requests.items() if room.now >= request.expires]:
        _settle(room, serial, "timeout")


def _settle(room: Room, serial: int, refusal: str) -> None:
    request = room.requests.pop(serial)
    if not (member := room.members.get(request.player)):
        return
    refusal = refusal or _objection(room, member, request.claim)
    if not refusal:
        bodies = [room.bodies[record.body] for record in request.claim.records]
        granted = (0, member.id, request.asked)
        if not member.live or any(
            body.terms.policy == "request" and body.owner not in granted for body in bodies
        ):
            refusal = "outrun"
    if refusal:
        member.send(m.Verdict(request.claim.id, refusal))
    else:
        _grant(room, member, request.claim, "request")


def release(room: Room, member: Member, release: Release) -> None:
    body = room.bodies.get(release.body)
    if body and body.owner == member.id and body.held:
        body.held = False
        _announce(room, [body], member.id, "released", None)
        if member.hidden:
            rebalance(room)


def transfer(
    room: Room, bodies: Iterable[Body], owner: int, reason: m.Reason, hold: Body | None = None
) -> None:
    """Give bodies, and all that is attached to them, to one player."""
    moved: dict[Body, None] = {}
    for root in bodies:
        for body in root.family():
            if body.owner != owner:
                body.owner, body.held = owner, False
                renew(body)
                moved[body] = None
    if hold:
        hold.held = True
        moved[hold] = None
    if moved:
        _announce(room, list(moved), owner, reason, hold)


def renew(body: Body) -> None:
    """Start a new epoch: nothing that is on its way can write the body any more."""
    body.epoch += 1
    body.begun = False
    body.contenders.add(body.owner)


def _announce(
    room: Room, bodies: list[Body], owner: int, reason: m.Reason, hold: Body | None
) -> None:
    tokens = tuple((body.number, body.epoch) for body in bodies)
    room.announce(m.Owners(owner, reason, tokens, hold.number if hold else None))


def fitness(member: Member) -> tuple[bool, bool]:
    """Lower is fitter to simulate: players before spectators, visible tabs before hidden ones."""
    return member.seat is None, member.hidden


def heir(members: Iterable[Member]) -> Member | None:
    return min((member for member in members if member.live), key=fitness, default=None)


def rebalance(room: Room) -> None:
    """Restore the invariants after anyone has come, gone, frozen, woken, hidden or shown."""
    best = heir(room.members.values())
    moves: dict[tuple[int, m.Reason], list[Body]] = {}
    for body in room.bodies.values():
        if body.attachment:
            continue
        owner, reason = _rightful_owner(room, body, best)
        if body.terms.policy == "fixed" and body.home not in room.members:
            spectator = owner and room.members[owner].seat is None
            body.home = 0 if spectator else owner
        if owner != body.owner:
            moves.setdefault((owner, reason), []).append(body)
    for (owner, reason), bodies in moves.items():
        transfer(room, bodies, owner, reason)


def _rightful_owner(room: Room, body: Body, best: Member | None) -> tuple[int, m.Reason]:
    home, owner = room.members.get(body.home), room.members.get(body.owner)
    if home and home.live:
        return home.id, "returned"
    if best is None:
        return owner.id if owner else 0, "inherited"
    if owner and owner.live and (body.held or fitness(owner) <= fitness(best)):
        return owner.id, "inherited"
    return best.id, "lent" if home else "inherited"
