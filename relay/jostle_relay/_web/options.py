"""What an operator chooses besides the games and the limits, and how it is checked."""

import math
import os
import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field

from starlette.requests import HTTPConnection

from jostle_relay import _custom_rules
from jostle_relay._core.model.limits import SETTABLE, Limits
from jostle_relay._storage.store import Store

Authenticate = Callable[[HTTPConnection, str, str], bool | Awaitable[bool]]


@dataclass(frozen=True, slots=True)
class Options:
    store: Store = field(default_factory=Store)
    origins: tuple[str, ...] = ()
    authenticate: Authenticate | None = None
    status_token: str = field(default="", repr=False)
    relay_only: bool = False
    rules: _custom_rules.Source = None
    editor_key: str = field(default="", repr=False)
    """Without one, nobody can share a game."""

    def __post_init__(self) -> None:
        if self.editor_key and not re.fullmatch(r"[A-Za-z0-9_-]{16,200}", self.editor_key):
            raise ValueError("The editor's key must be 16 to 200 letters, digits, - and _.")


def variable(name: str) -> str:
    return f"JOSTLE_{name.upper()}"


def choose_limits(given: Mapping[str, float]) -> Limits:
    """The defaults, then the environment, then `given`. Raises `ValueError`."""
    from_environment = {name: os.environ.get(variable(name)) for name in SETTABLE}
    chosen = {}
    for name, value in ({n: v for n, v in from_environment.items() if v} | dict(given)).items():
        if name not in SETTABLE:
            raise ValueError(f"There is no limit {name!r}. The limits are {', '.join(SETTABLE)}.")
        whole = SETTABLE[name].type is int
        try:
            number = float(value)
        except (TypeError, ValueError):
            number = math.nan
        if not 0 < number <= 1e12 or (whole and not number.is_integer()):
            kind = "a whole number" if whole else "a number"
            raise ValueError(
                f"The limit {name} must be {kind} from above 0 to 1e12, not {value!r}."
            )
        chosen[name] = int(number) if whole else number
    return Limits(**chosen)  # type: ignore[arg-type]
