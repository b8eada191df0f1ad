"""From a store of rooms to the store of games that goes with it."""

from ..sqlite import SqliteStore
from ..store import Store
from .sqlite import SqliteGames
from .store import GameStore, MemoryGames


def games_in(store: Store) -> GameStore:
    if isinstance(store, SqliteStore):
        return SqliteGames(store)
    if type(store) is not Store:  # Only then, as Redis is slow to import.
        from ..redis import RedisStore
        from .redis import RedisGames

        if isinstance(store, RedisStore):
            return RedisGames(store)
    return MemoryGames()
