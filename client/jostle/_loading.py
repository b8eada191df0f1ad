"""Runs an author's file and finds the game in it, in CPython and Pyodide alike."""

import importlib.util
import linecache
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

from jostle._authoring.watchdog import SET_UP_SECONDS, watchdog
from jostle.game import Game

_added_folders: set[str] = set()


class GameLoadError(Exception):
    """A file is not a game. The message says how to mend it."""


def load_game(path: str | os.PathLike[str]) -> Game:
    """Run the file as a module and return its `game`. Its own exceptions pass through as they are.

    The file's folder goes on `sys.path`, so that it can import the modules beside it.
    """
    path = os.path.abspath(path)
    folder, file = os.path.split(path)
    try:
        with open(path, "rb") as stream:
            source = stream.read()
    except OSError as error:
        raise GameLoadError(f"Could not read {path}: {error.strerror}.") from None

    # Compiling it here skips __pycache__, which misses a second edit within one second.
    linecache.checkcache(path)
    code = compile(_text(source, file), path, "exec", dont_inherit=True)
    _enter_folder(folder)

    module = ModuleType(_module_name(path))
    module.__file__ = path
    # Dataclasses look their module up by name, as does a helper that imports the game's file.
    sys.modules[module.__name__] = module
    try:
        with watchdog.allowing(SET_UP_SECONDS):
            exec(code, vars(module))
    except BaseException as error:
        sys.modules.pop(module.__name__, None)
        if isinstance(error, ModuleNotFoundError) and sys.platform == "emscripten":
            error.add_note(
                "A tab has the standard library, pymunk and the modules beside the game. Name any "
                'other pure-Python package that you have installed: Game(packages=["name"]). '
                "One with compiled code, such as NumPy or pygame, cannot be used."
            )
        raise
    return _game_in(module, file)


@contextmanager
def load_again(path: str | os.PathLike[str]) -> Iterator[Game]:
    """A second copy of a game that is running, which shares no module of the author's with it.

    Within the block, those modules' names stand for the copy's, as its annotations need.
    """
    folder, packages = os.path.join(os.path.dirname(os.path.abspath(path)), ""), "site-packages"
    files = {
        n: str(getattr(each, "__dict__", {}).get("__file__")) for n, each in sys.modules.items()
    }
    own = [name for name, file in files.items() if file.startswith(folder) and packages not in file]
    first = {name: sys.modules.pop(name) for name in own}
    try:
        yield load_game(path)
    finally:
        sys.modules.update(first)


def forget_modules(*folders: str) -> None:
    """Have the modules under these folders run again when they are next imported."""
    inside = tuple(os.path.join(folder, "") for folder in folders)
    for name, module in list(sys.modules.items()):
        if str(getattr(module, "__dict__", {}).get("__file__")).startswith(inside):
            del sys.modules[name]
    linecache.clearcache()
    importlib.invalidate_caches()


def _text(source: bytes, file: str) -> str:
    """Python's own complaint about a file in another encoding does not name the fix."""
    try:
        text = importlib.util.decode_source(source)
    except (SyntaxError, UnicodeError):
        line = source.decode(errors="replace").partition("\ufffd")[0].count("\n") + 1
        raise GameLoadError(f"Line {line} of {file} is not UTF-8. Save it as UTF-8.") from None
    if "\0" in text:
        line = text.partition("\0")[0].count("\n") + 1
        raise GameLoadError(f"Line {line} of {file} has a NUL byte. Save it as plain UTF-8 text.")
    return text


def _enter_folder(folder: str) -> None:
    """Make `folder` the one that games import from, so that two games' `helper.py` do not mix."""
    for other in _added_folders - {folder}:
        _added_folders.remove(other)
        sys.path[:] = [entry for entry in sys.path if entry != other]
        for name, module in list(sys.modules.items()):
            top = os.path.join(other, name.partition(".")[0])
            file = str(getattr(module, "__dict__", {}).get("__file__"))
            if file == top + ".py" or file.startswith(top + os.sep):
                del sys.modules[name]
    if folder not in sys.path:
        # Last, so that a file here cannot stand in for one of Python's own modules.
        sys.path.append(folder)
        _added_folders.add(folder)
    importlib.invalidate_caches()


def _module_name(path: str) -> str:
    """The file's own name, unless that would hide another module, as `random.py` would."""
    stem = os.path.splitext(os.path.basename(path))[0]
    if stem.isidentifier():
        if stem in sys.modules:
            origin = getattr(sys.modules[stem], "__file__", None)
        else:
            spec = importlib.util.find_spec(stem)
            origin = spec.origin if spec else path
        if origin == path:
            return stem
    return "_jostle_game_" + os.fsencode(path).hex()


def _game_in(module: ModuleType, file: str) -> Game:
    names = vars(module)
    if isinstance(game := names.get("game"), Game):
        return game
    if other := next((name for name, value in names.items() if isinstance(value, Game)), None):
        raise GameLoadError(f"{file} calls its Game `{other}`. Name it `game`.")
    if "game" in names:
        raise GameLoadError(
            f"In {file}, `game` is a {type(game).__name__}, not a Game. "
            'Write: game = Game("My game")'
        )
    raise GameLoadError(
        f"{file} has no `game`. Add these lines at its top level, outside any `if` or function:\n"
        '    from jostle import Game\n    game = Game("My game")'
    )
