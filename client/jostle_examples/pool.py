"""Pool for up to four. Pot a ball to go again; whoever pots the most of nine wins."""

from dataclasses import dataclass, field
from random import Random

import pymunk
from pymunk import BB, Vec2d

from jostle import Game, Player, Room, Screen


@dataclass
class Frame:
    turn: int = 0  # the id of the player at the table
    shots: int = 0
    rolling: bool = False
    again: bool = False  # the shot has potted a ball
    foul: bool = False  # the shot has potted the cue ball
    potted: dict[int, int] = field(default_factory=dict)  # by player id
    winners: str = ""
    waited: float = 0  # seconds for which the player at the table has been away


# At 8 m/s a ball goes twice its own width in 1/60 s, and needs substeps to hit anything.
game = Game("Pool", size=(2.9, 1.9), state=Frame, seats=4, substeps=8, cursors=True, computers=2)
END, SIDE, RADIUS, POCKET, TOP_SPEED, ROLLING_DRAG = 1.2, 0.6, 0.034, 0.085, 8, 0.02
POCKETS = [Vec2d(x, y * (1 if x else 1.04)) for x in (-END, 0, END) for y in (-SIDE, SIDE)]
RACK = [(0, 0), (1, -1), (1, 1), (2, -2), (2, 0), (2, 2), (3, -1), (3, 1), (4, 0)]
COLORS = ["#ffc53d", "#3fa9f5", "#ff6b57", "#b07cf7", "#1b1e28", "#ff9a3d", "#a4d037", "#ff85c0"]
SPOT, PATIENCE = Vec2d(-END / 2, 0), 8


def add_ball(space: pymunk.Space, position: Vec2d, color: str) -> pymunk.Body:
    body = pymunk.Body(0.17, float("inf"))
    body.position = position
    shape = pymunk.Circle(body, RADIUS)
    shape.elasticity, shape.color = 0.97, color
    space.add(body, shape)
    return body


@game.setup
def table(room: Room, space: pymunk.Space) -> None:
    space.damping = 0.55
    rails = [BB(-2, y, 2, y + 1) for y in (SIDE, -SIDE - 1)]
    rails += [BB(x, -1, x + 1, 1) for x in (END, -END - 1)]
    for area in rails:
        cushion = pymunk.Poly.create_box_bb(space.static_body, area)
        cushion.elasticity, cushion.hidden = 0.8, True
        space.add(cushion)
    cue = add_ball(space, SPOT, "#fafafa")
    cue._grip = None  # a name that starts with _ stays in this tab
    room.share("cue", cue)
    for number, (row, across) in enumerate(RACK):
        place = Vec2d(END / 2 + row * RADIUS * 1.75, across * RADIUS * 1.01)
        room.share(f"ball{number}", add_ball(space, place, COLORS[number % len(COLORS)]))


def may_shoot(room: Room) -> bool:
    mine = room.state.turn == room.me.id and not (room.state.rolling or room.state.winners)
    return mine and all(room.owns(n) and not b.velocity for n, b in room.bodies.items())


def stroke(cue: Vec2d, pointer: Vec2d) -> Vec2d:
    """The pointer draws the cue back from the ball: the further, the harder."""
    pull = (cue - pointer) * TOP_SPEED / 0.6
    return pull.scale_to_length(TOP_SPEED) if pull.length > TOP_SPEED else pull


@game.control
def shoot(room: Room, me: Player, dt: float) -> None:
    cue = room.bodies["cue"]
    if room.state.turn != me.id:
        return
    if "MouseLeft" in me.pressed:
        cue._grip = me.pointer  # where the drag began
    if "Escape" in me.pressed:
        cue._grip = None
    if not me.pointer_down and cue._grip is not None:
        if me.pointer.get_distance(cue._grip) > RADIUS / 3 and may_shoot(room):
            cue.velocity = stroke(cue.position, me.pointer)
            room.call(begin_shot, once=("begin", room.state.shots))
            room.emit(knock, "click")
        cue._grip = None


@game.computer
def play(room: Room, me: Player, dt: float) -> None:
    """It draws the cue back for the straightest short pot, with a hand that is not quite true."""
    attempt, seconds = divmod(room.now, 2)
    if not (seconds < 1.5 and may_shoot(room)):
        return
    cue, shots = room.bodies["cue"].position, []
    for ball in (body.position for name, body in room.bodies.items() if name != "cue"):
        for onward in (pocket - ball for pocket in POCKETS):
            way = ball - onward.scale_to_length(2 * RADIUS) - cue
            ease = way.normalized().dot(onward.normalized()) / (1 + way.length + onward.length)
            shots.append((ease, way.angle))
    angle = max(shots, default=(0, 0))[1] + Random(attempt).gauss(0, 0.012)
    me.pointer, me.pointer_down = cue - Vec2d(0.3 * min(1, seconds), 0).rotated(angle), True


