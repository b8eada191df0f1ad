"""Two teams search a dark field for a gem. What you cannot see is never sent to your tab."""

import math
import random
from dataclasses import dataclass, field

import pymunk
from pymunk import Vec2d

from jostle import Game, Player, Room, Screen
from jostle.visibility import Custom, Distance, RuleSet


@dataclass
class Hunt:
    found: dict[str, int] = field(default_factory=lambda: {"red": 0, "blue": 0})
    gem: str = ""
    clue: str = ""
    winner: str = ""


SIGHT, EDGE, TO_WIN = 7, 40, 3
SCOUT, GEM = 1, 2  # collision types
TEAMS = {"red": "#ff6b57", "blue": "#3fa9f5"}

# The relay has SameTeam built in. Load rules of your own with `jostle serve --rules FILE`.
in_sight = RuleSet(Custom("SameTeam"), Distance(SIGHT, dead_zone=1))
game = Game("Fog of war", size=(24, 17), state=Hunt, visibility=in_sight)


def team_of(player: Player) -> str:
    return "blue" if (player.seat or 0) % 2 else "red"


@game.setup
def moor(room: Room, space: pymunk.Space) -> None:
    space.damping = 0.05
    corners = [(x * (EDGE + 1), y * (EDGE + 1)) for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))]
    for n in range(4):
        space.add(pymunk.Segment(space.static_body, corners[n - 1], corners[n], 1))
    scatter = random.Random(7)  # the same field in every room
    for n in range(14 * 14):
        rock = pymunk.Body()
        across, up = (n % 14 + scatter.random() * 0.6, n // 14 + scatter.random() * 0.6)
        rock.position = across * 5.6 - 38, up * 5.6 - 38
        shape = pymunk.Circle(rock, scatter.uniform(0.4, 0.8))
        shape.density, shape.color = 2, "#7c8a7f"
        space.add(rock, shape)
        room.share(f"rock{n}", rock)


@game.avatar
def scout(room: Room, space: pymunk.Space, player: Player) -> pymunk.Body:
    body = pymunk.Body(2, math.inf)
    body.position = (12 if team_of(player) == "blue" else -12), (player.seat or 0) // 2 * 1.5
    shape = pymunk.Circle(body, 0.55)
    shape.color, shape.collision_type = TEAMS[team_of(player)], SCOUT
    space.add(body, shape)
    return body


@game.prefab(visibility=RuleSet(Distance(SIGHT * 0.6)))
def gem(room: Room, space: pymunk.Space, x: float, y: float) -> pymunk.Body:
    body = pymunk.Body(body_type=pymunk.Body.KINEMATIC)
    body.position = x, y
    shape = pymunk.Poly(body, [(0, -0.7), (0.6, 0.2), (0.3, 0.55), (-0.3, 0.55), (-0.6, 0.2)])
    shape.sensor, shape.collision_type, shape.color = True, GEM, "#ffd84d"
    space.add(body, shape)
    return body


@game.on_join
def pick_a_side(room: Room, player: Player) -> None:
    if player is room.me:
        room.set_properties(team=team_of(player))


@game.control
def roam(room: Room, me: Player, dt: float) -> None:
    if me.body and me.axis.length:
        me.body.apply_force_at_local_point(me.axis.normalized() * 55)


@game.every(1)
def hide_a_gem(room: Room) -> None:
    if not room.state.gem and not room.state.winner:
        x, y = (random.choice((-1, 1)) * random.uniform(10, EDGE - 10) for _ in "xy")
        room.state.gem = room.spawn(gem, x=x, y=y)
        room.state.clue = ("north" if y > 0 else "south") + ("-east" if x > 0 else "-west")


@game.hit(SCOUT, GEM)
def take(room: Room, sender: int, finder: str, found: str) -> None:
    teams = [team_of(p) for p in room.players.values() if p.avatar == finder]
    if found == room.state.gem and teams:
        room.state.found[teams[0]] += 1
        room.state.gem = ""
        room.despawn(found)
        if room.state.found[teams[0]] == TO_WIN:
            room.state.winner = teams[0]


def chart(room: Room, screen: Screen, here: Vec2d) -> None:
    """The whole field, with this player on it and the gem's quarter lit."""
    side, clue = min(screen.size) / 4.5, room.state.clue
    middle = Vec2d(screen.size.x / 2 - side * 0.7, side * 0.7 - screen.size.y / 2)
    quarter = Vec2d(1 if "east" in clue else -1, 1 if "north" in clue else -1) * side / 4
    screen.rect(middle, (side, side), "#0b0f16d0", fixed=True)
    if room.state.gem:
        screen.rect(middle + quarter, (side / 2, side / 2), "#ffd84d40", fixed=True)
    screen.rect(middle, (side, side), "#56627f", width=0.06, fixed=True)
    screen.circle(middle + here * side / 2 / EDGE, side / 25, TEAMS[team_of(room.me)], fixed=True)


@game.draw
def draw(room: Room, screen: Screen) -> None:
    screen.background("#0b0f16")
    unit = min(screen.size) / 17  # above 1 on an upright phone
    screen.follow(room.me.body, zoom=unit)
    if room.me.body:
        here = screen.pose(room.me.body)[0]
        for radius, color in ((1, "#131d1c"), (0, "#1d3128"), (-SIGHT * 0.4, "#254030")):
            screen.circle(here, SIGHT + radius, color)
    screen.space()
    if room.me.body:
        chart(room, screen, screen.pose(room.me.body)[0])
    for x, (team, color) in zip((-2, 2), TEAMS.items(), strict=True):
        at = x * unit, 7.6 * unit
        screen.text(f"{team} {room.state.found[team]}", at, color, size=0.8 * unit, fixed=True)
    if winner := room.state.winner:
        result = f"{winner.title()} wins!"
        screen.text(result, (0, 4 * unit), TEAMS[winner], size=1.6 * unit, fixed=True)
        size = 6 * unit, 1.8 * unit
        if room.me.body and screen.button("Play again", (0, -3 * unit), size, fixed=True):
            room.reset()
    elif room.state.gem:
        news = f"First to {TO_WIN} gems. The next is in the {room.state.clue} of the map."
        news += " Search alone, or send the link to a rival." * (len(room.players) < 2)
        screen.caption(f"Arrows to walk. {news}" if room.me.body else news)
