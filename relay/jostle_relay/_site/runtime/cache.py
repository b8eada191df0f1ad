"""The per-user cache.

One process at a time writes to it, under a lock. Work happens in `scratch`, and only finished,
checked things are renamed out of there, so a run that dies leaves nothing that looks complete.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import filelock
import platformdirs

import jostle
from jostle_relay._logs import log
from jostle_relay._site.runtime import packing, pins, sources
from jostle_relay._site.runtime.precompiling import precompile
from jostle_relay._site.runtime.steps import Report, SetupError, quiet

FORMAT = 3  # raise it when packing changes what it writes
MANIFEST = "manifest.json"
LIBRARIES_KEPT = 20

ADVICE = """
What was fetched is kept, so running the same command again carries on from here.
- Behind a firewall or proxy: check that pip and npm work, or set JOSTLE_RUNTIME_MIRROR to a
  copy of Pyodide {version}'s distribution.
- With no network: copy the cache from another machine to {root}"""


@dataclass(frozen=True, slots=True)
class Shelf:
    """A folder of files that never change, each with its compressed forms beside it."""

    folder: Path
    digest: str
    sizes: Mapping[str, int]


@dataclass(frozen=True, slots=True)
class Runtime:
    python: Shelf  # Pyodide, pymunk and msgpack
    library: Shelf  # `jostle`, the relay's core and, where it could be made, the code cache

    @property
    def shelves(self) -> dict[str, Shelf]:
        """By the names that site.json gives them."""
        return {"python": self.python, "library": self.library}


def cache_root() -> Path:
    chosen = os.environ.get("JOSTLE_CACHE_DIR")
    return (
        Path(chosen).expanduser().absolute() if chosen else platformdirs.user_cache_path("jostle")
    )


def prepare(report: Report = quiet) -> Runtime:
    """Return the browser runtime, first fetching or mending whatever the cache lacks."""
    root = cache_root()
    try:
        python = prepare_python(root, report)
        return Runtime(python, _prepare_library(root, python, report))
    except OSError as error:
        raise SetupError(
            f"Could not write the browser runtime to {root}: {error}\n"
            "Free some space there, or set JOSTLE_CACHE_DIR to a folder that you can write to."
        ) from error


def condition() -> Literal["ready", "damaged", "missing"]:
    """The state of the part that takes a network to make. Nothing is fetched or mended."""
    folder = _python_folder(cache_root())
    return "ready" if _open_shelf(folder) else "damaged" if folder.exists() else "missing"


def _python_folder(root: Path) -> Path:
    recipe = repr((FORMAT, pins.CORE, pins.WHEELS, pins.CFFI_WHEEL)).encode()
    return root / f"python-{_digest(recipe + packing.tab_script('code_cache.py'))}"


def prepare_python(root: Path, report: Report) -> Shelf:
    folder = _python_folder(root)
    if shelf := _open_shelf(folder):
        return shelf
    with _writing(root, report) as scratch:
        if shelf := _open_shelf(folder):
            return shelf
        parts = root / "downloads"
        parts.mkdir(exist_ok=True)
        try:
            backend = sources.fetch(parts, scratch, report)
        except SetupError as error:
            advice = ADVICE.format(version=pins.PYODIDE, root=root)
            raise SetupError(f"Could not set up the browser runtime.\n{error}\n{advice}") from error
        report("Compressing the runtime", None)
        return _write_shelf(folder, packing.pack(parts, backend), scratch)


def prepare_shelf(
    kind: str, recipe: str, make: Callable[[Path], Mapping[str, bytes]], report: Report
) -> Shelf:
    """A shelf beside the runtime's. `make` is given a scratch folder, once for each `recipe`."""
    root = cache_root()
    folder = root / f"{kind}-{_digest(f'{FORMAT} {recipe}'.encode())}"
    try:
        if shelf := _open_shelf(folder):
            return shelf
        with _writing(root, report) as scratch:
            return _open_shelf(folder) or _write_shelf(folder, make(scratch), scratch)
    except OSError as error:
        raise SetupError(f"Could not write the {kind}'s files to {root}: {error}") from error


