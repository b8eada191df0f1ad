"""Uses all that a relay provides, on a map from Tiled. Its test supplies the map's files."""

from dataclasses import dataclass, field

import png
import pymunk

from jostle import Game
from jostle.tiled import Map

LEVEL = Map("maps/zlib.json")
WIDTH = png.Reader(filename="art/sheet.png").read()[0]
SPACES = []


@dataclass
class State:
    ticks: int = 0
    width: int = 0
    visits: int = 0
    rolled: list[int] = field(default_factory=list)


game = Game("Solo", size=(11, 6), state=State, packages=["pypng"], computers=2)


@game.setup
def build(room, space):
    SPACES.append(space)
    space.gravity = 0, -10
    space.add(*LEVEL.shapes("ground", space.static_body))


@game.avatar
def ball(room, space, player):
    body = pymunk.Body(1, 1)
    body.position = 6 + player.seat, 2
    space.add(body, pymunk.Circle(body, 0.3))
    return body


@game.control
def play(room, me, dt):
    me.body.velocity = me.axis.x, me.body.velocity.y
    if "Space" in me.pressed:
        room.storage["visits"] = room.storage.get("visits", 0) + 1
        room.call(note, room.storage["visits"])


@game.computer
def think(room, me, dt):
    me.axis = 9 - me.body.position.x, 0


@game.rule
def note(room, sender, visits):
    room.state.visits, room.state.width = visits, WIDTH
    room.roll(2)


@game.on_roll
def landed(room, roll):
    room.call(count, list(roll.values))


@game.rule
def count(room, sender, values):
    room.state.rolled = values


@game.every(0.2)
def tick(room):
    room.state.ticks += 1


@game.draw
def draw(room, screen):
    assert SPACES[-1] is room.space, "The computer player shares this tab's globals."
    screen.follow((5.5, 3), smoothing=0)
    LEVEL.draw(screen)
    screen.space()
