"""Checkpoints in an SQLite file."""

import logging
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from jostle_relay._core.hub import Key
from jostle_relay._logs import note

from .store import Store, StoreError

APPLICATION_ID = int.from_bytes(b"JSTL")
SCHEMA_VERSION = 1
SET_ASIDE_SECONDS = 30 * 86_400
_BUSY_SECONDS = 2.0
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)

_SCHEMA = f"""
PRAGMA auto_vacuum = INCREMENTAL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS rooms (
    relay TEXT, game TEXT, room TEXT, expires REAL, checkpoint BLOB,
    PRIMARY KEY (relay, game, room)
);
CREATE TABLE IF NOT EXISTS damaged (
    relay TEXT, game TEXT, room TEXT, expires REAL, checkpoint BLOB
);
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {SCHEMA_VERSION};
COMMIT;
"""
_THIS_ROOM = "relay = ? AND game = ? AND room = ?"


class SqliteStore(Store):
    """Relays with different `relay` names can share a file, and see none of each other's rooms."""

    def __init__(self, path: Path, most_bytes: int, relay: str = "") -> None:
        self.path = path
        self.relay = relay
        self.label = str(path)
        self.most_bytes = most_bytes
        self._database: sqlite3.Connection | None = None

    def take(self, key: Key) -> bytes | None:
        try:
            with self.transaction() as database:
                row = database.execute(
                    "SELECT CAST(checkpoint AS BLOB) FROM rooms "
                    f"WHERE {_THIS_ROOM} AND expires > ?",
                    (self.relay, *key, time.time()),
                ).fetchone()
        except _SetAsideError:
            return None
        return (row[0] or b"") if row else None

    def save(self, checkpoints: Mapping[Key, bytes], keep_seconds: float) -> None:
        expires = time.time() + keep_seconds
        rows = [(self.relay, *key, expires, data) for key, data in checkpoints.items()]
        try:
            self._write(rows)
        except StoreError as error:
            # With little space left, one large room must not keep the others from being saved.
            if getattr(error.__cause__, "sqlite_errorcode", 0) == sqlite3.SQLITE_FULL:
                for row in rows:
                    with suppress(StoreError):
                        self._write([row])
            raise

    def _write(self, rows: list[tuple[str, str, str, float, bytes]]) -> None:
        with self.transaction() as database:
            database.executemany("INSERT OR REPLACE INTO rooms VALUES (?, ?, ?, ?, ?)", rows)

    def delete(self, key: Key) -> None:
        with self.transaction() as database:
            database.execute(f"DELETE FROM rooms WHERE {_THIS_ROOM}", (self.relay, *key))

    def set_aside(self, key: Key) -> str:
        with self.transaction() as database:
            database.execute(
                "INSERT INTO damaged SELECT relay, game, room, ?, checkpoint "
                f"FROM rooms WHERE {_THIS_ROOM}",
                (time.time() + SET_ASIDE_SECONDS, self.relay, *key),
            )
            database.execute(f"DELETE FROM rooms WHERE {_THIS_ROOM}", (self.relay, *key))
        return f"the table 'damaged' of {self.path}"

    def expire(self) -> None:
        with self.transaction() as database:
            for table in ("rooms", "damaged"):
                database.execute(f"DELETE FROM {table} WHERE expires <= ?", (time.time(),))
            database.executescript("PRAGMA incremental_vacuum;")

    def close(self) -> None:
        database, self._database = self._database, None
        if database:
            with suppress(sqlite3.Error):
                database.close()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            # A file that was deleted would swallow every write without complaint.
            if not self.path.exists():
                self.close()
            with self._database or self._open() as database:
                yield database
        except (sqlite3.Error, OSError) as error:
            self.close()
            if getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGE:
                self._set_file_aside(error)
                raise _SetAsideError(f"{self.path} was damaged") from error
            raise StoreError(f"{self.path}: {error}") from error

    def _open(self) -> sqlite3.Connection:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        if not self.path.exists():
            self.path.touch(0o600)
        database = self._database = sqlite3.connect(
            self.path, timeout=_BUSY_SECONDS, check_same_thread=False
        )

        def ask(pragma: str) -> int:
            return int(database.execute(f"PRAGMA {pragma}").fetchone()[0])

        if not ask("schema_version"):
            database.executescript(_SCHEMA)
        if ask("application_id") != APPLICATION_ID:
            raise sqlite3.DatabaseError("it is another program's database, so it is left untouched")
        if ask("user_version") > SCHEMA_VERSION:
            raise sqlite3.DatabaseError(
                "a newer version of Jostle made it, so it is left untouched"
            )
        database.execute("PRAGMA journal_mode = WAL")
        database.execute(f"PRAGMA max_page_count = {self.most_bytes // ask('page_size') + 1}")
        return database

    def _set_file_aside(self, reason: Exception) -> None:
        aside = f"{self.path}.damaged-{time.strftime('%Y%m%d-%H%M%S')}"
        try:
            for ending in ("", "-wal", "-shm"):
                with suppress(FileNotFoundError):
                    Path(f"{self.path}{ending}").rename(aside + ending)
        except OSError as error:
            raise StoreError(f"{self.path} is damaged, and cannot be moved: {error}") from error
        text = (
            f"The store was damaged ({reason}). It is now {aside}, and a new one takes its place."
        )
        note(logging.ERROR, "store_damaged", text)


class _SetAsideError(StoreError):
    """The file has been moved away. The next call starts a new one."""
