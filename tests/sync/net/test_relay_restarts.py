"""Real clients on the simulated network, while the relay is stopped or killed under them."""

from dataclasses import dataclass, fields
from random import Random

import pytest
from desk import STILL, Desk
from scenes import ball, box, floor, with_walkers

from jostle import Game
from jostle._protocol import actions as a
from jostle._protocol import messages as m
from jostle._protocol.ids import BLOCK
from jostle._protocol.level import Terms
from jostle._protocol.records import MOTION, Record
from jostle.testing import Sim
from jostle.visibility import Distance, Nobody, RuleSet
from jostle_relay._core.hub import Hub
from jostle_relay._core.model.limits import Limits
from jostle_relay._core.model.state import Body, Member
from jostle_relay._core.persistence import checkpoints
from jostle_relay._core.persistence.format import StoredBody, StoredMember, StoredRoom
from jostle_relay._core.rooms import recovery

KEY = ("", "sim")
EPOCH = 1.8e9


@dataclass
class Score:
    points: int = 0


def make_game(**options):
    game = Game("Yard", state=Score, chat=True, **options)
    game.heard = {}

    @game.setup
    def level(room, space):
        floor(space)
        room.share("crate", box(space, (5, 0.5)))
        room.share("gem", box(space, (-8, 0.5)), visibility=RuleSet(Nobody()))
        room.share("flag", box(space, (-11, 0.5)), visibility=RuleSet(Distance(2, dead_zone=20)))
        lift = box(space, (30, 1))
        lift.body_type = lift.KINEMATIC
        room.platform("lift", lift, stops=[(30, 1), (30, 9)], max_speed=1, acceleration=1)

    @game.prefab
    def pebble(room, space, x):
        return ball(space, (x, 0.25), friction=1)

    @game.rule
    def score(room, sender):
        room.state.points += 1

    @game.event
    def shout(room, sender, number):
        game.heard.setdefault(room.me.name, []).append(number)

    @game.rule
    def cheer(room, sender):
        room.emit(shout, "hurrah")

    @game.rule
    def next_round(room, sender):
        room.reset()

    game.pebble, game.score, game.shout = pebble, score, shout
    game.cheer, game.next_round = cheer, next_round
    return with_walkers(game, [(0, 0.5), (2, 0.5), (-2, 0.5)], friction=0.5)


def save(sim):
    hub = sim._network.hub
    room = hub.rooms[KEY]
    room.now = sim.now - room.origin
    stored = checkpoints.capture(room, EPOCH + sim.now)
    recovery.stored(room, [(each.id, each.done) for each in stored.members])
    return checkpoints.encode(stored)


def restart(sim, data, downtime=1.0, meanwhile=lambda: None, apart=0):
    """Whatever was on its way in either direction is lost, and the relay hears of nothing."""
    network = sim._network
    for peer in sim.peers:
        peer.disconnect()
    network._events.clear()
    network.hub = Hub(Limits(), Random(sim.now))
    meanwhile()
    sim.run(downtime)
    network.hub.restore(KEY, checkpoints.decode(data), sim.now, EPOCH + sim.now)
    for peer in sim.peers:
        peer.reconnect()
        sim.run(apart)
    sim.run(3)
    assert [peer.notices for peer in sim.peers] == [[]] * len(sim.peers)


@pytest.fixture
def yard():
    sim = Sim(make_game())
    return sim, sim.game, sim.join("ann"), sim.join("bob")


def test_a_computer_player_goes_on_and_what_it_did_counts_once():
    game, calls = make_game(computers=2), []

    @game.computer
    def think(room, me, dt):
        if room.now < 5 and len(calls) < 10 * room.now:
            calls.append(room.call(game.score))

    sim = Sim(game)
    ann = sim.join("ann")
    sim.run(1)
    checkpoint = save(sim)
    sim.run(0.5)
    restart(sim, checkpoint)
    sim.run(1)
    assert [(each.computer, each.away) for each in ann.room.players.values()][1:] == [(True, False)]
    assert ann.room.state.points == len(calls) >= 50


