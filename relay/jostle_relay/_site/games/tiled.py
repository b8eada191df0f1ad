"""The files that a map, tileset or template of the Tiled editor refers to."""

import functools
import json
import posixpath
from collections.abc import Iterator
from contextlib import suppress
from xml.etree import ElementTree

# A game that imports the module is sent the package.
MODULE, PACKAGE = "jostle.tiled", "pytiled-parser"

_KINDS = ("map", "tileset", "template")
_PATH_KEYS = ("source", "image", "template")


@functools.lru_cache(maxsize=256)
def references(name: str, data: bytes) -> frozenset[str]:
    """From the game's folder, which some may lead out of. Other kinds of file have none."""
    folder = posixpath.dirname(name)
    return frozenset(
        posixpath.normpath(posixpath.join(folder, path.replace("\\", "/")))
        for record in _records(data)
        for key in (*_PATH_KEYS, *["value"] * (record.get("type") == "file"))
        if isinstance(path := record.get(key), str) and path
    )


def _records(data: bytes) -> Iterator[dict[str, str]]:
    """XML's elements and JSON's objects use the same keys."""
    if not any(kind.encode() in data for kind in (*_KINDS, "tilewidth")):
        return
    with suppress(ElementTree.ParseError, ValueError, LookupError, RecursionError):
        if data.lstrip().startswith(b"<"):
            if (root := ElementTree.fromstring(data)).tag in _KINDS:
                yield from (element.attrib for element in root.iter())
            return
        records: list[dict[str, str]] = []
        json.loads(data, object_hook=records.append)
        if records and ("tilewidth" in records[-1] or records[-1].get("type") == "template"):
            yield from records
