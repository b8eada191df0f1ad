"""`room.storage`. docs/protocol.md gives the format of an entry.

The driver owns the browser's store. It hands over the entries at the start and as other tabs
change them, and collects this tab's writes.
"""

from binascii import a2b_base64, b2a_base64
from collections import Counter
from collections.abc import Iterator, Mapping, MutableMapping
from typing import Any

from jostle.errors import UsageError

from . import checks
from .codec import Codec, TooLargeError
from .readonly import read_only
from .runner import Runner

VERSION = 1
MAX_BYTES = 1024 * 1024
_MAX_KEY_CHARACTERS = 200
# What a browser spends on an entry beside its key and value.
_ENTRY_BYTES = 32
_FIX = (
    "A value in room.storage is read-only. Store a new one: "
    'room.storage["scores"] = [*room.storage["scores"], 7].'
)
_KINDS = (
    "Use None, bools, 64-bit numbers, text, bytes, Vec2d, lists, tuples, sets and dicts. "
    "An edit may change a class, so store a dataclass as dataclasses.asdict(value)."
)
_DAMAGED = "Some of what this browser kept for the game is damaged, and is left out."
_NEWER = "A newer version of this game has saved here. This one leaves that unread and unchanged."


class Storage(MutableMapping[str, Any]):
    def __init__(self, runner: Runner, entries: Mapping[str, str]) -> None:
        self._runner = runner
        self._codec = Codec(())
        self._values: dict[str, Any] = {}
        self._packed: dict[str, bytes] = {}
        self._size = 0
        self._newer: set[str] = set()
        self._waiting: set[str] = set()
        self._saving: Counter[str] = Counter()
        self._refused: set[str] = set()
        for key in sorted(entries):
            self._changed(key, entries[key])

    @property
    def unsaved(self) -> frozenset[str]:
        """The keys whose last change the browser did not keep. Write one again to try again."""
        return frozenset(self._refused)

    def __getitem__(self, key: str) -> Any:
        return self._values[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return repr(self._values)

    def __setitem__(self, key: str, value: Any) -> None:
        key = checks.text(key, "A key of room.storage")
        if len(key) > _MAX_KEY_CHARACTERS:
            raise UsageError(f"A key may have at most {_MAX_KEY_CHARACTERS} characters.")
        try:
            packed = self._codec.pack(value, f"room.storage[{key!r}]", MAX_BYTES)
            self._codec.unpack(packed)
        except TooLargeError:
            raise
        except (UsageError, ValueError):
            raise UsageError(f"room.storage[{key!r}] cannot keep that value. {_KINDS}") from None
        size = self._size - _size(key, self._packed.get(key)) + _size(key, packed)
        if size > max(MAX_BYTES, self._size):
            raise TooLargeError(
                f"room.storage is full: with {key!r} it would take {size} bytes, and the limit is "
                f"{MAX_BYTES}. Nothing has changed. Delete something first."
            )
        self._write(key, packed)

    def __delitem__(self, key: str) -> None:
        if key in self._values:
            self._write(key, None)
        elif not self._runner.context.replayed:
            raise KeyError(key)

    def setdefault(self, key: str, default: Any = None) -> Any:
        """The stored value and not `default` itself, a change to which would be lost."""
        super().setdefault(key, default)
        return self.get(key, default)

    def clear(self) -> None:
        for key in list(self._values):
            del self[key]

    def _write(self, key: str, packed: bytes | None) -> None:
        if not self._runner.context.replayed and (
            packed != self._packed.get(key) or key in self._refused
        ):
            self._put(key, packed)
            (self._refused if key in self._newer else self._waiting).add(key)

    def _put(self, key: str, packed: bytes | None) -> None:
        old = self._packed.get(key)
        if packed is None:
            self._values.pop(key, None)
            self._packed.pop(key, None)
        else:
            self._values[key] = read_only(self._codec.unpack(packed), _FIX)
            self._packed[key] = packed
        self._size += _size(key, packed) - _size(key, old)

    # For the driver

    def _take_writes(self) -> dict[str, str | None]:
        """The entries to store, or None to delete one. Answer with `_saved` or `_not_saved`."""
        if not self._waiting:
            return {}
        writes = {key: _entry(self._packed.get(key)) for key in sorted(self._waiting)}
        self._saving.update(self._waiting)
        self._waiting.clear()
        return writes

    def _saved(self, keys: list[str]) -> None:
        self._saving -= Counter(keys)
        self._refused.difference_update(keys)

    def _not_saved(self, keys: list[str]) -> None:
        self._saving -= Counter(keys)
        self._refused.update(keys)

    def _changed(self, key: str, entry: str | None) -> None:
        """The store now holds this. A write of this tab's that is on its way will replace it."""
        if key in self._waiting or self._saving[key]:
            return
        self._newer.discard(key)
        self._refused.discard(key)
        self._put(key, None)
        if entry is None:
            return
        version, _, content = entry.partition(":")
        try:
            if int(version) > VERSION:
                self._newer.add(key)
                self._runner.output.tell_once(_NEWER)
            else:
                self._put(key, a2b_base64(content, strict_mode=True))
        except ValueError:
            self._runner.output.tell_once(_DAMAGED)


def _size(key: str, packed: bytes | None) -> int:
    return 0 if packed is None else _ENTRY_BYTES + len(key.encode(errors="replace")) + len(packed)


def _entry(packed: bytes | None) -> str | None:
    return None if packed is None else f"{VERSION}:{b2a_base64(packed, newline=False).decode()}"
