"""Bodies coming and going, what is attached to them, their data, and events."""

from dataclasses import replace

from jostle._protocol import actions as a
from jostle._protocol import messages as m
from jostle._protocol.level import Terms
from jostle._protocol.records import BLOCK, TELEPORTED, Record, check_motion, check_record, is_sane
from jostle._protocol.schema import MalformedError
from jostle._protocol.wire import encode

from . import decision, referee, sight, supports, tokens
from .deed import Deed, check_size, merged
from .grid import Grid
from .link import RefusalError
from .state import Body, Member, Room
from .stream import Stream


def lay_out(room: Room, epoch: int = 0) -> None:
    """Put the set-up bodies where they start, with no owner."""
    room.bodies = {
        number: Body(number, listing.terms, Record(number, epoch, listing.motion), epoch=epoch)
        for number, listing in enumerate(room.level.bodies)
        if not listing.platform
    }
    room.default_rules, room.dealt, room.restricted = room.level.rules, False, False
    room.grid, room.viewpoints, room.position_judged, room.unsettled = Grid(), {}, {}, {}
    for member in room.members.values():
        member.sees = {}
        member.stream.close()
    for body in room.bodies.values():
        body.rules = body.terms.rules
        supports.rest_on(room, body, room.level.bodies[body.number].supports)
    if room.default_rules or any(body.rules for body in room.bodies.values()):
        sight.switch_on(room)


def _introduce(room: Room, body: Body, but: Member | None) -> None:
    """Its rules apply before anyone hears of it."""
    if body.rules or body.veiled:
        sight.switch_on(room)
    room.bodies[body.number] = body
    if not room.restricted:
        for member in room.members.values():
            if member is not but:
                member.send(room.appearance(body, member))
        return
    if but:
        body.viewers[but.id], but.sees[body] = but, None
    sight.refresh(room, body)
    room.unsettled[body] = None


def add_avatar(room: Room, member: Member, epoch: int = 0) -> None:
    if not room.level.avatars or member.seat is None:
        return
    body = Body(member.id * BLOCK, Terms("fixed"), None, epoch=epoch, home=member.id)
    if last := member.last_avatar:
        body = replace(last, held=False, attachment=None, children={}, viewers={}, load={})
        member.last_avatar = None
    body.owner = member.id
    tokens.renew(body)
    _introduce(room, body, None)


def spawn(deed: Deed, spawn: a.Spawn) -> None:
    room, member, number = deed.room, deed.member, spawn.record.body
    check_record(spawn.record)
    if number // BLOCK != member.id or number % BLOCK <= member.spawned or not spawn.prefab:
        raise MalformedError("a spawn needs a prefab, and a new number from the sender's block")
    try:
        check_size(spawn.arguments, a.MAX_PAYLOAD_BYTES, "A prefab's arguments")
        if len(room.bodies) >= room.limits.bodies_per_room:
            limit = room.limits.bodies_per_room
            raise RefusalError("too_many_bodies", f"A room holds at most {limit} bodies.")
        decision.check(room, spawn.terms.rules)
        if member.seat is None and not deed.by_rule:
            raise RefusalError("spectator", "Spectators cannot spawn bodies.")
    except RefusalError:
        member.send(m.Gone(number))
        raise
    member.spawned = number % BLOCK
    keeper = 0 if deed.by_rule else member.id
    body = Body(
        number,
        spawn.terms,
        replace(spawn.record, supports=()),
        Stream(min(deed.tick, room.tick)),
        owner=member.id,
        epoch=1,
        begun=not deed.by_rule,
        home=keeper if spawn.terms.policy == "fixed" else 0,
        contenders={member.id},
        prefab=spawn.prefab,
        arguments=spawn.arguments,
        outlives_spawner=spawn.outlives_spawner,
        by_rule=deed.by_rule,
        rules=spawn.terms.rules,
        keeper=keeper,
        veiled=deed.veiled,
    )
    _introduce(room, body, deed.knows_already)


def _own_body(deed: Deed, number: int) -> Body | None:
    """The body, if the sender may change it. A tab that acted too late is put right."""
    body = deed.body(number)
    if body is None or deed.by_rule or body.owner == deed.member.id:
        return body
    if deed.member.id not in body.contenders:
        raise RefusalError("not_owner", "Only a body's owner may change it.")
    if deed.room.sees(deed.member, body):
        deed.member.send(deed.room.appearance(body, deed.member))
    return None


