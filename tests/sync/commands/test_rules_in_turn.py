"""Rules act as if one ran after another on one machine, however slow the network."""

from dataclasses import dataclass, field, replace

import pytest
from scenes import ball, game_of, log_of

from jostle import Game, Refuse, UsageError
from jostle.testing import Sim
from jostle.visibility import Custom, RuleSet


@dataclass
class State:
    count: int = 0
    log: list = field(default_factory=list)


def start(game, **settings):
    sim = Sim(game, **settings)
    return sim, sim.join("ann"), sim.join("bob")


def coin_game():
    game = game_of(lambda space: {"coin": ball(space, (0, 0.25))}, state=State)

    @game.prefab
    def gem(room, space):
        return ball(space, (3, 0.25))

    return game, gem


def limit(sim, **limits):
    (room,) = sim._network.hub.rooms.values()
    room.limits = replace(room.limits, **limits)


@pytest.mark.parametrize("period", [1 / 60, 0.1])
@pytest.mark.parametrize("fate", ["show", "crash"])
def test_a_period_may_be_shorter_than_the_round_trip(period, fate):
    game, _ = coin_game()

    @game.every(period)
    def tick(room):
        room.state.count += 1

    sim, ann, bob = start(game, rtt=0.25)
    getattr(ann, fate)()
    sim.run(4)
    assert 0.35 < bob.room.now - bob.room.state.count * period < 0.6


def test_a_rule_reads_the_data_and_properties_that_the_last_one_wrote():
    game, _ = coin_game()

    @game.rule
    def knock(room, sender):
        for _ in range(2):
            room.set_data("coin", dents=room.data("coin").get("dents", 0) + 1)
        room.set_properties(sender, knocks=room.players[sender].properties.get("knocks", 0) + 1)

    sim, ann, bob = start(game)
    for _ in range(20):
        bob.room.call(knock)
        sim.run(1 / 30)
    sim.run(1)
    assert (bob.room.data("coin"), bob.room.me.properties) == ({"dents": 40}, {"knocks": 20})
    ann.room.set_data("coin", dents=0)
    bob.room.call(knock)
    sim.run(0.5)
    assert bob.room.data("coin") == {"dents": 2}


def test_a_body_that_one_rule_took_is_gone_for_the_next():
    game, _ = coin_game()

    @game.rule
    def take(room, sender):
        room.state.log.append((list(room.bodies), len(room.bodies)))
        if "coin" in room.bodies:
            room.despawn("coin")
            room.state.count += room.bodies["coin"].mass

    sim, ann, bob = start(game)
    ann.room.call(take)
    bob.room.call(take)
    sim.run(1)
    assert bob.room.state == State(1, [(["coin"], 1), ([], 0)])


@pytest.mark.parametrize("excess", ["bodies", "calls", "data", "properties", "visibility rule"])
def test_a_rule_that_the_relay_cannot_carry_out_in_full_does_nothing(excess):
    game, gem = coin_game()
    log = log_of(game, "rejected")

    @game.rule
    def note(room, sender):
        room.state.log.append(room.state.count)

    @game.rule
    def buy(room, sender):
        room.state.count -= 1
        room.teleport("coin", (5, 0.25))
        for key in "abcde":
            if excess == "bodies":
                room.spawn(gem)
            elif excess == "calls":
                room.call(note, after=60)
            elif excess == "data":
                room.set_data("coin", **{key: "x" * 1000})
            elif excess == "properties":
                room.set_properties(sender, **{key: "x" * 1000})
            else:
                room.set_visibility("coin", RuleSet(Custom("Unheard")))

    sim, _, bob = start(game)
    limit(sim, bodies_per_room=4, calls_per_room=4)
    bob.room.call(buy)
    bob.room.call(note)
    sim.run(1)
    assert (bob.room.state, list(bob.room.bodies)) == (State(0, [0]), ["coin"])
    assert (bob.room.pose("coin")[0].x, bob.room.data("coin"), bob.room.me.properties) == (
        0,
        {},
        {},
    )
    ((_, rule, message),) = log[2]
    assert (rule, excess in message) == ("buy", True)


