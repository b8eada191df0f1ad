"""Race over the hills to the flag and back. Ram whoever is in the way, or hop over them."""

import math
from dataclasses import dataclass, field
from itertools import pairwise

import pymunk
from pymunk import BB, Vec2d

from jostle import Game, Player, Room, Screen


@dataclass
class Race:
    starts_at: float = 0  # in room time
    turned: list[int] = field(default_factory=list)  # the ids of those who have been to the flag
    winner: str = ""
    solo: bool = False  # it began with one person


game = Game("Rally", size=(24, 14), state=Race, seats=4, computers=2)
START, FLAG, WEST, EAST = 0, 70, -16, 78
TOP_SPIN, TORQUE, BRAKE, TILT, HOP = 30, 22, 8, 30, 8


def height(x: float) -> float:
    """The grid and the turn are flat, and the hills between them grow."""
    fade = max(0, min(1, (x - START - 2) / 20, (FLAG - 3 - x) / 10))
    return fade * (1.3 * math.sin(x / 3.6) + 0.35 * math.sin(x / 1.5))


ROAD = [Vec2d(x, height(x)) for x in range(WEST, EAST + 1)]


@game.setup
def hills(room: Room, space: pymunk.Space) -> None:
    space.gravity = 0, -14
    # Solid slices, as a thin line would let a hard landing through.
    slices = [[a, b, (b.x, -9), (a.x, -9)] for a, b in pairwise(ROAD)]
    slices += [[(x, -9), (x + 20, -9), (x + 20, 40), (x, 40)] for x in (WEST - 20, EAST)]
    for corners in slices:
        shape = pymunk.Poly(space.static_body, corners, radius=0.05)
        shape.friction, shape.hidden = 1, True
        space.add(shape)


@game.avatar
def car(room: Room, space: pymunk.Space, player: Player) -> pymunk.Body:
    """The wheels are jointed to the chassis, so they are parts of the avatar."""
    own = pymunk.ShapeFilter(group=player.id)
    chassis = pymunk.Body(8, 6)
    chassis.position = START - 2 - 3.2 * (player.seat or 0), 1
    outline = [(-1.1, -0.2), (1.1, -0.2), (1.1, 0.1), (0.4, 0.55), (-0.4, 0.55), (-1.1, 0.1)]
    shell = pymunk.Poly(chassis, outline, radius=0.08)
    shell.filter, shell.friction, shell.elasticity = own, 0.2, 0.6
    space.add(chassis, shell)
    chassis.wheels, chassis.motors = [], []
    for x in (-0.7, 0.7):
        wheel = pymunk.Body(1.5, 0.15)
        wheel.position = chassis.local_to_world((x, -0.5))
        tyre = pymunk.Circle(wheel, 0.38)
        tyre.filter, tyre.friction, tyre.color = own, 1.4, "#23283a"
        groove = pymunk.GrooveJoint(chassis, wheel, (x, -0.15), (x, -0.6), (0, 0))
        spring = pymunk.DampedSpring(chassis, wheel, (x, 0), (0, 0), 0.6, 400, 35)
        motor = pymunk.SimpleMotor(chassis, wheel, 0)
        groove.hidden, spring.hidden, motor.max_force = True, True, BRAKE
        space.add(wheel, tyre, groove, spring, motor)
        chassis.wheels.append(wheel)
        chassis.motors.append(motor)
    return chassis


def is_touching(body: pymunk.Body) -> bool:
    contacts: list[pymunk.Arbiter] = []
    body.each_arbiter(contacts.append)
    return bool(contacts)


