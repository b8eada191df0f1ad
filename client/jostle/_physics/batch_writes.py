"""Making `pymunk.batch.set_space_bodies` count for the room, as the setters that it skips do."""

from functools import wraps

import pymunk
from pymunk import batch

from .tags import tag_of

# In the order in which pymunk sets them, each with its count of numbers.
_SETTERS = {
    "position": 2,
    "angle": 1,
    "velocity": 2,
    "angular_velocity": 1,
    "force": 2,
    "torque": 1,
}
_unnoticed = batch.set_space_bodies


@wraps(_unnoticed)
def set_space_bodies(space: pymunk.Space, fields: batch.BodyFields, buffers: batch.Buffer) -> None:
    if tag_of(space) is None:
        _unnoticed(space, fields, buffers)
        return
    order, layout = batch.Buffer(), batch.get_body_layout(fields)
    batch.get_space_bodies(space, batch.BodyFields.BODY_ID, order)
    by_id = {body.id: body for body in (space.static_body, *space.bodies)}
    bodies = [by_id[id] for id in memoryview(order.int_buf()).cast("P")]
    numbers = memoryview(buffers.float_buf()).cast("d")
    for name, width in _SETTERS.items():
        if (field := batch.BodyFields[name.upper()]) in fields:
            columns = [layout.component(numbers, field, index) for index in range(width)]
            values = zip(*columns, strict=True) if width > 1 else columns[0]
            for body, value in zip(bodies, values, strict=False):
                if body is not space.static_body and getattr(body, name) != value:
                    setattr(body, name, value)


def notice_batch_writes() -> None:
    batch.set_space_bodies = set_space_bodies
