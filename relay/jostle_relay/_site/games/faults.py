"""What an author should hear about a game's files. None of it stops the game being served."""

import sys
from collections.abc import Iterator

from jostle_relay._site.games.bundle import Bundle, GameFile
from jostle_relay._site.games.naming import included
from jostle_relay._site.games.packages import BROWSER_MODULES, IN_EVERY_TAB, PREFIX
from jostle_relay._site.games.source import NOT_UTF8, is_module, outline
from jostle_relay._site.games.tiled import references
from jostle_relay._site.kinds import is_data


def faults(game: GameFile, bundle: Bundle) -> Iterator[str]:
    in_tabs = {path.removeprefix(PREFIX).split("/")[0].removesuffix(".py") for path in bundle.files}
    in_tabs |= IN_EVERY_TAB | BROWSER_MODULES | sys.stdlib_module_names
    for name, content in sorted(bundle.own.items()):
        if is_module(name):
            if fault := outline(content).fault:
                yield f"{name} {fault}"
            else:
                yield from _absent_modules(name, content, in_tabs)
        elif is_data(name):
            if not _is_text(content):
                yield f"{name} {NOT_UTF8} (Unless the game reads bytes, or names the encoding.)"
            for path in sorted(references(name, content) - {*bundle.files, *bundle.media}):
                fix = "Move it into the game's folder, and have Tiled find it there."
                if game.folder.file(game.folder.spelling(path) or path):
                    fix = f'Add --include "{path}".'
                yield f"{name} uses {path}, which players will not get. {fix}"
    for pattern in game.include:
        if not any(included(game.folder, [pattern])):
            yield f"--include {pattern} matches no file in {game.folder.root}."


def _absent_modules(name: str, content: bytes, in_tabs: set[str]) -> Iterator[str]:
    for module in outline(content).needs:
        if module not in in_tabs:
            yield (
                f"{name} imports {module}, which a tab does not have. If it is pure Python, "
                f'install it and write Game(packages=["{module}"]). Compiled code, as in NumPy or '
                "pygame, cannot be used."
            )


def _is_text(content: bytes) -> bool:
    try:
        return "\0" not in content.decode()
    except UnicodeDecodeError:
        return False
