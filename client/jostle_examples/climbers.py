"""Climb the gorge, roped together. Everyone must reach the summit, and a fall drags a friend."""

import math
from dataclasses import dataclass
from itertools import pairwise

import pymunk
from pymunk import BB, Vec2d

from jostle import Game, Player, Room, Screen


@dataclass
class Climb:
    party: tuple[int, ...] = ()  # the ids of those on the rope, in order
    began: float = 0  # in room time
    seconds: float = 0  # how long it took, once all are up


game = Game("Climbers", size=(20, 14), state=Climb, seats=4)
WALL, SUMMIT, ROPE, REACH, REEL = 8, 28, 6.5, 7.5, 4
# Left, right and top. Some are too far apart to jump.
LEDGES = [(1, 8, 2.2), (-3, 0.5, 4.2), (-8, -4.5, 6.2), (-3.5, -1, 11), (3.5, 8, 14)]
LEDGES += [(-1, 2, 16), (-8, -4, 19), (-3.5, -1, 23), (0.5, 8, SUMMIT)]
ROCK, CLIMBER = 1, 2  # collision categories
LEDGE = 1  # a collision type


def only_from_above(arbiter: pymunk.Arbiter, space: pymunk.Space, data: object) -> None:
    arbiter.process_collision = arbiter.normal.y > 0.7


@game.setup
def gorge(room: Room, space: pymunk.Space) -> None:
    space.gravity = 0, -18
    space.on_collision(LEDGE, begin=only_from_above)
    cliffs = [BB(-40, -20, 40, 0), BB(-40, 0, -WALL, 50), BB(WALL, 0, 40, 50)]
    cliffs += [BB(-WALL, SUMMIT + 4, WALL, 50)]
    for area in cliffs + [BB(left, top - 0.5, right, top) for left, right, top in LEDGES]:
        rock = pymunk.Poly.create_box_bb(space.static_body, area)
        rock.filter, rock.color = pymunk.ShapeFilter(categories=ROCK), "#5b5368"
        if area not in cliffs:
            rock.collision_type, rock.color = LEDGE, "#8a6a4a"
        space.add(rock)


@game.avatar
def climber(room: Room, space: pymunk.Space, player: Player) -> pymunk.Body:
    body = pymunk.Body(3, math.inf)
    body.position = -1 - 1.5 * (player.seat or 0), 0.6
    shape = pymunk.Poly.create_box(body, (0.2, 0.5), radius=0.3)
    shape.filter = pymunk.ShapeFilter(categories=CLIMBER, mask=ROCK)  # they pass each other
    space.add(body, shape)
    return body


def hook_of(room: Room, body: pymunk.Body) -> pymunk.Constraint | None:
    ends = room.space.static_body, body
    return next((joint for joint in room.joints.values() if (joint.a, joint.b) == ends), None)


def aim(room: Room, body: pymunk.Body, pointer: Vec2d) -> Vec2d | None:
    """Where a hook that is thrown at the pointer would bite."""
    end = body.position + (pointer - body.position).normalized() * REACH
    hit = room.space.segment_query_first(body.position, end, 0, pymunk.ShapeFilter(mask=ROCK))
    return hit.point if hit and hit.alpha else None


@game.control
def climb(room: Room, me: Player, dt: float) -> None:
    body = me.body
    if body is None:
        return
    hook, normals = hook_of(room, body), list[Vec2d]()
    body.each_arbiter(lambda contact: normals.append(contact.normal))
    standing = any(normal.y < -0.6 for normal in normals)
    # Feet grip well enough to hold one friend who hangs. In the air, leaning only starts a swing.
    most, wanted = (25 if standing else 9 * abs(me.axis.x)), (me.axis.x * 5 - body.velocity.x) / dt
    if most and abs(wanted) > 0.01:
        body.apply_force_at_local_point((body.mass * max(-most, min(most, wanted)), 0))
    if ("Space" in me.pressed and (standing or hook)) or (me.axis.y > 0.6 and standing):
        body.velocity = body.velocity.x, 10
    if not me.pointer_down:
        body._thrown = False  # a name that starts with _ stays in this tab
    if hook and (not me.pointer_down or "Space" in me.pressed):
        room.space.remove(hook)
    elif hook and hook.max > 0.8:
        hook.max -= REEL * dt
    elif me.pointer_down and not getattr(body, "_thrown", False):
        body._thrown = True
        if point := aim(room, body, me.pointer):
            length = point.get_distance(body.position)
            line = pymunk.SlideJoint(room.space.static_body, body, point, (0, 0), 0, length)
            line.max_force = 500  # it lifts a whole party, but cannot pull them through rock
            line.hidden = True  # `draw` has its own lines
            room.space.add(line)
            room.play("click")


