"""Which rule handles which message from a member."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from jostle._protocol import actions as a
from jostle._protocol import messages as m
from jostle._protocol.schema import MalformedError

from . import (
    bodies,
    dice,
    members,
    platforms,
    rationing,
    referee,
    rounds,
    secrecy,
    sight,
    snapshots,
    tokens,
    vetting,
)
from .deed import Deed
from .link import RefusalError
from .state import Member, Room

_EFFECTS: dict[type, Callable[[Deed, Any], None]] = {
    a.Spawn: bodies.spawn,
    a.Despawn: bodies.despawn,
    a.Place: bodies.place,
    a.SetData: bodies.set_data,
    a.Attach: bodies.attach,
    a.Emit: bodies.emit,
    a.Release: lambda deed, release: tokens.release(deed.room, deed.member, release),
    a.Answer: lambda deed, answer: tokens.answer(deed.room, deed.member, answer),
    a.Call: referee.call,
    a.Reset: rounds.reset,
    a.Order: platforms.order,
    a.Roll: dice.roll,
    a.Rename: members.rename,
    a.SetProperties: members.set_properties,
    a.Configure: members.configure,
    a.Remove: members.remove,
    a.SetRules: secrecy.set_rules,
    a.SetListed: secrecy.set_listed,
    a.SetViewpoint: secrecy.set_viewpoint,
    a.ChangeDefault: secrecy.change_default,
    a.Reconsider: secrecy.reconsider,
}
_ANY_ROUND = (a.Rename, a.SetProperties, a.Configure, a.Remove)


def handle(room: Room, member: Member, message: m.Upward) -> None:
    match message:
        case m.Snapshot():
            snapshots.receive(room, member, message)
        case m.Ping():
            members.ping(room, member, message)
        case m.Claim():
            tokens.claim(room, member, message)
        case m.Do():
            _do(room, member, message)
        case m.Leave():
            members.leave(room, member)
        case m.Hello():
            raise MalformedError("a second hello")
    if room.unsettled:
        tokens.settle(room)


def _do(room: Room, member: Member, do: m.Do) -> None:
    if do.serial <= member.done:
        return
    member.done = do.serial
    action, tick = do.action, min(do.tick, room.tick)
    if do.round != room.round and not isinstance(action, _ANY_ROUND):
        return
    if isinstance(action, a.Commit):
        _commit(room, member, tick, action)
    else:
        _EFFECTS[type(action)](Deed(room, member, tick, member.id), action)


def _commit(room: Room, member: Member, tick: int, commit: a.Commit) -> None:
    if pending := referee.awaited(room, member, commit):
        if refused := vetting.objection(room, commit):
            referee.overrule(room, member, pending, refused)
        elif room.spoiled:
            pending.running = False
        elif commit.refusal is not None:
            referee.reject(room, pending, commit.refusal)
        else:
            referee.accept(room, pending, commit.state)
            _carry_out(Deed(room, member, tick, pending.sender, by_rule=True), commit.effects)
    referee.dispatch(room)


def _carry_out(deed: Deed, asked: tuple[a.Effect, ...]) -> None:
    """What a rule spawns is shown to nobody until it has said who may see it."""
    # A referee that removes itself must first finish what needs it to be a member.
    effects = sorted(asked, key=lambda effect: isinstance(effect, a.Remove))
    spawned = {each.record.body: each for each in effects if isinstance(each, a.Spawn)}
    secretive = deed.room.restricted or any(spawn.terms.rules for spawn in spawned.values())
    hiding = (a.SetRules, a.SetListed, *[a.Attach] * secretive)
    last = max((n + 1 for n, each in enumerate(effects) if isinstance(each, hiding)), default=0)
    veiled: list[a.Effect] = []
    waiting: list[a.Effect] = []
    for effect in effects[:last]:
        # An event about a body that nobody sees yet would reach nobody.
        early = isinstance(effect, a.Emit) and effect.about in spawned
        (waiting if early else veiled).append(effect)
    try:
        _apply(replace(deed, veiled=True), veiled)
    finally:
        _unveil(deed.room, veiled)
    _apply(deed, waiting + effects[last:])


def _apply(deed: Deed, effects: list[a.Effect]) -> None:
    for effect in effects:
        try:
            _EFFECTS[type(effect)](deed, effect)
        except RefusalError as error:
            deed.member.send(error.refused)


def _unveil(room: Room, effects: list[a.Effect]) -> None:
    numbers = [effect.record.body for effect in effects if isinstance(effect, a.Spawn)]
    spawned = [room.bodies[number] for number in numbers if number in room.bodies]
    for body in spawned:
        body.veiled = False
    for body in spawned:
        sight.refresh(room, body)
    if spawned:
        tokens.settle(room)


def housekeep(room: Room) -> None:
    members.watch(room)
    if room.reconsider:
        room.reconsider = False
        sight.refresh_custom(room)
    tokens.settle(room)
    if room.rations:
        rationing.serve(room)
    if room.requests:
        tokens.expire_requests(room)
    referee.dispatch(room)
