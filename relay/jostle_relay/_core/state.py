"""What a room holds, and how it tells its members."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from math import floor, inf
from random import Random

from jostle._protocol import messages as m
from jostle._protocol.actions import Attach, Call
from jostle._protocol.level import Level, Terms
from jostle._protocol.records import BLOCK, DELTA, STEPS_PER_SECOND, Record
from jostle._protocol.wire import encode

from .limits import Limits
from .link import Link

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
    last_avatar: "Body | None" = None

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
    tick: int = 0
    deltas: bytes = b""
    """The deltas of the last snapshot that moved it since `record`; its own is at `index`."""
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

    @property
    def is_avatar(self) -> bool:
        return self.number >= BLOCK and self.number % BLOCK == 0

    @property
    def delta(self) -> bytes:
        return self.deltas[self.index * DELTA.size : (self.index + 1) * DELTA.size]

    def keep(self, record: Record, tick: int) -> None:
        self.record, self.tick, self.deltas = record, tick, b""

    def family(self) -> "list[Body]":
        """It and all that is attached to it, parents first."""
        bodies = [self]
        for body in bodies:
            bodies.extend(body.children.values())
        return bodies

    def appearance(self) -> m.Appear:
        return m.Appear(
            self.number,
            self.owner,
            self.epoch,
            self.tick,
            self.record,
            self.delta,
            self.held,
            self.data,
            self.attachment,
            self.prefab,
            self.arguments,
            self.terms if self.prefab else None,
        )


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
        self.empty_since = self.now

        self.bodies: dict[int, Body] = {}
        self.requests: dict[int, Request] = {}
        self.orders: dict[int, list[m.Ordered]] = {}
        self.rolls: deque[m.Rolled] = deque(maxlen=ROLLS_KEPT)

        self.referee = m.Referee(0, 0)
        self.state: bytes | None = None
        self.calls: dict[int, PendingCall] = {}
        self.counted: dict[bytes, None] = {}
        self.hits: dict[tuple[str, tuple[int, int]], tuple[int, float]] = {}

        self.flush_at = inf
        self.streaming: dict[int, float] = {}
        self.gathered: set[int] = set()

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
        return self.members.values()
