"""From the files and folders that an operator names to the games that are served."""

import ast
import hashlib
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from jostle_relay._site.games.bundle import LONGEST_NAME, GameFile, GameFileError, name_for
from jostle_relay._site.games.folder import Folder
from jostle_relay._site.games.source import is_module, parse

MOST_GAMES = 200
_TAG = 6


def games_at(
    paths: Sequence[Path], private: Collection[Path] = (), include: Collection[str] = ()
) -> list[GameFile]:
    """A folder with a game.py is that game. Any other stands for the games in it."""
    found = [[path] if _is_one(path) else _games_in(path, private) for path in paths]
    games = [GameFile.at(path, private, include) for group in found for path in group]
    if len(paths) == 1 and _is_one(paths[0]):
        return games
    if len(games) > MOST_GAMES:
        raise GameFileError(f"That is {len(games)} games, and a gallery takes {MOST_GAMES}.")
    by_path = {game.folder.root / game.file: game for game in games}
    # Most projects call their file game.py, so those go by their folder.
    names = {p: name_for(p.parent.name) if g.name == "game" else g.name for p, g in by_path.items()}
    uses = Counter(names.values())
    return [
        replace(by_path[path], name=name if uses[name] == 1 else _tagged(name, path))
        for path, name in names.items()
    ]


def _is_one(path: Path) -> bool:
    return not path.is_dir() or (path / "game.py").is_file()


def _games_in(path: Path, private: Collection[Path]) -> list[Path]:
    folder = Folder(path.resolve(), tuple(other.resolve() for other in private))
    try:
        names = sorted((entry.name for entry in path.iterdir()), key=str.casefold)
        candidates = (name if is_module(name) else f"{name}/game.py" for name in names)
        files = [folder.file(name) for name in candidates if not name.startswith(("_", "test_"))]
        games = [file for file in files if file and _makes_a_game(file.read_bytes())]
    except OSError as error:
        raise GameFileError(f"Could not read {error.filename}: {error.strerror}.") from error
    if not games:
        raise GameFileError(
            f"{path} is a folder with no game.py, and no other file in it says game = Game(...). "
            "Name the game's file."
        )
    return games


def _makes_a_game(source: bytes) -> bool:
    """Nothing else in the folder is published, so it must say so at its top level."""
    for statement in parse(source)[0].body:
        match getattr(statement, "value", None):
            case ast.Call(func=ast.Name(id="Game") | ast.Attribute(attr="Game")):
                return True
    return False


def _tagged(name: str, path: Path) -> str:
    tag = hashlib.sha256(bytes(path)).hexdigest()[:_TAG]
    return f"{name[: LONGEST_NAME - _TAG - 1]}-{tag}"
