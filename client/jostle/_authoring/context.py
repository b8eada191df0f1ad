"""Who is running. What a call on pymunk or on the room means depends on nothing else."""

from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto
from typing import Protocol

from jostle._protocol.changes import Ref


class Role(Enum):
    ENGINE = auto()
    """Jostle itself. Nothing that it does is the game's change."""
    SET_UP = auto()
    BUILD = auto()
    """An avatar function or a prefab."""
    CONTROL = auto()
    """One player's hands: `control`, or what follows a drawn button."""
    STEP = auto()
    RULE = auto()
    COLLISION = auto()
    PHYSICS = auto()
    """A function of a body or a joint, such as a `velocity_func`."""
    LOOP = auto()
    """`update` or `draw`."""
    LISTENER = auto()
    """An event, an `on_` function, or a test between two steps."""
    GREETING = auto()
    """`on_join` or `on_show`, which a tab also runs for what has long been there."""


class Meeting(Protocol):
    """The collision that a callback is running for."""

    contact: int
    """Its number, while the relay has yet to be told that it has begun or ended."""
    is_paired: bool

    @property
    def ends(self) -> bool: ...

    @property
    def decided_here(self) -> bool | None:
        """None if no shared body is in it, so that every tab is on its own."""

    @property
    def contested(self) -> bool: ...

    @property
    def cause(self) -> int: ...

    @property
    def met(self) -> tuple[Ref, ...]: ...

    @property
    def own(self) -> tuple[tuple[int, int], ...]: ...

    @property
    def lasts(self) -> bool:
        """Whether this is one more step of a contact that had begun before."""

    @property
    def patience(self) -> float:
        """For how many ticks a guess at its outcome waits for the deciding tab's word."""


@dataclass(slots=True, eq=False)
class Context:
    role: Role
    _: KW_ONLY
    counts: bool | None = None
    """Whether this run is the room's, or only a guess. None: it counts where it is owned."""
    replayed: bool = False
    """It runs for another player, or has run before. So `room` does nothing."""
    simulated: bool = False
    """A rewind will run it again."""
    player: int = 0
    meeting: Meeting | None = None
    chosen: bool = False
    """A collision callback has asked which tab it is in, and so has chosen its own."""
    within: "Context | None" = None
    """For a prefab: what called `room.spawn`."""

    @property
    def by_referee(self) -> bool:
        return (self.within or self).role in (Role.RULE, Role.STEP)

    @property
    def builds(self) -> bool:
        return self.role is Role.BUILD or self.role is Role.SET_UP

    @property
    def standing(self) -> bool | None:
        """`counts`, with a collision's own rule applied."""
        if self.meeting:
            return True if self.chosen else self.meeting.decided_here
        return self.counts


ENGINE = Context(Role.ENGINE)
HANDS = Context(Role.CONTROL, counts=True)
"""What this tab's player does, and any call on `room` that this tab makes for itself."""
LOOP = Context(Role.LOOP)
LISTENER = Context(Role.LISTENER)
GREETING = Context(Role.GREETING)
