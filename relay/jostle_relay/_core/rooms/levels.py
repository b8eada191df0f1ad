"""Checking the level that a tab brings, alone and against the room's."""

from dataclasses import replace
from itertools import pairwise

from jostle._protocol.level import SEND_RATES, Level, Route
from jostle._protocol.records import MAX_MAGNITUDE, STEP, check_motion
from jostle._protocol.schema import MalformedError
from jostle_relay._core.model.errors import RefusalError
from jostle_relay._core.model.limits import Limits

_MAX_PERIODIC = 64
_BINDING = ("quantum", "avatars", "rules")


def check(level: Level, limits: Limits) -> None:
    if len(level.bodies) > limits.bodies_per_room:
        message = f"The game shares more than this relay's {limits.bodies_per_room} bodies."
        raise RefusalError("too_many_bodies", message, fatal=True)
    if not 0 < level.quantum < MAX_MAGNITUDE or level.seats < 1 or level.bandwidth < 1:
        raise MalformedError("the level's size, seats or bandwidth are out of range")
    if level.send_rate not in SEND_RATES:
        raise MalformedError("the level's send rate is not one of the choices")
    if len(level.periodic) > _MAX_PERIODIC or any(period < STEP for _, period in level.periodic):
        raise MalformedError("periodic rules are too many or too frequent")
    for listing in level.bodies:
        check_motion(listing.motion)
        if listing.route and not _is_possible(listing.route):
            raise MalformedError("a platform's route cannot be travelled")


def _is_possible(route: Route) -> bool:
    gaps = [far - near for near, far in pairwise(route.stops)]
    positive = min([route.max_speed, route.acceleration, *gaps]) > 1e-9
    return positive and len(route.stops) >= 2 and (route.pause or 0) >= 0


def difference(ours: Level, theirs: Level) -> str:
    """What keeps one from standing for the other, in the author's terms, or "".

    Starting places may differ, as the room's are used. So may settings that no body depends on.
    """
    for here, there in zip(ours.bodies, theirs.bodies, strict=False):
        if here.name != there.name:
            return f"it shares {there.name!r} where the room has {here.name!r}"
        if replace(there, motion=here.motion, supports=here.supports) != here:
            return f"the shapes or settings of {here.name!r} differ"
    if len(ours.bodies) != len(theirs.bodies):
        return f"it shares {len(theirs.bodies)} bodies and the room has {len(ours.bodies)}"
    if ours.scenery != theirs.scenery:
        return "its static shapes differ"
    alike = all(getattr(ours, name) == getattr(theirs, name) for name in _BINDING)
    return "" if alike else "its Game settings differ"


def carries_on(old: Level, new: Level) -> bool:
    """Whether a room of the old level can go on in the new, which may have more bodies after."""
    return not difference(old, replace(new, bodies=new.bodies[: len(old.bodies)]))


def same_settings(ours: Level, theirs: Level) -> bool:
    return replace(theirs, bodies=ours.bodies) == ours
