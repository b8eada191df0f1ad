"""How commands talk to the person at the terminal."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.text import Text

from jostle_relay._site.games.bundle import Bundle, GameFile
from jostle_relay._site.games.errors import GameFileError
from jostle_relay._site.games.faults import faults
from jostle_relay._site.runtime.cache import Runtime, prepare
from jostle_relay._site.runtime.steps import SetupError
from jostle_tools.errors import ToolError

# Markup is off because messages quote paths and other text that we did not write.
errors = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def printable(text: str) -> str:
    """Text from a tab or a server, without the characters that would command a terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "\ufffd", text)


def warn(message: str) -> None:
    errors.print(Text.assemble(("Warning: ", "bold yellow"), printable(message)))


def reviewed(file: GameFile) -> Bundle:
    """The game's bundle, after a warning for each of its files that may not work in a tab."""
    bundle = file.bundle()
    for fault in faults(file, bundle):
        warn(fault)
    return bundle


def fail(message: str) -> NoReturn:
    errors.print(Text.assemble(("Error: ", "bold red"), printable(message)))
    raise typer.Exit(1)


@contextmanager
def explained() -> Iterator[None]:
    """End the command with a message, and no traceback, for what its user can mend."""
    try:
        yield
    except (GameFileError, ToolError) as error:
        fail(str(error))


@contextmanager
def writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        fail(f"Could not write {error.filename or 'the files'}: {error.strerror}.")


def prepare_runtime() -> Runtime:
    """Prepare the runtime with a progress display, which stays away when there is no work."""
    columns = (SpinnerColumn(), TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn())
    progress = Progress(*columns, console=errors, transient=True)

    def report(label: str, fraction: float | None) -> None:
        tasks = progress.tasks
        if not tasks:
            errors.print("Setting up Python for the browser. Later starts skip this.")
            if errors.is_terminal:
                progress.start()
        if not tasks or tasks[0].description != label:
            if not errors.is_terminal:
                errors.print(f"  {label}")
            if tasks:
                progress.remove_task(tasks[0].id)
            progress.add_task(label, total=None)
        if fraction is not None:
            progress.update(progress.task_ids[0], total=1, completed=fraction)

    try:
        try:
            return prepare(report)
        finally:
            if progress.live.is_started:
                progress.stop()
    except SetupError as error:
        fail(str(error))
