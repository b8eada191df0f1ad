"""What `jostle serve` prints as it starts, to the letter."""

import re
from types import SimpleNamespace

import ifaddr
import platformdirs
import pytest
import typer
from typer.testing import CliRunner

from jostle_tools.cli import _serve
from jostle_tools.cli._qr import qr_code

ADVICE = "Open the link in two tabs to play together. Ctrl+C stops the server."


@pytest.fixture
def serve(monkeypatch, tmp_path):
    """Runs the command up to where it would take visitors. Gives its port and its lines."""
    ports = []

    def run(app, listener, message_bytes, started, proxies):
        ports.append(listener.getsockname()[1])
        started()

    addresses = ["127.0.0.1", "192.0.2.7", "169.254.0.3", ("fe80::1", 0, 2), "198.51.100.4"]
    adapter = SimpleNamespace(ips=[SimpleNamespace(ip=address) for address in addresses])
    monkeypatch.setattr(ifaddr, "get_adapters", lambda: [adapter])
    monkeypatch.setattr(_serve.server, "run", run)
    monkeypatch.setattr(_serve, "prepare_runtime", lambda: None)
    monkeypatch.setattr(_serve._logs, "configure", lambda *arguments: None)

    monkeypatch.setattr(platformdirs, "user_state_path", lambda name: tmp_path / "state")
    app = typer.Typer()
    app.command()(_serve.serve)

    def serve(*arguments):
        command = ["--port", "0", "--store", "none", *arguments]
        result = CliRunner().invoke(app, command, color=True, catch_exceptions=False)
        return ports.pop(), result.stdout.splitlines()

    return serve


def room_in(lines):
    return re.search(r"\?room=([b-z2-9]{8})$", lines[0])[1]


def test_the_link_names_a_room_and_every_start_names_the_same(serve):
    room = room_in(serve()[1])
    port, lines = serve()
    assert lines[:2] == [
        f"Jostle is serving the examples at http://127.0.0.1:{port}/?room={room}",
        ADVICE,
    ]
    assert "--host 0.0.0.0" in lines[2]


def test_the_room_differs_by_machine_and_by_game(serve, tmp_path, monkeypatch):
    for name in ("game.py", "other.py"):
        (tmp_path / name).touch()
    rooms = [room_in(serve(str(tmp_path / name))[1]) for name in ("", "game.py", "other.py")]
    assert rooms[0] == rooms[1] != rooms[2]
    beside = ["--store", str(tmp_path / "volume/rooms.db"), str(tmp_path)]
    (tmp_path / "volume").mkdir()
    kept = room_in(serve(*beside)[1])
    monkeypatch.setattr(platformdirs, "user_state_path", lambda name: tmp_path / "new machine")
    assert room_in(serve(str(tmp_path))[1]) != rooms[0]
    assert room_in(serve(*beside)[1]) == kept


def test_the_links_and_the_code_for_other_devices_lead_to_that_room(serve):
    port, lines = serve("--host", "0.0.0.0")
    room = room_in(lines)
    code = qr_code(f"http://192.0.2.7:{port}/?room={room}")
    assert code
    assert lines[1 : 4 + len(code)] == [
        ADVICE,
        f"From other devices: http://192.0.2.7:{port}/?room={room}",
        f"From other devices: http://198.51.100.4:{port}/?room={room}",
        *code,
    ]


def test_a_relay_with_no_page_prints_the_address_that_sites_are_built_with(serve):
    port, lines = serve("--relay-only")
    assert lines[0] == f"Jostle is serving rooms at http://127.0.0.1:{port}/"
