"""Installing and starting Jostle as a newcomer does, with real processes and the real runtime."""

import contextlib
import functools
import http.server
import os
import queue
import re
import shutil
import signal
import socket
import subprocess
import sys
import sysconfig
import threading
import urllib.request
import zipfile
from pathlib import Path

import pytest

from jostle_relay._site.runtime import cache, pins, sources
from jostle_relay._site.runtime.steps import quiet

pytestmark = pytest.mark.jostle("playground")

CHECKOUT = Path(__file__).resolve().parent.parent
JOSTLE = [sys.executable, "-m", "jostle_relay"]
PATIENCE_SECONDS = 300
# Nothing listens on port 1, so any attempt to download fails.
OFFLINE = {
    "JOSTLE_RUNTIME_SOURCE": "distribution",
    "JOSTLE_RUNTIME_MIRROR": "http://127.0.0.1:1",
    "PIP_NO_INDEX": "1",
}


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=900, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@contextlib.contextmanager
def process(*command, cwd=None, **variables):
    """Yields the process and a function that waits for a line of its output to match."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, cwd=cwd, env=os.environ | variables, **options) as child:
        lines, seen = queue.Queue(), []

        def pump():
            for line in child.stdout:
                lines.put(line)
            lines.put(None)

        def expect(pattern):
            while (line := lines.get(timeout=PATIENCE_SECONDS)) is not None:
                seen.append(line)
                if match := re.search(pattern, line):
                    return match[0]
            raise AssertionError(f"It ended without printing {pattern}:\n{''.join(seen)}")

        reader = threading.Thread(target=pump, daemon=True)
        reader.start()
        try:
            yield child, expect
        finally:
            child.kill()
            reader.join(PATIENCE_SECONDS)


def test_mistakes_on_the_command_line_get_one_clear_line(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        cases = {("--port", port): f"Port {port} is in use", ("[/my] game.py",): "[/my] game.py"}
        for arguments, message in cases.items():
            command = [*JOSTLE, "serve", *arguments]
            done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=60)
            assert (done.returncode, done.stdout) == (1, "")
            assert message in done.stderr
            assert len(done.stderr.splitlines()) == 1


def test_the_serve_script_works_from_another_folder_and_stops_on_ctrl_c(tmp_path):
    (tmp_path / "my game.py").write_text("game = Game('Mine')")
    (tmp_path / "typer.py").write_text("raise SystemExit('the relay ran a file of the game')")
    command = [CHECKOUT / "scripts/serve", "my game.py", "--port", "0"]
    with process(*command, cwd=tmp_path) as (child, expect):
        url = expect(r"(?<=serving Mine at )http://127\.0\.0\.1:[1-9]\d+/")
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"{url}site.json") as response:
            assert b"my game.py" in response.read()
        child.send_signal(signal.SIGINT)
        assert child.wait(PATIENCE_SECONDS) == 0


@pytest.mark.thorough
def test_set_up_survives_a_kill_and_then_plays_offline_without_node(tabs, tmp_path):
    # The mirror has Pyodide's real files. It has no cffi wheel, so set-up falls back to the
    # registries, where it finds the backend and the wheels already in the cache.
    parts = cache.cache_root() / "downloads"
    parts.mkdir(exist_ok=True)
    sources.from_registries(parts, tmp_path, quiet)
    core = [pin.file for pin in pins.CORE]
    ignored = shutil.ignore_patterns(*core, pins.CFFI_WHEEL.file)
    shutil.copytree(parts, tmp_path / "cache/downloads", ignore=ignored)
    asked, reached, released = [], threading.Event(), threading.Event()

    class Mirror(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            asked.append(name := self.path[1:])
            if name.endswith(".wasm") and not reached.is_set():
                reached.set()
                released.wait(PATIENCE_SECONDS)
            elif name in core:
                super().do_GET()
            else:
                self.send_error(404)

    handler = functools.partial(Mirror, directory=parts)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as mirror:
        threading.Thread(target=mirror.serve_forever, daemon=True).start()
        machine = {"JOSTLE_CACHE_DIR": str(tmp_path / "cache"), "PATH": "", "no_proxy": "*"}
        online = machine | {
            "PIP_NO_INDEX": "1",  # so that there is no Deno either
            "PIP_FIND_LINKS": str(tmp_path),
            "JOSTLE_RUNTIME_SOURCE": "auto",
            "JOSTLE_RUNTIME_MIRROR": f"http://127.0.0.1:{mirror.server_port}",
        }
        try:
            with process(*JOSTLE, "setup", **online) as (first, _):
                assert reached.wait(PATIENCE_SECONDS)
                with process(*JOSTLE, "setup", **online) as (_, expect):
                    expect("Waiting for another Jostle")
                    first.kill()
                    expect("runtime is ready")
        finally:
            released.set()
            mirror.shutdown()
    assert [asked.count(name) for name in core] == [1, 1, 2, 1]

    with process(*JOSTLE, "serve", "--port", "0", **machine | OFFLINE) as (_, expect):
        tab = tabs.open(url=expect(r"http://\S+"))
        first_visit = modules_compiled(tab)
        tab.wait_for(lambda _: tab.page.evaluate(STORED) == 2)
        tab.reload()
        assert tab.page.evaluate("document.body.dataset.start") == "snapshot"
        assert modules_compiled(tab) < 10 < 100 < first_visit


@pytest.mark.thorough
def test_without_node_the_modules_are_compiled_all_the_same(tabs, tmp_path):
    python = cache.prepare().python.folder
    shutil.copytree(python, tmp_path / python.name)
    machine = {"JOSTLE_CACHE_DIR": str(tmp_path), "PATH": ""}
    with process(*JOSTLE, "serve", "--port", "0", **machine) as (_, expect):
        assert modules_compiled(tabs.open(url=expect(r"(?<= at )http://\S+"))) < 10


STORED = """new Promise((resolve) => {
  indexedDB.open("jostle-code").onsuccess = ({target: {result: db}}) => {
    db.transaction("code").objectStore("code").count().onsuccess = (e) => resolve(e.target.result);
    db.close();
  };
})"""


def modules_compiled(tab):
    script = "import sitecustomize as c; len(c.used.keys() - c.known.keys())"
    return tab.page.workers[-1].evaluate("(script) => pyodide.runPython(script)", script)


@pytest.mark.parametrize(
    ("name", "answer", "message"),
    [
        ("pyodide.asm.wasm", {"status": 404}, "Could not download pyodide.asm.wasm"),
        ("python_stdlib.zip", {"body": "A captive portal"}, "Could not download python_stdlib.zip"),
    ],
)
def test_a_download_that_fails_is_reported_and_does_not_hang(tabs, name, answer, message):
    page = tabs.open(wait=False).page
    page.context.route(f"**/{name}", lambda route: route.fulfill(**answer))
    page.reload()
    page.get_by_text(message).first.wait_for()


@pytest.mark.thorough
def test_installed_from_a_git_url_it_serves_the_playground_elsewhere(tabs, tmp_path):
    # A repository of the files as they are now, so that uncommitted work is tested too.
    repository, environment = tmp_path / "repository", tmp_path / "environment"
    unwanted = shutil.ignore_patterns(".*", "__pycache__", "test-results", "dist")
    shutil.copytree(CHECKOUT, repository, ignore=unwanted)
    shutil.copy(CHECKOUT / ".gitignore", repository)
    git = ["git", "-C", repository, "-c", "user.name=Test", "-c", "user.email=test@localhost"]
    run(*git, "init")
    run(*git, "add", ".")
    run(*git, "-c", "commit.gpgsign=false", "commit", "--message", "Test")

    pip = [sys.executable, "-m", "pip"]
    run(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, f"git+{repository.as_uri()}")
    (wheel,) = tmp_path.glob("jostle-*-py3-none-any.whl")
    assert not [name for name in zipfile.ZipFile(wheel).namelist() if name.startswith("tests/")]
    run(sys.executable, "-m", "venv", "--without-pip", environment)
    scripts = Path(sysconfig.get_path("scripts", "venv", {"base": environment}))
    run(*pip, "--python", scripts / "python", "install", "--no-compile", wheel)
    shutil.rmtree(repository)
    script = "import jostle_static; print(jostle_static.__file__)"
    assert str(environment) in run(scripts / "python", "-c", script, cwd=tmp_path)

    with process(scripts / "jostle", "serve", "--port", "0", cwd=tmp_path) as (_, expect):
        url = expect(r"http://\S+")
        ann, bob = tabs.open(url=url), tabs.open(url=url)
        ann.wait_for(lambda world: bob.me in world.avatars and len(world.bodies) > 2)
        assert all(request.split("/")[2] == url.split("/")[2] for request in tabs.requests)
        # With Node.js here, the relay has compiled everything that a tab imports.
        assert modules_compiled(ann) < 10
