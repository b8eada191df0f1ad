"""Every player's push and weight act on a body as on one machine, whoever holds its token."""

import math

import pymunk
import pytest
from scenes import OneMachine, assert_agree, box, floor, game_of, trace, walker, with_walkers

from jostle import Game
from jostle._sync.scene.modes import Trigger
from jostle.testing import Sim

RTTS = pytest.mark.parametrize("rtt", [0.1, 0.25])
CONTROLS = {
    "force": lambda body, x: body.apply_force_at_local_point((45 * x, 0)),
    "impulse": lambda body, x: body.apply_impulse_at_local_point((45 * x / 60, 0)),
    "velocity": lambda body, x: setattr(
        body, "velocity", (body.velocity.x + x * 0.15, body.velocity.y)
    ),
}


def pushing_game(places, mass=10.0, control="force", ghosts=False, ownership="touch"):
    """A crate of 10 kg needs 69 N, and a player has 45."""
    game = game_of(
        lambda space: {"crate": box(space, (0, 0.5), (2, 1), mass)}, share={"ownership": ownership}
    )

    @game.avatar
    def avatar(room, space, player):
        return walker(space, (places[player.seat], 0.5), filter=pymunk.ShapeFilter(group=ghosts))

    @game.control
    def push(room, me, dt):
        if me.axis.x:
            CONTROLS[control](me.body, me.axis.x)

    return game


def both_ways(game, keys, rtt, seconds=4.0, seed=1):
    """Hold a key for each player, in a Sim and on one machine."""
    sim, plain = Sim(game, rtt=rtt, seed=seed), OneMachine(game, len(keys))
    peers = [sim.join(f"p{seat}") for seat in range(len(keys))]
    for world, players in ((sim, peers), (plain, plain.players)):
        world.run(1)
        for player, key in zip(players, keys, strict=True):
            player.key_down(f"Arrow{key}")
        world.run(seconds)
    return sim, plain


def on_owners_tab(sim, name):
    return next(p.room for p in sim.peers if p.room.owns(name)).bodies[name]


def distances(game, keys, rtt, **settings):
    sim, plain = both_ways(game, keys, rtt, **settings)
    return on_owners_tab(sim, "crate").position.x, plain.bodies["crate"].position.x


LAYOUTS = {
    "side by side": {"places": [-1.25, -1.25], "ghosts": True},
    "side by side, from a run": {"places": [-1.6, -2], "ghosts": True},
    "first player in front": {"places": [-1.25, -1.75]},
    "first player behind": {"places": [-1.75, -1.25]},
    "in line, from a run": {"places": [-2.2, -1.4]},
    "a fixed crate's owner behind": {"places": [-1.75, -1.25], "ownership": "fixed"},
}


@RTTS
@pytest.mark.parametrize("control", CONTROLS)
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.grid(8)
def test_two_players_move_a_crate_that_neither_can_alone(rtt, control, layout):
    game = pushing_game(control=control, **LAYOUTS[layout])
    shared, alone = distances(game, ["Right", "Right"], rtt)
    assert alone > 3
    assert shared == pytest.approx(alone, rel=0.15)


@RTTS
@pytest.mark.parametrize("ghosts", [True, False])
@pytest.mark.grid(1)
def test_four_players_move_a_crate_that_three_cannot(rtt, ghosts):
    places = [-1.25] * 4 if ghosts else [-2.25, -1.25, -1.75, -2.75]
    game = pushing_game(places, mass=21, ghosts=ghosts)
    shared, alone = distances(game, ["Right"] * 4, rtt)
    assert shared == pytest.approx(alone, rel=0.15)
    assert abs(distances(game, ["Right"] * 3, rtt)[0]) < 0.05


@RTTS
def test_two_players_move_a_crate_that_a_bystander_owns(rtt):
    game = pushing_game([-9, -1.75, -1.25], ownership="fixed")
    shared, alone = distances(game, ["Up", "Right", "Right"], rtt, seconds=6)
    assert shared == pytest.approx(alone, rel=0.15)


