"""What a store of games does. Its methods block, raise `StoreError`, and are called in turn."""

import json
from dataclasses import asdict, dataclass
from typing import Protocol


@dataclass(frozen=True, slots=True)
class SharedGame:
    id: str
    title: str
    size: int
    updated: float
    """In seconds since 1970."""
    digest: str
    """Of its content, which is a zip."""

    def encode(self) -> str:
        return json.dumps({"version": 1, **asdict(self)})

    @classmethod
    def decode(cls, text: str | bytes) -> "SharedGame":
        fields = json.loads(text)
        return cls(*(fields[name] for name in cls.__slots__))


class GameStore(Protocol):
    def put(self, game: SharedGame, content: bytes) -> None:
        """Add or replace it, all or nothing."""

    def find(self, id: str) -> SharedGame | None: ...

    def content(self, id: str) -> bytes | None: ...

    def all(self) -> list[SharedGame]: ...

    def delete(self, id: str) -> bool:
        """Whether it was there."""

    def close(self) -> None:
        """Let go of files and sockets. Any later call opens them again."""


class MemoryGames:
    def __init__(self) -> None:
        self._games: dict[str, tuple[SharedGame, bytes]] = {}

    def put(self, game: SharedGame, content: bytes) -> None:
        self._games[game.id] = game, content

    def find(self, id: str) -> SharedGame | None:
        return self._games[id][0] if id in self._games else None

    def content(self, id: str) -> bytes | None:
        return self._games[id][1] if id in self._games else None

    def all(self) -> list[SharedGame]:
        return [game for game, _ in self._games.values()]

    def delete(self, id: str) -> bool:
        return bool(self._games.pop(id, None))

    def close(self) -> None:
        pass
