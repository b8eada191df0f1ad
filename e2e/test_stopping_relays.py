"""Relay processes that are stopped, killed and frozen, alone and in pairs."""

import itertools
import json
import signal
import socket
import sqlite3
import subprocess
import sys
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
import redis
from hosting import PATIENCE_SECONDS, Writer, free_port, redis_server, until

from jostle._protocol import actions
from jostle.testing.relay import Relay
from jostle_relay._storage.redis import RedisStore, name_of
from jostle_relay._storage.store import HeldElsewhereError

KEY = ("", "room")


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def launch(stack, tmp_path):
    logs = []

    def launch(*arguments, games=False):
        logs.append(tmp_path / f"relay{len(logs)}.log")
        relay = Relay(None, logs[-1], arguments if games else ["--relay-only", *arguments])
        stack.callback(relay.kill)
        relay.start()
        relay.room = f"ws://127.0.0.1:{relay.port}/ws/room"
        return relay

    yield launch
    for log in logs:
        assert "Traceback" not in log.read_text()
        assert "sesame" not in log.read_text()


@pytest.fixture
def shared(stack, tmp_path):
    port = free_port()
    process = stack.enter_context(redis_server(tmp_path, port))
    url = f"redis://:sesame@127.0.0.1:{port}"
    database = stack.enter_context(redis.Redis.from_url(url))
    database.url, database.port, database.process = url, port, process
    return database


def get(relay, path):
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            relay.url + path
        ) as ok:
            return json.load(ok)
    except urllib.error.HTTPError as error:
        with error:
            return error.code


def saved(shared, data):
    return data in (shared.hget(name_of("room", KEY), "checkpoint") or b"")


def test_sigterm_loses_nothing_acknowledged_and_a_kill_nothing_saved(stack, launch, tmp_path):
    relay = launch("--log-format", "json", "--log-level", "info")
    ann = Writer(stack, relay.room)
    acknowledged = 0
    with ThreadPoolExecutor() as pool:
        for number in itertools.count(1):
            if not ann.write(b"%d" % number):
                break
            acknowledged = number
            if number == 50:
                pool.submit(relay.stop)
    relay.start()
    back = Writer(stack, relay.room, ann.welcome.resume)
    assert back.welcome.identity == ann.welcome.identity
    assert int(back.found) == back.welcome.done >= acknowledged >= 50

    assert back.write(b"in passing")
    (file,) = tmp_path.glob("*.sqlite3")
    with closing(sqlite3.connect(file)) as database:
        until(
            lambda: (
                b"in passing" in database.execute("SELECT checkpoint FROM rooms").fetchall()[0][0]
            )
        )
    second = [sys.executable, "-m", "jostle_relay", "serve", "--port", "0", "--store", file]
    clash = subprocess.run(second, capture_output=True, text=True, timeout=PATIENCE_SECONDS)
    assert "Another relay is using" in clash.stderr
    relay.kill()
    relay.start()
    again = Writer(stack, relay.room, ann.welcome.resume)
    assert again.found == b"in passing"
    assert len({each.welcome.incarnation for each in (ann, back, again)}) == 3

    lines = [json.loads(line) for line in relay.log.read_text().splitlines() if line[0] == "{"]
    assert [line["event"] for line in lines].count("room_restored") == 2
    assert ann.welcome.resume not in relay.log.read_text()


