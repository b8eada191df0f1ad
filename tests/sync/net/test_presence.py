"""Tabs hide, freeze, drop and reload; rooms fill, lock and put people out."""

from itertools import pairwise

import pytest
from scenes import assert_agree, ball, box, game_of, log_of, trace, with_walkers

from jostle.testing import JoinError, Sim
from jostle.testing._network import Socket


def yard(**settings):
    game = game_of(lambda space: {"crate": box(space, (0, 0.5))}, **settings)
    return with_walkers(game, [(x, 0.5) for x in (-4, -6, 6, 8)], force=20, friction=0.1)


def relay_room(sim):
    return sim._network.hub.rooms["", "sim"]


@pytest.mark.parametrize("rtt", [0.1, 0.25])
def test_a_silent_owners_falling_crate_is_landed_by_another_within_a_second_and_a_half(rtt):
    sim = Sim(yard(), rtt=rtt)
    ann, bob = sim.join("ann"), sim.join("bob")
    ann.room.teleport("crate", (0, 12))
    sim.run(0.5)
    ann.crash()
    assert sim.run_until(lambda: bob.room.owns("crate")) <= 1.5
    assert bob.room.referee == bob.room.me.id
    sim.run(3)
    assert bob.room.pose("crate")[0].y == pytest.approx(0.5, abs=0.01)


def test_a_silent_players_avatar_can_be_pushed_and_is_returned_where_it_lies():
    sim = Sim(yard())
    ann, bob = sim.join("ann"), sim.join("bob")
    ann.stall(4)
    sim.run(1.5)
    assert bob.room.players[1].away
    bob.key_down("ArrowRight")
    sim.run(1.5)
    bob.key_up("ArrowRight")
    sim.run(6)
    assert ann.room.me.body.position.x > -3
    assert ann.room.owns(ann.room.me.avatar)
    assert not bob.room.players[1].away
    assert_agree([ann, bob])


def test_a_hidden_tab_passes_on_what_it_can_and_keeps_its_avatar():
    sim = Sim(yard())
    ann, bob = sim.join("ann"), sim.join("bob")
    ann.hide()
    sim.run(5)
    assert (ann.room.owner("crate"), ann.room.referee) == (2, 2)
    assert bob.room.owner(ann.room.me.avatar) == 1
    bob.hide()
    sim.run(1)
    assert ann.room.owner("crate") == 2


def test_a_tab_frozen_for_a_minute_is_current_half_a_second_after_waking():
    sim = Sim(yard())
    ann, bob = sim.join("ann"), sim.join("bob")
    ann.hide()
    sim.run(1)
    ann.stall(60)
    received = ann.bytes_received
    for step in range(3400):
        bob.room.teleport("crate", (step / 1000, 0.5))
        sim.step()
    sim.run(200 / 60)
    assert bob.room.now == pytest.approx(sim.now, abs=0.1)
    sim.run(0.5)
    assert ann.room.pose("crate")[0].get_distance(bob.room.pose("crate")[0]) < 0.002
    assert ann.room.now == pytest.approx(bob.room.now, abs=0.02)
    assert ann.bytes_received - received < 20_000


@pytest.mark.parametrize("trouble", ["hide", "stall", "disconnect"])
def test_a_lone_tab_carries_on(trouble):
    game = game_of(lambda space: {"ball": ball(space, (0, 0), velocity=(1, 0))}, ground=False)
    sim = Sim(game)
    ann = sim.join("ann")
    ann.stall(3) if trouble == "stall" else getattr(ann, trouble)()
    sim.run(3)
    ann.reconnect()
    xs = trace(sim, 2, lambda: ann.room.pose("ball")[0].x)
    assert xs == pytest.approx([xs[0] + step / 60 for step in range(120)])
    assert xs[0] == pytest.approx(0 if trouble == "stall" else 3, abs=0.1)


def test_resuming_before_the_old_socket_closes_leaves_one_player_and_no_leave():
    game = yard()
    log = log_of(game, "join", "leave")
    sim = Sim(game)
    ann, bob = sim.join("ann"), sim.join("bob")
    old = ann._socket
    old.open = False
    ann._connect()
    sim.run(2)
    old.close()
    sim.run(20)
    assert (ann.room.me.id, list(bob.room.players)) == (1, [1, 2])
    assert [entry[0] for entry in log[2]] == ["join", "join"]
    assert_agree([ann, bob])


def test_a_dead_socket_is_noticed_and_replaced():
    sim = Sim(yard())
    ann, bob = sim.join("ann"), sim.join("bob")
    dead = ann._socket
    dead.open, dead.send = False, lambda frame: None
    sim.run(3)
    assert bob.room.players[1].away
    sim.run_until(lambda: not bob.room.players[1].away, timeout=5)
    assert ann._socket is not dead


def test_retries_back_off(monkeypatch):
    sim = Sim(yard())
    ann = sim.join("ann")
    tries = []
    monkeypatch.setattr(
        Socket, "send", lambda socket, _: (tries.append(sim.now), socket._hang_up())
    )
    sim.run(30)
    waits = [later - earlier for earlier, later in pairwise(tries)]
    assert 8 <= len(tries) <= 20
    assert min(waits) < 0.5 < 2 <= waits[-1] <= 4.2
    monkeypatch.undo()
    sim.run_until(lambda: ann._client.status == "playing")


@pytest.mark.parametrize("absence", [0, 40])
def test_a_reload_or_a_long_absence_keeps_the_player_seat_and_avatar(absence):
    sim = Sim(yard())
    ann, bob = sim.join("ann"), sim.join("bob")
    bob.room.teleport(bob.room.me.avatar, (3, 0.5))
    bob.room.set_properties(team="red")
    sim.run(1)
    if absence:
        bob.disconnect()
        sim.run(absence)
        assert list(ann.room.players) == [1]
    bob.reload()
    me = bob.room.me
    assert (me.id, me.seat, me.body.position.x, me.properties) == (2, 1, 3, {"team": "red"})
    sim.run(1)
    assert_agree(sim.peers)