@game.every(0.25)
def guide(room: Room) -> None:
    state = room.state
    roped = [id for id in state.party if id in room.players]
    party = (*roped, *sorted(set(room.players) - set(roped)))
    bodies = [body for id in party if (body := room.players[id].body)]
    if len(bodies) == len(party) and party != state.party and not state.seconds:
        for n in range(max(1, len(roped)), len(party)):
            ahead, avatar = bodies[n - 1].position, room.players[party[n]].avatar
            if avatar and bodies[n].position.get_distance(ahead) > ROPE:
                room.teleport(avatar, ahead, velocity=(0, 0))  # a newcomer joins the rope's end
                return
        state.party, state.began = party, state.began or room.now
        for a, b in pairwise(bodies):
            if not any({joint.a, joint.b} == {a, b} for joint in room.joints.values()):
                length = max(ROPE, a.position.get_distance(b.position))
                rope = pymunk.SlideJoint(a, b, (0, 0), (0, 0), 0, length)
                rope.hidden = True
                room.space.add(rope)
    elif bodies and not state.seconds and all(body.position.y > SUMMIT for body in bodies):
        state.seconds = room.now - state.began
        room.emit(cheer)


@game.event
def cheer(room: Room, sender: int) -> None:
    room.play("win")


def draped(room: Room, start: Vec2d, end: Vec2d, length: float) -> list[Vec2d]:
    """Points along a slack rope, which hangs down until it lies on rock."""
    sag, points = math.sqrt(max(0, length**2 - start.get_distance(end) ** 2)) / 2, []
    (x0, y0), (dx, dy), rock = start, end - start, pymunk.ShapeFilter(mask=ROCK)
    for along in (n / 6 for n in range(7)):
        x, y, drop = x0 + dx * along, y0 + dy * along, sag * along * (1 - along) * 8 / 3
        hit = room.space.segment_query_first((x, y), (x, y - drop), 0.05, rock)
        points.append(Vec2d(x, y - drop * (hit.alpha if hit else 1)))
    return points


@game.draw
def draw(room: Room, screen: Screen) -> None:
    me, bodies = room.me, [player.body for player in room.players.values() if player.body]
    screen.follow(me.body or next(iter(bodies), (0, 0)), bounds=BB(-10, -1.5, 10, SUMMIT + 6))
    screen.background("#f6c99f", "#8b7fa8")
    for x in (-WALL - 16, WALL + 16):  # behind the seams between the cliffs
        screen.rect((x, 15), (32, 70), "#5b5368")
    screen.line((7, SUMMIT), (7, SUMMIT + 2.5), "#2b2735", width=0.1)
    screen.polygon([(7, SUMMIT + 2.5), (5.6, SUMMIT + 2), (7, SUMMIT + 1.5)], "#ff6b57")
    for joint in room.joints.values():
        start, end = screen.pose(joint.a)[0], screen.pose(joint.b)[0]
        if joint.a is room.space.static_body:
            screen.line(joint.anchor_a, end, "#2b2735", width=0.06)
        else:
            for a, b in pairwise(draped(room, start, end, joint.max)):
                screen.line(a, b, "#c8352b", width=0.08)
    screen.space()
    if me.body and not me.pointer_down and (point := aim(room, me.body, me.pointer)):
        screen.circle(point, 0.18, "#ffffff", width=0.06)
    if room.state.seconds:
        screen.text(f"Summit in {room.state.seconds:.0f} s!", (0, 3), size=1.3, fixed=True)
        if me.body and screen.button("Climb again", (0, 1), fixed=True):
            room.reset()
    elif me.body:
        left = max(0, math.ceil(SUMMIT - min(body.position.y for body in bodies)))
        screen.text(f"{left} m to the flag", (0, screen.size.y / 2 - 0.8), "#2b2735", fixed=True)
        keys = "Arrows to walk, Space to jump. Hold the pointer on rock to hook and reel in."
        keys += " Climb alone, or send the link to rope up." * (len(room.players) < 2)
        screen.caption("Space jumps up through a ledge." if hook_of(room, me.body) else keys)
