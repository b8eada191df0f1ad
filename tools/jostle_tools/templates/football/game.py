"""Two teams and one ball, seen from above."""

import math
from dataclasses import dataclass

import pymunk

from jostle import Game


@dataclass
class Score:
    left: int = 0
    right: int = 0


# Every tab reads the score as room.state. `predict` lets players who both run meet exactly.
game = Game("My game", id="my-game", size=(20, 12), state=Score, predict=True)

BALL, LEFT_GOAL, RIGHT_GOAL = 1, 2, 3  # collision types
TEAM_COLORS = "#ff6b57", "#3fa9f5"


@game.setup
def pitch(room, space):
    """Ordinary pymunk. Every body that can move is shared with the other players."""
    space.damping = 0.4
    for edges in [(-20, -20, 20, -5), (-20, 4.5, 20, 20), (-20, -20, -9.5, 20), (9.5, -20, 20, 20)]:
        wall = pymunk.Poly.create_box_bb(space.static_body, pymunk.BB(*edges))
        wall.elasticity, wall.color = 0.9, "#1a2138"
        space.add(wall)
    for x, kind, color in [(-9.5, LEFT_GOAL, TEAM_COLORS[0]), (8.7, RIGHT_GOAL, TEAM_COLORS[1])]:
        goal = pymunk.Poly.create_box_bb(space.static_body, pymunk.BB(x, -2, x + 0.8, 2))
        goal.sensor, goal.collision_type, goal.color = True, kind, color
        space.add(goal)

    ball = pymunk.Body()
    circle = pymunk.Circle(ball, 0.4)
    circle.mass, circle.elasticity, circle.collision_type, circle.color = 0.5, 0.9, BALL, "white"
    space.add(ball, circle)
    space.ball = ball


@game.avatar
def footballer(room, space, player):
    """Even seats defend the left goal, and odd seats the right."""
    row, team = divmod(player.seat, 2)
    body = pymunk.Body(mass=3, moment=math.inf)
    body.position = (-5, 5)[team], (0, 2, -2)[row % 3]
    disc = pymunk.Circle(body, 0.6)
    disc.elasticity, disc.color = 0.6, TEAM_COLORS[team]
    space.add(body, disc)
    return body


@game.control
def run(room, me, dt):
    """Runs 60 times a second. `me.axis` is the arrow keys, WASD or a phone's stick."""
    me.body.apply_force_at_local_point((me.axis * 7 - me.body.velocity) * 15)


# These are rules: each runs once for the whole room, and only rules may change room.state.
@game.hit(BALL, RIGHT_GOAL)
def left_scores(room, sender, ball, goal):
    room.state.left += 1
    room.reset(keep_state=True)


@game.hit(BALL, LEFT_GOAL)
def right_scores(room, sender, ball, goal):
    room.state.right += 1
    room.reset(keep_state=True)


@game.draw
def draw(room, screen):
    screen.background("#2f8f55")
    screen.line((0, -5), (0, 4.5), "#ffffff50", width=0.08)
    screen.circle((0, 0), 1.8, "#ffffff50", width=0.08)
    screen.space()
    screen.text(f"{room.state.left} : {room.state.right}", (0, 5.25), size=0.9)
    if room.me.body:  # a spectator has none
        screen.caption("Arrows to run")
