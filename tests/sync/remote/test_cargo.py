"""Whatever rides on or pushes a moving body is drawn with it, whoever owns each."""

import pytest
from scenes import assert_agree, ball, box, floor, game_of, trace, walker, with_walkers

from jostle import Game
from jostle.testing import Sim

RTTS = pytest.mark.parametrize("rtt", [0.1, 0.25])


def flatbed(rtt, passenger, crates=0):
    """Ann drives, Bob has the load, and Cat watches."""
    game = Game("Truck")

    @game.setup
    def level(room, space):
        floor(space, friction=0)
        room.share("truck", box(space, (0, 0.25), (6, 0.5), 200, 1), ownership="takeover")
        for n in range(crates):
            crate = box(space, (2, 0.8 + n * 0.6), (1, 0.6), 10, 1)
            room.share(f"crate{n}", crate, ownership="takeover")

    @game.avatar
    def person(room, space, player):
        aboard = passenger and player.seat == 1
        return walker(space, (0, 1) if aboard else (-20 - player.seat, 0.5), mass=20, friction=1)

    sim = Sim(game, rtt=rtt)
    ann, bob, _ = (sim.join(name) for name in ("ann", "bob", "cat"))
    return sim, ann, bob


def drive(sim, ann, names, meanwhile=lambda step: None):
    """To 6 m/s and back to rest. Returns how far any screen has a load from its first place."""

    def places():
        return [p.room.pose(n)[0].x - p.room.pose("truck")[0].x for p in sim.peers for n in names]

    first, slip, truck = places(), 0, ann.room.bodies["truck"]
    for step in range(420):
        truck.apply_force_at_local_point((440 * (step < 180) - 440 * (step >= 240), 0))
        meanwhile(step)
        sim.step()
        slip = max(slip, *[abs(a - b) for a, b in zip(first, places(), strict=True)])
    assert truck.position.x == pytest.approx(24, rel=0.1)
    return slip


@RTTS
def test_a_passenger_stays_in_place_on_a_truck_on_every_screen(rtt):
    sim, ann, bob = flatbed(rtt, passenger=True)
    sim.run(1.5)
    assert drive(sim, ann, [bob.room.me.avatar]) < 0.3


def test_a_watcher_sees_a_passenger_who_jumps_stay_over_their_place():
    sim, ann, bob = flatbed(0.25, passenger=True)
    cat, name, seen = sim.peers[2].room, bob.room.me.avatar, []
    sim.run(1.5)

    def jump(step):
        seen.append(cat.pose(name)[0] - cat.pose("truck")[0])
        if step == 205:
            bob.room.me.body.velocity += (0, 2.5)

    drive(sim, ann, [name], jump)
    assert max(place.y for place in seen) > 1
    assert max(abs(place.x) for place in seen) < 0.4


def test_so_does_a_stack_of_crates_that_has_another_owner():
    sim, ann, bob = flatbed(0.1, passenger=False, crates=2)
    # A grab takes a body out of a pile of which someone holds another piece.
    ann.room.grab("truck")
    sim.run(0.5)
    bob.room.grab("crate0")
    sim.run(1.5)
    assert [bob.room.owns(name) for name in ("truck", "crate0", "crate1")] == [False, True, True]
    places = []

    def midway(step):
        for pose in [peer.room.pose for peer in sim.peers] if step == 200 else ():
            places.extend(pose(name)[0].x - pose("truck")[0].x for name in ("crate0", "crate1"))

    assert drive(sim, ann, ["crate0", "crate1"], midway) < 0.3
    assert places == pytest.approx([2] * 6, abs=0.15)
    ann.room.bodies["truck"].velocity = 0, 0
    for peer in sim.peers:
        peer.room.space.damping = 0.01
    sim.run(4)
    assert_agree(sim.peers, 0.01)


def test_a_watcher_sees_a_pusher_keep_their_hands_on_the_crate():
    game = game_of(
        lambda space: {"crate": box(space, (0, 0.5), mass=4)}, share={"ownership": "fixed"}
    )
    sim = Sim(with_walkers(game, [(-9, 0.5), (-0.8, 0.5), (-7, 0.5)]), rtt=0.25)
    _, bob, cat = (sim.join(name) for name in ("ann", "bob", "cat"))
    sim.run(1)
    bob.key_down("ArrowRight")
    pose, name = cat.room.pose, bob.room.me.avatar
    gaps = trace(sim, 3, lambda: pose("crate")[0].x - pose(name)[0].x - 0.75)
    assert cat.room.bodies["crate"].velocity.x > 3
    assert max(map(abs, gaps[100:])) < 0.15
    bob.key_up("ArrowRight")
    sim.run(6)
    assert_agree(sim.peers, 0.01)


def test_a_player_is_not_drawn_along_with_a_ball_that_only_strikes_them():
    def build(space):
        return {"ball": ball(space, (-8, 0), 0.1, 0.01, elasticity=1)}

    game = game_of(build, ground=False, share={"ownership": "fixed"})
    sim = Sim(with_walkers(game, [(0, 9), (0, 0), (0, -9)], mass=80, elasticity=1), rtt=0.25)
    ann, bob, cat = (sim.join(name) for name in ("ann", "bob", "cat"))
    ann.room.bodies["ball"].velocity = 15, 0
    path = trace(sim, 1.5, lambda: cat.room.pose(bob.room.me.avatar)[0].x)
    assert cat.room.bodies["ball"].velocity.x < -10
    assert max(map(abs, path)) < 0.1
