"""A two-seat game that uses every kind of drawing, and counts what its controls are told."""

from dataclasses import dataclass

import pymunk

from jostle import Game


@dataclass
class State:
    clicks: int = 0


game = Game("Easel", size=(20, 12), state=State, seats=2, spectators=1)


@game.setup
def level(room, space):
    for name, x in [("shown", -6), ("hidden", -3), ("marker", 0)]:
        body = pymunk.Body()
        body.position = x, -4
        shape = pymunk.Circle(body, 1)
        shape.mass, shape.color, shape.hidden = 1, (0, 255, 255, 255), name != "shown"
        shape.sensor = name == "marker"
        space.add(body, shape)
        room.share(name, body)


@game.rule
def count(room, sender):
    room.state.clicks += 1


@game.control
def control(room, me, dt):
    if room.owns("marker") and (me.pointer_down or "KeyD" in me.keys):
        room.bodies["marker"].position += (0.01, 0)
    if "KeyX" in me.keys or "q" in me.keys:
        raise ValueError("<b>boom</b>")


@game.draw
def draw(room, screen):
    screen.background("#000000")
    screen.follow((2, 0) if room.state.clicks else (0, 0), smoothing=0)
    screen.space()
    screen.circle((-6, 3), 1, "red")
    screen.rect((-3, 3), (2, 0.4), (0, 255, 0), angle=0.785)
    screen.polygon([(-1, 2), (1, 2), (0, 4)], "#0000ff")
    screen.line((2, 2), (4, 4), "yellow", width=0.4)
    screen.image("art/two tones.svg", (6, 3), 2)
    screen.text("█", (-6, 0), "#ff00ff", size=2, fixed=True)
    screen.caption("██ " * 30)
    if screen.button("Count", (6, -4), fixed=True):
        room.call(count)
        room.play("win")
        room.play("missing.wav")
        for shape in room.bodies["shown"].shapes:
            shape.color = "#ff8000"
