"""A project: a game's files as one zip, which is how the editor opens and shares them.

A stranger may have made it. So nothing here runs, parses or writes out a file that it holds.
"""

import io
import re
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass

from jostle_relay._site.games import tiled
from jostle_relay._site.games.bundle import GameFile
from jostle_relay._site.games.folder import FOREIGN_FOLDERS, folded
from jostle_relay._site.games.packages import package_files
from jostle_relay._site.games.source import LONGEST_PATH, is_module
from jostle_relay._site.kinds import is_data, is_media
from jostle_relay._site.runtime.packing import archive

MAIN = "game.py"
MOST_FILES = 200
# A project whose code has this word is given `packages`.
PACKAGE_WORD = "tiled"
# What Windows, macOS and Linux can all keep. static/editor/project.js is given this rule too.
NAME_PART = r'[^./\\:*?"<>|\x00-\x1f\x7f][^/\\:*?"<>|\x00-\x1f\x7f]*'

_NAME = re.compile(rf"({NAME_PART}/)*{NAME_PART}")
_ZIP_ENTRY = b"PK\x01\x02"


class ProjectError(ValueError):
    """The message is fit to show."""


@dataclass(frozen=True, slots=True)
class Project:
    files: Mapping[str, bytes]

    @classmethod
    def read(cls, data: bytes) -> "Project":
        """Its members must be stored plainly, so it unpacks to no more than its own size."""
        try:
            # Listing a zip takes far more memory than the zip. A sound may have the mark too.
            if data.count(_ZIP_ENTRY) > 2 * MOST_FILES:
                raise ProjectError(f"A game may have at most {MOST_FILES} files.")
            with zipfile.ZipFile(io.BytesIO(data)) as source:
                entries = source.infolist()
                _check([entry.orig_filename for entry in entries])
                plain = all(entry.compress_type == zipfile.ZIP_STORED for entry in entries)
                if not plain or sum(entry.compress_size for entry in entries) > len(data):
                    raise ProjectError("The game's zip must hold its files uncompressed.")
                return cls({entry.filename: source.read(entry) for entry in entries})
        except ProjectError:
            raise
        except (zipfile.BadZipFile, ValueError, RuntimeError, EOFError, OverflowError):
            raise ProjectError("The game is not a zip, or is damaged.") from None

    @classmethod
    def of(cls, game: GameFile) -> "Project":
        bundle = game.bundle()
        files = {MAIN if name == game.file else name: data for name, data in bundle.own.items()}
        paths = {name: game.folder.file(real) for name, real in bundle.media.items()}
        return cls(files | {name: path.read_bytes() for name, path in paths.items() if path})

    def pack(self) -> bytes:
        return archive(self.files)

    def bundle(self) -> bytes:
        """What a tab is given."""
        modules = (data for name, data in self.files.items() if is_module(name))
        wanted = any(PACKAGE_WORD.encode() in data for data in modules)
        return archive({**self.files, **(packages() if wanted else {})})


def packages() -> dict[str, bytes]:
    """Those that Jostle itself needs. A stranger cannot ask for others that are installed here."""
    return package_files((tiled.PACKAGE,))


def _check(names: list[str]) -> None:
    if len(names) > MOST_FILES:
        raise ProjectError(f"A game may have at most {MOST_FILES} files.")
    if MAIN not in names:
        raise ProjectError(f"The game has no {MAIN}.")
    taken: set[str] = set()
    folders = {folded(name[: m.start()]) for name in names for m in re.finditer("/", name[:999])}
    for name in names:
        shown = repr(name[:LONGEST_PATH])
        foreign = FOREIGN_FOLDERS.intersection(name.lower().split("/"))
        if len(name) > LONGEST_PATH or foreign or not _NAME.fullmatch(name):
            raise ProjectError(f"{shown} cannot be the name of a game's file.")
        if not (is_module(name) or is_data(name) or is_media(name)):
            raise ProjectError(f"{shown} is not Python, data, a picture or a sound.")
        if folded(name) in taken or folded(name) in folders:
            raise ProjectError(f"The game has two things called {shown}.")
        taken.add(folded(name))
