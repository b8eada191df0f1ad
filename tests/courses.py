"""Two games for collision callbacks: a shot or an avatar goes into what a test builds."""

from dataclasses import dataclass, field

import pymunk
from doings import tap
from scenes import ball, box, floor, walker

from jostle import Game
from jostle.testing import Sim


@dataclass
class Tally:
    hits: list = field(default_factory=list)


def range_of(build, predict, rtt=0.1, players=2):
    """Space makes the last player take "shot", and fire it along x."""
    game = Game(state=Tally, predict=predict)

    @game.setup
    def level(room, space):
        room.share("shot", ball(space, (-6, 0), elasticity=1, collision_type=1))
        space.score = 0
        build(game, room, space)

    @game.control
    def fire(room, me, dt):
        if "Space" in me.pressed:
            room.bodies["shot"].velocity = 8, 0

    def start():
        sim = Sim(game, rtt=rtt)
        peers = [sim.join(f"p{n}") for n in range(players)]
        sim.run(1)
        tap(sim, peers[-1])
        sim.run(3)
        sim.join("late")
        sim.run(0.5)
        return sim

    return game, start


def walk_of(build, predict, rtt):
    """The second player's avatar, of collision type 1, starts at -4 and walks at 4 m/s."""
    game = Game(predict=predict)
    game.avatar(lambda r, space, p: walker(space, (-8 + 4 * p.seat, 0.5), collision_type=1))
    game.control(
        lambda r, me, dt: setattr(me.body, "velocity", (4 * me.axis.x, me.body.velocity.y))
    )
    game.setup(lambda room, space: (floor(space), build(space)))

    def start():
        sim = Sim(game, rtt=rtt, jitter=0.01)
        _, bob = sim.join("ann"), sim.join("bob")
        sim.run(2)
        bob.key_down("ArrowRight")
        return sim

    return game, start


def plate(space, width):
    return box(
        space, (0, 0.5), (width, 1), body_type=pymunk.Body.STATIC, sensor=True, collision_type=2
    )
