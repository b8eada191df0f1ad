"""Real tabs through a restart, nginx over TLS, and the death of one of two relays."""

import socket
import ssl
import urllib.request
from contextlib import ExitStack, suppress
from functools import partial

import pytest
from hosting import PATIENCE_SECONDS, Writer, free_port, nginx, redis_server, until
from websockets.exceptions import ConnectionClosed

from jostle.testing.relay import Relay

pytestmark = pytest.mark.jostle("playground")

CRATE = "crate9"
IDLE_SECONDS = 6


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


def metric(relay, name):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"{relay.url}metrics") as response:
        lines = response.read().decode().splitlines()
    return next(float(line.split()[1]) for line in lines if line.startswith(f"jostle_{name} "))


def wait_until_saved(relay):
    """The first save to end may have begun before the last change."""
    for _ in range(2):
        before = metric(relay, "checkpoints_saved_total")
        until(lambda before=before: metric(relay, "checkpoints_saved_total") > before)


def move_crate(mover, watcher, x):
    """Returns where it came to rest."""
    with mover.dragging(CRATE):
        mover.point((x, 1))
        watcher.wait_for_body(CRATE, lambda crate: crate.distance((x, 1)) < 0.3)
    watcher.wait_for_body(CRATE, lambda crate: crate.y < 0)
    return watcher.wait_for_rest(CRATE)


def come_back(*tabs):
    for tab in tabs:
        tab.page.wait_for_function("() => document.body.dataset.status === 'playing'")
    for tab in tabs:
        tab.wait_for(lambda world: world.players == [1, 2] and not world.away)
    assert [tab.me for tab in tabs] == [1, 2]


@pytest.mark.thorough
def test_tabs_play_on_through_a_restart_and_a_crash(tabs, relay):
    ann, bob = tabs(2)
    for end, mover, watcher, x in [(relay.stop, bob, ann, 0.5), (relay.kill, ann, bob, 7.8)]:
        place = move_crate(mover, watcher, x)
        if end == relay.kill:
            with ann.holding("Space"):
                wait_until_saved(relay)
        end()
        for tab in (ann, bob):
            tab.page.get_by_text("Lost the connection").wait_for()
        relay.start()
        come_back(ann, bob)
        assert metric(relay, "checkpoints_restored_total") == 1
        for tab in (ann, bob):
            tab.wait_for_body(CRATE, lambda crate, place=place: crate.distance(place) < 0.3)
    move_crate(bob, ann, 0.5)


class TestBehindNginx:
    @pytest.fixture
    def relays(self, stack, tmp_path):
        port = free_port()
        stack.enter_context(redis_server(tmp_path, port))
        arguments = ["--store", f"redis://:sesame@127.0.0.1:{port}", "--log-level", "info"]
        relays = [Relay(None, tmp_path / f"relay{n}.log", arguments) for n in range(2)]
        for relay in relays:
            stack.callback(relay.kill)
            relay.start()
        return relays

    @pytest.fixture
    def relay(self, relays):
        return relays[0]

    def test_a_page_under_the_sites_own_name_joins_and_another_sites_does_not(
        self, stack, relays, tmp_path
    ):
        port = stack.enter_context(nginx(tmp_path, relays))
        tls = ssl.create_default_context(cafile=tmp_path / "certificate.pem")

        def join(origin):
            line = socket.create_connection(("127.0.0.1", port))
            options = {"sock": line, "ssl": tls, "server_hostname": "127.0.0.1", "origin": origin}
            answer = Writer(stack, "wss://games.example.org/ws/room", **options).welcome
            return getattr(answer, "code", "welcome")

        assert join("https://games.example.org") == "welcome"
        assert join("https://other.test") == join("http://localhost") == "origin"
        assert not any("WARNING" in relay.log.read_text() for relay in relays)

    @pytest.mark.thorough
    def test_over_tls_an_idle_room_stays_open_and_outlives_its_relay(
        self, stack, relays, tabs, tmp_path, monkeypatch
    ):
        port = stack.enter_context(nginx(tmp_path, relays, IDLE_SECONDS))
        tls = ssl.create_default_context(cafile=tmp_path / "certificate.pem")
        trusting = partial(tabs._browser.new_context, ignore_https_errors=True)
        monkeypatch.setattr(tabs._browser, "new_context", trusting)
        ann, bob = (tabs.open(url=f"https://127.0.0.1:{port}/") for _ in range(2))
        place = move_crate(bob, ann, 0.5)
        home, spare = sorted(relays, key=lambda relay: -metric(relay, "rooms"))
        assert (metric(home, "players"), metric(spare, "players")) == (2, 0)

        def sockets():
            return sum(url.startswith("wss:") for url in tabs.requests)

        def outwait_a_silent_socket():
            """It also shows that a player cannot choose the address that the relay sees."""
            forged = {"X-Forwarded-For": "192.0.2.99"}
            url = f"wss://127.0.0.1:{port}/ws/silent"
            silent = Writer(stack, url, ssl=tls, additional_headers=forged)
            with suppress(ConnectionClosed):
                while True:
                    silent.socket.recv(PATIENCE_SECONDS)

        # Everything is asleep, and nginx cuts idle sockets: only heartbeats keep these open.
        ann.wait_for_rest("ball2")
        before = sockets()
        outwait_a_silent_socket()
        outwait_a_silent_socket()
        come_back(ann, bob)
        assert sockets() == before
        assert not any("192.0.2.99" in relay.log.read_text() for relay in relays)

        python = "(code) => void pyodide.runPython(code)"
        session = "from jostle._sync.net.session import Session\n"
        for tab in (ann, bob):
            silence = "beat, Session.beat = Session.beat, lambda *_: None"
            tab.page.workers[0].evaluate(python, session + silence)
        ann.wait_for(lambda _: sockets() > before)
        for tab in (ann, bob):
            tab.page.workers[0].evaluate(python, "Session.beat = beat")
        come_back(ann, bob)

        home.kill()
        until(
            lambda: (
                metric(spare, "checkpoints_restored_total") and metric(spare, "connections") == 2
            )
        )
        come_back(ann, bob)
        assert bob.body(CRATE).distance(place) < 0.3
        place = move_crate(ann, bob, 7.8)

        # nginx asks the room's first relay again, which sends it on to the one that has the room.
        home.start()
        bob.reload()
        come_back(ann, bob)
        assert bob.body(CRATE).distance(place) < 0.3
        assert (metric(home, "players"), metric(spare, "connections")) == (0, 2)
