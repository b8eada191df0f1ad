"""Moves rooms between the hub and the store.

The store is used from one thread, so its calls happen in the order in which they were asked for.
A room is loaded when someone connects to it, and held until it has left the hub. The rooms of a
group are loaded and held together, even those that do not exist yet, so one relay has them all.
"""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from math import inf
from typing import Any, TypeVar

from jostle_relay._core.hub import Hub, Key, Listing, is_draft
from jostle_relay._core.persistence import checkpoints
from jostle_relay._core.persistence.drafts import Draft, Drafter
from jostle_relay._core.persistence.format import StoredRoom
from jostle_relay._core.rooms import recovery
from jostle_relay._logs import log, note

from .store import HeldElsewhereError, Store, StoreError

T = TypeVar("T")

SAVE_SECONDS = 1.0
# A room where nothing moves is still saved now and then, so that it is known to be in use.
_REFRESH_SECONDS = 15.0
# On a busy relay each pause is long, so pausing after every room would starve the checkpoints.
_CAPTURE_SECONDS = 0.02
_EXPIRE_SECONDS = 60.0
_COMPLAIN_SECONDS = 60.0
# The relay stops this long before its leases do, in case its clock runs slower than the store's.
_LEASE_MARGIN_SECONDS = 0.5


class UnavailableError(Exception):
    """This relay cannot have the room now. Another may, or this one later."""


