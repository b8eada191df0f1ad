"""The operator's visibility rules. Nothing that a client sends is ever run."""

import logging
import runpy
from collections.abc import Iterable
from os import PathLike, fspath
from typing import Any

log = logging.getLogger("jostle")

Source = str | PathLike[str] | Iterable[Any] | None


class RulesError(ValueError):
    """The rules cannot be loaded. The message says why."""


class CustomRule:
    def __init__(self, rule: Any) -> None:
        self._rule = rule() if isinstance(rule, type) else rule
        self.name = type(self._rule).__name__
        self.complexity = getattr(self._rule, "complexity", None)
        self.reads_positions = bool(getattr(self._rule, "reads_positions", True))
        self._logged = False
        if not isinstance(self.complexity, int | float) or not hasattr(self._rule, "can_see"):
            raise RulesError(
                f"{self.name} needs a number `complexity` and can_see(player, target)."
            )

    def ask(self, player: object, target: object) -> bool | None:
        """None if the rule raised."""
        try:
            return bool(self._rule.can_see(player, target))
        except Exception:
            if not self._logged:
                self._logged = True
                log.exception(
                    "The visibility rule %s raised, so what it judges is hidden", self.name
                )
            return None


def load(source: Source = None) -> dict[str, CustomRule]:
    """The example rule, and those of a file or of a list of classes or objects."""
    from jostle_relay.example_rules import SameTeam

    found = _classes_in(fspath(source)) if isinstance(source, str | PathLike) else source or ()
    return {rule.name: rule for rule in map(CustomRule, [SameTeam, *found])}


def _classes_in(path: str) -> list[type]:
    try:
        names = runpy.run_path(path, run_name="jostle_rules")
    except Exception as error:
        raise RulesError(f"Cannot load the rules in {path}: {error!r}") from error
    classes = [
        value
        for name, value in names.items()
        if isinstance(value, type) and hasattr(value, "can_see") and not name.startswith("_")
        if not getattr(value, "_is_protocol", False)
    ]
    if not classes:
        raise RulesError(f"{path} has no class with a can_see(player, target) method.")
    return classes
