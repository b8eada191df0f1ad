"""A tab, as its driver sees it: socket events, input and the time in; frames out."""

from collections import deque
from functools import partial
from math import floor

from jostle._protocol import messages as m
from jostle._protocol.level import Level
from jostle._protocol.records import STEP
from jostle._protocol.schema import MalformedError
from jostle._protocol.wire import read_downward
from jostle.errors import UsageError
from jostle.game import Game
from jostle.room import Room

from .clock import Clock
from .input import Input
from .roster import Roster
from .rules import Rules
from .session import Session, Status
from .values import Codec
from .view import View
from .world import World

# A tab that is further behind than this leaves the time out, and does not race to catch up.
_MAX_CATCH_UP_STEPS = 6
_KEPT_FOR_THE_DRIVER = 32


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
    ) -> None:
        self.game = game
        self.notices: deque[str] = deque(maxlen=_KEPT_FOR_THE_DRIVER)
        self.sounds: deque[tuple[str, float]] = deque(maxlen=_KEPT_FOR_THE_DRIVER)
        self.spawned = 0
        self.round = 0
        self._serial = 0
        modules = [getattr(hook, "__globals__", {}) for hook in game._hooks]
        self.codec = Codec([game.state, *[value for names in modules for value in names.values()]])
        self.input = Input()
        self.clock = Clock()
        self.room = Room(self)
        self.roster = Roster(self)
        self.rules = Rules(self)
        self.world = World(self)
        level = self.world.set_up()
        hello = m.Hello(
            m.VERSION,
            fingerprint,
            level,
            name[:200],
            resume,
            spectate=spectate or neutral,
            password=password,
            neutral=neutral,
        )
        self.session = Session(hello, self.clock)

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
    def view(self) -> View:
        return self.world.view

    def next_serial(self) -> int:
        self._serial += 1
        return self._serial

    def opened(self, now: float) -> None:
        self.session.opened(now)

    def closed(self, now: float) -> None:
        self.session.closed(now)

    def outgoing(self) -> bytes | None:
        return self.session.outgoing()

    def flush(self) -> None:
        if self.session.online:
            self.world.flush()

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
        return max(0, min(1, 1 - self.clock.steps_due(now))) * STEP

    def step(self, now: float, owed: int | None = None) -> None:
        if self.session.may_play:
            self.session.stepping(now)
            self.clock.step(now, owed)
            self.input.latch()
            self.world.step()
        self.session.beat(now)

    def receive(self, frame: bytes, now: float) -> None:
        try:
            messages = read_downward(frame)
        except MalformedError as error:
            text = f"The relay sent something that this page cannot read ({error}). Reload it."
            self.session.refused(m.Refused("version", text, True))
            return
        for message in messages:
            if self.session.online or isinstance(message, m.Welcome | m.Refused):
                self._handle(message, now)
        self.roster.announce()

    def _handle(self, message: m.Downward, now: float) -> None:
        world = self.world
        match message:
            case m.Snapshot():
                world.copies.receive(message)
            case m.Pong():
                self.session.ponged(message, now)
            case m.Owners():
                world.ownership.moved(message)
            case m.Verdict():
                world.ownership.judged(message)
            case m.Asked():
                world.ownership.asked(message)
            case m.Appear():
                world.population.appear(message)
            case m.Gone():
                world.population.gone(message)
            case m.Data():
                world.population.data(message)
            case m.Attached():
                world.population.attached(message)
            case m.Suspend() if entity := world.registry.by_number.get(message.body):
                world.suspension.set(entity, message.suspended)
            case m.Ordered():
                world.platforms.ordered(message)
            case m.Rolled():
                world.dice.rolled(message)
            case m.Event() if self.session.is_new_mail():
                world.cues.at(message.sender, message.tick, partial(world.deeds.deliver, message))
            case m.Rejected() if self.session.is_new_mail():
                self.session.rejected()
                world.notify("rejected", message.rule, message.message)
                if message.message and "rejected" not in world.hooks.listeners:
                    self.notices.append(message.message)
            case m.Run():
                world.cues.hurry(message.sender)
                self.rules.run(message)
            case m.Committed():
                self.rules.committed(message.state)
            case m.Referee():
                self.rules.appointed(message)
            case m.Presence():
                self.roster.update(message)
            case m.Left():
                self.roster.remove(message.player)
            case m.Settings():
                self.roster.settings = message
                self.view.changed()
            case m.Welcome() if self.status != "refused":
                self._welcome(message, now)
            case m.Refused(fatal=True):
                self.session.refused(message)
            case m.Refused():
                self.notices.append(message.message)

    def _welcome(self, welcome: m.Welcome, now: float) -> None:
        old, new = self.session.identity, welcome.identity
        restarted = welcome.incarnation != self.session.incarnation
        stranger = (old.room, old.player) != (new.room, new.player)
        if old == new:
            self.world.cues.run(everything=True)
        elif old.player:
            self._say_goodbye(stranger)
        self.session.welcomed(welcome, now)
        if self.round != new.round or (old.player and old != new):
            self.round = new.round
            for player in self.roster.players.values():
                player.body = None
            self.world = World(self, self.view.revision + 1)
            _check_same_bodies(self.session.hello.level, self.world.set_up())
        self.spawned = max(0 if stranger else self.spawned, welcome.spawned)
        world, roster = self.world, self.roster
        world.me, roster.settings = new.player, welcome.settings
        if stranger:
            roster.players.clear()
            roster.spectators.clear()
        for presence in welcome.players:
            roster.update(presence)
        self.rules.committed(welcome.state)
        self.rules.appointed(welcome.referee)
        if restarted:
            world.copies.playouts.clear()
        world.dice.synchronise(welcome.rolls)
        world.platforms.synchronise(welcome.orders)
        world.population.synchronise(welcome, restarted)
        world.reading = world.space.read()
        present = {presence.id for presence in welcome.players}
        for id in [*roster.players, *roster.spectators]:
            if id not in present:
                roster.remove(id)

    def _say_goodbye(self, stranger: bool) -> None:
        """Report the end of a world while it stands, so that what the game does ends with it."""
        world = self.world
        for entity in list(world.registry.by_number.values()):
            if "hide" in world.hooks.listeners and entity.number in world.registry.by_number:
                world.population.remove(entity)
        for id in list(self.roster.players):
            if stranger and id != world.me:
                self.roster.remove(id)


def _check_same_bodies(first: Level, later: Level) -> None:
    if [each.name for each in first.bodies] != [each.name for each in later.bodies]:
        raise UsageError(
            "@game.setup must share the same bodies in every round. Use room.spawn, in a rule, "
            "for those that vary."
        )
