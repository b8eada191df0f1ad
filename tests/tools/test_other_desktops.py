"""What differs on Windows and macOS, as far as it can be imitated on any system."""

import asyncio
import contextlib
import http.server
import os
import platform
import signal
import socket
import ssl
import subprocess
import sys
import threading
from asyncio.proactor_events import BaseProactorEventLoop
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import truststore
import uvicorn
from typer.testing import CliRunner

from jostle import Game
from jostle.testing import relay
from jostle_relay._site.games.bundle import GameFile
from jostle_relay._site.games.folder import Folder
from jostle_relay._site.runtime import sources
from jostle_relay._site.runtime.steps import quiet
from jostle_relay._web import server, windows
from jostle_relay._web.guards import GuardedHttp
from jostle_tools import bots, checks
from jostle_tools.addresses import Link, fetch
from jostle_tools.cli import _app
from jostle_tools.errors import ToolError


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return GameFile.at(folder)


class Teapot(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.send_response(200 if self.path == "/file" else 418)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *arguments):
        pass


def test_certificates_that_only_the_system_trusts_are_believed(monkeypatch, tmp_path):
    certificate, key = tmp_path / "certificate", tmp_path / "key"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    request += " -addext subjectAltName=IP:127.0.0.1"
    command = [*request.split(), "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    serving.load_cert_chain(certificate, key)
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    with (
        http.server.ThreadingHTTPServer(("127.0.0.1", 0), Teapot) as site,
        contextlib.ExitStack() as stack,
    ):
        site.socket = serving.wrap_socket(site.socket, server_side=True)
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        stack.callback(site.shutdown)
        link = Link(f"https://127.0.0.1:{site.server_port}/")
        with pytest.raises(ToolError, match="CERTIFICATE_VERIFY_FAILED"):
            fetch(link, "file")

        keychain = ssl.create_default_context(cafile=certificate)
        monkeypatch.setattr(truststore, "SSLContext", lambda protocol: keychain)
        assert fetch(link, "file").status == 200
        sources.download(link.base + "file", tmp_path / "file", quiet)
        assert "HTTP 418" in checks._websocket(link, "game", None).text
        with pytest.raises(ToolError, match="HTTP 418"):
            asyncio.run(bots.Bot(Game(), "Bot").play(link.socket("g", "r"), True, asyncio.Event()))


def test_a_connection_sends_at_once_on_asyncios_own_loop():
    async def connect():
        config = uvicorn.Config(Mock(), http=GuardedHttp, lifespan="off", log_config=None)
        running = uvicorn.Server(config)
        with server.listen("127.0.0.1", 0) as listener:
            serving = asyncio.create_task(running.serve([listener]))
            with socket.create_connection(listener.getsockname()):
                while not running.server_state.connections:
                    await asyncio.sleep(0.01)
                (protocol,) = running.server_state.connections
                raw = protocol.transport.get_extra_info("socket")
                immediate = raw.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
            running.should_exit = True
            await serving
        return immediate

    assert asyncio.run(asyncio.wait_for(connect(), 60))


@pytest.mark.parametrize("ours", [True, False])
def test_a_failed_accept_closes_asyncios_listener_and_not_ours(monkeypatch, ours):
    """Windows' own accept loop, over a stand-in for the system calls beneath it."""

    class Proactor:
        failures = 1

        def accept(self, listener):
            loop = asyncio.get_running_loop()
            if not self.failures:
                return loop.create_task(loop.sock_accept(listener))
            self.failures -= 1
            failed = loop.create_future()
            failed.set_exception(OSError(22, "The network name is no longer available"))
            return failed

    monkeypatch.setattr(windows, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(asyncio, "IocpProactor", Proactor, raising=False)
    monkeypatch.setattr(asyncio, "ProactorEventLoop", lambda proactor: proactor, raising=False)

    async def visit():
        loop = asyncio.get_running_loop()
        loop._proactor, loop._accept_futures = windows.event_loop() if ours else Proactor(), {}
        visitor = Mock()
        with server.listen("127.0.0.1", 0) as listener:
            listener.setblocking(False)
            with socket.create_connection(listener.getsockname()):
                BaseProactorEventLoop._start_serving(loop, lambda: visitor, listener)
                while listener.fileno() != -1 and not visitor.connection_made.called:
                    await asyncio.sleep(0.01)
                for call in visitor.connection_made.call_args_list:
                    call.args[0].close()
                for waiting in loop._accept_futures.values():
                    waiting.cancel()
                return listener.fileno() != -1

    assert asyncio.run(asyncio.wait_for(visit(), 60)) == ours


def test_on_windows_a_tests_relay_is_stopped_with_ctrl_break(monkeypatch, tmp_path):
    monkeypatch.setattr(relay, "sys", SimpleNamespace(platform="win32", executable="python"))
    monkeypatch.setattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 512, raising=False)
    monkeypatch.setattr(signal, "CTRL_BREAK_EVENT", 1, raising=False)
    monkeypatch.setattr(subprocess, "Popen", popen := Mock())
    monkeypatch.setattr(relay.Relay, "_answers", lambda self: True)
    running = relay.Relay(None, tmp_path / "log")
    running.start()
    running.stop()
    assert popen.call_args.kwargs["creationflags"] == 512
    assert [call[0] for call in popen.return_value.method_calls] == ["send_signal", "wait"]
    popen.return_value.send_signal.assert_called_with(1)


@pytest.mark.slow
def test_build_works_where_the_systems_encoding_is_not_utf8(tmp_path):
    source = "from jostle import Game\ngame = Game('Piłka ⚽')\nassert open('a.txt').read() == 'ł'"
    write(tmp_path, {"game.py": source, "a.txt": "ł"})
    legacy = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONIOENCODING": "cp1252"}
    command = [sys.executable, "-m", "jostle_relay", "build", ".", "--relay", "ws://127.0.0.1:1"]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | legacy, capture_output=True)
    assert (done.returncode, rb"Built Pi\u0142ka \u26bd in" in done.stdout) == (0, True), done
    licensed = {path.name for path in (tmp_path / "dist/licenses").iterdir()}
    assert licensed == {"cffi", "msgpack", "pymunk"}


