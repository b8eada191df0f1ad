"""A room's members and bodies."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from math import inf
from types import MappingProxyType
from typing import Any

import msgpack

from jostle._protocol import ids
from jostle._protocol import messages as m
from jostle._protocol.level import Rules, Terms
from jostle._protocol.records import Record, delta_at
from jostle._protocol.structure import Attachment, Impulse
from jostle._protocol.wire import encode

from .channel import Channel

MAIL_KEPT = 256


Moved = list[tuple["Body", int]]
"""Bodies, each with its place among a snapshot's deltas."""


class Stream:
    """A tab mostly lists the same bodies in one snapshot after another.

    While a stream is open, its sender may write every body in `gaps`, and all of them read their
    motion from it. So the next snapshot of those bodies costs one comparison, however many they
    are. Whatever moves one of them otherwise, removes it or starts its next epoch must close it.
    """

    __slots__ = ("deltas", "gaps", "moved", "tick")

    def __init__(self, tick: int = 0, deltas: bytes = b"") -> None:
        self.tick, self.deltas = tick, deltas
        self.gaps: tuple[int, ...] | None = None
        self.moved: Moved = []

    def close(self) -> None:
        if self.gaps is not None:
            self.gaps, self.moved = None, []


@dataclass(slots=True, eq=False)
class Member:
    id: int
    name: str
    seat: int | None
    secret: bytes
    """Who they are, in every room of the group: the hash of their first resume token."""
    ticket: bytes = b""
    """The hash of their latest resume token."""
    browser: bytes = b""
    """The hash of their browser's key."""
    news: str = ""
    """What became of the room, for their next Welcome."""
    computer: bool = False
    host: "Member | None" = None
    """Whose tab runs this computer player."""
    link: Channel | None = None
    live: bool = False
    """Connected, with a running game loop."""
    hidden: bool = False
    poor: bool = False
    """Their connection is, by their own word or because it cannot carry all that they see."""
    rationed_at: float = -inf
    neutral: bool = False
    heard: float = 0
    leaves_at: float = inf
    round_trip: float = 0
    properties: bytes = b""
    done: int = 0
    """The serial of the last action taken."""
    stored: int = 0
    """The last of which they have been told that it is in a checkpoint."""
    intent: bytes = b""
    """Their last input in a predicted room, to tell a change from a repeat."""
    spawned: int = 0
    commits_owed: int = 0
    chat_paid_until: float = -inf
    mail: deque[bytes] = field(default_factory=deque)
    """Events not yet acknowledged. They are sent again after a Welcome."""
    mail_start: int = 0
    restored_mail: int | None = None
    """Where the mail that came from a checkpoint ends."""
    last_avatar: "Body | None" = None
    sees: "dict[Body, None]" = field(default_factory=dict)
    stream: Stream = field(default_factory=Stream)
    """The only one of theirs that can be open."""

    def presence(self) -> m.Presence:
        host = (self.host.id if self.host else 0) if self.computer else None
        return m.Presence(
            self.id, self.name, self.seat, not self.live, self.properties, host, self.poor
        )

    def send(self, message: object) -> None:
        if self.link:
            self.link.send(encode(message))

    def post(self, encoded: bytes) -> None:
        """Send something that a Welcome could not make up for."""
        self.mail.append(encoded)
        self.acknowledge(self.mail_start + len(self.mail) - MAIL_KEPT)
        if self.link:
            self.link.send(encoded)

    def acknowledge(self, count: int) -> None:
        while self.mail and self.mail_start < count:
            self.mail.popleft()
            self.mail_start += 1


@dataclass(slots=True, eq=False)
class Body:
    number: int
    terms: Terms
    record: Record | None
    stream: Stream = field(default_factory=Stream)
    """When it last moved, and any deltas since `record`, among which its own is at `index`."""
    index: int = 0
    owner: int = 0
    epoch: int = 0
    begun: bool = False
    """The owner has sent a record in this epoch, so what follows on its socket is current."""
    held: bool = False
    home: int = 0
    """Whom an avatar or a fixed body goes back to."""
    taken: tuple[float, float] = (-inf, -inf)
    """The times of the last two claims that were granted."""
    contenders: set[int] = field(default_factory=set)
    """Players whose late or optimistic snapshots of it are no fault of theirs."""
    attachment: Attachment | None = None
    placed_in: int = 0
    """The epoch that began when the relay last placed it."""
    ruled_in: int = 0
    """The epoch in which a rule or `step` last moved it."""
    lost: dict[int, int] = field(default_factory=dict)
    """For each player from whom the relay has passed it on: the epoch that began then."""
    children: "dict[int, Body]" = field(default_factory=dict)
    prefab: str = ""
    arguments: bytes = b""
    seed: int = 0
    outlives_spawner: bool = True
    by_rule: bool = False

    whole: "Body | None" = None
    """Set on a part, of which only the motion, `owner`, `epoch` and `begun` are kept up."""
    parts: "dict[int, Body]" = field(default_factory=dict)
    pushes: dict[Impulse, float] = field(default_factory=dict)
    """Each with the time at which it came."""

    rules: Rules | None = None
    whitelist: frozenset[int] = frozenset()
    blacklist: frozenset[int] = frozenset()
    keeper: int = 0
    """Who spawned or claimed it, and so sees it as its owner until another takes it."""
    supports: tuple[int, ...] = ()
    suspended_for: int = 0

    # Worked out from the rest, and only in a restricted room.
    veiled: bool = False
    """Spawned by a rule that has yet to finish saying who may see it."""
    viewers: dict[int, Member] = field(default_factory=dict)
    load: "dict[Body, None]" = field(default_factory=dict)
    position: tuple[float, float] | None = None
    angle: float = 0
    reach: tuple[float, float] | None = None

    @property
    def is_avatar(self) -> bool:
        return ids.is_avatar(self.number)

    def was_lost_by(self, player: int, epoch: int) -> bool:
        """Since that epoch, and not to a claim."""
        return self.lost.get(player, 0) > epoch

    @property
    def tick(self) -> int:
        return self.stream.tick

    @property
    def delta(self) -> bytes:
        return delta_at(self.stream.deltas, self.index)

    @property
    def members(self) -> "list[Body]":
        return [self, *self.parts.values()]

    def keep(self, record: Record | None, tick: int, delta: bytes = b"") -> None:
        self.record, stream = record, self.stream
        if stream.deltas:  # Without any, the stream is this body's alone.
            stream.close()
            self.stream, self.index = Stream(tick, delta), 0
        else:
            stream.tick, stream.deltas = tick, delta

    def family(self) -> "list[Body]":
        """It and all that is attached to it, parents first."""
        bodies = [self]
        for body in bodies:
            bodies.extend(body.children.values())
        return bodies


@lru_cache(maxsize=1024)
def unpack_properties(packed: bytes) -> Mapping[str, Any]:
    """Plain values come out as they went in. Tuples, vectors and sets become tuples."""

    def unpack(data: bytes) -> Any:
        return msgpack.unpackb(
            data, use_list=False, strict_map_key=False, ext_hook=lambda _, inner: unpack(inner)
        )

    try:
        return MappingProxyType(dict(unpack(packed)))
    except (ValueError, TypeError, RecursionError):
        return MappingProxyType({})
