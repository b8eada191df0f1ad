"""Bodies coming, going and being placed, and events."""

from dataclasses import replace

from jostle._protocol import actions as a
from jostle._protocol import changes as c
from jostle._protocol import ids
from jostle._protocol import messages as m
from jostle._protocol.level import RuleRef, Rules, Terms
from jostle._protocol.records import (
    MOTION,
    TELEPORTED,
    Record,
    check_motion,
    check_record,
)
from jostle._protocol.schema import MalformedError
from jostle._protocol.wire import encode
from jostle_relay._core import authority
from jostle_relay._core.interest import observers, policy, supports
from jostle_relay._core.model import parts
from jostle_relay._core.model.context import Context, check_size
from jostle_relay._core.model.errors import RefusalError
from jostle_relay._core.model.room import Room, Structure
from jostle_relay._core.model.state import Body, Member, Stream

from . import changes, referee


def lay_out(room: Room, epoch: int = 0) -> None:
    """Put the set-up bodies where they start, with no owner."""
    room.bodies = {}
    room.structure, room.ledger = Structure(), room.ledger.for_next_round()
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
    body.seed = room.random.getrandbits(32)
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
    terms = _terms_of(room, member, spawn)
    if number in room.bodies:
        put_right(context, number)  # Another tab has brought it back first.
        return
    try:
        check_size(spawn.arguments, a.MAX_PAYLOAD_BYTES, "A prefab's arguments")
        check_space(room, room.body_count + len(spawn.parts))
        room.ledger.check_space(room.limits, len(spawn.changes), 0)
        for change in spawn.changes:
            changes.check(change)
        policy.check(room, terms.rules)
        if member.seat is None and not (context.by_rule or context.met):
            raise RefusalError("spectator", "Spectators cannot spawn bodies.")
    except RefusalError:
        member.send(m.Gone(number))
        raise
    changes.take_number(member, number)
    referee.revived(room, number)
    keeper = 0 if context.by_rule else member.id
    body = Body(
        number,
        terms,
        replace(spawn.record, supports=()),
        Stream(min(context.tick, room.tick)),
        owner=member.id,
        epoch=max(1, min(spawn.record.epoch, room.top_epoch + 1)),
        begun=not context.by_rule,
        home=keeper if terms.policy == "fixed" else 0,
        contenders={member.id} if spawn.record.epoch <= 1 and spawn.prefab else set(room.members),
        prefab=spawn.prefab,
        arguments=spawn.arguments,
        seed=spawn.seed,
        outlives_spawner=spawn.outlives_spawner,
        by_rule=context.by_rule,
        rules=terms.rules,
        keeper=keeper,
        veiled=context.veiled,
    )
    for record in spawn.parts:
        parts.make(body, record.body).keep(replace(record, supports=()), body.tick)
    for change in spawn.changes:
        changes.keep(context, c.Set(change.ref, change.key, change.value))
    _introduce(room, body, context.knows_already)


def _terms_of(room: Room, member: Member, spawn: a.Spawn) -> Terms:
    """Raises unless the number is a new one of the sender's, or that of a body which has gone."""
    number, listed = spawn.record.body, room.level.bodies
    for change in spawn.changes:
        if change.key == c.PARENT or c.subjects(change.ref) != (number,):
            raise MalformedError("a spawn's changes must be to the body and its shapes")
    if spawn.prefab and ids.count(number) and 0 < ids.spawner(number) <= room.admission.last_player:
        spawner = room.members.get(ids.spawner(number), member)
        if spawner is member or ids.count(number) <= spawner.spawned:
            return spawn.terms
    if not spawn.prefab and 0 <= number < len(listed) and not listed[number].platform:
        return listed[number].terms
    if not spawn.prefab and ids.FIRST_SCENERY <= number < ids.BLOCK:
        return Terms(rules=Rules((RuleRef("always"),)))
    raise MalformedError("a spawn needs a new number from the sender's block, or a lost body's")


def put_right(context: Context, number: int) -> None:
    """Tell a tab how a body stands, which it has changed in vain."""
    if body := context.room.seen_by(context.member, number):
        context.room.show(body, context.member)
    else:
        context.member.send(m.Gone(number))


def despawn(context: Context, despawn: a.Despawn) -> None:
    if not (body := context.body(despawn.body)):
        return
    allowed = False
    try:
        if body.is_avatar:
            raise RefusalError("avatar", "An avatar lasts as long as its player.")
        allowed = changes.may_change(context, body)
    finally:
        if not allowed:
            put_right(context, body.number)
    if allowed:
        changes.note_removal(context, (c.BODY, body.number, 0))
        remove(context.room, body, m.Gone(body.number, context.sender, context.tick))
        if context.by_rule:
            referee.used_up(context.room, body.number)


def remove(room: Room, body: Body, gone: m.Gone) -> None:
    """What was attached to the body is let go."""
    for child in list(body.children.values()):
        changes.fasten(room, child, None)
        loose = c.Set((c.BODY, child.number, 0), c.PARENT, None)
        room.tell(m.Changed((loose,), gone.sender, gone.tick), room.audience(child))
    if parent := room.parent(body):
        del parent.children[body.number]
    room.tell(gone, room.audience(body))
    room.top_epoch = max(room.top_epoch, body.epoch)
    changes.forget_body(room, body)
    parts.withdraw(room, body)
    del room.bodies[body.number]
    body.stream.close()
    supports.rest_on(room, body, ())
    observers.forget_body(room, body)


def place(context: Context, place: a.Place) -> None:
    room = context.room
    body, player = room.bodies.get(place.body), context.member.id
    if not (context.by_rule or (body and body.is_avatar and body.home == player)):
        raise RefusalError("not_referee", "Only a rule may place a body that it does not own.")
    check_motion(place.motion)
    if not body:
        return
    if context.by_rule:
        referee.drop_hits(room, body.number)
        done = place.done and body.owner == player
        body.ruled_in = body.epoch + (not done)
        if done:
            return
    elif body.ruled_in > place.epoch or not body.was_lost_by(player, place.epoch):
        return
    authority.renew(body)
    body.placed_in = body.epoch
    parts.carry(room, body, MOTION.unpack(place.motion), rigid=place.rigid)
    record = Record(body.number, body.epoch, place.motion, TELEPORTED)
    body.keep(replace(record, pushed=body.record.pushed) if body.record else record, room.tick)
    supports.rest_on(room, body, ())
    observers.refresh(room, body)
    for member in room.audience(body):
        room.show(body, member)


def emit(context: Context, emit: a.Emit) -> None:
    room = context.room
    check_size(emit.arguments, a.MAX_PAYLOAD_BYTES, "An event's arguments")
    body = context.body(emit.about) if context.by_rule else room.seen_by(context.member, emit.about)
    if body is None and (emit.about is not None or emit.to == a.TO_OWNER):
        return
    to = body.owner if body and emit.to == a.TO_OWNER else emit.to
    # The sender has run its own event already, unless the relay was to choose whom, or whether.
    chosen = emit.to == a.TO_OWNER or context.edit.contested or context.edit.foreseen
    but = None if chosen else context.knows_already
    encoded = encode(
        m.Event(context.caller, 0 if context.by_rule else context.tick, emit.name, emit.arguments)
    )
    for member in room.audience(body) if body else room.members.values():
        everyone = emit.to == a.TO_ALL or (emit.to == a.TO_OTHERS and member.id != context.caller)
        if (everyone or member.id == to) and member is not but:
            member.post(encoded)
