"""The actions that change who may see what."""

from dataclasses import replace

from jostle._protocol import actions as a
from jostle._protocol.level import Rules
from jostle._protocol.records import BLOCK

from . import decision, sight
from .deed import Deed
from .link import RefusalError
from .state import Body


def _is_referee(deed: Deed) -> bool:
    return deed.by_rule or deed.member.id == deed.room.referee.player


def _body(deed: Deed, number: int) -> Body | None:
    body = deed.body(number)
    if body and body.owner != deed.member.id and not _is_referee(deed):
        raise RefusalError("not_owner", "Only a body's owner or the referee says who may see it.")
    return body


def set_rules(deed: Deed, change: a.SetRules) -> None:
    decision.check(deed.room, change.rules)
    if body := _body(deed, change.body):
        sight.switch_on(deed.room)
        body.rules = change.rules
        sight.refresh(deed.room, body)


def set_listed(deed: Deed, change: a.SetListed) -> None:
    room = deed.room
    if not (body := _body(deed, change.body)) or not 0 < change.player <= room.last_player:
        return
    if change.black and body.number == change.player * BLOCK:
        raise RefusalError("avatar", "A player cannot be blacklisted from their own avatar.")
    sight.switch_on(room)
    players = body.blacklist if change.black else body.whitelist
    players = players | {change.player} if change.listed else players - {change.player}
    if change.black:
        body.blacklist = players
    else:
        body.whitelist = players
    sight.refresh(room, body)


def set_viewpoint(deed: Deed, change: a.SetViewpoint) -> None:
    room = deed.room
    if (body := _body(deed, change.body)) and not body.is_avatar:
        room.viewpoints.pop(body, None)
        if change.on:
            room.viewpoints[body] = None
        if owner := room.members.get(body.owner):
            sight.refresh_all(room, [owner])


def change_default(deed: Deed, change: a.ChangeDefault) -> None:
    room = deed.room
    if not _is_referee(deed):
        raise RefusalError("not_referee", "Only the referee changes the default visibility.")
    if new := changed(room.default_rules, change):
        decision.check(room, new)
        sight.switch_on(room)
        room.default_rules = new
        sight.refresh_all(room)


def changed(default: Rules | None, change: a.ChangeDefault) -> Rules | None:
    if default is None and not change.add:
        return None
    old = default or Rules(())
    others = tuple(rule for rule in old.rules if rule != change.rule)
    return replace(old, rules=(*others, change.rule) if change.add else others)


def reconsider(deed: Deed, _: a.Reconsider) -> None:
    deed.room.reconsider = True
