"""From link to first playable frame, against stock Pyodide importing the same wheels.

Both are served from loopback, compressed and cacheable, to a Chromium with a profile on disk. A
first visit has a new profile. A return visit restarts the browser on that profile, and
then changes game and room. A second relay has no Node.js, and so sets up with Deno.
"""

import json
import os
import shutil
import statistics
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from unittest.mock import patch

from playwright.sync_api import Page, Playwright, sync_playwright

from bench.figures import Figure
from jostle.testing.browser import _find_chromium
from jostle.testing.relay import Relay
from jostle_relay._site.responses import FOR_EVER, content_type
from jostle_relay._site.runtime import cache, packing, pins, sources
from jostle_relay._site.runtime.steps import quiet

STOCK_PAGE = """<!doctype html><script>
window.jostle = {ready: new Promise((resolve, reject) => {
  Object.assign(new Worker("worker.js", {type: "module"}), {onmessage: resolve, onerror: reject});
})};
</script>"""

STOCK_WORKER = """import { loadPyodide } from "./pyodide.mjs";
const wheels = %s.map(async (name) => (await fetch(name)).arrayBuffer());
const pyodide = await loadPyodide({lockFileContents: {info: {abi_version: "%s"}, packages: {}}});
for (const wheel of wheels) pyodide.unpackArchive(await wheel, "wheel",
  {extractDir: "/lib/python%s/site-packages"});
pyodide.runPython("import pymunk, msgpack");
postMessage("ready");"""

# The bytes that each request took from the server, by the browser's own count.
TRANSFERS = """() => ["navigation", "resource"]
  .flatMap((kind) => performance.getEntriesByType(kind))
  .map((entry) => [entry.name, entry.transferSize])"""

CLICK = """async (selector) => {
  const began = performance.now();
  document.querySelector(selector).click();
  await jostle.ready;
  return (performance.now() - began) / 1000;
}"""


def figures(quick: bool) -> list[Figure]:
    result = measure(1, 0, without_node=False) if quick else measure()
    seconds, found = result["seconds"], []
    for what, ours, stock, most in [
        ("Link to first playable frame, return visit", "jostle_return", "return", 0.4),
        ("Link to first playable frame, first visit", "jostle_first", "first", 0.7),
        ("The same, with no Node.js on the relay's machine", "plain_first", "first", 0.8),
        ("Changing game on the page", "jostle_game", "return", 0.15),
        ("Changing room on the page", "jostle_room", "return", 0.15),
    ]:
        if ours in seconds:
            taken, baseline = seconds[ours], seconds[f"stock_{stock}"]
            words = f"{taken:.2f} s against {baseline:.2f} s stock"
            found.append(Figure(what, taken / baseline, "x", words, most, result))
    gzip = f"brotli; {result['first_download_gzip_bytes'] / 1e6:.2f} MB with gzip"
    return [
        *found,
        Figure("First download", result["first_download_bytes"] / 1e6, " MB", gzip, 7.5),
        Figure("Runtime downloaded on a return visit", result["return_runtime_bytes"], " B", "", 0),
    ]


def measure(rounds: int = 3, pause: float = 1, without_node: bool = True) -> dict[str, Any]:
    """Median seconds, and the bytes that each kind of visit downloads."""
    times: dict[str, list[float]] = {}
    transfers: dict[str, dict[str, int]] = {}
    with (
        tempfile.TemporaryDirectory() as folder,
        _stock_site(Path(folder)) as stock,
        _jostle_site(Path(folder)) as jostle,
        _site_without_node(Path(folder)) if without_node else nullcontext() as plain,
        sync_playwright() as playwright,
    ):
        for number in range(rounds):
            sites = [("stock", stock), ("jostle", jostle), *([("plain", plain)] if plain else [])]
            for name, url in sites[:: -1 if number % 2 else 1]:
                for visit in ("first", "return"):
                    profile = Path(folder, f"{name}-{number}")
                    link = f"{url}?room={visit}{number}"
                    moves = name == "jostle" and visit == "return"
                    seconds, sizes, changes = _visit(playwright, profile, link, pause, moves)
                    for kind, taken in {visit: seconds, **changes}.items():
                        times.setdefault(f"{name}_{kind}", []).append(taken)
                    transfers[f"{name}_{visit}"] = sizes

    median = {key: statistics.median(values) for key, values in times.items()}
    runtime = cache.prepare()
    files = [shelf.folder / n for shelf in (runtime.python, runtime.library) for n in shelf.sizes]
    packed = {
        encoding: sum(Path(f"{file}{suffix}").stat().st_size for file in files)
        for encoding, suffix in packing.ENCODINGS.items()
    }
    page = sum(size for url, size in transfers["jostle_first"].items() if "/runtime/" not in url)
    return {
        "seconds": median,
        "precompiled": "bytecode.bin" in runtime.library.sizes,
        "first_download_bytes": page + packed["br"],
        "first_download_gzip_bytes": page + packed["gzip"],
        "return_runtime_bytes": sum(
            size for url, size in transfers["jostle_return"].items() if "/runtime/" in url
        ),
    }


