"""A game as a tab receives it: its file, and the modules, data and media that it refers to.

Only what the game can reach is taken, so that running a file from a busy folder does not
publish its neighbours, and editing a test beside it does not change the fingerprint.
"""

import codecs
import hashlib
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from jostle._protocol.codes import GAME_ID_RULE, is_game_id
from jostle_relay._site.games import naming, tiled
from jostle_relay._site.games.errors import GameFileError
from jostle_relay._site.games.folder import Folder, composed
from jostle_relay._site.games.packages import PREFIX, package_files
from jostle_relay._site.games.paths import paths_in
from jostle_relay._site.games.source import TOO_LONG, Outline, is_module, outline
from jostle_relay._site.kinds import is_data, is_media

__all__ = ["Bundle", "GameFile", "GameFileError", "examples", "name_for"]

LARGEST_BUNDLE_BYTES = 32 << 20
LONGEST_NAME = 32


@dataclass(frozen=True, slots=True)
class Bundle:
    title: str
    about: str
    files: Mapping[str, bytes]
    fingerprint: str
    media: Mapping[str, str]  # pictures and sounds: the game's name for each, and the disk's
    named_in_code: tuple[str, ...]  # those of them that need neither data nor --include
    sources: frozenset[str]  # the disk's names for the author's modules and data
    id: str = ""  # the author's
    label: str = ""  # its title as the code gives it, in any of its modules
    parses: bool = True

    @property
    def own(self) -> dict[str, bytes]:
        """The author's modules and data, without the installed packages."""
        return {name: data for name, data in self.files.items() if not name.startswith(PREFIX)}


