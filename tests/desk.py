"""A hub with hand-driven connections, for tests that choose every message themselves."""

import itertools
from random import Random

from jostle._protocol import messages as m
from jostle._protocol.ids import BLOCK
from jostle._protocol.level import Level, Listing, Route, Terms
from jostle._protocol.records import MOTION, Record
from jostle._protocol.wire import bundle, encode, read_downward
from jostle_relay._core.hub import Hub
from jostle_relay._core.model.limits import Limits

STILL = MOTION.pack(0, 0, 0, 0, 0, 0)
LEVEL = Level(
    quantum=0.001,
    scenery=0,
    bodies=(
        Listing("crate", 1, STILL, Terms()),
        Listing("ball", 2, STILL, Terms("takeover", predicted=True)),
        Listing("key", 3, STILL, Terms("request")),
        Listing("door", 4, STILL, Terms("fixed")),
        Listing("lift", 5, STILL, Terms("fixed"), True, Route((0, 3, 7), (), 2, 1)),
    ),
    avatars=True,
    seats=64,
    spectators=2,
    periodic=(("tick", 5.0),),
)


def hello(**fields):
    return m.Hello(**{"version": m.VERSION, "fingerprint": "desk", "level": LEVEL} | fields)


def frame(*messages):
    return bundle([encode(message) for message in messages])


class Desk:
    def __init__(self, **limits):
        self.hub = Hub(Limits(**limits), Random(1))
        self.now = 100.0

    def dial(self, room="room", address=""):
        return Caller(self, self.hub.connect("game", room, self.now, address))

    def join(self, room="room", address="", **fields):
        caller = self.dial(room, address)
        caller.send(hello(**fields))
        return caller

    def wait(self, seconds, pinging=()):
        for _ in range(round(seconds / 0.25)):
            self.now += 0.25
            for caller in pinging:
                caller.send(m.Ping(0))
            self.hub.tick(self.now)

    def room(self, name="room"):
        return self.hub.rooms["game", name]


class Caller:
    def __init__(self, desk, link):
        self.desk, self.link = desk, link
        self.heard, self.raw = [], b""
        self.serials, self.spawns = itertools.count(1), itertools.count(1)

    def read(self):
        """Returns what is new."""
        known = len(self.heard)
        while data := self.desk.hub.take(self.link, self.desk.now):
            self.raw += data
            self.heard += read_downward(data)
        return self.heard[known:]

    def send(self, *messages):
        return self.send_bytes(frame(*messages))

    def send_bytes(self, data):
        self.desk.hub.receive(self.link, data, self.desk.now)
        return self.read()

    def do(self, action):
        return self.send(m.Do(next(self.serials), self.link.room.round, 0, action))

    def new_record(self):
        return Record(self.id * BLOCK + next(self.spawns), 1, STILL)

    def hang_up(self):
        self.desk.hub.disconnect(self.link, self.desk.now)

    def all(self, kind):
        self.read()
        return [message for message in self.heard if isinstance(message, kind)]

    @property
    def id(self):
        return self.all(m.Welcome)[0].identity.player

    @property
    def resume(self):
        return self.all(m.Welcome)[0].resume

    @property
    def refusals(self):
        return [refused.code for refused in self.all(m.Refused)]

    @property
    def playing(self):
        return bool(self.all(m.Welcome)) and not self.link.closed


def note_on(appear):
    """The value of the one key that tests set on a body."""
    return next((change.value for change in appear.changes), b"")
