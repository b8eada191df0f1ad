"""What a room holds, grouped by the layer that writes it, and how it tells its members."""

from collections import deque
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from math import floor, inf
from random import Random

from jostle._protocol import ids
from jostle._protocol import messages as m
from jostle._protocol.actions import Call
from jostle._protocol.budget import Budget
from jostle._protocol.changes import Ref, Set, subjects
from jostle._protocol.level import Level, Rules
from jostle._protocol.records import STEPS_PER_SECOND, Record
from jostle._protocol.structure import PartState
from jostle._protocol.wire import encode

from .channel import Channel
from .custom_rules import CustomRule
from .grid import Grid
from .ledger import Ledger
from .limits import Limits
from .recent import Recent
from .state import Body, Member

ROLLS_KEPT = 32
LINES_KEPT = 30


@dataclass(slots=True)
class PendingCall:
    id: int
    sender: int
    call: Call
    due: float
    period: float = 0
    running: bool = False
    """It has been sent to the referee in the current epoch."""
    sent: float = 0
    failures: int = 0
    """How often a referee has had it and not finished it."""


@dataclass(slots=True)
class Request:
    """A claim that waits for the owner's answer."""

    player: int
    claim: m.Claim
    asked: int
    expires: float


@dataclass(slots=True)
class Ration:
    """A member's own budget, while the room's snapshots are too many for it or for their line."""

    budget: Budget[Body]
    news: dict[Body, bool] = field(default_factory=dict)
    """Bodies that have moved since they were last sent, and whether their record is new too."""
    crowded: bool = False
    """Even what players are and hold is too much for the line, and takes turns."""
    velocities: dict[Body, tuple[float, float]] = field(default_factory=dict)


@dataclass(slots=True)
class Quota:
    """Written by `dispatch.quota`."""

    unweighed: int = 0
    """The bytes that the room may still take in before it is measured again."""
    overweight: float = 0
    """While it is over its limit, when to measure it again."""


@dataclass(slots=True, eq=False)
class Group:
    """The people behind one room code, with a room for each game that they have played.

    A person has the same `secret` in all of the rooms.
    """

    password: bytes = b""
    """A salt and a digest."""
    rooms: "dict[str, Room]" = field(default_factory=dict)
    banned: set[bytes] = field(default_factory=set)
    """The secrets, tickets and browsers of those who were removed."""
    locked: bool = False
    listed: bool = False
    creator: bytes = b""
    """Empty once nobody is here and nobody is expected back."""
    kept_until: float = inf
    """While the creator is gone, when the role passes on, by the hub's clock."""
    stand_in: bytes = b""
    """Who has the role until then, having found the place empty."""
    as_of: float = inf
    """The Unix time of the checkpoint that this is from, until someone joins."""


@dataclass(frozen=True, slots=True)
class Shelved:
    """The room as another version of its game left it, at the time `since` of the hub's clock."""

    id: int
    fingerprint: str
    since: float
    checkpoint: bytes


@dataclass(slots=True)
class Admission:
    """Written by `rooms.members` and `rooms.groups`, and by the hub as it opens the room."""

    empty_since: float
    settings: m.Settings = field(default_factory=lambda: m.Settings(0, locked=False, listed=False))
    elsewhere: tuple[m.Elsewhere, ...] = ()
    departed: dict[bytes, Member] = field(default_factory=dict)
    last_player: int = 0
    founder: str = ""
    """The address that opened the room."""


@dataclass(slots=True)
class Refereeing:
    """Written by `rooms.referee`."""

    token: m.Referee = field(default_factory=lambda: m.Referee(0, 0))
    spoiled: bool = False
    """A commit of this epoch was overruled, so the calls that ran after it must run again."""
    paid_until: dict[int, float] = field(default_factory=dict)
    """For each caller, when their share will have made up for what their calls sent."""
    quiet_until: float = -inf
    """Until when the referee is not told again of a refusal that has no caller to go to."""
    state: bytes | None = None
    calls: dict[int, PendingCall] = field(default_factory=dict)
    counted: dict[bytes, None] = field(default_factory=dict)
    hits: Recent[tuple[str, tuple[int, int]]] = field(default_factory=Recent)


@dataclass(slots=True)
class Authority:
    """Written by `authority`."""

    requests: dict[int, Request] = field(default_factory=dict)
    dealt: bool = False
    """This round's set-up bodies have been given to a first player."""


@dataclass(slots=True)
class Replication:
    """Written by `replication`."""

    budget: Budget[Body]
    rations: dict[Member, Ration] = field(default_factory=dict)
    probed: dict[Member, None] = field(default_factory=dict)
    """Those whose lines may not carry everything."""
    flush_at: float = inf
    flushed: float = -inf
    streaming: dict[int, float] = field(default_factory=dict)
    """When each player's last snapshot came."""
    awaited: set[int] = field(default_factory=set)
    pings: list[tuple[Member, Channel, float, float]] = field(default_factory=list)
    """To answer at the flush: each with the tab's time of sending and the room's of arrival."""


@dataclass(slots=True)
class Interest:
    """Written by `interest`. Higher layers only ask for work, in `unsettled` and `reconsider`."""

    default_rules: Rules | None
    custom_rules: Mapping[str, CustomRule] = field(default_factory=dict)
    restricted: bool = False
    """Some rule or list exists. Until then `Body.viewers` is not kept."""
    viewpoints: dict[Body, None] = field(default_factory=dict)
    grid: Grid[Body] = field(default_factory=Grid)
    position_judged: dict[Body, None] = field(default_factory=dict)
    """Bodies under a custom rule that must be asked again at every move."""
    unsettled: dict[Body, None] = field(default_factory=dict)
    """Bodies whose viewers have changed since their owner was last checked."""
    reconsider: bool = False