@pytest.mark.slow
@pytest.mark.parametrize("how", ["crash", "disconnect"])
@pytest.mark.grid(1)
def test_a_reader_that_stops_costs_the_others_nothing_and_leaves_once(how):
    def build(space):
        return {f"b{n}": ball(space, (n, 0), velocity=(0, 1)) for n in range(40)}

    game = game_of(build, ground=False)
    log = log_of(game, "leave")
    sim = Sim(game)
    _, bob, cat = sim.join("ann"), sim.join("bob"), sim.join("cat")
    link = bob._socket.link
    sim.run(1)
    getattr(bob, how)()
    seen = trace(sim, 10, lambda: (cat.room.pose("b7")[0].y, link.size))
    assert [y - seen[0][0] for y, _ in seen] == pytest.approx(
        [n / 60 for n in range(600)], abs=0.002
    )
    assert max(size for _, size in seen) < 20_000
    for name in list(cat.room.bodies):
        sim.peers[0].room.despawn(name)
    sim.run(125)
    assert [len(log[id]) for id in (1, 3)] == [1, 1]


def test_a_slow_reader_is_caught_up_from_the_retained_state():
    def build(space):
        return {f"b{n}": ball(space, (n, 0), velocity=(0, 1)) for n in range(100)}

    sim = Sim(game_of(build, ground=False))
    ann, bob = sim.join("ann"), sim.join("bob")
    link = bob._socket.link
    link.limit = 20_000
    bob._socket.unread += 10**6
    assert max(trace(sim, 3, lambda: link.size)) <= 20_000
    for body in ann.room.bodies.values():
        body.velocity = 0, 0
    sim.run(1)
    bob._socket.unread -= 10**6
    bob._socket.pump()
    sim.run(0.5)
    assert_agree([ann, bob])


def test_seats_run_out_and_spectators_only_watch():
    sim = Sim(yard(seats=2, spectators=1))
    ann, bob = sim.join("ann"), sim.join("bob")
    with pytest.raises(JoinError, match="room_full"):
        sim.join("cat")
    eve = sim.join("eve", spectate=True)
    with pytest.raises(JoinError, match="room_full"):
        sim.join("fay", spectate=True)
    eve.room.grab("crate")
    assert (eve.room.me.seat, eve.room.me.body, eve.room.owns("crate")) == (None, None, False)
    assert (list(ann.room.players), list(ann.room.spectators)) == ([1, 2], [eve.room.me.id])
    ann.leave()
    sim.run(0.1)
    assert sim.join("cat").room.me.seat == 0
    assert eve.room.owner("crate") == bob.room.me.id


def test_only_the_creator_locks_lists_and_removes():
    sim = Sim(yard())
    ann, bob, cat = sim.join("ann"), sim.join("bob"), sim.join("cat")
    bob.room.lock()
    bob.room.remove_player(3)
    ann.room.list_publicly()
    sim.run(0.5)
    assert (ann.room.locked, len(ann.room.players), len(bob.notices)) == (False, 3, 2)
    assert sim._network.hub.listings() == [("", "sim", 3, 64)]
    ann.room.lock()
    ann.room.remove_player(3)
    sim.run(0.5)
    assert (list(bob.room.players), cat.notices) == ([1, 2], ["You were removed from this room."])
    assert sim._network.hub.listings() == []
    with pytest.raises(JoinError, match="room_locked"):
        sim.join("dan")
    with pytest.raises(JoinError, match="removed"):
        cat.reload()
    bob.reload()
    ann.leave()
    sim.run(0.5)
    assert bob.room.creator == 2


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("  <b>Zoë</b>\n李 ", "<b>Zoë</b> 李"),
        ("a\u202eb\x00", "ab"),
        ("", "Player 1"),
        ("👩‍🚀", "👩‍🚀"),
    ],
)
def test_names_are_kept_as_text_in_any_script(typed, shown):
    sim = Sim(yard())
    sim.join(typed)
    assert sim.join("bob").room.players[1].name == shown


def test_a_busy_tab_that_is_cut_off_for_minutes_waits_and_loses_nothing():
    game = yard()
    sent = []

    @game.update
    def chatter(room, dt):
        for _ in range(20):
            sent.append(len(sent))
            room.set_properties(latest=sent[-1])

    sim = Sim(game)
    ann = sim.join("ann")
    ann.disconnect()
    sim.run(10)
    last = sent[-1]
    ann.reconnect()
    sim.run_until(lambda: ann.room.me.properties.get("latest", 0) > last)
    assert ann.notices == []


def test_a_player_who_came_back_to_watch_has_left_for_a_tab_that_missed_it():
    game = yard()
    log = log_of(game, "join", "leave")
    sim = Sim(game)
    ann, bob = sim.join("ann"), sim.join("bob")
    for spectate in (True, False):
        ann.stall(11)
        bob._spectate = spectate
        bob._unplugged = True
        bob._drop_socket(going_away=True)
        sim.run(9)
        bob.reload()
        sim.run(3)
    assert [kind for kind, player in log[1] if player.id == 2] == ["join", "leave", "join"]


@pytest.mark.parametrize("seed", range(5))
def test_what_a_tab_did_just_before_reloading_counts(seed):
    sim = Sim(yard(), jitter=0.05, seed=seed)
    ann = sim.join("ann")
    ann.room.set_properties(ready=True)
    ann.reload()
    assert ann.room.me.properties == {"ready": True}
