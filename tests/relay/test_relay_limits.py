import math
from dataclasses import replace
from pathlib import Path

import pytest
from desk import LEVEL, STILL, Desk, frame, hello
from scenes import box, game_of, with_walkers

from jostle._protocol import actions as a
from jostle._protocol import messages as m
from jostle._protocol.changes import BODY, Set
from jostle._protocol.ids import BLOCK
from jostle._protocol.level import Terms
from jostle._protocol.records import (
    DELTA,
    MOTION,
    Contact,
    Controls,
    Record,
    pack_numbers,
)
from jostle.testing import Sim
from jostle_relay._core.dispatch import routing
from jostle_relay._core.model.limits import SETTABLE
from jostle_relay._core.rooms import admission

SCHOOL, HOME = "192.0.2.1", "192.0.2.2"


def test_a_class_of_forty_behind_one_address_can_try_passwords_open_rooms_and_reload():
    desk = Desk()
    pupils = [desk.join("class", SCHOOL) for _ in range(40)]
    for _ in range(2 * 40):
        desk.hub.doorway.guessed(SCHOOL)
    own_rooms = [desk.join(f"room{n}", SCHOOL) for n in range(40 * 3)]
    tokens = [pupil.resume for pupil in pupils]
    for _ in range(10):
        for pupil in pupils:
            pupil.hang_up()
        pupils = [desk.join("class", SCHOOL, resume=token) for token in tokens]
    assert all(caller.playing for caller in [*pupils, *own_rooms])


def test_a_thousand_moving_bodies_are_well_within_the_rates():
    desk = Desk()
    listings = tuple(replace(LEVEL.bodies[0], name=str(n)) for n in range(1000))
    ann = desk.join(level=replace(LEVEL, bodies=listings))
    motion = frame(m.Snapshot(ann.id, 0, pack_numbers(range(1000)), bytes(12_000)))
    for count in range(130 * 30):
        desk.now += 1 / 130
        ann.send_bytes(motion if count % 3 == 0 else frame(m.Ping(0)))
    assert ann.playing


@pytest.mark.parametrize(
    ("limits", "elsewhere", "code"),
    [
        ({"connections_per_address": 2}, True, "too_many_connections"),
        ({"joins_per_minute": 2}, True, "too_many_joins"),
        ({"rooms_per_address": 2}, True, "too_many_rooms"),
        ({"connections": 2}, False, "relay_full"),
        ({"rooms": 2}, False, "relay_full"),
    ],
)
def test_one_past_a_limit_is_refused_until_there_is_space_again(limits, elsewhere, code):
    desk = Desk(**limits, empty_room_seconds=10)
    callers = [desk.join(room, SCHOOL) for room in "abc"]
    assert [caller.refusals for caller in callers] == [[], [], [code]]
    assert callers[2].all(m.Refused)[0].fatal
    others = [desk.join("d", HOME), *[desk.join("e", "") for _ in range(3)]]
    assert [other.playing for other in others] == [elsewhere] * 4
    for caller in [*callers, *others]:
        caller.hang_up()
    assert desk.hub.refusals[code] == (1 if elsewhere else 5)
    desk.wait(61)
    assert desk.join("c", SCHOOL).playing


def test_players_bodies_size_and_time_to_say_hello_are_limited():
    desk = Desk(players_per_room=1, bodies_per_room=5, message_bytes=2000, hello_seconds=1)
    ann, silent = desk.join(), desk.dial()
    assert desk.join().refusals == ["room_full"]
    ann.do(a.Spawn("pebble", b"", Terms(), True, ann.new_record()))
    large = replace(LEVEL, bodies=LEVEL.bodies * 2)
    assert ann.refusals == desk.join("other", level=large).refusals == ["too_many_bodies"]
    desk.wait(1.5, pinging=[ann])
    assert silent.refusals == ["no_hello"]
    assert ann.send_bytes(bytes(2001))[-1].code == "too_large"


