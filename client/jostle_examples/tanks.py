"""Up to four tanks, in two arenas full of crates and barrels. The first to wreck three wins."""

from dataclasses import dataclass, field
from math import inf, remainder, sin, tau
from random import uniform

import pymunk
from pymunk import BB, Vec2d

from jostle import Game, Player, Room, Screen, Sprite


@dataclass
class Match:
    ready: set[int] = field(default_factory=set)
    starts: float | None = None  # None in the lobby
    wounds: dict[int, int] = field(default_factory=dict)  # both by player id
    wrecks: dict[int, int] = field(default_factory=dict)
    winner: str = ""


game = Game("Tanks", size=(24, 14), state=Match, seats=4, chat=True, computers=2)
ARMOUR, TO_WIN, RELOAD_SECONDS, COUNTDOWN_SECONDS = 3, 3, 0.6, 3
SHELL_REACH, BARREL_REACH = 1.3, 2.8
CORNERS = [Vec2d(-9.5, 4.5), Vec2d(9.5, -4.5), Vec2d(9.5, 4.5), Vec2d(-9.5, -4.5)]
QUARTERS = (-1, 1), (1, 1), (-1, -1), (1, -1)
# The top left quarter of each, which the others mirror: # is a wall, c a crate and o a barrel.
ARENAS = [
    ("art/desert.png", "........... ....#...... ....#...c.. .......o... ..c........ ..c...##..."),
    ("art/snow.png", "........... .......#..c ...c...#... ...c....... ##...o..... .........#."),
]


def sprite(column: int, row: int) -> Sprite:
    """The sheet's cells are 32 pixels wide, and 16 pixels make a metre."""
    return Sprite("art/tanks.png", 2, frame=(32 * column, 32 * row, 32, 32), smooth=False)


HULLS = [(sprite(seat, 0), sprite(seat, 1)) for seat in range(4)]  # its tracks have two frames
TURRETS = [sprite(seat, 2) for seat in range(4)]
CRATE, BARREL, SHELL, WALL = (sprite(column, 3) for column in range(4))


@game.setup
def arena(room: Room, space: pymunk.Space) -> None:
    space.damping = 0.02
    for area in (BB(-40, 6, 40, 40), BB(-40, -40, 40, -6), BB(-40, -9, -11, 9), BB(11, -9, 40, 9)):
        edge = pymunk.Poly.create_box_bb(space.static_body, area)
        edge.hidden = True  # it is part of the floor's picture
        space.add(edge)
    for row, cells in enumerate(ARENAS[room.level or 0][1].split()):
        for column, cell in enumerate(cells):
            for x, y in QUARTERS if cell != "." else ():
                place(room, space, cell, Vec2d(x * (10.5 - column), y * (5.5 - row)))
    room.music("art/march.wav", 0.35)


def place(room: Room, space: pymunk.Space, cell: str, at: Vec2d) -> None:
    body = pymunk.Body(body_type=pymunk.Body.STATIC if cell == "#" else pymunk.Body.DYNAMIC)
    body.position, body.image = at, {"#": WALL, "c": CRATE, "o": BARREL}[cell]
    side = 1 if cell == "#" else 0.875
    shape = pymunk.Circle(body, 0.44) if cell == "o" else pymunk.Poly.create_box(body, (side, side))
    shape.mass, shape.friction = 5, 0.4
    space.add(body, shape)
    if cell != "#":
        room.share(f"{'barrel' if cell == 'o' else 'crate'} {at.x} {at.y}", body)


@game.avatar
def tank(room: Room, space: pymunk.Space, player: Player) -> pymunk.Body:
    hull, turret, corner = pymunk.Body(10, inf), pymunk.Body(1, inf), CORNERS[player.seat or 0]
    hull.position = turret.position = corner
    hull.angle = turret.angle = Vec2d(-corner.x, 0).angle
    hull.turret = turret
    hull._loaded, hull._pointer = 0, None  # a name that starts with _ stays in this tab
    hull.image = HULLS[player.seat or 0][0]
    ring = pymunk.PivotJoint(hull, turret, corner)  # which makes the turret a part of the tank
    ring.hidden = True
    space.add(hull, pymunk.Circle(hull, 0.65), turret, ring)
    return hull


@game.prefab
def shell(room: Room, space: pymunk.Space, at: Vec2d, way: Vec2d) -> pymunk.Body:
    body = pymunk.Body(body_type=pymunk.Body.KINEMATIC)  # so the damping does not slow it
    body.position, body.angle, body.velocity, body.image = at, way.angle, way * 14, SHELL
    tip = pymunk.Circle(body, 0.12)
    tip.sensor = True
    space.add(body, tip)
    return body


def turn(body: pymunk.Body, toward: Vec2d, rate: float) -> None:
    body.angular_velocity = remainder(toward.angle - body.angle, tau) * rate if toward else 0


