"""Frames: one msgpack array of messages to a binary websocket frame."""

from collections.abc import Sequence
from typing import Any

import msgpack

from .messages import VERSION, Downward, Hello, Upward
from .schema import TAGS, MalformedError, flatten, reader

_packer = msgpack.Packer(default=flatten, unicode_errors="replace")


class VersionError(MalformedError):
    """The peer speaks another version of the protocol."""


def encode(message: object) -> bytes:
    packed: bytes = _packer.pack(message)
    return packed


def bundle(encoded: Sequence[bytes]) -> bytes:
    """A frame from messages that are encoded already, so fan-out encodes each only once."""
    header: bytes = _packer.pack_array_header(len(encoded))
    return header + b"".join(encoded)


def read_upward(frame: bytes) -> list[Upward]:
    items = _unpack(frame)
    # The rest of a Hello may look different in another version, so its number is read first.
    match items:
        case ((tag, int(version), *_), *_) if tag == TAGS[Hello] and version != VERSION:
            raise VersionError(f"protocol {version}")
    return list(map(reader(Upward), items))


def read_downward(frame: bytes) -> list[Downward]:
    return list(map(reader(Downward), _unpack(frame)))


def _unpack(frame: bytes) -> tuple[Any, ...]:
    try:
        items = msgpack.unpackb(frame, use_list=False, max_map_len=0, max_ext_len=0)
    except (ValueError, TypeError, msgpack.UnpackException) as error:
        raise MalformedError("not valid msgpack") from error
    if type(items) is not tuple:
        raise MalformedError("a frame must be an array of messages")
    return items
