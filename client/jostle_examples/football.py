"""Football for two to eight. Everyone moves at once, so the whole room is predicted."""

from dataclasses import dataclass, field
from math import copysign, inf

import pymunk
from pymunk import BB, Vec2d

from jostle import Game, Player, Room, Screen

MATCH_SECONDS = 120


@dataclass
class Match:
    score: list[int] = field(default_factory=lambda: [0, 0])
    seconds: int = MATCH_SECONDS  # left to play. The clock runs while both teams have a player.
    scored: int | None = None  # the team that is celebrating
    places: list[int] = field(default_factory=lambda: list(range(8)))  # by seat. Odd ones are Blue.


game = Game("Football", size=(22, 13.5), state=Match, seats=8, predict=True, computers=2)
END, SIDE, MOUTH, NET, CORNER = 9.4, 5.2, 1.8, 1.2, 1.2
PLAYER_RADIUS, BALL_RADIUS, REACH = 0.5, 0.3, 0.35
BALL, GOAL = 1, 2
TEAMS, COLORS, CHALK = ("Red", "Blue"), ("#ff6b57", "#3fa9f5"), "#ffffff70"
FORMATION = [(3, 0), (6, 2), (6, -2), (8.2, 0)]


@game.setup
def pitch(room: Room, space: pymunk.Space) -> None:
    space.damping = 0.45
    ground = space.static_body
    for x, y in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
        quarter: list[list[tuple[float, float]]] = [
            [(0, SIDE), (30, SIDE), (30, 30), (0, 30)],
            [(END, MOUTH), (30, MOUTH), (30, 30), (END, 30)],
            [(END + NET, 0), (30, 0), (30, 30), (END + NET, 30)],
            [(END - CORNER, SIDE), (END, SIDE - CORNER), (END + 2, SIDE + 2)],
        ]
        for corners in quarter:
            board = pymunk.Poly(ground, [(x * across, y * up) for across, up in corners])
            board.elasticity, board.color = 0.8, "#17452c"
            space.add(board)
    for left in (-30, END + 2 * BALL_RADIUS):  # the whole ball must cross the line
        goal = pymunk.Poly.create_box_bb(ground, BB(left, -3, left + 30 - END - 2 * BALL_RADIUS, 3))
        goal.sensor, goal.hidden, goal.collision_type = True, True, GOAL
        space.add(goal)
    ball = pymunk.Body(0.45, inf)
    leather = pymunk.Circle(ball, BALL_RADIUS)
    leather.elasticity, leather.collision_type, leather.color = 0.9, BALL, "#fafafa"
    space.add(ball, leather)
    room.share("ball", ball)
    space.on_collision(BALL, None, post_solve=thud, data=room)


def thud(arbiter: pymunk.Arbiter, space: pymunk.Space, room: Room) -> None:
    if arbiter.is_first_contact and (force := arbiter.total_impulse.length) > 1:
        room.play("hit", min(1, force / 8))


@game.avatar
def footballer(room: Room, space: pymunk.Space, player: Player) -> pymunk.Body:
    row, team = divmod(room.state.places[player.seat or 0], 2)
    body = pymunk.Body(3, inf)
    body.position = FORMATION[row][0] * (1 if team else -1), FORMATION[row][1]
    body._recovery = 0  # steps until the next kick. Each tab counts, and a rewind takes it back.
    shirt = pymunk.Circle(body, PLAYER_RADIUS)
    shirt.elasticity, shirt.color = 0.4, COLORS[team]
    space.add(body, shirt)
    return body


@game.control
def run_and_kick(room: Room, me: Player, dt: float) -> None:
    """Every tab runs this for every player, so it may move the ball whoever owns that."""
    if not (body := me.body):
        return
    wanted = me.axis / max(1, me.axis.length) * 7
    if wanted or body.velocity.length > 0.01:
        body.apply_force_at_local_point((wanted - body.velocity) * 9)
    ball = room.bodies["ball"]
    toward = ball.position - body.position
    body._recovery = max(0, body._recovery - 1)
    near = toward.length < PLAYER_RADIUS + BALL_RADIUS + REACH
    if me.keys & {"Space", "GamepadA"} and near and not body._recovery:
        ball.apply_impulse_at_local_point(toward.normalized() * 4.5)
        body._recovery = 20
        room.emit(kicked)


