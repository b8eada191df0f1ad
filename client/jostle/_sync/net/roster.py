"""Who is in the room."""

from collections.abc import Callable, Mapping
from typing import Any

from jostle._authoring.codec import Codec, UnreadableError
from jostle._authoring.input import Input
from jostle._authoring.readonly import read_only
from jostle._authoring.runner import Runner
from jostle._protocol import messages as m
from jostle.errors import UsageError
from jostle.player import Player

from .session import Session

_FIX = "A player's properties are read-only. Use room.set_properties(name=value)."


class Roster:
    def __init__(self, session: Session, runner: Runner, codec: Codec, input: Input) -> None:
        self._session = session
        self._runner = runner
        self._codec = codec
        self._input = input
        self.foreseen: Callable[[Player], Mapping[str, Any]] | None = None
        self.meet: Callable[[Player], None] = lambda player: None
        """Lets the present round share a player's attributes."""
        self.players: dict[int, Player] = {}
        self.spectators: dict[int, Player] = {}
        self.hosts: dict[int, int] = {}
        """For each computer player, whose tab runs it."""
        self.settings = m.Settings(0, False, False)
        self.elsewhere: tuple[m.Elsewhere, ...] = ()
        self.unannounced: list[Player] = []
        """Those for whom `on_join` waits until their avatar is there."""
        self._unseated: list[Player] = []
        """Those who left and came back to watch, while this tab heard nothing."""

    @property
    def me(self) -> Player:
        if player := self.get(self._session.me):
            return player
        raise UsageError("room.me is not known until this tab has joined the room.")

    @property
    def present(self) -> set[int]:
        return {*self.players, *self.spectators}

    def get(self, id: int) -> Player | None:
        return self.players.get(id) or self.spectators.get(id)

    def update(self, presence: m.Presence) -> None:
        seated = presence.id in self.players
        if not (player := self.get(presence.id)):
            player = Player(presence.id, self._runner)
            player._foreseen = self.foreseen
            self.meet(player)
        player.name, player.seat, player.away = presence.name, presence.seat, presence.away
        player.computer = presence.host is not None
        if presence.host is not None:
            self.hosts[player.id] = presence.host
        player._poor = presence.poor
        has_avatar = player.seat is not None and self._runner.hooks.avatar
        player.avatar = f"avatar#{player.id}" if has_avatar else None
        try:
            unpacked = self._codec.unpack(presence.properties, dict)
        except UnreadableError:
            unpacked = {}
        player._properties = read_only(unpacked, _FIX)
        if player.id == self._session.me:
            player._hands = self._input.hands
        (self.players if player.seat is None else self.spectators).pop(player.id, None)
        (self.spectators if player.seat is None else self.players)[player.id] = player
        if not seated and player.seat is not None:
            self.unannounced.append(player)
        elif seated and player.seat is None:
            self._unseated.append(player)

    def announce(self) -> None:
        while self._unseated:
            self._runner.notify("leave", self._unseated.pop(0))
        while self.unannounced:
            player = self.unannounced.pop(0)
            if player.id in self.players:
                self._runner.notify("join", player)

    def remove(self, id: int) -> None:
        self.announce()
        self.spectators.pop(id, None)
        self.hosts.pop(id, None)
        if player := self.players.pop(id, None):
            self._runner.notify("leave", player)
