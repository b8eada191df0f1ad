"""Reading and restoring the motion of every body in a space, at the speed of C."""

from array import array
from collections.abc import Container, Iterator
from functools import cached_property
from itertools import islice

import pymunk
from pymunk import batch

from jostle._physics import internals
from jostle._physics.space import Space
from jostle._protocol.records import Motion

# A body's motion, and then the force and torque on it.
WIDTH = 9
_FIELDS = internals.MOTION_FIELDS | batch.BodyFields.FORCE | batch.BodyFields.TORQUE


class Order:
    """The bodies as pymunk lists them. The first `awake` are awake; static ones follow."""

    def __init__(self, ids: list[int], by_id: dict[int, pymunk.Body], first_static: int) -> None:
        self.bodies = [by_id[id] for id in ids]
        self.rows = {id: index * WIDTH for index, id in enumerate(ids)}
        self.awake = ids.index(first_static)

    @cached_property
    def writer(self) -> internals.Writer:
        return internals.Writer(self.bodies[: self.awake], _FIELDS)


class State:
    __slots__ = ("order", "values")

    def __init__(self, order: Order, values: "array[float]") -> None:
        self.order, self.values = order, values

    def motion(self, id: int) -> Motion | None:
        """As pymunk has it, where the velocity is that of the centre of gravity."""
        row = self.order.rows.get(id)
        return None if row is None else tuple(self.values[row : row + 6])  # type: ignore[return-value]

    def is_awake(self, id: int) -> bool:
        return self.order.rows.get(id, self.order.awake * WIDTH) < self.order.awake * WIDTH

    def is_asleep(self, body: pymunk.Body) -> bool:
        id = body.id
        return id in self.order.rows and internals.is_dynamic(body) and not self.is_awake(id)

    def has_same_sleepers(self, other: "State") -> bool:
        """Whether all that is not awake is the same in both, and lies in the same place."""
        here, there = self.order, other.order
        return (here is there or here.bodies[here.awake :] == there.bodies[there.awake :]) and (
            self.values[here.awake * WIDTH :] == other.values[there.awake * WIDTH :]
        )

    def stirred_since(self, earlier: "State | None") -> Container[int]:
        """The ids of those that are awake, or may have been in between."""
        rows = self.order.rows
        same = earlier and self.has_same_sleepers(earlier)
        return set(islice(rows, self.order.awake)) if same else rows

    def changes_since(
        self, earlier: "State"
    ) -> Iterator[tuple[pymunk.Body, "array[float]", "array[float]"]]:
        """Each body of both that differs, with its values then and now."""
        if self.order is earlier.order and self.values == earlier.values:
            return
        old, new, rows = earlier.values, self.values, earlier.order.rows
        for body, (id, row) in zip(self.order.bodies, self.order.rows.items(), strict=True):
            if (then := rows.get(id)) is not None:
                before, after = old[then : then + WIDTH], new[row : row + WIDTH]
                if before != after:
                    yield body, before, after


class Bodies:
    def __init__(self, space: Space) -> None:
        self._space = space
        self._buffer = batch.Buffer()
        self._listed: tuple[bytes, int] = (b"", -1)
        self._by_id: dict[int, pymunk.Body] = {}
        self._order: Order

    def read(self) -> State:
        space, buffer = self._space, self._buffer
        buffer.clear()
        batch.get_space_bodies(space, _FIELDS | batch.BodyFields.BODY_ID, buffer)
        if (listed := (buffer.int_buf()[:], space.revision)) != self._listed:
            if space.revision != self._listed[1]:
                self._by_id = {body.id: body for body in (space.static_body, *space.bodies)}
            ids = memoryview(listed[0]).cast("P").tolist()
            self._listed, self._order = listed, Order(ids, self._by_id, space.static_body.id)
        values = array("d")
        values.frombytes(buffer.float_buf())
        return State(self._order, values)

    def to_restore(self, state: State) -> tuple[internals.Writer, "array[float]"]:
        """Writing a body wakes it, so those that have slept since are left out. So is scenery."""
        now, order, end = self.read(), state.order, state.order.awake * WIDTH
        values = state.values[:end]
        if now.has_same_sleepers(state):
            return order.writer, values
        woken = []
        for body in order.bodies[order.awake :]:
            id, row = body.id, order.rows[body.id]
            changed = now.is_awake(id) or now.motion(id) != state.motion(id)
            if changed and body.body_type != pymunk.Body.STATIC:
                woken.append(body)
                values += state.values[row : row + WIDTH]
        return internals.Writer(order.bodies[: order.awake] + woken, _FIELDS), values


def held_still(values: "array[float]") -> "array[float]":
    still, zeros = values[:], array("d", bytes(8 * len(values) // WIDTH))
    for column in range(3, WIDTH):
        still[column::WIDTH] = zeros
    return still
