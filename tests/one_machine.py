"""Playing a game's functions in one plain pymunk space, and the same script in a `Sim`."""

from types import SimpleNamespace

import pymunk
from pymunk import Vec2d

from jostle import Game
from jostle.testing import Sim


class Hands:
    """A player, who takes the same calls as a peer."""

    def __init__(self):
        self.keys, self.pressed, self.released = set(), set(), set()
        self.pointer, self.pointer_down = Vec2d(0, 0), False

    def key_down(self, code):
        self.pressed |= {code} - self.keys
        self.keys.add(code)

    def key_up(self, code):
        self.released |= {code} & self.keys
        self.keys.discard(code)

    def point(self, position, down=False):
        self.pointer, self.pointer_down = Vec2d(*position), down
        (self.key_down if down else self.key_up)("MouseLeft")


class Loop:
    """It takes a game's functions as `Game` does."""

    def __init__(self):
        self.functions = {}

    def __getattr__(self, kind):
        return lambda function: self.functions.setdefault(kind, function)

    def call(self, kind, *arguments):
        if kind in self.functions:
            self.functions[kind](*arguments)


def follow(script, tick, hands):
    """A script maps ticks to "+Key", "-Key", or the arguments of `point`."""
    match script.get(tick):
        case str(text):
            (hands.key_down if text[0] == "+" else hands.key_up)(text[1:])
        case (position, down):
            hands.point(position, down)


def on_one_machine(port):
    port.write(loop := Loop())
    room = SimpleNamespace(space=pymunk.Space(), state=port.state and port.state())
    room.space.collision_slop = 0.15  # as Jostle sets it for this view
    loop.call("setup", room, room.space)
    me = Hands()
    for tick in range(-60, port.ticks):
        follow(port.script, tick, me)
        loop.call("control", room, me, 1 / 60)
        loop.call("step", room, 1 / 60)
        for _ in range(port.substeps):
            room.space.step(1 / 60 / port.substeps)
        me.pressed, me.released = set(), set()
    return room


def in_tabs(port, rtt, predict):
    """The second player follows the script, and a third joins halfway through."""
    game = Game(size=(600, 600), state=port.state, substeps=port.substeps, predict=predict)
    port.write(game)
    sim = Sim(game, rtt=rtt)
    sim.join("ann")
    bob = sim.join("bob")
    sim.run(1)
    began = sim.now
    for tick in range(max(port.script, default=0) + 1):
        follow(port.script, tick, bob)
        sim.step()
    sim.run(max(0, began + port.ticks / 120 - sim.now))
    sim.join("late")
    sim.run(began + port.ticks / 60 - sim.now)
    return sim.peers
