"""Changes to things: who may make one, what the room keeps of it, and who is told.

Invariants:
- A tab shows its own change at once, so every Edit and Commit is answered, whatever became of it.
- A change reaches only those who see every body that it is about.
"""

from dataclasses import replace

import msgpack

from jostle._protocol import actions as a
from jostle._protocol import changes as c
from jostle._protocol import ids
from jostle._protocol import messages as m
from jostle._protocol.arbitration import is_guarded
from jostle._protocol.merging import merged
from jostle._protocol.records import is_sane
from jostle._protocol.schema import MalformedError, reader
from jostle._protocol.structure import Attachment
from jostle._protocol.wire import encode
from jostle_relay._core import authority
from jostle_relay._core.interest import observers
from jostle_relay._core.model.context import Context, check_size
from jostle_relay._core.model.errors import RefusalError
from jostle_relay._core.model.room import Room
from jostle_relay._core.model.state import Body, Member

_MAX_ENDS = 3


def check(change: c.Set) -> None:
    """Raises for one that no room could take."""
    if not 0 <= change.ref[0] <= c.SPACE or len(change.ends) > _MAX_ENDS:
        raise MalformedError("a change is to no kind of thing")
    if len(change.key) > c.MAX_KEY_CHARACTERS:
        raise MalformedError("a change has too long a key")
    for value in (change.value, change.before):
        check_size(value or b"", c.MAX_VALUE_BYTES, "A changed value")
    if change.key == c.PARENT:
        attachment(change)


def attachment(change: c.Set) -> Attachment | None:
    if change.value is None:
        return None
    try:
        read: Attachment = reader(Attachment)(msgpack.unpackb(change.value, use_list=False))
    except (ValueError, TypeError, msgpack.UnpackException) as error:
        raise MalformedError("an attachment cannot be read") from error
    if not is_sane(read.offset):
        raise MalformedError("an attachment's offset is out of range")
    return read


def may_change(context: Context, body: Body) -> bool:
    """A tab that has only just lost the body is refused without a word."""
    room, member = context.room, context.member
    if context.by_rule or room.counts_as_owner(member, body) or body.number in context.met:
        return True
    if member.seat is not None and not is_guarded(body.terms, body.held):
        return True
    if member.id in body.contenders:
        return False
    text = "A body that is held or fixed, or is an avatar, is changed by its owner or by a rule."
    raise RefusalError("not_owner", text)


def set_key(context: Context, change: c.Set) -> None:
    room, ref = context.room, change.ref
    check(change)
    if first := room.ledger.first(ref):
        change = replace(change, ends=first.ends)
    elif c.is_added(ref) and not (change.key == c.PRESENCE and change.value):
        return  # Another tab has removed it.
    if not _is_allowed(context, change):
        return
    if change.key == c.PARENT and not _attach(context, change):
        return
    value = merged(room.ledger.value(ref, change.key), change)
    check_size(value or b"", c.MAX_VALUE_BYTES, "A changed value")
    holder = context.member.id if change.holder else 0
    kept = c.Set(ref, change.key, value, ends=change.ends, holder=holder)
    broken = change.witness is not None
    if kept.key == c.PRESENCE and value is None:
        if broken and room.ledger.things.get(ref, {}).get(c.PRESENCE) == kept:
            return
        note_removal(context, ref)
    keep(context, kept)
    context.news.append(kept)
    if broken:
        tell(context)
        broke = encode(m.Broke(ref, context.sender, context.tick))
        for member in room.members.values():
            if room.sees_change(member, kept):
                member.post(broke)


def keep(context: Context, change: c.Set) -> None:
    room, ref = context.room, change.ref
    if change.key == c.PRESENCE and c.is_added(ref):
        room.ledger.drop(ref)
        if change.value is None:
            return
        take_number(context.member, c.new_number(ref))
    keys = room.ledger.things.get(ref, {})
    room.ledger.check_space(room.limits, change.key not in keys, ref[0] == c.JOINT and not keys)
    room.ledger.keep(change)


def take_number(member: Member, number: int) -> None:
    """So that their next page does not use it again."""
    if ids.spawner(number) == member.id:
        member.spawned = max(member.spawned, ids.count(number))