@pytest.mark.parametrize(
    ("system", "name", "line"),
    [
        ("Windows", "Zoë's R&D", 'cd "Zoë\'s R&D"'),
        ("Windows", "piłka", "cd piłka"),
        ("Darwin", "my game", "cd 'my game'"),
    ],
)
def test_new_prints_commands_that_the_systems_shell_reads(
    monkeypatch, tmp_path, system, name, line
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(platform, "system", lambda: system)
    output = CliRunner().invoke(_app, ["new", name]).output
    assert f"  {line}\n" in output
    assert "#" not in output


def ignore_case(monkeypatch):
    admit = Folder._admit

    def forgiving(self, name):
        there = {path.relative_to(self.root).as_posix() for path in Path(self.root).rglob("*")}
        return admit(self, next((each for each in there if each.lower() == name.lower()), name))

    monkeypatch.setattr(Folder, "_admit", forgiving)


def test_a_disk_that_ignores_case_gives_the_same_bundle(monkeypatch, tmp_path):
    source = "from things import Ball\nGame('Levels'), open(f'levels/{1}.json')"
    files = {"game.py": source, "levels/1.json": "", "things/__init__.py": "", "things/ball.py": ""}
    game = write(tmp_path, files)
    strict = game.bundle()
    ignore_case(monkeypatch)
    assert game.folder.file("things/Ball.py")
    assert game.bundle() == strict
    assert strict.files.keys() == files.keys()


@pytest.mark.parametrize("forgiving", [False, True])
def test_a_file_is_found_whatever_its_capitals_and_accents(monkeypatch, tmp_path, forgiving):
    source = "'hero.png', f'art/{x}.png', 'words.txt', 'caf\u00e9.txt', 'absent.png', 'twin.png'"
    names = ["Hero.PNG", "Art/Owl.PNG", "Words.txt", "cafe\u0301.txt", "Twin.png", "twin.png"]
    game = write(tmp_path, {"game.py": source} | dict.fromkeys(names, ""))
    if forgiving:
        ignore_case(monkeypatch)
    bundle = game.bundle()
    assert bundle.files.keys() == {"game.py", "words.txt", "caf\u00e9.txt"}
    spelt = {"hero.png": "Hero.PNG", "art/Owl.png": "Art/Owl.PNG", "twin.png": "twin.png"}
    assert bundle.media == spelt
