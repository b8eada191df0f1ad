"""From the `--store` setting to a store."""

import os
from pathlib import Path

import platformdirs

from .sqlite import SqliteStore
from .store import Store

_REDIS_SCHEMES = ("redis://", "rediss://", "unix://")
_SQLITE_SUFFIXES = (".sqlite3", ".sqlite", ".db")


def choose_store(setting: str | os.PathLike[str] | None, relay: str, most_bytes: int) -> Store:
    """`relay` tells apart those that share the default file. Raises `ValueError`.

    Nothing is opened until it is used.
    """
    text = os.fspath(setting or "")
    if not text:
        return SqliteStore(
            platformdirs.user_state_path("jostle") / "rooms.sqlite3", most_bytes, relay
        )
    if text == "none":
        return Store()
    if text.startswith(_REDIS_SCHEMES):
        from .redis import RedisStore

        return RedisStore(text)
    # The text is not repeated: a mistyped URL may hold a password.
    if "://" in text or not text.endswith(_SQLITE_SUFFIXES):
        raise ValueError(
            "The store must be a file whose name ends in .sqlite3, .sqlite or .db, "
            "a redis:// or rediss:// URL, or none."
        )
    return SqliteStore(Path(text).expanduser().absolute(), most_bytes)
