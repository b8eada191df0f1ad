"""Frames: one msgpack array of messages to a binary websocket frame."""

from collections.abc import Sequence
from typing import Any

import msgpack

from . import shortcuts
from .messages import VERSION, Downward, Hello, Input, Ping, Snapshot, Upward
from .schema import TAGS, MalformedError, flatten, reader

_packer = msgpack.Packer(default=flatten, unicode_errors="replace")
# `read_upward` may run in any thread. This one calls no Python, so no other can cut in on it.
_repack = msgpack.Packer().pack
_HELLO, _INPUT, _PING, _SNAPSHOT = TAGS[Hello], TAGS[Input], TAGS[Ping], TAGS[Snapshot]
_read_upward = reader(Upward)
_DOWNWARD_SHORTCUTS: dict[int | None, Any] = {
    _SNAPSHOT: shortcuts.snapshot,
    _INPUT: shortcuts.input,
}
# How a frame that is just one snapshot starts, without records and with them.
_LONE_SNAPSHOT = (b"\x91\x95\x00", b"\x91\x96\x00")


class VersionError(MalformedError):
    """The peer speaks another version of the protocol."""


def encode(message: object) -> bytes:
    packed: bytes = _packer.pack(message)
    return packed


def bundle(encoded: Sequence[bytes]) -> bytes:
    """A frame from messages that are encoded already, so fan-out encodes each only once."""
    header: bytes = _packer.pack_array_header(len(encoded))
    return header + b"".join(encoded)


def split(frame: bytes) -> list[bytes]:
    """A frame for each of its messages."""
    return [_packer.pack((item,)) for item in _unpack(frame)]


def read_upward(frame: bytes) -> list[Upward]:
    messages: list[Upward] = []
    for item in _unpack(frame):
        tag = item[0] if type(item) is tuple and item and type(item[0]) is int else None
        if tag == _SNAPSHOT and (snapshot := shortcuts.snapshot(item)):
            alone = frame.startswith(_LONE_SNAPSHOT)
            snapshot.verbatim = frame[1:] if alone else _repack(item)
            messages.append(snapshot)
        elif tag == _PING and (ping := shortcuts.ping(item)):
            messages.append(ping)
        elif tag == _INPUT and (input := shortcuts.input(item)):
            messages.append(input)
        else:
            if tag == _HELLO:
                _check_version(item)
            messages.append(_read_upward(item))
    return messages


def _check_version(hello: tuple[Any, ...]) -> None:
    """The rest of a Hello may look different in another version, so its number is read first."""
    match hello:
        case (_, version, *_) if type(version) is int and version != VERSION:
            raise VersionError(f"protocol {version}")


def read_downward(frame: bytes) -> list[Downward]:
    read, messages = reader(Downward), list[Downward]()
    for item in _unpack(frame):
        tag = item[0] if type(item) is tuple and item and type(item[0]) is int else None
        quick = _DOWNWARD_SHORTCUTS.get(tag)
        messages.append((quick and quick(item)) or read(item))
    return messages


def _unpack(frame: bytes) -> tuple[Any, ...]:
    try:
        items = msgpack.unpackb(frame, use_list=False, max_map_len=0, max_ext_len=0)
    except (ValueError, TypeError, msgpack.UnpackException) as error:
        raise MalformedError("not valid msgpack") from error
    if type(items) is not tuple:
        raise MalformedError("a frame must be an array of messages")
    return items


def check_upward(message: Upward) -> None:
    """Raises `MalformedError` if the relay would."""
    read_upward(bundle([encode(message)]))
