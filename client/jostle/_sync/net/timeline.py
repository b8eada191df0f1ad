"""Holding back what a sender did until its drawn motion has got that far."""

from collections import deque
from collections.abc import Callable

from .jitter_buffer import JitterBuffers
from .session import Session


class Timeline:
    def __init__(self, session: Session, buffers: JitterBuffers) -> None:
        self._session = session
        self._buffers = buffers
        self._waiting: dict[int, deque[tuple[int, Callable[[], None]]]] = {}
        self._playing: tuple[int, int] | None = None
        """The sender and tick of the action that is running."""

    def at(self, sender: int, tick: int, action: Callable[[], None]) -> None:
        """What no other tab's step caused, it runs at once."""
        if not tick or sender in (0, self._session.me) or self._playing == (sender, tick):
            action()
            return
        buffer = self._buffers.of(sender)
        if not buffer.started:
            buffer.arrived(tick)
        self._waiting.setdefault(sender, deque()).append((tick, action))

    def after(self, sender: int, tick: int, action: Callable[[], None]) -> None:
        """For what was done between the physics of that tick and of the next."""
        self.at(sender, tick and tick + 1, action)

    def hurry(self, sender: int) -> None:
        """A rule must find done whatever its caller did before calling."""
        waiting = self._waiting.get(sender)
        while waiting:
            self._play(sender, *waiting.popleft())

    def run(self, *, everything: bool = False) -> None:
        for sender, waiting in list(self._waiting.items()):
            head = self._buffers.of(sender).head
            while waiting and (everything or waiting[0][0] <= head):
                self._play(sender, *waiting.popleft())
            if not waiting:
                del self._waiting[sender]

    def _play(self, sender: int, tick: int, action: Callable[[], None]) -> None:
        """What the action itself asks to have done at its own time has no more to wait for."""
        outer, self._playing = self._playing, (sender, tick)
        try:
            action()
        finally:
            self._playing = outer