@pytest.mark.parametrize("seed", range(4))
def test_through_a_clean_restart_every_action_takes_effect_exactly_once(seed):
    sim = Sim(game := make_game(), seed=seed)
    ann, bob, cat = sim.join("ann"), sim.join("bob", rtt=0.3), sim.join("cat")
    sent = []

    def act():
        sent.append(len(sent))
        cat.room.call(game.score)
        cat.room.emit(game.shout, sent[-1])
        cat.room.spawn(game.pebble, x=40 + sent[-1])

    for _ in range(25 + seed * 4):
        act()
        sim.step()
    restart(sim, save(sim), meanwhile=act)
    act()
    sim.run(2)

    for peer in (ann, bob, cat):
        assert peer.room.state.points == len(sent)
        assert game.heard[peer.name] == sent
        assert sum(name.startswith("pebble") for name in peer.room.bodies) == len(sent)
        assert list(peer.room.players) == [1, 2, 3]


def test_a_newcomer_finds_the_room_as_it_was_left_long_ago(yard):
    sim, game, ann, bob = yard
    ann.room.whitelist("crate", bob.room.me.id)
    pebble = ann.room.spawn(game.pebble, x=9)
    ann.room.set_data(pebble, colour="red")
    ann.room.attach(pebble, "crate", (0, 1))
    ann.room.teleport("crate", (7, 0.5))
    ann.room.platforms["lift"].go_to(1)
    ann.room.call(game.score, once="first")
    ann.room.call(game.score, after=60)
    ann.room.roll(3)
    sim.run(2)
    data, rolled, then = save(sim), ann.room.rolls[-1].values, ann.room.now
    ann.leave()
    bob.leave()
    sim.run(1)

    sim._network.hub = Hub(Limits(), Random(2))
    sim._network.hub.restore(KEY, checkpoints.decode(data), sim.now, EPOCH + 3600)
    cat = sim.join("cat")
    cat.room.call(game.score, once="first")
    sim.run(1)
    room = cat.room
    assert (list(room.players), room.me.seat, room.creator) == ([3], 0, 3)
    assert room.now > then + 3500
    assert room.state.points == 2
    assert room.rolls[-1].values == rolled
    assert room.pose("crate")[0].x == pytest.approx(7, abs=0.01)
    assert room.pose("lift")[0].y == pytest.approx(9)
    assert (room.parent(pebble), room.data(pebble)) == ("crate", {"colour": "red"})


def test_who_sees_what_is_kept_even_inside_a_dead_zone(yard):
    sim, _, ann, bob = yard
    ann.room.whitelist("gem", bob.room.me.id)
    for x in (-12.5, 2):
        bob.room.teleport(bob.room.me.avatar, (x, 0.5))
        sim.run(1)
    cat = sim.join("cat")
    restart(sim, save(sim))
    assert {"gem", "flag"} <= set(bob.room.bodies)
    assert not {"gem", "flag"} & set(cat.room.bodies)


def test_after_a_crash_tabs_make_up_for_what_the_checkpoint_lacks_and_play_on(yard):
    sim, game, ann, bob = yard
    kept = bob.room.spawn(game.pebble, x=9)
    bob.room.call(game.score)
    sim.run(1)
    data = save(sim)
    unsaved = bob.room.spawn(game.pebble, x=11)
    bob.room.call(game.score)
    bob.room.claim("crate")
    ann.room.emit(game.shout, 1)
    sim.run(1)
    then = ann.room.now

    restart(sim, data)
    new = bob.room.spawn(game.pebble, x=13)
    ann.room.emit(game.shout, 2)
    bob.key_down("ArrowRight")
    sim.run(1.5)
    bob.key_up("ArrowRight")
    sim.run(4)

    assert ann.room.now == pytest.approx(then + 9.5, abs=0.1)
    assert game.heard["bob"] == [1, 2]
    for room in (ann.room, bob.room):
        assert room.state.points == 2
        assert {name for name in room.bodies if name.startswith("pebble")} == {kept, unsaved, new}
        assert room.pose("crate")[0].x > 5.2
    assert ann.room.pose("crate")[0].get_distance(bob.room.pose("crate")[0]) < 0.002
    assert [ann.room.owns("crate"), bob.room.owns("crate")] == [False, True]


