"""Jointed things for the tests of parts and joints, and a relay restart to put them through."""

from random import Random

import pymunk
from scenes import ball, box

from jostle_relay._core.persistence import checkpoints

_EPOCH = 1.8e9


def car(space, at):
    """A chassis on two motored wheels, resting on y = at.y."""
    x, y = at
    group = pymunk.ShapeFilter(group=1)
    body = box(space, (x, y + 0.7), (2, 0.4), mass=6, filter=group)
    body.wheels, body.motors = [], []
    for side in (-0.7, 0.7):
        wheel = ball(space, (x + side, y + 0.35), 0.35, friction=1, filter=group)
        motor = pymunk.SimpleMotor(body, wheel, 0)
        motor.max_force = 12
        space.add(pymunk.PivotJoint(body, wheel, wheel.position), motor)
        body.wheels.append(wheel)
        body.motors.append(motor)
    return body


def drawn(peer, body):
    return peer._client.view.pose_of(body)


def wheel_gap(peer, name):
    """How far the car's wheels are drawn from their axles on one screen."""
    body = peer.room.bodies[name]
    position, angle = drawn(peer, body)
    axles = [position + pymunk.Vec2d(side, -0.35).rotated(angle) for side in (-0.7, 0.7)]
    return max(
        axle.get_distance(drawn(peer, wheel)[0])
        for axle, wheel in zip(axles, body.wheels, strict=True)
    )


def restart_relay(sim):
    network = sim._network
    hub = network.hub
    ((key, room),) = hub.rooms.items()
    room.now = sim.now - room.origin
    stored = checkpoints.encode(checkpoints.capture(room, _EPOCH + sim.now))
    for peer in sim.peers:
        peer.disconnect()
    network._events.clear()
    network.hub = type(hub)(hub.limits, Random(f"restarted at {sim.now}"))
    sim.run(0.5)
    network.hub.restore(key, checkpoints.decode(stored), sim.now, _EPOCH + sim.now)
    for peer in sim.peers:
        peer.reconnect()
    sim.run(1.5)
