"""The line of the game's that made a change: what kind of statement it is, and errors about it."""

import dis
import sys
from functools import lru_cache
from types import CodeType, FrameType, TracebackType
from typing import TypeVar

E = TypeVar("E", bound=BaseException)

Line = tuple[FrameType, int]
"""A frame, and the instruction that it was at."""


def caller(depth: int) -> Line:
    """As for `sys._getframe`, in the function that calls this."""
    frame = sys._getframe(depth + 1)
    return frame, frame.f_lasti


def sums(line: Line | None) -> bool:
    """Whether it has a `+=` or a `-=`. Two of those both count, where one `=` replaces another."""
    return line is not None and _sums(line[0].f_code, line[1])


@lru_cache(maxsize=4096)
def _sums(code: CodeType, offset: int) -> bool:
    number = _number(code, offset)
    return any(
        each.opname == "BINARY_OP"
        and each.argrepr in ("+=", "-=")
        and _number(code, each.offset) == number
        for each in dis.get_instructions(code)
    )


def reads(line: Line | None, name: str) -> bool:
    """Whether its function reads an attribute of that name, so a new value may follow from it."""
    return line is not None and name in _names_read(line[0].f_code)


@lru_cache(maxsize=256)
def _names_read(code: CodeType) -> set[str]:
    loads = ("LOAD_ATTR", "LOAD_CONST")  # The second is for `getattr`.
    found = (each.argval for each in dis.get_instructions(code) if each.opname in loads)
    return {name for name in found if isinstance(name, str)}


def _number(code: CodeType, offset: int) -> int:
    numbers = (number for start, end, number in code.co_lines() if start <= offset < end)
    return next(numbers, None) or code.co_firstlineno


def at(line: Line | None, error: E) -> E:
    """For a mistake that shows only once the function that made it has returned."""
    if line is None:
        return error
    frame, offset = line
    return error.with_traceback(TracebackType(None, frame, offset, _number(frame.f_code, offset)))
