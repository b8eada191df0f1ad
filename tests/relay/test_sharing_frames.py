"""The relay passes on many tabs' snapshots in one frame, and keeps nobody waiting for nothing."""

import msgpack
import pytest
from desk import STILL, Desk
from hypothesis import given
from hypothesis import strategies as st
from scenes import ball, game_of

from jostle._protocol import actions as a
from jostle._protocol import messages as m
from jostle._protocol.ids import BLOCK
from jostle._protocol.records import DELTA, MOTION, Controls, Record, pack_numbers
from jostle._protocol.schema import MalformedError, reader
from jostle._protocol.wire import bundle, encode, read_downward, read_upward
from jostle.testing import Sim
from jostle_relay._core.replication.batching import LONGEST_WAIT_SECONDS

PERIOD = 0.05


def test_tabs_at_any_distance_get_about_one_frame_a_snapshot_and_keep_true_clocks():
    game = game_of(lambda space: {}, ground=False)
    game.avatar(lambda room, space, player: ball(space, (0, player.seat), velocity=(1, 0)))
    sim = Sim(game, jitter=0.004)
    trips = [0.01, 0.035, 0.06, 0.085, 0.11, 0.2]
    peers = [sim.join(rtt=rtt) for rtt in trips]
    sim.run(3)
    before = [peer.frames_received for peer in peers]
    sim.run(5)
    (room,) = sim._network.hub.rooms.values()
    for peer, count, rtt in zip(peers, before, trips, strict=True):
        assert 100 <= peer.frames_received - count <= 130
        assert rtt <= peer._client.rtt <= rtt + 0.009
        clock = peer._client.clock.room_time(peer._time)
        assert clock == pytest.approx(sim.now - room.origin, abs=0.002)


def stream(desk, callers, phases, periods=3):
    """Returns how long the relay meant to wait after each of the last period's snapshots."""
    start, players = desk.now, [caller.id for caller in callers]
    for count in range(periods):
        waits = []
        for caller, id, phase in zip(callers, players, phases, strict=False):
            desk.now = start + count * PERIOD + phase
            desk.hub.tick(desk.now)
            room = desk.room()
            record = Record(id * BLOCK, room.bodies[id * BLOCK].epoch, bytes(MOTION.size))
            caller.send(m.Snapshot(id, 0, records=(record,)))
            waits.append(room.origin + room.replication.flush_at - desk.now)
            desk.hub.tick(desk.now)
    return waits


@pytest.mark.parametrize(
    ("players", "phases", "waits"),
    [
        (3, [0, 0.004, 0.01], [LONGEST_WAIT_SECONDS, LONGEST_WAIT_SECONDS - 0.004, 0]),
        (3, [0, 0.025], [0, 0]),
        (3, [0], [0]),
        (2, [0, 0.004], [0, 0]),
    ],
)
def test_a_snapshot_waits_only_for_others_that_can_share_its_frame(players, phases, waits):
    desk = Desk()
    callers = [desk.join() for _ in range(players)]
    assert stream(desk, callers, phases) == pytest.approx(waits, abs=1e-6)


@pytest.mark.parametrize("changes_every", [20, 2])
def test_a_predicted_room_of_32_gets_each_change_soon_in_at_most_120_frames_a_second(changes_every):
    desk = Desk()
    callers = [desk.join() for _ in range(32)]
    link = callers[0].link
    start, frames, sent, waits = desk.now, 0, {}, []
    for moment in range(60 * 32):
        tick, seat = divmod(moment, 32)
        desk.now = start + moment / 60 / 32
        changed = (tick + seat) % changes_every == 0
        if changed or tick % 3 == 0:
            intent = moment.to_bytes(2) if changed else b""
            sent[intent] = desk.now
            input = bundle([encode(m.Input(0, tick, 0, intent))])
            desk.hub.receive(callers[seat].link, input, desk.now)
        for ready in desk.hub.tick(desk.now):
            if (frame := desk.hub.take(ready, desk.now)) and ready is link:
                frames += 1
                inputs = [each for each in read_downward(frame) if isinstance(each, m.Input)]
                waits += [desk.now - sent[each.intent] for each in inputs if each.intent]
    assert frames <= 120
    assert len(waits) > 30 * 60 / changes_every
    assert max(waits) < 0.013


