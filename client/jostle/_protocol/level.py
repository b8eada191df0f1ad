"""A game described as data: all that the relay knows of it."""

from typing import Literal

from .schema import part

MAX_RULES = 16
MAX_COMPUTERS = 16
SEND_RATES = (20, 30, 60)

Policy = Literal["touch", "takeover", "request", "fixed", "shared"]


@part
class RuleRef:
    """A visibility rule: a built-in one, or one that the relay's operator loaded."""

    kind: Literal["always", "nobody", "distance", "custom"]
    numbers: tuple[float, ...] = ()
    name: str = ""


@part
class Rules:
    rules: tuple[RuleRef, ...]
    children_inherit: bool = True


@part
class Terms:
    """How a body is shared."""

    policy: Policy = "touch"
    predicted: bool = False
    rules: Rules | None = None
    tags: tuple[str, ...] = ()


@part
class Route:
    """A platform's stops, as distances along its path. With a `pause` it shuttles.

    `corners` are the distances at which the path bends, where it must come to rest.
    """

    stops: tuple[float, ...]
    corners: tuple[float, ...]
    max_speed: float
    acceleration: float
    pause: float | None = None


@part
class Listing:
    """A set-up body. `shape` is a digest of its geometry, to find tabs that built another."""

    name: str
    shape: int
    motion: bytes
    terms: Terms
    platform: bool = False
    route: Route | None = None
    supports: tuple[int, ...] = ()


@part
class Level:
    """Sent by every tab as it joins. A body's number is its place in `bodies`.

    `seed` is what `random` was seeded with for set-up.
    """

    quantum: float
    scenery: int
    bodies: tuple[Listing, ...]
    avatars: bool
    seats: int
    spectators: int
    periodic: tuple[tuple[str, float], ...] = ()
    rules: Rules | None = None
    bandwidth: int = 4_000_000
    send_rate: int = 20
    computers: int = 0
    seed: int = 0
