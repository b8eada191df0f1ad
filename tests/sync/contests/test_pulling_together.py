"""Force crosses a joint between two owners, and a car's bumper, as it does on one machine."""

from itertools import pairwise, product

import pymunk
import pytest
from scenes import assert_agree, ball, box, game_of, walker
from twins import LEFT, RIGHT, Script, car, drive, rope


def in_a_row(count, length=2.0):
    return lambda bodies: [rope(bodies[a], bodies[b], length) for a, b in pairwise(range(count))]


def skaters(forces, build=lambda space: {}, places=(0, 2, 4, 6), **settings):
    """Seen from above."""

    def level(space):
        space.damping = 0.1
        return build(space)

    game = game_of(level, ground=False, **settings)
    game.avatar(lambda room, space, player: ball(space, (places[player.seat], 0), 0.4, mass=5))

    @game.control
    def skate(room, me, dt):
        if me.axis.x:
            me.body.apply_force_at_world_point((forces[me.seat] * me.axis.x, 0), me.body.position)

    return game


def tow(count, puller):
    keys = [(puller, RIGHT if puller else LEFT, 0, 3)]
    return Script(skaters([60] * 4), count, keys, 6, in_a_row(count))


def tug(*forces):
    count = len(forces)
    keys = [(seat, LEFT if seat < count / 2 else RIGHT, 0, 3) for seat in range(count)]
    return Script(skaters(forces), count, keys, 6, in_a_row(count))


def tug_over_a_crate(ownership):
    game = skaters(
        [30, 70],
        lambda s: {"crate": box(s, (2, 0), mass=4)},
        (0, 4),
        share={"ownership": ownership},
    )
    keys = [(0, LEFT, 0, 3), (1, RIGHT, 0, 3)]
    return Script(game, 2, keys, 6, lambda b: [rope(b[seat], b["crate"]) for seat in (0, 1)])


def tow_on_a_chain(puller):
    def links(space):
        return {f"link{n}": box(space, (0.75 + n / 2, 0), (0.4, 0.1), 1) for n in range(6)}

    def ties(bodies):
        row = [bodies[0], *(bodies[f"link{n}"] for n in range(6)), bodies[1]]
        return [pymunk.PivotJoint(a, b, (0.5 + n / 2, 0)) for n, (a, b) in enumerate(pairwise(row))]

    keys = [(puller, RIGHT if puller else LEFT, 0, 3)]
    return Script(skaters([60, 60], links, (0, 4)), 2, keys, 6, ties)


def tow_on_a_spring():
    def ties(bodies):
        return [pymunk.DampedSpring(bodies[0], bodies[1], (0, 0), (0, 0), 2, 60, 5)]

    return Script(skaters([60, 60]), 2, [(1, RIGHT, 0, 3)], 6, ties)


def fall(order):
    """The first in `order` walks off a cliff, and drags the others until they have landed."""

    def cliff(space):
        space.gravity = 0, -9.81
        for area, friction in (((-30, -9, 0, 0), 0.25), ((0, -9, 30, -4), 1)):
            shape = pymunk.Poly.create_box_bb(space.static_body, pymunk.BB(*area))
            shape.friction = friction
            space.add(shape)
        return {}

    game = game_of(cliff, ground=False)

    @game.avatar
    def climber(room, space, player):
        place = order.index(player.seat)
        x = -5 - place * 1.5 if place else -0.4
        return walker(space, (x, 0.5), mass=5 if place else 4 * len(order), friction=1)

    game.control(lambda room, me, dt: me.axis.x and me.body.apply_force_at_local_point((90, 0)))

    def ties(bodies):
        row = [bodies[seat] for seat in order]
        return [rope(a, b, 1.5 if n else 7.2) for n, (a, b) in enumerate(pairwise(row))]

    return Script(game, len(order), [(order[0], RIGHT, 0, 0.6)], 5, ties)


def cars(places, keys, ties=lambda bodies: []):
    game = game_of(lambda space: setattr(space, "damping", 0.4) or {})
    game.avatar(lambda room, space, player: car(space, places[player.seat]))
    game.control(lambda room, me, dt: drive(me.body, me.axis.x))
    return Script(game, len(places), keys, 6, ties)


SCENES = {
    "the first player tows": tow(2, 0),
    "the second player tows": tow(2, 1),
    "the first of four tows": tow(4, 0),
    "the last of four tows": tow(4, 3),
    "a tug of war that the first wins": tug(60, 30),
    "a tug of war that the second wins": tug(40, 60),
    "a tug of war of four": tug(40, 30, 60, 50),
    "a tug of war over a loose crate": tug_over_a_crate("touch"),
    "a tug of war over a fixed crate": tug_over_a_crate("fixed"),
    "the first tows on a chain": tow_on_a_chain(0),
    "the second tows on a chain": tow_on_a_chain(1),
    "towing on a spring": tow_on_a_spring(),
    "the first player falls": fall([0, 1]),
    "the second player falls": fall([1, 0]),
    "one of four falls": fall([2, 0, 3, 1]),
    "the first car shoves": cars([0, 2.3], [(0, RIGHT, 0, 3)]),
    "the second car shoves": cars([0, 2.3], [(1, LEFT, 0, 3)]),
    "the first car rams": cars([0, 6], [(0, RIGHT, 0, 2.5)]),
    "the second car rams": cars([0, 6], [(1, LEFT, 0, 2.5)]),
    "a car shoves three": cars([2.3, 4.6, 0, 6.9], [(2, RIGHT, 0, 3.5)]),
    "the first car tows": cars([0, 3], [(0, LEFT, 0, 3)], in_a_row(2, 4)),
    "the second car tows": cars([0, 3], [(1, RIGHT, 0, 3)], in_a_row(2, 4)),
    "a car tows three": cars([0, 3, 6, 9], [(3, RIGHT, 0, 4)], in_a_row(4, 3.5)),
}


def shares(script, rtt, seed=1):
    """How far each body has gone in the end, as a share of one machine's; and the Sim."""
    alone, (shared, sim) = script.alone(), script.together(rtt, seed)
    gone = {name: path[-1].get_distance(path[0]) for name, path in alone.items()}
    assert min(gone.values()) > 0.5
    return [path[-1].get_distance(path[0]) / gone[name] for name, path in shared.items()], sim


# One of each kind and size. The one who acts joined late, which is the harder case.
KINDS = ["the second player tows", "the last of four tows", "a tug of war that the second wins"]
KINDS += ["a tug of war of four", "the second player falls", "one of four falls"]
KINDS += ["the second car rams", "a car shoves three", "the second car tows", "a car tows three"]
OTHERS = [("a tug of war over a fixed crate", 0.25), ("the second tows on a chain", 0.25)]


@pytest.mark.parametrize(("scene", "rtt"), [*product(KINDS, [0.1, 0.25]), *OTHERS])
@pytest.mark.grid(5)
def test_every_body_ends_up_about_where_it_would_on_one_machine(scene, rtt):
    found, sim = shares(SCENES[scene], rtt)
    assert found == pytest.approx([1] * len(found), abs=0.1)
    assert_agree(sim.peers, 0.05)


def sweep_pulls(seed):
    """Seeds take the scenes in turn, at 100 ms and then at 250 ms."""
    turn, index = divmod(seed, len(SCENES))
    name, rtt = list(SCENES)[index], (0.1, 0.25)[turn % 2]
    worst = max(abs(share - 1) for share in shares(SCENES[name], rtt, seed)[0])
    assert worst <= 0.1, name
    return {f"Error in distance at {rtt * 1000:.0f} ms, %": worst * 100}
