"""The relay's side: no call, and no caller, may cost a room its referees."""

import pytest
from desk import Desk

from jostle._protocol import actions as a
from jostle._protocol import messages as m
from jostle._protocol.changes import BODY, Set
from jostle._protocol.level import Terms
from jostle._protocol.records import MOTION
from jostle_relay._core.persistence import checkpoints


def runs(referee, rule):
    return [run for run in referee.all(m.Run) if run.rule == rule]


def commit(referee, run, *outcome, **named):
    return referee.do(a.Commit(referee.link.room.referee.token.epoch, run.call, *outcome, **named))


@pytest.mark.parametrize("fate", ["hangs up", "goes silent"])
def test_a_call_that_stops_three_referees_is_dropped_and_takes_no_other_with_it(fate):
    desk = Desk()
    *doomed, heir, caller = tabs = [desk.join() for _ in range(5)]
    for rule in ("before", "poison", "poison", "after"):
        caller.do(a.Call(rule, b""))
    for referee in doomed:
        if referee is doomed[-1]:
            (alone,) = referee.all(m.Run)
            commit(referee, alone)
        assert runs(referee, "poison")
        tabs.remove(referee)
        if fate == "hangs up":
            referee.hang_up()
        else:
            desk.wait(1.25, pinging=tabs)
    assert [run.rule for run in heir.all(m.Run)] == ["after"]
    assert [each.rule for each in caller.all(m.Rejected)] == ["poison", "poison"]


def test_tabs_that_fell_silent_together_count_as_one_failure():
    desk = Desk()
    *silent, caller = [desk.join() for _ in range(5)]
    caller.do(a.Call("score", b""))
    desk.wait(0.25, pinging=silent[1:])
    desk.wait(2, pinging=[caller])
    assert (len(runs(caller, "score")), caller.all(m.Rejected)) == (1, [])


def test_a_restart_does_not_forget_a_calls_failures():
    desk, after = Desk(), Desk()
    *doomed, caller = [desk.join() for _ in range(3)]
    caller.do(a.Call("poison", b""))
    for referee in doomed:
        referee.read()
        referee.hang_up()
    stored = checkpoints.decode(checkpoints.encode(checkpoints.capture(desk.room(), 1000)))
    after.hub.restore(("game", "room"), stored, after.now, 1001)
    after.join().hang_up()
    assert after.join(resume=caller.resume, returning=True).all(m.Run) == []


def test_a_call_that_is_never_finished_is_dropped():
    desk = Desk()
    referee, caller = desk.join(), desk.join()
    caller.do(a.Call("endless", b""))
    desk.wait(35, pinging=[referee, caller])
    assert len(runs(referee, "endless")) == 3
    assert "did not finish" in caller.all(m.Rejected)[0].message


def test_a_periodic_rule_that_stops_referees_is_paused_and_everyone_told():
    desk = Desk()
    *doomed, heir = tabs = [desk.join() for _ in range(4)]
    desk.wait(5.25, pinging=tabs)
    for referee in doomed:
        assert runs(referee, "tick")
        referee.hang_up()
    desk.wait(60, pinging=[heir])
    assert (heir.all(m.Run), heir.refusals) == ([], ["unfinished"])
    desk.wait(245, pinging=[heir])
    assert runs(heir, "tick")


def test_a_costly_caller_waits_while_the_referee_stays_and_others_go_first():
    desk = Desk(bytes_per_second=20_000, message_bytes=50_000)
    referee, greedy, modest = tabs = [desk.join() for _ in range(3)]
    for count in range(20):
        greedy.do(a.Call("paint", b""))
        if len(runs(referee, "paint")) > count:
            commit(referee, runs(referee, "paint")[-1], bytes(40_000))
    modest.do(a.Call("wave", b""))
    assert (len(runs(referee, "paint")), len(runs(referee, "wave"))) == (3, 1)
    desk.wait(2, pinging=tabs)
    for run in runs(referee, "paint")[3:]:
        commit(referee, run, bytes(40_000))
    assert (len(runs(referee, "paint")), referee.refusals) == (20, [])


def test_one_callers_flood_leaves_room_for_the_calls_of_others():
    desk = Desk(calls_per_room=512)
    referee, flooder, other = (desk.join() for _ in range(3))
    for _ in range(512):
        flooder.do(a.Call("spam", b""))
    other.do(a.Call("wave", b""))
    assert (flooder.refusals, other.refusals) == (["too_many_calls"], [])
    assert runs(referee, "wave")


def test_a_patch_goes_only_to_tabs_that_can_apply_it():
    desk = Desk()
    referee, alike, unlike = (desk.join(first_state=crc) for crc in (7, 7, 8))
    for state, patch in [(b"abcd", ((0, 3, b"d"),)), (None, ((1, 3, b"e"),))]:
        commit(referee, referee.do(a.Call("edit", b""))[-1], state, patch=patch)
    kinds = [[type(each) for each in tab.all(m.Committed | m.Patched)] for tab in (alike, unlike)]
    assert kinds == [[m.Patched, m.Patched], [m.Committed, m.Patched]]


@pytest.mark.parametrize(
    "outcome",
    [{"patch": ((0, 1, b""),)}, {"effects": (a.Place(0, MOTION.pack(0, 0, 0, 1e9, 0, 0)),)}],
)
def test_an_impossible_commit_rejects_the_call_and_keeps_the_referee(outcome):
    desk = Desk()
    referee, caller = desk.join(), desk.join()
    caller.do(a.Call("odd", b""))
    commit(referee, *runs(referee, "odd"), **outcome)
    assert (referee.playing, len(caller.all(m.Rejected))) == (True, 1)


def test_data_under_ever_new_keys_cannot_swell_a_full_room_until_it_is_closed():
    desk = Desk(bytes_per_room=20_000)
    ann, bob = desk.join(), desk.join()
    records = [ann.new_record() for _ in range(40)]
    for record in records:
        ann.do(a.Spawn("pebble", b"", Terms(), True, record))
    for key in range(18):
        for record in records:
            ann.do(Set((BODY, record.body, 0), f"={key}", bytes(200)))
    assert (bob.playing, set(ann.refusals)) == (True, {"room_too_large"})


def test_a_huge_commit_that_no_call_led_to_is_a_flood():
    ann = Desk().join()
    ann.do(a.Commit(0, 0, None, (a.Despawn(0),) * 30_000))
    assert ann.refusals == ["too_fast"]