def _prepare_library(root: Path, python: Shelf, report: Report) -> Shelf:
    library, relay = _pack_library(), _pack_relay()
    plain = root / f"library-{_digest(library + relay + python.digest.encode())}"
    compiled = plain.with_name(f"{plain.name}-compiled")
    # After a failure to compile, there is one more try if Node.js comes, and none at each start.
    folder = compiled if shutil.which("node") else plain
    if shelf := _open_shelf(compiled) or _open_shelf(folder):
        return shelf
    with _writing(root, report) as scratch:
        if shelf := _open_shelf(compiled) or _open_shelf(folder):
            return shelf
        files = {"jostle.zip": library, "relay.zip": relay}
        try:
            files["bytecode.bin"] = precompile(python.folder, library, root, scratch, report)
            folder = compiled
        except SetupError as error:
            text = "A browser's first visit will be slower. To try again, delete %s\n%s"
            log.warning(text, folder, str(error)[:500])
        # Every release, or edit in a checkout, makes a new one. A relay still running on an old
        # one notices that it has gone and prepares it again.
        for old in sorted(root.glob("library-*"), key=os.path.getmtime)[:-LIBRARIES_KEPT]:
            shutil.rmtree(old, ignore_errors=True)
        return _write_shelf(folder, files, scratch)


def _pack_library() -> bytes:
    package = Path(jostle.__file__).parent
    return packing.archive(
        {
            path.relative_to(package.parent).as_posix(): path.read_bytes()
            for path in package.rglob("*.py")
            if path.relative_to(package).parts[0] != "testing"
        }
    )


def _pack_relay() -> bytes:
    """Only a tab that plays alone fetches it."""
    package = Path(__file__).parents[2]
    paths = [*package.glob("*.py"), *package.glob("_core/**/*.py")]
    return packing.archive(
        {p.relative_to(package.parent).as_posix(): p.read_bytes() for p in paths}
    )


@contextmanager
def _writing(root: Path, report: Report) -> Iterator[Path]:
    root.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(root / "lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        report("Waiting for another Jostle to finish setting up", None)
        lock.acquire()
    # A killed run's child may still be writing, so each run has a folder of its own.
    scratch = root / "scratch" / os.urandom(4).hex()
    try:
        shutil.rmtree(scratch.parent, ignore_errors=True)
        scratch.mkdir(parents=True)
        yield scratch
    finally:
        shutil.rmtree(scratch.parent, ignore_errors=True)
        lock.release()


def _write_shelf(folder: Path, files: Mapping[str, bytes], scratch: Path) -> Shelf:
    with ThreadPoolExecutor() as pool:
        jobs = {
            name + suffix: pool.submit(packing.compress, data, encoding)
            for name, data in files.items()
            for encoding, suffix in packing.ENCODINGS.items()
        }
    stored = {**files, **{name: job.result() for name, job in jobs.items()}}
    draft = scratch / "shelf"
    draft.mkdir()
    for name, data in stored.items():
        (draft / name).write_bytes(data)
    digest = _digest("".join(_digest(files[name]) for name in sorted(files)).encode())
    sizes = {name: len(data) for name, data in files.items()}
    hashes = {name: _digest(data) for name, data in stored.items()}
    manifest = {"version": FORMAT, "digest": digest, "sizes": sizes, "hashes": hashes}
    (draft / MANIFEST).write_text(json.dumps(manifest, indent=1))
    shutil.rmtree(folder, ignore_errors=True)
    draft.rename(folder)
    return Shelf(folder, digest, sizes)


def _open_shelf(folder: Path) -> Shelf | None:
    """The shelf, if it is all there and undamaged."""
    try:
        manifest = json.loads((folder / MANIFEST).read_text())
        for name, expected in manifest["hashes"].items():
            if _digest((folder / name).read_bytes()) != expected:
                return None
        return Shelf(folder, manifest["digest"], manifest["sizes"])
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return None


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:20]
