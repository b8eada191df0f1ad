"""The one gate between a game's folder and the network."""

import contextlib
import os
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

# Folders of other people's code, and of tools' output. A virtual environment is known by its files.
FOREIGN_FOLDERS = frozenset({"__pycache__", "node_modules", "site-packages", "test-results"})
ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")

Stamps = dict[str, tuple[int, int] | None]


@dataclass(frozen=True, slots=True)
class Folder:
    root: Path  # resolved
    private: Collection[Path] = ()  # files and folders, resolved

    def file(self, name: str) -> Path | None:
        """The real path of a file, given with forward slashes, if it may be served."""
        path = self._admit(name)
        return path if path and path.is_file() else None

    def spelling(self, name: str) -> str | None:
        """A file's or sub-folder's name as it is on disk, if it is there.

        Capitals count only between two names that differ in nothing else, on every kind of disk.
        """
        found: list[str] = []
        for part in name.split("/"):
            wanted = folded(part)
            alike = [entry for entry in self.entries("/".join(found)) if folded(entry) == wanted]
            if not alike:
                return None
            found.append(min(alike, key=lambda entry: composed(entry) != composed(part)))
        return "/".join(found)

    def entries(self, name: str) -> list[str]:
        """All that is directly in a sub-folder, whether or not it may be served."""
        try:
            return sorted(os.listdir(self.root / name))
        except OSError:
            return []

    def walk(self, name: str) -> Iterator[str]:
        """The names of the files that may be served under a sub-folder, or for "" under all."""
        top = self._admit(name) if name else self.root
        if top is None or (name and top == self.root):
            return
        for folder, folders, files in os.walk(top):
            prefix = "".join(f"{part}/" for part in (name / Path(folder).relative_to(top)).parts)
            folders[:] = [child for child in folders if self._admit(prefix + child)]
            yield from (prefix + child for child in files if self.file(prefix + child))

    def stamps(self, names: Iterable[str]) -> Stamps:
        """For each file, a value that changes when it is saved."""
        stamps: Stamps = dict.fromkeys(names)
        for name in stamps:
            with contextlib.suppress(OSError):
                status = (self.root / name).stat()
                stamps[name] = status.st_mtime_ns, status.st_size
        return stamps

    def _admit(self, name: str) -> Path | None:
        parts = name.split("/")
        if any(not part or "\\" in part or ":" in part for part in parts):
            return None
        try:
            # Both the name and what it really is must pass, or a link would be a way round.
            if not self._public(parts):
                return None
            real = self.root.joinpath(*parts).resolve(strict=True)
            if not self._public(real.relative_to(self.root).parts):
                return None
            for path in self.private:
                if real.is_relative_to(path) or (path.exists() and real.samefile(path)):
                    return None
        except (OSError, ValueError, RuntimeError):
            return None
        return real

    def _public(self, parts: Collection[str]) -> bool:
        path = self.root
        for part in parts:
            path /= part
            if part.startswith(".") or part.lower() in FOREIGN_FOLDERS:
                return False
            if any((path / mark).exists() for mark in ENVIRONMENT_MARKS):
                return False
        return True


def composed(name: str) -> str:
    """Some macOS disks list an accent apart from its letter."""
    return unicodedata.normalize("NFC", name)


def folded(name: str) -> str:
    return composed(name).lower()
