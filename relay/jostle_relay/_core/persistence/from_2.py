"""Format 2 kept data, attachments, shapes, masses and joints each in its own way.

Here they all become changes. Values are written as a tab's codec would write them.
"""

from collections.abc import Iterator
from itertools import count
from math import copysign, inf
from typing import Any

import msgpack

from jostle._protocol import changes as c
from jostle._protocol import ids
from jostle._protocol.merging import NAMED, REFERENCE
from jostle._protocol.messages import Broke
from jostle._protocol.schema import MAX_FLOAT, TAGS

Row = tuple[Any, ...]

# Places in the rows of format 2.
_MEMBERS, _DEPARTED, _LETTERS, _BODIES, _JOINTS = 13, 14, 16, 17, 29
_LAST_AVATAR = 9
_RECORD, _DATA, _ATTACHMENT, _PARTS, _SHAPES = 2, 8, 9, 20, 22
_TRAITS = 7

_TYPES = {"dynamic": 0, "kinematic": 1, "static": 2}
_SHAPE_KINDS = ("Circle", "Segment", "Poly")
_ANCHORS = ("anchor_a", "anchor_b")
# Each with its settings that are points, and those that are numbers.
_JOINT_KINDS = (
    ("PinJoint", _ANCHORS, ("distance",)),
    ("SlideJoint", _ANCHORS, ("min", "max")),
    ("PivotJoint", _ANCHORS, ()),
    ("GrooveJoint", ("groove_a", "groove_b", "anchor_b"), ()),
    ("DampedSpring", _ANCHORS, ("rest_length", "stiffness", "damping")),
    ("DampedRotarySpring", (), ("rest_angle", "stiffness", "damping")),
    ("RotaryLimitJoint", (), ("min", "max")),
    ("RatchetJoint", (), ("phase", "ratchet", "angle")),
    ("GearJoint", (), ("phase", "ratio")),
    ("SimpleMotor", (), ("rate",)),
)
# Added shapes had no numbers. They get some from a block that no player will reach.
_FIRST_SHAPE = 1 << 51


def from_2(room: Row) -> Row:
    row, changes, numbers = list(room), list[c.Set](), count(_FIRST_SHAPE)

    def body(old: Row | None) -> Row | None:
        changes.extend(_changes_to(old, numbers) if old else ())
        return old and _without_keys(old)

    for place in (_MEMBERS, _DEPARTED):
        row[place] = tuple((*each[:_LAST_AVATAR], body(each[_LAST_AVATAR])) for each in row[place])
    departed = {each.ref for each in changes if each.key == c.PARENT}
    row[_BODIES] = tuple(map(body, row[_BODIES]))
    row[_LETTERS] = tuple(map(_letter, row[_LETTERS]))
    changes += [each for joint in _at(room, _JOINTS, ()) for each in _joint(*joint)]
    kept = [each for each in changes if not (each.key == c.PARENT and each.ref in departed)]
    # The defaults of the fields between the last that a row must have and the changes.
    row += (b"", b"", None, ())[len(row) - _JOINTS + 3 :]
    row[_JOINTS] = tuple((TAGS[c.Set], e.ref, e.key, e.value, None, False, e.ends) for e in kept)
    return tuple(row)


def _at(row: Row | None, place: int, default: Any = None) -> Any:
    return row[place] if row and len(row) > place else default


def _pack(value: Any) -> bytes:
    packed: bytes = msgpack.packb(value)
    return packed


def _unpack(packed: bytes) -> Any:
    return msgpack.unpackb(packed, use_list=False, strict_map_key=False)


def _reference(ref: c.Ref) -> msgpack.ExtType:
    return msgpack.ExtType(REFERENCE, _pack(ref))


def _named(name: str) -> msgpack.ExtType:
    return msgpack.ExtType(NAMED, _pack(name))


def _without_keys(body: Row) -> Row:
    row = list(body[:_SHAPES])
    row[_RECORD] = _without_traits(row[_RECORD])
    if len(row) > _PARTS:
        row[_PARTS] = tuple((_without_traits(part[0]), *part[1:]) for part in row[_PARTS])
    del row[_DATA : _ATTACHMENT + 1]
    return tuple(row)


def _without_traits(record: Row | None) -> Row | None:
    return record and record[:_TRAITS] + record[_TRAITS + 1 :]


