"""The `jostle` command. Each sub-command has a module of its own."""

import codecs
import io
import locale
import signal
import subprocess
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from jostle_tools.cli._bots import bots
from jostle_tools.cli._build import build
from jostle_tools.cli._dev import dev
from jostle_tools.cli._doctor import doctor
from jostle_tools.cli._new import new
from jostle_tools.cli._serve import serve
from jostle_tools.cli._setup import setup
from jostle_tools.cli._shared import shared

__all__ = ["main"]

_app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for _command in (new, dev, serve, build, bots, doctor, setup):
    _app.command()(_command)
_app.add_typer(shared, name="shared")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"jostle {version('jostle')}")
        raise typer.Exit


@_app.callback()
def _root(
    _: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Shared physics for browser games, written in Python."""


def main() -> None:
    # Redirected output is in a code page on Windows, and a title need not fit it.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    runs_the_game = sys.argv[1:2] in (["build"], ["bots"])
    if runs_the_game and codecs.lookup(locale.getpreferredencoding(False)).name != "utf-8":
        sys.exit(_again_in_utf8_mode())
    _app(prog_name="jostle")


def _again_in_utf8_mode() -> int:
    """In a tab, `open` reads UTF-8. Python can only be told to do the same as it starts."""
    command = [sys.executable, "-X", "utf8", "-P", "-m", "jostle_relay", *sys.argv[1:]]
    with subprocess.Popen(command) as process:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C reaches both, and it answers
        signal.signal(signal.SIGTERM, lambda *_: process.terminate())
    return process.returncode
