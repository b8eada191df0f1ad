"""The referee runs each call once, all or nothing, whoever dies when."""

import random
from dataclasses import dataclass, field
from enum import Enum

import pytest
from pymunk import Vec2d
from scenes import assert_agree, ball, game_of, log_of, with_walkers

from jostle import Refuse, UsageError
from jostle.testing import Sim


class Phase(Enum):
    OPEN = 1
    SHUT = 2


@dataclass
class Entry:
    who: int
    where: Vec2d


@dataclass
class State:
    score: int = 0
    ticks: int = 0
    phase: Phase = Phase.OPEN
    entries: list[Entry] = field(default_factory=list)
    by_player: dict[int, set[str]] = field(default_factory=dict)


game = game_of(lambda space: {"ball": ball(space, (0, 0.25))}, state=State)
with_walkers(game, [(x, 0.5) for x in (2, 4, 6, 8, 10)])


@game.prefab
def prize(room, space):
    return ball(space, (-4, 0.25))


@game.rule
def add(room, sender, points):
    room.state.score += points
    room.state.entries.append(Entry(sender, Vec2d(points, 0)))
    room.state.by_player.setdefault(sender, set()).add("played")


@game.rule
def award(room, sender, refuse=False, fail=False):
    room.state.score += 1
    room.set_data(room.spawn(prize), winner=sender)
    room.teleport("ball", (-2, 0.25))
    if refuse:
        raise Refuse("Not <b>your</b> turn.")
    if fail:
        raise ZeroDivisionError


@game.rule
def shut(room, sender):
    room.state.phase = Phase.SHUT


@game.every(0.5)
def tick(room):
    room.state.ticks += 1


def three(**settings):
    sim = Sim(game, **settings)
    return sim, sim.join("ann"), sim.join("bob"), sim.join("cat")


def prizes(peer):
    return [dict(peer.room.data(name)) for name in peer.room.bodies if name.startswith("prize")]


def test_every_tab_gets_the_state_with_its_types():
    sim, ann, bob, cat = three()
    bob.room.call(add, 2)
    sim.run(0.05)
    cat.room.call(add, 3)
    cat.room.call(shut)
    sim.run(0.5)
    for peer in (ann, bob, cat, sim.join("late")):
        entries = [Entry(2, Vec2d(2, 0)), Entry(3, Vec2d(3, 0))]
        played = {2: {"played"}, 3: {"played"}}
        assert peer.room.state == State(5, peer.room.state.ticks, Phase.SHUT, entries, played)
        assert peer.room.state.entries[0].where.x == 2
        assert peer.room.referee == ann.room.me.id


@pytest.mark.parametrize(
    "write",
    [
        lambda state: setattr(state, "score", 1),
        lambda state: state.entries.append(None),
        lambda state: setattr(state.entries[0], "who", 9),
        lambda state: state.by_player[1].add("x"),
        lambda state: state.by_player.pop(1),
    ],
)
def test_writing_the_state_outside_a_rule_names_the_fix(write):
    sim, ann, *_ = three()
    ann.room.call(add, 1)
    sim.run(0.5)
    with pytest.raises(UsageError, match=r"@game\.rule.*room\.call"):
        write(ann.room.state)


def test_a_refusal_undoes_everything_and_tells_only_the_caller():
    sim, ann, bob, cat = three()
    bob.room.call(award, True, once="prize")
    sim.run(1)
    assert (ann.notices, bob.notices) == ([], ["Not <b>your</b> turn."])
    assert (ann.room.state.score, prizes(ann), ann.room.pose("ball")[0].x) == (0, [], 0)
    assert len(ann.room.space.bodies) == 4
    cat.room.call(award, once="prize")
    sim.run(1)
    assert prizes(bob) == [{"winner": 3}]


def test_a_rule_that_raises_fails_the_test_with_the_seed_and_is_not_run_again():
    sim, ann, bob, _ = three(seed=7)
    bob.room.call(award, False, True)
    with pytest.raises(ZeroDivisionError) as caught:
        sim.run(1)
    assert "seed=7" in caught.value.__notes__[0]
    ann.leave()
    sim.run(1)
    assert "ZeroDivisionError" in bob.notices[0]
    assert bob.room.state.score == 0


