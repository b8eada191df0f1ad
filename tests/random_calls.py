"""A game that makes random plain pymunk calls, from any tab and any context, and its check."""

from collections import Counter
from dataclasses import dataclass, field
from random import Random

import pymunk
from accounts import assert_alike
from rigs import restart_relay

from jostle import Game
from jostle.testing import Sim
from jostle.visibility import Distance, RuleSet

CONTEXTS = ("control", "control", "rule", "step", "button", "callback")
FAULTS = ("join", "reload", "leave", "outage", "hold", "hide", "restart")
BULLET, TARGET = 7, 8


@dataclass
class Work:
    for_step: list[int] = field(default_factory=list)
    kept: pymunk.Body | None = None


def slow(body, gravity, damping, dt):
    pymunk.Body.update_velocity(body, gravity, damping * 0.99, dt)


class Crate(pymunk.Body):
    pass


def disc(space, place, kind=pymunk.Body, body_type=pymunk.Body.DYNAMIC):
    body = kind(1, 1, body_type)
    body.position = place
    space.add(body, pymunk.Circle(body, 0.2))
    return body


def act(room, number):
    """It counts itself twice, adds a marker, and makes one more call that its number picks."""
    space, random = room.space, Random(number)
    space.count += 1
    space.log.append(number)
    marker = pymunk.Circle(space.static_body, 0.01, (number, -50))
    marker.number = number
    space.add(marker)

    def place():
        return random.uniform(-8, 8), random.uniform(-4, 4)

    loose = [
        b for n, b in sorted(room.bodies.items()) if "avatar" not in n and not hasattr(b, "job")
    ]
    body, other = random.sample(loose, 2) if len(loose) > 1 else (disc(space, place()),) * 2
    shape = random.choice([s for s in body.shapes if s.space] or [space.walls[0]])
    joints, dynamic = list(space.constraints), body.body_type == pymunk.Body.DYNAMIC
    match random.randrange(21):
        case 0 | 1:
            disc(space, place(), random.choice([pymunk.Body, Crate])).friend = body
        case 2:
            disc(space, place(), body_type=random.choice([body.STATIC, body.KINEMATIC]))
        case 3:
            space.remove(body, *[each for each in body.shapes if each.space], *body.constraints)
        case 4:
            space.add(pymunk.Poly.create_box(body, (random.uniform(0.1, 0.5), 0.2)))
        case 5:
            space.remove(shape)
        case 6 if dynamic and body is not other:
            space.add(pymunk.DampedSpring(body, other, (0, 0), (0, 0), 2, 1, 1))
        case 7 if joints:
            space.remove(random.choice(joints))
        case 8 if joints:
            random.choice(joints).max_force = random.uniform(1, 99)
        case 9:
            shape.friction, shape.color = random.random(), f"#{number:06x}"
        case 10:
            shape.filter, shape.sensor = pymunk.ShapeFilter(number % 3), number % 4 == 0
        case 11 if dynamic:
            body.mass, body.moment = random.uniform(1, 5), random.uniform(1, 5)
        case 12:
            body.apply_impulse_at_local_point(place())
        case 13:
            body.position = place()
            space.reindex_shapes_for_body(body)
        case 14:
            space.damping = random.uniform(0.05, 0.2)
        case 15:
            body.notes = {"number": number, "shape": shape, "others": [other]}
        case 16:
            wall = random.choice(space.walls)
            (space.remove if wall.space else space.add)(wall)
        case 17:
            body.velocity_func = slow
        case 18 if not space.spare.space and not room.round and not space.hides:
            space.spare.position = place()
            space.add(space.spare, *space.spare.shapes)
        case 19 if isinstance(shape, pymunk.Circle):
            shape.unsafe_set_radius(random.uniform(0.1, 0.4))
        case 20:
            space.door.position = place()
            space.reindex_shapes_for_body(space.door)


