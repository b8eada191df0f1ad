"""A room full of simulated tabs."""

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from random import Random

from jostle._authoring import checks
from jostle._protocol.records import STEP, STEPS_PER_SECOND
from jostle.errors import UsageError
from jostle.game import Game
from jostle_relay import _custom_rules
from jostle_relay._core.hub import Hub
from jostle_relay._core.model.limits import Limits

from ._network import Network
from ._peer import Peer, checked_loss
from ._store import Store
from ._ticker import watched

_JOIN_SECONDS = 30


class JoinError(Exception):
    """The relay turned a player away. `code` says why, as in docs/protocol.md."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code


class Sim:
    """The real relay, real clients and real bytes, in virtual time. The seed fixes every run.

    Each way between a tab and the relay takes `rtt / 2` seconds plus up to `jitter`, in order.
    `loss` is the share of packets that have to be sent again, holding up all behind them.
    Unlike tabs, peers share the game's module, so keep nothing in its globals. `rules` is
    the relay's custom visibility rules: a file, as for `--rules`, or a list of classes.
    """

    def __init__(
        self,
        game: Game,
        rtt: float = 0.1,
        jitter: float = 0.01,
        seed: int = 1,
        *,
        loss: float = 0,
        rules: _custom_rules.Source = None,
    ) -> None:
        if not isinstance(game, Game):
            raise UsageError(f"Sim takes the Game itself, as in module.game, not {game!r}.")
        self.game = game
        self.rtt = checks.number(rtt, "rtt", 0)
        self.jitter = checks.number(jitter, "jitter", 0)
        self.loss = checked_loss(loss)
        self.seed = seed
        self.peers: list[Peer] = []
        """Everyone who has joined and not left."""
        self._random = Random(seed)
        hub = Hub(Limits(), Random(f"relay {seed}"), _custom_rules.load(rules))
        self._network = Network(hub, self._random)
        self._steps = 0
        self._errors: list[BaseException] = []
        self._games_random = Random(f"game {seed}").getstate()

    @property
    def now(self) -> float:
        """Virtual seconds since the start."""
        return self._network.now

    def join(
        self,
        name: str = "",
        rtt: float | None = None,
        *,
        spectate: bool = False,
        browser: "Peer | None" = None,
    ) -> "Peer":
        """Open a tab. Time passes until it is in the room and the others have heard.

        It opens in a fresh browser, or in that of an earlier peer, whose `room.storage` it shares.
        """
        if not isinstance(browser, Peer | None):
            raise UsageError(f"browser takes an earlier peer, not {browser!r}.")
        store = browser._store if browser else Store()
        rtt = self.rtt if rtt is None else checks.number(rtt, "rtt", 0)
        with self._seeded(), self._blame(name):
            peer = Peer(self, checks.text(name, "A name"), rtt, bool(spectate), store)
        self._admit(peer)
        return peer

    def _admit(self, peer: "Peer") -> None:
        if peer not in self.peers:
            self.peers.append(peer)
        self.run_until(lambda: peer._client.status != "connecting", _JOIN_SECONDS)
        if refusal := peer._client.refusal:
            self.peers.remove(peer)
            raise JoinError(refusal.code, refusal.message)
        id, deadline = peer.room.me.id, self.now + 1
        while self.now < deadline and not all(
            other._client.roster.get(id)
            and not any(each.computer and each.away for each in other.room.players.values())
            for other in self.peers
            if other._listening
        ):
            self.step()

    def step(self) -> None:
        """Let 1/60 s pass: deliver what is due, then step every tab once.

        An exception from the game is raised here, once the step is over. Its tab does what it
        would in a browser: it plays on, or if that is not possible it stops until `reload`.
        """
        self._steps += 1
        with self._seeded():
            self._network.run_until(self._steps * STEP + self._phase)
            for peer in list(self.peers):
                with peer._running():
                    peer._step()
        self._raise_first_error()

    def _raise_first_error(self) -> None:
        if self._errors:
            error, self._errors = self._errors[0], []
            raise error

    @property
    def _phase(self) -> float:
        """In a predicted room, a key that all press in one step must fall on one tick for all."""
        rooms = self._network.hub.rooms.values() if self.game.predict else ()
        return next((room.origin % STEP for room in rooms), 0.0)

    def run(self, seconds: float) -> None:
        for _ in range(round(checks.number(seconds, "The time to run", 0) * STEPS_PER_SECOND)):
            self.step()

    def run_until(self, condition: Callable[[], object], timeout: float = 10) -> float:
        """Step until `condition()` is true. Returns the virtual seconds that it took."""
        if not callable(condition):
            raise UsageError("run_until takes a function, such as lambda: room.state.score == 1.")
        start = self.now
        while not condition():
            if self.now - start > timeout:
                raise TimeoutError(
                    f"Still false after {timeout} virtual seconds (seed {self.seed})."
                )
            self.step()
        return self.now - start

    @contextmanager
    def _seeded(self) -> Iterator[None]:
        """Give the game's `random` module this Sim's own sequence, and leave the test's alone."""
        outer = random.getstate()
        random.setstate(self._games_random)
        try:
            with watched():
                yield
        finally:
            self._games_random = random.getstate()
            random.setstate(outer)

    @contextmanager
    def _blame(self, name: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._sign(error, name)
            raise

    def _sign(self, error: BaseException, name: str) -> BaseException:
        error.add_note(f"In the tab of {name!r}, {self.now:.3f} s into Sim(seed={self.seed}).")
        return error
