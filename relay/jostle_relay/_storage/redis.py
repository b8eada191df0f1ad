"""Checkpoints, leases and the public list in Redis, for several relays.

A room is a hash of its `checkpoint` and a `fence`: a token that is new each time a relay takes
the room. Only the holder of the current fence can write or renew. The lease is a second key,
which expires; while it exists, no other relay can take the room.
"""

import json
import secrets
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from jostle_relay._core.hub import Key, Listing

from .sqlite import SET_ASIDE_SECONDS
from .store import HeldElsewhereError, Store, StoreError

PREFIX = "jostle:1:"
LEASE_SECONDS = 5.0
_TIMEOUT_SECONDS = 2.0
_LEASE_MS = round(LEASE_SECONDS * 1000)
# A room that was never saved keeps its fence this long after its last renewal.
_FENCE_SECONDS = 3600

# KEYS are the room and its lease, and ARGV[1] is the caller's fence, which starts with its name.
_TAKE = f"""
local lease = redis.call('GET', KEYS[2])
if lease and lease:sub(1, #ARGV[2]) ~= ARGV[2] then return 0 end
redis.call('SET', KEYS[2], ARGV[1], 'PX', {_LEASE_MS})
redis.call('HSET', KEYS[1], 'fence', ARGV[1])
if redis.call('TTL', KEYS[1]) < 0 then redis.call('EXPIRE', KEYS[1], {_FENCE_SECONDS}) end
return redis.call('HGET', KEYS[1], 'checkpoint')
"""
# The usual way out comes first and allocates nothing, so it works when Redis is full. Where
# there is no fence at all, Redis has lost its data, and the first relay to notice keeps the room.
_RENEW = f"""
if redis.call('GET', KEYS[2]) == ARGV[1] then return redis.call('PEXPIRE', KEYS[2], {_LEASE_MS}) end
local fence = redis.call('HGET', KEYS[1], 'fence')
if redis.call('EXISTS', KEYS[2]) == 1 or (fence and fence ~= ARGV[1]) then return 0 end
redis.call('SET', KEYS[2], ARGV[1], 'PX', {_LEASE_MS})
return 1
"""
_HOLDS = "if redis.call('GET', KEYS[2]) ~= ARGV[1] then return 0 end\n"
_SAVE = f"""{_HOLDS}
redis.call('HSET', KEYS[1], 'fence', ARGV[1], 'checkpoint', ARGV[2])
return redis.call('PEXPIRE', KEYS[1], ARGV[3])
"""
_SET_ASIDE = f"""{_HOLDS}
redis.call('SET', KEYS[3], redis.call('HGET', KEYS[1], 'checkpoint'), 'EX', {SET_ASIDE_SECONDS})
return redis.call('HDEL', KEYS[1], 'checkpoint')
"""
_DELETE = f"{_HOLDS}return redis.call('HDEL', KEYS[1], 'checkpoint')"
_RELEASE = f"""{_HOLDS}
if redis.call('HEXISTS', KEYS[1], 'checkpoint') == 0 then redis.call('DEL', KEYS[1]) end
return redis.call('DEL', KEYS[2])
"""


def name_of(kind: str, key: Key) -> str:
    return f"{PREFIX}{kind}:{quote(key[0], safe='')}:{quote(key[1], safe='')}"


class RedisStore(Store):
    lease_seconds = LEASE_SECONDS

    def __init__(self, url: str) -> None:
        try:
            self._redis: Any = redis.Redis.from_url(
                url,
                socket_timeout=_TIMEOUT_SECONDS,
                socket_connect_timeout=_TIMEOUT_SECONDS,
                retry=Retry(NoBackoff(), 1, (redis.ConnectionError,)),
            )
            # Its options are not checked until a connection is made, which opens nothing yet.
            pool = self._redis.connection_pool
            pool.connection_class(**pool.connection_kwargs)
        except (ValueError, TypeError, AttributeError, redis.RedisError):
            raise ValueError(
                "The store's Redis URL cannot be read. Check its form, and any options after ?."
            ) from None
        where = self._redis.connection_pool.connection_kwargs
        place = where.get("path") or f"{where.get('host')}:{where.get('port', 6379)}"
        self.label = f"Redis at {place}"
        self._name = secrets.token_hex(8)
        self._fences: dict[Key, str] = {}

    def take(self, key: Key) -> bytes | None:
        fence = self._name + secrets.token_hex(8)
        with self._guarded():
            found: bytes | int | None = self._redis.eval(_TAKE, 2, *_keys(key), fence, self._name)
        if isinstance(found, int):
            raise HeldElsewhereError
        self._fences[key] = fence
        return found

    def renew(self, keys: Collection[Key]) -> list[Key]:
        if not keys:
            with self._guarded():
                self._redis.ping()
        kept = self._for_each(_RENEW, dict.fromkeys(keys, ()))
        lost = [key for key, ours in zip(keys, kept, strict=True) if not ours]
        for key in lost:
            self._fences.pop(key, None)
        return lost

    def save(self, checkpoints: Mapping[Key, bytes], keep_seconds: float) -> None:
        keep = max(1, round(keep_seconds * 1000))
        self._for_each(_SAVE, {key: (data, keep) for key, data in checkpoints.items()})

    def delete(self, key: Key) -> None:
        self._for_each(_DELETE, {key: ()})

    def set_aside(self, key: Key) -> str:
        aside = f"{name_of('damaged', key)}:{secrets.token_hex(4)}"
        with self._guarded():
            self._redis.eval(_SET_ASIDE, 3, *_keys(key), aside, self._fences[key])
        return f"the Redis key {aside}"

    def release(self, keys: Collection[Key]) -> None:
        try:
            self._for_each(_RELEASE, dict.fromkeys(keys, ()))
        finally:
            for key in keys:
                self._fences.pop(key, None)

    def exchange(self, listings: Sequence[Listing]) -> list[Listing]:
        roll, own = f"{PREFIX}relays", f"{PREFIX}listed:{self._name}"
        with self._guarded():
            if listings:
                self._redis.set(own, json.dumps(listings), px=_LEASE_MS)
                self._redis.sadd(roll, own)
            else:
                self._redis.delete(own)
            others = [name for name in self._redis.smembers(roll) if name != own.encode()]
            lists = self._redis.mget(others) if others else []
            if gone := [name for name, text in zip(others, lists, strict=True) if not text]:
                self._redis.srem(roll, *gone)
        return [tuple(row) for text in lists if text for row in json.loads(text)]

    def close(self) -> None:
        self._redis.close()

    @contextmanager
    def client(self) -> Iterator[Any]:
        """For keys that are not a room's. Any thread may use it."""
        with self._guarded():
            yield self._redis

    def _for_each(self, script: str, arguments: Mapping[Key, tuple[Any, ...]]) -> list[int]:
        with self._guarded():
            batch = self._redis.pipeline(transaction=False)
            for key, more in arguments.items():
                batch.eval(script, 2, *_keys(key), self._fences.get(key, "none"), *more)
            # A pipeline's own errors quote the command, and so a checkpoint.
            results: list[Any] = batch.execute(raise_on_error=False)
            for result in results:
                if isinstance(result, Exception):
                    raise result
        return results

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except (redis.RedisError, OSError) as error:
            raise StoreError(f"{self.label}: {error}") from error


def _keys(key: Key) -> tuple[str, str]:
    return name_of("room", key), name_of("lease", key)
