"""The one record of what a game does in play: this key of this thing has this value.

A thing is a body, a shape, a joint, a player or the space. Every tab builds some things by itself,
in set-up, an avatar function or a prefab. The rest are added in play, by a value for `PRESENCE`
that describes them. Motion is not among the keys, as snapshots carry it.
"""

from . import ids
from .schema import message

BODY, SHAPE, JOINT, PLAYER, SPACE = range(5)

Ref = tuple[int, int, int]
"""A thing's kind, its home and its index there.

The home is the number of the body that it belongs to, a player's id, or `SCENERY`. A joint that
was added in play has a new number of its own for a home, and the index 0.
"""

SCENERY = -1
# The home of what one tab has mentioned in a value, and no other has.
NOWHERE = -2
# A built shape's index is its place on its body. From here on, it is on a body of another home.
OTHER_SHAPES = 1 << 20
THE_SPACE: Ref = (SPACE, SCENERY, 0)

# Any other key is the name of an attribute, be it pymunk's or the game's.
PRESENCE = ""
WEIGHT = "#weight"
POSE = "#pose"
OUTLINE = "#outline"
# Of a joint: the motion of an end that is in no space, as a mouse joint's is.
LOOSE_END = "#loose"
# The one value that the relay reads: a parent's number, and an angle, x and y in its axes.
DETACHED = "#detached"
"""A removed shape has been taken off the body that it was built on."""
PARENT = "#parent"
# Of a body in a room of format 2: how many of the shapes that it was built with are left.
BUILT_SHAPES = "#built"
# Followed by a name: one value of `room.data`.
DATA = "="

MAX_VALUE_BYTES = 64 * 1024
MAX_KEY_CHARACTERS = 100


@message(43)
class Set:
    """With no `value`, the thing is removed or the attribute deleted.

    With `before`, the value was made from that one, and `merging` keeps what others have done
    since. It `sums` if it was made by `+=` or `-=`. `ends` are the bodies that a joint needs. A
    joint with a `holder` goes when that player's page does. A removal with a `witness` is a break,
    which counts only from the owner of that body.
    """

    ref: Ref
    key: str
    value: bytes | None
    before: bytes | None = None
    sums: bool = False
    ends: tuple[int, ...] = ()
    holder: int = 0
    witness: int | None = None


def is_added(ref: Ref) -> bool:
    """Whether a tab knows of it only by its description."""
    return ref[2] == 0 if ref[0] == JOINT else ref[0] == SHAPE and ref[2] >= ids.BLOCK


def new_number(ref: Ref) -> int:
    """The number that an added thing took from its maker's block."""
    return ref[1] if ref[0] == JOINT else ref[2]


def subjects(ref: Ref, ends: tuple[int, ...] = ()) -> tuple[int, ...]:
    """The shared bodies that a thing goes with. Who may see and change it depends on those."""
    kind, home, _ = ref
    if kind == JOINT:
        return tuple(dict.fromkeys(map(ids.whole_of, ends)))
    return (ids.whole_of(home),) if kind in (BODY, SHAPE) and home >= 0 else ()
