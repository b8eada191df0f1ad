"""300 balls that spin until Space is pressed, and players whose place tells the room's time."""

import math
from dataclasses import dataclass, field

import pymunk

from jostle import Game

SPEED = 0.2


@dataclass
class State:
    spinning: bool = True
    lags: dict = field(default_factory=dict)
    """For each player, second by second: how late they saw the other at worst."""


game = Game("Spinners", size=(40, 30), state=State)
watch = {"worst": 0.0, "second": 0}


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
    body.position = room.now * SPEED, 11 + 1.5 * player.seat
    space.add(body, pymunk.Circle(body, 0.5))
    return body


@game.control
def run(room, me, dt):
    me.body.velocity = room.state.spinning * (room.now * SPEED - me.body.position.x) / dt, 0
    if "Space" in me.pressed:
        room.call(stop)


@game.update
def look(room, dt):
    if not room.state.spinning:
        for name, body in room.bodies.items():
            if room.owns(name) and body.angular_velocity:
                body.angular_velocity = 0
        return
    for player in room.players.values():
        if player.body and player is not room.me:
            watch["worst"] = max(watch["worst"], room.now - room.pose(player.avatar)[0].x / SPEED)
    if int(room.now) > watch["second"]:
        room.call(report, round(watch["worst"], 2))
        watch.update(worst=0.0, second=int(room.now))


@game.rule
def report(room, sender, lag):
    room.state.lags.setdefault(room.players[sender].name, []).append(lag)


@game.rule
def stop(room, sender):
    room.state.spinning = False
