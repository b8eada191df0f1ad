"""What `pymunk.batch` writes counts for the room."""

from array import array

import pymunk
import pytest
from doings import Table, both_modes
from pymunk import batch
from scenes import ball

FIELDS = batch.BodyFields.VELOCITY | batch.BodyFields.ANGULAR_VELOCITY


def set_off(space, body):
    buffer = batch.Buffer()
    batch.get_space_bodies(space, FIELDS | batch.BodyFields.BODY_ID, buffer)
    numbers = array("d", bytes(buffer.float_buf()))
    at = 3 * memoryview(buffer.int_buf()).cast("P").tolist().index(body.id)
    numbers[at : at + 3] = array("d", (1, 0.5, 2))
    buffer.set_float_buf(numbers)
    batch.set_space_bodies(space, FIELDS, buffer)


@both_modes
@pytest.mark.parametrize("context", ["control", "step"])
def test_a_body_of_any_owner_is_set_off_for_everyone(context, predict):
    table = Table(lambda room: set_off(room.space, room.bodies["b"]), context, predict=predict)
    (table.bob if context == "step" else table.ann).room.claim("b")
    table.sim.run(1)
    table.act()
    for room in table.rooms():
        moving, still = room.bodies["b"], room.bodies["a"]
        assert (*moving.velocity, moving.angular_velocity) == pytest.approx((1, 0.5, 2), abs=0.01)
        assert still.position == (0, 0)


def test_a_plain_space_is_written_as_ever():
    space = pymunk.Space()
    set_off(space, body := ball(space, (0, 0)))
    assert body.velocity == (1, 0.5)
