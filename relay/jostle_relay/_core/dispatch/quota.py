"""The limit on the bytes that a room keeps.

A room grows by no more than it is sent, so it is measured only once enough has come in to pass
the limit. An overweight room refuses what would add to it and can still shrink.
"""

from dataclasses import replace

from jostle._protocol import actions as a
from jostle._protocol import messages as m
from jostle_relay._core.model.context import merge
from jostle_relay._core.model.errors import RefusalError
from jostle_relay._core.model.room import Room
from jostle_relay._core.model.state import Member
from jostle_relay._core.persistence import checkpoints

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
    if isinstance(action, a.Spawn):
        member.send(m.Gone(action.record.body))
    elif isinstance(action, a.SetJoint):
        member.send(m.Jointed(replace(action.joint, settings=b""), member.id))
    elif isinstance(action, a.SetData | a.SetShapes) and (
        body := room.seen_by(member, action.body)
    ):
        member.send(room.appearance(body, member))
    raise _full(room)


def check(room: Room, effects: tuple[a.Effect, ...]) -> None:
    """An overweight room takes a rule's effects only if they leave it no larger."""
    if not room.quota.overweight or any(isinstance(effect, a.Reset) for effect in effects):
        return
    despawned = {effect.body for effect in effects if isinstance(effect, a.Despawn)}
    bodies = filter(None, map(room.bodies.get, despawned))
    freed = sum(_BODY_BYTES + len(body.arguments) + len(body.data) for body in bodies)
    if sum(_growth(room, effect) for effect in effects) > freed:
        raise _full(room)


def _full(room: Room) -> RefusalError:
    text = f"The room holds all that this relay allows, {room.limits.bytes_per_room} bytes."
    return RefusalError("room_too_large", text)


def _growth(room: Room, effect: a.Effect) -> int:
    if isinstance(effect, a.SetData):
        body = room.bodies.get(effect.body)
        old = body.data if body else b""
        return max(0, len(merge(old, effect.data)) - len(old))
    if isinstance(effect, a.SetShapes):
        body = room.bodies.get(effect.body)
        return max(0, len(effect.shapes) - len(body.shapes if body else b""))
    if isinstance(effect, a.SetJoint):
        is_new = effect.change == "add" and not effect.joint.is_built
        return len(effect.joint.settings) if is_new else 0
    if isinstance(effect, a.Call):
        return max(0, len(effect.arguments) - _SMALL_CALL_BYTES)
    return _BODY_BYTES + len(effect.arguments) if isinstance(effect, a.Spawn) else 0