def _is_allowed(context: Context, change: c.Set) -> bool:
    room, member, (kind, home, _) = context.room, context.member, change.ref
    if kind == c.PLAYER and home not in room.members:
        return False
    bodies = []
    for number in c.subjects(change.ref, change.ends):
        if body := context.body(number):
            bodies.append(body)
        elif not room.is_in_plain_sight(number):
            return False  # It has gone or is hidden, which its tab is about to hear.
    if change.witness is not None:
        witness = room.bodies.get(change.witness)
        return bool(witness and room.counts_as_owner(member, witness))
    if bodies and kind != c.JOINT:
        return may_change(context, bodies[0])
    own = home == member.id if kind == c.PLAYER else any(b.owner == member.id for b in bodies)
    if member.seat is None and not (own or context.by_rule or context.met):
        raise RefusalError("spectator", "Spectators cannot change the scene.")
    return True


def _attach(context: Context, change: c.Set) -> bool:
    room, new = context.room, attachment(change)
    body = room.bodies.get(change.ref[1]) if change.ref[::2] == (c.BODY, 0) else None
    parent = context.body(new.parent) if new else None
    if not body or (new and (parent is None or parent in body.family() or body.is_avatar)):
        return False
    tell(context)
    if parent:
        # What is put into a player's hand is theirs to see.
        body.keeper = parent.home or body.keeper
    fasten(room, body, new)
    context.fastened.append(body)
    return True


def fasten(room: Room, body: Body, new: Attachment | None) -> None:
    if parent := room.parent(body):
        del parent.children[body.number]
    body.attachment = new
    if parent := room.parent(body):
        parent.children[body.number] = body
    change = c.Set((c.BODY, body.number, 0), c.PARENT, encode(new) if new else None)
    room.ledger.keep(change)
    observers.refresh(room, body)


def note_removal(context: Context, ref: c.Ref) -> None:
    context.room.structure.removed.note(ref, context.member.id, context.room.now)


def tell(context: Context, *, last: bool = False) -> None:
    """Pass on what has been taken so far. The sender hears of it all at the end, in `answer`."""
    room, news = context.room, tuple(context.news)
    context.news.clear()
    context.taken.extend(news)
    edit = context.edit
    made = edit.made if last else ()
    if news or made:
        messages: dict[tuple[tuple[c.Set | a.Push, ...], tuple[c.Ref, ...]], list[Member]] = {}
        others = [member for member in room.members.values() if member is not context.member]
        if room.interest.restricted:
            for member in others:
                seen = _seen(room, member, news), tuple(r for r in made if room.sees_ref(member, r))
                messages.setdefault(seen, []).append(member)
        for (changes, refs), members in messages.items() or [((news, made), others)]:
            if changes or refs:
                sender, tick = context.sender, context.tick
                changed = m.Changed(changes, sender, tick, 0, edit.cause, edit.foreseen, refs)
                room.tell(changed, members)
    while context.fastened:
        authority.rebalance(room, context.fastened.pop().family())


def _seen(
    room: Room, member: Member, news: tuple[c.Set | a.Push, ...]
) -> tuple[c.Set | a.Push, ...]:
    return tuple(
        each
        for each in news
        if (
            room.sees_change(member, each)
            if isinstance(each, c.Set)
            else room.seen_by(member, each.impulse.body)
        )
    )


def answer(context: Context, serial: int) -> None:
    """Its own pushes it has made already. A rule's are nobody's."""
    taken = tuple(e for e in context.taken if isinstance(e, c.Set) or not e.impulse.player)
    seen = _seen(context.room, context.member, taken)
    foreseen = context.edit.foreseen
    context.member.send(m.Changed(seen, context.sender, context.tick, serial, 0, foreseen))


def forget_body(room: Room, body: Body) -> None:
    """What every tab builds by itself may come back, as it was left. Nobody need be told."""
    lasting = body.is_avatar or not ids.spawner(body.number)
    for ref in room.ledger.about(body.number):
        if not lasting or (ref[0] == c.JOINT and ref[1] != c.SCENERY):
            room.ledger.drop(ref)
    room.ledger.drop_key((c.BODY, body.number, 0), c.PARENT)


def forget_player(room: Room, player: int) -> None:
    for ref in [(c.PLAYER, player, 0), *room.ledger.about(ids.avatar(player))]:
        room.ledger.drop(ref)


def let_go(room: Room, player: Member) -> None:
    """Their page has gone, and with it whatever would have removed their mouse joints."""
    firsts = [room.ledger.first(ref) for ref in room.ledger.things if ref[0] == c.JOINT]
    for first in [each for each in firsts if each and each.holder == player.id]:
        room.ledger.drop(first.ref)
        gone = replace(first, value=None)
        audience = [member for member in room.members.values() if room.sees_change(member, gone)]
        room.tell(m.Changed((gone,)), audience)
