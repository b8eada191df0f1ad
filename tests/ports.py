"""Twelve games after the ideas of pymunk's examples, written as for one keyboard.

None calls the room. Each has a script of input, after which the scene comes to rest.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from math import inf

import pymunk
from pymunk import Body, Circle, Poly, Segment, Vec2d

PORTS = {}


@dataclass
class Port:
    write: Callable
    script: dict
    ticks: int
    within: float
    """How far a body may end from its place on one machine, in a view 600 wide."""
    state: type | None = None
    substeps: int = 1


def port(script, ticks, within, **settings):
    return lambda write: PORTS.update(
        {write.__name__: Port(write, script, ticks, within, **settings)}
    )


@dataclass
class Count:
    made: int = 0
    gone: int = 0
    ticks: int = 0


def dress(shape, **settings):
    for name, value in settings.items():
        setattr(shape, name, value)
    return shape


def line(space, a, b, radius=4, **settings):
    space.add(shape := dress(Segment(space.static_body, a, b, radius), **settings))
    return shape


def disc(space, at, radius, body=None, **settings):
    body = body or Body(1, pymunk.moment_for_circle(1, 0, radius))
    body.position = at
    space.add(body, dress(Circle(body, radius), **settings))
    return body


def block(space, at, size, body=None, **settings):
    body = body or Body(1, pymunk.moment_for_box(1, size))
    body.position = at
    space.add(body, dress(Poly.create_box(body, size), **settings))
    return body


def driven():
    return Body(body_type=Body.KINEMATIC)


def keep_pace(body, gravity, damping, dt):
    body.velocity = body.velocity.normalized() * 400


def taps(*held):
    """Each is a key, the tick at which it goes down, and for how many."""
    return {at + n: sign + key for key, at, ticks in held for sign, n in (("+", 0), ("-", ticks))}


SERVES = [("Space", at, 2) for at in (0, 57, 131)]


# A ball's blow sets the bat creeping, so slowly that Jostle lets it sleep.
@port(taps(*SERVES, ("ArrowRight", 29, 16), ("ArrowRight", 78, 18), ("ArrowLeft", 151, 3)), 480, 2)
def breakout(game):
    def smash(arbiter, space, data):
        brick = arbiter.shapes[0]
        space.remove(brick, brick.body)
        space.score += 1

    def lose(arbiter, space, data):
        space.remove(arbiter.shapes[0], arbiter.shapes[0].body)

    def steer(arbiter, space, data):
        touch = arbiter.contact_point_set
        off_centre = space.bat.position.x - touch.points[0].point_a.x
        touch.normal = Vec2d(0, 1).rotated(off_centre / 200)
        touch.points[0].distance = 0
        arbiter.contact_point_set = touch

    @game.setup
    def level(room, space):
        corners = [(-250, -250), (-250, 250), (250, 250), (250, -250)]
        for a, b in pairwise(corners):
            line(space, a, b, elasticity=1)
        line(space, corners[0], corners[3], sensor=True, collision_type=3)
        for n in range(30):
            at = n % 10 * 40 - 180, n // 10 * 20 + 20
            block(space, at, (40, 20), driven(), elasticity=1, collision_type=2)
        bat = block(space, (0, -200), (100, 16), Body(500, inf), elasticity=1, collision_type=4)
        space.add(pymunk.GrooveJoint(space.static_body, bat, (-200, -200), (200, -200), (0, 0)))
        space.bat, space.score = bat, 0
        space.on_collision(2, 1, separate=smash)
        space.on_collision(1, 3, begin=lose)
        space.on_collision(4, 1, pre_solve=steer)

    @game.control
    def play(room, me, dt):
        bat = room.space.bat
        for key, speed in (("ArrowLeft", -300), ("ArrowRight", 300)):
            if key in me.pressed:
                bat.velocity = speed, 0
            if key in me.released:
                bat.velocity = 0, 0
        if "Space" in me.pressed:
            at = bat.position + Vec2d(0, 40)
            ball = disc(room.space, at, 5, Body(1, inf), elasticity=1, collision_type=1)
            ball.apply_impulse_at_local_point((-1, 10))
            ball.velocity_func = keep_pace


@port(
    {0: ((0, 0), True), 20: ((0, 0), False), 50: ((0, 90), True), 75: ((0, 90), False)},
    240,
    4,  # An arrow is wedged between its joints and the wall, and their order decides where.
)
def arrows(game):
    def nock(space):
        space.arrow = arrow = driven()
        arrow.position = -150, 0
        head = Poly(arrow, [(-25, 0), (0, 3), (12, 0), (0, -3)])
        space.add(arrow, dress(head, density=0.1, friction=0.5, collision_type=1))

    def stick(space, arrow, target, point):
        space.add(pymunk.PivotJoint(arrow, target, point))
        space.add(pymunk.GearJoint(arrow, target, target.angle - arrow.angle, 1))
        space.flying.remove(arrow)

    def strike(arbiter, space, data):
        if arbiter.total_impulse.length > 300:
            target, head = arbiter.shapes
            head.collision_type = 0
            point = arbiter.contact_point_set.points[0].point_a
            space.add_post_step_callback(stick, head.body, target.body, point)

    @game.setup
    def level(room, space):
        space.gravity, space.flying = (0, -200), []
        line(space, (250, -300), (250, 300), 30, friction=1)
        nock(space)
        space.on_collision(0, 1, post_solve=strike)

    @game.control
    def shoot(room, me, dt):
        arrow = room.space.arrow
        if "MouseLeft" in me.pressed:
            me.drawn = 0
        if me.pointer_down:
            me.drawn += dt
            arrow.angle = (me.pointer - arrow.position).angle
        if "MouseLeft" in me.released:
            arrow.body_type = Body.DYNAMIC
            push = Vec2d.from_polar(me.drawn * 22000, arrow.angle)
            arrow.apply_impulse_at_world_point(push, arrow.position)
            room.space.flying.append(arrow)
            nock(room.space)

    @game.step
    def air(room, dt):
        for arrow in room.space.flying:
            arrow.angular_velocity *= 0.5


@port({0: "+KeyB", 2: "-KeyB", 22: "+KeyJ", 24: "-KeyJ"}, 300, 2, state=Count, substeps=5)
def pinball(game):
    @game.setup
    def level(room, space):
        space.gravity, space.balls = (0, -900), []
        outline = [(20, 20), (-120, 0), (20, -20)]
        space.flipper = flipper = Body(100, pymunk.moment_for_poly(100, outline))
        post = driven()
        flipper.position = post.position = 150, -200
        space.add(flipper, dress(Poly(flipper, outline), elasticity=0.4))
        space.add(pymunk.PinJoint(flipper, post))
        space.add(pymunk.DampedRotarySpring(flipper, post, 0, 2e7, 9e5))
        line(space, (-300, 150), (300, 150), 30, sensor=True, collision_type=2)
        space.score = 0
        space.on_collision(1, 2, begin=lambda _, space, __: setattr(space, "score", 1))

    @game.control
    def play(room, me, dt):
        if "KeyB" in me.pressed:
            ball = disc(room.space, (70, -110), 20, elasticity=0.95, collision_type=1)
            room.space.balls.append(ball)
        if "KeyJ" in me.pressed:
            room.space.flipper.apply_impulse_at_local_point((0, 60000), (-100, 0))

    @game.step
    def tidy(room, dt):
        space = room.space
        space.flipper.position, space.flipper.velocity = (150, -200), (0, 0)
        for ball in [ball for ball in space.balls if ball.position.length > 400]:
            space.remove(ball, *ball.shapes)
            space.balls.remove(ball)
            room.state.gone += 1


@port({0: ((200, 60), True), 200: ((200, 60), False)}, 300, 4)
def tank(game):
    def drag(space, ground, body, force, torque):
        grip = pymunk.PivotJoint(ground, body, (0, 0), (0, 0))
        turn = pymunk.GearJoint(ground, body, 0, 1)
        grip.max_bias, grip.max_force, turn.max_bias, turn.max_force = 0, force, 0, torque
        space.add(grip, turn)
        return turn

    @game.setup
    def level(room, space):
        space.sleep_time_threshold = 0.5
        for at in ((90, 28), (-100, 100)):
            drag(space, space.static_body, block(space, at, (20, 20), friction=0.7), 1000, 5000)
        space.tank = block(space, (0, 0), (30, 30), Body(10, 1500), friction=0.7)
        space.tracks = driven()
        space.add(space.tracks)
        turn = drag(space, space.tracks, space.tank, 10000, 50000)
        turn.error_bias, turn.max_bias = 0, 1.2

    @game.control
    def drive(room, me, dt):
        tank, tracks = room.space.tank, room.space.tracks
        if me.pointer_down:
            way = me.pointer - tank.position
            tracks.angle = way.angle
            tracks.velocity = tank.rotation_vector * (60 if way.length > 30 else 0)
        if "MouseLeft" in me.released:
            tracks.velocity = 0, 0


@port(
    {0: ((-100, 0), False), 2: "+KeyL", 6: ((0, -60), False), 10: "-KeyL", 14: "+KeyL"}
    | {18: ((100, 0), False), 22: "-KeyL", 26: ((10, 20), True), 28: ((10, 20), False)}
    | {150: ((0, -45), False), 152: "+KeyG", 182: "-KeyG"},
    300,
    1,
)
def drawn_lines(game):
    def swell(arbiter, space, data):
        ball = arbiter.shapes[1]
        ball.unsafe_set_radius(min(ball.radius + 0.5, 16))
        arbiter.process_collision = False

    @game.setup
    def level(room, space):
        space.gravity, space.damping = (0, -900), 0.2
        space.wand = disc(space, (0, 250), 3, driven(), collision_type=1)
        space.on_collision(1, 2, pre_solve=swell)

    @game.control
    def draw_and_drop(room, me, dt):
        if "KeyL" in me.pressed:
            me.start = me.pointer
        if "KeyL" in me.released:
            line(room.space, me.start, me.pointer, friction=0.99)
        if "MouseLeft" in me.pressed:
            disc(room.space, me.pointer, 10, friction=0.5, collision_type=2)
        if "KeyG" in me.keys:
            room.space.wand.position = me.pointer
        if "KeyG" in me.released:
            room.space.wand.position = 0, 250


def pull(space, me, make_joint):
    if "MouseLeft" in me.pressed:
        near = space.point_query_nearest(me.pointer, 5, pymunk.ShapeFilter())
        me.hand, me.joint = driven(), None
        me.hand.position = me.pointer
        if near:
            me.joint = make_joint(me.hand, near.shape.body)
            space.add(me.joint)
    if me.pointer_down:
        me.hand.position = me.pointer
    if "MouseLeft" in me.released and me.joint:
        space.remove(me.joint)
        me.joint = None


@port({0: ((0, 0), True), 5: ((150, 80), True), 100: ((150, 80), False)}, 240, 3)
def linked_pair(game):
    @game.setup
    def level(room, space):
        space.damping = 0.02
        first, second = disc(space, (0, 0), 20), disc(space, (-60, 0), 20)
        space.add(pymunk.SlideJoint(first, second, (0, 0), (0, 0), 50, 80))

    def pivot(hand, body):
        return dress(pymunk.PivotJoint(hand, body, (0, 0), (0, 0)), max_force=3000)

    @game.control
    def play(room, me, dt):
        pull(room.space, me, pivot)


@port(
    {0: ((-100, -50), True), 5: ((-200, 0), True), 60: ((-200, 0), False)}
    | {130: "+KeyR", 132: "-KeyR"},
    240,
    0.5,
)
def cradle(game):
    def hang(space):
        space.remove(*space.constraints, *space.shapes, *space.bodies)
        for x in range(-100, 101, 50):
            ball = disc(space, (x, -50), 24.9, elasticity=0.999)
            space.add(pymunk.PinJoint(space.static_body, ball, (x, 100), (0, 0)))

    @game.setup
    def level(room, space):
        space.gravity = 0, -1900
        hang(space)

    @game.control
    def play(room, me, dt):
        pull(room.space, me, lambda *ends: pymunk.DampedSpring(*ends, (0, 0), (0, 0), 0, 99, 9))
        if "KeyR" in me.pressed:
            hang(room.space)


@port({0: "+Space", 2: "-Space"}, 420, 3, state=Count)
def tipping_tray(game):
    @game.setup
    def level(room, space):
        space.gravity, space.damping, space.balls = (0, -900), 0.3, []
        tray = block(space, (0, 0), (300, 10), Body(10, 10000), friction=0.5)
        space.add(pymunk.PivotJoint(space.static_body, tray, (0, 0)))
        space.add(pymunk.SlideJoint(space.static_body, tray, (-100, 0), (-100, 0), 0, 40))

    @game.control
    def order(room, me, dt):
        if "Space" in me.pressed:
            room.space.ordered = 5

    @game.step
    def pour(room, dt):
        space = room.space
        room.state.ticks += 1
        if room.state.made < getattr(space, "ordered", 0) and room.state.ticks % 20 == 0:
            space.balls.append(disc(space, (60 + 5 * room.state.made, 100), 14, friction=0.5))
            room.state.made += 1
        for ball in [ball for ball in space.balls if ball.position.y < -200]:
            space.balls.remove(ball)
            space.remove(ball, *ball.shapes)
            room.state.gone += 1
        room.state.ticks %= 20


def weightless(body, gravity, damping, dt):
    Body.update_velocity(body, (0, 0), damping, dt)


@port({0: "+Space", 2: "-Space"}, 240, 1, state=Count, substeps=2)
def shot_at_a_stack(game):
    @game.setup
    def level(room, space):
        space.gravity, space.sleep_time_threshold = (0, -900), 0.3
        line(space, (60, -104), (140, -104), friction=1)
        for row in range(4):
            block(space, (100, -90 + 20 * row), (20, 20), friction=0.1)

    @game.control
    def shoot(room, me, dt):
        if "Space" in me.pressed:
            shot = disc(room.space, (-200, -24), 6, Body(50, inf))
            shot.velocity_func = weightless
            shot.apply_impulse_at_local_point((25000, 0))

    @game.step
    def sweep(room, dt):
        for body in list(room.space.bodies):
            if body.position.length > 400:
                room.space.remove(body, *body.shapes)
                room.state.gone += 1


def pinned(body, gravity, damping, dt):
    body.velocity = 0, 0


@port({0: ((0, 0), True), 5: ((40, 30), True), 60: "+KeyC", 62: ((40, 30), False)}, 300, 1)
def web(game):
    @game.setup
    def level(room, space):
        space.gravity, space.damping = (0, -100), 0.05
        space.hub, space.silk = disc(space, (0, 0), 8), []
        for spoke in range(5):
            inner = disc(space, Vec2d.from_polar(80, spoke * 1.25), 4)
            outer = disc(space, Vec2d.from_polar(160, spoke * 1.25), 4)
            outer.velocity_func = pinned
            for pair in ((space.hub, inner), (inner, outer)):
                space.silk.append(pymunk.DampedSpring(*pair, (0, 0), (0, 0), 60, 30, 0))
        space.add(*space.silk)

    @game.control
    def pluck(room, me, dt):
        space = room.space
        if "MouseLeft" in me.pressed:
            near = space.point_query_nearest(me.pointer, 20, pymunk.ShapeFilter())
            me.plucked = near.shape.body
        if me.pointer_down:
            me.plucked.position, me.plucked.velocity = me.pointer, (0, 0)
        if "KeyC" in me.pressed:
            knot = space.silk[0].b
            space.remove(space.silk.pop(0), space.silk.pop(0), knot, *knot.shapes)


@port({0: ((0, 0), True), 2: ((0, 0), False), 60: "+KeyD", 62: "-KeyD"}, 240, 1)
def dug_ground(game):
    def lay(space):
        space.remove(*[shape for shape in space.shapes if hasattr(shape, "is_ground")])
        points = [(n * 60 - 120, height) for n, height in enumerate(space.heights)]
        for n in range(4):
            line(space, points[n], points[n + 1], friction=0.5).is_ground = True

    @game.setup
    def level(room, space):
        space.gravity, space.heights = (0, -900), [0, -20, -40, -20, 0]
        lay(space)

    @game.control
    def dig(room, me, dt):
        if "MouseLeft" in me.pressed:
            disc(room.space, me.pointer, 12, friction=0.5)
        if "KeyD" in me.pressed:
            room.space.heights[2] -= 60
            lay(room.space)


@port(
    {0: "+ArrowRight", 40: "-ArrowRight", 60: "+ArrowUp", 62: "-ArrowUp", 130: "+KeyE"},
    330,
    2,
)
def platformer(game):
    def from_above(arbiter, space, data):
        arbiter.process_collision = arbiter.normal.y < -0.7

    @game.setup
    def level(room, space):
        space.gravity, space.floor = (0, -1000), -40
        line(space, (-300, -104), (300, -104), friction=1)
        space.lift = block(space, (80, -40), (120, 6), driven(), friction=1, collision_type=2)
        space.hero = disc(space, (0, -90), 10, Body(5, inf), friction=1, collision_type=1)
        space.on_collision(1, 2, begin=from_above)

    @game.control
    def run(room, me, dt):
        hero = room.space.hero
        (feet,) = hero.shapes
        if "ArrowRight" in me.pressed:
            feet.surface_velocity = -120, 0
        if "ArrowRight" in me.released:
            feet.surface_velocity = 0, 0
        grounded = []
        hero.each_arbiter(lambda arbiter: grounded.append(arbiter.normal.y < -0.7))
        if "ArrowUp" in me.pressed and any(grounded):
            hero.apply_impulse_at_local_point((0, 2200))
        if "KeyE" in me.pressed:
            room.space.floor = 60

    @game.step
    def hoist(room, dt):
        lift = room.space.lift
        lift.velocity = 0, min((room.space.floor - lift.position.y) * 5, 80)
