"""In a predicted room, a body stays on a support that some tab cannot see."""

import pytest
from scenes import box, floor, trace, walker

from jostle import Game
from jostle.testing import Sim
from jostle.visibility import Nobody, RuleSet

SECRET = RuleSet(Nobody())


def shelf():
    """A crate lies on a table, which only those on its whitelist see."""
    game = Game("Shelf", predict=True)

    @game.setup
    def level(room, space):
        floor(space)
        room.share("table", box(space, (0, 0.5), (6, 1), 50), visibility=SECRET)
        room.share("crate", box(space, (0, 1.5), friction=0.2))

    game.avatar(lambda room, space, player: walker(space, (8 + 2 * player.seat, 0.5)))
    game.control(lambda room, me, dt: me.body.apply_force_at_local_point(me.axis))
    return game


def lowest(sim, seconds):
    """The crate's least height on each screen, while a player makes the others rewind."""

    def look():
        last = sim.peers[-1]
        (last.key_up if sim._steps % 8 > 3 else last.key_down)("ArrowRight")
        return [peer.room.pose("crate")[0].y for peer in sim.peers]

    return [min(heights) for heights in zip(*trace(sim, seconds, look), strict=True)]


def seated():
    sim = Sim(shelf(), rtt=0.1)
    a, b = sim.join("sees"), sim.join("blind")
    assert ["table" in peer.room.bodies for peer in (a, b)] == [True, False]
    return sim, a, b


def test_a_crate_rests_and_slides_on_an_unseen_table_and_falls_when_that_goes():
    sim, a, b = seated()
    assert min(lowest(sim, 0.6)) > 1.4
    a.room.bodies["crate"].velocity = 1.5, 0
    sim.join("late")
    assert min(lowest(sim, 1.2)) > 1.4
    a.room.despawn("table")
    sim.run(1.2)
    for peer in sim.peers:
        assert peer.room.pose("crate")[0] == pytest.approx(a.room.pose("crate")[0], abs=0.011)
    assert b.room.pose("crate")[0].y < 0.55


def test_it_stays_up_as_the_table_comes_into_sight_and_goes_again():
    sim, a, b = seated()
    for listed in (True, False):
        a.room.whitelist("table", b.room.me.id, listed)
        assert min(lowest(sim, 1)) > 1.4
        assert ("table" in b.room.bodies) == listed
        assert len(b.room.space.constraints) == (not listed)


def test_a_blind_owner_holds_it_still():
    sim, a, _ = seated()
    sim.run(0.5)
    a.hide()
    sim.join("late")
    assert min(lowest(sim, 1.2)) > 1.4
    assert not a.room.owns("crate")


def test_a_blind_player_pushes_it_along_the_table_and_does_not_take_it():
    sim, a, b = seated()
    sim.run(0.5)
    b.room.teleport(b.room.me.avatar, (1.1, 2.1), velocity=(-3, 0))
    assert min(lowest(sim, 1.5)) > 1.4
    assert a.room.owns("crate")
    assert a.room.pose("crate")[0].x < -0.3


def test_a_plank_with_one_end_on_an_unseen_table_comes_to_lie_where_its_owner_has_it():
    game = Game("Trestle", predict=True)

    @game.setup
    def level(room, space):
        floor(space)
        room.share("table", box(space, (-1, 0.5), mass=50), visibility=SECRET)
        room.share("plank", box(space, (-8, 0.1), (3, 0.2)), "fixed")

    game.avatar(lambda room, space, player: box(space, (8 - 6.2 * player.seat, 0.5), mass=50))
    sim = Sim(game, rtt=0.25)
    sees, blind = sim.join("sees"), sim.join("blind")
    sees.room.teleport("plank", (0, 1.1))  # Its other end is on the blind player.
    sim.run(5)
    places = trace(sim, 1, lambda: blind.room.pose("plank")[0])
    assert max(sees.room.pose("plank")[0].get_distance(each) for each in places) < 0.02