@game.control
def drive(room: Room, me: Player, dt: float) -> None:
    chassis = me.body
    if chassis is None:
        return
    throttle = me.axis.x if 0 < room.state.starts_at <= room.now else 0
    for motor in chassis.motors:
        wanted = (TOP_SPIN * throttle, TORQUE if throttle else BRAKE)
        if (motor.rate, motor.max_force) != wanted:  # setting either would keep the car awake
            motor.rate, motor.max_force = wanted
    grounded = any(map(is_touching, chassis.wheels))
    lean = math.remainder(chassis.angle, math.tau)
    if abs(lean) > 1 or not grounded:  # nobody stays on their roof
        chassis.torque = -TILT * (3 * lean + chassis.angular_velocity)
    if "Space" in me.pressed and (grounded or is_touching(chassis)):
        for body in (chassis, *chassis.wheels):
            body.velocity += (0, HOP)


@game.computer
def race(room: Room, me: Player, dt: float) -> None:
    """It never quite floors it, and hops when something holds it up."""
    if me.body and not room.state.winner:
        me.axis = -0.8 if me.id in room.state.turned else 0.8, 0
        held_up = abs(me.body.velocity.x) < 2 and room.now > room.state.starts_at + 1
        if held_up and room.now % 1 < 0.1:
            me.keys = {"Space"}


@game.update
def watch_the_lines(room: Room, dt: float) -> None:
    me = room.me
    if me.body and not room.state.winner:
        homeward = me.id in room.state.turned
        if me.body.position.x < START if homeward else me.body.position.x > FLAG:
            room.call(cross, homeward, once=(me.id, homeward, room.state.starts_at))


@game.rule
def cross(room: Room, sender: int, finishing: bool) -> None:
    if not finishing:
        room.state.turned.append(sender)
    elif not room.state.winner and sender in room.players:
        room.state.winner = room.players[sender].name
        room.emit(cheer)


def people(room: Room) -> int:
    return sum(not player.computer for player in room.players.values())


@game.rule
def line_up(room: Room, sender: int) -> None:
    room.state = Race(starts_at=room.now + 3, solo=people(room) < 2)
    room.reset(keep_state=True)


@game.every(0.25)
def marshal(room: Room) -> None:
    """The first driver gets a start, and so does the first to join a lone one."""
    if (room.players and not room.state.starts_at) or (room.state.solo and people(room) > 1):
        line_up(room, 0)


@game.event
def cheer(room: Room, sender: int) -> None:
    room.play("win")


@game.draw
def draw(room: Room, screen: Screen) -> None:
    cars = [player.body for player in room.players.values() if player.body]
    screen.follow(room.me.body or next(iter(cars), (0, 0)), bounds=BB(WEST - 1, -5, EAST + 1, 30))
    screen.background("#6fb7f0", "#e3f3ff")
    for x, color in ((START, "#f5f5f5"), (FLAG, "#ff6b57")):
        screen.line((x, 0), (x, 4), "#39466b", width=0.12)
        screen.polygon([(x, 4), (x + 1.6, 3.4), (x, 2.8)], color)
    edges = [(EAST, 40), (EAST + 40, 40), (EAST + 40, -40), (WEST - 40, -40), (WEST - 40, 40)]
    screen.polygon([*ROAD, *edges, (WEST, 40)], "#5d9c59")
    screen.space()
    top = screen.size.y / 2 - 1
    screen.line((-6, top), (6, top), "#39466b", width=0.1, fixed=True)
    for player in room.players.values():
        if player.body:
            way = max(0, min(1, screen.pose(player.body)[0].x / FLAG))
            screen.circle((way * 12 - 6, top), 0.28, player.color, fixed=True)
    wait, playing = room.state.starts_at - room.now, room.me.body is not None
    if news := f"{room.state.winner} wins!" if room.state.winner else wait > 0 and math.ceil(wait):
        screen.text(news, (0, 3), "#1d2745", size=1.6, fixed=True)
    if playing:
        goal = "Now back to the start!" if room.me.id in room.state.turned else "To the red flag!"
        screen.caption(f"{goal} Arrows to drive, Space to hop.")
        if wait <= 0 and screen.button("New race", (0, 1 - screen.size.y / 2), fixed=True):
            room.call(line_up)
