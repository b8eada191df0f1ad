"""Shapes, joints and pushes in a predicted room, against one plain space.

The first player does everything, and a distant one makes every tab rewind all the while. So the
first tab must be right at every step, and the others once they have had time to hear.
"""

import math
from dataclasses import dataclass, field

import pymunk
import pytest
from rigs import car
from scenes import STEP, OneMachine, ball, box, floor

from jostle import Game
from jostle.testing import Sim

SETTLE, STEPS = 48, 66


class PlainRoom(OneMachine):
    def __init__(self, game):
        self.joints, self._limits = {}, {}
        super().__init__(game, 1)
        self.me = self.players[0]
        self.me.avatar, self.bodies["me"] = "me", self.me.body

    def add_joint(self, joint, breaks_at=math.inf):
        self.space.add(joint)
        self.joints[name := str(len(self._limits))] = joint
        self._limits[name] = breaks_at
        return name

    def remove_joint(self, name):
        self.space.remove(self.joints.pop(name))

    def push(self, name, impulse, at):
        self.bodies[name].apply_impulse_at_world_point(impulse, at)

    def step(self):
        super().step()
        for name, joint in list(self.joints.items()):
            if joint.impulse > self._limits[name] * STEP:
                self.remove_joint(name)


def disc(space, x):
    body = ball(space, (x, 0.5), 0.5, 2, friction=0.6)
    body.hull, body.arm = next(iter(body.shapes)), None
    return body


@dataclass
class Play:
    """`acts` run between steps, by step. Space is held from step 9 to step 25.

    With `theirs`, the distant player owns the loose bodies.
    """

    acts: dict = field(default_factory=dict)
    control: object = None
    avatar: object = disc
    prepare: object = None
    theirs: bool = False

    def game(self):
        game = Game("Test", predict=True)

        @game.setup
        def level(room, space):
            floor(space, elasticity=0)
            crate, bob = box(space, (1.2, 0.5), friction=0.3), ball(space, (2.1, 0.25))
            room.share("crate", crate)
            room.share("bob", bob)
            if self.prepare:
                self.prepare(room, space, crate, bob)

        game.avatar(lambda room, space, player: self.avatar(space, -20 * player.seat))

        @game.control
        def control(room, me, dt):
            if me.seat:
                me.body.apply_force_at_local_point(me.axis)
            elif self.control:
                self.control(room, me)

        return game

    def errors(self, rtt):
        """The first tab's worst error at any step, and the others' at the end."""
        game = self.game()
        plain, sim = PlainRoom(game), Sim(game, rtt=0.02)
        a, b = sim.join("a"), sim.join("b")
        for name in ("crate", "bob") if self.theirs else ():
            b.room.grab(name)
        for peer in (a, b):
            peer.set_rtt(rtt)
        plain.run(2)
        sim.run(SETTLE * STEP)

        def error(peer):
            return max(
                peer.room.bodies[a.room.me.avatar if name == "me" else name].position.get_distance(
                    body.position
                )
                for name, body in plain.bodies.items()
            )

        own = 0
        for step in range(STEPS):
            (b.key_up if step % 8 > 3 else b.key_down)("ArrowLeft")
            for room, keys in ((a.room, a), (plain, plain.me)):
                if step in (9, 25):
                    (keys.key_down if step == 9 else keys.key_up)("Space")
                if step in self.acts:
                    self.acts[step](room)
            sim.step()
            plain.step()
            own = max(own, error(a))
        assert a.room._world.pacing.extra_steps > STEPS
        for peer in (a, b):
            assert len(peer.room.bodies[a.room.me.avatar].shapes) == len(plain.me.body.shapes)
            assert len(peer.room.space.shapes) == len(plain.space.shapes) + 1 + len(
                getattr(b.room.me.body, "wheels", ())
            )
        return own, error(b)


def hull(room, name):
    return next(iter(room.bodies[name].shapes))


def kick(name, *velocity):
    return lambda room: setattr(room.bodies[name], "velocity", velocity)


def widen(room):
    hull(room, "crate").unsafe_set_vertices([(-0.5, -0.5), (0.8, -0.5), (0.8, 0.5), (-0.5, 0.5)])


def grease(room):
    hull(room, "crate").friction = 0


def replace_hull(room):
    body = room.bodies["crate"]
    room.space.remove(hull(room, "crate"))
    room.space.add(pymunk.Circle(body, 0.7, (0, 0.2)))


def extend(room):
    room.bodies["crate"].arm = arm = pymunk.Circle(room.bodies["crate"], 0.2, (0.6, -0.25))
    room.space.add(arm)


def retract(room):
    room.space.remove(room.bodies["crate"].arm)


def swell(room, me):
    if "Space" in me.keys:
        me.body.hull.unsafe_set_radius(me.body.hull.radius + 0.02)


