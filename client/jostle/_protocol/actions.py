"""What a tab asks the room to do. Each takes effect once, even across a reconnection."""

from .changes import Ref, Set
from .level import Level, RuleRef, Rules, Terms
from .patches import Patch
from .records import Record
from .schema import message
from .structure import Impulse

# Emit.to is a player's id, or one of these.
TO_ALL = 0
TO_OTHERS = -1
TO_OWNER = -2

# In place of a prefab's name, for a body that was given to `space.add`.
PLAIN_BODY = "#body"

MAX_DICE = 10
MAX_LINE_CHARACTERS = 200
MAX_ONCE_KEY_BYTES = 256
MAX_PAYLOAD_BYTES = 4096
MAX_LEVEL_BYTES = 256
MAX_STATE_BYTES = 64 * 1024


@message(40)
class Spawn:
    """A new body, or one that comes back. With no `prefab`, it is one that set-up built.

    `changes` are how it differs from what its recipe builds with `random` seeded by `seed`.
    """

    prefab: str
    arguments: bytes
    terms: Terms
    outlives_spawner: bool
    record: Record
    parts: tuple[Record, ...] = ()
    changes: tuple[Set, ...] = ()
    seed: int = 0


@message(41)
class Despawn:
    body: int


@message(42)
class Place:
    """Put a body somewhere, whoever owns it. Only a rule may, or a player their own avatar.

    Its parts go along. If `rigid`, they lose their own motion. If `done`, the referee has moved
    it as its owner, and will say so in a snapshot. A player has done so too, in some `epoch`, and
    tells of it in case the avatar has been lent since.
    """

    body: int
    motion: bytes
    rigid: bool = False
    done: bool = False
    epoch: int = 0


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
    """Ask the referee to run a rule. `hit` names two bodies whose collision several may report.

    `epochs` are theirs, as the tab knew them.
    """

    rule: str
    arguments: bytes
    once: bytes = b""
    after: float = 0
    hit: tuple[int, int] | None = None
    epochs: tuple[int, int] | None = None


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


@message(64)
class Push:
    impulse: Impulse


Effect = (
    Spawn
    | Despawn
    | Place
    | Set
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
    | Push
)


# An effect counts as a message, or as many if it visits every body.
_WEIGHTS: dict[type, float] = {Reset: 500, ChangeDefault: 100, Set: 1 / 8, Push: 1 / 8}


def weight(effects: tuple[Effect, ...]) -> float:
    """As how many messages they count, against the relay's limit on those."""
    return sum(_WEIGHTS.get(type(effect), 1) for effect in effects)


@message(44)
class Edit:
    """What one run of the game's code did. The relay answers with a Changed that has its serial.

    `cause` tells that run from others, alike in every tab. For a collision callback, `met` are the
    two shapes. It is `contested` if another tab may report the same. It is `foreseen` if the other
    tabs of a predicted room have run the same code. `made` lists the new things, in order. `own`
    are the sender's bodies in the collision, each with its epoch. A `contact` is one whose `begin`
    and `separate` count only in turns, and the second `ends` it.
    """

    effects: tuple[Effect, ...]
    cause: int = 0
    met: tuple[Ref, ...] = ()
    contested: bool = False
    foreseen: bool = False
    made: tuple[Ref, ...] = ()
    own: tuple[tuple[int, int], ...] = ()
    contact: int = 0
    ends: bool = False


@message(39)
class Commit:
    """The outcome of one call: the new state and the rule's effects, or a refusal.

    A `patch` stands for the state. The first of a round comes with it, as the relay has none.
    With the `call` 0, it is the work of `@game.step`.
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


Action = Effect | Edit | Commit | Describe | Say
