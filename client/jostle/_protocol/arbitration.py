"""Whether a claim may take a body from its owner, and whether another tab may change it.

The relay decides by these rules. A tab asks them first, with what it knows, so that it does not
start to simulate a body that it will not get.
"""

from math import inf
from typing import NamedTuple

from .level import Terms
from .messages import ClaimKind
from .records import COOLDOWN_SECONDS

BY_CONTACT = ("touch", "approach")


class Standing(NamedTuple):
    """A body as a claim finds it. `taken` has the times of the last two granted claims."""

    terms: Terms
    owner: int
    attached: bool
    held: bool
    handled: bool
    taken: tuple[float, float]


class Bid(NamedTuple):
    """A claim. It is `shoving` if the touch came from a body that the player is pushing."""

    player: int
    kind: ClaimKind
    impact: bool = False
    shoving: bool = False


def objection(body: Standing, bid: Bid, now: float, *, outdated: bool = False) -> str:
    """The refusal's code, or "". A bid is `outdated` if the body has changed hands since."""
    policy = body.terms.policy
    if policy == "fixed" or body.attached:
        return "fixed"
    if body.held:
        return "held"
    if bid.kind == "move":
        return "" if policy == "shared" else "policy"
    if bid.kind == "grab":
        return ""
    if outdated:
        return "outrun"
    if bid.kind in BY_CONTACT:
        if policy not in ("touch", "shared"):
            return "policy"
        # When two players push bodies into each other, one tab must get both: the earlier player's.
        if body.handled and not (bid.shoving and bid.player < body.owner):
            return "handled"
    return "cooldown" if now < _ready_at(body, bid) else ""


def is_guarded(terms: Terms, held: bool) -> bool:
    """Whether only its owner, a rule, or a collision that it is in may change a body."""
    return held or terms.policy in ("fixed", "request")


def _ready_at(body: Standing, bid: Bid) -> float:
    """A body changes hands at most twice in two cooldowns, and once in one by gentle contact."""
    if bid.kind == "touch" and body.terms.predicted:
        return -inf  # A block must be able to follow a shot at once.
    ready = body.taken[0] + 2 * COOLDOWN_SECONDS
    gentle = bid.kind in BY_CONTACT and not bid.impact
    return max(ready, body.taken[1] + COOLDOWN_SECONDS) if gentle else ready