def make(predict, hides):
    game = Game(
        "Calls", state=Work, predict=predict, visibility=RuleSet(Distance(9)) if hides else None
    )

    @game.setup
    def level(room, space):
        space.damping, space.count, space.log, space.hides = 0.1, 0, [], hides
        space.walls = [pymunk.Segment(space.static_body, (x, -5), (x, 5), 0.1) for x in (-9, 9)]
        space.add(*space.walls)
        space.door = disc(space, (0, 6), body_type=pymunk.Body.STATIC)
        for x in range(-6, 7, 2):
            disc(space, (x, 0))
        space.spare = disc(space, (0, 3))
        target = pymunk.Segment(space.static_body, (-99, 8), (99, 8), 0.3)
        target.collision_type, target.sensor = TARGET, True
        space.add(target)
        space.on_collision(BULLET, TARGET, begin=lambda arbiter, *_: land(room, arbiter))

    def land(room, arbiter):
        bullet = arbiter.shapes[0].body
        act(room, bullet.job)
        room.space.remove(bullet, *bullet.shapes)

    @game.avatar
    def person(room, space, player):
        body = disc(space, (-6 + 3 * player.seat, 6.5), body_type=pymunk.Body.KINEMATIC)
        next(iter(body.shapes)).sensor = True
        return body

    @game.control
    def play(room, me, dt):
        me.body.velocity = me.axis.x * 3, 0
        number = round(me.pointer.x)
        if "Space" in me.pressed:
            act(room, number)
            me.presses = getattr(me, "presses", 0) + 1
        if "KeyF" in me.pressed:
            bullet = disc(room.space, me.body.local_to_world((0, 0.7)))
            bullet.velocity, bullet.job = (0, 6), number
            for shape in bullet.shapes:
                shape.collision_type, shape.filter = BULLET, pymunk.ShapeFilter(9)

    @game.rule
    def by_rule(room, sender, number, later):
        if later:
            room.state.for_step.append(number)
        else:
            act(room, number)
            room.state.kept = next(iter(room.bodies.values()))

    @game.step
    def step(room, dt):
        while room.state.for_step:
            act(room, room.state.for_step.pop())

    @game.draw
    def draw(room, screen):
        if screen.button("Act", (0, 0)):
            act(room, room.space._next)

    return game, by_rule


def play(seed, *, predict, hides=False, rtt=0.1, calls=30):
    """Raises unless all tabs end alike, and each call has counted once."""
    random, (game, by_rule) = Random(seed), make(predict, hides)
    sim = Sim(game, rtt=rtt, seed=seed)
    for name in ("ann", "bob", "cy"):
        sim.join(name)
    numbers = random.sample(range(1, 5000), calls)
    made, mending = {}, {}
    for number in numbers:
        peer = random.choice(sim.peers)
        peer.stick((random.choice([-1, 0, 1]) * (abs(peer.room.me.body.position.x) < 8), 0))
        made[number] = random.choice(CONTEXTS)
        _call(sim, peer, made[number], number, by_rule)
        if random.random() < 0.2:
            _fault(sim, random, mending)
        sim.run(random.choice([0.02, 0.02, 0.1, 0.3]))
        for peer in [each for each, when in mending.items() if when < sim.now]:
            del mending[peer]
            peer.reconnect()
    for peer in sim.peers:
        peer.stick((0, 0))
        peer.show()
        if peer in mending:
            peer.reconnect()
    sim.run(7)
    sim.join("late")
    sim.run(2)
    for peer in sim.peers:
        space = peer.room.space
        markers = sorted(shape.number for shape in space.shapes if hasattr(shape, "number"))
        for found in (space.log, markers):
            wrong = (Counter(found) - Counter(numbers), Counter(numbers) - Counter(found))
            assert not any(wrong), (
                peer.name,
                "doubled, lost",
                [{n: made[n] for n in each} for each in wrong],
            )
        assert space.count == calls, (peer.name, space.count)
    assert_alike(sim.peers, in_common=hides)


def _call(sim, peer, context, number, by_rule):
    if context in ("rule", "step"):
        peer.room.call(by_rule, number, context == "step")
    elif context == "button":
        peer.room.space._next = number
        peer.press("Act")
    else:
        key = "Space" if context == "control" else "KeyF"
        peer.point((number, 0))
        sim.run(0.1)
        peer.key_down(key)
        sim.step()
        peer.key_up(key)


def _fault(sim, random, mending):
    fault, peer = random.choice(FAULTS), random.choice(sim.peers)
    if fault in ("reload", "leave"):
        # A page that goes takes along what it has not sent.
        for each in list(mending):
            del mending[each]
            each.reconnect()
        sim.run(5)
    match fault:
        case "join" if len(sim.peers) < 5:
            sim.join("guest")
        case "reload":
            peer.reload()
        case "leave" if len(sim.peers) > 2:
            peer.leave()
        case "outage" if peer not in mending:
            peer.disconnect()
            mending[peer] = sim.now + random.uniform(0.2, 3)
        case "hold":
            peer.hold(random.uniform(0.2, 2))
        case "hide":
            random.choice([peer.hide, peer.show])()
        case "restart" if not mending:
            restart_relay(sim)