class Keeper:
    def __init__(self, hub: Hub, store: Store) -> None:
        self.store = store
        self.elsewhere: list[Listing] = []
        self.problem = ""
        """Why the store last failed, until it works again."""
        self.counts: Counter[str] = Counter()
        self.wake: Callable[[], None] = lambda: None
        """Called when the hub may have something new to do."""
        self._hub = hub
        self._drafter = Drafter()
        self._thread = ThreadPoolExecutor(1, "jostle-store")
        self._held: dict[Key, float] = {}
        """When each room was last saved. Infinity marks one that must never be."""
        self._written: set[Key] = set()
        self._unread: set[Key] = set()
        self._opening: dict[Key, asyncio.Task[None]] = {}
        self._visitors: Counter[Key] = Counter()
        self._task: asyncio.Task[None] | None = None
        self._turn = asyncio.Lock()
        self._expired = self._complained = -inf
        self._extend(-inf if store.lease_seconds != inf else 0)

    @property
    def can_host(self) -> bool:
        """False once a store that gives leases has failed for longer than one lasts."""
        return not self.problem or time.monotonic() <= self._hub.leased_until

    def start(self) -> None:
        """An app that is mounted in another gets no start-up event, so visitors call this too."""
        loop = asyncio.get_running_loop()
        if not self._task or self._task.done() or self._task.get_loop() is not loop:
            self._turn = asyncio.Lock()
            self._task = loop.create_task(self._run())

    async def stop(self) -> None:
        """Save every room, and hand them over to whichever relay is asked for them next."""
        async with self._turn:
            if self._task:
                self._task.cancel()
                self._task = None
        self._complained = -inf  # What is lost now is lost for good, so it is always logged.
        await self.flush()
        keys = list(self._held)
        self._held.clear()
        for key in keys:
            self._hub.evict(key, None)
        with suppress(StoreError):
            await self._ask(self.store.release, keys)
            await self._ask(self.store.exchange, [])
        await self._ask(self.store.close)

    async def flush(self) -> None:
        self._hub.changed.update(key for key, room in self._hub.rooms.items() if room.members)
        await self.sync()

    async def enter(self, key: Key, address: str) -> None:
        """Have a room in the hub, if it exists, until `leave`, which must follow in any case.

        Raises `UnavailableError` or `RefusalError`.
        """
        self._visitors[key] += 1
        self.start()
        if self._has(key):
            if time.monotonic() > self._hub.leased_until:
                raise UnavailableError
            return
        keys = self._hub.group_keys(key)
        if keys[0] not in self._opening:
            task = self._opening[keys[0]] = asyncio.create_task(self._open(keys, address))
            task.add_done_callback(lambda task: task.cancelled() or task.exception())
        await asyncio.shield(self._opening[keys[0]])

    async def fetch(self, keys: list[Key], address: str) -> None:
        """Bring these rooms into the hub, if they exist, for as long as an empty room stays."""
        for key in keys:
            try:
                await self.enter(key, address)
            finally:
                self.leave(key)
                self.wake()

    def _has(self, key: Key) -> bool:
        return key in self._held and (key in self._hub.rooms or key in self._hub.adopted)

    def leave(self, key: Key) -> None:
        self._visitors[key] -= 1
        if not self._visitors[key]:
            del self._visitors[key]

    async def _open(self, keys: list[Key], address: str) -> None:
        hub, damaged = self._hub, {}
        try:
            found = {key: await self._hold(key) for key in keys if not self._has(key)}
        finally:
            del self._opening[keys[0]]
        # Nothing is awaited here, so nobody joins a group of which only a part is back.
        for key, stored in found.items():
            if stored and key not in hub.rooms and key not in hub.adopted:
                try:
                    hub.restore(key, stored, time.monotonic(), time.time(), address)
                except checkpoints.DamagedError as error:
                    damaged[key] = error
                else:
                    self.counts["restored"] += 1
                    note(logging.INFO, "room_restored", "A room was restored.", **_named(key))
        for key, reason in damaged.items():
            await self._ask(self._set_aside, key, reason)

    async def _hold(self, key: Key) -> StoredRoom | None:
        asked = time.monotonic()
        try:
            stored, writable = await self._ask(self._load, key)
        except HeldElsewhereError:
            raise UnavailableError from None
        except StoreError as error:
            self._fail(error)
            if self.store.lease_seconds != inf:
                raise UnavailableError from None
            # Nothing is written before the store has shown what it holds.
            self._unread.add(key)
            stored, writable = None, False
        if not self._held:
            self._extend(asked)
        self._held[key] = asked if writable else inf
        return stored

    def _load(self, key: Key) -> tuple[StoredRoom | None, bool]:
        """The room's checkpoint, and whether a new one may be written."""
        data = self.store.take(key)
        try:
            return None if data is None else checkpoints.decode(data), True
        except checkpoints.DamagedError as error:
            self._set_aside(key, error)
            return None, True
        except checkpoints.NewerError as error:
            text = (
                f"A checkpoint is from a newer version of Jostle ({error}). It is left untouched; "
                "the room starts afresh and will not be saved."
            )
            note(logging.WARNING, "checkpoint_newer", text, **_named(key))
            return None, False

    def _set_aside(self, key: Key, reason: Exception) -> None:
        self.counts["damaged"] += 1
        try:
            fate = f"It was set aside in {self.store.set_aside(key)}"
        except StoreError as error:
            fate = f"It could not be set aside ({error})"
        text = f"A checkpoint is damaged: {reason}. {fate}, and the room starts afresh."
        note(logging.ERROR, "checkpoint_damaged", text, **_named(key))

    async def _run(self) -> None:
        while True:
            began = time.monotonic()
            try:
                await self.sync()
            except Exception:
                log.exception("Internal error while saving rooms")
            await asyncio.sleep(max(began + SAVE_SECONDS - time.monotonic(), SAVE_SECONDS / 10))

    async def sync(self) -> None:
        """One turn: renew the leases, save what has changed, and let go of what has gone."""
        async with self._turn:
            failure = None
            for step in (self._renew, self._save, self._forget_adopted, self._tidy):
                try:
                    await step()
                except StoreError as error:
                    failure = failure or error
            if failure:
                self._fail(failure)
            elif self.problem:
                self.problem, self._complained = "", -inf
                note(logging.WARNING, "store_recovered", "The store works again.")

    async def _renew(self) -> None:
        asked, keys = time.monotonic(), list(self._held)
        for key in await self._ask(self.store.renew, keys):
            del self._held[key]
            self._hub.evict(key, None)
            self.counts["lost"] += 1
            note(logging.WARNING, "room_lost", "Another relay has taken a room.", **_named(key))
            self.wake()
        self._extend(asked)

    def _extend(self, asked: float) -> None:
        self._hub.leased_until = asked + self.store.lease_seconds - _LEASE_MARGIN_SECONDS

    async def _save(self) -> None:
        hub, now, captured, drafted = self._hub, time.monotonic(), {}, {}
        for key in self._unread & self._held.keys():
            _, writable = await self._ask(self._load, key)
            self._held[key] = now if writable else inf
            self._unread.remove(key)
        self._unread.intersection_update(self._held)
        refresh = min(_REFRESH_SECONDS, hub.limits.keep_seconds / 2)
        paused = time.monotonic()
        for key, saved in list(self._held.items()):
            room = hub.rooms.get(key)
            # Saving a room that nobody has joined would let a knock put off its expiry.
            if not room or saved == inf or room.group.as_of != inf:
                continue
            if key in hub.changed or (room.members and now - saved > refresh):
                hub.changed.discard(key)
                room.now = time.monotonic() - room.origin
                captured[key] = drafted[room] = self._drafter.draft(room, time.time())
                if time.monotonic() - paused > _CAPTURE_SECONDS:
                    await asyncio.sleep(0)
                    paused = time.monotonic()
        hub.changed.intersection_update(hub.rooms)
        if not captured:
            return
        try:
            await self._ask(self._write, captured)
        except BaseException:
            hub.changed.update(captured)
            raise
        self._held.update((key, now) for key in captured if self._held.get(key, inf) != inf)
        self._written.update(captured)
        self.counts["saved"] += len(captured)
        for room, draft in drafted.items():
            recovery.stored(room, [(each.id, each.done) for each in draft.rest.members])

    def _write(self, captured: dict[Key, Draft]) -> None:
        encoded = {key: draft.encode() for key, draft in captured.items() if not is_draft(key)}
        self.store.save(encoded, self._hub.limits.keep_seconds)

    async def _forget_adopted(self) -> None:
        """A room's old checkpoint goes once its new one is written, or two games would have it."""
        hub = self._hub
        for old, new in list(hub.adopted.items()):
            if old in hub.rooms or new not in hub.rooms:
                del hub.adopted[old]
            elif new in self._written:
                await self._ask(self.store.delete, old)
                del hub.adopted[old]
        self._written.clear()

    async def _tidy(self) -> None:
        wanted = {*self._hub.rooms, *self._hub.adopted, *self._visitors, *self._opening}
        in_use = {each for key in wanted for each in self._hub.group_keys(key)}
        if gone := [key for key in self._held if key not in in_use]:
            for key in gone:
                del self._held[key]
            await self._ask(self.store.release, gone)
        self.elsewhere = await self._ask(self.store.exchange, self._hub.listings())
        if self.problem or time.monotonic() - self._expired > _EXPIRE_SECONDS:
            self._expired = time.monotonic()
            await self._ask(self.store.expire)

    def _fail(self, error: StoreError) -> None:
        self.problem, self.elsewhere = str(error), []
        self.counts["failed"] += 1
        if time.monotonic() - self._complained > _COMPLAIN_SECONDS:
            self._complained = time.monotonic()
            leased = self.store.lease_seconds != inf
            outlook = "Play goes on, unsaved" + (" while the leases last." if leased else ".")
            note(logging.ERROR, "store_failed", f"The store has failed: {error}. {outlook}")

    def _ask(self, call: Callable[..., T], *arguments: Any) -> "asyncio.Future[T]":
        return asyncio.get_running_loop().run_in_executor(self._thread, call, *arguments)


def _named(key: Key) -> dict[str, str]:
    return {"game": key[0], "room": key[1]}
