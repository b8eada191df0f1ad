"""The relay refuses what is malformed or not the sender's to do, and harms nobody else."""

import re
import subprocess
import sys
from pathlib import Path
from random import Random
from typing import get_args

import msgpack
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scenes import assert_agree, ball, box, floor, game_of
from sync.test_chaos import Wiretap

from jostle import Game
from jostle._protocol import actions as a
from jostle._protocol import messages as m
from jostle._protocol import records, schema
from jostle._protocol.changes import BODY, Set
from jostle._protocol.codes import new_room_code, normalise_room
from jostle._protocol.ids import BLOCK
from jostle._protocol.level import Terms
from jostle._protocol.records import DELTA, MOTION, Record
from jostle._protocol.wire import bundle, encode, read_downward
from jostle.testing import Sim

HERE = MOTION.pack(0, 5, 5, 0, 0, 0)
NAN = float("nan")


def frame(*messages):
    return bundle([encode(message) for message in messages])


def do(action):
    return frame(m.Do(999, 0, 0, action))


FAULTS = {
    "not msgpack": (b"\xc1", "malformed"),
    "not a list": (msgpack.packb(7), "malformed"),
    "unknown tag": (msgpack.packb([[99]]), "malformed"),
    "wrong type": (msgpack.packb([[2, "now"]]), "malformed"),
    "nested deeply": (b"\x91" * 5000 + b"\x01", "malformed"),
    "oversized": (bytes(3_000_000), "too_large"),
    "NaN record": (
        frame(m.Snapshot(2, 1, records=(Record(0, 1, MOTION.pack(*[NAN] * 6)),))),
        "malformed",
    ),
    "NaN delta": (frame(m.Snapshot(2, 1, (1,), DELTA.pack(0, 0, 0, NAN, 0, 0))), "malformed"),
    "a billion bodies": (frame(m.Snapshot(2, 1, (-(10**9),), b"")), "malformed"),
    "another's name": (frame(m.Snapshot(1, 1, records=(Record(0, 1, HERE),))), "malformed"),
    "another's number": (
        do(a.Spawn("x", b"", Terms(), True, Record(BLOCK + 1, 1, HERE))),
        "malformed",
    ),
    "another's body": (frame(m.Snapshot(2, 1, records=(Record(0, 1, HERE),))), "not_owner"),
    "despawn": (do(a.Despawn(1)), "not_owner"),
    "data": (do(Set((BODY, 1, 0), "=note", b"\x80")), "not_owner"),
    "visibility": (do(a.SetListed(0, 3, True, True)), "not_owner"),
    "place": (do(a.Place(0, HERE)), "not_referee"),
    "commit": (do(a.Commit(99, 1, b"\xc0")), "not_referee"),
    "remove": (do(a.Remove(1)), "not_creator"),
    "big event": (do(a.Emit("x", bytes(5000))), "too_large"),
    "no platform": (do(a.Order(0, 1)), "no_such_stop"),
}


def three():
    game = Game()

    @game.setup
    def level(room, space):
        floor(space)
        room.share("crate", box(space, (0, 0.5)))
        room.share("safe", box(space, (5, 0.5)), "fixed")

    sim = Sim(game)
    ann, bob, cat = sim.join("ann"), sim.join("bob"), sim.join("cat")
    sim.run(1)
    return sim, ann, bob, cat


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_message_gets_its_code_and_changes_nothing(fault):
    sim, ann, bob, cat = three()
    bad, code = FAULTS[fault]
    heard, receive = [], bob._client.receive
    bob._client.receive = lambda data, now: (heard.extend(read_downward(data)), receive(data, now))
    bob._socket.send(bad)
    sim.run(1)
    assert [message.code for message in heard if isinstance(message, m.Refused)] == [code]
    assert (ann.notices, cat.notices, round(cat.room.pose("crate")[0].x, 2)) == ([], [], 0)
    assert_agree([ann, cat])


