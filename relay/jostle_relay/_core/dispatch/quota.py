"""The limit on the bytes that a room keeps.

A room grows by no more than it is sent, so it is measured only once enough has come in to pass
the limit. An overweight room refuses what would add to it and can still shrink.
"""

from dataclasses import replace

from jostle._protocol import actions as a
from jostle._protocol import messages as m
from jostle._protocol.changes import Set
from jostle_relay._core.model.context import Context
from jostle_relay._core.model.errors import RefusalError
from jostle_relay._core.model.room import Room
from jostle_relay._core.model.state import Member
from jostle_relay._core.persistence import checkpoints
from jostle_relay._core.rooms import changes

from . import effects

# Measuring costs as much as the room is large, so a full room is not measured at every message.
_WEIGHINGS_PER_LIMIT = 16
_RECHECK_SECONDS = 1.0
_SMALL_CALL_BYTES = 64
_BODY_BYTES = 100


def weigh(room: Room) -> None:
    """Raises if the room has gone on growing to twice its limit, in ways that cannot be refused."""
    avatars = (member.last_avatar for member in room.admission.departed.values())
    for body in [*room.bodies.values(), *filter(None, avatars)]:
        # A body's delta would otherwise keep the whole of its snapshot alive.
        for each in body.members:
            each.keep(each.record, each.tick, each.delta)
    claims = tuple(request.claim for request in room.authority.requests.values())
    size = len(checkpoints.pack((replace(checkpoints.capture(room, 0), shelf=()), claims)))
    limit = room.limits.bytes_per_room
    room.quota.overweight = room.now + _RECHECK_SECONDS if size > limit else 0
    room.quota.unweighed = max(limit - size, limit // _WEIGHINGS_PER_LIMIT)
    if size > 2 * limit:
        text = f"The room was closed: it held far more than this relay's limit of {limit} bytes."
        raise RefusalError("room_too_large", text, fatal=True)


def admit(room: Room, member: Member, do: m.Do) -> None:
    """Raises for an action that an overweight room cannot take. See `check` for rules."""
    action = do.action
    if do.serial <= member.done or do.round != room.round or isinstance(action, a.Commit):
        return
    if isinstance(action, a.Describe | a.Say) or _growth(room, action) <= 0:
        return
    member.done = do.serial
    # The tab has applied its action already, so it is told how things stand.
    context = Context(room, member, room.tick, member.id)
    effects.undo(context, action.effects if isinstance(action, a.Edit) else (action,))
    if isinstance(action, a.Edit | Set):
        changes.answer(context, do.serial)
    raise _full(room)


def check(room: Room, asked: tuple[a.Effect, ...]) -> None:
    """An overweight room takes a rule's effects only if they leave it no larger."""
    if not room.quota.overweight or any(isinstance(effect, a.Reset) for effect in asked):
        return
    despawned = {effect.body for effect in asked if isinstance(effect, a.Despawn)}
    bodies = filter(None, map(room.bodies.get, despawned))
    freed = sum(_BODY_BYTES + len(body.arguments) + _kept(room, body.number) for body in bodies)
    if sum(_growth(room, effect) for effect in asked) > freed:
        raise _full(room)


def _full(room: Room) -> RefusalError:
    text = f"The room holds all that this relay allows, {room.limits.bytes_per_room} bytes."
    return RefusalError("room_too_large", text)


def _kept(room: Room, body: int) -> int:
    things = map(room.ledger.things.__getitem__, room.ledger.about(body))
    return sum(len(change.value or b"") for keys in things for change in keys.values())


def _growth(room: Room, effect: a.Effect | a.Edit) -> int:
    if isinstance(effect, a.Edit):
        return sum(_growth(room, each) for each in effect.effects)
    if isinstance(effect, Set):
        return max(
            0, len(effect.value or b"") - len(room.ledger.value(effect.ref, effect.key) or b"")
        )
    if isinstance(effect, a.Call):
        return max(0, len(effect.arguments) - _SMALL_CALL_BYTES)
    if isinstance(effect, a.Spawn):
        return _BODY_BYTES + len(effect.arguments) + _growth(room, a.Edit(effect.changes))
    return 0
