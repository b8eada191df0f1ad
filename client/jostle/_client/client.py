"""A tab, as its driver sees it: socket events, input and the time in; frames out."""

from collections import deque
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from math import floor
from random import Random, getrandbits
from typing import Any, TypeVar

from jostle._authoring.attribute_codec import AttributeCodec
from jostle._authoring.codec import Codec
from jostle._authoring.context import ENGINE, Context
from jostle._authoring.input import Input
from jostle._authoring.modules import Globals, Modules
from jostle._authoring.output import Output
from jostle._authoring.plan import Plan
from jostle._authoring.runner import Runner
from jostle._authoring.storage import Storage
from jostle._protocol import messages as m
from jostle._protocol.actions import Reset
from jostle._protocol.records import STEP
from jostle._protocol.schema import MalformedError
from jostle._protocol.wire import read_downward
from jostle._sync.commands.referee import Referee
from jostle._sync.commands.rounds import Rounds
from jostle._sync.net.chat import Chat
from jostle._sync.net.clock import Clock
from jostle._sync.net.cursors import Cursors
from jostle._sync.net.roster import Roster
from jostle._sync.net.session import Session, Status
from jostle._sync.replication.level import Built
from jostle._sync.scene.smoothing import Smoothing
from jostle.game import Game
from jostle.room import Room

from .computers import Computers
from .inbox import Inbox
from .tab import Tab
from .world import World
from .worlds import Worlds

# A tab that is further behind than this leaves the time out, and does not race to catch up.
# Raising it loses less time to a stall, and makes the next frame later.
_MAX_CATCH_UP_STEPS = 6
T = TypeVar("T")

_TOO_FAST = "This tab asks for more changes than the relay takes, so some are dropped."


