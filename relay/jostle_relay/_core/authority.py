"""Who may write each body. Every change of owner happens in this file.

Invariants:
- A body has at most one owner, and its epoch rises whenever that changes.
- A claim moves all of its bodies or none.
- An owner can see the body. An attached body has its parent's owner, if they can see it.
- While any of its viewers is live, its owner is. Otherwise the token stays put, or is parked.
"""

from collections.abc import Iterable

from jostle._protocol import arbitration, ids
from jostle._protocol import messages as m
from jostle._protocol.actions import Answer, Release
from jostle._protocol.records import HANDLED, Record, check_record

from .interest import observers, policy, supports
from .model.room import Request, Room
from .model.state import Body, Member
from .replication import snapshots

REQUEST_SECONDS = 2.0
_SETTLING_ROUNDS = 4


def claim(room: Room, member: Member, claim: m.Claim) -> None:
    for record in claim.records:
        check_record(record)
    known = [body for record in _wholes(claim) if (body := room.seen_by(member, record.body))]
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
        for each in body.members:
            each.begun = True
    snapshots.accept(room, member, m.Snapshot(member.id, claim.tick, records=claim.records))


def _wholes(claim: m.Claim) -> list[Record]:
    return [record for record in claim.records if not ids.is_part(record.body)]


def _objection(room: Room, member: Member, claim: m.Claim) -> str:
    if member.seat is None:
        return "spectator"
    numbers = [record.body for record in _wholes(claim)]
    if (
        claim.round != room.round
        or not numbers
        or not all(room.seen_by(member, n) for n in numbers)
    ):
        return "gone"
    if any(n not in room.bodies or room.bodies[n].owner != member.id for n in claim.anchors):
        return "outrun"
    for record in _wholes(claim):
        body = room.bodies[record.body]
        if body.owner != member.id and (refusal := _defence(room, body, member, claim, record)):
            return refusal
    return ""


def _defence(room: Room, body: Body, member: Member, claim: m.Claim, record: Record) -> str:
    """Why the claim cannot take this body from its owner, or ""."""
    standing = arbitration.Standing(
        body.terms,
        body.owner,
        attached=body.attachment is not None,
        held=body.held,
        handled=any(each.record and each.record.flags & HANDLED for each in body.members),
        taken=body.taken,
    )
    shoving = not all(map(ids.is_avatar, claim.anchors))
    bid = arbitration.Bid(member.id, claim.kind, claim.impact, shoving)
    return arbitration.objection(standing, bid, room.now, outdated=record.epoch != body.epoch)


def _grant(room: Room, member: Member, claim: m.Claim, reason: m.Reason) -> None:
    bodies = [room.bodies[record.body] for record in _wholes(claim)]
    for body in bodies:
        if body.owner != member.id:
            body.taken = (body.taken[1], room.now)
            body.keeper = 0
    if claim.kind == "claim":
        bodies[0].keeper = member.id
    transfer(room, bodies, member.id, reason, hold=bodies[0] if claim.kind == "grab" else None)
    member.send(m.Verdict(claim.id))


def _ask(room: Room, member: Member, claim: m.Claim, body: Body) -> None:
    if any(
        r.claim.records[0].body == claim.records[0].body for r in room.authority.requests.values()
    ):
        member.send(m.Verdict(claim.id, "outrun"))
        return
    serial = room.next_serial()
    room.authority.requests[serial] = Request(
        member.id, claim, body.owner, room.now + REQUEST_SECONDS
    )
    room.members[body.owner].send(m.Asked(serial, member.id, body.number))


def answer(room: Room, member: Member, answer: Answer) -> None:
    request = room.authority.requests.get(answer.request)
    if request and request.asked == member.id:
        _settle(room, answer.request, "" if answer.granted else "denied")


def expire_requests(room: Room) -> None:
    for serial in [
        s for s, request in room.authority.requests.items() if room.now >= request.expires
    ]:
        _settle(room, serial, "timeout")


def _settle(room: Room, serial: int, refusal: str) -> None:
    request = room.authority.requests.pop(serial)
    if not (member := room.members.get(request.player)):
        return
    refusal = refusal or _objection(room, member, request.claim)
    if not refusal:
        bodies = [room.bodies[record.body] for record in _wholes(request.claim)]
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
        rebalance(room, [body])


def transfer(
    room: Room, bodies: Iterable[Body], owner: int, reason: m.Reason, hold: Body | None = None
) -> None:
    """Give bodies, and all that is attached to them, to one player."""
    member = room.members.get(owner)
    moved: dict[Body, None] = {}
    lookouts = {owner: None}
    for root in bodies:
        for body in root.family():
            if body.owner != owner and (body is root or (member and room.sees(member, body))):
                if body in room.interest.viewpoints:
                    lookouts[body.owner] = None
                body.owner, body.held = owner, False
                renew(body)
                moved[body] = None
    if hold:
        hold.held = True
        moved[hold] = None
    if moved:
        _announce(room, list(moved), owner, reason, hold)
    if room.interest.restricted and len(lookouts) > 1:
        for lookout in filter(None, map(room.members.get, lookouts)):
            observers.look(room, lookout)