@dataclass(frozen=True, slots=True)
class GameFile:
    name: str  # safe in a URL
    file: str
    folder: Folder
    include: tuple[str, ...] = ()  # patterns of files to hand out, named or not
    id: str = ""  # in place of any that its code gives

    @classmethod
    def at(
        cls, path: Path, private: Collection[Path] = (), include: Collection[str] = ()
    ) -> "GameFile":
        """`private` lists files that are never served, even when the game refers to them."""
        if path.is_dir():
            if not (path / "game.py").is_file():
                raise GameFileError(f"{path} is a folder with no game.py. Name the game's file.")
            path /= "game.py"
        if not path.is_file():
            hint = f" Did you mean {path}.py?" if Path(f"{path}.py").is_file() else ""
            raise GameFileError(f"There is no file {path}.{hint}")
        if not is_module(path.name):
            raise GameFileError(f"{path} is not a Python file: a game's name ends in .py.")
        path = path.resolve()
        folder = Folder(path.parent, tuple(other.resolve() for other in private))
        if not folder.file(path.name):
            raise GameFileError(f"{path} is a hidden or private file, which is never served.")
        file = folder.spelling(path.name) or path.name
        return cls(name_for(path.stem), file, folder, tuple(include))

    def bundle(self) -> Bundle:
        """Read the game as it is on disk now."""
        files: dict[str, bytes] = {}
        packages = self._add_modules(files)
        sources = set(files)
        modules = {name: outline(source) for name, source in files.items()}
        paths = paths_in(tuple(sorted(files.items())))
        in_code = dict(naming.named_in_code(self.folder, paths))
        named = dict(naming.included(self.folder, self.include)) | in_code
        words: set[str] = set()
        waiting = list(named.items())
        while waiting:
            name, real = waiting.pop()
            if is_media(name) or name in files or not self._add(files, name, real):
                continue
            sources.add(real)
            if is_data(name):
                words |= naming.words_in(files[name])
                used = dict(naming.named_whole(self.folder, tiled.references(name, files[name])))
                waiting += used.items()
                named |= used
        # Data may name pictures and sounds.
        named |= naming.named_whole(self.folder, filter(is_media, words))
        named |= naming.named_in_parts(self.folder, paths, words)
        media = {name: real for name, real in named.items() if is_media(name)}

        files |= package_files(tuple(packages))
        if sum(map(len, files.values())) > LARGEST_BUNDLE_BYTES:
            raise GameFileError(
                f"With its packages, the game passes the limit of {LARGEST_BUNDLE_BYTES >> 20} MiB."
            )

        digest = hashlib.sha256()
        # The main file's name is left out: a renamed copy is the same game.
        for label, content in sorted((n * (n != self.file), data) for n, data in files.items()):
            digest.update(f"{label}\0{len(content)}\0".encode() + content)
        main = outline(files[self.file])
        return Bundle(
            main.title or Path(self.file).stem,
            main.about,
            files,
            digest.hexdigest()[:16],
            media,
            tuple(filter(is_media, in_code)),
            frozenset(sources),
            self._given_id(modules),
            next((each.label for each in modules.values() if each.label), ""),
            not main.fault,
        )

    def _given_id(self, modules: Mapping[str, Outline]) -> str:
        for name, found in modules.items():
            # A game may have a class of its own that is called Game.
            if found.id is None or not any(each.startswith("jostle") for _, each in found.imports):
                continue
            if found.id is ...:
                raise GameFileError(
                    f'In {name}, write the id out, as in id="moon-golf". '
                    "The server reads it without running the game."
                )
            if not is_game_id(found.id):
                raise GameFileError(f"In {name}: {GAME_ID_RULE}.")
            return str(found.id)
        return ""

    def _add_modules(self, files: dict[str, bytes]) -> list[str]:
        """Returns the installed packages that they name."""
        wanted = [self.file]
        packages: list[str] = []
        while wanted:
            name = wanted.pop()
            # Imports mind capitals on every disk: `from things import Ball` is not ball.py.
            real = name not in files and self.folder.spelling(name)
            if not (real and composed(real) == composed(name) and self._add(files, name, real)):
                continue
            found = outline(files[name])
            if found.fault == TOO_LONG:
                raise GameFileError(f"{name} {TOO_LONG}")
            if found.packages is None:
                raise GameFileError(
                    f'In {name}, write the packages out, as in packages=["networkx"]. '
                    "The server reads that list without running the game."
                )
            wanted += self._imported(name, found)
            packages += found.packages
            if any(f"{dotted}.".startswith(f"{tiled.MODULE}.") for _, dotted in found.imports):
                packages.append(tiled.PACKAGE)
        if self.file not in files:
            raise GameFileError(f"The game's file, {self.file}, has been moved or deleted.")
        return packages

    def _add(self, files: dict[str, bytes], name: str, real: str) -> bool:
        if not (path := self.folder.file(real)):
            return False
        try:
            if sum(map(len, files.values())) + path.stat().st_size > LARGEST_BUNDLE_BYTES:
                raise GameFileError(
                    f"With {name}, the game's modules and data pass the limit of "
                    f"{LARGEST_BUNDLE_BYTES >> 20} MiB."
                )
            files[name] = _normalise(name, path.read_bytes())
        except OSError as error:
            raise GameFileError(f"Could not read {name}: {error.strerror}.") from error
        return True

    def _imported(self, module: str, found: Outline) -> Iterator[str]:
        package = PurePosixPath(module).parts[:-1]
        for dots, dotted in found.imports:
            base = package[: len(package) - dots + 1] if dots else ()
            parts = (*base, *dotted.split("."))
            for depth in range(1, len(parts) + 1):
                stem = "/".join(parts[:depth])
                yield from (f"{stem}.py", f"{stem}/__init__.py")
            # A package comes whole, as it may load its modules by computed names.
            if self.folder.file(f"{parts[0]}/__init__.py"):
                yield from (name for name in self.folder.walk(parts[0]) if name.endswith(".py"))


def name_for(stem: str) -> str:
    return re.sub(r"[^a-z0-9_]+", "-", stem.lower()).strip("-")[:LONGEST_NAME] or "game"


def examples() -> list[GameFile]:
    """The games that come with Jostle, the playground first."""
    import jostle_examples

    paths = Path(jostle_examples.__file__).parent.glob("[!_.]*.py")
    games = [replace(game, id=game.name) for game in map(GameFile.at, paths)]
    return sorted(games, key=lambda game: (game.name != "playground", game.name))


def _normalise(name: str, content: bytes) -> bytes:
    """Two checkouts of one game must match, whatever editor or system saved them."""
    # In UTF-16, or in what is not text at all, a byte of 13 is no line ending.
    if b"\0" in content or not (is_module(name) or is_data(name)):
        return content
    content = content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
    return content.replace(b"\r", b"\n") if is_module(name) else content
