"""Building blocks for the games that the tests play, in metres."""

import math

import pymunk
from pymunk import Vec2d

from jostle import Game

STEP = 1 / 60
GRAVITY = (0, -9.81)


def floor(space, friction=1.0, elasticity=1.0, half_width=200):
    space.gravity = GRAVITY
    shape = pymunk.Poly.create_box_bb(space.static_body, pymunk.BB(-half_width, -5, half_width, 0))
    shape.friction, shape.elasticity = friction, elasticity
    space.add(shape)


def box(space, position, size=(1, 1), mass=1.0, friction=0.7, **settings):
    body = pymunk.Body(mass, pymunk.moment_for_box(mass, size))
    return _add(space, body, pymunk.Poly.create_box(body, size), position, friction, settings)


def ball(space, position, radius=0.25, mass=1.0, friction=0.0, **settings):
    body = pymunk.Body(mass, pymunk.moment_for_circle(mass, 0, radius))
    return _add(space, body, pymunk.Circle(body, radius), position, friction, settings)


def walker(space, position, mass=5.0, friction=0.0, **settings):
    body = pymunk.Body(mass, math.inf)
    return _add(space, body, pymunk.Poly.create_box(body, (0.5, 1)), position, friction, settings)


def _add(space, body, shape, position, friction, settings):
    body.position, shape.friction = position, friction
    for name, value in settings.items():
        setattr(body if hasattr(body, name) else shape, name, value)
    space.add(body, shape)
    return body


def game_of(build, ground=True, share=None, **settings):
    """A game whose set-up shares the bodies that `build(space)` returns by name."""
    game = Game("Test", **settings)

    @game.setup
    def level(room, space):
        if ground:
            floor(space)
        for name, body in build(space).items():
            room.share(name, body, **(share or {}))

    return game


def with_walkers(game, places, force=45.0, **settings):
    @game.avatar
    def avatar(room, space, player):
        return walker(space, places[player.seat], **settings)

    @game.control
    def walk(room, me, dt):
        if me.axis.x:
            me.body.apply_force_at_local_point((force * me.axis.x, 0))

    return game


def log_of(game, *kinds):
    """Record the game's callbacks as {player id: [(kind, *arguments)]}."""
    log = {}

    def listen(kind):
        def note(room, *arguments):
            log.setdefault(room.me.id, []).append((kind, *arguments))

        getattr(game, f"on_{kind}")(note)

    for kind in kinds:
        listen(kind)
    return log


def assert_agree(peers, tolerance=0.002):
    """Every tab has the same bodies, owners and poses."""
    first = peers[0].room
    for peer in peers[1:]:
        assert set(peer.room.bodies) == set(first.bodies), peer.name
        for name in first.bodies:
            (here, angle), (there, other_angle) = first.pose(name), peer.room.pose(name)
            assert peer.room.owner(name) == first.owner(name), (peer.name, name)
            assert here.get_distance(there) <= tolerance, (peer.name, name, here, there)
            assert abs(angle - other_angle) <= tolerance, (peer.name, name)
    clients = [c for p in peers for c in (p._client, *p._client._computers._running.values())]
    for name in first.bodies:
        simulating = [client.room.me.id for client in clients if client.room.owns(name)]
        assert simulating == ([] if name in first.platforms else [first.owner(name)]), name


def trace(sim, seconds, read):
    """The value of `read()` after each step."""
    values = []
    for _ in range(round(seconds * 60)):
        sim.step()
        values.append(read())
    return values


class OneMachine:
    """The same game in one plain pymunk space, with no Jostle in it: the truth to compare with."""

    def __init__(self, game, players=0):
        self.space, self.bodies = pymunk.Space(), {}
        self.space.collision_slop = max(game.size) / 4000
        self._hooks = game._hooks
        self._hooks.setup(self, self.space)
        self.players = [_Player(seat) for seat in range(players)]
        for player in self.players:
            player.body = self._hooks.avatar(self, self.space, player)

    def share(self, name, body, **_):
        self.bodies[name] = body

    def step(self):
        for player in self.players:
            self._hooks.control(self, player, STEP)
            player.pressed = set()
        self.space.step(STEP)

    def run(self, seconds):
        for _ in range(round(seconds * 60)):
            self.step()


class _Player:
    def __init__(self, seat):
        self.seat, self.keys, self.pressed, self.body = seat, set(), set(), None

    @property
    def axis(self):
        return Vec2d(("ArrowRight" in self.keys) - ("ArrowLeft" in self.keys), 0)

    def key_down(self, code):
        self.keys.add(code)
        self.pressed.add(code)

    def key_up(self, code):
        self.keys.discard(code)
