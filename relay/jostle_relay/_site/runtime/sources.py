"""The two ways to get Pyodide and cffi's backend. Each leaves the core files in `parts`."""

import http.client
import os
import shutil
import tarfile
import urllib.request
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from jostle_relay._site.runtime import pins
from jostle_relay._site.runtime.backend import build_backend
from jostle_relay._site.runtime.steps import Report, SetupError, keep, missing, pip_download, run
from jostle_relay._tls import client_context

SILENCE_SECONDS = 15
LARGEST_DOWNLOAD_BYTES = 64 << 20

T = TypeVar("T")


def from_distribution(parts: Path, scratch: Path, report: Report) -> bytes:
    base = (os.environ.get("JOSTLE_RUNTIME_MIRROR") or pins.DISTRIBUTION).rstrip("/")
    for pin in missing((*pins.CORE, pins.CFFI_WHEEL), parts):
        download(f"{base}/{pin.file}", scratch / pin.file, report)
        keep(pin, scratch / pin.file, parts)
    with zipfile.ZipFile(parts / pins.CFFI_WHEEL.file) as wheel:
        return wheel.read(next(n for n in wheel.namelist() if n.startswith("_cffi_backend.")))


def from_registries(parts: Path, scratch: Path, report: Report) -> bytes:
    if wanted := missing(pins.CORE, parts):
        report("Downloading Pyodide with npm", None)
        if not (npm := shutil.which("npm")):
            raise SetupError("npm is not installed. It comes with Node.js.")
        package = f"pyodide@{pins.PYODIDE}"
        run(f"download {package} with npm", npm, "pack", package, "--loglevel=error", cwd=scratch)
        try:
            with tarfile.open(scratch / f"pyodide-{pins.PYODIDE}.tgz") as archive:
                for pin in wanted:
                    member = archive.extractfile(f"package/{pin.file}")
                    (scratch / pin.file).write_bytes(member.read() if member else b"")
                    keep(pin, scratch / pin.file, parts)
        except (tarfile.TarError, KeyError, EOFError) as error:
            raise SetupError(f"The {package} package from npm is damaged: {error}") from error
    return build_backend(parts, scratch, report)


def first_working(**sources: Callable[[], T]) -> T:
    """Tries them in turn, or only the one that the operator has chosen."""
    choice = os.environ.get("JOSTLE_RUNTIME_SOURCE") or "auto"
    if choice != "auto" and choice not in sources:
        raise SetupError(
            f"JOSTLE_RUNTIME_SOURCE is {choice!r}. It must be auto, distribution or registries."
        )
    failures = []
    for name in sources if choice == "auto" else [choice]:
        try:
            return sources[name]()
        except SetupError as error:
            failures.append(f"From the {name}: {error}")
    raise SetupError("\n".join(failures))


def fetch(parts: Path, scratch: Path, report: Report) -> bytes:
    """Fill `parts` from the first source that works, and return cffi's backend."""
    backend = first_working(
        distribution=lambda: from_distribution(parts, scratch, report),
        registries=lambda: from_registries(parts, scratch, report),
    )
    report("Downloading pymunk and msgpack", None)
    target = ("--platform", pins.PLATFORM, "--python-version", pins.PYTHON)
    pip_download(pins.WHEELS, parts, scratch, "--only-binary", ":all:", *target)
    return backend


def download(url: str, target: Path, report: Report) -> None:
    label = f"Downloading {target.name}"
    report(label, None)
    data = bytearray()
    try:
        with urllib.request.urlopen(
            url, timeout=SILENCE_SECONDS, context=client_context()
        ) as response:
            total = int(response.headers.get("Content-Length") or 0)
            while len(data) < LARGEST_DOWNLOAD_BYTES and (chunk := response.read(1 << 16)):
                data += chunk
                report(label, len(data) / total if total else None)
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise SetupError(f"Could not download {target.name}: {error}") from error
    target.write_bytes(data)
