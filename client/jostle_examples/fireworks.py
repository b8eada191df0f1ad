"""Take a rocket from the box, and light it."""

import math

import pymunk
from pymunk import Vec2d

from jostle import Game, Player, Room, Screen

game = Game("Fireworks", size=(20, 12))
GROUND, BOX = -4.5, 0.0
VIEW = pymunk.BB(-10, -6, 10, 6)
BURN, BURST = 1.15, 1.6  # seconds
COLORS = ("#ff6b81", "#ffd84d", "#6be5ff", "#b58cff", "#7dff9b")
RAYS = [(*Vec2d(0.55 + n % 3 * 0.22, 0).rotated(n * math.tau / 30), n % 3 == 0) for n in range(30)]


@game.setup
def meadow(room: Room, space: pymunk.Space) -> None:
    space.gravity = 0, -12
    for area in ((-60, -40, 60, GROUND), (-60, -40, -10, 60), (10, -40, 60, 60)):
        shape = pymunk.Poly.create_box_bb(space.static_body, pymunk.BB(*area))
        shape.color, shape.hidden = "#16301f", area[3] != GROUND
        space.add(shape)


@game.avatar
def walker(room: Room, space: pymunk.Space, player: Player) -> pymunk.Body:
    body, seat = pymunk.Body(3, math.inf), player.seat or 0
    body.position = (-1) ** (seat + 1) * (3 + seat // 2 % 5 * 1.3), GROUND + 0.7 + seat // 10 * 1.4
    space.add(body, pymunk.Poly.create_box(body, (0.3, 0.6), radius=0.32))
    return body


@game.prefab
def rocket(room: Room, space: pymunk.Space) -> pymunk.Body:
    body = pymunk.Body(body_type=pymunk.Body.KINEMATIC)  # until it is lit
    body.position = BOX, GROUND + 1
    body.fired = body.burst = None  # when, in room time
    shape = pymunk.Poly.create_box(body, (0.2, 0.7))
    shape.hidden = True
    space.add(body, shape)
    return body


def rockets(room: Room) -> dict[str, pymunk.Body]:
    return {name: body for name, body in room.bodies.items() if name.startswith("rocket")}


@game.control
def play(room: Room, me: Player, dt: float) -> None:
    if not (me.body and me.avatar):
        return
    me.body.velocity += (me.axis.x * 6 - me.body.velocity.x) * 0.2, 0
    held = [body for body in rockets(room).values() if room.parent(body) == me.avatar]
    if not held and abs(me.body.position.x - BOX) < 1:
        name = room.spawn(rocket, ownership="takeover", lifetime="player")
        room.attach(name, me.avatar, (0.65, 0.35), angle=0)
    elif "Space" in me.pressed and held:
        held[0].fired = room.now
        room.detach(held[0])


@game.update
def fly(room: Room, dt: float) -> None:
    """Only a rocket's owner moves it. Everyone else follows its snapshots."""
    for body in rockets(room).values():
        if body.fired is None or not room.owns(body):
            continue
        age = room.now - body.fired
        if age < BURN:
            if body.body_type != pymunk.Body.DYNAMIC:
                body.body_type = pymunk.Body.DYNAMIC
                body.mass, body.moment = 0.3, math.inf  # so that brushing a player cannot tip it
            body.apply_force_at_local_point((0, 0.3 * 22))
        elif body.burst is None:
            body.body_type, body.burst = pymunk.Body.KINEMATIC, room.now
            room.emit(bang)
        elif age > BURN + BURST:
            room.space.remove(body, *body.shapes)


@game.event
def bang(room: Room, sender: int) -> None:
    room.play("boom")


def sparks(screen: Screen, at: Vec2d, age: float, color: str) -> None:
    fade = max(0, 1 - age / BURST)
    flight, drop = 3.2 * (1 - math.exp(-3 * age)), 0.5 * age * age
    (x, y), tail, width = at, 1 - 0.3 * fade, 0.13 * math.sqrt(fade)
    for across, up, is_white in RAYS:  # in plain numbers, which are much quicker than Vec2d
        dx, dy, tint = across * flight, up * flight - drop, "#fff3d1" if is_white else color
        screen.line((x + dx, y + dy), (x + dx * tail, y + dy * tail), tint, width=width)


def stars(screen: Screen) -> None:
    for n in range(40):
        screen.circle((n * 7.31 % 20 - 10, n * n * 0.37 % 13 - 3), 0.025, "#9aa6d8")


@game.draw
def draw(room: Room, screen: Screen) -> None:
    # An upright phone is too narrow for the whole level, so there the camera follows closely.
    zoom = max(1, screen.size.y / 20) if room.me.body else 1
    screen.follow(room.me.body or (0, 0), zoom=zoom, bounds=VIEW)
    screen.background("#070b22", "#2b2f66")
    screen.layer(stars)
    screen.rect((BOX, GROUND + 0.5), (1.6, 1), "#b5482f", radius=0.08)
    screen.text("ROCKETS", (BOX, GROUND + 0.5), "#ffe9b0", size=0.27)
    screen.space()
    for name, body in rockets(room).items():
        at, angle = screen.pose(body)
        color = COLORS[sum(name.encode()) % len(COLORS)]
        if body.burst is not None:
            sparks(screen, at, max(0, room.now - body.burst), color)
            continue
        nose = [at + Vec2d(*p).rotated(angle) for p in ((-0.18, 0.35), (0.18, 0.35), (0, 0.7))]
        screen.rect(at, (0.22, 0.7), color, angle=angle)
        screen.polygon(nose, "#f2f5fb")
        for n in range(10) if body.fired is not None else ():
            drop = (room.now * 5 + n * 0.37) % 1
            trail = Vec2d(math.sin(n * 2.4) * 0.3 * drop, -0.4 - drop * 1.3)
            screen.circle(at + trail.rotated(angle), 0.1 * (1 - drop), "#ffc24d")
    if room.me.body:
        screen.caption("Walk to the box for a rocket. Space lights it.")
