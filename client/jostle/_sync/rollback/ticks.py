"""How far back a predicted room looks, and the moments within a tick."""

from enum import IntEnum

# Input older than this is not waited for, and acts when it arrives. Raising it keeps slower
# connections exact, in deeper rewinds, and lets a frozen player delay a hit for longer.
WINDOW = 30
# The space is saved at the ticks that this divides, and snapshots are of those. Raising it saves
# less often, and rewinds further.
SAVE_TICKS = 3
# A snapshot waits a window for its sender's input, and may take another to arrive.
HISTORY = 2 * WINDOW + 2 * SAVE_TICKS
# How far ahead of this tab news may be, as it is when the tab wakes from a stall.
AHEAD = 2 * HISTORY


class Phase(IntEnum):
    BEFORE_CONTROL = 0
    BEFORE_PHYSICS = 1
    AFTER_PHYSICS = 2


def moment(tick: int, phase: Phase) -> int:
    """A number that puts every phase of every tick in order."""
    return tick * 3 + phase


def tick_of(moment: int) -> int:
    return moment // 3


def saved_at(tick: int) -> int:
    """The tick of the first savepoint that holds what happened in this one."""
    return tick + -tick % SAVE_TICKS
