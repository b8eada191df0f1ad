"""Bodies coming and going, what is attached to them, their data, and events."""

from dataclasses import replace

from jostle._protocol import actions as a
from jostle._protocol import ids
from jostle._protocol import messages as m
from jostle._protocol.level import Terms
from jostle._protocol.records import (
    MOTION,
    TELEPORTED,
    Record,
    check_motion,
    check_record,
    is_sane,
)
from jostle._protocol.schema import MalformedError
from jostle._protocol.structure import MAX_SHAPES_BYTES
from jostle._protocol.wire import encode
from jostle_relay._core import authority
from jostle_relay._core.interest import observers, policy, supports
from jostle_relay._core.model import parts
from jostle_relay._core.model.context import Context, check_size, merged
from jostle_relay._core.model.errors import RefusalError
from jostle_relay._core.model.room import Room, Structure
from jostle_relay._core.model.state import Body, Member, Stream

from . import joints, referee


def lay_out(room: Room, epoch: int = 0) -> None:
    """Put the set-up bodies where they start, with no owner."""
    room.bodies = {}
    room.structure = Structure()
    observers.switch_off(room)
    room.authority.dealt = False
    for member in room.members.values():
        member.stream.close()
    add_listed(room, 0, epoch)


def add_listed(room: Room, first: int, epoch: int) -> None:
    """The level's bodies from the number `first` on, while no tab is in step with the room."""
    added = {
        number: Body(number, listing.terms, Record(number, epoch, listing.motion), epoch=epoch)
        for number, listing in enumerate(room.level.bodies[first:], first)
        if not listing.platform
    }
    room.bodies.update(added)
    for body in added.values():
        body.rules = body.terms.rules
        supports.rest_on(room, body, room.level.bodies[body.number].supports)
    if room.interest.default_rules or any(body.rules for body in added.values()):
        observers.switch_on(room)


def _introduce(room: Room, body: Body, but: Member | None) -> None:
    """Its rules apply before anyone hears of it."""
    if body.rules or body.veiled:
        observers.switch_on(room)
    room.bodies[body.number] = body
    parts.enrol(room, body)
    if not room.interest.restricted:
        for member in room.members.values():
            if member is not but:
                member.send(room.appearance(body, member))
        return
    if but:
        body.viewers[but.id], but.sees[body] = but, None
    observers.refresh(room, body)
    room.interest.unsettled[body] = None


def add_avatar(room: Room, member: Member, epoch: int = 0) -> None:
    if not room.level.avatars or member.seat is None:
        return
    body = Body(ids.avatar(member.id), Terms("fixed"), None, epoch=epoch, home=member.id)
    if last := member.last_avatar:
        body = replace(last, held=False, attachment=None, children={}, viewers={}, load={})
        body.pushes = {}
        for part in body.parts.values():
            part.whole = body
        member.last_avatar = None
    body.owner = member.id
    authority.renew(body)
    _introduce(room, body, None)


def check_space(room: Room, count: int) -> None:
    """Raises unless a room with `count` bodies can take one more."""
    if count >= (limit := room.limits.bodies_per_room):
        raise RefusalError("too_many_bodies", f"A room holds at most {limit} bodies.")


def check_records(spawn: a.Spawn) -> None:
    for index, record in enumerate((spawn.record, *spawn.parts)):
        check_record(record)
        if index > ids.MAX_PARTS or (index and record.body != ids.part(spawn.record.body, index)):
            raise MalformedError("a spawn's parts must be its own, in order")


def spawn(context: Context, spawn: a.Spawn) -> None:
    room, member, number = context.room, context.member, spawn.record.body
    check_records(spawn)
    if ids.spawner(number) != member.id or ids.count(number) <= member.spawned or not spawn.prefab:
        raise MalformedError("a spawn needs a prefab, and a new number from the sender's block")
    try:
        check_size(spawn.arguments, a.MAX_PAYLOAD_BYTES, "A prefab's arguments")
        check_space(room, room.body_count + len(spawn.parts))
        policy.check(room, spawn.terms.rules)
        if member.seat is None and not context.by_rule:
            raise RefusalError("spectator", "Spectators cannot spawn bodies.")
    except RefusalError:
        member.send(m.Gone(number))
        raise
    member.spawned = ids.count(number)
    keeper = 0 if context.by_rule else member.id
    body = Body(
        number,
        spawn.terms,
        replace(spawn.record, supports=()),
        Stream(min(context.tick, room.tick)),
        owner=member.id,
        epoch=1,
        begun=not context.by_rule,
        home=keeper if spawn.terms.policy == "fixed" else 0,
        contenders={member.id},
        prefab=spawn.prefab,
        arguments=spawn.arguments,
        outlives_spawner=spawn.outlives_spawner,
        by_rule=context.by_rule,
        rules=spawn.terms.rules,
        keeper=keeper,
        veiled=context.veiled,
    )
    for record in spawn.parts:
        parts.make(body, record.body).keep(replace(record, supports=()), body.tick)
    _introduce(room, body, context.knows_already)


