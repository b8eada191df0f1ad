"""Joints between two owners: who gets the bodies, and what else crosses the joint."""

from itertools import product

import pymunk
import pytest
from scenes import OneMachine, assert_agree, ball, box, game_of, trace
from sync.contests.test_pulling_together import skaters
from twins import LEFT, RIGHT, rope

from jostle.testing import Sim


def pair(game):
    sim = Sim(game, rtt=0.25)
    peers = [sim.join("ann"), sim.join("bob")]
    sim.run(0.5)
    return sim, peers


def tie_players(sim, length=2.0):
    room = sim.peers[0].room
    room.add_joint(rope(*(player.body for player in room.players.values()), length))
    sim.run(0.75)


def middle(peers):
    return sum(peer.room.me.body.position.x for peer in peers) / 2


@pytest.mark.parametrize("forces", [(60, 0), (0, 60), (60, 30)])
def test_a_rope_that_each_tab_adds_for_itself_carries_force(forces):
    game = skaters(forces)

    @game.update
    def tie(room, dt):
        bodies = [player.body for player in room.players.values() if player.body]
        if len(bodies) == 2 and not room.space.constraints:
            room.space.add(rope(*bodies))

    (sim, peers), plain = pair(game), OneMachine(game, 2)
    plain.space.add(rope(*(player.body for player in plain.players)))
    for world, players in ((sim, peers), (plain, plain.players)):
        players[0].key_down(LEFT)
        players[1].key_down(RIGHT)
        world.run(4)
    alone = sum(player.body.position.x for player in plain.players) / 2 - 1
    assert middle(peers) - 1 == pytest.approx(alone, rel=0.1)


def test_a_rope_between_two_players_with_different_delays_is_drawn_closed_for_a_third():
    sim, (ann, bob) = pair(skaters([90, 0]))
    tie_players(sim)
    ann.set_rtt(0.02)
    bob.set_rtt(0.4)
    cat = sim.join("cat", spectate=True)
    sim.run(1)
    ann.key_down(LEFT)

    def length():
        ends = [cat.room.pose(peer.room.me.avatar)[0] for peer in (ann, bob)]
        return ends[0].get_distance(ends[1])

    assert 1.9 < max(trace(sim, 2, length)) < 2.1


def test_a_joint_claims_a_loose_body_and_keeps_it_from_a_touch():
    game = skaters([20, 20], lambda space: {"crate": box(space, (2, 0))}, (0, 4))
    sim, (ann, bob) = pair(game)
    ann.room.add_joint(rope(ann.room.players[bob.room.me.id].body, ann.room.bodies["crate"], 3))
    sim.run_until(lambda: ann.room.owner("crate") == bob.room.me.id, 2)
    sim.run(0.6)
    ann.key_down(RIGHT)
    assert set(trace(sim, 1.6, lambda: ann.room.owner("crate"))) == {bob.room.me.id}
    assert bob.room.bodies["crate"].position.x > 2.3


def test_two_loose_bodies_that_are_joined_get_one_owner_and_keep_it():
    game = game_of(lambda space: {name: box(space, (x, 0.5)) for name, x in (("a", 0), ("b", 2))})
    sim, (ann, bob) = pair(game)
    bob.room.claim("b")
    sim.run(1)
    bob.room.add_joint(pymunk.PinJoint(bob.room.bodies["a"], bob.room.bodies["b"]))
    sim.run(1)
    assert len(set(trace(sim, 2, lambda: ann.room.owner("b")))) == 1
    assert ann.room.owner("a") == ann.room.owner("b")


@pytest.mark.parametrize("seat", [0, 1])
@pytest.mark.parametrize("how", ["impulse", "push"])
def test_a_blast_on_one_end_drags_the_other_once(seat, how):
    sim, peers = pair(skaters([0, 0]))
    tie_players(sim)
    room, impulse = peers[seat].room, 100 if seat else -100
    if how == "push":
        room.push(room.me.avatar, (impulse, 0))
    else:
        room.me.body.apply_impulse_at_local_point((impulse, 0))
    sim.run(4)
    # 10 kg at 10 m/s, slowed to a tenth in each second, go 10 / ln(10) m.
    assert middle(peers) - 1 == pytest.approx(impulse / 100 * 4.4, rel=0.1)


@pytest.mark.parametrize("thrusts", [(-60, 0), (0, 60), (-30, 60)])
def test_two_fixed_ships_tow_each_other_with_no_avatars(thrusts):
    game, on = game_of(lambda space: setattr(space, "damping", 0.1) or {}, ground=False), []
    ship = game.prefab(lambda room, space, x: ball(space, (x, 0), 0.4, mass=5))

    @game.control
    def thrust(room, me, dt):
        if on and thrusts[me.seat]:
            room.bodies[names[me.seat]].apply_force_at_local_point((thrusts[me.seat], 0))

    sim, peers = pair(game)
    names = [peer.room.spawn(ship, x=2 * n, ownership="fixed") for n, peer in enumerate(peers)]
    sim.run(0.5)
    peers[0].room.add_joint(rope(*(peers[0].room.bodies[name] for name in names)))
    sim.run(0.75)
    on.append(True)
    sim.run(3)
    on.clear()
    sim.run(4)
    gone = sum(peers[0].room.pose(name)[0].x for name in names) / 2 - 1
    assert gone == pytest.approx(sum(thrusts) * 3 / 10 / 2.26, rel=0.15)
    assert_agree(peers, 0.02)