def test_a_rule_that_keeps_hitting_a_limit_holds_up_no_other():
    game, gem = coin_game()

    @game.every(1 / 60)
    def rain(room):
        room.spawn(gem)

    @game.rule
    def add(room, sender):
        room.state.count += 1

    sim, ann, bob = start(game)
    limit(sim, bodies_per_room=1)
    sim.run(2)
    bob.room.call(add)
    assert sim.run_until(lambda: bob.room.state.count) < 0.6
    assert "at most 1 bodies" in ann.notices[-1]


def test_a_refused_call_can_be_made_again_at_once_with_its_key():
    game, _ = coin_game()
    attempts = []

    @game.rule
    def enter(room, sender):
        attempts.append(sender)
        if len(attempts) < 6:
            raise Refuse
        room.state.count += 1

    game.on_rejected(lambda room, rule, message: room.call(enter, once="door"))
    sim, _, bob = start(game, rtt=0.02)
    bob.room.call(enter, once="door")
    sim.run(1)
    assert bob.room.state.count == 1


def test_a_key_from_the_old_round_does_not_swallow_the_new_rounds_call():
    game, _ = coin_game()

    @game.rule
    def begin(room, sender):
        room.state.count += 1

    sim, ann, bob = start(game)
    ann.room.reset()
    sim.run(4 / 60)
    bob.room.call(begin, once="begin")
    sim.run_until(lambda: bob.room.round == 1)
    bob.room.call(begin, once="begin")
    sim.run(1)
    assert bob.room.state.count == 1


def test_what_a_periodic_rule_calls_has_no_sender():
    game, _ = coin_game()
    note = game.rule(lambda room, sender: room.state.log.append(sender))

    @game.every(0.2)
    def tick(room):
        room.call(note)

    sim, ann, _ = start(game)
    sim.run_until(lambda: ann.room.state.log)
    assert ann.room.state.log[0] is None


@pytest.mark.parametrize("to", ["all", "owner"])
def test_an_event_about_what_a_rule_spawned_reaches_those_who_end_up_seeing_it(to):
    game, gem = coin_game()
    heard = []
    dealt = game.event(lambda room, sender: heard.append(room.me.name))

    @game.rule
    def deal(room, sender):
        name = room.spawn(gem, visibility=RuleSet())
        room.emit(dealt, about=name, to=to)
        room.whitelist(name, sender)

    sim, _, bob = start(game)
    bob.room.call(deal)
    sim.run(1)
    assert heard == ["bob"]


def test_a_rule_sees_what_its_caller_did_before_calling():
    game, gem = coin_game()

    @game.rule
    def look(room, sender, name):
        room.state.log = [dict(room.data(name)), room.parent(name)]

    sim, _, bob = start(game)
    name = bob.room.spawn(gem)
    sim.run(0.5)
    bob.room.set_data(name, ready=True)
    bob.room.attach(name, "coin")
    bob.room.call(look, name)
    sim.run(0.5)
    assert bob.room.state.log == [{"ready": True}, "coin"]


def test_a_reset_reports_the_old_rounds_bodies_as_gone_and_drops_what_that_sets_off():
    game, gem = coin_game()
    log = log_of(game, "show", "hide")
    game.on_hide(lambda room, name: room.spawn(gem) if name == "coin" else None)
    sim, ann, bob = start(game)
    name = ann.room.spawn(gem)
    sim.run(0.5)
    ann.room.reset()
    sim.run(1)
    assert [kind for kind, each in log[2] if each == "coin"] == ["show", "hide", "show"]
    assert [kind for kind, each in log[2] if each == name] == ["show", "hide"]
    assert list(bob.room.bodies) == ["coin"]


@pytest.mark.parametrize("what", ["state", "players", "spectators"])
def test_set_up_cannot_depend_on_what_a_late_joiner_does_not_know_yet(what):
    game = Game(state=State)
    game.setup(lambda room, space: getattr(room, what))
    with pytest.raises(UsageError, match=rf"room\.{what} is not known"):
        Sim(game).join()


def test_set_up_may_add_more_bodies_in_each_round():
    game = Game()

    @game.setup
    def level(room, space):
        for n in range(room.round + 1):
            room.share(f"ball{n}", ball(space, (n, 0)))

    sim = Sim(game)
    sim.join().room.reset()
    sim.run(1)
    sim.join()
    assert [list(peer.room.bodies) for peer in sim.peers] == [["ball0", "ball1"]] * 2
