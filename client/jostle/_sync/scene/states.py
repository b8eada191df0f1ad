"""The states that a body can be in. `modes.py` moves it between them."""

from enum import Enum, auto


class Authority(Enum):
    """Whose word on the body counts."""

    REMOTE = auto()
    """Another tab's."""
    REQUESTED = auto()
    """Another tab's, whose game is being asked to give it up."""
    CLAIMED = auto()
    """This tab simulates it, and the relay has yet to agree."""
    OWNED = auto()
    """This tab's, on the relay's word."""


class Mode(Enum):
    """What moves the body in this tab."""

    SIMULATED = auto()
    """pymunk, and the others are told."""
    SUSPENDED = auto()
    """Nothing: it is this tab's, and rests on something out of sight."""
    ATTACHED = auto()
    """Its parent."""
    PLATFORM = auto()
    """The room clock."""
    INTERPOLATED = auto()
    """Its owner's snapshots, a little in the past."""
    EXTRAPOLATED = auto()
    """pymunk, for want of a snapshot."""
    RESTING = auto()
    """Nothing: its owner has it at rest."""
    FORECAST = auto()
    """Its owner's newest snapshot, played forward to the present."""
    REPLAYED = auto()
    """pymunk and its player's input: an avatar that presses on this tab's bodies."""
    FREE = auto()
    """pymunk, until its owner can have heard that it hit one of this tab's bodies."""
