"""The whole app over an SQLite file, stopped and started, with things going wrong."""

import logging
import sqlite3
import sys
import time
from contextlib import closing, contextmanager
from socket import socket as reserve

import pytest
from desk import frame, hello, note_on
from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.testclient import TestClient, WebSocketDenialResponse

from jostle._protocol import actions as a
from jostle._protocol import messages as m
from jostle._protocol.changes import BODY, Set
from jostle._protocol.wire import read_downward
from jostle_relay import create_app
from jostle_relay._core.persistence import format as stored
from jostle_relay._storage.choosing import choose_store
from jostle_relay._storage.sqlite import SqliteStore


@pytest.fixture
def file(tmp_path):
    return tmp_path / "rooms.sqlite3"


def running(file, **limits):
    return TestClient(create_app(relay_only=True, store=file, limits=limits))


def expect(socket, kind):
    while True:
        for message in read_downward(socket.receive_bytes()):
            assert not isinstance(message, m.Refused), message
            if isinstance(message, kind):
                return message


@contextmanager
def visiting(client, room="room", write=None, prefix=""):
    """Yields the crate's data as the room had it, having replaced it with `write`."""
    with client.websocket_connect(f"{prefix}/ws/{room}") as socket:
        socket.send_bytes(frame(hello()))
        welcome = expect(socket, m.Welcome)
        if write is not None:
            socket.send_bytes(frame(m.Do(1, 0, 0, Set((BODY, 0, 0), "=note", write)), m.Ping(0)))
            assert expect(socket, m.Pong).done == 1
        yield socket, note_on(welcome.bodies[0])


def visit(file, room="room", write=None, **limits):
    with running(file, **limits) as client, visiting(client, room, write) as (_, found):
        return found


def sql(file, statement, *values):
    with closing(sqlite3.connect(file)) as database, database:
        return database.execute(statement, values).fetchall()


def errors(caplog):
    return [record.getMessage() for record in caplog.records if record.levelno >= logging.WARNING]


def test_rooms_outlast_the_app_and_only_their_owner_can_read_the_file(file, caplog):
    assert visit(file, "Attic", write=b"one") == visit(file, "cellar", write=b"two") == b""
    assert (visit(file, "ATTIC"), visit(file, "cellar")) == (b"one", b"two")
    assert errors(caplog) == []
    assert sys.platform == "win32" or file.stat().st_mode & 0o077 == 0


def test_a_mounted_app_saves_as_its_last_player_goes_though_it_hears_of_no_shutdown(file):
    outer = Starlette(routes=[Mount("/play", create_app(relay_only=True, store=file))])
    with (
        TestClient(outer) as client,
        visiting(client, write=b"kept", prefix="/play") as (socket, _),
    ):
        socket.close(1012)
        deadline = time.monotonic() + 30
        while not any(b"kept" in row[0] for row in sql(file, "SELECT checkpoint FROM rooms")):
            assert time.monotonic() < deadline
    assert visit(file) == b"kept"


def test_an_idle_room_expires_and_is_deleted(file, monkeypatch):
    visit(file, "brief", write=b"x", keep_seconds=100)
    visit(file, "lasting", write=b"y", keep_seconds=1000)
    later = time.time() + 500
    monkeypatch.setattr(time, "time", lambda: later)
    assert visit(file, "lasting") == b"y"
    assert sql(file, "SELECT room FROM rooms") == [("lasting",)]
    assert visit(file, "brief") == b""


@pytest.mark.parametrize(
    "spoil",
    [lambda data: data[:-9], lambda data: data.replace(b"mine", b"mind"), lambda data: "text"],
)
def test_a_damaged_checkpoint_is_set_aside_and_harms_no_other(file, caplog, spoil):
    visit(file, "good", write=b"fine")
    visit(file, "bad", write=b"mine")
    spoilt = spoil(sql(file, "SELECT checkpoint FROM rooms WHERE room = 'bad'")[0][0])
    sql(file, "UPDATE rooms SET checkpoint = ? WHERE room = 'bad'", spoilt)

    assert visit(file, "bad", write=b"anew") == b""
    assert (visit(file, "bad"), visit(file, "good")) == (b"anew", b"fine")
    assert sql(file, "SELECT room, checkpoint FROM damaged") == [("bad", spoilt)]
    (line,) = errors(caplog)
    assert all(part in line for part in ("damaged", "set aside", str(file), "room='bad'"))


