"""What only the netcode would make collide passes through instead."""

import pytest
from pymunk import Segment
from scenes import assert_agree, ball, box, game_of, trace, with_walkers

from jostle.testing import Sim
from jostle_examples import rally


@pytest.mark.parametrize(("rtt", "apart"), [(0.1, 0.6), (0.25, 0.6), (0.25, -1.0)])
def test_two_cars_that_each_took_one_spot_first_come_apart_quietly(rtt, apart):
    sim = Sim(rally.game, rtt=rtt)
    peers = [sim.join("ann"), sim.join("bob")]
    sim.run(1)
    cars = [peer.room.me.body for peer in peers]
    height = cars[0].position.y
    for peer, x in zip(peers, (-8, -8 + apart), strict=True):
        peer.room.teleport(peer.room.me.avatar, (x, height))
    highest = max(trace(sim, 5, lambda: max(car.position.y for car in cars)))
    assert highest < height + 0.3
    assert 2.2 < abs(cars[0].position.x - cars[1].position.x) < 3.5
    assert_agree(peers, 0.02)


@pytest.mark.parametrize("rtt", [0.1, 0.25])
@pytest.mark.parametrize("side", [-1, 1])
def test_of_two_who_each_took_a_corner_the_earlier_joiner_keeps_it(rtt, side):
    def wall(space):
        space.add(Segment(space.static_body, (7 * side, 0), (7 * side, 50), 1))
        return {}

    game = game_of(wall)
    game.avatar(lambda room, space, player: ball(space, (-3 * player.seat * side, 0.5), 0.5))

    @game.control
    def walk(room, me, dt):
        me.body.velocity = 6 * me.axis.x, me.body.velocity.y

    sim = Sim(game, rtt=rtt)
    peers = [sim.join("ann"), sim.join("bob")]
    sim.run(1)
    bodies = [peer.room.me.body for peer in peers]
    for peer in peers:
        peer.room.teleport(peer.room.me.avatar, (5.5 * side, 0.5))
        peer.stick((side, 0))
    assert max(trace(sim, 4, lambda: max(body.position.y for body in bodies))) < 1.6
    first, later = (body.position.x * side for body in bodies)
    assert first - later == pytest.approx(1, abs=0.1)
    # A velocity that is set at every step takes a body into a wall, and every screen shows that.
    assert_agree(peers, 0.1)


def test_a_flat_avatar_stays_on_top_of_another():
    game = game_of(lambda space: {})
    game.avatar(lambda room, space, player: box(space, (0, 0.25 + player.seat), (2, 0.5)))
    sim = Sim(game, rtt=0.1)
    _, bob = sim.join("ann"), sim.join("bob")
    sim.run(3)
    assert bob.room.me.body.position == pytest.approx((0, 0.75), abs=0.05)


def test_a_replay_that_ended_up_behind_a_player_goes_back_without_ramming_them():
    game = with_walkers(game_of(lambda space: {}), [(0, 0.5), (1.2, 0.5)], force=80, friction=0.5)
    sim = Sim(game, rtt=0.25)
    ann, bob = sim.join("ann"), sim.join("bob")
    bob.key_down("ArrowLeft")
    copy, me = ann.room.bodies[bob.room.me.avatar], ann.room.me.body
    sim.run_until(lambda: me.velocity.x < -0.1)
    # From now on bob passes ann in his own tab, and is stuck against her in hers.
    for shape in bob.room.bodies[ann.room.me.avatar].shapes:
        shape.sensor = True
    ann.key_down("ArrowRight")
    sim.run_until(lambda: bob.room.me.body.position.x < me.position.x - 2)
    bob.key_up("ArrowLeft")
    ann.key_up("ArrowRight")
    path = trace(sim, 3, lambda: me.position.x)
    assert copy.position.x == pytest.approx(bob.room.me.body.position.x, abs=0.02)
    assert min(path) > path[0] - 0.5
