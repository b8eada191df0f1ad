"""Origins, the authentication hook, settings, headers, metrics, the status page and logs."""

import json
import logging
from contextlib import ExitStack
from dataclasses import replace

import pytest
from desk import LEVEL, frame, hello
from prometheus_client.parser import text_string_to_metric_families
from starlette.testclient import TestClient
from typer.testing import CliRunner

from jostle._protocol import actions as a
from jostle._protocol import messages as m
from jostle._protocol.level import RuleRef, Rules
from jostle._protocol.wire import read_downward
from jostle_relay import _logs, create_app
from jostle_relay._site.games.bundle import GameFile
from jostle_tools.cli import _app


def greet(socket, **fields):
    socket.send_bytes(frame(hello(**fields)))
    return read_downward(socket.receive_bytes())[0]


def answer(client, url="/ws/room", **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    with client.websocket_connect(url, headers=headers) as socket:
        return greet(socket)


def outcome(*arguments, **headers):
    return getattr(answer(*arguments, **headers), "code", "welcome")


@pytest.mark.parametrize(
    ("host", "origin", "expected"),
    [
        ("relay.test", "https://relay.test", "welcome"),
        ("relay.test:443", "https://relay.test", "welcome"),
        ("relay.test", "https://friend.test", "welcome"),
        ("127.0.0.1:8000", "http://localhost:5000", "welcome"),
        ("relay.test", "http://localhost:5000", "origin"),
        ("relay.test", "https://relay.test:8443", "origin"),
        ("relay.test", "http://friend.test", "origin"),
        ("relay.test", "https://friend.test.evil.test", "origin"),
        ("127.0.0.1:8000", "http://127.0.0.1.evil.test", "origin"),
        ("relay.test", "null", "origin"),
    ],
)
def test_pages_join_only_from_the_relays_own_site_or_an_allowed_one(host, origin, expected):
    with TestClient(create_app(allow_origins=["HTTPS://Friend.test:443/game/"])) as client:
        assert outcome(client, host=host, origin=origin) == expected
        listing = client.get("/rooms", headers={"host": host, "origin": origin})
        shared_with = listing.headers.get("access-control-allow-origin")
        assert shared_with == (origin if expected == "welcome" else None)


def test_a_relay_with_no_page_takes_any_site_unless_told_otherwise():
    for settings, expected in [
        ({}, "welcome"),
        ({"allow_origins": "https://friend.test"}, "origin"),
        ({"authenticate": lambda *_: True}, "origin"),
    ]:
        with TestClient(create_app(relay_only=True, **settings)) as client:
            assert outcome(client, "/ws/room?game=any", origin="https://other.test") == expected
            assert {client.get(path).status_code for path in ("/", "/site.json")} == {404}


@pytest.mark.parametrize("asynchronous", [False, True])
def test_the_hook_decides_who_joins_and_a_broken_one_admits_nobody(asynchronous, caplog):
    def decide(connection, game, room):
        match connection.cookies.get("user"):
            case "late":
                raise PermissionError("The lesson is over.")
            case "unlucky":
                raise PermissionError(13, "/secret/path")
        return (connection.cookies.get("user"), game, room) == ("ann", "playground", "class7")

    async def decide_later(*arguments):
        return decide(*arguments)

    with TestClient(create_app(authenticate=decide_later if asynchronous else decide)) as client:
        assert outcome(client, "/ws/Class7", cookie="user=ann") == "welcome"
        assert outcome(client, "/ws/class8", cookie="user=ann") == "not_allowed"
        assert outcome(client, "/ws/class7") == "not_allowed"
        assert answer(client, cookie="user=late").message == "The lesson is over."
        assert "could not check" in answer(client, cookie="user=unlucky").message
        assert "jostle_rooms 1.0" in client.get("/metrics").text
    assert "/secret/path" in caplog.text


def test_the_hook_also_guards_a_games_files_and_the_list_of_rooms(tmp_path):
    (tmp_path / "game.py").write_text("game = Game('Exam')\nPICTURE = 'answers.png'")
    (tmp_path / "answers.png").write_bytes(b"42")

    def decide(connection, game, room):
        if "classes" not in connection.cookies:
            raise PermissionError("Sign in first.")
        return room in connection.cookies["classes"].split("+")

    ann, both = {"cookie": "classes=7a"}, "classes=7a+8b"
    with TestClient(create_app(tmp_path, authenticate=decide)) as client, ExitStack() as stack:
        for room in ("7a", "8b"):
            socket = stack.enter_context(
                client.websocket_connect(f"/ws/{room}", headers={"cookie": both})
            )
            greet(socket)
            socket.send_bytes(frame(m.Do(1, 0, 0, a.Configure(listed=True)), m.Ping(0)))
            while not any(isinstance(e, m.Pong) for e in read_downward(socket.receive_bytes())):
                pass
        (game,) = client.get("/site.json?room=7A", headers=ann).json()["games"]
        files = [f"/{game['bundle']}", f"/{game['assets']}answers.png"]
        for path in files:
            assert client.get(path, headers=ann).status_code == 200
            for other in ("/in/8b", ""):
                assert client.get(path.replace("/in/7a", other), headers=ann).status_code == 403
        assert [each["room"] for each in client.get("/rooms", headers=ann).json()] == ["7a"]
        for path in ("/site.json", "/site.json?room=7a", "/rooms", "/rooms?related", *files):
            refusal = client.get(path)
            assert (refusal.status_code, refusal.text) == (403, "Sign in first.")
    assert TestClient(create_app(authenticate=decide)).get("/rooms/7a").status_code == 403


def test_addresses_are_counted_by_network_and_this_machine_is_not():
    def second_join(first, second):
        app = create_app(limits={"joins_per_minute": 1})
        with TestClient(app, client=(first, 1)) as client:
            assert outcome(client, host="localhost") == "welcome"
        with TestClient(app, client=(second, 1)) as client:
            return outcome(client, host="localhost")

    assert second_join("2001:db8::1", "2001:db8::2") == "too_many_joins"
    assert second_join("192.0.2.1", "::ffff:192.0.2.1") == "too_many_joins"
    assert second_join("2001:db8::1", "2001:db8:0:1::1") == "welcome"
    assert second_join("127.0.0.1", "127.0.0.1") == second_join("::1", "::1") == "welcome"


def test_limits_come_from_arguments_then_from_the_environment(monkeypatch):
    monkeypatch.setenv("JOSTLE_MESSAGE_BYTES", "20")
    for limits, expected in [({}, "too_large"), ({"message_bytes": 2000}, "welcome")]:
        with TestClient(create_app(limits=limits)) as client:
            assert outcome(client) == expected
    for wrong in ({"romos": 1}, {"rooms": 0}, {"rooms": 1.5}, {"hello_seconds": float("nan")}):
        with pytest.raises(ValueError, match=next(iter(wrong))):
            create_app(limits=wrong)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("--rooms 0", "rooms must be"),
        ("--allow-origin example.org", "not an origin"),
        ("--trusted-proxies nginx", "--trusted-proxies takes"),
        ("--allow-host what?", "not a host's name"),
        ("--store redis://127.0.0.1:1?colour=red", "any options after ?"),
        ("--store redis://127.0.0.1:1?protocol=9", "any options after ?"),
        ("--store notes.txt", "The store must be"),
        ("--auth missing.py", "no file missing.py"),
        ("--auth empty.py", "must define authenticate"),
        ("--rules empty.py", "no class with"),
        ("empty.py", "takes no game"),
    ],
)
def test_a_wrong_flag_gets_a_sentence(arguments, said, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(_logs, "configure", lambda *_: None)
    (tmp_path / "empty.py").touch()
    result = CliRunner().invoke(_app, ["serve", "--relay-only", "--port", "0", *arguments.split()])
    assert result.exit_code == 1
    assert said in result.stderr


def test_every_response_has_the_security_headers():
    client = TestClient(create_app(allow_origins=["https://school.test"]))
    for path in ("/", "/static/worker.js", "/healthz", "/nowhere"):
        headers = client.get(path).headers
        policy = headers["content-security-policy"]
        assert policy.startswith("default-src 'none';")
        assert policy.endswith("frame-ancestors 'self' https://school.test")
        assert "unsafe-inline" not in policy
        assert headers["x-content-type-options"] == "nosniff"
        assert headers["referrer-policy"] == "no-referrer"


def test_metrics_status_and_logs_show_what_happened_and_no_secret(caplog):
    caplog.set_level(logging.INFO, "jostle")
    with TestClient(create_app(status_token="tøken")) as client:
        with client.websocket_connect("/ws/<b>den") as ann:
            resume = greet(ann, password="hunter2").resume
            ann.send_bytes(frame(m.Do(1, 0, 0, a.Roll(99))))
            assert read_downward(ann.receive_bytes())[0].code == "bad_count"
            assert outcome(client, "/ws/<b>den") == "password"
            assert outcome(client, "/ws/room?game=a%0Aforged") == "bad_room"
            metrics = client.get("/metrics").text
            status = client.get("/status", auth=("anyone", "tøken")).text
        for wrong in ({}, {"auth": ("", "token")}, {"headers": {"authorization": "Basic ?"}}):
            assert client.get("/status?token=tøken", **wrong).status_code == 401

    values = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(metrics)
        for sample in family.samples
    }
    assert values["jostle_rooms",] == values["jostle_players",] == 1
    assert values["jostle_connections",] == 1
    assert values["jostle_refusals_total", "password"] == 1
    assert values["jostle_refusals_total", "bad_count"] == 1
    assert values["jostle_sent_bytes_total",] > 0
    assert "<b>den" not in metrics + status
    assert "&lt;b&gt;den" in status

    records = [record for record in caplog.records if record.name == "jostle"]
    lines = [json.loads(_logs.JsonFormatter().format(record)) for record in records]
    assert {"event": "joined", "room": "<b>den", "player": 1}.items() <= lines[0].items()
    assert {"event": "closed", "refusal": "password"}.items() <= lines[1].items()
    assert not any("\n" in record.getMessage() for record in records)
    for secret in ("hunter2", resume, "tøken"):
        assert secret not in f"{lines}{metrics}{status}"


def test_without_a_token_there_is_no_status_page():
    assert TestClient(create_app()).get("/status", auth=("", "")).status_code == 404


def test_the_file_of_rules_is_used_and_never_served(tmp_path):
    (tmp_path / "game.py").write_text("import house_rules")
    (rules := tmp_path / "house_rules.py").write_text(
        "class Mine:\n    complexity = 1\n    def can_see(self, player, target):\n        return 1"
    )
    level = replace(LEVEL, rules=Rules((RuleRef("custom", name="Mine"),)))
    for given, expected in [(rules, m.Welcome), (None, m.Refused)]:
        with TestClient(create_app(tmp_path / "game.py", rules=given)) as client:
            with client.websocket_connect("/ws/room") as socket:
                assert isinstance(greet(socket, level=level), expected)
            fingerprint = GameFile.at(tmp_path, [rules] if given else []).bundle().fingerprint
            served = client.get(f"/games/game/{fingerprint}.zip").raise_for_status().content
            assert (b"can_see" in served) == (given is None)