def despawn(deed: Deed, despawn: a.Despawn) -> None:
    if body := _own_body(deed, despawn.body):
        if body.is_avatar:
            raise RefusalError("avatar", "An avatar lasts as long as its player.")
        remove(deed.room, body, m.Gone(body.number, deed.sender, deed.tick))
        if deed.by_rule:
            referee.used_up(deed.room, body.number)


def remove(room: Room, body: Body, gone: m.Gone) -> None:
    """What was attached to the body is let go."""
    for child in list(body.children.values()):
        _fasten(room, child, m.Attached(a.Attach(child.number), gone.sender, gone.tick))
    _unlink(room, body)
    room.tell(gone, room.audience(body))
    room.top_epoch = max(room.top_epoch, body.epoch)
    del room.bodies[body.number]
    body.stream.close()
    supports.rest_on(room, body, ())
    sight.forget_body(room, body)


def place(deed: Deed, place: a.Place) -> None:
    if not deed.by_rule:
        raise RefusalError("not_referee", "Only a rule may place a body that it does not own.")
    check_motion(place.motion)
    if body := deed.room.bodies.get(place.body):
        tokens.renew(body)
        traits = body.record.traits if body.record else None
        record = Record(body.number, body.epoch, place.motion, TELEPORTED, traits=traits)
        body.keep(record, deed.room.tick)
        supports.rest_on(deed.room, body, ())
        sight.refresh(deed.room, body)
        for member in deed.room.audience(body):
            member.send(deed.room.appearance(body, member))


def set_data(deed: Deed, change: a.SetData) -> None:
    check_size(change.data, a.MAX_PAYLOAD_BYTES, "A body's data")
    if body := _own_body(deed, change.body):
        try:
            body.data = merged(body.data, change.data, "A body's data")
        except RefusalError:
            if deed.knows_already:
                deed.member.send(m.Data(body.number, body.data, deed.sender))
            raise
        data = m.Data(body.number, body.data, deed.sender, deed.tick)
        deed.room.tell(data, deed.room.audience(body))


def attach(deed: Deed, attach: a.Attach) -> None:
    room = deed.room
    if not is_sane(attach.offset):
        raise MalformedError("an attachment's offset is out of range")
    if not (body := _own_body(deed, attach.body)):
        return
    if attach.parent is None:
        _fasten(room, body, m.Attached(attach, deed.sender, deed.tick))
        tokens.rebalance(room, body.family())
        return
    parent = deed.body(attach.parent)
    if parent is None or parent in body.family() or body.is_avatar:
        deed.member.send(m.Attached(body.attachment or a.Attach(body.number), deed.sender))
        return
    # What is put into a player's hand is theirs to see.
    body.keeper = parent.home or body.keeper
    _fasten(room, body, m.Attached(attach, deed.sender, deed.tick))
    tokens.rebalance(room, body.family())


def _fasten(room: Room, body: Body, attached: m.Attached) -> None:
    _unlink(room, body)
    body.attachment = None if attached.attachment.parent is None else attached.attachment
    if parent := room.parent(body):
        parent.children[body.number] = body
    sight.refresh(room, body)
    room.tell(attached, room.audience(body))


def _unlink(room: Room, body: Body) -> None:
    if parent := room.parent(body):
        del parent.children[body.number]


def emit(deed: Deed, emit: a.Emit) -> None:
    room = deed.room
    check_size(emit.arguments, a.MAX_PAYLOAD_BYTES, "An event's arguments")
    body = deed.body(emit.about) if deed.by_rule else room.seen_by(deed.member, emit.about)
    if body is None and (emit.about is not None or emit.to == a.TO_OWNER):
        return
    to = body.owner if body and emit.to == a.TO_OWNER else emit.to
    # The sender has run its own event already, unless the relay was to choose who gets it.
    but = deed.knows_already if emit.to != a.TO_OWNER else None
    encoded = encode(
        m.Event(deed.caller, 0 if deed.by_rule else deed.tick, emit.name, emit.arguments)
    )
    for member in room.audience(body) if body else room.members.values():
        everyone = emit.to == a.TO_ALL or (emit.to == a.TO_OTHERS and member.id != deed.caller)
        if (everyone or member.id == to) and member is not but:
            member.post(encoded)