@game.computer
def play(room: Room, me: Player, dt: float) -> None:
    """It leaves the kick-off to the people. Then it runs round the ball, and kicks it goalward."""
    if me.body and (ball := room.bodies["ball"].position):
        net = Vec2d(-END - NET if room.state.places[me.seat or 0] % 2 else END + NET, 0)
        line, toward = (net - ball).normalized(), ball - me.body.position
        behind = toward.normalized().dot(line)
        wide = line.perpendicular() * copysign(1.1, toward.cross(line)) * (behind < 0)
        me.axis = (toward - line * (0.3 if behind > 0.8 else 1.1) + wide).normalized() * 0.7
        if behind > 0.85 or room.now % 3 < 0.2:  # a wild kick now and then frees it from a wall
            me.keys = {"Space"}


@game.event
def kicked(room: Room, sender: int) -> None:
    room.play("pop")


@game.hit(BALL, GOAL)
def goal(room: Room, sender: int, ball: str, net: None) -> None:
    if room.state.scored is None and room.state.seconds:
        team = int(room.bodies[ball].position.x < 0)
        room.state.score[team] += is_on(room)
        room.state.scored = team
        room.emit(cheer, team)
        room.call(kick_off, after=2)


@game.rule
def kick_off(room: Room, sender: int) -> None:
    room.state.scored = None
    room.reset(keep_state=True)


@game.event
def cheer(room: Room, sender: int, team: int) -> None:
    room.play("win")
    room.burst(room.pose("ball")[0], COLORS[team], count=80)


def is_on(room: Room) -> bool:
    """While a team has nobody, the clock stands still and goals are only practice."""
    return len({room.state.places[p.seat or 0] % 2 for p in room.players.values()}) == 2


@game.every(1)
def tick(room: Room) -> None:
    places, seats = room.state.places, [player.seat or 0 for player in room.players.values()]
    teams = [[seat for seat in seats if places[seat] % 2 == team] for team in (0, 1)]
    if room.state.scored is not None or not room.state.seconds:
        return
    if abs(lead := len(teams[0]) - len(teams[1])) > 1:  # the bigger team's last player crosses over
        mover = max(teams[lead < 0])
        gap = next(s for s in range(8) if s not in seats and places[s] % 2 != places[mover] % 2)
        places[mover], places[gap] = places[gap], places[mover]
        kick_off(room, 0)
    elif is_on(room):
        room.state.seconds -= 1


@game.draw
def draw(room: Room, screen: Screen) -> None:
    screen.background("#2f8f55")
    for stripe in range(-4, 5, 2):
        screen.rect((stripe * END / 4.5, 0), (END / 4.5, 2 * SIDE), "#ffffff0c")
    screen.line((0, -SIDE), (0, SIDE), CHALK, width=0.07)
    screen.circle((0, 0), 1.7, CHALK, width=0.07)
    for way, color in zip((-1, 1), COLORS, strict=True):
        screen.rect((way * (END + NET / 2), 0), (NET, 2 * MOUTH), color + "70")
        screen.rect((way * (END - 1.2), 0), (2.4, 5.6), CHALK, width=0.07)
    if room.me.body:
        screen.circle(screen.pose(room.me.body)[0], PLAYER_RADIUS + REACH / 2, "#fff", width=0.06)
    screen.space()
    state = room.state
    for way, color, goals in zip((-1, 1), COLORS, state.score, strict=True):
        screen.text(str(goals), (way * 2.2, SIDE + 0.8), color, size=1.1)
    screen.text("{}:{:02}".format(*divmod(state.seconds, 60)), (0, SIDE + 0.8), size=0.7)
    alone = any(player.computer for player in room.players.values())
    if room.me.body:
        screen.caption("Arrows to run, Space to kick." + " Send the link to a friend." * alone)
    if state.scored is not None:
        screen.text(f"Goal for {TEAMS[state.scored]}!", (0, 3), size=1.3)
    elif not state.seconds:
        red, blue = state.score
        screen.text("A draw" if red == blue else f"{TEAMS[blue > red]} wins!", (0, 3), size=1.3)
        if room.me.body and screen.button("Play again", (0, -3), (5, 1.4)):
            room.reset()
