"""Whether a state that an earlier version of the game left still suits this one."""

from collections import deque
from dataclasses import fields, is_dataclass
from typing import Any

_KINDS = (int | float, str, bytes, dict, list | tuple | deque, set | frozenset)


def fits(stored: Any, first: Any) -> bool:
    """Each field must hold the kind of value that it now starts with. None goes with any."""
    if stored is None or first is None:
        return True
    if is_dataclass(first) and type(stored) is type(first):
        return all(fits(getattr(stored, f.name), getattr(first, f.name)) for f in fields(first))
    return all(isinstance(stored, kind) == isinstance(first, kind) for kind in _KINDS)
