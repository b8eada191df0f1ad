"""Which tab decides a collision between two owners' bodies.

They see it at different times, so each may see one that the other does not. If both counted theirs,
whatever moves would be hit twice as often. So the tab of the body that struck is the judge. Where
that is unclear both report, and the relay drops the echo.
"""

from enum import Enum, auto

import pymunk

from jostle._protocol import ids
from jostle._sync.scene.entity import Entity

# Raising it takes only faster bodies for projectiles, and for having struck anything.
_FLYING_VIEWS_PER_SECOND = 0.05
# A body struck if it came this many times as fast as the other. Raising it leaves more hits to
# both tabs; near 1, each could leave one to the other.
_CLEARLY = 2


class Part(Enum):
    """What this tab's body did in a meeting with a copy."""

    STRUCK = auto()
    """Or nothing is clear, or only one tab has a body in it."""
    WAS_RUN_INTO = auto()
    """The copy's tab judges, unless this tab takes the copy over by that touch."""
    WAS_SHOT = auto()


def part_in(span: float, arbiter: pymunk.Arbiter, own: Entity | None, copy: Entity | None) -> Part:
    """As the contact begins. The two bodies are in the arbiter's order, whichever is the copy."""
    if not (own and copy) or own.mine == copy.mine:
        return Part.STRUCK
    (ours, theirs), toward = [body.velocity for body in arbiter.bodies], arbiter.normal
    if copy.mine:
        own, copy, ours, theirs, toward = copy, own, theirs, ours, -toward
    if copy.track.coasted and copy.track.last and copy.track.last.buffer.is_starved:
        return Part.STRUCK  # A tab that has fallen silent judges nothing.
    flying = span * _FLYING_VIEWS_PER_SECOND
    shooting = ours.length > flying and _is_projectile(own)
    if theirs.length > flying and _is_projectile(copy):
        outdone = not shooting or theirs.length > ours.length * _CLEARLY
        return Part.WAS_SHOT if outdone else Part.STRUCK
    run_into = -theirs.dot(toward) > max(flying, ours.dot(toward) * _CLEARLY)
    return Part.WAS_RUN_INTO if run_into and not shooting else Part.STRUCK


def _is_projectile(entity: Entity) -> bool:
    """Whether, if it flies, a player has sent it: by spawning it, or as no touch can take it."""
    if entity.player:
        return False
    fired = entity.epoch == 1 and ids.spawner(entity.number) == entity.owner and not entity.by_rule
    return fired or (entity.is_dynamic and entity.terms.policy not in ("touch", "shared"))


def is_witness(bodies: list[Entity]) -> bool:
    """What runs into a body of this tab's that is lying still is its own tab's to report."""
    own = [entity for entity in bodies if entity.mine]
    moving = any(not entity.mine and not entity.track.rest for entity in bodies)
    return bool(own) and not (moving and all(entity.sent.resting for entity in own))


def rank(entity: Entity) -> tuple[bool, bool, int]:
    """A spawned body before an avatar, and that before set-up's: so a shot is its shooter's."""
    return bool(ids.spawner(entity.number)), not entity.player, entity.number
