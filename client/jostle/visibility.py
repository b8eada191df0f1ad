"""Rules for who is told about a body. The relay evaluates them."""

from dataclasses import dataclass

from ._protocol.level import Rules


@dataclass(frozen=True)
class RuleSet:
    """A set of visibility rules."""

    def _describe(self) -> Rules:
        return Rules(())
