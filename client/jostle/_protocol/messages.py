"""Every message of the wire protocol. docs/protocol.md explains them. Player id 0 is nobody."""

from typing import Literal

from .actions import Action, Push, Reset
from .changes import Ref, Set
from .level import Level, Terms
from .patches import Patch
from .records import Record
from .schema import Forwarded, message, part
from .structure import Impulse, PartState

VERSION = 3

ClaimKind = Literal["touch", "approach", "claim", "grab", "move"]
Reason = Literal[ClaimKind, "request", "inherited", "lent", "returned", "attached", "released"]


@message(0)
class Snapshot(Forwarded):
    """Motion at one step. `deltas` holds 12 bytes for each body that `bodies` lists as gaps.

    `late` marks what the relay held back to stay within a connection's budget.
    """

    sender: int
    tick: int
    bodies: tuple[int, ...] = ()
    deltas: bytes = b""
    records: tuple[Record, ...] = ()
    late: bool = False


@part
class Reading:
    """Answers a Sample. `level` and `layout` are those of a Reset to the room's level."""

    room: int
    readable: bool
    level: bytes = b""
    layout: Level | None = None


@message(1)
class Hello:
    """`returning` is set by a tab that still holds what it had before its socket closed.

    A `neutral` spectator, who must have the operator's `token`, is made the referee before any
    player. `first_state` is the CRC-32 of the state with which this tab's game begins. `browser`
    is a key that the tabs of one browser share, and `been_here` says that one of them has been in
    this room. `readings` answers each Sample. If set-up draws on `random`, `level` is built with
    the seed 0, and `opening` starts a new room with another.
    """

    version: int
    fingerprint: str
    level: Level
    name: str = ""
    resume: str = ""
    returning: bool = False
    spectate: bool = False
    hidden: bool = False
    password: str = ""
    neutral: bool = False
    mail: int = 0
    first_state: int = 0
    browser: str = ""
    been_here: bool = False
    token: str = ""
    prefabs: tuple[str, ...] = ()
    readings: tuple[Reading, ...] = ()
    opening: Reset | None = None


@message(2)
class Ping:
    """Proof that the game loop runs. `mail` counts the Event and Rejected messages received."""

    sent: float
    round_trip_ms: int = 0
    mail: int = 0
    hidden: bool = False
    poor: bool = False
    thin_bits_per_second: int = 0


@message(3)
class Claim:
    """Ask for all of some bodies or none. Each record carries the epoch that the tab knows of.

    `anchors` are bodies that the sender must still own: the ones that did the touching. A grab
    holds the first body. An `impact` is a touch hard enough to change the body's course.
    """

    id: int
    round: int
    kind: ClaimKind
    tick: int
    records: tuple[Record, ...]
    anchors: tuple[int, ...] = ()
    impact: bool = False


@message(4)
class Do:
    """`again` marks one from before the relay's restart, which its checkpoint lacks."""

    serial: int
    round: int
    tick: int
    action: Action
    again: bool = False


@message(5)
class Leave:
    pass


@message(6)
class Hand:
    """A pointer that pulls a point of a body towards `target`. With no `body` it has let go."""

    player: int
    body: int | None = None
    anchor: tuple[float, float] = (0, 0)
    target: tuple[float, float] = (0, 0)
    max_force: float = 0
    round: int = 0


@message(7)
class Input:
    """A player's input in a predicted room. The relay fills in `player`, and passes it on unread.

    With no `intent`, it has not changed up to `tick`. The sender's snapshots and hits are complete
    up to `unsettled` ticks before that. `about` is a body that the intent names.
    """

    player: int
    tick: int
    unsettled: int
    intent: bytes = b""
    about: int | None = None


@message(8)
class Pointer:
    """A player's cursor, or with no `position` that they have none. The relay fills in `player`."""

    player: int
    position: tuple[float, float] | None = None
    down: bool = False


@message(70)
class Probe:
    """Asks for an Echo at once, by which the sender times its line."""

    number: int


@message(71)
class Echo:
    """`ms` is when the probe came, by any clock, modulo 2^16."""

    number: int
    ms: int


@message(80)
class Carried:
    """A frame of a computer player's, on the link of the tab that runs it.

    Going up, it holds one message. Coming down empty, it says that a new Hello is needed.
    """

    player: int
    frame: bytes


Upward = (
    Snapshot | Carried | Pointer | Input | Hand | Hello | Ping | Probe | Echo | Claim | Do | Leave
)


@message(10)
class Presence:
    """A player has joined or changed. Only a computer player has a `host`, whose tab runs it."""

    id: int
    name: str
    seat: int | None
    away: bool = False
    properties: bytes = b""
    host: int | None = None
    poor: bool = False


@message(11)
class Appear:
    """A body in its current state: new, newly visible, or placed by a rule."""

    body: int
    owner: int
    epoch: int
    tick: int
    record: Record | None
    delta: bytes = b""
    held: bool = False
    changes: tuple[Set, ...] = ()
    seed: int = 0
    prefab: str = ""
    arguments: bytes = b""
    terms: Terms | None = None
    parts: tuple[PartState, ...] = ()
    pushes: tuple[Impulse, ...] = ()
    by_rule: bool = False


