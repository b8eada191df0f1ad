"""The room's recent lines of chat, and whom this player has muted."""

from collections import deque
from collections.abc import Iterable

from jostle._protocol import actions as a
from jostle._protocol import messages as m

from .session import Session

# More than the relay keeps. Raising it lets a player scroll further back.
_LINES_KEPT = 100


class Chat:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._lines: deque[m.Said] = deque(maxlen=_LINES_KEPT)
        self._muted: set[int] = set()
        self.lines: list[m.Said] = []
        """Oldest first, without the muted players'. Each change makes a new list."""
        self.refusals = 0
        """How many of this tab's lines the relay has refused."""

    def say(self, text: str) -> None:
        # One character too many is enough for the relay to refuse it, and say why.
        self._session.do(a.Say(text[: a.MAX_LINE_CHARACTERS + 1]))

    def mute(self, player: int, muted: bool) -> None:
        (self._muted.add if muted else self._muted.discard)(player)
        self.heard(())

    def heard(self, lines: Iterable[m.Said]) -> None:
        """A Welcome repeats lines that this tab has already."""
        newest = self._lines[-1].number if self._lines else 0
        self._lines.extend(line for line in lines if line.number > newest)
        self.lines = [line for line in self._lines if line.player not in self._muted]

    def rewind(self, kept: Iterable[m.Said]) -> None:
        """The lines that a restarted relay has lost are about to be said again."""
        newest = max((line.number for line in kept), default=0)
        while self._lines and self._lines[-1].number > newest:
            self._lines.pop()

    def forget(self) -> None:
        """In another room, the numbers of lines and of players start again."""
        self._lines.clear()
        self._muted.clear()
