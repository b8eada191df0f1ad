import json
import re
import socket
import threading
import urllib.error
import urllib.request
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from commands import JOSTLE, Command

from jostle_tools import checks
from jostle_tools.addresses import Link

GAME = """
import os
from jostle import Game

game = Game("Tiny", seats=2)
announced = False


@game.control
def control(room, me, dt):
    global announced
    if "Space" in me.keys and not announced:
        announced = True
        room.call(announce)
        if "TINY_BREAKS" in os.environ:
            raise ValueError("broken on purpose")


@game.rule
def announce(room, sender):
    print(room.me.name, open("words.txt").read(), room.players[sender].name, flush=True)
"""


@pytest.fixture
def jostle_game(tmp_path, monkeypatch):
    monkeypatch.setenv("JOSTLE_STATUS_TOKEN", "the operator's")
    (tmp_path / "words.txt").write_text("rules on")
    (tmp_path / "game.py").write_text(GAME)
    return tmp_path / "game.py"


def bots(game, url, *options):
    return Command(*JOSTLE, "bots", game, "--url", url, *options)


def test_bots_play_under_a_neutral_referee_and_stop_by_themselves(relay, jostle_game, monkeypatch):
    link = f"{relay.url}?room=one"
    with bots(jostle_game, link, "--referee", "--status-token", "a guess") as pretender:
        assert pretender.finish() == 1
        assert "turned away (not_operator)" in pretender.output
    with bots(jostle_game, link, "--referee", "-n", "2", "--seconds", "0") as crowd:
        crowd.expect("Referee rules on Bot 1")
        crowd.expect("Referee rules on Bot 2")
        with bots(jostle_game, link, "-n", "1") as extra:
            assert extra.finish() == 1
            assert "turned away (room_full)" in extra.output
    assert crowd.finish() == 0
    assert re.search(r"median [\d.]+ ms, 95% [\d.]+ ms", crowd.output)

    # Their seats are free at once.
    address = f"ws://127.0.0.1:{relay.port}/ws/one"
    with bots(jostle_game, address, "-n", "2", "--seconds", "0.5") as brief:
        assert brief.finish() == 0
        assert "2 bots are in" in brief.output

    monkeypatch.setenv("TINY_BREAKS", "1")
    with bots(jostle_game, link, "-n", "1") as broken:
        assert broken.finish() == 1
        assert "game.py, line 16: ValueError: broken on purpose" in broken.output

    edited = jostle_game.with_name("edited.py")
    edited.write_text(GAME + "# changed")
    with bots(edited, link) as stale:
        assert stale.finish() == 1
        assert "another version" in stale.output


def test_doctor_finds_nothing_wrong_with_a_sound_site(relay):
    with Command(*JOSTLE, "doctor", relay.url) as doctor:
        assert doctor.finish() == 0, doctor.output
    for passed in ("Browser runtime", "Page at", "Joined a room", "A tab was playing"):
        assert re.search(f"ok +{passed}", doctor.output)


@pytest.fixture
def proxy(relay):
    """Passes requests on, but none of their headers: so no upgrade either."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            try:
                answer = direct.open(relay.url + self.path[1:])
            except urllib.error.HTTPError as error:
                answer = error
            with answer:
                body, kind = server.alter(self.path, answer.read(), answer.headers["Content-Type"])
            self.send_response(answer.status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            with suppress(ConnectionError):  # A failed upgrade hangs up without reading.
                self.wfile.write(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.alter = lambda path, body, kind: (body, kind)
        server.url = f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def failures(url):
    findings = checks.site_and_relay(Link.parse(url))
    return [f"{each.text}: {each.fix}" for each in findings if each.verdict == "FAIL"]


def test_doctor_names_what_stands_between_a_page_and_its_relay(proxy):
    with Command(*JOSTLE, "doctor", proxy.url) as doctor:
        assert doctor.finish() == 1
    assert "upgrade was answered with HTTP 404" in doctor.output
    assert "proxy_set_header Upgrade $http_upgrade;" in doctor.output

    proxy.alter = lambda path, body, kind: (body, "text/plain")
    assert "serve .js files as text/javascript" in failures(proxy.url)[0]

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        moved = {"relay": f"ws://127.0.0.1:{closed.getsockname()[1]}"}

        def alter(path, body, kind):
            is_site = path == "/site.json"
            return json.dumps(json.loads(body) | moved).encode() if is_site else body, kind

        proxy.alter = alter
        (failure,) = failures(proxy.url)
        assert failure.startswith(f"Nothing answers at http{moved['relay'][2:]}/")


def test_doctor_names_the_origin_that_a_relay_must_allow(relay):
    finding = checks._websocket(Link(relay.url), "game", "https://games.example")
    assert finding.verdict == "FAIL"
    assert "--allow-origin https://games.example" in finding.fix
