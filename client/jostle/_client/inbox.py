"""Where each of the relay's messages goes, and how a tab starts over on being welcomed."""

from functools import partial

from jostle._protocol import messages as m
from jostle._sync.commands.rounds import Rounds
from jostle._sync.net.chat import Chat
from jostle._sync.net.cursors import Cursors
from jostle._sync.scene.smoothing import Smoothing

from .tab import Tab
from .worlds import Worlds


class Inbox:
    def __init__(
        self, tab: Tab, worlds: Worlds, rounds: Rounds, chat: Chat, cursors: Cursors | None
    ) -> None:
        self._session = tab.session
        self._roster = tab.roster
        self._runner = tab.runner
        self._referee = tab.referee
        self._notices = tab.runner.output.notices
        self._worlds = worlds
        self._rounds = rounds
        self._chat = chat
        self._cursors = cursors

    @property
    def _view(self) -> Smoothing:
        return self._worlds.present.scene.smoothing

    def handle(self, message: m.Downward, now: float) -> None:
        world = self._worlds.present
        world.hear(message)
        match message:
            case m.Snapshot():
                world.copies.receive(message)
            case m.Hand():
                world.drag.hands.put(message)
            case m.Pong():
                self._session.ponged(message, now)
            case m.Stored():
                self._session.ledger.stored(message.serial)
            case m.Owners():
                world.ownership.moved(message)
            case m.Verdict():
                world.ownership.judged(message)
            case m.Asked():
                if answer := world.ownership.answer(message):
                    world.flush()
                    self._session.do(answer)
            case m.Appear():
                world.spawning.appear(message)
            case m.Gone():
                world.spawning.gone(message)
            case m.Changed():
                world.changed(message)
                self._referee.answered(message.serial)
            case m.Broke() if self._session.mail.is_new(message, now):
                world.broke(message)
            case m.Suspend() if entity := world.scene.registry.by_number.get(message.body):
                world.suspension.told(entity, message.suspended)
            case m.Ordered():
                world.platforms.ordered(message)
            case m.Rolled():
                world.dice.rolled(message)
            case m.Event() if self._session.mail.is_new(message, now):
                if self._worlds.diagnosis:
                    self._worlds.diagnosis.heard(message)
                deliver = partial(world.events.deliver, message)
                world.timeline.at(message.sender, message.tick, deliver)
            case m.Rejected() if self._session.mail.is_new(message, now):
                self._session.rejected()
                self._runner.notify("rejected", message.rule, message.message)
                if message.message and "rejected" not in self._runner.hooks.listeners:
                    self._notices.append(message.message)
            case m.Run():
                world.timeline.hurry(message.sender)
                self._referee.run(message)
            case m.Committed():
                self._referee.committed(message.state)
            case m.Patched():
                self._referee.patched(message.patch)
            case m.Referee():
                self._referee.appointed(message)
            case m.Presence():
                self._roster.update(message)
                self._view.changed()
            case m.Left():
                self._roster.remove(message.player)
                world.buffers.keep_only(self._roster.present)
                self._view.changed()
            case m.Pointer() if self._cursors:
                self._cursors.receive(message)
            case m.Said():
                self._chat.heard([message])
            case m.Settings():
                self._roster.settings = message
            case m.Scattered():
                self._roster.elsewhere = message.people
            case m.Welcome() if self._session.status != "refused":
                self._welcome(message, now)
            case m.Sample() if self._referee.can_read(message):
                self._session.answer(self._rounds.read(message), now)
            case m.Sample():
                self._session.answer(m.Reading(message.room, False), now)
            case m.Refused(fatal=True):
                self._session.refused(message)
            case m.Refused():
                self._chat.refusals += message.code.startswith("chat_")
                self._notices.append(message.message)

    def _welcome(self, welcome: m.Welcome, now: float) -> None:
        old, new = self._session.identity, welcome.identity
        restarted = welcome.incarnation != self._session.incarnation
        stranger = (old.room, old.player) != (new.room, new.player)
        if old == new:
            self._worlds.present.timeline.run(everything=True)
        elif old.player:
            self._say_goodbye(stranger)
        self._session.welcomed(welcome, now)
        if old.round != new.round or (
            old != new and (old.player or self._worlds.first.drew or welcome.seed)
        ):
            for player in self._roster.players.values():
                player.body = None
            build = partial(self._worlds.begin, self._view.revision + 1, welcome.seed)
            self._rounds.begin(welcome.level, self._session.hello.level, build)
        world, roster = self._worlds.present, self._roster
        roster.settings, roster.elsewhere = welcome.settings, welcome.elsewhere
        self._view.changed()
        if stranger:
            roster.players.clear()
            roster.spectators.clear()
            roster.hosts.clear()
        if old.player and old.room != new.room:
            self._chat.forget()
        elif restarted:
            self._chat.rewind(welcome.chat)
        self._chat.heard(welcome.chat)
        if welcome.news:
            self._notices.append(welcome.news)
        for presence in welcome.players:
            roster.update(presence)
        self._referee.committed(welcome.state)
        self._referee.appointed(welcome.referee)
        if restarted:
            world.buffers.clear()
        world.dice.synchronise(welcome.rolls)
        world.platforms.synchronise(welcome.orders)
        world.spawning.synchronise(welcome, restarted)
        world.scene.space.take_reading()
        present = {presence.id for presence in welcome.players}
        for id in [*roster.players, *roster.spectators]:
            if id not in present:
                roster.remove(id)
        world.buffers.keep_only(present)

    def _say_goodbye(self, stranger: bool) -> None:
        """Report the end of a world while it stands, so that what the game does ends with it."""
        world = self._worlds.present
        for entity in list(world.scene.registry.by_name.values()):
            if (
                "hide" in self._runner.hooks.listeners
                and entity.number in world.scene.registry.by_number
            ):
                world.spawning.remove(entity)
        for id in list(self._roster.players):
            if stranger and id != self._session.me:
                self._roster.remove(id)
