"""Two mallets and a puck. The first to seven wins."""

from dataclasses import dataclass, field

import pymunk
from pymunk import BB, Vec2d

from jostle import Game, Player, Room, Screen


@dataclass
class Match:
    score: list[int] = field(default_factory=lambda: [0, 0])
    rivals: list[int] = field(default_factory=list)  # the two people whose match this is
    scorer: str = ""  # of the last goal. A seat may change hands, so this is a name.


game = Game("Air hockey", size=(18, 12), state=Match, seats=2, computers=2)
END, SIDE, MOUTH, TO_WIN = 8, 4.4, 1.6, 7


def limit_speed(body: pymunk.Body, gravity: Vec2d, damping: float, dt: float) -> None:
    pymunk.Body.update_velocity(body, gravity, damping, dt)
    body.velocity *= 16 / max(16, body.velocity.length)


@game.setup
def table(room: Room, space: pymunk.Space) -> None:
    space.damping = 0.85
    rails = [BB(-40, SIDE, 40, 40), BB(-40, -40, 40, -SIDE)]
    rails += [BB(x, y, x + 32, y + 9) for x in (-40, END) for y in (MOUTH, -MOUTH - 9)]
    for area in rails:
        shape = pymunk.Poly.create_box_bb(space.static_body, area)
        shape.elasticity, shape.color = 0.9, "#1d2745"
        space.add(shape)
    puck = pymunk.Body(0.2, float("inf"))
    puck.position, puck.velocity_func = (-3, 0), limit_speed
    disc = pymunk.Circle(puck, 0.38)
    disc.elasticity, disc.color = 1, "#28324f"
    space.add(puck, disc)
    room.share("puck", puck, remote="predict")


@game.avatar
def mallet(room: Room, space: pymunk.Space, player: Player) -> pymunk.Body:
    body = pymunk.Body(5, float("inf"))
    body.position = (6 if player.seat else -6), 0
    head = pymunk.Circle(body, 0.65)
    head.elasticity = 0.7
    space.add(body, head)
    return body


@game.control
def steer(room: Room, me: Player, dt: float) -> None:
    if me.body:
        here, way = me.body.position, 1 if me.seat else -1
        aim = me.pointer if me.pointer_down else here + me.axis * 0.45
        x = way * max(0.65, min(END - 0.65, aim.x * way))  # it keeps to its own half
        wanted = (Vec2d(x, max(0.65 - SIDE, min(SIDE - 0.65, aim.y))) - here) * 18
        me.body.velocity = wanted.scale_to_length(18) if wanted.length > 18 else wanted


@game.computer
def play(room: Room, me: Player, dt: float) -> None:
    if me.body:  # it circles before its goal, and lunges now and then at a slow puck in its half
        puck, way = room.bodies["puck"], 1 if me.seat else -1
        lunge = puck.position.x * way > -0.5 and puck.velocity.length < 6 and room.now % 1.5 < 0.9
        spot = puck.position if lunge else Vec2d(way * 6, puck.position.y / 4)
        me.axis = spot + Vec2d(0.25 if lunge else 1.3, 0).rotated(room.now * 2) - me.body.position


@game.update
def watch_the_goals(room: Room, dt: float) -> None:
    if abs(x := room.bodies["puck"].position.x) > END + 0.5 and TO_WIN not in room.state.score:
        mallets = [p.avatar for p in room.players.values() if p.seat == int(x > 0) and p.body]
        # The defender's tab has the last word, so a block that they saw is never a goal.
        if room.owns(mallets[0] if mallets and mallets[0] else "puck"):
            room.call(goal, int(x > 0), once=("goal", sum(room.state.score)))


@game.rule
def goal(room: Room, sender: int, beaten: int) -> None:
    room.state.score[1 - beaten] += 1
    room.state.scorer = next((p.name for p in room.players.values() if p.seat != beaten), "Nobody")
    room.emit(cheer)
    spot = Vec2d(3 if beaten else -3, 0)
    taken = any(p.body and p.body.position.get_distance(spot) < 1.3 for p in room.players.values())
    room.teleport("puck", spot - (0, 2.6 * taken), velocity=(0, 0))


@game.every(0.2)
def face_off(room: Room) -> None:
    people = sorted(player.id for player in room.players.values() if not player.computer)
    if len(people) == 2 and people != room.state.rivals:
        room.state = Match(rivals=people)
        room.reset(keep_state=True)


@game.event
def cheer(room: Room, sender: int) -> None:
    room.play("win")


@game.draw
def draw(room: Room, screen: Screen) -> None:
    screen.background("#e4f1fb")
    screen.line((0, -SIDE), (0, SIDE), "#f0a3a3", width=0.1)
    for x in (-END, 0, END):
        screen.circle((x, 0), MOUTH + 0.3, "#9cc3e8", width=0.1)
    for way, net in ((-1, "#ff6b57"), (1, "#3fa9f5")):
        screen.rect((way * (END + 16), 0), (32, 2 * SIDE), "#1d2745")
        screen.rect((way * (END + 0.45), 0), (0.9, 2 * MOUTH), net)
    screen.space(faces=False)
    screen.text("{}  :  {}".format(*room.state.score), (0, 5.2), size=1.1)
    screen.caption("Drag your mallet, or use the arrows." if room.me.body else "First to seven.")
    if TO_WIN in room.state.score:
        screen.text(f"{room.state.scorer} wins!", (0, 3), "#1d2745", size=1)
        if room.me.body and screen.button("Play again", (0, 0), (5, 1.6)):
            room.reset()
