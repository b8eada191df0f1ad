"""Which names a server answers to, and whose address the limits count."""

import pytest
from desk import frame, hello
from starlette.responses import PlainTextResponse
from starlette.testclient import TestClient
from starlette.websockets import WebSocketDisconnect
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from jostle._protocol.wire import read_downward
from jostle_relay import create_app
from jostle_relay._web import visitors
from jostle_relay._web.hosts import KnownHosts, check_hosts

HOSTS = ["localhost:8000", "[::1]:80", "192.0.2.7:8000", "a.school.test", "school.test.other.test"]


def answered(*arguments, headers=(), **options):
    client = TestClient(KnownHosts(PlainTextResponse(""), *arguments, **options))
    return [h for h in HOSTS if client.get("/", headers={"host": h, **dict(headers)}).is_success]


def test_loopback_answers_to_its_own_names_and_to_those_that_are_allowed(caplog):
    assert answered([], on_network=False) == HOSTS[:2]
    assert "--allow-host a.school.test" in caplog.text
    for allowed in ("https://A.school.test:8443/play/", "x.test, *.school.test"):
        assert answered(check_hosts([allowed]), on_network=False) == [*HOSTS[:2], HOSTS[3]]
    client = TestClient(KnownHosts(create_app(), [], on_network=False))
    with pytest.raises(WebSocketDisconnect), client.websocket_connect("/ws/room"):
        pass


def test_a_relay_on_the_network_answers_to_any_name_until_it_is_given_one():
    assert answered([], on_network=True) == HOSTS
    assert answered(["a.school.test"], on_network=True) == HOSTS[:4]


@pytest.mark.parametrize("header", ["x-forwarded-for", "forwarded", "via", "x-real-ip"])
def test_the_dev_server_answers_nobody_who_came_through_a_proxy(header):
    assert answered([], on_network=False, private=True) == HOSTS[:2]
    assert answered([], on_network=False, private=True, headers={header: "192.0.2.9"}) == []


def joins(peer, proxies, *visits, names=()):
    """Whether each gets in, where an address may join once."""
    visitors._warn_of_one_address.cache_clear()
    app = KnownHosts(create_app(limits={"joins_per_minute": 1}), names, on_network=True)
    app = ProxyHeadersMiddleware(app, visitors.check_proxies(proxies))

    def join(client, headers):
        with client.websocket_connect("/ws/a", headers={"host": "localhost"} | headers) as socket:
            socket.send_bytes(frame(hello()))
            return not hasattr(read_downward(socket.receive_bytes())[0], "code")

    with TestClient(app, client=(peer, 1)) as client:
        return [join(client, headers) for headers in visits]


ANN, BOB = ({"x-forwarded-for": f"127.0.0.1, 203.0.113.{last}"} for last in (1, 2))


@pytest.mark.parametrize(
    ("peer", "proxies"),
    [
        ("127.0.0.1", "::1 127.0.0.1"),
        ("::ffff:127.0.0.1", visitors.LOCAL_PROXIES),
        ("::ffff:10.1.2.3", " 10.0.0.0/8,  ::1"),
    ],
)
def test_behind_a_trusted_proxy_each_visitor_has_limits_of_their_own(peer, proxies, caplog):
    assert joins(peer, proxies, ANN, BOB, ANN) == [True, True, False]
    assert not caplog.text


@pytest.mark.parametrize(
    ("peer", "visits"),
    [
        ("127.0.0.1", [{"host": "tunnel.test"}] * 2),
        ("127.0.0.1", [{"x-forwarded-host": "tunnel.test"}] * 2),
        ("127.0.0.1", [{"x-forwarded-for": "unknown"}] * 2),
        ("127.0.0.2", [ANN, BOB]),
        ("172.17.0.1", [ANN, BOB]),
    ],
)
def test_visitors_whom_a_proxy_does_not_name_count_as_one_and_the_log_says_so(peer, visits, caplog):
    assert joins(peer, visitors.LOCAL_PROXIES, *visits) == [True, False]
    assert caplog.text.count("--trusted-proxies") == 1


def test_this_machine_has_no_limits_until_a_visitor_could_pass_for_it():
    assert joins("127.0.0.1", "", {}, {}) == [True, True]
    assert joins("127.0.0.1", "", {}, {}, names=["tunnel.test"]) == [True, False]


def test_through_a_proxy_the_metrics_need_the_operators_token():
    client = TestClient(create_app(status_token="sesame"), client=("127.0.0.1", 1))
    assert client.get("/metrics", headers={"host": "localhost"}).is_success
    for headers in ({"host": "tunnel.test"}, {"host": "localhost"} | ANN):
        assert client.get("/metrics", headers=headers).status_code == 404
        assert client.get("/metrics", headers=headers, auth=("", "sesame")).is_success
