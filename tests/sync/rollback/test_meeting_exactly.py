"""In a predicted room, players who all move get what one plain pymunk space gives."""

import math
from random import Random
from types import SimpleNamespace

import pymunk
import pytest
from pymunk import Vec2d
from rigs import car
from scenes import STEP, ball, box, floor

from jostle import Game
from jostle.testing import Sim

L, R, U, D = "ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown"
AXES = {L: (-1, 0), R: (1, 0), U: (0, 1), D: (0, -1)}
WARM_UP = 45


def predicted(level, avatar, control, **settings):
    game = Game("Test", predict=True, **settings)

    @game.setup
    def build(room, space):
        for name, body in level(space).items():
            room.share(name, body)

    game.avatar(lambda room, space, player: avatar(space, player.seat))
    game.control(lambda room, me, dt: control(me))
    return game


class Scene(SimpleNamespace):
    """`script` has (seat, key, from, until) in seconds. `ties` joins bodies before the start."""

    ties, substeps, breaks_at = None, 1, None

    def held(self, seat, step):
        return {
            k for who, k, start, end in self.script if who == seat and start <= step * STEP < end
        }

    def alone(self, reordered=False):
        space = pymunk.Space()
        space.collision_slop = 0.005
        bodies = self.level(space)
        bodies |= {seat: self.avatar(space, seat) for seat in range(self.players)}
        for body in reversed(bodies.values()) if reordered else ():
            space.remove(*(parts := (body, *body.shapes)))
            space.add(*parts)
        for step in range(-3 * WARM_UP, round(self.seconds / STEP)):
            if step == -WARM_UP:
                ties = self.ties(bodies) if self.ties else []
                space.add(*ties)
            for seat in range(self.players):
                keys = self.held(seat, step)
                axis = sum((Vec2d(*AXES[key]) for key in keys if key in AXES), Vec2d(0, 0))
                self.control(SimpleNamespace(body=bodies[seat], seat=seat, keys=keys, axis=axis))
            loads = [(body, body.force) for body in space.bodies]
            for _ in range(self.substeps):
                for body, force in loads:
                    body.force = force
                space.step(STEP / self.substeps)
                for tie in ties if step > 0 and self.breaks_at else ():
                    if tie in space.constraints and tie.impulse > self.breaks_at * STEP:
                        space.remove(tie)
        return {name: body.position for name, body in bodies.items()}

    def room(self, rtt, seed=1):
        game = predicted(self.level, self.avatar, self.control, substeps=self.substeps)
        sim = Sim(game, rtt=0.02, seed=seed)
        peers = [sim.join(f"p{seat}") for seat in range(self.players)]
        for peer in peers:
            peer.set_rtt(rtt)
        names = {name: name for name in peers[0].room.bodies if "#" not in name}
        names |= {seat: peer.room.me.avatar for seat, peer in enumerate(peers)}
        sim.run(WARM_UP * STEP)
        first = peers[0].room
        for tie in (
            self.ties({n: first.bodies[real] for n, real in names.items()}) if self.ties else ()
        ):
            first.add_joint(tie, breaks_at=self.breaks_at)
        sim.run(WARM_UP * STEP if self.ties else 0)
        return sim, names

    def play(self, sim):
        for step in range(round(self.seconds / STEP)):
            for seat, peer in enumerate(sim.peers):
                now, before = self.held(seat, step), self.held(seat, step - 1)
                for key in now - before:
                    peer.key_down(key)
                for key in before - now:
                    peer.key_up(key)
            sim.step()
            yield

    def error(self, rtt, seed=1):
        """How far the worst body on the worst screen ends from one machine."""
        sim, names = self.room(rtt, seed)
        list(self.play(sim))
        return max(
            peer.room.bodies[names[name]].position.get_distance(place)
            for name, place in self.alone().items()
            for peer in sim.peers
        )


def from_above(**bodies):
    def level(space):
        space.damping = 0.4
        return {name: make(space) for name, make in bodies.items()}

    return level


def from_the_side(**bodies):
    def level(space):
        floor(space, elasticity=0)
        return {name: make(space) for name, make in bodies.items()}

    return level


