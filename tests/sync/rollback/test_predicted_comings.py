"""Levels, spectators, reloads and relay restarts in a predicted room, against one plain space."""

from dataclasses import dataclass, field

import pymunk
import pytest
from rigs import car, restart_relay
from scenes import OneMachine, ball, box, floor, log_of, trace

from jostle import Game
from jostle.testing import Sim

WHEEL, FLAG = 1, 2


@dataclass
class Log:
    hits: list[str] = field(default_factory=list)


def road():
    """The first car runs into a crate, which stands further off in level 1."""
    game = Game("Road", state=Log, predict=True, substeps=2)

    @game.setup
    def level(room, space):
        floor(space, elasticity=0)
        x = 3 if room.level else 2
        room.share(f"crate{x}", box(space, (x, 0.5), friction=0.3, collision_type=WHEEL))
        flag = pymunk.Circle(space.static_body, 0.1, (x + 0.9, 0.5))
        flag.sensor, flag.collision_type = True, FLAG
        space.add(flag)

    game.avatar(lambda room, space, player: car(space, (-20 * player.seat, 0)))

    @game.control
    def drive(room, me, dt):
        for motor in me.body.motors:
            if motor.rate != 12 * me.axis.x:
                motor.rate = 12 * me.axis.x

    @game.hit(WHEEL, FLAG)
    def passed(room, sender, crate, flag):
        room.state.hits.append(crate)

    return game


class Plain(OneMachine):
    def __init__(self, game, level):
        self.level = level
        super().__init__(game, 1)

    def step(self):
        self._hooks.control(self, self.players[0], 1 / 60)
        for _ in range(2):
            self.space.step(1 / 120)


EVENTS = {
    "a new level": lambda sim, a, b: b.room.reset(level=1),
    "a reload": lambda sim, a, b: a.reload(),
    "a restart": lambda sim, a, b: restart_relay(sim),
    "a lost connection": lambda sim, a, b: (a.disconnect(), sim.run(0.3), a.reconnect()),
}


@pytest.mark.parametrize("event", EVENTS)
def test_a_car_then_drives_as_on_one_machine_for_players_and_spectators(event):
    game = road()
    sim = Sim(game, rtt=0.1)
    a, b = sim.join("a"), sim.join("b")
    watcher = sim.join("watcher", spectate=True)
    EVENTS[event](sim, a, b)
    sim.run(0.7)
    plain = Plain(game, a.room.level)
    plain.run(1)
    for step in range(100):
        (b.key_up if step % 10 > 4 else b.key_down)("ArrowLeft")
        for keys in (a, plain.players[0]) if step in (0, 80) else ():
            (keys.key_up if step else keys.key_down)("ArrowRight")
        sim.step()
        plain.step()
    ((name, crate),) = plain.bodies.items()
    for peer in (a, b, watcher):
        assert peer.room.bodies[name].position == pytest.approx(crate.position, abs=0.02)
        driven = peer.room.bodies[a.room.me.avatar]
        assert driven.position == pytest.approx(plain.players[0].body.position, abs=0.02)
    assert sim.run_until(lambda: watcher.room.state.hits) < 1
    sim.run(0.3)
    assert watcher.room.state.hits == [name]


@pytest.mark.parametrize("event", ["a reload", "a restart", "a lost connection"])
def test_a_rope_and_new_shapes_outlast_it_in_mid_swing_and_the_rope_breaks_once(event):
    game = Game("Swing", predict=True)
    game.setup(lambda room, space: (floor(space), room.share("bob", ball(space, (2, 5))))[0])
    log = log_of(game, "break")
    sim = Sim(game, rtt=0.1)
    a = sim.join("a")
    bob = a.room.bodies["bob"]
    a.room.teleport("bob", (2, 5), velocity=(0, 0))
    joint = pymunk.SlideJoint(a.room.space.static_body, bob, (0, 6), (0, 0), 0, 3)
    rope = a.room.add_joint(joint, breaks_at=600)
    b = sim.join("b")
    joint.max = 2.8
    a.room.space.add(pymunk.Circle(bob, 0.4))
    sim.run(0.2)
    EVENTS[event](sim, a, b)
    sim.join("watcher", spectate=True)
    sim.run(0.5)

    def spread():
        places = [peer.room.bodies["bob"].position for peer in sim.peers]
        return max(map(places[0].get_distance, places))

    assert max(trace(sim, 0.5, spread)) < 0.02
    for peer in sim.peers:
        assert peer.room.joints[rope].max == pytest.approx(2.8)
        assert sorted(shape.radius for shape in peer.room.bodies["bob"].shapes) == pytest.approx(
            [0.25, 0.4]
        )
    b.room.push("bob", (0, -30))
    sim.run(0.8)
    assert list(log.values()) == [[("break", rope)]] * 3
    assert [len(peer.room.space.constraints) for peer in sim.peers] == [0] * 3