def test_calls_with_one_key_count_once_whoever_sends_them():
    sim, *peers = three()
    for _ in range(30):
        for peer in peers:
            peer.room.call(add, 1, once=("goal", 1))
        sim.step()
    peers[1].room.call(add, 10, once=("goal", 2))
    sim.run(1)
    assert peers[2].room.state.score == 11


@pytest.mark.parametrize("fate", ["crash", "leave", "disconnect", "reload", "hide", "stall"])
@pytest.mark.parametrize("step", range(0, 16, 1))
@pytest.mark.grid(10)
def test_a_call_takes_effect_once_whenever_the_referee_goes(fate, step):
    sim, ann, bob, cat = three()
    bob.room.claim("ball")
    bob.room.call(award)
    cat.room.call(add, 10)
    sim.run(step / 60)
    ann.stall(1.5) if fate == "stall" else getattr(ann, fate)()
    sim.run(2)
    if fate == "disconnect":
        ann.reconnect()
    sim.run(1.5)
    alive = [bob, cat] if fate in ("crash", "leave") else [ann, bob, cat]
    for peer in alive:
        assert (peer.room.state.score, prizes(peer)) == (11, [{"winner": 2}])
        assert peer.room.pose("ball")[0].x == pytest.approx(-2)
    assert_agree(alive)


def test_periods_and_deadlines_survive_a_change_of_referee():
    sim, ann, bob, cat = three()
    ann.room.call(shut, after=6)
    deadline = ann.room.now + 6
    sim.run(2)
    ann.crash()
    sim.run(2)
    bob.leave()
    sim.run_until(lambda: cat.room.state.phase is Phase.SHUT)
    assert 0 < cat.room.now - deadline < 0.35
    assert cat.room.state.ticks in (int(cat.room.now * 2), int(cat.room.now * 2) - 1)


@pytest.mark.parametrize("keep_state", [False, True])
def test_a_reset_starts_again_and_drops_what_was_in_flight(keep_state):
    sim, ann, bob, cat = three()
    bob.room.call(award)
    bob.room.call(shut, after=2)
    bob.key_down("ArrowRight")
    sim.run(1)
    bob.key_up("ArrowRight")
    cat._up.delay += 0.2
    for peer in (ann, bob):
        peer.room.reset(keep_state=keep_state)
    cat.room.grab("ball")
    cat.room.teleport("ball", (-9, 9))
    cat.room.spawn(prize)
    cat.room.call(add, 100)
    sim.run(3)
    for peer in (ann, bob, cat, sim.join("late")):
        assert (peer.room.round, peer.room.state.score) == (1, keep_state)
        assert (prizes(peer), peer.room.state.phase, peer.notices) == ([], Phase.OPEN, [])
        assert peer.room.pose("ball")[0].x == 0
        assert peer.room.players[2].body.position.x == pytest.approx(4)
    sim.run(1)
    assert_agree(sim.peers)


def test_a_game_may_take_refusals_itself():
    strict = game_of(lambda space: {})
    log = log_of(strict, "rejected")

    @strict.rule
    def never(room, sender):
        raise Refuse("No.")

    sim = Sim(strict)
    ann = sim.join("ann")
    ann.room.call(never)
    sim.run(0.5)
    assert (log, ann.notices) == ({1: [("rejected", "never", "No.")]}, [])


def test_a_rule_may_replace_the_state_and_a_misspelt_field_raises():
    picky = game_of(lambda space: {}, state=State)

    @picky.rule
    def roll(room, sender):
        room.state = State(score=random.randrange(10**9))

    @picky.rule
    def slip(room, sender):
        room.state.scroe = 1

    scores = set()
    for _ in range(2):
        sim = Sim(picky)
        ann = sim.join("ann")
        ann.room.call(roll)
        sim.run(0.5)
        scores.add(ann.room.state.score)
    assert len(scores - {0}) == 1
    with pytest.raises(UsageError, match="or a rule"):
        ann.room.state = State()
    ann.room.call(slip)
    with pytest.raises(UsageError, match="no field 'scroe'"):
        sim.run(0.5)
