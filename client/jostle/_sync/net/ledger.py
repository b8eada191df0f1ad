"""What a tab keeps so that each action and each piece of mail counts once.

A relay that is killed comes back with its last checkpoint. So an action is kept until it has been
stored, and is sent again if the checkpoint lacks it. The mail that it caused then comes again too.
"""

from collections import deque
from dataclasses import replace
from math import inf

from jostle._protocol import messages as m
from jostle._protocol.actions import Action, Call, Commit, Emit

# As many actions as a relay takes in one burst, even if each is of the largest size.
BACKLOG = 2000
# How long after a restart the past may still be happening again. A relay waits less long.
_RECOVERY_SECONDS = 20.0
_LETTERS_KEPT = 1024

Letter = m.Event | m.Rejected | m.Broke


class Ledger:
    def __init__(self) -> None:
        self.serial = 0
        self.unacknowledged: deque[m.Do] = deque()
        self._unstored: deque[m.Do] = deque(maxlen=BACKLOG)
        self._early: list[m.Do] = []
        """Of a round that a restart has undone. They wait for it to begin again."""
        self._recovering_until = -inf

    def add(self, round: int, tick: int, action: Action) -> m.Do:
        self.serial += 1
        self.unacknowledged.append(do := m.Do(self.serial, round, tick, action))
        return do

    def acknowledge(self, done: int) -> None:
        self.serial = max(self.serial, done)
        while self.unacknowledged and self.unacknowledged[0].serial <= done:
            # A commit is void after a restart: its call is run afresh.
            if not isinstance((do := self.unacknowledged.popleft()).action, Commit):
                self._unstored.append(do)

    def stored(self, serial: int) -> None:
        self.acknowledge(serial)
        while self._unstored and self._unstored[0].serial <= serial:
            self._unstored.popleft()

    def forget(self) -> None:
        self.unacknowledged.clear()
        self._unstored.clear()
        self._early.clear()

    def rewind(self, welcome: m.Welcome, now: float) -> None:
        """The relay has restarted, and knows nothing past `welcome.done`."""
        self.stored(welcome.done)
        lost, round = [*self._unstored, *self.unacknowledged], welcome.identity.round
        self._unstored.clear()
        self.unacknowledged = deque(replace(do, again=True) for do in lost if do.round <= round)
        # That round's bodies will be built anew, so only what names none is still good.
        self._early += [d for d in lost if d.round > round and isinstance(d.action, Call | Emit)]
        self._recovering_until = now + _RECOVERY_SECONDS

    def due(self, round: int, now: float) -> list[m.Do]:
        """Takes up again what has waited for this round."""
        early = self._early if now < self._recovering_until else []
        self._early = [do for do in early if do.round > round]
        return [self.add(round, do.tick, do.action) for do in early if do.round == round]


class Mail:
    """Counts Events, Rejecteds and Brokes. After a Welcome, some come for the second time."""

    def __init__(self) -> None:
        self.read = 0
        self._next = 0
        self._latest: deque[Letter] = deque(maxlen=_LETTERS_KEPT)
        self._undone: list[Letter] = []
        """Read, and then forgotten by a restarted relay, which is about to send them again."""
        self._recovering_until = -inf

    def forget(self) -> None:
        self._latest.clear()
        self._undone.clear()

    def rewind(self, count: int, now: float) -> None:
        self._expire(now)
        forgotten = min(len(self._latest), self.read - count)
        self._undone += [_undated(self._latest.pop()) for _ in range(forgotten)]
        self.read, self._recovering_until = count, now + _RECOVERY_SECONDS

    def resume(self, count: int) -> None:
        self._next, self.read = count, max(self.read, count)

    def is_new(self, letter: Letter, now: float) -> bool:
        self._next += 1
        if self._next <= self.read:
            return False
        self.read = self._next
        self._latest.append(letter)
        self._expire(now)
        if repeated := bool(self._undone) and _undated(letter) in self._undone:
            self._undone.remove(_undated(letter))
        return not repeated

    def _expire(self, now: float) -> None:
        if now > self._recovering_until:
            self._undone.clear()


def _undated(letter: Letter) -> Letter:
    return letter if isinstance(letter, m.Rejected) else replace(letter, tick=0)
