"""300 balls spin until Space is pressed. An avatar's x is the room's time, which shows its lag."""

import math
from dataclasses import dataclass

import pymunk

from jostle import Game


@dataclass
class Lag:
    since: float = 0
    worst: float = 0
    seconds: int = 0


game = Game("Spinners", size=(40, 30), state=Lag)


@game.setup
def level(room, space):
    for n in range(300):
        body = pymunk.Body(1, 1)
        body.position, body.angular_velocity = (n % 20 * 1.5 - 15, n // 20 * 1.5 - 12), 3
        space.add(body, pymunk.Circle(body, 0.3))
        room.share(f"b{n}", body)


@game.avatar
def runner(room, space, player):
    body = pymunk.Body(1, math.inf)
    body.position = room.now, 20 + 2 * player.seat
    space.add(body, pymunk.Circle(body, 0.5))
    return body


@game.control
def run(room, me, dt):
    # With no velocity, so that no guess at it can hide a late snapshot.
    me.body.position = room.now, me.body.position.y
    if "Enter" in me.pressed:
        room.call(begin)
    if "Space" in me.pressed:
        room.emit(stop)
    for other in room.players.values() if room.state.since else ():
        lag = room.now - room.pose(other.avatar)[0].x
        if lag > room.state.worst + 0.01 and round(room.now * 60) % 3 == 0:
            room.call(note, lag)


@game.rule
def begin(room, player):
    room.state.since, room.state.worst = room.now, 0


@game.rule
def note(room, player, lag):
    room.state.worst = max(room.state.worst, lag)


@game.every(1)
def count(room):
    room.state.seconds += 1


@game.event
def stop(room, sender):
    for name, body in room.bodies.items():
        if name.startswith("b") and room.owns(name):
            body.angular_velocity = 0


@game.draw
def draw(room, screen):
    screen.text(f"{room.state.worst:.2f} s", (0, 0))
