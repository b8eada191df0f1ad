"""Which function carries out which action, whether a tab or a rule asked for it."""

from collections.abc import Callable, Iterable
from typing import Any

from jostle._protocol import actions as a
from jostle._protocol.changes import Set
from jostle_relay._core import authority
from jostle_relay._core.interest import actions
from jostle_relay._core.model.context import Context
from jostle_relay._core.model.errors import RefusalError
from jostle_relay._core.rooms import (
    bodies,
    changes,
    dice,
    members,
    platforms,
    pushes,
    referee,
    rounds,
)

_HANDLERS: dict[type, Callable[[Context, Any], None]] = {
    a.Spawn: bodies.spawn,
    a.Despawn: bodies.despawn,
    a.Place: bodies.place,
    Set: changes.set_key,
    a.Push: pushes.push,
    a.Emit: bodies.emit,
    a.Release: lambda context, release: authority.release(context.room, context.member, release),
    a.Answer: lambda context, answer: authority.answer(context.room, context.member, answer),
    a.Call: referee.call,
    a.Reset: rounds.reset,
    a.Order: platforms.order,
    a.Roll: dice.roll,
    a.Rename: members.rename,
    a.SetProperties: members.set_properties,
    a.Configure: members.configure,
    a.Remove: members.remove,
    a.SetRules: actions.set_rules,
    a.SetListed: actions.set_listed,
    a.SetViewpoint: actions.set_viewpoint,
    a.ChangeDefault: actions.change_default,
    a.Reconsider: actions.reconsider,
}


def apply(context: Context, effect: a.Effect) -> None:
    if context.news and not isinstance(effect, Set | a.Push):
        changes.tell(context)
    _HANDLERS[type(effect)](context, effect)


def apply_all(context: Context, effects: Iterable[a.Effect]) -> None:
    """One that is refused does not stop the rest. Each kind of refusal is told once."""
    refusals = {}
    for effect in effects:
        try:
            apply(context, effect)
        except RefusalError as error:
            refusals[error.refused.code] = error.refused
    for refused in refusals.values():
        context.member.send(refused)


def undo(context: Context, effects: Iterable[a.Effect]) -> None:
    """Put right the bodies that a tab has changed for effects that the room does not take."""
    numbers: dict[int, None] = {}
    for effect in effects:
        match effect:
            case a.Spawn():
                numbers[effect.record.body] = None
            case a.Despawn(body) | a.Place(body):
                numbers[body] = None
            case a.Push(impulse) if impulse.player:
                numbers[impulse.body] = None
    for number in numbers:
        bodies.put_right(context, number)