@dataclass(slots=True)
class Structure:
    """Written by `model.parts`, `rooms.changes`, `rooms.pushes` and `dispatch.edits`."""

    parts: dict[int, Body] = field(default_factory=dict)
    removed: Recent[Hashable] = field(default_factory=Recent)
    collisions: Recent[Hashable] = field(default_factory=Recent)
    contacts: dict[int, None] = field(default_factory=dict)
    """Those whose `begin` has counted, and whose `separate` has yet to."""
    pushed: dict[Body, None] = field(default_factory=dict)


@dataclass(slots=True)
class Recovery:
    """Written by `rooms.recovery`, while a restored room waits for what its checkpoint lacks."""

    until: float
    awaited: set[int]
    hits: dict[tuple[str, tuple[int, int]], int]
    """Who had just reported each hit. Another tab's report of it may be among what comes again."""
    held: dict[Channel, list[tuple[int, m.Upward]]] = field(default_factory=dict)
    replaying: bool = False


class Room:
    """`now` is room time. The hub sets it before each call into the room's rules."""

    def __init__(
        self, fingerprint: str, level: Level, limits: Limits, random: Random, now: float
    ) -> None:
        self.fingerprint = fingerprint
        self.first_state = 0
        self.shelf: list[Shelved] = []
        self.level = self.first_level = level
        """As it is in this round, and as a tab builds it before joining."""
        self.level_name = b""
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
        self.members: dict[int, Member] = {}
        self.bodies: dict[int, Body] = {}
        self.orders: dict[int, list[m.Ordered]] = {}
        self.rolls: deque[m.Rolled] = deque(maxlen=ROLLS_KEPT)
        self.chat: deque[m.Said] = deque(maxlen=LINES_KEPT)

        self.recovery: Recovery | None = None
        self.group = Group()
        self.quota = Quota()
        self.admission = Admission(empty_since=self.now)
        self.referee = Refereeing()
        self.authority = Authority()
        self.structure = Structure()
        self.ledger = Ledger()
        self.replication = Replication(Budget(level.bandwidth, self.now))
        self.interest = Interest(default_rules=level.rules)

    @property
    def tick(self) -> int:
        return round(self.now * STEPS_PER_SECOND)

    @property
    def people(self) -> list[Member]:
        return [member for member in self.members.values() if not member.computer]

    @property
    def computers(self) -> list[Member]:
        return [member for member in self.members.values() if member.computer]

    @property
    def body_count(self) -> int:
        return len(self.bodies) + len(self.structure.parts)

    def counts_as_owner(self, member: Member, body: Body) -> bool:
        """A checkpoint lacks the last claims, so what is done again may be to any loose body."""
        replaying = bool(self.recovery and self.recovery.replaying)
        return body.owner == member.id or (replaying and body.home in (0, member.id))

    def body_or_part(self, number: int) -> Body | None:
        return self.bodies.get(number) or self.structure.parts.get(number)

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
        return (body.viewers if self.interest.restricted else self.members).values()

    def sees(self, member: Member, body: Body) -> bool:
        return not self.interest.restricted or member.id in (body.whole or body).viewers

    def is_in_plain_sight(self, number: int) -> bool:
        """For a body that is not in the room: a platform, or one of set-up's that may come back."""
        if not 0 <= number < len(self.level.bodies) or number in self.bodies:
            return False
        return self.level.bodies[number].platform or not self.interest.restricted

    def sees_ref(self, member: Member, ref: Ref, ends: tuple[int, ...] = ()) -> bool:
        ends = ends or (first.ends if (first := self.ledger.first(ref)) else ())
        numbers = subjects(ref, ends)
        return all(self.seen_by(member, n) or self.is_in_plain_sight(n) for n in numbers)

    def sees_change(self, member: Member, change: Set) -> bool:
        return self.sees_ref(member, change.ref, change.ends)

    def changes_to(self, refs: Iterable[Ref], member: Member) -> tuple[Set, ...]:
        things = self.ledger.things
        seen = (ref for ref in refs if self.sees_ref(member, ref))
        return tuple(change for ref in seen for change in things[ref].values())

    def seen_by(self, member: Member, number: int | None) -> Body | None:
        """To a player, a hidden body does not exist. A part's number stands for its whole."""
        body = None if number is None else self.bodies.get(ids.whole_of(number))
        return body if body and self.sees(member, body) else None

    def parent(self, body: Body) -> Body | None:
        return self.bodies[body.attachment.parent] if body.attachment else None

    def censor(self, record: Record, member: Member) -> Record:
        """An avatar's contacts would give away where a hidden body is."""
        if not (self.interest.restricted and record.contacts):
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
            self.changes_to(self.ledger.about(body.number), member),
            body.seed,
            body.prefab,
            body.arguments,
            replace(body.terms, rules=None) if body.prefab else None,
            tuple(
                PartState(self.censor(part.record, member), part.tick, part.delta)
                for part in body.parts.values()
                if part.record
            ),
            tuple(body.pushes),
            body.by_rule,
        )

    def show(self, body: Body, member: Member) -> None:
        member.send(self.appearance(body, member))
