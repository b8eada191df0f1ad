"""Stand-ins for tabs on real websockets, cheap enough for hundreds to share one core."""

import http.client
import json
import re
import socket
import struct
import time
from collections.abc import Callable
from contextlib import closing
from random import Random

import msgpack
from websockets.client import ClientProtocol
from websockets.frames import Frame, Opcode
from websockets.uri import parse_uri

from bench.scenes import UNRATIONED
from jostle._authoring.input import Input, Interest
from jostle._protocol import actions as a
from jostle._protocol import messages as m
from jostle._protocol.ids import BLOCK
from jostle._protocol.level import Level, Terms
from jostle._protocol.records import (
    DELTA,
    MOTION,
    STEPS_PER_SNAPSHOT,
    Controls,
    Record,
    pack_numbers,
)
from jostle._protocol.wire import bundle, encode, read_downward
from jostle._sync.rollback.inputs import Intent, pack

BODIES = 10
# The first body's velocity marks a snapshot in either relay's frames. The next four bytes, where
# the second body is, say when it was sent.
MARK = DELTA.pack(0, 0, 0, 1.234, -5.678, 9.012)[6:]
STAMPS = re.compile(re.escape(MARK) + b"(....)", re.DOTALL)
_REST = b"".join(DELTA.pack(*Random(n).choices(range(-99, 99), k=6)) for n in range(BODIES))[16:]
_WAIT_SECONDS = 60
_ARROWS = ("ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown")
_CHANGES_PER_SNAPSHOT = 3 / 20


def stamp() -> int:
    """Microseconds, wrapping round."""
    return time.monotonic_ns() // 1000 & 0xFFFFFFFF


def deltas() -> bytes:
    return bytes(6) + MARK + stamp().to_bytes(4) + _REST


def is_welcome(frame: bytes) -> bool:
    return isinstance(read_downward(frame)[0], m.Welcome)


class Line:
    """A websocket. Frames are split by hand: a full parser costs more than either relay."""

    def __init__(self, port: int, path: str) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port), _WAIT_SECONDS)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        protocol = ClientProtocol(parse_uri(f"ws://127.0.0.1:{port}{path}"))
        self.socket.sendall(protocol.connect().serialize())
        data = b""
        while b"\r\n\r\n" not in data:
            data += self._more()
        head, _, self._unread = data.partition(b"\r\n\r\n")
        if not head.startswith(b"HTTP/1.1 101"):
            raise ConnectionError(head.decode(errors="replace"))

    def _more(self) -> bytes:
        if data := self.socket.recv(1 << 16):
            return data
        raise ConnectionError("The relay closed a connection.")

    def send(self, payload: bytes, opcode: Opcode = Opcode.BINARY) -> None:
        self.socket.sendall(Frame(opcode, payload).serialize(mask=True))

    def read(self) -> list[bytes]:
        """Waits for more bytes, and returns the binary frames that they complete."""
        self._unread += self._more()
        return self._frames()

    def first(self, wanted: Callable[[bytes], object] = bool) -> bytes:
        frames = self._frames()
        while not (found := next(filter(wanted, frames), None)):
            frames = self.read()
        return found

    def _frames(self) -> list[bytes]:
        data, at, frames = self._unread, 0, []
        while at + 2 <= len(data):
            start, size = at + 2, data[at + 1]
            if size >= 126:
                start += 2 if size == 126 else 8
                size = int.from_bytes(data[at + 2 : start])
            if start + size > len(data):
                break
            if data[at] == 0x82:
                frames.append(data[start : start + size])
            elif data[at] == 0x89:
                self.send(data[start : start + size], Opcode.PONG)
            at = start + size
        self._unread = data[at:]
        return frames