@pytest.mark.parametrize(
    "data",
    [
        frame(m.Ping(0)),
        frame(*[m.Ping(0)] * 20),
        b"\x90",
        frame(m.Do(0, 0, 0, a.Call("", bytes(3000)))),
    ],
    ids=["messages", "batches", "empty frames", "bytes"],
)
def test_a_flood_is_cut_off_and_its_sender_may_come_back(data):
    desk = Desk(messages_per_second=100, bytes_per_second=10_000, message_bytes=5000)
    ann, bob = desk.join(), desk.join()
    for _ in range(1001):
        ann.send_bytes(data)
    assert ann.refusals == ["too_fast"]
    assert bob.playing
    assert desk.join(resume=ann.resume).id == ann.id


def test_a_commit_cannot_carry_more_work_than_its_sender_may_send():
    desk = Desk()
    ann = desk.join()
    (run,) = ann.do(a.Call("spin", b""))
    ann.do(a.Commit(desk.room().referee.token.epoch, run.call, None, (a.Reset(False),) * 1000))
    assert "at most 10000 things" in ann.all(m.Rejected)[0].message
    assert (ann.playing, desk.room().round) == (True, 0)


def test_five_seconds_held_up_by_the_network_may_arrive_at_once():
    desk = Desk(messages_per_second=100)
    ann = desk.join()
    for _ in range(10):
        desk.now += 5
        ann.send(*[m.Ping(0)] * 490)
    assert ann.playing


def test_a_full_room_refuses_more_and_takes_it_again_once_it_has_shrunk():
    desk = Desk(bytes_per_room=50_000)
    ann = desk.join()

    def spawn():
        record = ann.new_record()
        return record.body, ann.do(a.Spawn("pebble", bytes(4000), Terms(), True, record))

    spawns = [spawn() for _ in range(20)]
    kept = [number for number, replies in spawns if not replies]
    assert 11 <= len(kept) <= 14
    number, (gone, refused) = spawns[-1]
    assert (gone.body, refused.code, refused.fatal) == (number, "room_too_large", False)
    put_right, _ = ann.do(Set((BODY, 0, 0), "=note", bytes(100)))
    assert (put_right.changes, list(desk.room().ledger)) == ((), [])

    for despawns, data in (([], b""), (kept, bytes(100))):
        (run,) = ann.do(a.Call("tidy", b""))
        effects = (Set((BODY, 0, 0), "=note", bytes(100)), *map(a.Despawn, despawns))
        ann.do(a.Commit(desk.room().referee.token.epoch, run.call, data, effects))
        kept = desk.room().ledger.value((BODY, 0, 0), "=note")
        assert kept == desk.room().referee.state == (data or None)
    desk.wait(1.25, pinging=[ann])
    assert spawn()[1] == []


def test_a_room_that_swells_in_other_ways_is_closed():
    desk = Desk(bytes_per_room=20_000)
    callers, beside = [desk.join() for _ in range(12)], desk.join("other")
    for caller in callers:
        if caller.playing:
            caller.do(a.SetProperties(caller.id, bytes(4000)))
    assert all(caller.refusals == ["room_too_large"] for caller in callers)
    assert list(desk.hub.rooms) == [beside.link.key]


def test_a_delta_does_not_keep_a_huge_snapshot_in_memory():
    desk = Desk(bytes_per_room=50_000)
    ann = desk.join()
    epoch = desk.room().bodies[0].epoch
    delta = DELTA.pack(1, 2, 3, 0, 0, 0)
    numbers = pack_numbers([0, *range(100, 5099)])
    ann.send(m.Snapshot(ann.id, 0, numbers, delta * 5000, (Record(0, epoch, STILL),)))
    assert desk.room().bodies[0].stream.deltas == delta


def test_a_password_guards_a_room_and_reaches_nobody_else():
    desk = Desk()
    ann = desk.join(password="sésame")
    ann.do(a.Configure(listed=True))
    for wrong in ({}, {"password": "sesame"}, {"resume": "guess"}, {"spectate": True}):
        assert desk.join(**wrong).refusals == ["password"]
    bob = desk.join(password="sésame")
    assert bob.playing
    assert desk.hub.listings() == []
    for secret in ("sésame", ann.resume):
        assert secret.encode() not in bob.raw

    ann.hang_up()
    bob.hang_up()
    assert desk.join(fingerprint="another game").refusals == ["password"]
    assert desk.join(fingerprint="another game", resume=ann.resume).playing
    assert desk.join(fingerprint="another game").refusals == ["password"]


