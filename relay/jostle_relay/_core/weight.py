"""The limit on the bytes that a room keeps.

A room grows by no more than it is sent, so it is measured only once enough has come in to pass
the limit. An overweight room refuses what would add to it and can still shrink.
"""

from dataclasses import replace

from jostle._protocol import actions as a
from jostle._protocol import messages as m

from . import checkpoints
from .link import RefusalError
from .state import Member, Room

# Measuring costs as much as the room is large, so a full room is not measured at every message.
_STEPS = 16
_RECHECK_SECONDS = 1.0
_SMALL_CALL_BYTES = 64


def weigh(room: Room) -> None:
    """Raises if the room has gone on growing to twice its limit, in ways that cannot be refused."""
    avatars = (member.last_avatar for member in room.departed.values())
    for body in [*room.bodies.values(), *filter(None, avatars)]:
        # A body's delta would otherwise keep the whole of its snapshot alive.
        body.keep(body.record, body.tick, body.delta)
    claims = tuple(request.claim for request in room.requests.values())
    size = len(checkpoints.pack((checkpoints.capture(room, 0), claims)))
    limit = room.limits.bytes_per_room
    room.overweight = room.now + _RECHECK_SECONDS if size > limit else 0
    room.unweighed = max(limit - size, limit // _STEPS)
    if size > 2 * limit:
        text = f"The room was closed: it held far more than this relay's limit of {limit} bytes."
        raise RefusalError("room_too_large", text, fatal=True)


def trim(room: Room, member: Member, do: m.Do) -> m.Do:
    """An action as an overweight room can take it. Raises if it can take none of it."""
    action = do.action
    if do.serial <= member.done or do.round != room.round:
        return do
    text = f"The room holds all that this relay allows, {room.limits.bytes_per_room} bytes."
    error = RefusalError("room_too_large", text)
    if isinstance(action, a.Commit):
        effects = tuple(effect for effect in action.effects if not _grows(room, effect))
        if len(effects) < len(action.effects):
            member.send(error.refused)
        return replace(do, action=replace(action, effects=effects))
    if not _grows(room, action):
        return do
    member.done = do.serial
    # The tab has applied its action already, so it is told how things stand.
    if isinstance(action, a.Spawn):
        member.send(m.Gone(action.record.body))
    elif isinstance(action, a.SetData) and (body := room.seen_by(member, action.body)):
        member.send(room.appearance(body, member))
    raise error


def _grows(room: Room, effect: a.Effect) -> bool:
    if isinstance(effect, a.SetData):
        body = room.bodies.get(effect.body)
        return body is not None and len(effect.data) > len(body.data)
    if isinstance(effect, a.Call):
        return len(effect.arguments) > _SMALL_CALL_BYTES
    return isinstance(effect, a.Spawn)
