"""What ordinary pymunk habits do to shared bodies: callbacks, static bodies, removal by hand."""

import pymunk
import pytest
from scenes import assert_agree, ball, box, game_of, with_walkers

from jostle.testing import Sim

STATIC = {"body_type": pymunk.Body.STATIC}


def on_landing(act):
    """A ball lands once, and its owner's tab then calls `act(room, chip)` inside the callback."""
    game = game_of(lambda s: {"ball": ball(s, (0, 3)), "coin": ball(s, (5, 5), **STATIC)})
    rooms = {}
    game.on_join(lambda room, player: rooms.setdefault(room.space, room))

    @game.prefab
    def chip(room, space):
        body = pymunk.Body()
        body.position = -3, 1
        shape = pymunk.Poly(body, [(0, 0), (1, 0), (1, 1)])
        shape.density, shape.friction = 2, 1
        space.add(body, shape)
        return body

    def begin(arbiter, space, data):
        room = rooms[space]
        if room.owns("ball") and room.bodies["ball"] in arbiter.bodies:
            act(room, chip)

    sim = Sim(game)
    peers = [sim.join("ann"), sim.join("bob")]
    for peer in peers:
        peer.room.space.on_collision(begin=begin)
    sim.run(4)
    assert_agree(peers)
    assert [len(p.room.space.bodies) for p in peers] == [len(p.room.bodies) for p in peers]
    return peers[1].room


def test_a_static_body_is_teleported_from_a_callback():
    room = on_landing(lambda room, _: room.teleport("coin", (-5, 5)))
    assert room.space.point_query_nearest((-5, 5), 0, pymunk.ShapeFilter())


def test_a_prefab_that_gets_its_mass_from_its_shape_is_spawned_from_a_callback():
    room = on_landing(lambda room, chip: room.set_data(room.spawn(chip), fresh=True))
    name = list(room.bodies)[-1]
    assert (room.bodies[name].mass, room.data(name)) == (1, {"fresh": True})


def test_spawning_and_despawning_in_one_callback_leaves_nothing():
    assert len(on_landing(lambda room, chip: room.despawn(room.spawn(chip))).bodies) == 2


@pytest.mark.parametrize("how", ["teleport", "position"])
def test_a_static_trapdoor_moves_everywhere_and_drops_its_sleeping_load(how):
    sim = Sim(game_of(lambda s: {"door": box(s, (0, 3), **STATIC), "crate": box(s, (0, 4))}))
    ann, bob = sim.join("ann"), sim.join("bob")
    bob.room.claim("crate")
    sim.run(3)
    if how == "teleport":
        ann.room.teleport("door", (4, 3))
    else:
        ann.room.bodies["door"].position = 4, 3
    sim.run(3)
    assert bob.room.pose("door")[0] == (4, 3)
    assert ann.room.pose("crate")[0].y == pytest.approx(0.5, abs=0.02)


def test_a_body_that_despawns_itself_as_it_hits_has_still_hit():
    game = game_of(lambda space: {"ball": ball(space, (0, 1), collision_type=1)})
    hits = []
    game.hit(1)(lambda room, sender, a, b: hits.append((a, b)))
    sim = Sim(game)
    room = sim.join().room
    room.space.on_collision(1, begin=lambda *_: room.despawn("ball"))
    sim.run(2)
    assert hits == [("ball", None)]


def test_a_prefab_that_needs_a_body_which_has_gone_keeps_nobody_out():
    game = game_of(lambda space: {"hook": ball(space, (0, 0.25))})

    @game.prefab
    def lamp(room, space):
        return ball(space, room.bodies["hook"].position + pymunk.Vec2d(2, 0))

    sim = Sim(game)
    ann = sim.join("ann")
    ann.room.spawn(lamp)
    ann.room.despawn("hook")
    sim.run(0.5)
    assert "needs 'hook'" in sim.join("bob").notices[0]


def test_an_owner_may_remove_a_shared_body_by_hand():
    sim = Sim(game_of(lambda space: {"ball": ball(space, (0, 3))}))
    room, other = sim.join().room, sim.join().room
    room.space.remove(room.bodies["ball"], *room.bodies["ball"].shapes)
    sim.run(0.5)
    assert (list(room.bodies), list(other.bodies)) == ([], [])


def test_control_may_use_what_it_spawns_while_it_runs_for_a_copy():
    game = game_of(lambda s: {"raft": box(s, (0, 0.5), (9, 1), 50)}, share={"ownership": "fixed"})
    with_walkers(game, [(-3, 1.5), (3, 1.5)])
    ran_in = set()

    @game.prefab
    def shot(room, space):
        return ball(space, (0, 9))

    def shoot(room, me, dt):
        if "Space" in me.pressed:
            room.bodies[room.spawn(shot)].velocity = 0, 5
            ran_in.add(room.me.name)

    game._hooks.control = shoot
    sim = Sim(game)
    ann, bob = sim.join("ann"), sim.join("bob")
    sim.run(1)
    bob.key_down("Space")
    sim.run(1)
    assert ran_in == {"ann", "bob"}
    assert sum(name.startswith("shot") for name in ann.room.bodies) == 1


def test_changes_to_different_keys_are_all_kept():
    game = game_of(lambda space: {"lamp": ball(space, (0, 0.25))})

    @game.rule
    def mark(room, sender, key):
        room.set_data("lamp", **{key: 1})
        room.set_properties(2, **{key: (1, 2)})

    sim = Sim(game)
    ann, bob = sim.join("ann"), sim.join("bob")
    ann.room.call(mark, "x")
    ann.room.call(mark, "y")
    ann.room.set_data("lamp", lit=True)
    sim.run(0.05)
    bob.room.claim("lamp")
    bob.room.set_data("lamp", by="bob")
    sim.run(1)
    for room in (ann.room, bob.room):
        assert room.data("lamp") == {"x": 1, "y": 1, "lit": True, "by": "bob"}
        assert room.players[2].properties == {"x": (1, 2), "y": (1, 2)}