def test_passwords_are_stretched_ahead_of_time_and_guessing_is_slow(monkeypatch):
    desk = Desk(joins_per_minute=15)

    def join(password):
        caller, data = desk.dial(address=HOME), frame(hello(password=password))
        if chore := desk.hub.chore(caller.link, [hello(password=password)]):
            caller.link.stretched = chore()
        with monkeypatch.context() as patch:
            patch.delattr(admission, "stretch")
            caller.send_bytes(data)
        return caller.refusals

    tries = ["right", "wrong", "right", "right"]
    assert list(map(join, tries)) == [[], ["password"], [], ["too_many_joins"]]


def test_a_fault_in_one_rooms_timers_ends_only_that_room(monkeypatch):
    desk = Desk()
    ann, bob = desk.join("broken"), desk.join("sound")
    broken, housekeep = desk.room("broken"), routing.housekeep
    monkeypatch.setattr(
        routing, "housekeep", lambda room: 1 / (room is not broken) and housekeep(room)
    )
    with pytest.raises(ZeroDivisionError):
        desk.wait(1)
    desk.wait(1, pinging=[bob])
    assert (ann.playing, bob.playing) == (False, True)


def test_past_its_lease_a_relay_acts_on_nothing():
    desk = Desk()
    ann = desk.join()
    desk.hub.leased_until = desk.now - 0.01
    ann.do(a.Rename("late"))
    assert (ann.link.closed, ann.refusals) == (True, [])
    assert desk.room().members[1].name != "late"


BIG = 9.9e8
POISONS = {
    "nan": {"motion": MOTION.pack(0, math.nan, 0, 0, 0, 0)},
    "infinite": {"motion": MOTION.pack(0, 0, 0, math.inf, 0, 0)},
    "beyond reason": {"motion": MOTION.pack(0, 1e300, 0, 0, 0, 0)},
    "far": {"motion": MOTION.pack(BIG, BIG, -BIG, BIG, BIG, BIG)},
    "fast": {"motion": MOTION.pack(0, 0.6, 0.5, -BIG, 0, BIG)},
    "riding": {"riding": (0, MOTION.pack(BIG, BIG, BIG, BIG, BIG, BIG))},
    "contact": {"contacts": (Contact(0, (BIG, BIG), (0, 0)),), "controls": Controls((1, 1))},
    "ancient": {"tick": -(2**53)},
    "future": {"tick": 2**53},
}


@pytest.mark.parametrize("target", ["crate", "avatar"])
@pytest.mark.parametrize("poison", POISONS)
@pytest.mark.grid(12)
def test_absurd_numbers_from_one_tab_leave_the_others_playing(poison, target):
    game = game_of(lambda space: {"crate": box(space, (0.76, 0.5)), "far": box(space, (-50, 0.5))})
    sim = Sim(with_walkers(game, [(3, 0.5), (0, 0.5), (-20, 0.5)]))
    mal, bob = sim.join("mal"), sim.join("bob")
    relayed = sim._network.hub.rooms["", "sim"]
    body = relayed.bodies[0 if target == "crate" else BLOCK]
    changes = dict(POISONS[poison])
    for _ in range(10):
        tick = changes.get("tick", relayed.tick)
        record = Record(body.number, body.epoch, MOTION.pack(0, 0.7, 0.5, 0, 0, 0))
        record = replace(record, **{k: v for k, v in changes.items() if k != "tick"})
        if mal._socket:
            mal._socket.send(frame(m.Snapshot(1, tick, records=(record,))))
        sim.run(0.05)
    sim.run(1)
    mal.leave()
    sim.run(2)

    assert bob.notices == []
    for each in bob.room.space.bodies:
        assert all(map(math.isfinite, (*each.position, *each.velocity, each.angle)))
    assert bob.room.pose("far")[0].get_distance((-50, 0.5)) < 0.05
    cat = sim.join("cat")
    assert set(cat.room.bodies) == set(bob.room.bodies)


def test_the_manual_states_every_limit_with_its_default():
    manual = (Path(__file__).parents[2] / "docs/self-hosting.md").read_text(encoding="utf-8")
    for name, limit in SETTABLE.items():
        assert f"| `--{name.replace('_', '-')}` | {limit.default:,.0f} |" in manual
