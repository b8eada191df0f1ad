"""Gather gems, jump on slimes and find the door, in a level made with the Tiled editor."""

from dataclasses import dataclass
from math import copysign, inf

import pymunk
from pymunk import Vec2d

from jostle import Game, Player, Room, Screen
from jostle.tiled import Map


@dataclass
class Trip:
    gems: int = 0
    finder: str = ""  # of the door


game = Game("Caves", size=(22, 13), state=Trip, seats=4)
LEVEL = Map("maps/caves.tmx")
START = LEVEL.things("start")[0].position
GEMS = sum(thing.kind == "gem" for thing in LEVEL.things("things"))
CAVER, SPIKES, SLIME, GEM, DOOR = range(1, 6)  # collision types
ROCK, ALIVE = pymunk.ShapeFilter(mask=1), pymunk.ShapeFilter(categories=2)
SPEED, JUMP = 7, 14.5


@game.setup
def cave(room: Room, space: pymunk.Space) -> None:
    space.gravity = 0, -30
    space.add(*LEVEL.shapes("ground", space.static_body))
    for shape in LEVEL.shapes("spikes", space.static_body):
        shape.collision_type, shape.filter = SPIKES, ALIVE
        space.add(shape)
    for number, thing in enumerate(LEVEL.things("things")):
        walks = thing.kind == "slime"
        body = pymunk.Body(2, inf, pymunk.Body.DYNAMIC if walks else pymunk.Body.KINEMATIC)
        body.position, body.image = thing.position, thing.sprite
        shape = pymunk.Circle(body, 0.4, (0, -0.1))
        shape.collision_type = {"slime": SLIME, "gem": GEM, "door": DOOR}[thing.kind]
        shape.sensor, shape.filter = not walks, ALIVE
        space.add(body, shape)
        room.share(f"{thing.kind}{number}", body)


@game.avatar
def caver(room: Room, space: pymunk.Space, player: Player) -> pymunk.Body:
    body = pymunk.Body(2, inf)
    body.position = start_of(player)
    shape = pymunk.Circle(body, 0.42)
    shape.collision_type, shape.filter = CAVER, ALIVE
    space.add(body, shape)
    return body


def start_of(player: Player) -> Vec2d:
    return START + Vec2d(player.seat or 0, 0)


@game.control
def run(room: Room, me: Player, dt: float) -> None:
    if not (body := me.body):
        return
    touching: list[tuple[pymunk.Shape, bool]] = []  # each shape, and whether it is underfoot
    body.each_arbiter(lambda contact: touching.append((contact.shapes[1], contact.normal.y < -0.5)))
    body.velocity += ((me.axis.x * SPEED - body.velocity.x) * 15 * dt, 0)
    for shape, underfoot in touching:
        if shape.collision_type == SLIME and underfoot and shape.body:
            body.velocity = body.velocity.x, JUMP * 0.7
            room.emit(puff, shape.body.position, "#e0609a", "hit")
            room.space.remove(shape.body, shape)
        elif shape.collision_type in (SLIME, SPIKES):
            room.emit(puff, body.position, me.color, "lose")
            body.position, body.velocity = start_of(me), (0, 0)
            break
        elif underfoot and (me.keys & {"Space", "GamepadA"} or me.axis.y > 0.6):
            body.velocity = body.velocity.x, JUMP


@game.step
def patrol(room: Room, dt: float) -> None:
    """A slime walks on until there is a wall or a drop ahead. Far from everyone, it dozes."""
    cavers = [player.body.position for player in room.players.values() if player.body]
    for slime in [body for name, body in room.bodies.items() if name.startswith("slime")]:
        way = copysign(1, slime.velocity.x)
        speed = 1.6 * any(abs(x - slime.position.x) < 12 for x, _ in cavers)
        wall, floor = (
            room.space.point_query_nearest(slime.position + Vec2d(way / 2, y), 0, ROCK)
            for y in (0, -0.6)
        )
        if speed or slime.velocity.x:
            slime.velocity = speed * (way if floor and not wall else -way), slime.velocity.y


@game.hit(CAVER, GEM)
def gather(room: Room, sender: int, caver: str, gem: str) -> None:
    room.state.gems += 1
    body = room.bodies[gem]
    room.emit(puff, body.position, "#5fe0f0", "pop")
    room.space.remove(body, *body.shapes)


@game.hit(CAVER, DOOR)
def escape(room: Room, sender: int, caver: str, door: str) -> None:
    if not room.state.finder:
        names = (player.name for player in room.players.values() if player.avatar == caver)
        room.state.finder = next(names, "Someone")
        room.emit(puff, room.bodies[door].position, "#ffd84d", "win")


@game.event
def puff(room: Room, sender: int, at: Vec2d, color: str, sound: str) -> None:
    room.burst(at, color)
    room.play(sound)


@game.draw
def draw(room: Room, screen: Screen) -> None:
    cavers = [player.body for player in room.players.values() if player.body]
    screen.follow(room.me.body or next(iter(cavers), START), bounds=LEVEL.bounds)
    screen.background("#1c1830")
    LEVEL.draw(screen)
    screen.space()
    screen.text(f"{room.state.gems} of {GEMS} gems", (0, screen.size.y / 2 - 0.7), fixed=True)
    if room.state.finder:
        screen.text(f"{room.state.finder} found the way out!", (0, 2), size=1, fixed=True)
        if room.me.body and screen.button("Play again", (0, 0), fixed=True):
            room.reset()
    elif room.me.body:
        screen.caption("Arrows to run, Space to jump. Land on slimes, and find the door.")
