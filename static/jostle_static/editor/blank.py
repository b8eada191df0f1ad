"""Run with the arrow keys, jump with Space, and push the ball."""

from itertools import pairwise

import pymunk

from jostle import Game

game = Game("My game", size=(16, 12))  # metres in view


@game.setup
def level(room, space):
    space.gravity = 0, -15
    corners = [(-7, 50), (-7, -5), (7, -5), (7, 50)]
    for a, b in pairwise(corners):
        wall = pymunk.Segment(space.static_body, a, b, 0.5)
        wall.friction, wall.elasticity = 1, 1
        space.add(wall)

    ball = pymunk.Body()
    ball.position = 0, 3
    circle = pymunk.Circle(ball, 0.8)
    circle.mass, circle.friction, circle.elasticity = 0.5, 0.5, 0.8
    space.add(ball, circle)


@game.avatar
def character(room, space, player):
    body = pymunk.Body(2, float("inf"))
    body.position = [-4, 4, -2, 2][player.seat % 4], -3
    space.add(body, pymunk.Circle(body, 0.6))
    return body


@game.control
def move(room, me, dt):
    me.body.velocity = 6 * me.axis.x, me.body.velocity.y
    if "Space" in me.pressed:
        me.body.velocity = me.body.velocity.x, 9
        print(me.name, "jumps")