@pytest.mark.parametrize("predict", [False, True])
@pytest.mark.parametrize("seed", range(2))
def test_through_crashes_every_action_takes_effect_exactly_once(seed, predict):
    sim, random = Sim(game := make_game(predict=predict), seed=seed), Random(seed)
    peers = [sim.join("ann"), sim.join("bob", rtt=0.3), sim.join("cat")]
    spawned = []

    def play(steps):
        for _ in range(steps):
            if random.random() < 0.3:
                room = random.choice(peers).room
                room.call(game.score)
                room.call(game.cheer)
                room.emit(game.shout, len(spawned))
                spawned.append(room.spawn(game.pebble, x=40 + len(spawned)))
            sim.step()

    for crash in range(2):
        play(10)
        data = save(sim)
        peers[1].say(f"Line {crash}")
        play(random.randrange(20, 60))
        random.shuffle(sim.peers)
        restart(sim, data, meanwhile=lambda: play(5), apart=0.4)

    for peer in peers:
        heard = game.heard[peer.name]
        assert peer.room.state.points == heard.count("hurrah") == len(spawned)
        assert sorted(each for each in heard if each != "hurrah") == list(range(len(spawned)))
        assert {name for name in peer.room.bodies if name.startswith("pebble")} == set(spawned)
        assert [text for _, text in peer.chat] == ["Line 0", "Line 1"]


@pytest.mark.parametrize("first_back", [0, 1])
def test_changes_that_build_on_another_players_come_back_in_their_order(yard, first_back):
    sim, game, ann, bob = yard
    data = save(sim)
    kept, taken = ann.room.spawn(game.pebble, x=9), ann.room.spawn(game.pebble, x=12)
    ann.room.set_data(kept, colour="red", size=1)
    ann.room.set_data("crate", open=True)
    sim.run(0.4)
    bob.room.claim(kept)
    bob.room.claim(taken)
    sim.run(0.2)
    bob.room.set_data(kept, colour="blue")
    bob.room.despawn(taken)
    sim.run(0.4)
    sim.peers.insert(0, sim.peers.pop(first_back))
    restart(sim, data, apart=1)
    for room in (ann.room, bob.room, sim.join("cat").room):
        assert room.data(kept) == {"colour": "blue", "size": 1}
        assert room.data("crate") == {"open": True}
        assert taken not in room.bodies
    assert ann.room.owner(kept) == bob.room.owner(kept)


def test_a_call_in_a_round_that_a_crash_undid_counts_once_that_round_begins_again(yard):
    sim, game, ann, bob = yard
    data = save(sim)
    bob.room.call(game.next_round)
    sim.run(0.5)
    ann.room.call(game.score)
    sim.run(0.5)
    restart(sim, data, apart=0.5)
    assert [(peer.room.round, peer.room.state.points) for peer in sim.peers] == [(1, 1)] * 2


def test_the_others_wait_only_briefly_for_one_who_never_returns(yard):
    sim, game, ann, bob = yard
    data = save(sim)
    bob.room.call(game.score)
    sim.run(0.5)
    ann.crash()
    restart(sim, data)
    sim.run(recovery.WAIT_SECONDS - 2.5)
    assert bob.room.state.points == 1


def test_a_tab_forgets_an_action_once_it_is_stored(yard):
    sim, game, ann, _ = yard
    ann.room.call(game.score)
    sim.run(1)
    assert ann._client.session.ledger._unstored
    save(sim)
    sim.run(0.5)
    assert not ann._client.session.ledger._unstored


def test_a_second_report_of_a_stored_hit_is_still_an_echo():
    desk, after = Desk(), Desk()
    ann, bob = desk.join(), desk.join()
    hit = a.Call("score", b"", hit=(0, 1))
    ann.do(hit)
    after.hub.restore(("game", "room"), checkpoints.capture(desk.room(), 1000), after.now, 1003)
    back = [after.join(resume=each.resume, returning=True) for each in (ann, bob)]
    back[1].send(m.Do(1, 0, 0, hit, again=True))
    after.wait(0.5, pinging=back)
    assert after.room().members[bob.id].done == 1
    assert [each.sender for each in after.room().referee.calls.values() if each.sender] == [ann.id]


def test_a_tab_keeps_its_own_bodies_where_they_now_are():
    sim = Sim(make_game())
    ann = sim.join("ann")
    restart(sim, save(sim), meanwhile=lambda: ann.room.teleport("crate", (15, 0.5)))
    assert sim.join("bob").room.pose("crate")[0].x == pytest.approx(15, abs=0.01)


