"""Breakout in plain pymunk, with no call on the room."""

from itertools import pairwise
from math import inf

import pymunk

from jostle import Game

game = Game("Breakout", size=(600, 600))
BALL, BRICK, GUTTER = 1, 2, 3


def add(space, shape, at, kind, color):
    shape.body.position = at
    shape.elasticity, shape.collision_type, shape.color = 1, kind, color
    space.add(shape.body, shape)
    return shape.body


def slab(size):
    return pymunk.Poly.create_box(pymunk.Body(body_type=pymunk.Body.KINEMATIC), size)


def smash(arbiter, space, data):
    space.remove(arbiter.shapes[0], arbiter.shapes[0].body)
    space.score += 1


def lose(arbiter, space, data):
    space.remove(arbiter.shapes[0], arbiter.shapes[0].body)


@game.setup
def level(room, space):
    for a, b in pairwise([(-250, -250), (-250, 250), (250, 250), (250, -250), (-250, -250)]):
        wall = pymunk.Segment(space.static_body, a, b, 8)
        wall.elasticity, wall.collision_type = 1, GUTTER if a[1] == b[1] < 0 else 0
        space.add(wall)
    space.bat, space.score = add(space, slab((100, 16)), (0, -200), 0, "#ff6b57"), 0
    for n in range(27):
        add(space, slab((46, 20)), (n % 9 * 50 - 200, n // 9 * 24 + 100), BRICK, "#3fa9f5")
    space.on_collision(BRICK, BALL, separate=smash)
    space.on_collision(BALL, GUTTER, begin=lose)


@game.control
def play(room, me, dt):
    bat = room.space.bat
    if me.axis.x or me.released:
        bat.velocity = 300 * me.axis.x, 0
    if "Space" in me.pressed:
        above = bat.position.x, -170
        ball = add(room.space, pymunk.Circle(pymunk.Body(1, inf), 7), above, BALL, "white")
        ball.apply_impulse_at_local_point((0, 400))


@game.draw
def draw(room, screen):
    screen.space()
    screen.text(f"Score: {room.space.score}", (0, 278))