def test_a_frozen_relay_loses_its_room_and_cannot_write_when_it_wakes(stack, launch, shared):
    one, two = launch("--store", shared.url), launch("--store", shared.url)
    # Beside the rest: a connection that never makes a request is not kept for ever.
    mute = stack.enter_context(socket.create_connection(("127.0.0.1", two.port), PATIENCE_SECONDS))
    ann = Writer(stack, one.room)
    assert ann.write(b"first")
    assert ann.do(actions.Configure(listed=True))
    assert Writer.unless_turned_away(stack, two.room) is None
    until(lambda: get(two, "rooms") == [{"room": "room", "players": 1, "seats": 32}])
    until(lambda: saved(shared, b"first"))

    one._process.send_signal(signal.SIGSTOP)
    moved = Writer.when_admitted(stack, two.room, ann.welcome.resume)
    assert (moved.welcome.identity, moved.found) == (ann.welcome.identity, b"first")
    assert moved.write(b"second")
    with ThreadPoolExecutor() as pool:
        stale = pool.submit(ann.write, b"stale")
        one._process.send_signal(signal.SIGCONT)
        assert not stale.result()
    until(lambda: "Another relay has taken a room" in one.log.read_text())
    assert Writer.unless_turned_away(stack, one.room) is None
    assert mute.recv(1) == b""

    assert moved.write(b"third")
    two.stop()
    assert not shared.exists(name_of("lease", KEY))
    assert Writer(stack, one.room).found == b"third"


def test_one_relay_has_all_of_a_groups_games_and_hands_them_over_together(stack, launch, shared):
    one, two = (launch("--store", shared.url, games=True) for _ in range(2))
    ann = Writer(stack, f"{one.room}?game=dice")
    assert ann.do(actions.Configure(locked=True))
    assert Writer.unless_turned_away(stack, f"{two.room}?game=fog") is None
    assert (get(one, "rooms/room"), get(two, "rooms/room")) == (
        {"game": "dice", "exists": True},
        503,
    )

    one.stop()
    assert Writer.when_admitted(stack, f"{two.room}?game=fog").welcome.code == "room_locked"
    moved = Writer(stack, f"{two.room}?game=fog", ann.welcome.resume).welcome
    assert moved.settings.creator == moved.identity.player


def test_rooms_wait_in_memory_while_redis_is_away(stack, launch, shared, tmp_path):
    relay = launch("--store", shared.url)
    ann = Writer(stack, relay.room)
    assert ann.write(b"precious")

    shared.config_set("maxmemory", 1)
    assert ann.write(b"precious too")
    until(lambda: get(relay, "healthz") == {"status": "degraded"})
    shared.config_set("maxmemory", 0)
    until(lambda: saved(shared, b"precious too"))

    shared.process.kill()
    until(lambda: get(relay, "healthz") == 503)
    assert not ann.write(b"unleased")
    assert Writer.unless_turned_away(stack, relay.room) is None
    with redis_server(tmp_path, shared.port):
        assert Writer.when_admitted(stack, relay.room).found == b"precious too"
        until(lambda: saved(shared, b"precious too"))
        assert get(relay, "healthz") == {"status": "ok"}
    assert "The store has failed: Redis at 127.0.0.1" in relay.log.read_text()


def test_only_the_latest_holder_of_a_room_can_write_renew_or_release_it(stack, shared):
    old, new = (stack.enter_context(closing(RedisStore(shared.url))) for _ in range(2))
    lease = name_of("lease", KEY)
    assert old.take(KEY) is None
    shared.persist(lease)
    old.save({KEY: b"old"}, 100)
    with pytest.raises(HeldElsewhereError):
        new.take(KEY)

    shared.delete(lease)
    assert new.take(KEY) == b"old"
    shared.persist(lease)
    new.save({KEY: b"new"}, 100)
    old.save({KEY: b"stale"}, 100)
    assert saved(shared, b"new")
    assert 0 < shared.ttl(name_of("room", KEY)) <= 100
    assert shared.get(new.set_aside(KEY).split()[-1]) == b"new"
    new.save({KEY: b"newer"}, 100)
    new.release([KEY])
    assert old.renew([KEY]) == [KEY]
    assert new.take(KEY) == b"newer"
    old.release([KEY])
    assert shared.exists(lease)


@pytest.mark.thorough
def test_a_short_soak_beside_a_flood_and_a_stalled_reader_loses_no_event():
    soak = [sys.executable, Path(__file__).parents[1] / "bench/soak.py"]
    sizes = ["--rooms", "8", "--seconds", "3", "--beside-seconds", "2"]
    done = subprocess.run([*soak, *sizes], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
