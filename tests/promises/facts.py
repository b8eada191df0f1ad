"""All that a tab can tell of the yard's room, through the manual's names, as plain JSON values."""

import json
from dataclasses import asdict

import pymunk


def facts(peer, names):
    room = peer.room
    found = {
        "bodies": {name: _body(room, name) for name in names},
        "joints": {name: _joint(room, joint) for name, joint in room.joints.items()},
        "constraints": len(room.space.constraints),
        "lowered by": room.bodies["lowered"].string.max,
        "players": {
            player.id: [player.name, player.seat, dict(player.properties)]
            for player in room.players.values()
        },
        "state": asdict(room.state) | {"beats": None},
        "rolls": [roll.values for roll in room.rolls],
        "stop": room.platforms["lift"].stop,
        "chat": peer.chat,
        "room": [room.round, room.level, room.creator, room.locked, room.listed],
    }
    return json.loads(json.dumps(found))


def _body(room, name):
    body = room.bodies[name]
    return {
        "poses": [[*each.position, each.angle] for each in [body, *getattr(body, "wheels", ())]],
        "mass": None if room.parent(name) else body.mass,
        "data": dict(room.data(name)),
        "parent": room.parent(name),
        "shapes": sorted(map(_shape, body.shapes)),
        "motors": [motor.max_force for motor in getattr(body, "motors", ())],
    }


def _shape(shape):
    outline = sorted(shape.get_vertices()) if isinstance(shape, pymunk.Poly) else []
    return [
        type(shape).__name__,
        outline,
        shape.radius,
        shape.friction,
        getattr(shape, "color", ""),
    ]


def _joint(room, joint):
    return [type(joint).__name__, room.name_of(joint.a), room.name_of(joint.b), joint.max]
