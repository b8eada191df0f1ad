"""Shared games in the rooms' SQLite file, by a connection of their own."""

from collections.abc import Iterator
from contextlib import contextmanager
from sqlite3 import Connection

from ..sqlite import SqliteStore
from .store import SharedGame


class SqliteGames:
    """All relays that use one file have the same shared games."""

    def __init__(self, rooms: SqliteStore) -> None:
        self._store = SqliteStore(rooms.path, rooms.most_bytes)

    def put(self, game: SharedGame, content: bytes) -> None:
        with self._table() as database:
            row = game.id, game.encode(), content
            database.execute("INSERT OR REPLACE INTO shared_games VALUES (?, ?, ?)", row)

    def find(self, id: str) -> SharedGame | None:
        with self._table() as database:
            row = database.execute("SELECT about FROM shared_games WHERE id = ?", [id]).fetchone()
        return SharedGame.decode(row[0]) if row else None

    def content(self, id: str) -> bytes | None:
        with self._table() as database:
            row = database.execute("SELECT content FROM shared_games WHERE id = ?", [id]).fetchone()
        return bytes(row[0]) if row else None

    def all(self) -> list[SharedGame]:
        with self._table() as database:
            rows = database.execute("SELECT about FROM shared_games").fetchall()
        return [SharedGame.decode(about) for (about,) in rows]

    def delete(self, id: str) -> bool:
        with self._table() as database:
            return bool(database.execute("DELETE FROM shared_games WHERE id = ?", [id]).rowcount)

    def close(self) -> None:
        self._store.close()

    @contextmanager
    def _table(self) -> Iterator[Connection]:
        with self._store.transaction() as database:
            database.execute(
                "CREATE TABLE IF NOT EXISTS shared_games "
                "(id TEXT PRIMARY KEY, about TEXT, content BLOB)"
            )
            yield database
