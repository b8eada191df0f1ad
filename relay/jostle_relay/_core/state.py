"""What a room holds, and how it tells its members."""

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from math import floor, inf
from random import Random
from types import MappingProxyType
from typing import Any

import msgpack

from jostle._protocol import messages as m
from jostle._protocol.actions import Attach, Call
from jostle._protocol.budget import Budget
from jostle._protocol.level import Level, Rules, Terms
from jostle._protocol.records import BLOCK, DELTA, STEPS_PER_SECOND, Record
from jostle._protocol.wire import encode

from .custom_rules import CustomRule
from .grid import Grid
from .limits import Limits
from .link import Link
from .stream import Stream

MAIL_KEPT = 256
ROLLS_KEPT = 32


@dataclass(slots=True, eq=False)
class Member:
    id: int
    name: str
    seat: int | None
    secret: bytes
    """The hash of the resume token."""
    link: Link | None = None
    live: bool = False
    """Connected, with a running game loop."""
    hidden: bool = False
    neutral: bool = False
    heard: float = 0
    leaves_at: float = inf
    round_trip: float = 0
    properties: bytes = b""
    done: int = 0
    """The serial of the last action taken."""
    spawned: int = 0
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
        return m.Presence(self.id, self.name, self.seat, not self.live, self.properties)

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
    data: bytes = b""
    attachment: Attach | None = None
    children: "dict[int, Body]" = field(default_factory=dict)
    prefab: str = ""
    arguments: bytes = b""
    outlives_spawner: bool = True
    by_rule: bool = False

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
        return self.number >= BLOCK and self.number % BLOCK == 0

    @property
    def tick(self) -> int:
        return self.stream.tick

    @property
    def delta(self) -> bytes:
        start = self.index * DELTA.size
        return self.stream.deltas[start : start + DELTA.size]

    def keep(self, record: Record | None, tick: int, delta: bytes = b"") -> None:
        self.stream.close()
        self.record, self.stream, self.index = record, Stream(tick, delta), 0

    def family(self) -> "list[Body]":
        """It and all that is attached to it, parents first."""
        bodies = [self]
        for body in bodies:
            bodies.extend(body.children.values())
        return bodies


@dataclass(slots=True)
class PendingCall:
    id: int
    sender: int
    call: Call
    due: float
    period: float = 0
    running: bool = False
    """It has been sent to the referee in the current epoch."""


@dataclass(slots=True)
class Request:
    """A claim that waits for the owner's answer."""

    player: int
    claim: m.Claim
    asked: int
    expires: float


@dataclass(slots=True)
class Ration:
    """A member's own budget, while the room's snapshots are too many for it."""

    budget: Budget[Body]
    news: dict[Body, bool] = field(default_factory=dict)
    """Bodies that have moved since they were last sent, and whether their record is new too."""
    velocities: dict[Body, tuple[float, float]] = field(default_factory=dict)


class Room:
    """`now` is room time. The hub sets it before each call into the room's rules."""

    def __init__(
        self, fingerprint: str, level: Level, limits: Limits, random: Random, now: float
    ) -> None:
        self.fingerprint = fingerprint
        self.level = level
        self.limits = limits
        self.random = random
        self.id = random.getrandbits(48)
        self.incarnation = 0
        # On the step grid of the caller's clock, so that simulated tabs all count the same ticks.
        self.origin = floor(now * STEPS_PER_SECOND) / STEPS_PER_SECOND
        self.now = now - self.origin
        self.round = 0
        self.serial = 0
        self.top_epoch = 0
        self.settings = m.Settings(creator=0, locked=False, listed=False)

        self.members: dict[int, Member] = {}
        self.departed: dict[bytes, Member] = {}
        self.banned: set[bytes] = set()
        self.last_player = 0
        self.password = b""
        """A salt and a digest."""
        self.founder = ""
        """The address that opened the room."""
        self.unweighed = 0
        """The bytes that it may still take in before it is measured again."""
        self.overweight = 0.0
        self.empty_since = self.now

        self.bodies: dict[int, Body] = {}
        self.requests: dict[int, Request] = {}
        self.orders: dict[int, list[m.Ordered]] = {}
        self.rolls: deque[m.Rolled] = deque(maxlen=ROLLS_KEPT)

        self.referee = m.Referee(0, 0)
        self.spoiled = False
        """A commit of this epoch was overruled, so the calls that ran after it must run again."""
        self.state: bytes | None = None
        self.calls: dict[int, PendingCall] = {}
        self.counted: dict[bytes, None] = {}
        self.hits: dict[tuple[str, tuple[int, int]], tuple[int, float]] = {}

        self.dealt = False
        """This round's set-up bodies have been given to a first player."""
        self.custom_rules: Mapping[str, CustomRule] = {}
        self.default_rules = level.rules
        self.restricted = False
        """Some rule or list exists. Until then `Body.viewers` is not kept."""
        self.viewpoints: dict[Body, None] = {}
        self.grid: Grid[Body] = Grid()
        self.position_judged: dict[Body, None] = {}
        """Bodies under a custom rule that must be asked again at every move."""
        self.unsettled: dict[Body, None] = {}
        """Bodies whose viewers have changed since their owner was last checked."""
        self.reconsider = False

        self.budget: Budget[Body] = Budget(level.bandwidth, self.now)
        self.rations: dict[Member, Ration] = {}
        self.flush_at = inf
        self.streaming: dict[int, float] = {}
        """When each player's last snapshot came."""
        self.awaited: set[int] = set()
        self.pings: list[tuple[Link, float, float]] = []
        """To answer at the flush: each with the tab's time of sending and the room's of arrival."""

    @property
    def tick(self) -> int:
        return round(self.now * STEPS_PER_SECOND)

    def next_serial(self) -> int:
        self.serial += 1
        return self.serial

    def tell(self, message: object, members: Iterable[Member], but: Member | None = None) -> None:
        encoded = encode(message)
        for member in members:
            if member.link and member is not but:
                member.link.send(encoded)

    def announce(self, message: object) -> None:
        self.tell(message, self.members.values())

    def audience(self, body: Body) -> Iterable[Member]:
        """Those who are told about a body."""
        return (body.viewers if self.restricted else self.members).values()

    def sees(self, member: Member, body: Body) -> bool:
        return not self.restricted or member.id in body.viewers

    def seen_by(self, member: Member, number: int | None) -> Body | None:
        """To a player, a hidden body does not exist."""
        body = None if number is None else self.bodies.get(number)
        return body if body and self.sees(member, body) else None

    def parent(self, body: Body) -> Body | None:
        number = body.attachment.parent if body.attachment else None
        return None if number is None else self.bodies[number]

    def censor(self, record: Record, member: Member) -> Record:
        """An avatar's contacts would give away where a hidden body is."""
        if not (self.restricted and record.contacts):
            return record
        contacts = tuple(
            contact for contact in record.contacts if self.seen_by(member, contact.body)
        )
        return replace(record, contacts=contacts)

    def appearance(self, body: Body, member: Member) -> m.Appear:
        return m.Appear(
            body.number,
            body.owner,
            body.epoch,
            body.tick,
            body.record and self.censor(body.record, member),
            body.delta,
            body.held,
            body.data,
            body.attachment,
            body.prefab,
            body.arguments,
            replace(body.terms, rules=None) if body.prefab else None,
        )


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