def test_a_damaged_file_is_set_aside(file, caplog):
    visit(file, write=b"old")
    file.write_bytes(ruins := b"ruined" + file.read_bytes()[6:])
    assert visit(file, write=b"new") == b""
    assert visit(file) == b"new"
    (aside,) = file.parent.glob("*.damaged-*[0-9]")
    assert aside.read_bytes() == ruins
    assert str(aside) in errors(caplog)[0]


def test_a_checkpoint_from_a_newer_version_is_left_untouched(file, caplog):
    visit(file)
    newer = stored.HEADER.pack(stored.MAGIC, stored.VERSION + 1, 0) + b"who knows"
    sql(file, "UPDATE rooms SET checkpoint = ?", newer)
    before = sql(file, "SELECT * FROM rooms")
    assert visit(file, write=b"play goes on") == b""
    assert sql(file, "SELECT * FROM rooms") == before
    assert "newer version" in errors(caplog)[0]


@pytest.mark.parametrize(
    ("pragma", "said"), [("user_version", "newer version"), ("application_id", "another program")]
)
def test_a_file_that_is_not_ours_to_write_is_left_untouched(file, caplog, pragma, said):
    visit(file)
    sql(file, f"PRAGMA {pragma} = 99")
    before = file.read_bytes()
    assert visit(file, write=b"play goes on") == b""
    assert file.read_bytes() == before
    assert said in errors(caplog)[0]


def test_a_full_disk_is_reported_and_play_and_other_rooms_go_on(file, caplog):
    with running(file, stored_bytes=40_000) as client:
        with visiting(client, "small", b"saved"), visiting(client, "large") as (socket, _):
            calls = [m.Do(n + 1, 0, 0, a.Call("later", bytes(4000), after=99)) for n in range(20)]
            socket.send_bytes(frame(*calls))
            deadline = time.monotonic() + 30
            while client.get("/healthz").json() != {"status": "degraded"}:
                assert time.monotonic() < deadline
            assert "jostle_store_up 0.0" in client.get("/metrics").text
            socket.send_bytes(frame(m.Ping(0)))
            assert expect(socket, m.Pong).done == 20
        assert client.get("/healthz").status_code == 200
    assert "disk is full" in errors(caplog)[0]
    assert "Play goes on" in errors(caplog)[0]
    assert visit(file, "small") == b"saved"


def test_saving_begins_once_a_store_that_could_not_be_opened_can_be(tmp_path, caplog):
    (obstacle := tmp_path / "folder").touch()
    file = obstacle / "rooms.sqlite3"
    with running(file) as client, visiting(client, write=b"kept"):
        obstacle.unlink()
    assert visit(file) == b"kept"
    assert "works again" in errors(caplog)[-1]


def test_relays_that_share_the_default_file_do_not_share_rooms(file):
    one, two = SqliteStore(file, 10**6, "port 1"), SqliteStore(file, 10**6, "port 2")
    with closing(one), closing(two):
        one.save({("game", "room"): b"data"}, 60)
        assert (one.take(("game", "room")), two.take(("game", "room"))) == (b"data", None)
    assert isinstance(choose_store(None, "port 1", 1), SqliteStore)


@pytest.mark.parametrize(
    "setting", ["game.py", "postgres://u:hunter2@h/x.db", "redis://:hunter2@h:x"]
)
def test_a_store_that_makes_no_sense_is_refused_without_repeating_it(setting):
    with pytest.raises(ValueError, match="store") as raised:
        create_app(store=setting)
    assert "hunter2" not in str(raised.value)


def test_redis_being_down_is_logged_once_however_many_tabs_try(caplog):
    with reserve() as reserved:
        reserved.bind(("127.0.0.1", 0))
        store = f"redis://127.0.0.1:{reserved.getsockname()[1]}"
        with TestClient(create_app(relay_only=True, store=store)) as client:
            for _ in range(10):
                with pytest.raises(WebSocketDenialResponse), client.websocket_connect("/ws/room"):
                    pass
            assert caplog.text.count("The store has failed") == 1
