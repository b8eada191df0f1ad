"""Whether the room can take every effect of a rule, so that it takes all of them or none."""

from jostle._protocol import actions as a
from jostle._protocol import messages as m

from . import decision, secrecy, weight
from .deed import check_size, merged
from .link import RefusalError
from .state import Room


def objection(room: Room, commit: a.Commit) -> m.Refused | None:
    effects = commit.effects
    try:
        check_size(commit.state or b"", a.MAX_STATE_BYTES, "The room's state")
        weight.check(room, effects)
        _check_counts(room, effects)
        _check_sizes(room, effects)
        _check_rules(room, effects)
    except RefusalError as error:
        return error.refused
    return None


def _check_counts(room: Room, effects: tuple[a.Effect, ...]) -> None:
    """The call that is being settled makes way for one more."""
    limits, bodies, calls = room.limits, len(room.bodies), len(room.calls) - 1
    present: dict[int, bool] = {}
    for effect in effects:
        match effect:
            case a.Reset():
                bodies, calls = len(room.level.bodies) + len(room.members), len(room.level.periodic)
            case a.Despawn(body) if present.get(body, body in room.bodies):
                bodies, present[body] = bodies - 1, False
            case a.Spawn() if bodies >= limits.bodies_per_room:
                text = f"A room holds at most {limits.bodies_per_room} bodies."
                raise RefusalError("too_many_bodies", text)
            case a.Spawn():
                bodies, present[effect.record.body] = bodies + 1, True
            case a.Call() if calls >= limits.calls_per_room:
                raise RefusalError("too_many_calls", "Too many calls are waiting for the referee.")
            case a.Call():
                calls += 1


def _check_sizes(room: Room, effects: tuple[a.Effect, ...]) -> None:
    data: dict[int, bytes] = {}
    properties: dict[int, bytes] = {}
    for effect in effects:
        if isinstance(effect, a.SetData):
            body = room.bodies.get(effect.body)
            old = data.get(effect.body, body.data if body else b"")
            data[effect.body] = merged(old, effect.data, "A body's data")
        elif isinstance(effect, a.SetProperties) and (member := room.members.get(effect.player)):
            old = properties.get(member.id, member.properties)
            properties[member.id] = merged(old, effect.properties, "A player's properties")


def _check_rules(room: Room, effects: tuple[a.Effect, ...]) -> None:
    default = room.default_rules
    for effect in effects:
        match effect:
            case a.Reset():
                default = room.level.rules
            case a.Spawn():
                decision.check(room, effect.terms.rules)
            case a.SetRules():
                decision.check(room, effect.rules)
            case a.ChangeDefault():
                decision.check(room, default := secrecy.changed(default, effect))
