"""A simulated network between clients and the relay's core."""

import heapq
from collections import deque
from collections.abc import Callable
from itertools import count
from random import Random

from jostle._line import Line
from jostle_relay._core.hub import Hub
from jostle_relay._core.model.link import Link

# What the operating system takes for a reader that has stopped, before the relay feels it.
_SOCKET_BUFFER_BYTES = 64 * 1024


class Network:
    def __init__(self, hub: Hub, random: Random) -> None:
        self.hub = hub
        self.random = random
        self.now = 0.0
        self.sockets: dict[Link, Socket] = {}
        self._events: list[tuple[float, int, Callable[[], None]]] = []
        self._order = count()

    def schedule(self, time: float, action: Callable[[], None]) -> None:
        heapq.heappush(self._events, (time, next(self._order), action))

    def run_until(self, end: float) -> None:
        while True:
            next_event = self._events[0][0] if self._events else end + 1
            deadline = max(self.hub.deadline, self.now)
            if min(next_event, deadline) > end:
                break
            if deadline < next_event:
                self.now = deadline
                for link in self.hub.tick(self.now):
                    self.sockets[link].pump()
            else:
                self.now = max(self.now, next_event)
                heapq.heappop(self._events)[2]()
        self.now = end


class _Stream:
    """One direction of a socket. Whatever is late holds up all that is behind it."""

    def __init__(self, network: Network, line: Line) -> None:
        self.last = 0.0
        self._network = network
        self._line = line
        self._waiting: deque[Callable[[], None]] = deque()

    def carry(self, size: int, action: Callable[[], None]) -> None:
        network = self._network
        self.last = max(self.last, self._line.arrival(size, network.now, network.random))
        self._waiting.append(action)
        network.schedule(self.last, self._deliver_first)

    def _deliver_first(self) -> None:
        if self._network.now < self._line.held_until:
            self._network.schedule(self._line.held_until, self._deliver_first)
        else:
            self._waiting.popleft()()


class Socket:
    """`arrive` gets each frame from the relay, and None when the relay has closed the socket."""

    def __init__(
        self, network: Network, up: Line, down: Line, arrive: Callable[[bytes | None], None]
    ) -> None:
        self.network = network
        self.hub = network.hub
        self.link = self.hub.connect("", "sim", network.now)
        self.open = True
        self.unread = 0
        self._up, self._down = _Stream(network, up), _Stream(network, down)
        self._arrive = arrive
        self._relay_open = True
        network.sockets[self.link] = self

    def follow(self, other: "Socket") -> None:
        """Let nothing sent here overtake what was sent there."""
        self._up.last = other._up.last

    def send(self, frame: bytes) -> None:
        self._up.carry(len(frame), lambda: self.hub.receive(self.link, frame, self.network.now))

    def close(self, going_away: bool = False) -> None:
        self.open = False
        self._up.carry(0, lambda: self._hang_up(going_away))

    def _hang_up(self, going_away: bool = False) -> None:
        if self._relay_open:
            self._relay_open = False
            self.hub.disconnect(self.link, self.network.now, going_away)
            self._down.carry(0, lambda: self._deliver(None))

    def pump(self) -> None:
        if not self._relay_open:
            return
        if self.unread <= _SOCKET_BUFFER_BYTES and (
            frame := self.hub.take(self.link, self.network.now)
        ):
            self._down.carry(len(frame), lambda: self._deliver(frame))
        if self.link.closed:
            self._hang_up()

    def _deliver(self, frame: bytes | None) -> None:
        if self.open:
            self._arrive(frame)