@RTTS
def test_pushes_from_both_sides_cancel(rtt):
    sim, _ = both_ways(pushing_game([-1.25, 1.25], mass=4), ["Right", "Left"], rtt, seconds=2)
    xs = trace(sim, 3, lambda: on_owners_tab(sim, "crate").position.x)
    assert max(xs) - min(xs) < 0.002
    assert abs(xs[-1]) < 0.15


@RTTS
@pytest.mark.parametrize("ownership", ["touch", "fixed"])
def test_a_crate_that_one_can_move_is_not_pushed_twice_as_hard(rtt, ownership):
    game = pushing_game([-9, -1.25], mass=4, ownership=ownership)
    shared, alone = distances(game, ["Up", "Right"], rtt)
    assert 0.85 * alone < shared < 1.02 * alone


@RTTS
@pytest.mark.parametrize("pusher", [0, 1])
def test_an_avatar_pushes_another(rtt, pusher):
    places = [5, 5.5] if pusher == 0 else [5.5, 5]
    keys = ["Right", "Up"] if pusher == 0 else ["Up", "Right"]
    sim, plain = both_ways(pushing_game(places), keys, rtt, seconds=0)
    sim.run(2.5)
    plain.run(2.5)
    pushed = sim.peers[1 - pusher].room.me.body
    assert pushed.velocity.x == pytest.approx(plain.players[1 - pusher].body.velocity.x, rel=0.2)
    for peer in sim.peers:
        left, right = (peer.room.pose(p.room.me.avatar)[0].x for p in sim.peers)
        assert abs(abs(right - left) - 0.5) < 0.1


@RTTS
@pytest.mark.parametrize("upper", [0, 1])
def test_an_avatar_stands_on_another_and_is_carried(rtt, upper):
    game = game_of(lambda space: {})

    @game.avatar
    def avatar(room, space, player):
        return walker(space, (0, 1.55 if player.seat == upper else 0.5), friction=1)

    game.control(lambda room, me, dt: me.axis.x and me.body.apply_force_at_local_point((105, 0)))
    sim = Sim(game, rtt=rtt)
    peers = [sim.join("ann"), sim.join("bob")]
    top, bottom = (peers[seat].room.me.avatar for seat in (upper, 1 - upper))
    peers[upper].room.teleport(top, (0, 1.6), velocity=(0, 0))
    peers[1 - upper].room.teleport(bottom, (0, 0.5), velocity=(0, 0))
    sim.run(3)
    peers[1 - upper].key_down("ArrowRight")
    sim.run(2)
    for peer in peers:
        carrier = peer.room.pose(bottom)[0]
        assert carrier.x > 0.5
        assert (peer.room.pose(top)[0] - carrier).get_distance((0, 1)) < 0.15


@RTTS
@pytest.mark.parametrize("seed", range(3))
def test_two_who_drop_into_one_spot_end_up_in_the_same_order_on_both_screens(rtt, seed):
    sim = Sim(pushing_game([-4, -6], mass=30), rtt=rtt, seed=seed)
    peers = [sim.join("ann"), sim.join("bob")]
    sim.run(1)
    for peer in peers:
        peer.room.teleport(peer.room.me.avatar, (-1.26, 0.5 + seed / 10))
        peer.key_down("ArrowRight")
    sim.run(4)
    assert_agree(peers, 0.02)
    first, second = sorted(peer.room.me.body.position.x for peer in peers)
    assert second - first == pytest.approx(0.5, abs=0.02)


def test_two_tabs_cannot_keep_each_others_avatar_where_it_is_not():
    game = game_of(lambda s: {"a": box(s, (-4, 0)), "b": box(s, (4, 0))}, ground=False)
    game.avatar(lambda room, space, player: walker(space, (player.seat * 8 - 4.74, 0)))
    game.control(lambda room, me, dt: me.body.apply_force_at_local_point((0.2, 0)))
    sim = Sim(game)
    peers = [sim.join("ann"), sim.join("bob")]
    sim.run(1)
    for _ in range(30):
        for peer, other in (peers, peers[::-1]):
            world = peer.room._world
            copy = world.scene.registry.find(other.room.me.avatar)
            copy.body.position = peer.room.me.body.position - pymunk.Vec2d(0.49, 0)
            world.scene.modes.apply(copy, Trigger.REPLAY)
        sim.step()
    sim.run(5)
    assert_agree(peers, 0.1)


