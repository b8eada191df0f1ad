"""What a tab asks the room to do. Each takes effect once, even across a reconnection."""

from .level import Level, RuleRef, Rules, Terms
from .patches import Patch
from .records import Record
from .schema import message
from .structure import Impulse, Joint, JointChange

# Emit.to is a player's id, or one of these.
TO_ALL = 0
TO_OTHERS = -1
TO_OWNER = -2

MAX_DICE = 10
MAX_LINE_CHARACTERS = 200
MAX_ONCE_KEY_BYTES = 256
MAX_PAYLOAD_BYTES = 4096
MAX_LEVEL_BYTES = 256
MAX_STATE_BYTES = 64 * 1024


@message(40)
class Spawn:
    prefab: str
    arguments: bytes
    terms: Terms
    outlives_spawner: bool
    record: Record
    parts: tuple[Record, ...] = ()


@message(41)
class Despawn:
    body: int


@message(42)
class Place:
    """Put a body somewhere, whoever owns it. Only as the effect of a rule.

    Its parts go along. If `rigid`, they lose their own motion.
    """

    body: int
    motion: bytes
    rigid: bool = False


@message(43)
class SetData:
    """Add the keys of a msgpack map to a body's data."""

    body: int
    data: bytes


@message(44)
class Attach:
    """Fix a body to a parent at an angle, x and y; with no parent, let it go."""

    body: int
    parent: int | None = None
    offset: tuple[float, float, float] = (0, 0, 0)


@message(45)
class Release:
    body: int


@message(46)
class Answer:
    request: int
    granted: bool


@message(47)
class Emit:
    name: str
    arguments: bytes
    to: int = TO_ALL
    about: int | None = None


@message(48)
class Call:
    """Ask the referee to run a rule. `hit` names two bodies whose collision several may report."""

    rule: str
    arguments: bytes
    once: bytes = b""
    after: float = 0
    hit: tuple[int, int] | None = None


@message(49)
class Reset:
    """With a `layout`, another level. `level` names it in bytes that only tabs read."""

    keep_state: bool
    level: bytes = b""
    layout: Level | None = None


@message(50)
class Order:
    platform: int
    stop: int


@message(51)
class Roll:
    count: int


@message(52)
class Rename:
    name: str


@message(53)
class SetProperties:
    """Add the keys of a msgpack map to a player's properties. Another's only by a rule."""

    player: int
    properties: bytes


@message(54)
class Configure:
    locked: bool | None = None
    listed: bool | None = None


@message(55)
class Remove:
    player: int


@message(56)
class SetRules:
    body: int
    rules: Rules | None


@message(57)
class SetListed:
    body: int
    player: int
    black: bool
    listed: bool


@message(58)
class SetViewpoint:
    body: int
    on: bool


@message(59)
class ChangeDefault:
    rule: RuleRef
    add: bool


@message(60)
class Reconsider:
    pass


@message(63)
class SetJoint:
    """A break counts only if the sender owns the `witness`, a body that the joint acts on."""

    change: JointChange
    joint: Joint
    witness: int | None = None


@message(64)
class Push:
    impulse: Impulse


@message(65)
class SetShapes:
    """Replace the shapes of a body and its parts, in bytes that only tabs read."""

    body: int
    shapes: bytes


Effect = (
    Spawn
    | Despawn
    | Place
    | SetData
    | Attach
    | Release
    | Answer
    | Emit
    | Call
    | Reset
    | Order
    | Roll
    | Rename
    | SetProperties
    | Configure
    | Remove
    | SetRules
    | SetListed
    | SetViewpoint
    | ChangeDefault
    | Reconsider
    | SetJoint
    | Push
    | SetShapes
)


@message(39)
class Commit:
    """The outcome of one call: the new state and the rule's effects, or a refusal.

    A `patch` stands for the state. The first of a round comes with it, as the relay has none.
    """

    epoch: int
    call: int
    state: bytes | None = None
    effects: tuple[Effect, ...] = ()
    refusal: str | None = None
    patch: Patch | None = None


@message(61)
class Describe:
    """Ask for a body's Appear again, which the tab could not build the first time."""

    body: int


@message(66)
class Say:
    text: str


Action = Effect | Commit | Describe | Say