def discs(places, elasticity=0.9):
    return lambda space, seat: ball(space, places[seat], 0.5, 2, elasticity=elasticity)


def thrust(*forces):
    def control(me):
        if me.axis.length:
            force = me.axis * forces[me.seat % len(forces)]
            me.body.apply_force_at_world_point(force, me.body.position)

    return control


def walkers(*places):
    return lambda space, seat: box(space, places[seat], (0.7, 1.2), 3, 0, moment=math.inf)


def walk(me):
    body = me.body
    wanted = (me.axis.x * 5 - body.velocity.x) / STEP
    if abs(wanted) > 0.01:
        body.apply_force_at_local_point((body.mass * max(-30, min(30, wanted)), 0))
    normals = []
    body.each_arbiter(lambda contact: normals.append(contact.normal))
    if U in me.keys and any(normal.y < -0.6 for normal in normals):
        body.velocity = body.velocity.x, 8


def drive(me):
    for motor in me.body.motors:
        motor.rate = 14 * me.axis.x


def football(space):
    return ball(space, (0, 0), 0.4, 0.5, elasticity=0.9)


def rope(bodies):
    return [pymunk.SlideJoint(bodies[0], bodies[1], (0, 0), (0, 0), 0, 3)]


RING = [Vec2d(3 + seat / 7, 0).rotated_degrees(45 * seat) for seat in range(8)]
INWARD = [[L], [L, D], [D], [R, D], [R], [R, U], [U], [L, U]]
ROPED = {"players": 2, "level": from_above(), "avatar": discs([(-1, 0), (1, 0)]), "ties": rope}
SCENES = {
    "rear-end a moving player": Scene(
        players=2, level=from_above(), avatar=discs([(-2, 0), (0, 0)]), control=thrust(26, 12),
        script=[(0, R, 0, 1), (1, R, 0, 1)], seconds=1.6,
    ),
    "both kick one ball": Scene(
        players=2, level=from_above(ball=football), avatar=discs([(-3, 0), (0, -3)]),
        control=thrust(20), script=[(0, R, 0, 0.8), (1, U, 0, 0.8)], seconds=1.5,
    ),
    "eight run at one ball": Scene(
        players=8, level=from_above(ball=football), avatar=discs(RING), control=thrust(20),
        script=[(seat, key, seat / 60, 0.7) for seat in range(8) for key in INWARD[seat]],
        seconds=1.3,
    ),
    "jump onto a pushed crate": Scene(
        players=2, level=from_the_side(crate=lambda s: box(s, (-2, 0.5), mass=2, friction=0.2)),
        avatar=walkers((-3.2, 0.6), (5, 0.6)), control=walk,
        script=[(0, R, 0, 1.2), (1, L, 0, 1), (1, U, 0.1, 0.2)], seconds=1.9,
    ),
    "cars, head on": Scene(
        players=2, level=from_the_side(), avatar=lambda s, seat: ungrouped_car(s, seat),
        control=drive, script=[(0, R, 0, 1.5), (1, L, 0.3, 1.2)], seconds=2.1,
    ),
    "swing each other on a rope": Scene(
        **ROPED, control=thrust(20, 14), script=[(0, L, 0, 1), (0, U, 0, 0.5), (1, D, 0.2, 1.2)],
        seconds=1.8,
    ),
    "snap a rope": Scene(
        **ROPED, control=thrust(20), script=[(0, L, 0, 1), (1, R, 0.1, 1)], seconds=1.6,
        breaks_at=100,
    ),
    "kick with substeps": Scene(
        players=2, level=from_above(ball=football), avatar=discs([(-3, 0.3), (0, -3)]),
        control=thrust(30), script=[(0, R, 0, 0.6), (1, U, 0.1, 0.6)], seconds=1.2, substeps=4,
    ),
}  # fmt: skip


def ungrouped_car(space, seat):
    body = car(space, (seat * 5 - 2.5, 0))
    for part in (body, *body.wheels):
        for shape in part.shapes:
            shape.filter = pymunk.ShapeFilter(group=seat + 1)
    return body


