"""A random secret that outlasts a restart, from which the codes in printed links are made."""

import os
import secrets

import platformdirs
from filelock import FileLock

from jostle_relay._logs import log

from .sqlite import SqliteStore
from .store import Store

_BYTES = 32


def lasting_secret(store: Store) -> bytes:
    """It is kept beside a store that is a file, and otherwise in the user's state folder."""
    folder = platformdirs.user_state_path("jostle")
    if isinstance(store, SqliteStore):
        folder = store.path.parent
    path, fresh = folder / ".jostle-secret", secrets.token_bytes(_BYTES)
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        with FileLock(f"{path}.lock"), open(path, "a+b", opener=_for_owner) as file:
            file.seek(0)
            kept = file.read(_BYTES)
            file.write(fresh[len(kept) :])
        return kept + fresh[len(kept) :]
    except OSError as error:
        log.warning(
            "Cannot keep %s (%s), so links will change at each start.", path, error.strerror
        )
        return fresh


def _for_owner(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
