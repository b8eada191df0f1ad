"""For the commands that run an author's game on this machine."""

import sys
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import typer

from jostle_relay._core.rooms.levels import difference
from jostle_relay._site.games.bundle import Bundle, GameFile
from jostle_relay._site.games.packages import BROWSER_MODULES
from jostle_relay._site.games.source import NOT_UTF8
from jostle_relay._web.options import choose_limits
from jostle_tools.cli._terminal import errors, fail

if TYPE_CHECKING:
    from jostle.game import Game


@contextmanager
def running(
    file: GameFile, bundle: Bundle, advice: str = "That module exists only in a browser."
) -> Iterator[Callable[[], "Game"]]:
    """Work among the files that a tab gets, and report the game's errors as the page does.

    Gives a function that runs the game's file afresh.
    """
    from jostle._loading import load_game
    from jostle._tracebacks import describe_error

    with _unpacked(file, bundle) as folder:
        try:
            yield lambda: load_game(folder / file.file)
        except typer.Exit:
            raise
        except Exception as error:
            report = describe_error(error, folder)
            errors.print(report["traceback"], end="")
            lines = [": ".join(filter(None, (report["where"], report["summary"])))]
            if isinstance(error, ImportError) and error.name in BROWSER_MODULES:
                lines.append(advice)
            if isinstance(error, UnicodeDecodeError) and error.encoding == "utf-8":
                lines += [
                    f"{n} {NOT_UTF8}" for n, data in bundle.own.items() if error.object in data
                ]
            fail("\n".join(lines))


@contextmanager
def _unpacked(file: GameFile, bundle: Bundle) -> Iterator[Path]:
    with TemporaryDirectory(prefix="jostle-", ignore_cleanup_errors=True) as temporary:
        folder = Path(temporary).resolve()
        paths = {name: file.folder.file(real) for name, real in bundle.media.items()}
        media = {name: path.read_bytes() for name, path in paths.items() if path}
        for name, content in (bundle.own | media).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        # `python -m` puts the current folder on the path, and that may be the game's own.
        path = sys.path[:]
        sys.path[:] = [entry for entry in path if Path(entry).resolve() != file.folder.root]
        try:
            with chdir(folder):
                yield folder
        finally:
            sys.path[:] = path


def check(file: GameFile, bundle: Bundle) -> None:
    """Start the game as two tabs would, so that a mistake shows here and not to players."""
    from jostle._client.client import Client

    with running(file, bundle, "For a game that only runs in a browser, add --no-check.") as load:
        first, second = (Client(load()).session.hello.level for _ in range(2))
    if len(first.bodies) > (most := choose_limits({}).bodies_per_room):
        fail(
            f"The level has {len(first.bodies):,} shared bodies, and a relay takes {most:,}. "
            "If yours takes more, set JOSTLE_BODIES_PER_ROOM here as well."
        )
    if differs := difference(first, second):
        fail(
            f"A second tab could not join, as its set-up differs from the first's: {differs}. "
            "@game.setup must build the same level each time. It may use the random module, but "
            "not the time or a Random() of its own with no seed."
        )
