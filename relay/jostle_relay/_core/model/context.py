"""The circumstances of one action."""

from dataclasses import dataclass, field

import msgpack

from jostle._protocol.actions import MAX_PAYLOAD_BYTES, Edit, Push
from jostle._protocol.changes import Set

from .errors import RefusalError
from .room import Room
from .state import Body, Member


@dataclass(frozen=True, slots=True)
class Context:
    """`caller` is who wanted it: the member, or for a rule's effect whoever called the rule."""

    room: Room
    member: Member
    tick: int
    caller: int
    by_rule: bool = False
    veiled: bool = False
    edit: Edit = field(default=Edit(()))
    met: tuple[int, ...] = ()
    """The bodies of a collision that the member has decided, which it may therefore change."""
    news: list[Set | Push] = field(default_factory=list)
    """Taken, and yet to be passed on. Then it joins `taken`."""
    taken: list[Set | Push] = field(default_factory=list)
    fastened: list[Body] = field(default_factory=list)
    """Their tokens follow once the news is out."""

    def body(self, number: int | None) -> Body | None:
        """A body that the context may name. The referee may name hidden ones, to judge them."""
        if number is not None and self.member.id == self.room.referee.token.player:
            return self.room.bodies.get(number)
        return self.room.seen_by(self.member, number)

    @property
    def sender(self) -> int:
        """Whose motion the effect keeps in step with: nobody's, for a rule."""
        return 0 if self.by_rule else self.member.id

    @property
    def knows_already(self) -> Member | None:
        """A tab applies its own actions at once, but a rule's only on the relay's word."""
        return None if self.by_rule else self.member


def check_size(payload: bytes, limit: int, what: str) -> None:
    if len(payload) > limit:
        raise RefusalError("too_large", f"{what}: {len(payload)} bytes, over the limit of {limit}.")


def merge(old: bytes, changes: bytes) -> bytes:
    """Two msgpack maps as one. Only here do all changes meet, so only here can none be lost.

    Anything but a map simply takes the place of what was there.
    """
    try:
        first, second = (msgpack.unpackb(each, strict_map_key=False) for each in (old, changes))
        new: bytes = msgpack.packb({**first, **second})
    except (ValueError, TypeError):
        new = changes
    return new


def merged(old: bytes, changes: bytes, what: str) -> bytes:
    new = merge(old, changes)
    check_size(new, MAX_PAYLOAD_BYTES, what)
    return new
