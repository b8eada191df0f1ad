"""Fetches the editor's libraries into the cache, from the same two sources as the runtime."""

import hashlib
import os
import shutil
import tarfile
from pathlib import Path

from jostle_relay._site.editor import pins
from jostle_relay._site.runtime import sources
from jostle_relay._site.runtime.cache import Shelf, prepare_shelf
from jostle_relay._site.runtime.steps import Report, SetupError, quiet, run

Files = dict[str, bytes]


def prepare_libraries(report: Report = quiet) -> Shelf:
    """Raises `SetupError`."""

    def fetch(scratch: Path) -> Files:
        try:
            return sources.first_working(
                distribution=lambda: _from_distribution(scratch, report),
                registries=lambda: _from_registries(scratch, report),
            )
        except SetupError as error:
            raise SetupError(f"Could not set up the editor.\n{error}") from error

    return prepare_shelf("editor", repr(pins.LIBRARIES), fetch, report)


def _from_distribution(scratch: Path, report: Report) -> Files:
    base = (os.environ.get("JOSTLE_RUNTIME_MIRROR") or pins.DISTRIBUTION).rstrip("/")
    files: Files = {}
    for library in pins.LIBRARIES:
        targets = scratch / f"{library.stem}.js", scratch / f"{library.stem}'s licence"
        for name, target in zip((library.module, pins.LICENCE), targets, strict=True):
            sources.download(f"{base}/npm/{library.spec}/{name}", target, report)
        files |= _checked(library, *(target.read_bytes() for target in targets))
    return files


def _from_registries(scratch: Path, report: Report) -> Files:
    report("Downloading CodeMirror with npm", None)
    if not (npm := shutil.which("npm")):
        raise SetupError("npm is not installed. It comes with Node.js.")
    specs = [library.spec for library in pins.LIBRARIES]
    run("download CodeMirror with npm", npm, "pack", *specs, "--loglevel=error", cwd=scratch)
    files: Files = {}
    for library in pins.LIBRARIES:
        try:
            with tarfile.open(scratch / f"{library.stem}-{library.version}.tgz") as archive:
                found = [
                    archive.extractfile(f"package/{n}") for n in (library.module, pins.LICENCE)
                ]
                files |= _checked(library, *(member.read() if member else b"" for member in found))
        except (tarfile.TarError, KeyError, EOFError) as error:
            raise SetupError(f"The {library.spec} package from npm is damaged: {error}") from error
    return files


def _checked(library: pins.Library, module: bytes, licence: bytes) -> Files:
    if hashlib.sha256(module + licence).hexdigest() != library.sha256:
        raise SetupError(f"The download of {library.spec} does not have its pinned SHA-256 hash.")
    return {f"{library.stem}.js": b"/*!\n" + licence + b"*/\n" + module}
