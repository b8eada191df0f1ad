"""Bringing an older checkpoint up to today's format, one version at a time.

A step works on plain tuples, as msgpack unpacks them, since the classes describe only today's
format. A row may end early, where its last fields held their defaults.
"""

from collections.abc import Callable

from .format import VERSION
from .from_2 import Row, from_2


def upgrade(room: Row, version: int) -> Row:
    for old in range(version, VERSION):
        room = _STEPS[old](room)
    return room


def _from_1(room: Row) -> Row:
    """Version 2 only added fields at the ends of rows."""
    return room


_STEPS: dict[int, Callable[[Row], Row]] = {1: _from_1, 2: from_2}
