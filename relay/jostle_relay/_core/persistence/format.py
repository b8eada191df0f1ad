"""The stored form of a room: "JSTL", a version, a CRC-32, then a `StoredRoom` in msgpack.

Each part is an array of its fields, in order, and so are the protocol's parts that are used here.
A release that changes any of them raises `VERSION`, so that an older relay leaves the checkpoint
alone. A field at the end, whose default says what its absence meant, needs no more than that. Any
other change needs a step in `migrations`. Times are room time unless they say otherwise.
"""

import struct

from jostle._protocol import messages as m
from jostle._protocol.actions import Call
from jostle._protocol.changes import Set
from jostle._protocol.level import Level, Rules, Terms
from jostle._protocol.records import Record
from jostle._protocol.schema import part
from jostle._protocol.structure import Impulse, PartState

MAGIC = b"JSTL"
VERSION = 3
HEADER = struct.Struct(">4sHI")


@part
class StoredBody:
    number: int
    terms: Terms
    record: Record | None
    delta: bytes
    tick: int
    owner: int
    epoch: int
    home: int
    prefab: str
    arguments: bytes
    outlives_spawner: bool
    by_rule: bool
    rules: Rules | None
    whitelist: tuple[int, ...]
    blacklist: tuple[int, ...]
    keeper: int
    supports: tuple[int, ...]
    viewers: tuple[int, ...]
    parts: tuple[PartState, ...] = ()
    pushes: tuple[Impulse, ...] = ()
    seed: int = 0


@part
class StoredMember:
    """`secret` is the SHA-256 of their first resume token, and `ticket` of any later one.

    `browser` is that of their browser's key. `mail` holds places in the room's `letters`.
    """

    id: int
    name: str
    seat: int | None
    secret: bytes
    properties: bytes
    done: int
    spawned: int
    mail_start: int
    mail: tuple[int, ...]
    last_avatar: StoredBody | None
    ticket: bytes = b""
    browser: bytes = b""
    news: str = ""
    computer: bool = False


@part
class StoredCall:
    id: int
    sender: int
    call: Call
    due: float
    period: float
    failures: int = 0


@part
class StoredVersion:
    """The room as another version of its game left it, `age` seconds before this was saved."""

    id: int
    fingerprint: str
    age: float
    checkpoint: bytes


@part
class StoredRoom:
    """`saved` is Unix time, and `time` the room's clock at that moment."""

    saved: float
    time: float
    id: int
    fingerprint: str
    level: Level
    password: bytes
    round: int
    serial: int
    top_epoch: int
    referee_epoch: int
    last_player: int
    settings: m.Settings
    state: bytes | None
    members: tuple[StoredMember, ...]
    departed: tuple[StoredMember, ...]
    banned: tuple[bytes, ...]
    letters: tuple[bytes, ...]
    bodies: tuple[StoredBody, ...]
    orders: tuple[m.Ordered, ...]
    rolls: tuple[m.Rolled, ...]
    calls: tuple[StoredCall, ...]
    counted: tuple[bytes, ...]
    dealt: bool
    default_rules: Rules | None
    restricted: bool
    viewpoints: tuple[int, ...]
    creator: bytes = b""
    """The creator's secret, as they may be in another game. Without it, `settings` names them."""
    level_name: bytes = b""
    first_level: Level | None = None
    """Kept once a reset has chosen another."""
    changes: tuple[Set, ...] = ()
    chat: tuple[m.Said, ...] = ()
    first_state: int = 0
    shelf: tuple[StoredVersion, ...] = ()
    hits: tuple[tuple[str, tuple[int, int], int], ...] = ()
    """The latest: each with its rule, its bodies and the player who reported it."""
    contacts: tuple[int, ...] = ()
