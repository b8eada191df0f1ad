"""Keeping each body's viewers up to date, and telling those who gain or lose sight of it.

Until a room has its first rule or list, none of this runs and everyone sees everything.
Call `refresh` after a change and before telling anyone of it, so that it reaches no one who has
just lost sight.
"""

from collections.abc import Iterable
from math import cos, dist, sin

from jostle._protocol import ids
from jostle._protocol import messages as m
from jostle._protocol.records import motion_of
from jostle_relay._core.model.room import Interest, Room
from jostle_relay._core.model.state import Body, Member

from . import policy


def switch_on(room: Room) -> None:
    if not room.interest.restricted:
        room.interest.restricted = True
        for body in room.bodies.values():
            body.viewers = dict(room.members)
            for member in room.members.values():
                member.sees[body] = None
        refresh_all(room)


def switch_off(room: Room) -> None:
    """A round starts with the level's rules alone."""
    old = room.interest
    room.interest = Interest(room.level.rules, old.custom_rules, reconsider=old.reconsider)
    for member in room.members.values():
        member.sees = {}


def refresh_all(room: Room, members: Iterable[Member] | None = None) -> None:
    if room.interest.restricted:
        roots = [body for body in room.bodies.values() if not body.attachment]
        for root in roots:
            _locate(room, root)
        chosen = list(room.members.values() if members is None else members)
        for root in roots:
            _judge(room, root, chosen)


def refresh_custom(room: Room) -> None:
    """Something has changed that only custom rules can read."""
    if room.interest.restricted:
        for body in room.bodies.values():
            rules = policy.rules_for(room, body)
            if rules and any(rule.kind == "custom" for rule in rules.rules):
                _judge(room, body, room.members.values())


def refresh(room: Room, body: Body) -> None:
    """Anything about a body may have changed."""
    if room.interest.restricted:
        _locate(room, body)
        _judge(room, body, room.members.values())
        _look_from(room, body.family())


def moved(room: Room, bodies: list[Body]) -> None:
    """Only positions have changed, so only those near a limit need judging."""
    for body in bodies:
        _locate(room, body)
    lookouts = [(member, policy.eyes(room, member)) for member in room.members.values()]
    for root in bodies:
        for body in root.family() if root.children else (root,):
            if body in room.interest.position_judged:
                _judge(room, body, room.members.values())
            elif body.reach:
                _judge(room, body, [who for who, eyes in lookouts if _crossed(body, who, eyes)])
    _look_from(room, [body for root in bodies for body in root.family()])


def look(room: Room, member: Member) -> None:
    """A player's eyes have moved."""
    eyes = policy.eyes(room, member)
    nearby = {body: None for eye in eyes for body in room.interest.grid.around(*eye)} | member.sees
    changed = [body for body in nearby if body.reach and _crossed(body, member, eyes)]
    for body in [*changed, *room.interest.position_judged]:
        _judge(room, body, (member,))


def _look_from(room: Room, bodies: list[Body]) -> None:
    players = {ids.spawner(body.number): None for body in bodies if body.is_avatar}
    players |= {body.owner: None for body in bodies if body in room.interest.viewpoints}
    for id in players:
        if member := room.members.get(id):
            look(room, member)


def _crossed(body: Body, member: Member, eyes: list[tuple[float, float]]) -> bool:
    """Whether distance alone would now give the other answer."""
    if not (body.reach and body.position):
        return False
    seen = member.id in body.viewers
    limit = body.reach[seen]
    for eye in eyes:
        if dist(eye, body.position) <= limit:
            return not seen
    return seen


def _locate(room: Room, root: Body) -> None:
    for body in root.family():
        if body.attachment and (parent := room.parent(body)):
            (turn, x, y), c, s = body.attachment.offset, cos(parent.angle), sin(parent.angle)
            at = parent.position
            body.angle = parent.angle + turn
            body.position = at and (at[0] + c * x - s * y, at[1] + s * x + c * y)
        elif body.record:
            body.angle, x, y = motion_of(body.record, body.delta, room.level.quantum)[:3]
            body.position = (x, y)
        rules = policy.rules_for(room, body)
        body.reach = policy.reach(rules)
        if body.reach and body.position:
            room.interest.grid.put(body, *body.position, body.reach[1])
        else:
            room.interest.grid.discard(body)
        customs = (
            [room.interest.custom_rules.get(rule.name) for rule in rules.rules] if rules else []
        )
        if any(custom and custom.reads_positions for custom in customs):
            room.interest.position_judged[body] = None
        else:
            room.interest.position_judged.pop(body, None)


def _judge(room: Room, root: Body, members: Iterable[Member]) -> None:
    for member in members:
        lost, changed = [], False
        for body in root.family():
            seen = policy.may_see(room, member, body)
            if seen == (member.id in body.viewers):
                continue
            room.interest.unsettled[body], changed = None, True
            if seen:
                body.viewers[member.id], member.sees[body] = member, None
                room.show(body, member)
            else:
                del body.viewers[member.id], member.sees[body]
                lost.append(body)
        for body in reversed(lost):
            member.send(m.Gone(body.number, hidden=True))
        if changed and room.level.computers:
            _judge(room, root, [each for each in room.computers if each.host is member])


def forget_body(room: Room, body: Body) -> None:
    room.interest.grid.discard(body)
    room.interest.position_judged.pop(body, None)
    if room.interest.restricted:
        room.interest.unsettled[body] = None
    for member in body.viewers.values():
        del member.sees[body]
    body.viewers = {}
    if body in room.interest.viewpoints:
        del room.interest.viewpoints[body]
        if room.interest.restricted and (owner := room.members.get(body.owner)):
            look(room, owner)


def forget_member(member: Member) -> None:
    for body in member.sees:
        del body.viewers[member.id]
    member.sees = {}