def _letter(packed: bytes) -> bytes:
    tag, *fields = _unpack(packed)
    return _pack((tag, (c.JOINT, *fields[0]), *fields[1:])) if tag == TAGS[Broke] else packed


def _changes_to(body: Row, numbers: Iterator[int]) -> Iterator[c.Set]:
    number = body[0]
    whole = (c.BODY, number, 0)
    yield from _attributes(whole, body[_DATA], c.DATA)
    if (parent := _at(body[_ATTACHMENT], 2)) is not None:
        yield c.Set(whole, c.PARENT, _pack((parent, _at(body[_ATTACHMENT], 3, (0, 0, 0)))))
    records = [body[_RECORD], *(part[0] for part in _at(body, _PARTS, ()))]
    traits = {record[0]: _at(record, _TRAITS) for record in records if record}
    centres = {}
    for index, (centre, shapes) in enumerate(_unpack(_at(body, _SHAPES) or b"\x90")):
        member = ids.part(number, index) if index else number
        centres[member] = centre
        yield from _shapes(member, shapes, numbers)
    for member in {**traits, **centres}:
        kind, mass, moment = traits.get(member) or (None, None, None)
        if kind or member in centres:
            weight = (_TYPES.get(kind or ""), mass, moment or (kind and inf), centres.get(member))
            yield c.Set((c.BODY, member, 0), c.WEIGHT, _pack(weight))


def _attributes(ref: c.Ref, packed: bytes, prefix: str = "", ends: Row = ()) -> Iterator[c.Set]:
    values = msgpack.unpackb(packed, strict_map_key=False) if packed else {}
    for name, value in values.items() if isinstance(values, dict) else ():
        yield c.Set(ref, f"{prefix}{name}", _pack(value), ends=ends)


def _shapes(body: int, shapes: Row, numbers: Iterator[int]) -> Iterator[c.Set]:
    built = {shape[0] for shape in shapes if shape[0] is not None}
    yield c.Set((c.BODY, body, 0), c.BUILT_SHAPES, _pack(left := max(built, default=-1) + 1))
    for index in sorted(set(range(left)) - built):
        yield c.Set((c.SHAPE, body, index), c.PRESENCE, None)
    names = ("friction", "elasticity", "mass", "surface_velocity", "sensor", "collision_type")
    for index, kind, points, radius, *values, filter, looks in shapes:
        ref = (c.SHAPE, body, next(numbers) if index is None else index)
        settings = {**dict(zip(names, values, strict=True)), "filter": filter}
        on = _reference((c.BODY, body, 0))
        yield c.Set(
            ref, c.PRESENCE, _pack((_named(_SHAPE_KINDS[kind]), on, (points, radius), settings))
        )
        yield from _attributes(ref, looks)


def _joint(key: Row, a: int | None, b: int | None, packed: bytes = b"") -> Iterator[c.Set]:
    ref, (home, index) = (c.JOINT, key[0], key[1]), key
    ends = [ids.whole_of(end) for end in (a, b) if end is not None]
    needs = tuple(dict.fromkeys([*ends, *[home] * (home >= 0 and index != 0)]))
    if not packed:
        yield c.Set(ref, c.PRESENCE, None, ends=needs)
        return
    old = _unpack(packed)
    name, points, numbers = _JOINT_KINDS[old[0]]
    flat = iter(copysign(inf, v) if abs(v) == MAX_FLOAT else v for v in old[1])
    settings: dict[str, Any] = {point: (next(flat), next(flat)) for point in points}
    settings |= {each: next(flat) for each in (*numbers, "max_force", "max_bias", "error_bias")}
    settings["collide_bodies"] = bool(next(flat))
    first, second = (_end(end, _at(old, 4)) for end in (a, b))
    yield c.Set(
        ref, c.PRESENCE, _pack((_named(name), first, second, settings, _at(old, 3))), ends=needs
    )
    yield from _attributes(ref, _at(old, 5, b""), ends=needs)


def _end(number: int | None, fixture: Row | None) -> Any:
    if number is not None:
        return _reference((c.BODY, number, 0))
    if (index := _at(fixture, 0)) is not None:
        return _reference((c.BODY, c.SCENERY, index))
    return _TYPES["static"], (*_at(fixture, 1, (0, 0, 0)), 0, 0, 0)