def renew(body: Body) -> None:
    """Start a new epoch: nothing that is on its way can write the body any more."""
    body.epoch += 1
    body.begun, body.suspended_for = False, 0
    body.stream.close()
    body.contenders.add(body.owner)
    for part in body.parts.values():
        part.owner, part.epoch, part.begun = body.owner, body.epoch, False
        part.stream.close()


def _announce(
    room: Room, bodies: list[Body], owner: int, reason: m.Reason, hold: Body | None
) -> None:
    for body in bodies if room.interest.restricted else ():
        observers.refresh(room, body)
        room.interest.unsettled[body] = None
    for member in room.members.values():
        if seen := [body for body in bodies if room.sees(member, body)]:
            tokens = tuple((body.number, body.epoch) for body in seen)
            member.send(
                m.Owners(owner, reason, tokens, hold.number if hold in seen and hold else None)
            )


def fitness(member: Member) -> tuple[bool, bool]:
    """Lower is fitter to simulate: players before spectators, visible tabs before hidden ones."""
    return member.seat is None, member.hidden


def heir(members: Iterable[Member]) -> Member | None:
    live = (member for member in members if member.live)
    return min(live, key=lambda member: (member.computer, fitness(member)), default=None)


def rebalance(room: Room, bodies: Iterable[Body] | None = None) -> None:
    """Restore the invariants after anyone has come, gone, frozen, woken, hidden or shown."""
    best = heir(room.members.values())
    if best and best.seat is not None and not room.authority.dealt:
        _deal(room, best)
    chosen = list(room.bodies.values() if bodies is None else bodies)
    _reassign(room, [body for body in chosen if not body.attachment], best)
    for body in chosen:
        if body.attachment:
            _reassign(room, [body], best)


def _deal(room: Room, first: Member) -> None:
    """The first player keeps the set-up bodies that are fixed, or that no rule could ever show."""
    room.authority.dealt = True
    blind = ("nobody",) if room.level.avatars else ("nobody", "distance")
    for body in room.bodies.values():
        if not ids.spawner(body.number):
            rules = policy.rules_for(room, body)
            if body.terms.policy == "fixed":
                body.home = first.id
            elif rules and all(rule.kind in blind for rule in rules.rules):
                body.keeper = first.id
    observers.refresh_all(room, [first])


def _reassign(room: Room, bodies: list[Body], best: Member | None) -> None:
    moves: dict[tuple[int, m.Reason], list[Body]] = {}
    for body in bodies:
        candidate = heir(body.viewers.values()) if room.interest.restricted else best
        owner, reason = _rightful_owner(room, body, candidate)
        if owner != body.owner:
            if not room.recovery:  # After a restart, a tab that gets its own back just carries on.
                body.lost = {id: at for id, at in body.lost.items() if id in room.members}
                body.lost[body.owner] = body.epoch + 1
            moves.setdefault((owner, reason), []).append(body)
        if (
            body.terms.policy == "fixed"
            and not _viewer(room, body, body.home)
            and not body.is_avatar
        ):
            body.home = owner if owner and room.members[owner].seat is not None else 0
    for (owner, reason), moving in moves.items():
        transfer(room, moving, owner, reason)


def _viewer(room: Room, body: Body, player: int) -> Member | None:
    member = room.members.get(player)
    return member if member and room.sees(member, body) else None


def _rightful_owner(room: Room, body: Body, best: Member | None) -> tuple[int, m.Reason]:
    parent = room.parent(body)
    if parent and _viewer(room, body, parent.owner):
        return parent.owner, "attached"
    home, owner = _viewer(room, body, body.home), _viewer(room, body, body.owner)
    if home and home.live:
        return home.id, "returned"
    if best is None:
        return owner.id if owner else 0, "inherited"
    if owner and owner.live and (body.held or fitness(owner) <= fitness(best)):
        return _sighted(room, body, owner).id, "inherited"
    return best.id, "lent" if home else "inherited"


def _sighted(room: Room, body: Body, owner: Member) -> Member:
    """One who cannot see what a body rests on can only hold it still, so another is better."""
    kept = body.held or body.keeper == owner.id or body.terms.policy not in ("touch", "shared")
    if kept or not (body.supports and supports.is_blind(room, owner, body)):
        return owner
    other = heir(each for each in body.viewers.values() if not supports.is_blind(room, each, body))
    return other if other and fitness(other) <= fitness(owner) else owner


def settle(room: Room) -> None:
    """Restore the invariants after a change of sight."""
    # A new owner can change who sees a body. Rules that never agree wait for the next message.
    for _ in range(_SETTLING_ROUNDS):
        if not room.interest.unsettled:
            return
        changed, room.interest.unsettled = list(room.interest.unsettled), {}
        changed += [load for each in changed for load in each.load]
        present = [body for body in dict.fromkeys(changed) if room.bodies.get(body.number) is body]
        rebalance(room, present)
        for body in present:
            supports.review(room, body)