def _visit(
    playwright: Playwright, profile: Path, url: str, pause: float, moves: bool
) -> tuple[float, dict[str, int], dict[str, float]]:
    browser = playwright.chromium.launch_persistent_context(
        profile, executable_path=_find_chromium()
    )
    try:
        page = browser.pages[0]
        page.wait_for_timeout(1000 * pause)  # the browser's own start-up is no part of a visit
        page.goto(url)
        page.wait_for_function("() => window.jostle")
        seconds = page.evaluate("jostle.ready.then(() => performance.now() / 1000)")
        page.wait_for_timeout(2000 * pause)  # a short stay, in which caches are written
        entries = page.evaluate(TRANSFERS)
        for worker in page.workers:
            entries += worker.evaluate(TRANSFERS)
        return seconds, dict(entries), _changes(page, pause) if moves else {}
    finally:
        browser.close()


def _changes(page: Page, pause: float) -> dict[str, float]:
    """From each click to the next playable frame. It fails if the click loads a new page."""
    found = {}
    for kind, selector in [("game", "#gallery a[href$='game=hockey']"), ("room", "#new-room")]:
        found[kind] = page.evaluate(CLICK, selector)
        page.wait_for_timeout(1000 * pause)
    return found


@contextmanager
def _site_without_node(scratch: Path) -> Iterator[str]:
    python, folder = cache.prepare().python.folder, scratch / "without-node"
    shutil.copytree(python, folder / "cache" / python.name)
    with ExitStack() as stack:
        with patch.dict(os.environ, PATH="", JOSTLE_CACHE_DIR=str(folder / "cache")):
            url = stack.enter_context(_jostle_site(folder))
        yield url


@contextmanager
def _jostle_site(folder: Path) -> Iterator[str]:
    relay = Relay(None, folder / "relay.log")
    try:
        relay.start()
        yield relay.url
    finally:
        relay.stop()


@contextmanager
def _stock_site(scratch: Path) -> Iterator[str]:
    cache.prepare()
    parts = cache.cache_root() / "downloads"
    parts.mkdir(exist_ok=True)
    backend = sources.fetch(parts, scratch, quiet)
    files = {pin.file: (parts / pin.file).read_bytes() for pin in (*pins.CORE, *pins.WHEELS)}
    files["cffi.whl"] = packing.archive({"_cffi_backend.so": backend})
    wheels = json.dumps([name for name in files if name.endswith(".whl")])
    files["worker.js"] = (STOCK_WORKER % (wheels, pins.ABI, pins.PYTHON)).encode()
    files["index.html"] = STOCK_PAGE.encode()
    compressed = {name: packing.compress(data, "br") for name, data in files.items()}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            name = self.path.partition("?")[0].lstrip("/") or "index.html"
            if name not in compressed:
                self.send_error(404)
                return
            self.send_response(200)
            self.send_header("Content-Type", content_type(name))
            self.send_header("Content-Encoding", "br")
            self.send_header("Content-Length", str(len(compressed[name])))
            self.send_header("Cache-Control", FOR_EVER)
            self.end_headers()
            self.wfile.write(compressed[name])

        def log_message(self, format: str, *args: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()
