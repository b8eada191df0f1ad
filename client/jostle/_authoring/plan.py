"""What a `@game.computer` function means its player to do, and the input that does it."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from jostle.errors import UsageError

from . import checks
from .input import Input


@dataclass(slots=True)
class Plan:
    """For one step. It starts with nothing held, and the pointer where it was."""

    pointer: tuple[float, float]
    axis: tuple[float, float] = (0, 0)
    aim: tuple[float, float] = (0, 0)
    pointer_down: bool = False
    keys: set[str] = field(default_factory=set)

    def carry_out(self, input: Input, up: int) -> None:
        """`up` is the sign of the game's y for a stick that is pushed up."""
        longer = max(1.0, *map(abs, self.axis))
        input.stick((self.axis[0] / longer, self.axis[1] / longer * up))
        input.aim((self.aim[0], self.aim[1] * up))
        keys = self.keys | {"MouseLeft"} if self.pointer_down else self.keys
        input.point(self.pointer, "MouseLeft" in keys)
        for code in set(input.hands.now.keys) - keys:
            input.key_up(code)
        for code in codes(keys):
            input.key_down(code)


def codes(keys: object) -> set[str]:
    if isinstance(keys, str) or not isinstance(keys, Iterable):
        raise UsageError(f'me.keys takes a set of keys, as in me.keys = {{"Space"}}, not {keys!r}.')
    return {checks.text(code, "Each of me.keys") for code in keys}
