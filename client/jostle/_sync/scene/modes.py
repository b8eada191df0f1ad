"""Every change of a body's authority and mode, by table.

A trigger that a table does not list for the body's present state leaves the body as it is. So the
tables also settle precedence: an attached body cannot be suspended, say. Each mode's data is kept
by the part that runs the mode, which drops it when `left[mode]` is sent.
"""

from enum import Enum, auto

from .entity import Entity
from .signal import Signal
from .states import Authority, Mode


class Token(Enum):
    """What happens to a body's token."""

    REQUEST = auto()
    """This tab asks for it, and must wait for the owner's consent."""
    CLAIM = auto()
    """This tab takes it without waiting."""
    GRANT = auto()
    """The relay says that it is this tab's."""
    CONTEST = auto()
    """The relay says that it is another's, while a claim of this tab's is still on its way."""
    YIELD = auto()
    """It is another's, and this tab has no claim on it."""


class Trigger(Enum):
    ADOPT = auto()
    SURRENDER = auto()
    SUSPEND = auto()
    RESUME = auto()
    ATTACH = auto()
    DETACH_OWN = auto()
    DETACH_COPY = auto()
    DRIVE = auto()
    FOLLOW = auto()
    STARVE = auto()
    REST = auto()
    FORECAST = auto()
    REPLAY = auto()
    KNOCK = auto()


_AUTHORITY: dict[Token, tuple[set[Authority], Authority]] = {
    Token.REQUEST: ({Authority.REMOTE}, Authority.REQUESTED),
    Token.CLAIM: ({Authority.REMOTE, Authority.REQUESTED}, Authority.CLAIMED),
    Token.GRANT: ({Authority.REMOTE, Authority.REQUESTED, Authority.CLAIMED}, Authority.OWNED),
    Token.CONTEST: ({Authority.OWNED}, Authority.CLAIMED),
    Token.YIELD: ({Authority.REQUESTED, Authority.CLAIMED, Authority.OWNED}, Authority.REMOTE),
}

_OWN = {Mode.SIMULATED, Mode.SUSPENDED}
_STEERED = {Mode.INTERPOLATED, Mode.EXTRAPOLATED, Mode.RESTING, Mode.FORECAST}
_COPY = {*_STEERED, Mode.REPLAYED, Mode.FREE}
_MODE: dict[Trigger, tuple[set[Mode], Mode]] = {
    Trigger.ADOPT: (_COPY, Mode.SIMULATED),
    Trigger.SURRENDER: (_OWN, Mode.INTERPOLATED),
    Trigger.SUSPEND: ({Mode.SIMULATED}, Mode.SUSPENDED),
    Trigger.RESUME: ({Mode.SUSPENDED}, Mode.SIMULATED),
    Trigger.ATTACH: (_OWN | _COPY, Mode.ATTACHED),
    Trigger.DETACH_OWN: ({Mode.ATTACHED}, Mode.SIMULATED),
    Trigger.DETACH_COPY: ({Mode.ATTACHED}, Mode.INTERPOLATED),
    Trigger.DRIVE: ({Mode.INTERPOLATED}, Mode.PLATFORM),
    Trigger.FOLLOW: (_COPY, Mode.INTERPOLATED),
    Trigger.STARVE: (_STEERED, Mode.EXTRAPOLATED),
    Trigger.REST: (_STEERED, Mode.RESTING),
    Trigger.FORECAST: (_STEERED, Mode.FORECAST),
    Trigger.REPLAY: (_STEERED, Mode.REPLAYED),
    Trigger.KNOCK: (_STEERED, Mode.FREE),
}


class Modes:
    def __init__(self, mine: dict[int, Entity]) -> None:
        """`mine` is the index, by `Body.id`, of the bodies that this tab simulates."""
        self._mine = mine
        self.entered = {mode: Signal() for mode in Mode}
        self.left = {mode: Signal() for mode in Mode}

    def pass_token(self, entity: Entity, token: Token) -> None:
        sources, target = _AUTHORITY[token]
        if entity.authority not in sources:
            return
        entity.authority = target
        entity.mine = target in (Authority.CLAIMED, Authority.OWNED)
        if entity.mine:
            self._mine[entity.id] = entity
        else:
            self._mine.pop(entity.id, None)
        self.apply(entity, Trigger.ADOPT if entity.mine else Trigger.SURRENDER)

    def apply(self, entity: Entity, trigger: Trigger) -> bool:
        """Returns whether the table allows it."""
        sources, target = _MODE[trigger]
        if allowed := entity.mode in sources:
            self._enter(entity, target)
        return allowed

    def reset(self, entity: Entity) -> None:
        """Back to the state of a body that has just been built."""
        self.pass_token(entity, Token.YIELD)
        self._enter(entity, Mode.INTERPOLATED)

    def _enter(self, entity: Entity, mode: Mode) -> None:
        if mode is not entity.mode:
            old, entity.mode = entity.mode, mode
            self.left[old].emit(entity)
            self.entered[mode].emit(entity)