def plank_game(spring, places=(-2.0, 1.2)):
    game = Game("Plank")

    @game.setup
    def level(room, space):
        floor(space)
        plank = box(space, (0, 0.6), (6, 0.2), mass=10, friction=1)
        space.add(pymunk.PivotJoint(space.static_body, plank, (0, 0.6)))
        if spring:
            space.add(pymunk.DampedRotarySpring(space.static_body, plank, 0, 300, 120))
        room.share("plank", plank)

    @game.avatar
    def avatar(room, space, player):
        return walker(space, (places[player.seat], 1.25), friction=1)

    @game.control
    def jump(room, me, dt):
        if "Space" in me.pressed:
            me.body.apply_impulse_at_local_point((0, 20))

    return game


def standing(game, rtt, players=2, seed=1):
    sim, plain = Sim(game, rtt=rtt, seed=seed), OneMachine(game, players)
    for seat in range(players):
        sim.join(f"p{seat}")
    sim.run(15)
    plain.run(15)
    return sim, plain


def jitter(sim):
    names = list(sim.peers[0].room.bodies)
    poses = trace(sim, 2, lambda: [p.room.pose(n)[0] for p in sim.peers for n in names])
    return max(a.get_distance(b) for row in poses for a, b in zip(row, poses[0], strict=True))


def angle_error(sim, plain):
    angles = [peer.room.pose("plank")[1] for peer in sim.peers]
    return max(abs(math.degrees(angle - plain.bodies["plank"].angle)) for angle in angles)


@RTTS
@pytest.mark.parametrize("spring", [False, True])
@pytest.mark.parametrize("places", [(-2, 1.2), (1.2, -2), (-2.2, -1.2, 0.6, 1.3)])
@pytest.mark.grid(2)
def test_players_on_a_plank_bring_it_to_one_machines_angle(rtt, spring, places):
    sim, plain = standing(plank_game(spring, places), rtt, len(places))
    assert abs(math.degrees(plain.bodies["plank"].angle)) > 2
    assert angle_error(sim, plain) <= 1
    assert jitter(sim) <= 0.002


def jump_swing(rtt, jumper):
    """How far a sprung plank swings when one player jumps: shared, and on one machine."""
    sim, plain = standing(plank_game(spring=True), rtt)
    swings = []
    for world, player, plank in (
        (sim, sim.peers[jumper], on_owners_tab(sim, "plank")),
        (plain, plain.players[jumper], plain.bodies["plank"]),
    ):
        player.key_down("Space")
        angles = trace(world, 8, lambda plank=plank: math.degrees(plank.angle))
        swings.append(max(angles) - min(angles))
    return swings, angle_error(sim, plain)


@RTTS
@pytest.mark.parametrize("jumper", [0, 1])
def test_a_jump_swings_the_plank_about_as_far_as_on_one_machine(rtt, jumper):
    (shared, alone), error_at_rest = jump_swing(rtt, jumper)
    assert shared == pytest.approx(alone, rel=0.1)
    assert error_at_rest <= 1


@RTTS
def test_a_player_stands_still_on_what_another_tab_holds_up(rtt):
    game = game_of(
        lambda space: {"tray": box(space, (0, 3), (3, 0.3), friction=1)},
        share={"ownership": "fixed"},
    )
    with_walkers(game, [(-9, 0.5), (0, 4)], friction=1)

    @game.update
    def hover(room, dt):
        if room.owns("tray") and not room.bodies["tray"].constraints:
            tray, frame = room.bodies["tray"], room.space.static_body
            pins = [pymunk.PivotJoint(frame, tray, (x, 3)) for x in (-1, 1)]
            room.local(*pins)
            room.space.add(*pins)

    sim = Sim(game, rtt=rtt)
    _, bob = sim.join("ann"), sim.join("bob")
    sim.run(4)
    heights = trace(sim, 3, lambda: bob.room.pose(bob.room.me.avatar)[0].y)
    assert heights == pytest.approx([3.65] * len(heights), abs=0.02)
    assert max(heights) - min(heights) < 0.002
