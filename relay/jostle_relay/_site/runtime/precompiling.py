"""Compiles the modules that a tab imports, by starting the runtime once outside a browser."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from jostle_relay._site.runtime import packing, pins
from jostle_relay._site.runtime.steps import Report, SetupError, pip, run

_SECONDS = 180
_DENO_SETTINGS = {"DENO_NO_UPDATE_CHECK": "1", "NO_COLOR": "1"}


def precompile(python: Path, library: bytes, root: Path, scratch: Path, report: Report) -> bytes:
    """With Node.js if that works, and else with Deno, which is kept in `root`.

    Raises `SetupError`.
    """
    script, source, code = scratch / "precompile.mjs", scratch / "jostle.zip", scratch / "code"
    script.write_bytes(packing.tab_script(script.name))
    source.write_bytes(library)
    arguments = script, python, source, code, pins.ABI
    label = "Compiling Python modules for a faster start"
    if node := shutil.which("node"):
        report(label, None)
        with suppress(SetupError, FileNotFoundError):
            run("run Node.js", node, *arguments, seconds=_SECONDS)
            return code.read_bytes()
    deno = _deno(root, scratch, report)
    report(label, None)
    offline = "--no-config", "--no-remote", "--no-prompt", "--allow-read", "--allow-write"
    settings = _DENO_SETTINGS | {"DENO_DIR": str(scratch / "deno-cache")}
    run("run Deno", deno, "run", *offline, *arguments, env=settings, seconds=_SECONDS)
    return code.read_bytes()


def _deno(root: Path, scratch: Path, report: Report) -> Path:
    program = "deno.exe" if os.name == "nt" else "deno"
    kept = root / pins.DENO.replace("==", "-") / program
    if not kept.is_file():
        report("Fetching Deno, to compile Python modules with", None)
        target = scratch / "deno"
        options = "--no-deps", "--only-binary", ":all:", "--retries", "1", "--target", target
        pip(f"download {pins.DENO} with pip", "install", *options, pins.DENO)
        kept.parent.mkdir(exist_ok=True)
        next(path for path in target.rglob(program) if path.is_file()).replace(kept)
    return kept