class Client:
    def __init__(
        self,
        game: Game,
        *,
        fingerprint: str = "",
        name: str = "",
        resume: str = "",
        password: str = "",
        spectate: bool = False,
        neutral: bool = False,
        token: str = "",
        browser: str = "",
        been_here: bool = False,
        stored: Mapping[str, str] | None = None,
        load: Callable[[], AbstractContextManager[Game]] | None = None,
    ) -> None:
        """`load` runs the game's file afresh, so that a computer player has its own globals."""
        self.game = game
        self.output = Output()
        self.notices, self.sounds = self.output.notices, self.output.sounds
        self.faults = self.output.faults
        modules, random = Modules(game._hooks), Random(getrandbits(64))
        if modules.rebound:
            game._globals = game._globals or Globals(modules)
        known = [game.state, *[value for names in modules.first for value in names.values()]]
        self.codec = Codec(known)
        self.input = Input(game.y_down)
        self.clock = Clock(game.send_rate)
        self.session = Session(self.clock)
        self.runner = Runner(game._hooks, self.output)
        self.roster = Roster(self.session, self.runner, self.codec, self.input)
        self.referee = Referee(
            self.session, self.roster, self.runner, self.codec, modules, game.state
        )
        tab = Tab(
            game,
            modules,
            self.session,
            self.roster,
            self.runner,
            self.referee,
            self.codec,
            AttributeCodec(known, modules),
            self.input,
            random,
        )
        self._worlds = Worlds(tab, self._show)
        self.rounds = Rounds(self.session, self.codec, random, self._worlds.rehearse)
        self.chat = Chat(self.session)
        self._cursors = Cursors(self.session, self.roster, self.input) if game.cursors else None
        self._load = load or (lambda: nullcontext(game))
        self._computers = Computers(self.session, self.roster, self.runner, self._new_computer)
        self.storage = Storage(self.runner, stored or {})
        self.room = Room(
            self.session,
            self.roster,
            self.runner,
            self.referee,
            self.rounds,
            self.output,
            self.storage,
        )
        self.runner.room = self.room
        self._inbox = Inbox(tab, self._worlds, self.rounds, self.chat, self._cursors)
        first, opening = self.run(ENGINE, self._begin_first_round)
        self.session.hello = m.Hello(
            m.VERSION,
            fingerprint,
            first.level,
            name[:200],
            resume,
            spectate=spectate or neutral,
            password=password,
            neutral=neutral,
            first_state=self.referee.first_checksum,
            browser=browser,
            been_here=been_here,
            token=token if neutral else "",
            prefabs=tuple(game._hooks.named["prefab"]),
            opening=opening,
        )

    def _new_computer(self) -> "Client":
        with self._load() as game:
            return Client(game)

    def run(self, context: Context, function: Callable[..., T], *arguments: Any) -> T:
        """Every way into the tab leads through here."""
        if not (own := self.game._globals):
            return self.runner.run(context, function, *arguments)
        own.enter(self)
        try:
            return self.runner.run(context, function, *arguments)
        finally:
            own.leave()

    def _show(self, world: World) -> None:
        self.room._world = world

    def _begin_first_round(self) -> tuple[Built, Reset | None]:
        first = self._worlds.begin_first()
        return first, self.rounds.opening(first)

    @property
    def world(self) -> World:
        return self._worlds.present

    @property
    def advice(self) -> deque[str] | None:
        """A driver that an author is watching sets this, and is told of physics gone wrong."""
        return self.output.advice

    @advice.setter
    def advice(self, advice: deque[str]) -> None:
        self.output.advice = advice

    @property
    def status(self) -> Status:
        return self.session.status

    @property
    def refusal(self) -> m.Refused | None:
        return self.session.refusal

    @property
    def retry_at(self) -> float | None:
        """When the driver should drop any socket that it has, and open a new one."""
        return self.session.retry_at

    @property
    def resume(self) -> str:
        return self.session.hello.resume

    @property
    def rtt(self) -> float:
        return self.clock.round_trip

    @property
    def hidden(self) -> bool:
        return self.session.hidden

    @hidden.setter
    def hidden(self, hidden: bool) -> None:
        self.session.hidden = hidden
        if hidden:
            self.input.release_all()

    @property
    def view(self) -> Smoothing:
        return self.world.scene.smoothing

    def opened(self, now: float) -> None:
        self.session.opened(now)

    def closed(self, now: float) -> None:
        self.session.closed(now)

    def outgoing(self) -> bytes | None:
        return self.session.outgoing()

    def flush(self) -> None:
        if self.session.online:
            self.run(ENGINE, self.world.flush)
            self._computers.flush()

    def leave(self) -> None:
        self.flush()
        self.session.leave()

    def advance(self, now: float) -> float:
        """Run the steps that the room clock says are due. Returns the seconds until the next."""
        if not self.session.may_play:
            self.session.beat(now)
            return STEP
        due = floor(self.clock.steps_due(now))
        steps = 1 if abs(due) > _MAX_CATCH_UP_STEPS else due
        for owed in reversed(range(steps)):
            self.step(now, owed)
        wait = max(0, min(1, 1 - self.clock.steps_due(now))) * STEP
        return min(wait, self._computers.advance(now)) if self.game.computers else wait

    def step(self, now: float, owed: int | None = None) -> None:
        self.run(ENGINE, self._step, now, owed)

    def _step(self, now: float, owed: int | None) -> None:
        if self.session.may_play:
            self.session.stepping(now)
            self.clock.step(now, owed)
            if self.game.computers and self.roster.me.computer:
                self._think()
            self.input.latch()
            if self._cursors:
                self._cursors.step()
            self.world.owed = owed or 0
            self._worlds.step(self.output.advice)
            self.world.spawning.retry()
            if not owed:
                self.referee.next_step()
        if self.session.too_fast:
            self.output.tell_once(_TOO_FAST)
        self.session.beat(now)
        if self.game.computers and owed is None:
            self._computers.step(now)

    def _think(self) -> None:
        me, hooks = self.roster.me, self.runner.hooks
        plan = me._plan = Plan(self.input.hands.now.pointer)
        if hooks.computer and (me.body or not hooks.avatar):
            self.runner.attempt("@game.computer", hooks.computer, me, STEP)
        me._plan = None
        plan.carry_out(self.input, -1 if self.game.y_down else 1)

    def receive(self, frame: bytes, now: float) -> None:
        self.run(ENGINE, self._receive, frame, now)

    def _receive(self, frame: bytes, now: float) -> None:
        try:
            messages = read_downward(frame)
        except MalformedError as error:
            text = f"The relay sent something that this page cannot read ({error}). Reload it."
            self.session.refused(m.Refused("version", text, True))
            return
        for message in messages:
            if isinstance(message, m.Carried):
                self._computers.receive(message, now)
            elif isinstance(message, m.Probe):
                self.session.probed(message, now)
            elif isinstance(message, m.Echo):
                self.session.flow.echoed(message, now)
            elif self.session.online or isinstance(message, m.Welcome | m.Sample | m.Refused):
                self.world.arrivals.sort(message, partial(self._handle, now=now))
                self.world.spawning.heard(message)
        self.roster.announce()

    def _handle(self, message: m.Downward, now: float) -> None:
        self._inbox.handle(message, now)
