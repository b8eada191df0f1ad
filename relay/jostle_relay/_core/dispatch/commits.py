"""A referee's commits. The room takes all the effects of a rule, or none."""

from dataclasses import replace

from jostle._protocol import actions as a
from jostle._protocol import changes as c
from jostle._protocol import messages as m
from jostle._protocol import patches
from jostle._protocol.records import check_motion
from jostle._protocol.schema import MalformedError
from jostle_relay._core import authority
from jostle_relay._core.interest import actions, observers, policy
from jostle_relay._core.model.context import Context, check_size
from jostle_relay._core.model.errors import RefusalError
from jostle_relay._core.model.room import PendingCall, Room
from jostle_relay._core.rooms import bodies, changes, members, pacing, referee, rounds

from . import effects, quota


def receive(context: Context, serial: int, commit: a.Commit) -> None:
    room, member, taken = context.room, context.member, False
    if pending := referee.awaited(room, member, commit):
        context = replace(context, caller=pending.sender)
        try:
            _vet(room, pending.sender, commit)
            # In a spoiled epoch, a patch builds on a state that the room never took.
            state = None if room.referee.spoiled else _new_state(room, commit)
        except RefusalError as error:
            referee.overrule(room, member, pending, error.refused)
        except MalformedError as error:
            refused = m.Refused("malformed", f"The room cannot take what a rule did: {error}.")
            referee.overrule(room, member, pending, refused)
        else:
            taken = _settle(context, pending, commit, state)
    if not taken:
        effects.undo(context, commit.effects)
    if commit.effects:
        changes.tell(context)
        changes.answer(context, serial)
    referee.dispatch(room)


def _new_state(room: Room, commit: a.Commit) -> bytes | None:
    if commit.patch is None:
        return commit.state
    if room.referee.state is None:
        if commit.state is None:
            raise MalformedError("a round's first state must come whole")
        return commit.state
    return patches.apply(room.referee.state, commit.patch, a.MAX_STATE_BYTES)


def _settle(context: Context, pending: PendingCall, commit: a.Commit, state: bytes | None) -> bool:
    """Returns whether the room has taken it."""
    room = context.room
    if room.referee.spoiled:
        pending.running = False
        return False
    if commit.refusal is not None:
        referee.reject(room, pending, commit.refusal)
        return False
    referee.accept(room, pending)
    if state is not None:
        referee.publish(room, context.member, state, commit.patch)
    _carry_out(context, commit.effects)
    return True


def _carry_out(context: Context, asked: tuple[a.Effect, ...]) -> None:
    """What a rule spawns is shown to nobody until it has said who may see it."""
    # A referee that removes itself must first finish what needs it to be a member.
    ordered = sorted(asked, key=lambda effect: isinstance(effect, a.Remove))
    spawned = {each.record.body: each for each in ordered if isinstance(each, a.Spawn)}
    secretive = context.room.interest.restricted or any(
        spawn.terms.rules for spawn in spawned.values()
    )

    def hides(effect: a.Effect) -> bool:
        attaches = isinstance(effect, c.Set) and effect.key == c.PARENT
        return isinstance(effect, a.SetRules | a.SetListed) or (attaches and secretive)

    last = max((n + 1 for n, each in enumerate(ordered) if hides(each)), default=0)
    veiled: list[a.Effect] = []
    waiting: list[a.Effect] = []
    for effect in ordered[:last]:
        # An event about a body that nobody sees yet would reach nobody.
        early = isinstance(effect, a.Emit) and effect.about in spawned
        (waiting if early else veiled).append(effect)
    try:
        effects.apply_all(replace(context, veiled=True), veiled)
        changes.tell(context)
    finally:
        _unveil(context.room, veiled)
    effects.apply_all(context, waiting + ordered[last:])
    for number in spawned:
        if not context.room.seen_by(context.member, number):
            context.member.send(m.Gone(number, hidden=True))


def _unveil(room: Room, effects: list[a.Effect]) -> None:
    numbers = [effect.record.body for effect in effects if isinstance(effect, a.Spawn)]
    spawned = [room.bodies[number] for number in numbers if number in room.bodies]
    for body in spawned:
        body.veiled = False
    for body in spawned:
        observers.refresh(room, body)
    if spawned:
        authority.settle(room)


def _vet(room: Room, caller: int, commit: a.Commit) -> None:
    """Raises unless the room can take all of it."""
    effects = commit.effects
    check_size(commit.state or b"", a.MAX_STATE_BYTES, "The room's state")
    pacing.check(room, commit)
    quota.check(room, effects)
    _check_counts(room, caller, effects)
    _check_motion(effects)
    _check_sizes(room, effects)
    _check_rules(room, effects)


def _check_counts(room: Room, caller: int, effects: tuple[a.Effect, ...]) -> None:
    """The call that is being settled makes way for one more."""
    count, extra_calls = room.body_count, -1
    present: dict[int, bool] = {}
    for effect in effects:
        match effect:
            case a.Reset():
                rounds.check_reset(room, effect)
                count = len((effect.layout or room.level).bodies) + len(room.members)
                extra_calls = len(room.level.periodic) - len(room.referee.calls)
            case a.Despawn(body) if present.get(body, body in room.bodies):
                count -= len(room.bodies[body].members) if body in room.bodies else 1
                present[body] = False
            case a.Spawn():
                count += len(effect.parts)
                bodies.check_space(room, count)
                count, present[effect.record.body] = count + 1, True
            case a.Call():
                referee.check_space(room, caller, extra_calls)
                extra_calls += 1


def _check_motion(effects: tuple[a.Effect, ...]) -> None:
    for effect in effects:
        if isinstance(effect, a.Spawn):
            bodies.check_records(effect)
        elif isinstance(effect, a.Place):
            check_motion(effect.motion)


def _check_sizes(room: Room, effects: tuple[a.Effect, ...]) -> None:
    properties: dict[int, bytes] = {}
    new: set[tuple[c.Ref, str]] = set()
    for effect in effects:
        for change in effect.changes if isinstance(effect, a.Spawn) else (effect,):
            if isinstance(change, c.Set):
                changes.check(change)
                if change.key not in room.ledger.things.get(change.ref, ()):
                    new.add((change.ref, change.key))
        if isinstance(effect, a.SetProperties) and (member := room.members.get(effect.player)):
            old = properties.get(member.id, member.properties)
            properties[member.id] = members.merged_properties(old, effect)
    joints = {ref for ref, _ in new if ref[0] == c.JOINT and ref not in room.ledger.things}
    removed = {e.ref for e in effects if isinstance(e, c.Set) and not (e.key or e.value)}
    freed = sum(ref[0] == c.JOINT and c.is_added(ref) for ref in removed)
    room.ledger.check_space(room.limits, len(new), len(joints) - freed)


def _check_rules(room: Room, effects: tuple[a.Effect, ...]) -> None:
    default = room.interest.default_rules
    for effect in effects:
        match effect:
            case a.Reset():
                default = room.level.rules
            case a.Spawn():
                policy.check(room, effect.terms.rules)
            case a.SetRules():
                policy.check(room, effect.rules)
            case a.ChangeDefault():
                policy.check(room, default := actions.changed(default, effect))
