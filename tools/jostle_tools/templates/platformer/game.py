"""Walk, jump and push crates together."""

import math

import pymunk

from jostle import Game

# The size is the metres in view, with (0, 0) in the middle and y up.
game = Game("My game", id="my-game", size=(20, 12))

FLOOR = -4.5
SPEED = 6  # metres a second
JUMP_SPEED = 11


def wall(space, left, bottom, right, top):
    shape = pymunk.Poly.create_box_bb(space.static_body, pymunk.BB(left, bottom, right, top))
    shape.friction = 1
    space.add(shape)


@game.setup
def level(room, space):
    """Ordinary pymunk. Every body that can move is shared with the other players."""
    space.gravity = 0, -20
    wall(space, -30, -30, 30, FLOOR)
    wall(space, -30, -30, -9.5, 30)
    wall(space, 9.5, -30, 30, 30)
    wall(space, -9.5, -2.6, -7, -2.3)

    for place in [(0, FLOOR + 0.5), (5, FLOOR + 0.5), (5, FLOOR + 1.5)]:
        crate = pymunk.Body()
        crate.position = place
        box = pymunk.Poly.create_box(crate, (0.9, 0.9), radius=0.05)
        box.mass, box.friction, box.color = 1, 0.6, "#dba15a"
        space.add(crate, box)


@game.avatar
def walker(room, space, player):
    """Runs in every tab, for each player."""
    body = pymunk.Body(mass=3, moment=math.inf)  # it never tips over
    body.position = -6 + player.seat % 4 * 1.3, FLOOR + 0.7
    space.add(body, pymunk.Poly.create_box(body, (0.3, 0.6), radius=0.3))
    return body


def on_ground(body):
    normals = []
    body.each_arbiter(lambda contact: normals.append(contact.normal))
    return any(normal.y < -0.6 for normal in normals)


@game.control
def walk(room, me, dt):
    """Runs 60 times a second. `me.axis` is the arrow keys, WASD or a phone's stick."""
    shortfall = me.axis.x * SPEED - me.body.velocity.x
    me.body.apply_force_at_local_point((30 * shortfall, 0))
    if "Space" in me.keys and on_ground(me.body):
        me.body.velocity = me.body.velocity.x, JUMP_SPEED
        room.play("jump")


@game.draw
def draw(room, screen):
    screen.space()
    if room.me.body:  # a spectator has none
        screen.caption("Arrows to walk, Space to jump")
