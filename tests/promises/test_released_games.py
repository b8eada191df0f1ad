"""The released examples and templates, unchanged, still play."""

from pathlib import Path

import pytest
from scenes import assert_agree

from jostle._drawing.stage import Stage
from jostle._loading import load_game
from jostle.testing import Sim

FROZEN_GAMES = Path(__file__).parents[1] / "fixtures/release-1"


def hold(sim, peer, key, until, timeout=10):
    peer.key_down(key)
    sim.run_until(until, timeout)
    peer.key_up(key)


def x_of(peer, name):
    return peer.room.pose(name)[0].x


def dice(sim, ann, bob):
    while not bob.room.state.pot:
        thrower, counted = (ann, bob)[ann.room.state.turn - 1], ann.room.state.scored
        hold(sim, thrower, "Space", lambda counted=counted: bob.room.state.scored > counted)
        sim.run(0.5)
    turn, pot = bob.room.state.turn, bob.room.state.pot
    assert pot == sum(ann.room.rolls[-1].values)
    hold(sim, (ann, bob)[turn - 1], "KeyB", lambda: bob.room.state.scores)
    assert bob.room.state.scores == {turn: pot}


def fireworks(sim, ann, bob):
    def rockets():
        return [name for name in ann.room.bodies if name.startswith("rocket")]

    hold(sim, bob, "ArrowLeft", rockets)
    hold(sim, bob, "ArrowRight", lambda: x_of(ann, rockets()[0]) > 3)
    (name,) = rockets()
    assert ann.room.parent(name) == bob.room.me.avatar
    hold(sim, bob, "Space", lambda: "burst" in ann.room.data(name))
    assert ann.room.pose(name)[0].y > 1.5
    sim.run_until(lambda: not rockets())


def fog(sim, ann, bob):
    hold(sim, bob, "ArrowUp", lambda: bob.room.me.body.position.y > 1)
    sim.run_until(lambda: bob.room.state.gem)
    gem, clue = bob.room.state.gem, bob.room.state.clue
    assert ann.room.players[bob.room.me.id].body is None
    east, north = (1 if way in clue else -1 for way in ("east", "north"))
    for x, y in ((x, y) for x in range(12, 33, 5) for y in range(12, 33, 5)):
        if gem not in bob.room.bodies:
            bob.room.teleport(bob.room.me.avatar, (east * x, north * y), velocity=(0, 0))
            sim.run(0.4)
    assert gem not in ann.room.bodies
    bob.room.teleport(bob.room.me.avatar, bob.room.pose(gem)[0], velocity=(0, 0))
    sim.run_until(lambda: ann.room.state.found == {"red": 0, "blue": 1})


def hockey(sim, ann, bob):
    hold(sim, bob, "ArrowUp", lambda: bob.room.me.body.position.y > 3)
    hold(sim, ann, "ArrowRight", lambda: bob.room.state.score == [1, 0])
    sim.run_until(lambda: x_of(ann, "puck") == x_of(bob, "puck") == 3)


def lift(sim, ann, bob):
    hold(sim, ann, "ArrowRight", lambda: ann.room.me.body.position.x > -1.5)
    sim.run(1)
    bob.room.platforms["lift"].go_to(2)
    sim.run_until(lambda: ann.room.platforms["lift"].stop == 2)
    hold(sim, ann, "ArrowRight", lambda: bob.room.state.delivered == 1)


def playground(sim, ann, bob):
    start = bob.room.pose("crate9")[0]
    bob.point(start, down=True)
    sim.step()
    bob.point(start + (-4, 2), down=True)  # noqa: RUF005
    sim.run_until(lambda: x_of(ann, "crate9") < start.x - 3.5)
    assert ann.room.owner("crate9") == bob.room.me.id
    bob.point(start, down=False)
    hold(sim, ann, "Space", lambda: bob.room.pose(ann.room.me.avatar)[0].y > -3.3)


def seesaw(sim, ann, bob):
    ann.key_down("ArrowRight")
    sim.run(2)
    assert x_of(bob, "crate") < 4
    hold(sim, bob, "ArrowRight", lambda: min(x_of(ann, "crate"), x_of(bob, "crate")) > 6)
    ann.key_up("ArrowRight")


def football(sim, ann, bob):
    hold(sim, bob, "ArrowUp", lambda: bob.room.me.body.position.y > 3)
    hold(sim, ann, "ArrowRight", lambda: bob.room.state.left)
    assert (bob.room.state.left, bob.room.state.right, bob.room.round) == (1, 0, 1)


def platformer(sim, ann, bob):
    hold(sim, bob, "ArrowRight", lambda: x_of(ann, "crate0") > 1)
    assert ann.room.owner("crate0") == bob.room.me.id


def sandbox(sim, ann, bob):
    before = set(ann.room.bodies)
    hold(sim, bob, "Space", lambda: set(ann.room.bodies) - before)
    (ball,) = set(ann.room.bodies) - before
    sim.run_until(lambda: ann.room.pose(ball)[0].y < -2)
    bob.room.despawn(ball)


PLAYS = {
    **{
        FROZEN_GAMES / f"examples/{play.__name__}.py": play
        for play in (dice, fireworks, fog, hockey, lift, playground, seesaw)
    },
    **{
        FROZEN_GAMES / f"templates/{play.__name__}/game.py": play
        for play in (football, platformer, sandbox)
    },
}


def test_every_frozen_game_is_played():
    assert set(FROZEN_GAMES.rglob("*.py")) == set(PLAYS)


@pytest.mark.parametrize("path", PLAYS, ids=lambda path: PLAYS[path].__name__)
def test_a_released_game_plays(path):
    sim = Sim(load_game(path))
    ann, bob = sim.join("ann"), sim.join("bob")
    sim.run(1)
    PLAYS[path](sim, ann, bob)
    sim.run(4)

    assert ann.room.state == bob.room.state
    assert ann.notices == bob.notices == []
    if PLAYS[path] is not fog:  # where each sees a different part of the field
        assert_agree([ann, bob], 0.1)
    stage = Stage(bob._client)
    stage.camera.resize(900, 600)
    assert stage.render(bob._time)
