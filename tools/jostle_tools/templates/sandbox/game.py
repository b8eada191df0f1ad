"""Drag, throw and stack things together."""

import random

import pymunk

from jostle import Game

# The size is the metres in view, with (0, 0) in the middle and y up.
game = Game("My game", id="my-game", size=(20, 12))

FLOOR = -4.5
MOST_BODIES = 100


@game.setup
def level(room, space):
    """Ordinary pymunk. Every body that can move is shared with the other players."""
    space.gravity = 0, -12
    for edges in [(-40, -40, 40, FLOOR), (-40, -40, -9.5, 60), (9.5, -40, 40, 60)]:
        wall = pymunk.Poly.create_box_bb(space.static_body, pymunk.BB(*edges))
        wall.friction, wall.elasticity = 1, 0.8
        space.add(wall)

    for number in range(5):
        block = pymunk.Body()
        block.position = -6 + 3 * number, FLOOR + 0.6
        box = pymunk.Poly.create_box(block, (1.1, 1.1), radius=0.05)
        box.mass, box.friction = 1, 0.7
        space.add(block, box)


def drop_ball(space, color):
    body = pymunk.Body()
    body.position = random.uniform(-8, 8), 4
    circle = pymunk.Circle(body, 0.5)
    circle.mass, circle.friction, circle.elasticity, circle.color = 0.5, 0.7, 0.8, color
    space.add(body, circle)


@game.control
def play(room, me, dt):
    """Runs 60 times a second. What it does with pymunk happens once, for everyone."""
    room.drag()
    if "Space" in me.pressed and len(room.space.bodies) < MOST_BODIES:
        drop_ball(room.space, me.color)
        room.play("pop")


@game.draw
def draw(room, screen):
    screen.space()
    if room.me.seat is not None:  # a spectator has none
        screen.caption("Drag anything. Space drops a ball.")
