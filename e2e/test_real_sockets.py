"""Badly behaved connections against a relay process, with a well-behaved room beside them."""

import contextlib
import itertools
import socket
import time

import pytest
from websockets.client import ClientProtocol
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect
from websockets.uri import parse_uri

from jostle._protocol import actions, messages
from jostle._protocol.level import Level
from jostle._protocol.wire import bundle, encode, read_downward
from jostle.testing.relay import Relay
from jostle_relay._core.model.limits import Limits

PATIENCE_SECONDS = 90
LEVEL = Level(quantum=0.001, scenery=0, bodies=(), avatars=False, seats=32, spectators=0)
HELLO = bundle([encode(messages.Hello(messages.VERSION, "sockets", LEVEL))])
PING = bundle([encode(messages.Ping(0.0))])


# The same guards, with every frame going through ASGI, as under `jostle dev`.
WITHOUT_THE_FAST_PATH = """
from jostle_relay._web import server
from jostle_tools.cli import main
server.DirectWebSocket = server.GuardedWebSocket
main()
"""


@pytest.fixture(params=["direct", "asgi"])
def relay(request, tmp_path):
    relay = Relay(None, tmp_path / "relay.log", ["--relay-only"])
    if request.param == "asgi":
        relay._command[1:3] = ["-c", WITHOUT_THE_FAST_PATH]
    relay.start()
    yield relay
    relay.stop()


@pytest.fixture
def dial(relay):
    with contextlib.ExitStack() as stack:
        url = f"ws://127.0.0.1:{relay.port}/ws/ROOM"
        yield lambda: stack.enter_context(connect(url, proxy=None, max_size=None, max_queue=None))
    assert "Traceback" not in relay.log.read_text()


class Player:
    def __init__(self, socket):
        self.socket = socket
        self.serials = itertools.count(1)
        self.heard = []
        socket.send(HELLO)
        self.identity = self.expect(messages.Welcome).identity

    def expect(self, kind):
        while True:
            batch = read_downward(self.socket.recv(PATIENCE_SECONDS))
            self.heard += [type(message) for message in batch]
            if found := [message for message in batch if isinstance(message, kind)]:
                return found[0]

    def shout(self, payload, fragmented=False):
        action = actions.Emit("shout", payload, actions.TO_OTHERS)
        do = messages.Do(next(self.serials), self.identity.round, 0, action)
        frame = bundle([encode(do)])
        self.socket.send([frame[:3], frame[3:]] if fragmented else frame)

    def sync(self):
        self.socket.send(PING)
        self.expect(messages.Pong)


def test_bad_frames_get_a_coded_refusal_and_harm_nobody(dial):
    ann, bob = Player(dial()), Player(dial())
    limit = Limits().message_bytes
    cases = [
        (b"\xc1", "malformed"),
        (b"", "malformed"),
        ("text", "malformed"),
        (b"\x91" * 5000, "malformed"),
        (HELLO[:-3], "malformed"),
        (bytes(limit + 1), "too_large"),
    ]
    for (frame, code), joined in itertools.product(cases, [False, True]):
        bad = Player(dial()).socket if joined else dial()
        bad.send(frame)
        *_, refusal = [message for data in bad for message in read_downward(data)]
        assert (refusal.code, refusal.fatal) == (code, True)
        ann.sync()
        bob.sync()

    # Far past the limit, the relay does not even take the frame in.
    bad = dial()
    with contextlib.suppress(ConnectionClosed):
        bad.send(bytes(3 * limit))
    with pytest.raises(ConnectionClosed):
        bad.recv(PATIENCE_SECONDS)

    ann.shout(b"still here")
    assert bob.expect(messages.Event).arguments == b"still here"


def test_fragments_and_large_frames_keep_their_place_and_a_flood_is_refused(dial):
    ann, bob, flooder = Player(dial()), Player(dial()), Player(dial())
    payloads = [bytes([number]) * size for number, size in enumerate([1, 9, 4090, 1, 200] * 8)]
    for number, payload in enumerate(payloads):
        ann.shout(payload, fragmented=number % 3 == 0)
    heard = []
    while len(heard) < len(payloads):
        batch = read_downward(bob.socket.recv(PATIENCE_SECONDS))
        heard += [each.arguments for each in batch if isinstance(each, messages.Event)]
    assert heard == payloads

    with contextlib.suppress(ConnectionClosed):
        for _ in range(10 * Limits().messages_per_second):
            flooder.socket.send(PING)
    assert flooder.expect(messages.Refused).code == "too_fast"
    Player(dial()).sync()


def test_a_reader_that_stops_is_cut_off_and_leaves_once(relay, dial):
    ann, cat = Player(dial()), Player(dial())

    # It keeps sending, so it looks alive, but reads nothing after the handshake.
    protocol = ClientProtocol(parse_uri(f"ws://127.0.0.1:{relay.port}/ws/ROOM"))
    with socket.socket() as stuck:
        stuck.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        stuck.settimeout(PATIENCE_SECONDS)
        stuck.connect(("127.0.0.1", relay.port))
        protocol.send_request(protocol.connect())
        stuck.sendall(b"".join(protocol.data_to_send()))
        while not protocol.events_received():
            protocol.receive_data(stuck.recv(4096))

        def still_connected(frame):
            protocol.send_binary(frame)
            try:
                stuck.sendall(b"".join(protocol.data_to_send()))
            except ConnectionError:
                return False
            return True

        assert still_connected(HELLO)
        deadline = time.monotonic() + PATIENCE_SECONDS
        for number in itertools.count():
            if not still_connected(PING) and messages.Left in cat.heard:
                break
            assert time.monotonic() < deadline, "the relay never let go of the socket"
            payload = number.to_bytes(4) * 1000
            ann.shout(payload)
            assert cat.expect(messages.Event).arguments == payload
            ann.sync()
            cat.sync()
            time.sleep(0.01)  # sets the rate of the stream

    for player in (ann, cat):
        player.sync()
        assert player.heard.count(messages.Left) == player.heard.count(messages.Welcome) == 1
