"""The fast path gives the app the same messages as ASGI does, however the bytes are cut up."""

import asyncio
from itertools import cycle, pairwise
from unittest.mock import Mock

import uvicorn
from hypothesis import example, given, settings
from hypothesis import strategies as st
from uvicorn.server import ServerState
from websockets.client import ClientProtocol
from websockets.frames import Frame, Opcode
from websockets.uri import parse_uri

from jostle_relay._web.direct import DirectWebSocket
from jostle_relay._web.sockets import SHORTCUT

# Sent with a mask of zeros, this is a payload that looks like a frame of its own.
LOOKALIKE = Frame(Opcode.BINARY, b"forged").serialize(mask=True)
PAYLOADS = st.sampled_from([b"", b"a", LOOKALIKE, bytes(125), b"b" * 126, b"c" * 70_000])


def framed(opcode, payload, fin=True):
    plain = Frame(opcode, payload, fin).serialize(mask=False)
    header = plain[: len(plain) - len(payload)]
    return [bytes([header[0], header[1] | 0x80]) + header[2:] + bytes(4), payload]


def pieces(payload, style):
    if style == "whole":
        return framed(Opcode.BINARY, payload)
    between = framed(Opcode.PING, b"hi") if style == "pinged" else []
    return [*framed(Opcode.BINARY, b"", False), *between, *framed(Opcode.CONT, payload)]


async def deliver(reads, accepting):
    heard, direct, ready, verdicts = [], [], asyncio.Event(), cycle(accepting)

    def on_frame(frame):
        if taken := next(verdicts):
            heard.append(frame)
            direct.append(frame)
        return taken

    async def app(scope, receive, send):
        await receive()
        await send({"type": "websocket.accept"})
        scope["extensions"][SHORTCUT]["socket"].on_frame = on_frame
        ready.set()
        while (message := await receive())["type"] == "websocket.receive":
            heard.append(message["bytes"])

    config = uvicorn.Config(app, log_config=None, proxy_headers=False)
    socket, reading = DirectWebSocket(config, ServerState(), {}), asyncio.Event()
    transport = Mock(get_extra_info=lambda *_: None, is_closing=lambda: False)
    transport.pause_reading, transport.resume_reading = reading.clear, reading.set
    reading.set()
    socket.connection_made(transport)
    socket.data_received(ClientProtocol(parse_uri("ws://localhost/")).connect().serialize())
    await ready.wait()
    for data in reads:
        await reading.wait()
        socket.data_received(data)
    await reading.wait()
    socket.connection_lost(None)
    await asyncio.gather(*socket.tasks)
    return heard, direct, socket._unparsed


@given(
    st.lists(
        st.tuples(PAYLOADS, st.sampled_from(["whole", "whole", "split", "pinged"])), max_size=6
    ),
    st.lists(st.booleans(), min_size=1, max_size=5),
    st.lists(st.booleans(), min_size=1, max_size=3),
)
@example([(LOOKALIKE, "whole"), (b"a", "whole")], [True], [True])
@example([(b"a", "whole"), (b"", "whole")], [False, True], [False, True])
@settings(deadline=None, derandomize=True)
def test_every_message_arrives_once_and_in_order(messages, cutting, accepting):
    parts = [part for message in messages for part in pieces(*message)]
    cuts = [at for at, cut in zip(range(1, len(parts)), cycle(cutting)) if cut]
    reads = [b"".join(parts[a:b]) for a, b in pairwise([0, *cuts, len(parts)])]
    heard, direct, unparsed = asyncio.run(deliver(filter(None, reads), accepting))
    assert heard == [payload for payload, _ in messages]
    assert unparsed == 0
    if all(accepting) and all(style == "whole" for _, style in messages):
        assert direct == heard
