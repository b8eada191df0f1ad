"""Who is in the room."""

from typing import TYPE_CHECKING

from jostle._protocol import messages as m
from jostle.errors import UsageError
from jostle.player import Player

from .guarding import read_only
from .values import UnreadableError

if TYPE_CHECKING:
    from .client import Client

_FIX = "A player's properties are read-only. Use room.set_properties(name=value)."


class Roster:
    def __init__(self, client: "Client") -> None:
        self.client = client
        self.players: dict[int, Player] = {}
        self.spectators: dict[int, Player] = {}
        self.settings = m.Settings(0, False, False)
        self.unannounced: list[Player] = []
        """Those for whom `on_join` waits until their avatar is there."""
        self._unseated: list[Player] = []
        """Those who left and came back to watch, while this tab heard nothing."""

    @property
    def me(self) -> Player:
        if player := self.get(self.client.world.me):
            return player
        raise UsageError("room.me is not known until this tab has joined the room.")

    def get(self, id: int) -> Player | None:
        return self.players.get(id) or self.spectators.get(id)

    def update(self, presence: m.Presence) -> None:
        seated = presence.id in self.players
        player = self.get(presence.id) or Player(presence.id)
        player.name, player.seat, player.away = presence.name, presence.seat, presence.away
        has_avatar = player.seat is not None and self.client.game._hooks.avatar
        player.avatar = f"avatar#{player.id}" if has_avatar else None
        try:
            unpacked = self.client.codec.unpack(presence.properties, dict)
        except UnreadableError:
            unpacked = {}
        player._properties, player._rules = read_only(unpacked, _FIX), self.client.rules
        if player.id == self.client.session.identity.player:
            player._hands = self.client.input.hands
        (self.players if player.seat is None else self.spectators).pop(player.id, None)
        (self.spectators if player.seat is None else self.players)[player.id] = player
        if not seated and player.seat is not None:
            self.unannounced.append(player)
        elif seated and player.seat is None:
            self._unseated.append(player)
        self.client.view.changed()

    def announce(self) -> None:
        while self._unseated:
            self.client.world.notify("leave", self._unseated.pop(0))
        while self.unannounced:
            player = self.unannounced.pop(0)
            if player.id in self.players:
                self.client.world.notify("join", player)

    def remove(self, id: int) -> None:
        self.announce()
        self.spectators.pop(id, None)
        self.client.view.changed()
        if player := self.players.pop(id, None):
            self.client.world.notify("leave", player)
