"""The parts of a body. Each has motion of its own, and takes all else from its whole."""

from jostle._protocol import ids
from jostle._protocol.records import MOTION, TELEPORTED, Motion, Record, is_sane, motion_of
from jostle._protocol.structure import carried

from .room import Room
from .state import Body


def make(whole: Body, number: int) -> Body:
    part = Body(number, whole.terms, None, owner=whole.owner, epoch=whole.epoch, whole=whole)
    part.begun = whole.begun
    whole.parts[number] = part
    return part


def meet(room: Room, number: int, sender: int) -> Body | None:
    """Only tabs know what a recipe builds, so a part exists from its owner's first record of it."""
    whole = room.bodies.get(ids.whole_of(number))
    if not (whole and whole.owner == sender and ids.is_part(number)):
        return None
    if not whole.is_avatar and room.body_count >= room.limits.bodies_per_room:
        return None
    room.structure.parts[number] = make(whole, number)
    return room.structure.parts[number]


def enrol(room: Room, whole: Body) -> None:
    room.structure.parts |= whole.parts


def withdraw(room: Room, whole: Body) -> None:
    for number, part in whole.parts.items():
        part.stream.close()
        del room.structure.parts[number]


def carry(room: Room, whole: Body, new: Motion, *, rigid: bool) -> None:
    """The whole is about to be placed."""
    if not whole.record:
        return
    old = motion_of(whole.record, whole.delta, room.level.quantum)
    for part in whole.parts.values():
        if record := part.record:
            moved = carried(
                motion_of(record, part.delta, room.level.quantum), old, new, rigid=rigid
            )
            motion = MOTION.pack(*(moved if is_sane(moved) else new))
            placed = Record(part.number, part.epoch, motion, TELEPORTED)
            part.keep(placed, room.tick)