ODD = st.sampled_from([0, 1, -1, True, 0.0, 2**53, 2**53 + 1, -(2**63), None, b"", "", ()])


ONE = st.sampled_from([1, 1.0, True])
CONTROLS = st.tuples(st.tuples(ONE, ONE), st.just(("KeyD",)) | ODD)
RECORD = st.tuples(ONE, ONE, st.just(STILL) | ODD, ONE, CONTROLS | ODD)
RECORDS = st.tuples(RECORD | st.tuples(ODD, ODD, st.just(STILL)) | ODD) | ODD


@given(
    st.tuples(st.just(0) | ODD, ODD, ODD, st.tuples(ODD) | ODD, st.just(b"") | ODD)
    | st.tuples(*map(st.just, (0, 1, 1, (), b"")), RECORDS)
    | st.tuples(st.sampled_from([2, 2.0]), st.floats() | ODD, ODD)
    | st.tuples(st.just(2), st.floats(), ONE, ODD)
    | st.tuples(st.just(7), ONE, ODD, ONE)
    | st.tuples(st.just(7), ODD, ONE, ONE, ODD)
)
def test_each_short_cut_reads_just_what_the_schema_does(item):
    def outcome(read):
        try:
            return repr(read())
        except MalformedError:
            return "refused"

    by_schema = outcome(lambda: [reader(m.Upward)(item)])
    assert outcome(lambda: read_upward(msgpack.packb([item]))) == by_schema


@pytest.mark.parametrize("flaw", [{"axis": (2, 0)}, {"keys": ("KeyD",) * 17}])
def test_input_that_has_not_changed_is_passed_on_and_bad_input_is_still_refused(flaw):
    desk = Desk()
    ann, bob = desk.join(), desk.join()
    avatar = desk.room().bodies[ann.id * BLOCK]

    def walking(step, **controls):
        motion = MOTION.pack(0, step, 0, 1, 0, 0)
        record = Record(avatar.number, avatar.epoch, motion, 0, Controls(**controls))
        return m.Snapshot(ann.id, step, records=(record,))

    sent = [walking(step, axis=(1, 0), keys=("KeyD",)) for step in (1, 2, 3)]
    for snapshot in sent:
        assert read_upward(bundle([encode(snapshot)]))[0].verbatim
        ann.send(snapshot)
    assert bob.all(m.Snapshot) == sent
    assert avatar.record == sent[-1].records[0]
    ann.send(walking(4, **flaw))
    assert ann.all(m.Refused)[-1].code == "malformed"


def streaming():
    """Ann has sent the crate's motion often enough for the relay to expect more of the same."""
    desk = Desk()
    ann, bob = desk.join(), desk.join()
    ann.send(m.Snapshot(ann.id, 0, records=(Record(0, desk.room().bodies[0].epoch, STILL),)))
    for step in (1, 2, 3):
        ann.send(moved(ann, step))
    assert bob.all(m.Snapshot)[-1] == moved(ann, 3)
    return desk, ann, bob


def moved(caller, step):
    return m.Snapshot(caller.id, step, pack_numbers([0]), DELTA.pack(0, step, 0, 1, 0, 0))


def test_a_late_joiner_gets_the_last_of_a_run_of_snapshots():
    desk, ann, _ = streaming()
    crate = desk.join().all(m.Welcome)[0].bodies[0]
    assert (crate.tick, crate.delta) == (3, moved(ann, 3).deltas)


def grab(desk, ann, bob):
    bob.send(m.Claim(1, 0, "grab", 3, (Record(0, desk.room().bodies[0].epoch, STILL),)))


def despawn(desk, ann, bob):
    ann.do(a.Despawn(0))


def reset(desk, ann, bob):
    ann.do(a.Call("again", b""))
    ann.do(
        a.Commit(desk.room().referee.token.epoch, ann.all(m.Run)[-1].call, None, (a.Reset(False),))
    )
    assert desk.room().round == 1


@pytest.mark.parametrize("interrupt", [grab, despawn, reset])
def test_a_run_of_snapshots_ends_with_the_right_to_send_them(interrupt):
    desk, ann, bob = streaming()
    interrupt(desk, ann, bob)
    bob.read()
    ann.send(moved(ann, 4))
    assert bob.read() == []
    assert not any(body.delta for body in desk.room().bodies.values())
