"""A game's requests about who may see what."""

from typing import TYPE_CHECKING

from jostle import visibility
from jostle._protocol import actions as a
from jostle._protocol.records import BLOCK
from jostle.errors import UsageError

from . import checks

if TYPE_CHECKING:
    from .world import World


def set_rules(world: "World", name: str, rules: visibility.RuleSet | None) -> None:
    world.deeds.do(a.SetRules(_number(world, name), visibility._describe_set(rules)))


def set_listed(world: "World", name: str, player: int, black: bool, listed: bool) -> None:
    player, number = checks.player_id(player), _number(world, name)
    if black and listed and number == player * BLOCK:
        raise UsageError("A player cannot be blacklisted from their own avatar.")
    world.deeds.do(a.SetListed(number, player, black, bool(listed)))


def set_viewpoint(world: "World", name: str, on: bool) -> None:
    world.deeds.do(a.SetViewpoint(_number(world, name), bool(on)))


def change_default(world: "World", rule: visibility.Rule, add: bool) -> None:
    if world.deeds.allowed() and not _is_referee(world):
        raise UsageError("Only the referee changes the default visibility. Do it in a rule.")
    world.deeds.do(a.ChangeDefault(visibility._describe(rule), add))


def _is_referee(world: "World") -> bool:
    return world.client.rules.referee.player == world.me


def _number(world: "World", name: str) -> int:
    if not world.deeds.allowed():
        return -1
    if not _is_referee(world) and not world.registry.find(name).mine:
        raise UsageError(
            f"Only the owner of {name!r} or the referee says who may see it. Do it in a rule."
        )
    return world.deeds.number(name, unseen=_is_referee(world))