def _own_body(context: Context, number: int) -> Body | None:
    """The body, if the sender may change it. A tab that acted too late is put right."""
    body = context.body(number)
    if body is None or context.by_rule or context.room.counts_as_owner(context.member, body):
        return body
    if context.member.id not in body.contenders:
        raise RefusalError("not_owner", "Only a body's owner may change it.")
    if context.room.sees(context.member, body):
        context.room.show(body, context.member)
    return None


def despawn(context: Context, despawn: a.Despawn) -> None:
    if body := _own_body(context, despawn.body):
        if body.is_avatar:
            raise RefusalError("avatar", "An avatar lasts as long as its player.")
        remove(context.room, body, m.Gone(body.number, context.sender, context.tick))
        if context.by_rule:
            referee.used_up(context.room, body.number)


def remove(room: Room, body: Body, gone: m.Gone) -> None:
    """What was attached to the body is let go."""
    for child in list(body.children.values()):
        _fasten(room, child, m.Attached(a.Attach(child.number), gone.sender, gone.tick))
    _unlink(room, body)
    room.tell(gone, room.audience(body))
    room.top_epoch = max(room.top_epoch, body.epoch)
    joints.forget_body(room, body)
    parts.withdraw(room, body)
    del room.bodies[body.number]
    body.stream.close()
    supports.rest_on(room, body, ())
    observers.forget_body(room, body)


def place(context: Context, place: a.Place) -> None:
    if not context.by_rule:
        raise RefusalError("not_referee", "Only a rule may place a body that it does not own.")
    check_motion(place.motion)
    if body := context.room.bodies.get(place.body):
        authority.renew(body)
        parts.carry(context.room, body, MOTION.unpack(place.motion), rigid=place.rigid)
        record = Record(body.number, body.epoch, place.motion, TELEPORTED)
        if old := body.record:
            record = replace(record, traits=old.traits, pushed=old.pushed)
        body.keep(record, context.room.tick)
        supports.rest_on(context.room, body, ())
        observers.refresh(context.room, body)
        for member in context.room.audience(body):
            member.send(context.room.appearance(body, member))


def merged_data(old: bytes, change: a.SetData) -> bytes:
    return merged(old, change.data, "A body's data")


def set_data(context: Context, change: a.SetData) -> None:
    check_size(change.data, a.MAX_PAYLOAD_BYTES, "A body's data")
    if body := _own_body(context, change.body):
        try:
            body.data = merged_data(body.data, change)
        except RefusalError:
            if context.knows_already:
                context.member.send(m.Data(body.number, body.data, context.sender))
            raise
        data = m.Data(body.number, body.data, context.sender, context.tick)
        context.room.tell(data, context.room.audience(body))


def set_shapes(context: Context, change: a.SetShapes) -> None:
    """One that comes just too late is taken, as its tab could not put the old shapes back."""
    check_size(change.shapes, MAX_SHAPES_BYTES, "A body's shapes")
    if not (body := context.body(change.body)):
        return
    if not (context.by_rule or context.member.id in (body.owner, *body.contenders)):
        raise RefusalError("not_owner", "Only a body's owner may change it.")
    body.shapes = change.shapes
    shapes = m.Shapes(body.number, body.shapes, context.sender, context.tick)
    context.room.tell(shapes, context.room.audience(body))


def attach(context: Context, attach: a.Attach) -> None:
    room = context.room
    if not is_sane(attach.offset):
        raise MalformedError("an attachment's offset is out of range")
    if not (body := _own_body(context, attach.body)):
        return
    if attach.parent is None:
        _fasten(room, body, m.Attached(attach, context.sender, context.tick))
        authority.rebalance(room, body.family())
        return
    parent = context.body(attach.parent)
    if parent is None or parent in body.family() or body.is_avatar:
        context.member.send(m.Attached(body.attachment or a.Attach(body.number), context.sender))
        return
    # What is put into a player's hand is theirs to see.
    body.keeper = parent.home or body.keeper
    _fasten(room, body, m.Attached(attach, context.sender, context.tick))
    authority.rebalance(room, body.family())


def _fasten(room: Room, body: Body, attached: m.Attached) -> None:
    _unlink(room, body)
    body.attachment = None if attached.attachment.parent is None else attached.attachment
    if parent := room.parent(body):
        parent.children[body.number] = body
    observers.refresh(room, body)
    room.tell(attached, room.audience(body))


def _unlink(room: Room, body: Body) -> None:
    if parent := room.parent(body):
        del parent.children[body.number]


def emit(context: Context, emit: a.Emit) -> None:
    room = context.room
    check_size(emit.arguments, a.MAX_PAYLOAD_BYTES, "An event's arguments")
    body = context.body(emit.about) if context.by_rule else room.seen_by(context.member, emit.about)
    if body is None and (emit.about is not None or emit.to == a.TO_OWNER):
        return
    to = body.owner if body and emit.to == a.TO_OWNER else emit.to
    # The sender has run its own event already, unless the relay was to choose who gets it.
    but = context.knows_already if emit.to != a.TO_OWNER else None
    encoded = encode(
        m.Event(context.caller, 0 if context.by_rule else context.tick, emit.name, emit.arguments)
    )
    for member in room.audience(body) if body else room.members.values():
        everyone = emit.to == a.TO_ALL or (emit.to == a.TO_OTHERS and member.id != context.caller)
        if (everyone or member.id == to) and member is not but:
            member.post(encoded)