@pytest.mark.parametrize("name", SCENES)
def test_staged_scenes_end_as_on_one_machine(name):
    assert SCENES[name].error(0.25) < 0.031


def sweep_staged(seed):
    rtt = (0.02, 0.1, 0.25)[seed % 3]
    return {f"{name}, m": scene.error(rtt, seed) for name, scene in SCENES.items()}


def pitch(space):
    space.damping = 0.4
    for edges in [(-20, -20, 20, -4), (-20, 4, 20, 20), (-20, -20, -7, 20), (7, -20, 20, 20)]:
        wall = pymunk.Poly.create_box_bb(space.static_body, pymunk.BB(*edges))
        wall.elasticity = 0.9
        space.add(wall)
    return {"ball": football(space)}


def at_random(seed, players, seconds, keys):
    """Each key goes down or up about every third of a second."""
    random, script = Random(seed), []
    for seat in range(players):
        for pair in keys:
            time = random.uniform(0, 0.2)
            while time < seconds:
                length = random.uniform(0.1, 0.6)
                script.append((seat, random.choice(pair), time, min(seconds, time + length)))
                time += length
    return script


def random_football(seed, seconds=2):
    """It is measured a moment after the last key, once every tab has heard of that."""
    places = [(-1.5, 0.2), (1.5, -0.1), (0.1, 1.5), (-0.2, -1.5)]
    script = at_random(seed, 4, seconds, [(L, R), (U, D)])
    return Scene(
        players=4, level=pitch, avatar=discs(places), control=thrust(20), script=script,
        seconds=seconds + 0.2,
    )  # fmt: skip


def sweep_football(seed):
    error = random_football(seed).error(0.1, seed)
    assert error < 0.25
    return {"furthest from one machine, m": error}


def sweep_scrum(seed):
    """Four squeeze the ball, and play on for 6 s. Beside it: one machine, reordered."""
    random = Random(seed)
    places = [Vec2d(0.92, random.uniform(-0.05, 0.05)).rotated_degrees(90 * n) for n in range(4)]
    script = [(seat, key, 0, 0.5) for seat, key in enumerate([L, D, R, U])]
    script += at_random(seed, 4, 6, [(L, R), (U, D)])
    scene = Scene(
        players=4, level=pitch, avatar=discs(places), control=thrust(20), script=script, seconds=6.2
    )
    one, other = scene.alone(), scene.alone(reordered=True)
    return {
        "furthest from one machine, m": scene.error(0.1, seed),
        "one machine from itself, m": max(one[name].get_distance(other[name]) for name in one),
    }


def test_random_football_ends_as_on_one_machine():
    sweep_football(1)


def corrections(scene, rtt, seed):
    """How far each rewind moved another player on the first player's screen."""
    sim, names = scene.room(rtt, seed)
    peer, found = sim.peers[0], []
    others = [peer.room.bodies[names[seat]] for seat in range(1, scene.players)]
    simulation = peer.room._world.simulation
    rewind = simulation.rewind

    def measured():
        before = [body.position for body in others]
        result = rewind()
        found.append(max(map(Vec2d.get_distance, before, [body.position for body in others])))
        return result

    simulation.rewind = measured
    list(scene.play(sim))
    return sorted(found)


def sweep_corrections(seed):
    crates = {f"crate{n}": lambda s, n=n: box(s, (4 * n - 2, 0.5)) for n in range(2)}
    platformer = Scene(
        players=4, level=from_the_side(**crates), control=walk, seconds=5,
        avatar=walkers(*[(x, 0.6) for x in (-4, -0.6, 0.6, 4)]),
        script=at_random(seed, 4, 5, [(L, R), (U, D, D)]),
    )  # fmt: skip
    figures = {}
    for name, scene in {"football": random_football(seed, 5), "platformer": platformer}.items():
        for rtt in (0.1, 0.25):
            found = corrections(scene, rtt, seed)
            for word, share in (("median", 0.5), ("95th", 0.95)):
                figures[f"{name} at {rtt}, {word}, m"] = found[int(len(found) * share)]
    return figures
