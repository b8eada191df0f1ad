"""The room that e1cd32c stored, in which Ann and Bob played with the password "sesame".

The files in fixtures/ are never recorded again: a new format gets new files beside them.
"""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import msgpack
from desk import Desk, frame
from starlette.testclient import TestClient

from jostle._protocol import messages as m
from jostle._protocol.records import motion_of
from jostle._protocol.wire import read_downward
from jostle_relay import create_app
from jostle_relay._core.persistence import checkpoints

FIXTURES = Path(__file__).parents[1] / "fixtures"
STORED = checkpoints.decode((FIXTURES / "room-1.checkpoint").read_bytes())
FACTS = json.loads((FIXTURES / "room-1.json").read_text())


def plain(value):
    return json.loads(json.dumps(value, default=bytes.hex))


def keys(body):
    return {change.key: msgpack.unpackb(change.value) for change in body.changes}


def facts_of(welcome):
    quantum = STORED.level.quantum
    bodies = {
        body.body: {
            "place": [round(x, 3) for x in motion_of(body.record, body.delta, quantum)[1:3]],
            "data": {key[1:]: value for key, value in keys(body).items() if key[0] == "="} or b"",
            "parent": keys(body).get("#parent", [None])[0],
            "prefab": body.prefab,
        }
        for body in welcome.bodies
    }
    players = [(player.name, player.seat, player.properties) for player in welcome.players]
    stops = [order.stop for order in welcome.orders[-1:]]
    dice = [len(roll.values) for roll in welcome.rolls]
    return plain(
        {"bodies": bodies, "players": players, "state": welcome.state, "stops": stops, "dice": dice}
    )


def return_as_bob(resume, **changes):
    return frame(m.Hello(m.VERSION, STORED.fingerprint, STORED.level, resume=resume, **changes))


def test_the_stored_checkpoint_is_restored():
    desk = Desk()
    desk.hub.restore(("game", "room"), STORED, desk.now, STORED.saved + 1)
    (welcome, *_) = desk.dial().send_bytes(return_as_bob(FACTS["resume of Bob"]))
    assert facts_of(welcome) == FACTS["seen by Bob"]
    assert desk.dial().send_bytes(return_as_bob(""))[0].code == "password"


def test_the_stored_database_is_opened(tmp_path):
    with closing(sqlite3.connect(file := tmp_path / "rooms.sqlite3")) as database:
        database.executescript((FIXTURES / "store-1.sql").read_text())
    with (
        TestClient(create_app(relay_only=True, store=file)) as client,
        client.websocket_connect("/ws/room?game=game") as socket,
    ):
        socket.send_bytes(return_as_bob("", password="sesame"))
        welcome = read_downward(socket.receive_bytes())[0]
    assert (welcome.identity.player, welcome.state.hex()) == (3, FACTS["seen by Bob"]["state"])