def fatten(room, me):
    if "Space" in me.keys:
        me.body.mass += 0.2
        me.body.apply_force_at_world_point((40, 0), me.body.position)


def punch(room, me):
    if ("Space" in me.keys) != bool(me.body.arm):
        if me.body.arm:
            room.space.remove(me.body.arm)
            me.body.arm = None
        else:
            me.body.arm = pymunk.Circle(me.body, 0.3, (0.6, 0))
            room.space.add(me.body.arm)


def tread(room, me):
    if "Space" in me.keys:
        me.body.hull.surface_velocity -= (0.2, 0)


def rope(room, breaks_at=math.inf):
    joint = pymunk.SlideJoint(room.bodies["crate"], room.bodies["bob"], (0, 0), (0, 0), 0, 1.2)
    room.bodies["crate"].rope = room.add_joint(joint, breaks_at=breaks_at)


def cut(room):
    room.remove_joint(room.bodies["crate"].rope)


def shorten(room):
    room.joints[room.bodies["crate"].rope].max = 0.85


def grapple(room, me):
    if "Space" in me.pressed:
        joint = pymunk.DampedSpring(me.body, room.space.static_body, (0, 0), (-2, 4), 1, 12, 1)
        me.body.line = room.add_joint(joint)
    elif "Space" not in me.keys and getattr(me.body, "line", None):
        room.remove_joint(me.body.line)
        me.body.line = None


def winch(room, me):
    if "Space" in me.pressed:
        joint = pymunk.SlideJoint(me.body, room.space.static_body, (0, 0), (-2, 4), 0, 4)
        me.body.line = room.add_joint(joint)
    elif "Space" in me.keys:
        room.joints[me.body.line].max -= 0.05


def reel(room, me):
    """It finds its line in the room, as the climbers example does."""
    line = next((name for name, joint in room.joints.items() if joint.a is me.body), None)
    if "Space" in me.pressed:
        room.add_joint(pymunk.SlideJoint(me.body, room.space.static_body, (0, 0), (-2, 4), 0, 4))
    elif line and "Space" in me.keys:
        room.joints[line].max -= 0.05
    elif line:
        room.remove_joint(line)


def throttle(room, me):
    for motor in me.body.motors:
        motor.rate += 1 if "Space" in me.keys else 0


def shove(room, me):
    if "Space" in me.pressed:
        room.push("crate", (0, 4), (1.3, 0.9))


def tie(room, space, crate, bob):
    room.add_joint(pymunk.SlideJoint(crate, bob, (0, 0), (0, 0), 0, 1.2), breaks_at=60)


def hang(room, space, crate, bob):
    crate.hoist = pymunk.SlideJoint(crate, space.static_body, (0, 0), (1.2, 4), 0, 3.6)
    space.add(crate.hoist)


def hoist(room, me):
    if "Space" in me.keys:
        room.bodies["crate"].hoist.max -= 0.05


def flip(room):
    room.space.gravity = 3, 2


PLAYS = {
    "a shape grows": Play({12: widen}),
    "a sliding shape loses its friction": Play({0: kick("crate", 2, 0), 12: grease}),
    "a shape is replaced": Play({12: replace_hull}),
    "a shape comes and goes": Play({12: extend, 18: retract}),
    "a moving body gets heavier": Play(
        {0: kick("bob", -3, 0), 10: lambda room: setattr(room.bodies["bob"], "mass", 9)}
    ),
    "control grows its shape": Play(control=swell),
    "control adds and removes a shape": Play(control=punch),
    "control changes its mass": Play(control=fatten),
    "control changes its surface": Play(control=tread),
    "a rope is tied and cut": Play({3: rope, 4: kick("bob", 5, 1), 16: cut}),
    "a rope is shortened": Play({3: rope, 14: shorten}),
    "a new rope snaps": Play({3: lambda room: rope(room, 60), 8: kick("bob", 5, 1)}),
    "a rope from set-up snaps": Play({8: kick("bob", 5, 1)}, prepare=tie),
    "control ties and cuts a spring": Play(control=grapple),
    "control winds a rope in": Play(control=winch),
    "control finds its rope, reels it in and lets go": Play(control=reel),
    "control hoists another's crate": Play(control=hoist, prepare=hang, theirs=True),
    "a rope is tied to another's crate": Play(
        {3: rope, 14: cut, 4: lambda room: room.push("bob", (5, 1), (2.1, 0.25))}, theirs=True
    ),
    "control turns gravity": Play(control=lambda room, me: "Space" in me.pressed and flip(room)),
    "control speeds its motors up": Play(
        control=throttle, avatar=lambda space, x: car(space, (x - 0.8, 0))
    ),
    "control pushes off centre": Play(control=shove),
}


@pytest.mark.parametrize("name", PLAYS)
def test_it_goes_as_on_one_machine(name):
    assert max(PLAYS[name].errors(0.2)) < 0.02
