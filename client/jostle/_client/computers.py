"""The computer players that this tab runs. Each is a client of its own, with its own space.

So a computer player is an ordinary player to the game and to every tab, this one included.
"""

from collections.abc import Callable
from typing import Protocol

from jostle._authoring.output import Output
from jostle._authoring.runner import FAILURES, Runner
from jostle._protocol import messages as m
from jostle._protocol.records import STEP
from jostle._protocol.wire import split
from jostle._sync.net.roster import Roster
from jostle._sync.net.session import Session


class Guest(Protocol):
    output: Output
    session: Session

    def receive(self, frame: bytes, now: float) -> None: ...
    def advance(self, now: float) -> float: ...
    def step(self, now: float) -> None: ...
    def flush(self) -> None: ...
    def outgoing(self) -> bytes | None: ...


class Computers:
    def __init__(
        self, session: Session, roster: Roster, runner: Runner, start: Callable[[], Guest]
    ) -> None:
        self._session = session
        self._roster = roster
        self._runner = runner
        self._start = start
        self._running: dict[int, Guest] = {}
        self._stopped: set[int] = set()

    def advance(self, now: float) -> float:
        """Returns the seconds until the next step of any."""
        waits = [STEP]
        self._each(lambda guest: waits.append(guest.advance(now)), now)
        return min(waits)

    def step(self, now: float) -> None:
        self._each(lambda guest: guest.step(now), now)

    def flush(self) -> None:
        for id in list(self._running):
            self._run(id, lambda guest: guest.flush())

    def receive(self, carried: m.Carried, now: float) -> None:
        if not (guest := self._running.get(carried.player)):
            return
        if carried.frame:
            self._run(carried.player, lambda guest: guest.receive(carried.frame, now))
        else:
            guest.session.closed(now)

    def _each(self, action: Callable[[Guest], None], now: float) -> None:
        me, online = self._session.me, self._session.online
        ours = [id for id, host in self._roster.hosts.items() if host == me]
        self._running = {id: self._running[id] for id in ours if id in self._running}
        for id in ours:
            if id not in self._running and id not in self._stopped and online:
                self._begin(id, now)
            if not (guest := self._running.get(id)):
                continue
            if not online and guest.session.retry_at is None:
                guest.session.closed(now)
            elif online and guest.session.retry_at is not None:
                guest.session.opened(now)
            self._run(id, action)

    def _begin(self, id: int, now: float) -> None:
        try:
            self._running[id] = guest = self._start()
        except FAILURES as error:
            self._stop(id, error)
        else:
            guest.session.opened(now)

    def _run(self, id: int, action: Callable[[Guest], None]) -> None:
        guest = self._running[id]
        try:
            action(guest)
            # The relay's allowance is for the socket, and this tab's own player comes first.
            while self._session.has_room and (frame := guest.outgoing()):
                for part in split(frame):
                    self._session.send(m.Carried(id, part))
        except FAILURES as error:
            self._stop(id, error)
        self._runner.output.faults.extend(guest.output.faults)
        guest.output.faults.clear()

    def _stop(self, id: int, error: BaseException) -> None:
        """What would stop a tab stops only the computer, which is then away."""
        self._running.pop(id, None)
        self._stopped.add(id)
        self._runner.fault("a computer player's game", error)
