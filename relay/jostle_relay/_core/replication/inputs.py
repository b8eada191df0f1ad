"""Passing on a player's input in a predicted room. None of it is stored, or read."""

from jostle._protocol import ids
from jostle._protocol import messages as m
from jostle._protocol.schema import MalformedError
from jostle._protocol.wire import encode
from jostle_relay._core.model.room import Room
from jostle_relay._core.model.state import Member

from . import batching

MAX_INTENT_BYTES = 2048


def forward(room: Room, member: Member, input: m.Input) -> None:
    """Input tells where a player is going, so only those who can see them have it."""
    if len(input.intent) > MAX_INTENT_BYTES:
        raise MalformedError("a player's input is too large")
    seated = member.seat is not None
    whole = encode(m.Input(member.id, input.tick, input.unsettled, input.intent if seated else b""))
    needs_sight = room.interest.restricted and room.level.avatars and seated
    for other in room.members.values():
        if not other.link or other is member:
            continue
        if needs_sight and not room.seen_by(other, ids.avatar(member.id)):
            continue
        if input.about is None or room.seen_by(other, input.about):
            other.link.push(whole)
        else:
            other.link.push(encode(m.Input(member.id, input.tick, input.unsettled)))
    if input.intent and input.intent != member.intent:
        member.intent = input.intent
        batching.hurry(room)
    else:
        batching.schedule(room, member)
