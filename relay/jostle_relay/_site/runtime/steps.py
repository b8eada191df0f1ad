"""What every step of the set-up shares: its error, its progress report and its commands."""

import os
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

from jostle_relay._site.runtime.pins import Pin

# Told what is happening, and how far along that step is (0 to 1) when it is known.
Report = Callable[[str, float | None], None]

COMMAND_SECONDS = 900


class SetupError(Exception):
    """The runtime could not be prepared. The message is fit to show."""


def quiet(label: str, fraction: float | None) -> None:
    """A `Report` that shows nothing."""


def run(
    purpose: str,
    *command: str | Path,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    seconds: float = COMMAND_SECONDS,
) -> None:
    try:
        done = subprocess.run(
            command,
            cwd=cwd,
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=seconds,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SetupError(f"Could not {purpose}: {error}") from error
    if done.returncode:
        tail = "".join(f"\n    {line}" for line in done.stdout.strip().splitlines()[-8:])
        raise SetupError(f"Could not {purpose} (exit status {done.returncode}):{tail}")


def pip(purpose: str, *arguments: str | Path, env: Mapping[str, str] | None = None) -> None:
    command = (sys.executable, "-m", "pip", "--disable-pip-version-check", "-q")
    run(purpose, *command, *arguments, env=env)


def keep(pin: Pin, fetched: Path, parts: Path) -> None:
    """Move a download into `parts`, where every file is whole and checked."""
    if not pin.matches(fetched):
        raise SetupError(f"The download of {pin.file} does not have its pinned SHA-256 hash.")
    fetched.replace(parts / pin.file)


def missing(pins: tuple[Pin, ...], parts: Path) -> list[Pin]:
    return [pin for pin in pins if not pin.matches(parts / pin.file)]


def pip_download(
    pins: tuple[Pin, ...],
    parts: Path,
    scratch: Path,
    *options: str,
    env: Mapping[str, str] | None = None,
) -> None:
    if not (wanted := missing(pins, parts)):
        return
    # With the hashes, pip opens no package but these.
    listing = scratch / "requirements.txt"
    listing.write_text("".join(f"{pin.spec} --hash=sha256:{pin.sha256}\n" for pin in wanted))
    purpose = f"download {' and '.join(pin.spec for pin in wanted)} with pip"
    pip(purpose, "download", "--no-deps", "--dest", scratch, "-r", listing, *options, env=env)
    for pin in wanted:
        keep(pin, scratch / pin.file, parts)