@game.control
def drive(room: Room, me: Player, dt: float) -> None:
    if not (hull := me.body):
        return
    if me.pressed & {"KeyR", "GamepadA"}:
        room.call(set_ready, me.id not in room.state.ready)
    pull = me.axis / max(1, me.axis.length) * 7 - hull.velocity
    hull.apply_force_at_world_point(pull * 50 if me.axis else (0, 0), hull.position)
    turn(hull, me.axis, 8)

    # The stick aims until the mouse moves.
    if me.aim or hull._pointer is None:
        hull._pointer = me.pointer
    by_mouse = me.pointer != hull._pointer
    turn(hull.turret, me.pointer - hull.position if by_mouse else me.aim, 25)

    firing = me.keys & {"MouseLeft", "GamepadRT"} or me.aim.length > 0.95
    is_aimed = abs(hull.turret.angular_velocity) < 5
    if firing and is_aimed and room.now >= max(hull._loaded, room.state.starts or 0):
        hull._loaded, way = room.now + RELOAD_SECONDS, hull.turret.rotation_vector
        room.spawn(shell, at=hull.position + way / 2, way=way, ownership="fixed", lifetime="player")
        room.emit(flash, hull.position + way, way.angle)
        hull.velocity -= way * 1.5


@game.computer
def hunt(room: Room, me: Player, dt: float) -> None:
    """It weaves toward the nearest tank, circles it, and fires in bursts with a wandering aim."""
    tanks = [other.body for other in room.players.values() if other.body and other is not me]
    if room.state.starts is None:
        me.keys = {"KeyR"} if me.id not in room.state.ready and room.now % 1 < 0.1 else set()
    elif me.body and tanks and room.now > room.state.starts and not room.state.winner:
        toward = min((tank.position - me.body.position for tank in tanks), key=abs)
        weave = sin(room.now * 0.9) * (1.5 if toward.length > 5 else 2.6)
        me.axis = toward.normalized().rotated(weave) * 0.6
        firing = toward.length < 11 and room.now % 2.4 < 1.2  # a stick that is full over fires
        me.aim = toward.normalized().rotated(sin(room.now * 2.3) * 0.25) * (1 if firing else 0.5)


@game.update
def fly(room: Room, dt: float) -> None:
    """The tab that fired a shell judges it, so what its player saw hit is a hit."""
    for name in [name for name in room.bodies if name.startswith("shell") and room.owns(name)]:
        at = room.bodies[name].position
        near = [hit.shape for hit in room.space.point_query(at, 0.12, pymunk.ShapeFilter())]
        if any(shape and not shape.sensor and shape.body is not room.me.body for shape in near):
            room.despawn(name)
            explode(room, at, SHELL_REACH, room.me.id)


def explode(room: Room, at: Vec2d, reach: float, shooter: int) -> None:
    room.emit(boom, at, reach)
    tanks = {player.avatar: player.id for player in room.players.values()}
    for name, body in room.bodies.items():
        away = body.position - at
        if away.length < reach and not name.startswith("shell"):
            room.push(name, away.normalized() * 26 * reach)
            if name.startswith("barrel"):
                room.call(ignite, name, shooter, once=name, after=0.15)
            elif name in tanks and (tanks[name] != shooter or reach == BARREL_REACH):
                room.call(wound, tanks[name], shooter, 2 if reach == BARREL_REACH else 1)


@game.rule
def ignite(room: Room, sender: int, barrel: str, shooter: int) -> None:
    at = room.bodies[barrel].position
    room.despawn(barrel)
    explode(room, at, BARREL_REACH, shooter)


@game.rule
def wound(room: Room, sender: int, victim: int, shooter: int, wounds: int) -> None:
    state, player = room.state, room.players.get(victim)
    if state.starts is None or state.winner or not (player and player.body and player.avatar):
        return
    state.wounds[victim] = state.wounds.get(victim, 0) + wounds
    if state.wounds[victim] < ARMOUR:
        return
    state.wounds[victim] = 0
    room.emit(wreck, player.body.position, player.color)
    tanks = [other.body.position for other in room.players.values() if other.body]
    safest = max(CORNERS, key=lambda corner: min(map(corner.get_distance, tanks)))
    room.teleport(player.avatar, safest, velocity=(0, 0))
    if shooter != victim and shooter in room.players:
        state.wrecks[shooter] = state.wrecks.get(shooter, 0) + 1
        if state.wrecks[shooter] == TO_WIN:
            state.winner = room.players[shooter].name
            room.emit(fanfare, shooter)
            room.call(next_arena, after=4)


@game.rule
def set_ready(room: Room, sender: int, ready: bool) -> None:
    if room.state.starts is None:
        (room.state.ready.add if ready else room.state.ready.discard)(sender)


@game.rule
def next_arena(room: Room, sender: int) -> None:
    if room.state.starts is None or room.state.winner:
        room.reset(level=((room.level or 0) + 1) % len(ARENAS))


@game.every(0.25)
def start(room: Room) -> None:
    here = {player.id for player in room.players.values() if not player.away}
    if room.state.starts is None and len(here) > 1 and here <= room.state.ready:
        room.state = Match(starts=room.now + COUNTDOWN_SECONDS)
        room.reset(keep_state=True)