def test_two_who_each_teleport_do_not_yank_each_other():
    sim, peers = pair(skaters([0, 0]))
    tie_players(sim)
    for seat, peer in enumerate(peers):
        peer.room.teleport(peer.room.me.avatar, (8 + seat, 5))
    assert max(trace(sim, 2, lambda: max(p.room.me.body.velocity.length for p in peers))) < 0.1
    assert_agree(peers)


def test_a_pair_on_a_taut_rope_sleeps_and_costs_no_more_bytes_than_one_without():
    spent = []
    for tied in (False, True):
        sim, peers = pair(skaters([60, 60]))
        if tied:
            tie_players(sim)
        peers[0].key_down(LEFT)
        sim.run(0.5)
        peers[0].key_up(LEFT)
        sim.run(6)
        before = peers[1].bytes_sent
        sim.run(2)
        spent.append(peers[1].bytes_sent - before)
        assert all(body.is_sleeping for peer in peers for body in peer.room.bodies.values())
        assert_agree(peers)
    assert spent[1] <= spent[0] * 1.1


def cradle(space):
    space.gravity, space.iterations = (0, -9.81), 20
    bobs = [ball(space, (n * 0.5, 0), 0.25, elasticity=0.9999999) for n in range(5)]
    for bob in bobs:
        space.add(pymunk.PinJoint(space.static_body, bob, (bob.position.x, 2), (0, 0)))
    return {f"bob{n}": bob for n, bob in enumerate(bobs)}


def test_newtons_cradle_swings_alike_whoever_sets_it_off():
    game = game_of(cradle, ground=False, substeps=4)
    (sim, (_, bob)), plain = pair(game), OneMachine(game)
    sim.run(1)
    bob.room.claim("bob0")
    sim.run(1)
    swings = []
    for bodies in (bob.room.bodies, plain.bodies):
        bodies["bob0"].velocity = -2, 0
        xs = []
        for _ in range(240):
            if bodies is plain.bodies:
                for _ in range(4):
                    plain.space.step(1 / 240)
            else:
                sim.step()
            xs.append([bodies[f"bob{n}"].position.x - n * 0.5 for n in range(5)])
        swings.append([max(map(abs, column)) for column in zip(*xs, strict=True)])
    assert swings[1][4] > 0.7
    assert swings[0] == pytest.approx(swings[1], abs=0.05)


def web(space):
    """As stiff as the one among pymunk's examples, and in pixels too."""
    space.gravity, space.damping = (0, -900), 0.2
    own, knots = pymunk.ShapeFilter(group=1), {}
    for ring, spoke in product(range(1, 4), range(10)):
        at = pymunk.Vec2d(60 * ring, 0).rotated_degrees(36 * spoke)
        knots[ring, spoke] = ball(space, at, 10, filter=own)
    for (ring, spoke), knot in knots.items():
        for other in filter(None, map(knots.get, [(ring, (spoke + 1) % 10), (ring + 1, spoke)])):
            length = knot.position.get_distance(other.position) * 0.9
            space.add(pymunk.DampedSpring(knot, other, (0, 0), (0, 0), length, 5000, 100))
        if ring == 3 and spoke % 2:
            nail = pymunk.Body(body_type=pymunk.Body.STATIC)
            nail.position = knot.position
            space.add(pymunk.DampedSpring(nail, knot, (0, 0), (0, 0), 0, 20000, 100))
    return {f"knot{ring}.{spoke}": knot for (ring, spoke), knot in knots.items()}


def test_a_spider_web_is_pulled_by_one_player_after_another_and_springs_back():
    game = game_of(web, ground=False, size=(600, 600), substeps=5)
    game.control(lambda room, me, dt: room.drag(50000))
    (sim, peers), plain = pair(game), OneMachine(game)
    for _ in range(1500):
        plain.space.step(1 / 300)

    def furthest():
        return max(
            peer.room.pose(name)[0].get_distance(knot.position)
            for peer in peers
            for name, knot in plain.bodies.items()
        )

    for peer in peers[::-1]:
        start = peer.room.pose("knot1.0")[0]
        peer.point(start, down=True)
        sim.step()
        peer.point((start.x, start.y + 40), down=True)
        assert 15 < max(trace(sim, 1, furthest)) < 60
        peer.point(start)
        assert max(trace(sim, 0.7, furthest)) < 60
    sim.run_until(lambda: max(trace(sim, 0.5, furthest)) < 1)
