"""Whatever players do to joints and shapes, and whatever befalls their tabs, all come to agree."""

from random import Random

import pymunk
import pytest
from rigs import car, restart_relay, wheel_gap
from scenes import ball, game_of, log_of

from jostle._physics import geometry
from jostle._physics.constraints import kind_of
from jostle.testing import Sim


def make_game():
    game = game_of(lambda space: {f"ball{n}": ball(space, (n - 2, 0.25)) for n in range(4)})

    @game.prefab
    def buggy(room, space, x, hitch):
        body = car(space, (x, 0))
        if hitch:
            space.add(pymunk.SlideJoint(room.bodies[hitch], body, (0, 0), (0, 0), 0, 40))
        return body

    @game.update
    def drag(room, dt):
        room.space.damping = 0.2

    @game.rule
    def meddle(room, sender, seed):
        act(room, Random(seed), buggy, in_rule=True)

    game.buggy, game.meddle = buggy, meddle
    return game


def act(room, random, buggy, in_rule=False):
    if len(room.bodies) < 2:
        return
    name, other = random.sample(sorted(room.bodies), 2)
    body, may = room.bodies[name], in_rule or room.owns(name)
    end = random.choice([body, *getattr(body, "wheels", ())])
    match random.randrange(9):
        case 0 | 1:
            rope = pymunk.SlideJoint(end, room.bodies[other], (0, 0), (0, 0), 0, 1)
            rope.max = end.position.get_distance(rope.b.position) + 0.2
            room.add_joint(rope, breaks_at=random.choice([None, 30]))
        case 2 if room.joints:
            room.remove_joint(random.choice(sorted(room.joints)))
        case 3 if may and not in_rule:
            for joint in end.constraints:
                if isinstance(joint, pymunk.SlideJoint):
                    joint.max += 0.25
        case 4:
            room.push(name, (random.uniform(-5, 5), 2))
        case 5 if may:
            for shape in end.shapes:
                shape.friction = random.random()
        case 6 if may and "#" in name:
            room.despawn(name)
        case 7:
            room.spawn(buggy, x=random.randrange(-30, 30, 3), hitch=random.choice([None, name]))
        case 8 if not in_rule:
            room.claim(name)


def account(room):
    joints = sorted(
        (room.name_of(j.a), room.name_of(j.b), type(j).__name__, kind_of(j).read(j))
        for j in room.space.constraints
    )
    shapes = {
        name: [
            (geometry.outline(shape), shape.friction)
            for each in (body, *getattr(body, "wheels", ()))
            for shape in each.shapes
        ]
        for name, body in room.bodies.items()
    }
    return set(room.joints), joints, shapes


def sweep_structure(seed):
    random, game = Random(seed), make_game()
    log = log_of(game, "break")
    sim = Sim(game, seed=seed)
    peers = [sim.join(name, rtt=random.choice([0.03, 0.1, 0.25])) for name in "abc"]
    for _ in range(80):
        peer, draw = random.choice(peers), random.random()
        if draw < 0.02:
            peer.reconnect()
            peer.reload()
        elif draw < 0.05:
            peer.disconnect()
        elif draw < 0.15:
            peer.reconnect()
        elif draw < 0.16:
            restart_relay(sim)
        elif draw < 0.3:
            peer.room.call(game.meddle, random.random())
        else:
            act(peer.room, random, game.buggy)
        sim.run(random.choice([0, 0.02, 0.2]))
    for peer in peers:
        peer.reconnect()
    sim.run(6)
    late = sim.join("late")
    sim.run(1)
    for peer in peers:
        assert account(peer.room) == account(late.room), peer.name
        assert all(wheel_gap(peer, name) < 0.1 for name in peer.room.bodies if "#" in name)
    assert all(len(breaks) == len(set(breaks)) for breaks in log.values())
    return {"joints": len(late.room.joints), "breaks": len(log.get(1, ()))}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_all_tabs_end_with_the_same_joints_and_shapes(seed):
    sweep_structure(seed)
