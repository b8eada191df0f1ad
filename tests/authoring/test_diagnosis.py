"""Physics that goes wrong is named, with its fix, and physics that is right is left alone."""

from math import nan

import pymunk
import pytest
from scenes import assert_agree, ball, box, game_of

from jostle import UsageError
from jostle.testing import Sim


def range_with_a_wall(space):
    space.add(pymunk.Segment(space.static_body, (3.1, -1), (3.1, 1), 0.01))
    return {"bullet": ball(space, (0, 0), 0.05)}


def fire(**settings):
    sim = Sim(game_of(range_with_a_wall, False, **settings))
    ann, bob = sim.join("ann"), sim.join("bob")
    ann.room.bodies["bullet"].velocity = 24, 0
    sim.run(0.5)
    return ann.room.bodies["bullet"].position.x, ann.notices, bob.notices


def test_a_body_that_passes_through_a_wall_is_named_with_the_substeps_that_stop_it():
    x, (notice,), watchers = fire()
    assert (x > 3.1, watchers) == (True, [])
    assert "'bullet' moved further than its own width" in notice
    x, notices, _ = fire(substeps=int(notice.split("substeps=")[1].split(")")[0]))
    assert (x < 3.1, notices) == (True, [])


def test_a_teleport_through_a_wall_is_not_reported():
    sim = Sim(game_of(range_with_a_wall, False))
    ann = sim.join("ann")
    ann.room.teleport("bullet", (5, 0), velocity=(24, 0))
    sim.run(0.5)
    assert ann.notices == []


def test_a_spring_that_is_too_stiff_is_said_to_explode():
    def build(space):
        bob = ball(space, (0, 1), mass=0.01)
        space.add(pymunk.DampedSpring(space.static_body, bob, (0, 0), (0, 0), 0.5, 500, 0))
        return {"bob": bob}

    sim = Sim(game_of(build, False))
    ann = sim.join("ann")
    sim.run(0.5)
    assert any("'bob' has exploded" in each and "substeps" in each for each in ann.notices)


def test_nan_is_named_whether_or_not_the_body_is_shared():
    sim = Sim(game_of(lambda space: {"crate": box(space, (0, 5))}, False))
    ann = sim.join("ann")
    local = pymunk.Body(1, 1)
    ann.room.space.add(local)
    local.velocity = nan, 0
    sim.step()
    assert ann.notices[0].startswith("A body has turned NaN")
    ann.room.bodies["crate"].velocity = nan, 0
    with pytest.raises(UsageError, match="'crate' has a position or velocity that is not"):
        sim.run(0.1)


def add_wall(peer):
    space = peer.room.space
    space.add(pymunk.Segment(space.static_body, (1, 0), (1, 2), 0.1))


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (add_wall, r"whether there is the Segment at \(1, 1\)"),
        (lambda peer: setattr(peer.room.space, "gravity", (0, 1)), "the gravity of the space"),
        (lambda peer: peer.room.space.remove(*peer.room.space.shapes), "whether there is the"),
    ],
)
def test_scenery_that_changes_in_one_tab_fails_the_test_and_is_named(change, named):
    sim = Sim(game_of(lambda space: {}))
    ann, _ = sim.join("ann"), sim.join("bob")
    change(ann)
    with pytest.raises(UsageError, match=f"This tab and bob's differ on {named}"):
        sim.run(7)


def test_scenery_that_changes_in_every_tab_is_not():
    sim = Sim(game_of(lambda space: {}))
    for name in ("ann", "bob"):
        add_wall(sim.join(name))
        sim.run(5)
    assert [peer.notices for peer in sim.peers] == [[], []]


def test_a_body_that_turns_nan_is_put_back_and_its_owner_plays_on():
    sim = Sim(game_of(lambda space: {"crate": box(space, (3, 0.5))}))
    ann, bob = sim.join("ann"), sim.join("bob")
    ann.room.bodies["crate"].velocity = nan, 0
    with pytest.raises(UsageError, match="not a finite number"):
        sim.run(0.1)
    ann.room.bodies["crate"].velocity = 2, 0
    sim.run(2)
    assert bob.room.pose("crate")[0].x > 3.1
    assert_agree([ann, bob])
