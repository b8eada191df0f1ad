"""A game in pygame's axes is painted just as its mirror image with y up would be."""

import json
import struct

import pymunk
import pytest

from jostle import Game, dice
from jostle._drawing.stage import Stage
from jostle.testing import Sim


def scene(y_down):
    """The same picture, in either axes. The world of one is that of the other upside down."""
    game, up = Game("Axes", size=(800, 600), y_down=y_down), -1 if y_down else 1
    middle = pymunk.Vec2d(400, 300) if y_down else pymunk.Vec2d(0, 0)

    @game.setup
    def level(room, space):
        body, nail = pymunk.Body(1, 1), pymunk.Body(body_type=pymunk.Body.STATIC)
        body.position, body.angle, nail.position = (100, -50 * up), 0.3 * up, (70, -20 * up)
        shape = pymunk.Poly(body, [(0, 0), (30, 0), (0, 20 * up)])
        space.add(body, shape, pymunk.PinJoint(nail, body, (0, 5 * up)))
        room.share("wedge", body)

    @game.draw
    def draw(room, screen):
        screen.follow((400, -300 * up))
        screen.space()
        screen.rect((10, -20 * up), (5, 5), angle=0.5 * up)
        screen.text("top left", (middle.x - 390, middle.y + 290 * up), fixed=True)
        screen.button("Go", (middle.x, middle.y + 100 * up), fixed=True)
        dice.draw(screen, None, fixed=True)

    sim = Sim(game)
    peer = sim.join("ann")
    stage = Stage(peer._client)
    packed = stage.render(peer._time)
    (length,) = struct.unpack_from("<I", packed)
    values = memoryview(packed)[-(-(4 + length) // 8) * 8 :].cast("d")
    return sim, peer, stage, json.loads(packed[4 : 4 + length]), list(values[1:])


def test_the_painter_gets_the_same_picture():
    (*_, upright, poses), (*_, mirrored, mirrored_poses) = scene(False), scene(True)
    assert mirrored_poses == pytest.approx(poses)
    assert mirrored["camera"] == upright["camera"]
    assert mirrored["commands"][:4] == upright["commands"][:4]
    assert mirrored["commands"][4][2] == pytest.approx(upright["commands"][4][2])
    corners = [frame["shapes"][0]["points"] for frame in (upright, mirrored)]
    assert sorted(corners[0]) == sorted(corners[1])
    assert mirrored["joints"][0]["points"] == upright["joints"][0]["points"]


def test_a_joint_to_a_body_that_was_never_added_is_drawn_from_that_body():
    assert scene(False)[3]["joints"][0]["points"][:2] == [70, -15]


def test_the_pointer_and_the_axis_run_down():
    sim, peer, stage, *_ = scene(True)
    stage.point((10, 20), False)
    peer.key_down("ArrowDown")
    sim.step()
    assert (peer.room.me.pointer, peer.room.me.axis) == ((10, 20), (0, 1))
    assert stage.buttons.point((400, 200), True, False, 0), "the button is above the middle"
