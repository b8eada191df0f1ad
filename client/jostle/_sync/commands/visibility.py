"""A game's requests about who may see what."""

from jostle import visibility
from jostle._authoring import checks
from jostle._protocol import actions as a
from jostle._protocol import ids
from jostle.errors import UsageError

from .acting import Acting, Named
from .referee import Referee


class VisibilityCommands:
    def __init__(self, acting: Acting, referee: Referee) -> None:
        self._acting = acting
        self._referee = referee

    def set_rules(self, name: Named, rules: visibility.RuleSet | None) -> None:
        self._acting.do(a.SetRules(self._number(name), visibility._describe_set(rules)))

    def set_listed(self, name: Named, player: int, black: bool, listed: bool) -> None:
        player, number = checks.player_id(player), self._number(name)
        if black and listed and number == ids.avatar(player):
            raise UsageError("A player cannot be blacklisted from their own avatar.")
        self._acting.do(a.SetListed(number, player, black, bool(listed)))

    def set_viewpoint(self, name: Named, on: bool) -> None:
        self._acting.do(a.SetViewpoint(self._number(name), bool(on)))

    def change_default(self, rule: visibility.Rule, add: bool) -> None:
        if self._acting.context(may_wait=True) and not self._referee.is_here:
            raise UsageError("Only the referee changes the default visibility. Do it in a rule.")
        self._acting.do(a.ChangeDefault(visibility._describe(rule), add))

    def _number(self, name: Named) -> int:
        if not self._acting.context(may_wait=True):
            return -1
        if not self._referee.is_here and not self._acting.find(name).mine:
            raise UsageError(
                f"Only the owner of {name!r} or the referee says who may see it. Do it in a rule."
            )
        return self._acting.number(name, unseen=self._referee.is_here)
