"""Body numbers. Each player has a block of them, so tabs number what they spawn without asking.

A number is its spawner's id times BLOCK plus a count. Set-up bodies are in block 0, and count 0
is the player's avatar. Parts are numbered above all of these, from their whole's number.
"""

BLOCK = 1 << 24
MAX_COUNT = BLOCK - 1
MAX_PARTS = 1000
# Set-up's scenery has numbers from here on, for the day that one of its bodies begins to move.
FIRST_SCENERY = BLOCK // 2

_PARTS = 1 << 52
_PARTS_PER_WHOLE = 1024


def number(player: int, count: int) -> int:
    return player * BLOCK + count


def avatar(player: int) -> int:
    return player * BLOCK


def spawner(number: int) -> int:
    """The player from whose block a number comes, or 0 for a set-up body."""
    return number // BLOCK


def count(number: int) -> int:
    return number % BLOCK


def is_avatar(number: int) -> bool:
    return number >= BLOCK and number % BLOCK == 0


def player_of(number: int) -> int:
    """Whose avatar a body is, or 0."""
    return spawner(number) if is_avatar(number) else 0


def part(whole: int, index: int) -> int:
    """`index` counts from 1, so that a part is never taken for an avatar."""
    return _PARTS + whole * _PARTS_PER_WHOLE + index


def is_part(number: int) -> bool:
    return number > _PARTS and 0 < number % _PARTS_PER_WHOLE <= MAX_PARTS


def whole_of(number: int) -> int:
    """The body that a part belongs to. Any other number is its own whole."""
    return (number - _PARTS) // _PARTS_PER_WHOLE if is_part(number) else number
