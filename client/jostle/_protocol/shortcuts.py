"""Quick readers for nearly all traffic. They take nothing that the schema would not.

Each returns None for whatever is out of the ordinary, and leaves that to the schema.
"""

import marshal
from functools import lru_cache
from math import hypot
from typing import Any

from .messages import Input, Ping, Snapshot
from .records import MAX_MAGNITUDE, MOTION, Record, check_record
from .schema import MAX_FLOAT, MAX_INTEGER, flatten, reader

_ANY_MOTION = (0, 0, bytes(MOTION.size))
_MOTION_BYTES, _read_motion = MOTION.size, MOTION.unpack
# The largest details that are remembered. Raising it lets a full cache take more memory.
_DETAILS_BYTES = 512


def ping(item: tuple[Any, ...]) -> Ping | None:
    if len(item) == 3:
        (_, sent, trip), mail = item, 0
    elif len(item) == 4:
        _, sent, trip, mail = item
    else:
        return None
    plain = type(sent) is float and type(trip) is type(mail) is int
    return (
        Ping(sent, trip, mail) if plain and abs(sent) + abs(trip) + abs(mail) < MAX_FLOAT else None
    )


def input(item: tuple[Any, ...]) -> Input | None:
    if len(item) == 4:
        (_, player, tick, unsettled), intent = item, b""
    elif len(item) == 5:
        _, player, tick, unsettled, intent = item
    else:
        return None
    plain = type(player) is type(tick) is type(unsettled) is int and type(intent) is bytes
    if plain and abs(player) + abs(tick) + abs(unsettled) <= MAX_INTEGER:
        return Input(player, tick, unsettled, intent)
    return None


def snapshot(item: tuple[Any, ...]) -> Snapshot | None:
    """Its records have been through `check_record`."""
    unread: tuple[Any, ...]
    if len(item) == 5:
        (_, sender, tick, gaps, deltas), unread = item, ()
    elif len(item) == 6:
        _, sender, tick, gaps, deltas, unread = item
    else:
        return None
    if not (type(gaps) is type(unread) is tuple and type(deltas) is bytes):
        return None
    for number in (sender, tick, *gaps):
        if type(number) is not int or abs(number) > MAX_INTEGER:
            return None
    records = []
    for each in unread:
        if (read := _record(each)) is None:
            return None
        records.append(read)
    return Snapshot(sender, tick, gaps, deltas, tuple(records))


def _record(item: Any) -> Record | None:
    if type(item) is not tuple or len(item) < 3:
        return None
    body, epoch, motion = item[:3]
    if not (
        type(body) is type(epoch) is int
        and abs(body) + abs(epoch) <= MAX_INTEGER
        and type(motion) is bytes
        and len(motion) == _MOTION_BYTES
        and hypot(*_read_motion(motion)) < MAX_MAGNITUDE
    ):
        return None
    if len(item) == 3:
        return Record(body, epoch, motion)
    try:
        # As a key, a tuple would not tell 1 from True or 1.0.
        details = marshal.dumps(item[3:], 2)
        read = _details if len(details) <= _DETAILS_BYTES else _details.__wrapped__
        return Record(body, epoch, motion, *read(details))
    except ValueError:
        return None


@lru_cache(maxsize=1024)
def _details(details: bytes) -> tuple[Any, ...]:
    """All that follows a record's motion. The same few recur, such as one key held down."""
    check_record(record := reader(Record)(_ANY_MOTION + marshal.loads(details)))
    return flatten(record)[3:]
