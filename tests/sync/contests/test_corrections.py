"""No correction of a replayed avatar puts it into scenery, and every contest ends."""

from random import Random

import pymunk
import pytest
from examples.test_random_play import APART, ARROWS, play
from scenes import assert_agree, ball, box, game_of, trace, walker, with_walkers
from screens import Screens
from sync.test_chaos import brawl

from jostle.testing import Sim
from jostle_examples import climbers, lift, playground, rally

KEYS = ["ArrowLeft", "ArrowRight", "Space"]


@pytest.mark.parametrize("seed", [4, 9])
def test_nobody_is_drawn_in_the_floor_of_the_lift_example(seed):
    random, sim = Random(seed), Sim(lift.game, rtt=0.25, seed=seed)
    peers = [sim.join(name) for name in "abc"]
    for _ in range(8 * 60):
        if random.random() < 0.2:
            peer = random.choice(peers)
            random.choice([peer.key_down, peer.key_up])(random.choice(KEYS))
        sim.step()
        lowest = min(p.room.pose(q.avatar)[0].y for p in peers for q in p.room.players.values())
        assert lowest > lift.FLOORS[0] + 0.62 - 0.4


@pytest.mark.slow
@pytest.mark.thorough
def test_a_long_brawl_leaves_no_replay_sinking():
    brawl(2, 15, 0.25)


def test_a_replay_stays_out_of_the_floor_when_its_player_sees_it_lower_on_a_body():
    game = game_of(lambda s: {"post": box(s, (0, 2), (1, 4), 50)}, share={"ownership": "fixed"})
    sim = Sim(with_walkers(game, [(-9, 0.5), (-1, 0.5)]), rtt=0.25)
    ann, bob = sim.join("ann"), sim.join("bob")
    bob.key_down("ArrowRight")
    sim.run(1.5)
    # The post drops for ann, and bob goes on reporting his place on it as it was.
    bob._down.delay = 1
    post = ann.room.bodies["post"]
    for shape in post.shapes:
        shape.unsafe_set_vertices([(-0.5, -1.3), (0.5, -1.3), (0.5, 2), (-0.5, 2)])
    post.activate()
    copy = ann.room.bodies[bob.room.me.avatar]
    assert min(trace(sim, 1, lambda: copy.position.y)) > 0.45
    assert post.position.y == pytest.approx(1.3, abs=0.05)


@pytest.mark.slow
@pytest.mark.parametrize(("game", "seed"), [(rally.game, 33), (climbers.game, 385)])
def test_a_replay_that_stops_short_of_its_owners_place_is_painted_there(game, seed):
    # Cars end nose to tail, and climbers on a taut rope, so a tab's physics cannot close the gap.
    assert play(game, seed)["apart"].value < APART


def test_a_replay_does_not_guess_a_respawn():
    game = game_of(lambda s: {"post": box(s, (0, 2), (1, 4), 50)}, share={"ownership": "fixed"})
    game.avatar(lambda room, space, player: walker(space, (-9 + 8 * player.seat, 0.5)))

    @game.control
    def walk(room, me, dt):
        me.body.apply_force_at_local_point((45 * me.axis.x, 0))
        if "KeyR" in me.keys and me is not room.me:  # as with a spike that only one tab touches
            me.body.position = -6, 0.5

    sim = Sim(game, rtt=0.25)
    ann, bob = sim.join("ann"), sim.join("bob")
    bob.key_down("ArrowRight")
    sim.run(1.5)
    bob.key_down("KeyR")
    name = bob.room.me.avatar
    assert min(trace(sim, 1, lambda: ann.room.pose(name)[0].x)) > -1.1


