"""The caves can be crossed, and their slimes and gems are the same for everyone."""

from dataclasses import replace

import pytest
from scenes import trace

from jostle.testing import Sim
from jostle_examples import caves


def named(peer, kind):
    return [name for name in peer.room.bodies if name.startswith(kind)]


@pytest.fixture
def two():
    sim = Sim(caves.game)
    return sim, sim.join("ann"), sim.join("bob")


def test_slimes_keep_to_their_ledges_when_the_first_player_leaves(two):
    sim, ann, bob = two
    slimes = [bob.room.bodies[name] for name in named(bob, "slime")]
    slimes = [slime for slime in slimes if 30 < slime.position.x < 55]
    assert len(slimes) == 2
    bob.room.teleport(bob.room.me.avatar, (46.5, 11.5))
    sim.run(2)
    ann.leave()
    for path in zip(*trace(sim, 14, lambda: [slime.position for slime in slimes]), strict=True):
        xs, ys = zip(*path, strict=True)
        assert max(ys) - min(ys) < 0.1
        assert 4 < max(xs) - min(xs) < 13


@pytest.mark.parametrize(("offset", "squashed"), [((0, 1.2), True), ((0.9, 0), False)])
def test_a_slime_is_squashed_from_above_and_bites_from_the_side(two, offset, squashed):
    sim, ann, bob = two
    name = min(named(bob, "slime"), key=lambda name: bob.room.bodies[name].position.x)
    bob.room.teleport(bob.room.me.avatar, bob.room.bodies[name].position + offset)
    sim.run(0.8)
    assert [name not in peer.room.bodies for peer in (ann, bob)] == [squashed] * 2
    assert (ann.room.players[bob.room.me.id].body.position.x < 6) != squashed


def test_the_second_player_runs_and_jumps_to_the_door(two):
    sim, ann, bob = two
    room, body = bob.room, bob.room.me.body

    def found():
        near = [room.bodies[name].position - body.position for name in named(bob, "slime")]
        slime = any(0 < x < 3 and abs(y) < 1 for x, y in near)
        floor = room.space.point_query_nearest(body.position + (0.3, -1.6), 0, caves.ROCK)  # noqa: RUF005
        stuck = (not floor or body.velocity.x < 1) and body.position.x < 50
        (bob.key_down if slime or stuck else bob.key_up)("Space")
        (bob.key_up if body.position.x > 60 else bob.key_down)("ArrowRight")
        return ann.room.state.finder

    sim.run_until(found, 60)
    late = sim.join("cat")
    assert late.room.state == replace(ann.room.state, finder="bob")
    assert len(named(late, "gem")) == caves.GEMS - late.room.state.gems
    assert "bob found the way out!" in late.draw().texts