class Walker:
    """An avatar whose player presses or lets go of an arrow key three times a second."""

    def __init__(self, body: int, seed: int, predicted: bool) -> None:
        self._body, self._random, self.predicted = body, Random(seed), predicted
        self._input, self._sent = Input(), None
        self._input.hands.interest = Interest(axis=True, every_key=True)

    def record(self) -> Record:
        """The next, as a tab makes it: with the input only if that is new."""
        random, controls = self._random.random, None
        if not self.predicted and (not self._sent or random() < _CHANGES_PER_SNAPSHOT):
            controls = self._change()
        motion = MOTION.pack(0, random(), random(), random(), random(), 0)
        return Record(self._body, 1, motion, 0, controls)

    def input(self, tick: int, alone: bool) -> list[m.Input]:
        """A predicted tab's: with each snapshot, and `alone` between two if it has changed."""
        if not self.predicted:
            return []
        changed = self._random.random() < _CHANGES_PER_SNAPSHOT / STEPS_PER_SNAPSHOT
        controls = self._change() if changed else self._sent and self._sent.held()
        repeated = not alone and tick % (4 * STEPS_PER_SNAPSHOT) == 0
        intent = pack(Intent(controls)) if controls and (changed or repeated) else b""
        return [m.Input(0, tick, 9, intent)] if changed or not alone else []

    def _change(self) -> Controls:
        input, key = self._input, self._random.choice(_ARROWS)
        (input.key_up if key in input.hands.now.keys else input.key_down)(key)
        input.latch()
        self._sent = input.hands.interest.filter(input.hands.now)
        return self._sent


class Script:
    """What a Jostle player says, whatever carries it. `avatar` is "", "plain" or "predicted"."""

    def __init__(self, welcome: bytes, avatar: str = "", seed: int = 0) -> None:
        self.id = read_downward(welcome)[0].identity.player
        self._bodies = [self.id * BLOCK + count for count in range(1, BODIES + 2)]
        self._gaps = pack_numbers(self._bodies[:BODIES])
        self._walker = Walker(self._bodies[-1], seed, avatar == "predicted") if avatar else None

    @staticmethod
    def hello(seats: int = 64) -> bytes:
        level = Level(0.001, 0, (), False, seats, 0, bandwidth=UNRATIONED)
        return bundle([encode(m.Hello(m.VERSION, "bench", level))])

    def spawns(self) -> bytes:
        records = [Record(body, 1, bytes(MOTION.size)) for body in self._bodies]
        actions = [a.Spawn("box", b"", Terms(), False, record) for record in records]
        return bundle([encode(m.Do(n, 0, 0, action)) for n, action in enumerate(actions, 1)])

    def frame(self, tick: int, snapshot: bool, heartbeat: bool) -> bytes:
        records = (self._walker.record(),) if snapshot and self._walker else ()
        said = [m.Snapshot(self.id, tick, self._gaps, deltas(), records)] if snapshot else []
        said += self._walker.input(tick, False) if snapshot and self._walker else []
        said += [m.Ping(time.monotonic(), 50)] if heartbeat else []
        return bundle([encode(message) for message in said])


class JostlePlayer:
    def __init__(self, port: int, room: str, avatar: str = "", seed: int = 0) -> None:
        self.line = Line(port, f"/ws/{room}")
        self.line.send(Script.hello())
        self.script = Script(self.line.first(is_welcome), avatar, seed)
        self.line.send(self.script.spawns())

    def speak(self, tick: int, snapshot: bool, heartbeat: bool) -> None:
        if snapshot or heartbeat:
            self.line.send(self.script.frame(tick, snapshot, heartbeat))

    def steer(self, tick: int) -> None:
        for input in self.script._walker.input(tick, True):
            self.line.send(bundle([encode(input)]))


class ColyseusPlayer:
    """Sends the same snapshot as one opaque blob, Colyseus's cheapest kind, and no heartbeat."""

    _JOIN_ROOM, _ROOM_DATA = b"\x0a", b"\x0d\x00"

    def __init__(self, port: int, room: str | None, avatar: str = "", seed: int = 0) -> None:
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=_WAIT_SECONDS)) as web:
            path = f"/matchmake/joinById/{room}" if room else "/matchmake/create/relay"
            web.request("POST", path, "{}", {"Content-Type": "application/json"})
            seat = json.load(web.getresponse())
        self.room = seat["roomId"]
        self.line = Line(port, f"/{seat['processId']}/{self.room}?sessionId={seat['sessionId']}")
        self.line.first()
        self.line.send(self._JOIN_ROOM)
        self._walker = Walker(BLOCK, seed, avatar == "predicted") if avatar else None

    def speak(self, tick: int, snapshot: bool, heartbeat: bool) -> None:
        if snapshot:
            blob = struct.pack("<I", tick) + deltas()
            if self._walker:
                blob += b"".join(
                    map(encode, [self._walker.record(), *self._walker.input(tick, False)])
                )
            self.line.send(self._ROOM_DATA + msgpack.packb(blob))

    def steer(self, tick: int) -> None:
        for input in self._walker.input(tick, True):
            self.line.send(self._ROOM_DATA + msgpack.packb(encode(input)))
