"""The relay's resident memory for each idle connection, its share of a room of eight included."""

import time
from contextlib import ExitStack

from bench import servers
from bench.figures import Figure
from bench.players import Line, Script
from jostle._protocol import messages as m
from jostle._protocol.wire import bundle, encode
from jostle_relay._storage.keeper import SAVE_SECONDS
from jostle_relay._web.server import allow_many_sockets

_SEATS = 8
_WARM_UP = 64


def figures(quick: bool) -> list[Figure]:
    allow_many_sockets()
    found, lines = [], []
    with servers.jostle() as server, ExitStack() as stack:

        def resident_with(count: int) -> int:
            while len(lines) < count:
                line = Line(server.port, f"/ws/idle{len(lines) // _SEATS}")
                stack.callback(line.socket.close)
                line.send(Script.hello())
                line.first()
                lines.append(line)
            for line in lines:
                line.send(bundle([encode(m.Ping(0))]))
                line.read()
            time.sleep(0 if quick else 2 * SAVE_SECONDS)
            return server.resident_bytes()

        before = resident_with(_WARM_UP)
        for count in (80,) if quick else (320, 3200):
            grown = resident_with(_WARM_UP + count) - before
            what = f"Relay memory an idle connection, among {count:,}"
            words = f"{grown / 2**20:.1f} MiB on top of {before / 2**20:.0f} MiB"
            found.append(Figure(what, grown / count / 1024, " KiB", words, 40))
    return found
