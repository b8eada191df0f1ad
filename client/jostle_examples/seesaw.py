"""A plank, a chain, and a crate that is too heavy for one."""

import math

import pymunk

from jostle import Game, Player, Room, Screen

game = Game("See-saw", size=(20, 12))
FLOOR = -4.5
VIEW = pymunk.BB(-10, -6, 10, 6)
PUSH = 90  # newtons; the crate needs 140


def timber(
    space: pymunk.Space, at: tuple[float, float], size: tuple[float, float], mass: float
) -> pymunk.Body:
    body = pymunk.Body()
    body.position = at
    shape = pymunk.Poly.create_box(body, size)
    shape.mass, shape.friction, shape.color = mass, 0.7, "#d39a55"
    space.add(body, shape)
    return body


@game.setup
def yard(room: Room, space: pymunk.Space) -> None:
    space.gravity = 0, -20
    for area in ((-60, -40, 60, FLOOR), (-60, -40, -9.7, 60), (9.7, -40, 60, 60)):
        shape = pymunk.Poly.create_box_bb(space.static_body, pymunk.BB(*area))
        shape.friction, shape.color = 1, "#39466b"
        space.add(shape)

    plank = timber(space, (-5.5, FLOOR + 0.7), (6, 0.24), 4)
    space.add(pymunk.PivotJoint(space.static_body, plank, plank.position))
    room.share("plank", plank)
    room.share("crate", timber(space, (3.5, FLOOR + 0.8), (2, 1.6), 10))

    above = space.static_body
    for n in range(8):
        link = timber(space, (-1.5, 3.6 - n * 0.7), (0.18, 0.6), 0.4)
        joint = pymunk.PivotJoint(above, link, (-1.5, 3.95 - n * 0.7))
        joint.collide_bodies = False
        space.add(joint, pymunk.DampedRotarySpring(above, link, 0, 0, 0.15))
        room.share(f"link{n}", link)
        above = link
    for part in space.constraints:
        part.hidden = isinstance(part, pymunk.DampedRotarySpring)


@game.avatar
def walker(room: Room, space: pymunk.Space, player: Player) -> pymunk.Body:
    body = pymunk.Body(3, math.inf)
    row, column = divmod(player.seat or 0, 3)
    body.position = 1.3 - column * 1.2, FLOOR + 0.7 + row * 1.4
    space.add(body, pymunk.Poly.create_box(body, (0.6, 0.9), radius=0.17))
    return body


@game.control
def walk(room: Room, me: Player, dt: float) -> None:
    room.drag(max_force=60)
    body = me.body
    if body is None:
        return
    # Feet grip when standing, so nobody creeps down the plank, but never cling to a wall.
    (feet,), grip = body.shapes, 0 if me.axis.x else 0.5
    if feet.friction != grip:  # setting it would keep the body awake
        feet.friction = grip
    # A player who drags has only one hand left to push with.
    most = PUSH if me.axis.x and not me.pointer_down else PUSH / 2
    force = (me.axis.x * 4 - body.velocity.x) / dt * body.mass
    if abs(force) > 0.03:
        body.apply_force_at_local_point((max(-most, min(most, force)), 0))
    normals: list[pymunk.Vec2d] = []
    body.each_arbiter(lambda contact: normals.append(contact.normal))
    if ("Space" in me.keys or me.axis.y > 0.6) and any(normal.y < -0.6 for normal in normals):
        body.velocity = body.velocity.x, 9.5


@game.draw
def draw(room: Room, screen: Screen) -> None:
    # An upright phone is too narrow for the whole level, so there the camera follows closely.
    zoom = max(1, screen.size.y / 20) if room.me.body else 1
    screen.follow(room.me.body or (0, 0), zoom=zoom, bounds=VIEW)
    screen.background("#f7b267", "#fdebc8")
    screen.polygon([(-6.2, FLOOR), (-4.8, FLOOR), (-5.5, FLOOR + 0.7)], "#8a6a4a")
    screen.rect((-1.5, 4.1), (2, 0.3), "#8a6a4a", radius=0.1)
    screen.space()
    screen.text("Takes\ntwo", screen.pose("crate")[0] + (0, 0.25), "#5a3b17", size=0.42)
    if room.me.body is None:
        return
    alone = "Tip the plank and swing the chain. For the crate, send the link to a friend."
    task = alone if len(room.players) < 2 else "Push the crate together."
    screen.caption(f"Arrows to walk, Space to jump. {task}")
    # Nobody can get behind a crate that is against the wall.
    if room.bodies["crate"].position.x > 7.7 and screen.button("Start again", (7.4, -1)):
        room.reset()