@pytest.mark.parametrize(
    "action",
    [
        a.Spawn("unknown", b"\x80", Terms(), True, Record(2 * BLOCK + 1, 1, HERE)),
        a.Emit("unknown", b"\xc1"),
        a.Call("unknown", b"\xc1"),
        a.SetProperties(2, b"\xc1"),
    ],
)
def test_a_payload_that_the_game_cannot_read_is_passed_over(action):
    sim, ann, bob, cat = three()
    bob._socket.send(do(action))
    sim.run(1)
    assert (list(cat.room.bodies), ann.notices, dict(cat.room.players[2].properties)) == (
        ["crate", "safe"],
        [],
        {},
    )


@pytest.mark.parametrize("version", [1, 2, m.VERSION + 1])
def test_another_protocol_version_is_told_to_reload_or_rebuild(version):
    sim, *_ = three()
    hub = sim._network.hub
    link = hub.connect("", "other", sim.now)
    hub.receive(link, msgpack.packb([[1, version, ["anything"]]]), sim.now)
    (refusal,) = read_downward(hub.take(link, sim.now))
    assert (refusal.code, link.closed) == ("version", True)
    assert "Reload the page" in refusal.message
    assert "rebuild the site" in refusal.message


@given(st.sets(st.integers(0, 40) | st.integers(0, 2**40)))
@settings(derandomize=True)
def test_body_numbers_survive_packing(numbers):
    gaps = records.pack_numbers(sorted(numbers))
    assert records.unpack_numbers(gaps) == tuple(sorted(numbers))
    assert records.count_numbers(gaps) == len(numbers)


def test_room_codes_forgive_case_and_spaces():
    code = new_room_code(Random(1))
    assert normalise_room(f" {code[:4].upper()} {code[4:]}\u00a0") == code
    assert [normalise_room(name) for name in ("", "a/b", "x" * 65, "a\x00")] == [""] * 4


STEPS = st.tuples(
    st.sampled_from(["join", "leave", "claim", "grab", "release", "push", "delay"]),
    st.integers(0, 7),
    st.integers(0, 2),
    st.integers(0, 12),
)


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(STEPS, min_size=8, max_size=40), st.integers(0, 999))
def test_one_writer_to_an_epoch_and_agreement_once_quiet(steps, seed):
    def build(space):
        space.damping = 0.02
        return {f"b{n}": ball(space, (n, 0), elasticity=0.5) for n in range(3)}

    sim = Sim(game_of(build, ground=False), seed=seed)
    peers = [sim.join("ann"), sim.join("bob")]
    Wiretap(sim.join("watcher", spectate=True))
    for verb, who, which, wait in steps:
        peer, name = peers[who % len(peers)], f"b{which}"
        if verb == "join":
            peers.append(sim.join(f"p{who}", rtt=0.02 + who / 25))
        elif verb == "leave" and len(peers) > 1:
            peers.remove(peer)
            peer.leave()
        elif verb == "delay":
            peer._up.delay = 0.01 + wait / 40
        elif verb == "push":
            peer.room.claim(name)
            peer.room.bodies[name].velocity = who - 3.5, 0
        elif verb != "leave":
            getattr(peer.room, verb)(name)
        sim.run(wait / 60)
    sim.run(4)
    assert_agree(sim.peers)


def test_the_relay_never_imports_pymunk_and_the_cores_no_io():
    check = (
        "import sys, jostle_tools.cli, jostle_relay._web.app; assert 'pymunk' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", check], check=True)
    root = Path(__file__).parents[2]
    folders = [
        "relay/jostle_relay/_core",
        *[f"client/jostle/_{n}" for n in ("client", "sync", "authoring", "physics", "protocol")],
    ]
    for path in [path for folder in folders for path in (root / folder).rglob("*.py")]:
        forbidden = r"^\s*(import|from) (asyncio|js|starlette|time|datetime|socket)\b"
        assert not re.search(forbidden, path.read_text(), re.MULTILINE), path


def test_the_protocol_page_lists_every_message_with_its_tag_and_fields():
    page = (Path(__file__).parents[2] / "docs/protocol.md").read_text()
    for kind in {*get_args(m.Upward), *get_args(m.Downward), *get_args(a.Action)}:
        fields = ", ".join(kind.__dataclass_fields__)
        assert f"| {schema.TAGS[kind]} | `{kind.__name__}({fields})`" in page