@game.event
def flash(room: Room, sender: int, at: Vec2d, angle: float) -> None:
    room.burst(at, ["#fff3b0", "#ffb03d"], count=10, seconds=0.25, speed=12, angle=angle, spread=1)
    room.play("art/shot.wav", 0.6, pitch=uniform(0.9, 1.1))


@game.event
def boom(room: Room, sender: int, at: Vec2d, reach: float) -> None:
    room.burst(at, ["#2b2b3390", "#6b6b7590"], speed=2.5 * reach, size=0.7 * reach, seconds=1)
    room.burst(at, ["#e8452c", "#ff9a3d", "#fff3b0"], count=45, speed=7 * reach, size=0.35 * reach)
    room.shake(0.05 * reach**2)
    room.play("art/blast.wav", reach / 3, pitch=2 / reach)


@game.event
def wreck(room: Room, sender: int, at: Vec2d, color: str) -> None:
    boom(room, sender, at, 2)
    room.burst(at, [color, "#22242e"], count=30, speed=9, size=0.4, seconds=1.6)


@game.event
def fanfare(room: Room, sender: int, winner: int) -> None:
    room.play("lose" if room.me.body and room.me.id != winner else "win")


@game.draw
def draw(room: Room, screen: Screen) -> None:
    state, tanks = room.state, [(p, p.body, p.seat or 0) for p in room.players.values() if p.body]
    # A phone is too small for the whole arena, so there the camera follows closely.
    zoom = max(1, screen.size.y / 20) if room.me.body else 1
    screen.follow(room.me.body or (0, 0), zoom=zoom, bounds=BB(-12, -7, 12, 7))
    screen.background("#14161f")
    screen.image(ARENAS[room.level or 0][0], (0, 0), 24, smooth=False)
    screen.space()
    for player, hull, seat in tanks:
        at, tracks = screen.pose(hull)[0], hull.velocity.length > 0.5 and int(room.now * 12) % 2
        for part, look in [(hull, HULLS[seat][1])] * tracks + [(hull.turret, TURRETS[seat])]:
            angle = screen.pose(part)[1]
            screen.image(look.file, at, 2, angle=angle, frame=look.frame, smooth=False)
        for plate in range(ARMOUR) if state.starts is not None else ():
            whole = plate < ARMOUR - state.wounds.get(player.id, 0)
            middle = at + Vec2d(0.42 * (plate - (ARMOUR - 1) / 2), -1)
            screen.rect(middle, (0.42, 0.22), "#14161f")
            screen.rect(middle, (0.34, 0.14), player.color if whole else "#4a4e5e")
    unit = min(1.5, max(1, screen.size.y / 16))  # and writing is larger there
    draw_scores(room, screen, unit)
    if state.starts is None and room.me.body:
        draw_lobby(room, screen, unit)
    elif state.starts is not None and (state.winner or room.now < state.starts):
        news = f"{state.winner} wins!" if state.winner else int(state.starts - room.now) + 1
        screen.rect((0, 0), (screen.size.x, 2.6), "#14161fc0", fixed=True)
        screen.text(news, (0, 0), size=1.4, fixed=True)
    if room.me.body:
        screen.caption("WASD or the left stick drives. The mouse or right stick aims and fires.")


def draw_scores(room: Room, screen: Screen, unit: float) -> None:
    state, across = room.state, min(len(room.players), 4 if unit == 1 else 2)
    for index, player in enumerate(room.players.values()):
        row, column = divmod(index, across)
        at = (column - (across - 1) / 2) * 5.6 * unit, screen.size.y / 2 - (0.5 + row) * unit
        lobby = "ready" if player.id in state.ready else "not ready"
        score = lobby if state.starts is None else f"{state.wrecks.get(player.id, 0)} of {TO_WIN}"
        screen.rect(at, (5.4 * unit, 0.8 * unit), "#14161fe0", radius=0.2, fixed=True)
        screen.text(
            f"{player.name[:9].strip()}: {score}", at, player.color, size=0.46 * unit, fixed=True
        )


def draw_lobby(room: Room, screen: Screen, unit: float) -> None:
    def place(x: float, y: float) -> Vec2d:
        return Vec2d(x * unit, y * unit - screen.size.y / 2)

    ready, alone = room.me.id in room.state.ready, any(p.computer for p in room.players.values())
    hint = "Fight the computer, or send the link." if alone else "All ready? Press R, or gamepad A."
    screen.rect(place(0, 1.6), (11 * unit, 2.6 * unit), "#14161fd0", radius=0.3, fixed=True)
    screen.text(hint, place(0, 2.4), size=0.48 * unit, fixed=True)
    label, color = ("Not ready", "#5c637a") if ready else ("Ready", "#2f9e5b")
    size = 4.8 * unit, 1.3 * unit
    if screen.button(label, place(-2.6, 1.2), size, color, fixed=True):
        room.call(set_ready, not ready)
    if screen.button("Other arena", place(2.6, 1.2), size, fixed=True):
        room.call(next_arena, once="next")
