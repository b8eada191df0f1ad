"""Locks, removals and the neutral referee, for people who are known by their browsers."""

import pytest
from desk import Desk
from rigs import restart_relay
from scenes import game_of, with_walkers

from jostle._protocol import actions as a
from jostle._protocol import messages as m
from jostle.testing import JoinError, Sim
from jostle_relay._core.persistence import checkpoints

EXPIRED = "This room had expired, so it has started afresh."


@pytest.fixture
def sim():
    game = game_of(lambda space: {}, chat=True)
    return Sim(with_walkers(game, [(x, 0.5) for x in (-4, -2, 2, 4)], friction=1))


@pytest.mark.parametrize("absence", [0, 20])
@pytest.mark.parametrize("how", ["close", "leave", "disconnect"])
def test_the_link_opened_again_is_the_same_player(sim, how, absence):
    ann, bob = sim.join("Ann"), sim.join("Bob")
    bob.room.teleport(bob.room.me.avatar, (3, 0.5))
    bob.room.set_properties(score=7)
    sim.run(1)
    getattr(bob, how)()
    sim.run(absence)
    again = sim.join(browser=bob)
    again.reload()
    me = again.room.me
    assert (me.id, me.name, me.seat, me.properties) == (2, "Bob", 1, {"score": 7})
    assert me.body.position.x == pytest.approx(3, abs=0.01)
    assert (list(ann.room.players), again.notices) == ([1, 2], [])


def test_open_tabs_of_one_browser_are_different_players(sim):
    ann = sim.join("Ann")
    second = sim.join(browser=ann)
    ann.stall(3)
    sim.run(2)
    third = sim.join(browser=ann)
    for peer in (ann, second):
        peer.reload()
    restart_relay(sim)
    assert [peer.room.me.id for peer in (ann, second, third)] == [1, 2, 3]


def test_a_frozen_tab_gives_way_to_the_link_opened_again(sim):
    ann = sim.join("Ann")
    ann.stall(10)
    sim.run(7)
    again = sim.join(browser=ann)
    sim.run(5)
    assert (again.room.me.id, list(again.room.players)) == (1, [1])
    assert ann.notices == ["You are now playing in another tab."]


def test_a_tab_that_reconnects_after_its_player_was_reopened_is_another_player(sim):
    ann = sim.join("Ann")
    ann.disconnect()
    again = sim.join(browser=ann)
    ann.reconnect()
    sim.run(2)
    assert (again.room.me.id, ann.room.me.id, list(again.room.players)) == (1, 2, [1, 2])


def test_a_link_for_watching_takes_no_seat_back(sim):
    ann = sim.join("Ann")
    ann.close()
    assert sim.join(browser=ann, spectate=True).room.me.seat is None


def test_a_newcomer_takes_the_lowest_free_seat(sim):
    ann, bob, _ = map(sim.join, ["Ann", "Bob", "Cat"])
    bob.close()
    sim.run_until(lambda: len(ann.room.players) == 2)
    assert sim.join("Dan").room.me.seat == 1
    assert sim.join(browser=bob).room.me.seat == 3


@pytest.mark.parametrize("outage", [0, 80_000])
def test_a_lock_outlasts_everyone_and_opens_to_their_browsers(outage):
    desk = Desk()
    ann, bob = desk.join(browser="ann's"), desk.join(browser="bob's")
    ann.do(a.Configure(locked=True))
    ann.hang_up()
    bob.send(m.Leave())
    desk.wait(200)
    if outage:
        data, desk = checkpoints.encode(checkpoints.capture(desk.room(), 0)), Desk()
        desk.hub.restore(("game", "room"), checkpoints.decode(data), desk.now, outage)
    for key in ("", "eve's"):
        assert desk.join(browser=key).refusals == ["room_locked"]
    back = desk.join(browser="ann's")
    assert back.heard[0].settings == m.Settings(1, locked=True, listed=False)
    assert [desk.join(browser=key).id for key in ("bob's", "ann's")] == [2, 3]


def test_the_password_is_asked_once_in_a_browser():
    desk = Desk()
    desk.join(browser="ann's", password="sesame")
    assert desk.join(browser="ann's").playing
    assert desk.join(browser="eve's").refusals == ["password"]
    assert b"ann's" not in checkpoints.encode(checkpoints.capture(desk.room(), 0))


def test_a_removed_player_is_kept_out_in_every_tab_also_after_a_restart(sim):
    ann, bob = sim.join("Ann"), sim.join("Bob")
    spare = sim.join(browser=bob)
    spare.close()
    ann.room.remove_player(bob.room.me.id)
    sim.run(1)
    bob.close()
    restart_relay(sim)
    with pytest.raises(JoinError, match="removed"):
        sim.join("Not Bob", browser=bob)
    assert sim.join("Cat").room.me.id == 4


def test_a_creator_who_removes_a_tab_of_their_own_is_not_kept_out(sim):
    ann = sim.join("Ann")
    ann.room.remove_player(sim.join(browser=ann).room.me.id)
    ann.close()
    assert sim.join(browser=ann).room.me.id == 1


def test_a_tab_or_a_browser_that_comes_back_is_told_that_its_room_has_expired(sim):
    ann, bob = sim.join("Ann"), sim.join("Bob")
    ann.disconnect()
    bob.close()
    sim._network.run_until(sim.now + 400)
    sim._steps += 400 * 60
    ann.reconnect()
    sim.run(1)
    peers = ann, sim.join(browser=bob), sim.join("Cat")
    assert [peer.notices for peer in peers] == [[EXPIRED], [EXPIRED], []]


@pytest.mark.parametrize("operators", ["", "żółw"])
def test_only_the_operator_can_send_a_neutral_referee(operators):
    desk = Desk()
    desk.hub.operator_token = operators
    ann = desk.join()
    for token in ("", "guess"):
        assert desk.join(spectate=True, neutral=True, token=token).refusals == ["not_operator"]
    judge = desk.join(spectate=True, neutral=True, token=operators)
    assert desk.room().referee.token.player == (judge if operators else ann).id