@part
class Elsewhere:
    """Someone of the group who is in another game. Remove takes `handle` as a player's id."""

    handle: int
    name: str
    game: str


@message(9)
class Scattered:
    people: tuple[Elsewhere, ...]


@message(12)
class Settings:
    """While the creator is playing another game, two fields say which, and as whom.

    `seat_limit` is the relay's limit on players, if that is below the game's seats.
    """

    creator: int
    locked: bool
    listed: bool
    creator_game: str = ""
    creator_name: str = ""
    has_password: bool = False
    seat_limit: int = 0


@message(13)
class Referee:
    player: int
    epoch: int


@message(14)
class Ordered:
    """From `time` on, a platform heads for a stop from this distance and speed along its path."""

    platform: int
    time: float
    distance: float
    speed: float
    stop: int


@message(15)
class Rolled:
    number: int
    player: int
    time: float
    values: tuple[int, ...]
    seed: int
    by_rule: bool = False


@message(32)
class Said:
    """A line of chat. It names its speaker, who may have gone by the time that it is read."""

    number: int
    time: float
    player: int
    name: str
    seat: int | None
    text: str


@part
class Identity:
    """A tab keeps its world across a Welcome only while all of this stays the same."""

    room: int
    round: int
    player: int


@part
class Allowance:
    """What the relay takes from one connection: in one frame, each second, and saved up."""

    frame_bytes: float
    messages_per_second: float
    bytes_per_second: float
    burst_seconds: float


@message(16)
class Welcome:
    """The whole room. Sent on joining, and again whenever a tab has missed something."""

    identity: Identity
    incarnation: int
    resume: str
    time: float
    done: int
    mail: int
    spawned: int
    settings: Settings
    referee: Referee
    state: bytes | None
    players: tuple[Presence, ...]
    bodies: tuple[Appear, ...]
    orders: tuple[Ordered, ...]
    rolls: tuple[Rolled, ...]
    allowance: Allowance | None = None
    level: bytes = b""
    changes: tuple[Set, ...] = ()
    chat: tuple[Said, ...] = ()
    news: str = ""
    elsewhere: tuple[Elsewhere, ...] = ()
    seed: int = 0


@message(33)
class Sample:
    """Answers a Hello from another version of the game: can it read this room's state and level?

    `first_state` is that of the version which the room last had.
    """

    room: int
    state: bytes | None
    level: bytes
    first_state: int
    seed: int = 0


@message(17)
class Pong:
    sent: float
    time: float
    done: int


@message(18)
class Refused:
    code: str
    message: str
    fatal: bool = False


@message(19)
class Left:
    player: int


@message(20)
class Owners:
    """Tokens have moved, or a hold has changed. Each entry is a body and its epoch."""

    owner: int
    reason: Reason
    tokens: tuple[tuple[int, int], ...]
    held: int | None = None


@message(21)
class Verdict:
    """The end of a claim. With no `refusal` it was granted, and Owners came just before."""

    claim: int
    refusal: str = ""


@message(22)
class Asked:
    request: int
    player: int
    body: int


@message(23)
class Gone:
    body: int
    sender: int = 0
    tick: int = 0
    hidden: bool = False


@message(24)
class Changed:
    """Keys as they now stand, and pushes. The other fields are those of the Edit.

    A `serial` answers that action of this tab's: whatever else it asked for was refused.
    """

    changes: tuple[Set | Push, ...]
    sender: int = 0
    tick: int = 0
    serial: int = 0
    cause: int = 0
    foreseen: bool = False
    made: tuple[Ref, ...] = ()


@message(25)
class Event:
    sender: int
    tick: int
    name: str
    arguments: bytes


@message(26)
class Run:
    call: int
    sender: int
    rule: str
    arguments: bytes


@message(27)
class Committed:
    state: bytes


@message(28)
class Rejected:
    rule: str
    message: str


@message(30)
class Suspend:
    """To an owner: hold a body still, as it rests on something out of your sight; or let it go."""

    body: int
    suspended: bool


@message(31)
class Patched:
    """The new state, from the one before."""

    patch: Patch


@message(35)
class Broke:
    """Comes after the Changed that removes the joint. It is mail, so no Welcome loses it."""

    joint: Ref
    sender: int = 0
    tick: int = 0


@message(72)
class Stored:
    """The tab's actions up to this serial would outlast a crash of the relay."""

    serial: int


Downward = (
    Snapshot
    | Carried
    | Input
    | Hand
    | Pointer
    | Said
    | Presence
    | Appear
    | Settings
    | Scattered
    | Referee
    | Ordered
    | Rolled
    | Welcome
    | Sample
    | Pong
    | Probe
    | Echo
    | Stored
    | Refused
    | Left
    | Owners
    | Verdict
    | Asked
    | Gone
    | Changed
    | Event
    | Run
    | Committed
    | Patched
    | Rejected
    | Suspend
    | Broke
)
