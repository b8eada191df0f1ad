"""One simulated tab, and what a test can do to it."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import inf
from typing import TYPE_CHECKING

from jostle import _advice
from jostle._authoring import checks
from jostle._authoring.output import Burst, Music, Shake, Sound
from jostle._client.client import Client
from jostle._line import LEAST_BITS_PER_SECOND, MOST_LOSS, Line
from jostle.errors import UsageError
from jostle.room import Room

from . import _wiretap
from ._network import Socket
from ._page import Drawing, Page
from ._store import Store

if TYPE_CHECKING:
    from ._sim import Sim

_DRIFT = 100e-6


def checked_loss(loss: float) -> float:
    if checks.number(loss, "loss", 0) > MOST_LOSS:
        raise UsageError(f"loss is a share up to {MOST_LOSS}, as in 0.01 for 1%, not {loss!r}.")
    return float(loss)


class Peer:
    """One simulated tab. The byte and frame counts are of websocket payloads."""

    def __init__(self, sim: "Sim", name: str, rtt: float, spectate: bool, store: Store) -> None:
        self.name = name
        self.bytes_sent = 0
        self.bytes_received = 0
        self.frames_received = 0
        self._sim = sim
        self._spectate = spectate
        self._up, self._down = (Line(rtt / 2, sim.jitter, sim.loss) for _ in range(2))
        self._start = sim._random.uniform(0, 1000)
        self._rate = 1 + sim._random.uniform(-_DRIFT, _DRIFT)
        self._socket: Socket | None = None
        self._received: list[bytes] = []
        self._store = store
        self._load("", store.last_closed.get(sim))

    def _load(self, resume: str, after: Socket | None = None) -> None:
        self._inbox: deque[bytes | None] = deque()
        self._stalled_until = -inf
        self._unplugged = False
        self._client = Client(
            self._sim.game,
            name=self.name,
            resume=resume,
            spectate=self._spectate,
            stored=self._store.read(),
            browser=self._store.key,
            been_here=self._sim in self._store.visited,
        )
        self._store.tabs[self] = self._client.storage
        self._client.advice = self._client.notices
        self._page: Page | None = None
        self._connect(after)

    @property
    def room(self) -> Room:
        return self._client.room

    @property
    def notices(self) -> list[str]:
        """The latest messages that the page would have shown, such as a rule's refusal."""
        refusal = self._client.refusal
        keys = _advice.about_keys(sorted(self._client.input.wanted_keys))
        return [*self._client.notices, *keys, *([refusal.message] if refusal else [])]

    @property
    def sounds(self) -> list[Sound]:
        """The latest sounds played, each with its `name`, `volume` and `pitch`."""
        return list(self._client.sounds)

    @property
    def music(self) -> Music | None:
        """The `file` that is looping, and its `volume`."""
        return self._client.output.music

    @property
    def effects(self) -> list[Burst | Shake]:
        """The latest bursts and shakes."""
        return list(self._client.output.effects)

    def key_down(self, code: str) -> None:
        self._client.input.key_down(checks.text(code, "A key's code"))

    def key_up(self, code: str) -> None:
        self._client.input.key_up(checks.text(code, "A key's code"))

    def point(self, position: tuple[float, float], down: bool = False) -> None:
        self._client.input.point(checks.point(position, "The position"), down)

    def wheel(self, notches: int) -> None:
        """Turn the mouse wheel. Up is positive."""
        self._client.input.wheel(checks.whole(notches, "The notches", -1000, 1000))

    def stick(self, axis: tuple[float, float]) -> None:
        """Hold a gamepad's left stick where it gives this `me.axis`."""
        self._client.input.stick(self._tilt(axis))

    def aim(self, axis: tuple[float, float]) -> None:
        """Hold a gamepad's right stick where it gives this `me.aim`."""
        self._client.input.aim(self._tilt(axis))

    def _tilt(self, axis: tuple[float, float]) -> tuple[float, float]:
        x, y = checks.point(axis, "The stick")
        return x, -y if self._sim.game.y_down else y

    def draw(self) -> Drawing:
        """Run `@game.draw` for one frame, and list the calls that it made on `screen`."""
        with self._sim._seeded(), self._running():
            drawing = self._opened_page().draw(self._time)
        self._sim._raise_first_error()
        return drawing

    def press(self, label: str) -> None:
        """Press the first drawn button of that label, and draw the frame in which it is True."""
        self._opened_page().press(checks.text(label, "A button's label"), self.draw())
        self.draw()

    def _opened_page(self) -> Page:
        self._page = self._page or Page(self._client)
        return self._page

    def type(self, label: str, text: str, *, enter: bool = True) -> None:
        """Fill in the first drawn field of that label, press Enter, and draw the next frame."""
        label, text = checks.text(label, "A field's label"), checks.text(text, "What is typed")
        self._opened_page().type(label, text, enter, self.draw())
        self.draw()

    def say(self, text: str) -> None:
        if not self._sim.game.chat:
            raise UsageError("This game has no chat. Give it Game(chat=True).")
        self._client.chat.say(checks.text(text, "A line of chat"))

    def mute(self, player_id: int, muted: bool = True) -> None:
        self._client.chat.mute(checks.player_id(player_id), muted)

    @property
    def chat(self) -> list[tuple[str, str]]:
        """The name and the text of each line in the chat panel."""
        return [(line.name, line.text) for line in self._client.chat.lines]

    def has_received(self, secret: object) -> bool:
        """Whether the bytes of a text, number or other value have ever reached this tab."""
        return _wiretap.holds(self._received, secret, self._client)

    def set_rtt(self, seconds: float) -> None:
        """Change the round trip to the relay from now on. What is on its way keeps its time."""
        self._up.delay = self._down.delay = checks.number(seconds, "rtt", 0) / 2

    def set_link(self, *, loss: float = 0, bits_per_second: float | None = None) -> None:
        """From now on, lose this share of its packets, and carry no more than that, each way."""
        speed = inf
        if bits_per_second is not None:
            speed = checks.number(bits_per_second, "bits_per_second", LEAST_BITS_PER_SECOND)
        self._up.loss = self._down.loss = checked_loss(loss)
        self._up.bits_per_second = self._down.bits_per_second = speed

    def hold(self, seconds: float) -> None:
        """Its network delivers nothing for `seconds`, and then everything. The tab runs on."""
        until = self._sim.now + checks.number(seconds, "The time to hold", 0)
        self._up.held_until = self._down.held_until = max(self._up.held_until, until)

    def hide(self) -> None:
        """Go behind another tab: the game runs on, and gives its bodies to a visible tab."""
        self._client.hidden = True

    def show(self) -> None:
        self._client.hidden = False

    def stall(self, seconds: float) -> None:
        """Freeze for the next `seconds` of the Sim, with the socket open."""
        seconds = checks.number(seconds, "The time to stall", 0)
        self._stalled_until = max(self._stalled_until, self._sim.now + seconds)

    def crash(self) -> None:
        """Go silent for good, with the socket open."""
        self._stalled_until = inf

    def disconnect(self) -> None:
        """Close the socket until `reconnect`. The game runs on."""
        self._unplugged = True
        self._drop_socket()

    def reconnect(self) -> None:
        """Open a socket now, or if the tab is frozen once it wakes. One that has left does not."""
        self._unplugged = False
        if not (self._socket or self._frozen or self._client.refusal):
            self._connect()

    def reload(self) -> None:
        """Reload the page: `room` is a new object, for the same player."""
        old = self._socket
        self._close_page(self._client.flush)
        with self._sim._seeded(), self._sim._blame(self.name):
            self._load(self._client.resume, old)
        self._sim._admit(self)

    def close(self) -> None:
        """Close the tab. The player is away for 8 s, and then leaves."""
        self._quit(self._client.flush)

    def leave(self) -> None:
        """Leave at once."""
        self._quit(self._client.leave)

    def _quit(self, last_words: Callable[[], None]) -> None:
        self._close_page(last_words)
        if self in self._sim.peers:
            self._sim.peers.remove(self)

    def _close_page(self, last_words: Callable[[], None]) -> None:
        if self._stalled_until != inf:
            last_words()
            self._send()
        self._drop_socket(going_away=True)

    @property
    def _time(self) -> float:
        return self._start + self._sim.now * self._rate

    @property
    def _frozen(self) -> bool:
        return self._sim.now < self._stalled_until

    @property
    def _listening(self) -> bool:
        return self._client.status == "playing" and not self._frozen

    def _connect(self, after: Socket | None = None) -> None:
        self._socket = Socket(self._sim._network, self._up, self._down, self._arrive)
        if after:
            # A real page takes far longer to load than its last words take to arrive.
            self._socket.follow(after)
        self._client.opened(self._time)
        self._send()

    def _drop_socket(self, going_away: bool = False) -> None:
        if self._socket:
            self._socket.close(going_away)
            self._store.last_closed[self._sim] = self._socket
            self._socket = None
            self._inbox.clear()
            self._client.closed(self._time)

    @contextmanager
    def _running(self) -> Iterator[None]:
        """As in a browser, what the client lets out stops the tab, and nothing more is sent."""
        errors: list[BaseException] = []
        try:
            yield
        except Exception as error:
            errors.append(error)
            self._stalled_until = inf
            self._drop_socket(going_away=True)
        while self._client.faults:
            if not (fault := self._client.faults.popleft()).expected:
                errors.append(fault.error)
        self._sim._errors += [self._sim._sign(error, self.name) for error in errors]

    def _arrive(self, frame: bytes | None) -> None:
        self._inbox.append(frame)
        if self._socket and frame:
            self._socket.unread += len(frame)
        if not self._frozen:
            with self._running():
                self._read()

    def _read(self) -> None:
        while self._inbox and (socket := self._socket):
            frame = self._inbox.popleft()
            if frame is None:
                self._drop_socket()
                return
            socket.unread -= len(frame)
            self.bytes_received += len(frame)
            self.frames_received += 1
            self._received.append(frame)
            self._client.receive(frame, self._time)
            self._send()
            if socket.link.offered is not None:
                socket.pump()

    def _step(self) -> None:
        if self._frozen:
            return
        self._read()
        self._client.step(self._time)
        self._store.save()
        if self._client.session.online:
            self._store.visited.add(self._sim)
        self._send()
        retry_at = self._client.retry_at
        if retry_at is not None and not self._unplugged and self._time >= retry_at:
            self._drop_socket()
            self._connect()

    def _send(self) -> None:
        while self._socket and self._stalled_until != inf and (frame := self._client.outgoing()):
            self.bytes_sent += len(frame)
            self._socket.send(frame)