def test_a_correction_that_is_squeezed_between_walls_ends_before_it_sinks_into_one():
    def funnel(space):
        for side in (-1, 1):
            corners = [(-6, 0.6 * side), (0, 0.05 * side), (0, 40 * side), (-6, 40 * side)]
            space.add(pymunk.Poly(space.static_body, corners))
        return {"ball": ball(space, (-5.5, 0), 0.5)}

    sim = Sim(game_of(funnel, ground=False))
    room = sim.join("ann").room
    scene, screens = room._world.scene, Screens(sim)
    scene.move(scene.registry.by_name["ball"], (0, 1, 0, 0, 0, 0))
    trace(sim, 1, screens.look)
    assert screens.depth.value < 0.15
    assert room.pose("ball")[0] == (1, 0)


@pytest.mark.parametrize("rtt", [0.25, 0.6])
def test_a_pile_that_two_tabs_see_differently_stops_changing_owner(rtt):
    def pile(space):
        return {"slab": box(space, (0, 0.25), (4, 0.5)), "crate": box(space, (-1, 1))}

    game = with_walkers(game_of(pile), [(-1, 2), (1, 1)], friction=1)
    sim = Sim(game, rtt=rtt)
    ann, bob = sim.join("ann"), sim.join("bob")
    # As with a hairline contact, the two touch in one tab only.
    for name in ("slab", "crate"):
        for shape in bob.room.bodies[name].shapes:
            shape.filter = pymunk.ShapeFilter(group=1)
    for peer in (ann, bob):
        peer.room.space.sleep_time_threshold = 3
    sim.run(5)
    assert len(set(trace(sim, 4, lambda: ann.room.owner("slab")))) == 1


TROUBLE = "hide show show stall disconnect reconnect reconnect reload crash leave join reset"


def disorder(seed, seconds):
    """Play the playground at 20 to 600 ms, with every kind of fault."""
    random, keys = Random(f"playground{seed}"), [*sorted(ARROWS), "Space"]
    sim = Sim(playground.game, jitter=random.choice([0.01, 0.01, 0.15]), seed=seed)

    def arrive(rtt=None):
        return sim.join(f"p{sim.now:.2f}", rtt=rtt or random.choice([0.02, 0.1, 0.6]))

    peers = [arrive(0.02), arrive(0.6), arrive()]
    for _ in range(seconds * 60):
        sim.step()
        peer, luck = random.choice(peers), random.random()
        if peer._frozen:
            continue
        if luck < 0.15:
            random.choice([peer.key_down, peer.key_up])(random.choice(keys))
        elif luck < 0.2:
            name = random.choice([name for name in peer.room.bodies if "avatar" not in name])
            peer.point(peer.room.pose(name)[0], down=True)
        elif luck < 0.25:
            peer.point((random.uniform(-9, 9), random.uniform(-4, 5)), down=random.random() < 0.6)
        elif luck < 0.28:
            trouble = random.choice(TROUBLE.split())
            if trouble == "stall":
                peer.stall(random.uniform(0.1, 3))
            elif trouble == "reset":
                peer.room.reset()
            elif trouble != "join":
                getattr(peer, trouble)()
            if trouble in ("crash", "leave"):
                peers.remove(peer)
            if trouble in ("crash", "leave", "join") and len(peers) < 4:
                peers.append(arrive())
    for peer in peers:
        peer.reconnect()
        peer.show()
        peer._client.input.release_all()
    return sim, peers


def sweep_disorder(seed):
    """After 6 s of faults in the playground, tabs must come to agree and owners to stay."""
    sim, peers = disorder(seed, 6)
    sim.run_until(lambda: all(peer._listening for peer in peers))
    for peer in peers:
        peer.room.space.damping = 0.05

    def picture():
        room = peers[0].room
        places = [p.room.pose(name)[0] for p in peers for name in p.room.bodies]
        return *map(room.owner, room.bodies), *((round(x, 2), round(y, 2)) for x, y in places)

    seconds = sim.run_until(lambda: len(set(trace(sim, 2, picture))) == 1, 30)
    assert_agree(peers, 0.02)
    return {"Seconds to rest": seconds}


@pytest.mark.slow
def test_the_playground_comes_to_agree_after_disorder():
    sweep_disorder(0)
