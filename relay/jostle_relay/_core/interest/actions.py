"""The actions that change who may see what."""

from dataclasses import replace

from jostle._protocol import actions as a
from jostle._protocol import ids
from jostle._protocol.level import Rules
from jostle_relay._core.model.context import Context
from jostle_relay._core.model.errors import RefusalError
from jostle_relay._core.model.state import Body

from . import observers, policy


def _is_referee(context: Context) -> bool:
    return context.by_rule or context.member.id == context.room.referee.token.player


def _body(context: Context, number: int) -> Body | None:
    body = context.body(number)
    if body and not (context.room.counts_as_owner(context.member, body) or _is_referee(context)):
        raise RefusalError("not_owner", "Only a body's owner or the referee says who may see it.")
    return body


def set_rules(context: Context, change: a.SetRules) -> None:
    policy.check(context.room, change.rules)
    if body := _body(context, change.body):
        observers.switch_on(context.room)
        body.rules = change.rules
        observers.refresh(context.room, body)


def set_listed(context: Context, change: a.SetListed) -> None:
    room = context.room
    if (
        not (body := _body(context, change.body))
        or not 0 < change.player <= room.admission.last_player
    ):
        return
    if change.black and body.number == ids.avatar(change.player):
        raise RefusalError("avatar", "A player cannot be blacklisted from their own avatar.")
    observers.switch_on(room)
    players = body.blacklist if change.black else body.whitelist
    players = players | {change.player} if change.listed else players - {change.player}
    if change.black:
        body.blacklist = players
    else:
        body.whitelist = players
    observers.refresh(room, body)


def set_viewpoint(context: Context, change: a.SetViewpoint) -> None:
    room = context.room
    if (body := _body(context, change.body)) and not body.is_avatar:
        room.interest.viewpoints.pop(body, None)
        if change.on:
            room.interest.viewpoints[body] = None
        if owner := room.members.get(body.owner):
            observers.refresh_all(room, [owner])


def change_default(context: Context, change: a.ChangeDefault) -> None:
    room = context.room
    if not _is_referee(context):
        raise RefusalError("not_referee", "Only the referee changes the default visibility.")
    if new := changed(room.interest.default_rules, change):
        policy.check(room, new)
        observers.switch_on(room)
        room.interest.default_rules = new
        observers.refresh_all(room)


def changed(default: Rules | None, change: a.ChangeDefault) -> Rules | None:
    if default is None and not change.add:
        return None
    old = default or Rules(())
    others = tuple(rule for rule in old.rules if rule != change.rule)
    return replace(old, rules=(*others, change.rule) if change.add else others)


def reconsider(context: Context, _: a.Reconsider) -> None:
    context.room.interest.reconsider = True