@game.update
def roll(room: Room, dt: float) -> None:
    playing = room.state.turn == room.me.id
    for name, ball in list(room.bodies.items()):
        if not room.owns(name):
            if playing:
                room.claim(name)  # with every ball in one tab, a break is just as on one machine
        elif any(ball.position.get_distance(pocket) < POCKET for pocket in POCKETS):
            room.call(pot, name, once=None if name == "cue" else name)
            if name == "cue":
                room.teleport(name, free_spot(room), velocity=(0, 0))
            else:
                room.despawn(name)
        elif speed := ball.velocity.length:
            ball.velocity *= max(0, 1 - ROLLING_DRAG * 9.81 * dt / speed)
    still = all(room.owns(name) and not ball.velocity for name, ball in room.bodies.items())
    if playing and room.state.rolling and still:
        room.call(end_shot, once=("end", room.state.shots))


def free_spot(room: Room) -> Vec2d:
    def elbow_room(spot: Vec2d) -> float:
        return min(2.2 * RADIUS, *[spot.get_distance(b.position) for b in room.bodies.values()])

    return max((SPOT - (step * RADIUS, 0) for step in range(14)), key=elbow_room)


@game.rule
def begin_shot(room: Room, sender: int) -> None:
    room.state.rolling, room.state.again, room.state.foul = True, False, False


@game.rule
def pot(room: Room, sender: int, name: str) -> None:
    state = room.state
    if name == "cue":
        state.foul = True
    else:
        state.potted[state.turn], state.again = state.potted.get(state.turn, 0) + 1, True
    room.emit(knock, "pop")


@game.rule
def end_shot(room: Room, sender: int) -> None:
    state = room.state
    state.shots, state.rolling = state.shots + 1, False
    if sum(state.potted.values()) == len(RACK):
        scores = [(state.potted.get(p.id, 0), p.name) for p in room.players.values()]
        state.winners = " and ".join(name for score, name in scores if score == max(scores)[0])
    elif state.foul or not state.again:
        pass_turn(room)


@game.every(0.5)
def keep_the_table_busy(room: Room) -> None:
    """Whoever reloads keeps the turn, and a shot stays theirs until the balls have stopped."""
    state, shooter = room.state, room.players.get(room.state.turn)
    state.waited = state.waited + 0.5 if shooter and shooter.away else 0
    if shooter and state.waited < PATIENCE:
        return
    if not state.rolling:
        pass_turn(room)
    elif not any(ball.velocity for ball in room.bodies.values()):
        end_shot(room, 0)


def pass_turn(room: Room) -> None:
    present = sorted(player.id for player in room.players.values() if not player.away)
    room.state.turn = min(present, key=lambda id: id <= room.state.turn, default=0)


@game.event
def knock(room: Room, sender: int, sound: str) -> None:
    room.play(sound)


@game.draw
def draw(room: Room, screen: Screen) -> None:
    screen.rect((0, 0), (2 * END + 0.2, 2 * SIDE + 0.2), "#5b3a22", radius=0.06)
    screen.rect((0, 0), (2 * END, 2 * SIDE), "#1d7a52")
    for pocket in POCKETS:
        screen.circle(pocket, POCKET - 0.015, "#10131c")
    screen.space()
    shooter = room.players.get(room.state.turn)
    waiting = not (room.state.rolling or room.state.winners)
    cancelled = shooter is room.me and room.bodies["cue"]._grip is None
    if shooter and shooter.pointer_down and waiting and not cancelled:
        draw_cue(room, screen, shooter.pointer)
    for place, player in enumerate(room.players.values()):
        marker = "> " if player.id == room.state.turn else ""
        label = f"{marker}{player.name[:10]}  {room.state.potted.get(player.id, 0)}"
        screen.text(label, ((place - (len(room.players) - 1) / 2) * 0.7, 0.82), player.color)
    if room.state.foul and not room.state.winners:
        screen.text("Foul! Potting the white ends the turn.", (0, -0.82), size=0.08)
    if room.state.winners:
        screen.text(f"{room.state.winners} won!", (0, 0.25), size=0.16)
        if room.me.seat is not None and screen.button("Play again", (0, -0.1)):
            room.reset()
    elif room.state.turn == room.me.id:
        screen.caption("Your shot. Drag back from the white ball, and let go. Escape cancels.")
    elif shooter:
        screen.caption(f"{shooter.name} is at the table.")


def draw_cue(room: Room, screen: Screen, pointer: Vec2d) -> None:
    ball = screen.pose("cue")[0]
    shot = stroke(ball, pointer)
    way, back = shot.normalized(), 1.5 * RADIUS + shot.length / TOP_SPEED * 0.2
    screen.line(ball - way * back, ball - way * (back + 0.9), "#e0b48c", width=0.02)
    ahead = room.space.segment_query(ball, ball + way * 3, RADIUS, pymunk.ShapeFilter())
    stops = [hit.alpha for hit in ahead if hit.shape.body is not room.bodies["cue"]]
    ghost = ball + way * 3 * min(stops, default=0)
    screen.line(ball, ghost, "#ffffff60", width=0.005)
    screen.circle(ghost, RADIUS, "#ffffff90", width=0.005)
