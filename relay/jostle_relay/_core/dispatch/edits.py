"""What one run of a tab's code did. A collision counts once, however many tabs report it."""

from contextlib import suppress
from dataclasses import replace

from jostle._protocol import actions as a
from jostle._protocol import changes as c
from jostle._protocol import ids
from jostle._protocol import messages as m
from jostle._protocol.records import STEP
from jostle._protocol.schema import MalformedError
from jostle_relay._core.model.context import Context
from jostle_relay._core.model.errors import RefusalError
from jostle_relay._core.model.room import Room
from jostle_relay._core.model.state import Member
from jostle_relay._core.rooms import changes

from . import effects

# Beyond so many open contacts, the oldest one's `separate` is dropped.
_CONTACTS_KEPT = 20_000


def receive(room: Room, member: Member, do: m.Do, edit: a.Edit) -> None:
    too_many = max(len(edit.met), len(edit.own)) > 2
    if too_many or any(isinstance(effect, a.Reset) for effect in edit.effects[:-1]):
        raise MalformedError("an edit has two shapes at most, and nothing after a reset")
    met = tuple(number for ref in edit.met for number in c.subjects(ref))
    bodies = list(filter(None, map(room.bodies.get, met)))
    party = any(room.counts_as_owner(member, b) or member.id in b.contenders for b in bodies)
    tick = min(do.tick, room.tick)
    context = Context(room, member, tick, member.id, edit=edit, met=met if party else ())
    dropped = not _counts(room, member, edit, tick * STEP)
    try:
        if dropped:
            effects.undo(context, edit.effects)
            _keep_bases(context, edit)
        else:
            effects.apply_all(context, edit.effects)
    finally:
        changes.tell(context, last=not dropped)
    changes.answer(context, do.serial)


def _counts(room: Room, member: Member, edit: a.Edit, then: float) -> bool:
    contacts = room.structure.contacts
    if _is_void(room, member, edit) or (edit.contact and (edit.contact in contacts) != edit.ends):
        return False
    if edit.contact and edit.ends:
        del contacts[edit.contact]
        return True
    if _is_echo(room, member, edit, then):
        return False
    if edit.contact:
        contacts[edit.contact] = None
        if len(contacts) > _CONTACTS_KEPT:
            del contacts[next(iter(contacts))]
    return True


def _keep_bases(context: Context, edit: a.Edit) -> None:
    """Its tab may have built on a dropped change. That can be merged only with a known value."""
    things = context.room.ledger.things
    for change in [each for each in edit.effects if isinstance(each, c.Set)]:
        if change.before is not None and change.key not in things.get(change.ref, ()):
            with suppress(RefusalError):
                changes.set_key(context, replace(change, value=change.before, before=None))


def _is_echo(room: Room, member: Member, edit: a.Edit, then: float) -> bool:
    """Or too late: on one machine, a brick that one ball has broken is not there for the next."""
    if not edit.met:
        return False
    structure = room.structure
    if edit.contested and structure.collisions.by_another(edit.cause, member.id, then):
        return True
    bodies = [(c.BODY, number, 0) for ref in edit.met for number in c.subjects(ref)]
    refs = (*edit.met, *bodies)
    if any(structure.removed.by_another(ref, member.id, then) for ref in refs):
        return True
    # One step may bring a tab two collisions with what the first of them has removed.
    own = any(structure.removed.by(ref, member.id) for ref in refs)
    if not own and any(_has_gone(room, ref) for ref in refs):
        return True
    structure.collisions.note(edit.cause, member.id, room.now)
    return False


def _is_void(room: Room, member: Member, edit: a.Edit) -> bool:
    """Its tab had yet to hear that those bodies have gone on, from an earlier place, in another.

    What it has used up, it keeps: no other report can use that up again.
    """
    lost = [
        bool((body := room.bodies.get(number)) and body.was_lost_by(member.id, epoch))
        for number, epoch in edit.own
    ]
    return bool(lost) and all(lost) and not any(map(_removes, edit.effects))


def _removes(effect: a.Effect) -> bool:
    is_removal = isinstance(effect, c.Set) and effect.key == c.PRESENCE and effect.value is None
    return is_removal or isinstance(effect, a.Despawn)


def _has_gone(room: Room, ref: c.Ref) -> bool:
    """For a body or a shape, however long ago. A tab that was cut off may still have it."""
    kind, number, _ = ref
    if kind == c.SHAPE and not c.is_added(ref):
        presence = room.ledger.things.get(ref, {}).get(c.PRESENCE)
        return bool(presence and presence.value is None)
    if kind == c.SHAPE:
        return _was_made(room, c.new_number(ref)) and not room.ledger.first(ref)
    listed = room.level.bodies
    built = number < len(listed) and not listed[number].platform
    return number not in room.bodies and (built or _was_made(room, number))


def _was_made(room: Room, number: int) -> bool:
    """In play. After a restart, its maker may have yet to tell of it again."""
    if not (ids.spawner(number) and ids.count(number)):
        return False
    maker = room.members.get(ids.spawner(number))
    return not maker or ids.count(number) <= maker.spawned