@pytest.mark.parametrize("unix_time", [1001, 1000, 400], ids=["later", "at once", "clock set back"])
def test_no_token_from_before_a_crash_can_write(unix_time):
    desk = Desk()
    ann, bob = desk.join(), desk.join()
    ann.do(a.Call("score", b""))
    stored = checkpoints.capture(desk.room(), 1000)
    # After the checkpoint the tokens change hands many times, and end up where they were.
    for _ in range(20):
        for caller in (ann, bob):
            caller.send(m.Ping(0, hidden=True))
            caller.send(m.Ping(0, hidden=False))
    before, old = desk.room(), desk.room().bodies[0]

    after = Desk()
    after.hub.restore(("game", "room"), stored, after.now, unix_time)
    back = after.join(resume=ann.resume, returning=True)
    room, moved = after.room(), MOTION.pack(0, 5, 5, 0, 0, 0)
    assert (back.id, room.bodies[0].owner, room.referee.token.player) == (ann.id,) * 3
    assert room.incarnation != before.incarnation
    assert room.now >= before.now
    assert room.serial > before.serial
    back.serials = ann.serials
    for epoch in range(max(old.epoch, before.referee.token.epoch) + 1):
        back.send(m.Snapshot(ann.id, 0, records=(Record(0, epoch, moved),)))
        back.do(a.Commit(epoch, ann.all(m.Run)[0].call, b"\x01"))
    assert (room.bodies[0].record.motion, room.referee.state) == (STILL, None)

    back.send(m.Snapshot(ann.id, 0, records=(Record(0, room.bodies[0].epoch, moved),)))
    back.do(a.Commit(room.referee.token.epoch, ann.all(m.Run)[0].call, b"\x01"))
    assert (room.bodies[0].record.motion, room.referee.state) == (moved, b"\x01")


def test_a_reloaded_tab_does_not_reuse_the_number_of_a_body_that_a_crash_lost():
    desk, after = Desk(), Desk()
    ann = desk.join()
    stored = checkpoints.capture(desk.room(), 1000)
    lost = ann.new_record()
    ann.do(a.Spawn("pebble", b"", Terms(), True, lost))
    after.hub.restore(("game", "room"), stored, after.now, 1001)
    assert after.join(resume=ann.resume).all(m.Welcome)[0].spawned >= lost.body % BLOCK


def test_an_edited_game_takes_over_a_restored_room_behind_its_lock():
    desk, after = Desk(), Desk()
    ann = desk.join()
    ann.do(a.Configure(locked=True))
    after.hub.restore(("game", "room"), checkpoints.capture(desk.room(), 1000), after.now, 1001)
    assert after.join().refusals == ["room_locked"]
    assert after.join(fingerprint="edited", resume=ann.resume).playing
    assert after.join(resume=ann.resume, returning=True).refusals == ["game_changed"]


def test_a_checkpoint_holds_no_password_and_no_token():
    desk, after = Desk(), Desk()
    ann = desk.join(password="open sesame")
    data = checkpoints.encode(checkpoints.capture(desk.room(), 1000))
    for secret in (b"open sesame", ann.resume.encode(), bytes.fromhex(ann.resume)):
        assert secret not in data
    after.hub.restore(("game", "room"), checkpoints.decode(data), after.now, 9000)
    assert after.join().refusals == ["password"]
    assert after.join(password="open sesame").playing
    assert after.join(resume=ann.resume).id == ann.id


def test_every_field_is_stored_or_known_to_be_safe_to_lose():
    desk = Desk()
    desk.join()
    transient = {
        "room": "limits random incarnation origin now empty_since requests token hits flush_at "
        "streaming awaited pings founder unweighed overweight custom_rules grid "
        "position_judged unsettled reconsider budget rations spoiled "
        "probed recovery paid_until quiet_until parts pushed ledger removed collisions flushed "
        "elsewhere rooms locked listed kept_until stand_in as_of",
        "member": "link live hidden neutral heard leaves_at round_trip restored_mail sees stream "
        "poor intent rationed_at stored host commits_owed chat_paid_until",
        "body": "stream index begun held taken contenders children suspended_for load position "
        "angle reach veiled whole attachment placed_in ruled_in lost",
    }
    groups = "group quota admission referee authority replication interest structure".split()  # noqa: SIM905
    grouped = [name for group in groups for name in getattr(desk.room(), group).__slots__]
    for name, present, stored in [
        ("room", {*vars(desk.room()), *grouped} - {*groups}, StoredRoom),
        ("member", Member.__slots__, StoredMember),
        ("body", Body.__slots__, StoredBody),
    ]:
        known = {field.name for field in fields(stored)} | set(transient[name].split())
        assert sorted(set(present) - known) == [], name
