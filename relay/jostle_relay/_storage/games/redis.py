"""Shared games in Redis: one hash lists them, and each one's content is a key. None expires."""

from ..redis import PREFIX, RedisStore
from .store import SharedGame

_LIST = f"{PREFIX}shared-games"
# A script, since a pipeline's errors would quote the game.
_PUT = "redis.call('SET', KEYS[2], ARGV[3]) return redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])"
_DELETE = "redis.call('DEL', KEYS[2]) return redis.call('HDEL', KEYS[1], ARGV[1])"


class RedisGames:
    def __init__(self, store: RedisStore) -> None:
        self._store = store

    def put(self, game: SharedGame, content: bytes) -> None:
        with self._store.client() as redis:
            redis.eval(_PUT, 2, _LIST, _key(game.id), game.id, game.encode(), content)

    def find(self, id: str) -> SharedGame | None:
        with self._store.client() as redis:
            about = redis.hget(_LIST, id)
        return SharedGame.decode(about) if about else None

    def content(self, id: str) -> bytes | None:
        with self._store.client() as redis:
            content: bytes | None = redis.get(_key(id))
        return content

    def all(self) -> list[SharedGame]:
        with self._store.client() as redis:
            return [SharedGame.decode(about) for about in redis.hvals(_LIST)]

    def delete(self, id: str) -> bool:
        with self._store.client() as redis:
            return bool(redis.eval(_DELETE, 2, _LIST, _key(id), id))

    def close(self) -> None:
        self._store.close()


def _key(id: str) -> str:
    return f"{PREFIX}shared-game:{id}"
