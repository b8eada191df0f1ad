"""A table on which the second player does something with plain pymunk, in a chosen context."""

from dataclasses import dataclass, field

import pymunk
import pytest
from scenes import ball

from jostle import Game
from jostle.testing import Sim

both_modes = pytest.mark.parametrize("predict", [False, True], ids=["default", "predicted"])
both_trips = pytest.mark.parametrize("rtt", [0.1, 0.25])


@dataclass
class Notes:
    asked: bool = False
    things: list = field(default_factory=list)


def skin(body):
    return next(iter(body.shapes))


def tap(sim, peer, key="Space"):
    peer.key_down(key)
    sim.step()
    peer.key_up(key)


class Table:
    """It has two balls, "a" and "b", a wall, no gravity, and an avatar for each player."""

    def __init__(self, act, context="control", *, rtt=0.1, prepare=None, share=(), **settings):
        self.game = game = Game("Table", state=Notes, **settings)
        self._context = context

        @game.setup
        def level(room, space):
            room.share("a", ball(space, (0, 0)), *share)
            room.share("b", ball(space, (0, 3)))
            space.wall = pymunk.Segment(space.static_body, (-9, -5), (9, -5), 0.1)
            space.add(space.wall)
            trigger = pymunk.Segment(space.static_body, (30, 11), (50, 11), 0.2)
            trigger.sensor, trigger.collision_type = True, 90
            space.add(trigger)
            space.on_collision(90, begin=lambda *_: act(room))
            if prepare:
                prepare(room, space)

        game.avatar(lambda room, space, player: ball(space, (35 + 3 * player.seat, 10)))

        @game.control
        def control(room, me, dt):
            if "Space" in me.pressed:
                act(room)
            if "KeyW" in me.pressed:
                me.body.velocity = 0, 4

        @game.rule
        def rule(room, sender, later):
            room.state.asked = later
            if not later:
                act(room)

        @game.step
        def step(room, dt):
            if room.state.asked:
                room.state.asked = False
                act(room)

        @game.draw
        def draw(room, screen):
            if screen.button("Act", (0, 0)):
                act(room)

        self._rule, self.sim = rule, Sim(game, rtt=rtt)
        self.ann, self.bob = self.sim.join("ann"), self.sim.join("bob")
        self.sim.run(1)

    def act(self, peer=None):
        peer = peer or self.bob
        if self._context == "button":
            peer.press("Act")
        elif self._context in ("rule", "step"):
            peer.room.call(self._rule, self._context == "step")
        else:
            tap(self.sim, peer, "Space" if self._context == "control" else "KeyW")

    def rooms(self):
        """Every tab's, a late joiner's included."""
        self.sim.run(1.5)
        self.sim.join("late")
        self.sim.run(0.7)
        return [peer.room for peer in self.sim.peers]
