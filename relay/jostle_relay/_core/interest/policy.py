"""Whether one player may see one body."""

from functools import lru_cache
from math import dist

from jostle._protocol import ids
from jostle._protocol.level import MAX_RULES, RuleRef, Rules
from jostle._protocol.schema import MalformedError
from jostle_relay._core.model.errors import RefusalError
from jostle_relay._core.model.room import Room
from jostle_relay._core.model.state import Body, Member

from .views import Target, Viewer

_COMPLEXITY = {"always": 0, "nobody": 0, "distance": 100}


def check(room: Room, rules: Rules | None) -> None:
    for rule in rules.rules if rules else ():
        if len(rule.numbers) != 2 * (rule.kind == "distance") or min(rule.numbers, default=0) < 0:
            raise MalformedError("a visibility rule has the wrong numbers")
        if rule.kind == "custom" and rule.name not in room.interest.custom_rules:
            raise RefusalError(
                "unknown_rule",
                f"The relay has no visibility rule named {rule.name[:100]!r}. Start it with "
                "--rules FILE, or in a test pass Sim(rules=).",
            )
    if rules and len(rules.rules) > MAX_RULES:
        raise RefusalError("too_large", f"A rule set holds at most {MAX_RULES} rules.")


def rules_for(room: Room, body: Body) -> Rules | None:
    """Its own set, else that of the nearest ancestor with one if it spreads, else the default."""
    holder: Body | None = body
    while holder and holder.rules is None:
        holder = room.parent(holder)
    if holder and holder.rules and (holder is body or holder.rules.children_inherit):
        return holder.rules
    return room.interest.default_rules


@lru_cache(maxsize=256)
def reach(rules: Rules | None) -> tuple[float, float] | None:
    """Within what distance a body appears, and beyond what distance it goes."""
    limits = [rule.numbers for rule in rules.rules if rule.kind == "distance"] if rules else []
    return (max(near for near, _ in limits), max(map(sum, limits))) if limits else None


def eyes(room: Room, member: Member) -> list[tuple[float, float]]:
    bodies = [room.bodies.get(ids.avatar(member.id))]
    bodies += [body for body in room.interest.viewpoints if body.owner == member.id]
    return [body.position for body in bodies if body and body.position]


def may_see(room: Room, member: Member, body: Body) -> bool:
    """The first line that matches decides. The parent's answer must be up to date."""
    parent = room.parent(body)
    if body.veiled or (parent and member.id not in parent.viewers):
        return False
    # An owner who only touched or inherited it is judged like anyone else.
    own = member.id in (body.keeper, body.home) or (body.held and member.id == body.owner)
    if member.computer and not own and not _host_may_know(member, body):
        return False
    if member.id in body.whitelist:
        return True
    if member.id in body.blacklist:
        return False
    if (rules := rules_for(room, body)) is None:
        return True
    if own:
        return True
    for rule in sorted(rules.rules, key=lambda rule: _complexity(room, rule)):
        if (answer := _ask(room, member, body, rule)) is not False:
            return bool(answer)
    return False


def _host_may_know(computer: Member, body: Body) -> bool:
    """What a computer player is sent reaches the tab that runs it."""
    host = computer.host
    return host is not None and (host.neutral or host.id in body.viewers)


def _complexity(room: Room, rule: RuleRef) -> float:
    custom = room.interest.custom_rules.get(rule.name)
    return (custom.complexity or 0) if custom else _COMPLEXITY.get(rule.kind, 0)


def _ask(room: Room, member: Member, body: Body, rule: RuleRef) -> bool | None:
    """None if the rule failed, which hides the body whatever later rules would say."""
    if rule.kind == "distance":
        limit = sum(rule.numbers) if member.id in body.viewers else rule.numbers[0]
        where = body.position
        return where is not None and any(dist(eye, where) <= limit for eye in eyes(room, member))
    if rule.kind == "custom":
        custom = room.interest.custom_rules.get(rule.name)
        return custom.ask(Viewer(room, member), Target(room, body)) if custom else None
    return rule.kind == "always"
