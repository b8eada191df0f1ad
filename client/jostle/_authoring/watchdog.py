"""Stops a function of the author's that never returns.

A driver has `tick` called, as a signal handler, for each `TICK_SECONDS` that Python stays busy.
A call that is on the stack tick after tick is stuck. So a call that returns in time costs
nothing, no clock is read here, and a pause of the whole process counts as one tick.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dis import opmap
from traceback import walk_stack
from types import CodeType, FrameType
from typing import Any
from weakref import WeakSet

TICK_SECONDS = 0.05
# For a rule while others wait for it, and for a function that has been stopped before. Raising it
# lets the relay give the call to the next referee first, who then gets stuck in turn.
BRIEF_SECONDS = 0.7
# Raising these lets slower code finish, and freezes a tab for longer when it never would.
USUAL_SECONDS = 5.0
SET_UP_SECONDS = 20.0

# After this many ticks past the limit, a stuck library is interrupted wherever it is.
_TICKS_OF_GRACE = 2
_LIBRARIES = frozenset({"jostle", "pymunk", "cffi", "msgpack", *sys.stdlib_module_names})
# An exception raised just before this instruction is left "being handled" for good.
_ENTERS_HANDLER = opmap["PUSH_EXC_INFO"]
_DEBUGGERS = ("bdb", "pydevd", "_pydevd")


class EndlessLoopError(Exception):
    """One of the game's functions ran for too long, and was stopped at the line shown."""


class Watchdog:
    def __init__(self) -> None:
        self._limit = USUAL_SECONDS
        self._call: FrameType | None = None
        self._spent = 0.0
        """The share of its limit that `_call` has used."""
        self._late_ticks = 0
        self._stopped: WeakSet[CodeType] = WeakSet()
        self._tracer: Any = None

    @contextmanager
    def allowing(self, seconds: float) -> Iterator[None]:
        outer, self._limit = self._limit, seconds
        try:
            yield
        finally:
            self._limit = outer

    def rest(self) -> None:
        """No call is running. The last one's frame would keep its whole tab alive."""
        self._call = None

    def tick(self, signal: int, frame: FrameType | None) -> None:
        frames = _authors_frames(frame) if frame else []
        call = frames[0] if frames else None
        if call is not self._call or call is None:
            self._call, self._spent, self._late_ticks = call, 0.0, 0
            return
        again = call.f_code in self._stopped and self._limit < SET_UP_SECONDS
        limit = BRIEF_SECONDS if again else self._limit
        self._spent += TICK_SECONDS / limit
        if self._spent < 1:
            return
        self._stopped.add(call.f_code)
        text = f"It was stopped after {limit:g} s. Look for a loop here that never ends."
        self._raise_at_next_line(frames, text)
        self._late_ticks += 1
        if self._late_ticks > _TICKS_OF_GRACE:
            # If the author's code catches this one, its handler is the next line.
            raise EndlessLoopError(text)

    def _raise_at_next_line(self, frames: list[FrameType], text: str) -> None:
        """An exception in the middle of Jostle or pymunk could leave a change half made."""

        def trace(frame: FrameType, event: str, argument: object) -> Any:
            if event == "line" and frame.f_code.co_code[frame.f_lasti] != _ENTERS_HANDLER:
                raise EndlessLoopError(text)  # which also ends the tracing
            if event == "return" and frame is frames[0]:
                sys.settrace(self._tracer)
            return trace

        if sys.gettrace() is not _trace_nothing:
            self._tracer = sys.gettrace()
        for frame in frames:
            frame.f_trace = trace
        sys.settrace(_trace_nothing)


def _trace_nothing(frame: FrameType, event: str, argument: object) -> None:
    """A frame's own tracer is called only while the thread has one."""


def _authors_frames(innermost: FrameType) -> list[FrameType]:
    """Those that a tab has called, the outermost first. None count while a debugger runs."""
    frames, in_tab = [], False
    for frame, _ in reversed(list(walk_stack(innermost))):
        module = str(frame.f_globals.get("__name__"))
        package = module.partition(".")[0]
        if module.startswith(_DEBUGGERS):
            return []
        if package == "jostle":
            in_tab = in_tab or not module.startswith("jostle.testing")
        elif in_tab and package not in _LIBRARIES and package != "jostle_tools":
            frames.append(frame)
    return frames


watchdog = Watchdog()
"""There is one, as a process has one handler for a signal."""
