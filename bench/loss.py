"""Sim's model of loss, against Linux's own TCP.

Two private network namespaces are joined by TUN devices, between which this program delays and
drops packets. Nothing reaches any other network. It needs `unshare` and `ip`, but not root.
"""

import contextlib
import ctypes
import fcntl
import json
import os
import selectors
import socket
import struct
import subprocess
import sys
import time
from collections import deque
from random import Random
from statistics import mean, quantiles

from bench.figures import Figure
from jostle._line import Line

ROUND_TRIP, LOSS, PERIOD = 0.1, 0.01, 0.05
SIZES = {"an avatar's": 100, "300 bodies'": 3900}
CONNECTIONS = 8
LATE_SECONDS = 0.1

_CLONE_NEWNET, _TUNSETIFF, _TUN_WITHOUT_HEADER = 0x40000000, 0x400454CA, 0x1001
_STAMP = struct.Struct("d")


def figures(quick: bool) -> list[Figure]:
    seconds, found = 2 if quick else 60, []
    for what, size in SIZES.items():
        command = ["unshare", "--map-root-user", "--net", sys.executable, "-m", "bench.loss"]
        output = subprocess.check_output([*command, str(size), str(seconds)])
        real, model = json.loads(output), _modelled(size, 10 * seconds * CONNECTIONS)
        words = f"Linux: {_describe(real)}. Sim: {_describe(model)}"
        title = f"Mean delay that 1% loss adds to {what} snapshots, Sim over Linux"
        found.append(Figure(title, mean(model) / mean(real), "x", words))
    return found


def _describe(waits: list[float]) -> str:
    late = mean(wait > LATE_SECONDS for wait in waits)
    worst = quantiles(waits, n=100)[-1]
    return (
        f"{1000 * mean(waits):.1f} ms; {late:.1%} are over {1000 * LATE_SECONDS:.0f} ms late, "
        f"and 1% over {1000 * worst:.0f} ms"
    )


def _modelled(size: int, seconds: float) -> list[float]:
    line, random, last, waits = Line(ROUND_TRIP / 2, loss=LOSS), Random(1), 0.0, []
    for count in range(round(seconds / PERIOD)):
        last = max(last, line.arrival(size, count * PERIOD, random))
        waits.append(last - count * PERIOD - ROUND_TRIP / 2)
    return waits


def _namespace(address: str) -> int:
    """Move into a new one. Its device, and sockets made now, stay in it."""
    if ctypes.CDLL(None).unshare(_CLONE_NEWNET):
        raise OSError("A network namespace could not be made.")
    device = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(device, _TUNSETIFF, struct.pack("16sH", b"line", _TUN_WITHOUT_HEADER))
    script = f"address add {address}/24 dev line\nlink set line up\n"
    path = {"PATH": f"{os.environ['PATH']}:/usr/sbin"}
    subprocess.run(["ip", "-batch", "-"], input=script, text=True, check=True, env=path)
    return device


class _Wire:
    def __init__(self, one: int, other: int) -> None:
        self.loss = 0.0
        self.selector = selectors.DefaultSelector()
        self.selector.register(one, selectors.EVENT_READ, other)
        self.selector.register(other, selectors.EVENT_READ, one)
        self._flying: deque[tuple[float, int, bytes]] = deque()
        self._random = Random()

    def turn(self) -> list[socket.socket]:
        """Carry packets for a millisecond at most. Returns the sockets that can be read."""
        readable = []
        for key, _ in self.selector.select(0.001):
            if isinstance(key.fileobj, socket.socket):
                readable.append(key.fileobj)
            elif (packet := os.read(key.fd, 2048)) and self._random.random() >= self.loss:
                self._flying.append((time.monotonic() + ROUND_TRIP / 2, key.data, packet))
        while self._flying and self._flying[0][0] <= time.monotonic():
            os.write(*self._flying.popleft()[1:])
        return readable


def _connect() -> tuple[_Wire, list[socket.socket]]:
    near, listener = _namespace("192.0.2.1"), socket.create_server(("192.0.2.1", 0))
    wire, ends = _Wire(near, _namespace("192.0.2.2")), []
    wire.selector.register(listener, selectors.EVENT_READ)
    for _ in range(CONNECTIONS):
        ends.append(client := socket.socket())
        client.setblocking(False)
        client.connect_ex(listener.getsockname())
        while not wire.turn():
            pass
        ends.append(listener.accept()[0])
    for end in ends:
        end.setblocking(False)
        end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        wire.selector.register(end, selectors.EVENT_READ)
    return wire, ends


def _measure(size: int, seconds: float) -> list[float]:
    """Both ends of each connection send. Returns how late each message came."""
    wire, ends = _connect()
    unsent, unread = ({end: bytearray() for end in ends} for _ in range(2))
    waits, due = [], time.monotonic()
    warm = due + 1
    while (now := time.monotonic()) < warm + seconds:
        wire.loss = LOSS if now > warm else 0
        if now >= due:
            due += PERIOD
            for end in ends:
                unsent[end] += _STAMP.pack(now).ljust(size)
                with contextlib.suppress(BlockingIOError):
                    del unsent[end][: end.send(unsent[end])]
        for end in wire.turn():
            unread[end] += end.recv(65536)
            while len(unread[end]) >= size:
                if (sent := _STAMP.unpack_from(unread[end])[0]) > warm:
                    waits.append(time.monotonic() - sent)
                del unread[end][:size]
    return [wait - ROUND_TRIP / 2 for wait in waits]


if __name__ == "__main__":
    print(json.dumps(_measure(int(sys.argv[1]), float(sys.argv[2]))))
