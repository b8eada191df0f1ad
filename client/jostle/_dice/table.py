"""The rolls of one round, in one tab."""

from typing import TYPE_CHECKING

from jostle._protocol import actions
from jostle._protocol import messages as m
from jostle.dice import Roll

if TYPE_CHECKING:
    from jostle._client.world import World


class Table:
    def __init__(self, world: "World") -> None:
        self.world = world
        self.rolls: list[Roll] = []

    def roll(self, count: int) -> None:
        self.world.deeds.do(actions.Roll(count))

    def synchronise(self, rolls: tuple[m.Rolled, ...]) -> None:
        """Take the relay's latest rolls from a Welcome."""
        self.rolls = [Roll(rolled.values) for rolled in rolls]

    def rolled(self, rolled: m.Rolled) -> None:
        self.rolls.append(Roll(rolled.values))

    def step(self) -> None:
        """Called once at the end of each step."""
