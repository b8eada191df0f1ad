"""A game as a folder of plain files, for a host that runs no code."""

import contextlib
import json
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from jostle_relay._site import routes
from jostle_relay._site.games.bundle import Bundle, GameFile
from jostle_relay._site.games.folder import Folder
from jostle_relay._site.kinds import MEDIA_TYPES, PAGE_TYPES
from jostle_relay._site.runtime.cache import Runtime
from jostle_relay._site.runtime.packing import archive, compress
from jostle_tools.errors import ToolError
from jostle_tools.notices import notice_files

# Lists what a build wrote, so that the next removes those files and nobody else's.
LEDGER = ".jostle-build.json"
LEDGER_VERSION = 1
# Not ".gz", which some hosts unpack on the way and others do not.
PACKED_SUFFIX = ".gzip"


def site_files(
    game: GameFile, bundle: Bundle, runtime: Runtime, relay: str | None, name: str
) -> dict[str, bytes]:
    description = routes.describe(runtime, [(replace(game, name=name), bundle)])
    description |= {"relay": relay, "alone": relay is None}
    files = {".nojekyll": b""}  # or GitHub Pages leaves out names that start with "_"

    for path in sorted(routes.STATIC.root.rglob("*")):
        file = path.relative_to(routes.STATIC.root).as_posix()
        if path.suffix in PAGE_TYPES | MEDIA_TYPES and not file.startswith(("dev", "editor/")):
            files[file if file == "index.html" else f"static/{file}"] = path.read_bytes()

    # Hosts seldom compress archives, and many do not know that .mjs is a script.
    for role, shelf in runtime.shelves.items():
        entry = description["runtime"][role]
        entry["stored"] = {}
        for file in shelf.sizes:
            if file.endswith((".zip", ".bin")):
                stored, source = file + PACKED_SUFFIX, file + ".gz"
            else:
                stored, source = file.replace(".mjs", ".js"), file
            content = files[entry["url"] + stored] = (shelf.folder / source).read_bytes()
            entry["stored"][file] = {"name": stored, "size": len(content)}

    (entry,) = description["games"]
    entry["bundle"] += PACKED_SUFFIX
    files[entry["bundle"]] = compress(archive(bundle.files), "gzip")
    for file, real in bundle.media.items():
        if source_path := game.folder.file(real):
            files[entry["assets"] + file] = source_path.read_bytes()
    files |= notice_files(runtime, bundle)
    files["site.json"] = json.dumps(description, indent=1).encode()
    return files


def check_target(out: Path, game: Folder) -> None:
    if game.root.is_relative_to(out.resolve()):
        raise ToolError(f"{out} holds the game's own files. Choose another folder with --out.")
    if out.exists() and not out.is_dir():
        raise ToolError(f"{out} is a file. Choose a folder with --out.")
    visible = out.is_dir() and any(not path.name.startswith(".") for path in out.iterdir())
    if visible and not (out / LEDGER).is_file():
        raise ToolError(
            f"{out} holds files that `jostle build` did not write. "
            "Empty it, or choose another folder with --out."
        )


def write_site(out: Path, files: Mapping[str, bytes]) -> None:
    """Write the files, and remove an earlier build's. site.json comes last, as it names them."""
    earlier = _earlier_files(out)
    out.mkdir(parents=True, exist_ok=True)
    _write_ledger(out, earlier | files.keys())
    # Stale files go first: where case does not count, one of them may be a new file's twin.
    for name in earlier - files.keys():
        path = out / name
        if path.resolve().is_relative_to(out.resolve()):
            path.unlink(missing_ok=True)
            with contextlib.suppress(OSError):
                os.removedirs(path.parent)
    for name, content in files.items():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_bytes(content)
    _write_ledger(out, set(files))


def _earlier_files(out: Path) -> set[str]:
    try:
        return set(map(str, json.loads((out / LEDGER).read_text())["files"]))
    except (OSError, ValueError, KeyError, TypeError):
        return set()


def _write_ledger(out: Path, names: set[str]) -> None:
    ledger = {"version": LEDGER_VERSION, "files": sorted(names)}
    (out / LEDGER).write_text(json.dumps(ledger, indent=1))
