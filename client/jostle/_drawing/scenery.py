"""Tells the painter what the space looks like, and afterwards only what has changed.

An unchanged frame does no work for each shape. After a change, lists are built and compared in C.
"""

from collections.abc import Callable, Iterable
from itertools import count, repeat
from typing import Any

import pymunk

from jostle._drawing.hulls import hull_of, type_of
from jostle._drawing.sprites import Sprites
from jostle._drawing.values import css
from jostle._physics.space import Space
from jostle._physics.tags import Looks

# After a change such as `unsafe_set_radius`, a few shapes and joints are re-read in each frame.
REREAD_PER_FRAME = 4
# Looks are searched for after an assignment, and this often in case one was made through `vars`.
# Raising it shows such a change later.
_SEARCH_EVERY_FRAMES = 30

Record = dict[str, Any]


class Scenery:
    def __init__(self, up: int, advise: Callable[[str], None]) -> None:
        """With an `up` of -1, everything is mirrored top to bottom."""
        self._up = up
        self._keys = count()
        self._sprites = Sprites(up, self._keys, advise)
        self._seen: tuple[Space, int] | None = None
        self._records: dict[pymunk.Shape, Record] = {}
        self._shapes: list[pymunk.Shape] = []
        self._attributes: list[dict[str, Any]] = []
        self._colors: list[Any] = []
        self._hidden: list[Any] = []
        self._joints: list[pymunk.Constraint] = []
        self._joint_records: dict[pymunk.Constraint, Record | None] = {}
        self._frame = self._turn = 0
        self._last_turn = 0
        """By then everything has been re-read since the last change."""
        self._has_loose_ends = False
        self._assignments = Looks.assignments

    def changes(self, space: Space) -> Record:
        """Any of "shapes" (new or changed), "gone" (keys) and "joints" (all of them)."""
        result: Record = {}
        assigned, self._assignments = self._assignments != Looks.assignments, Looks.assignments
        search = assigned or self._frame % _SEARCH_EVERY_FRAMES == 0
        self._frame += 1
        rearranged = (space, space.revision) != self._seen
        if not (search or rearranged or self._has_loose_ends or self._turn < self._last_turn):
            return result
        stale = self._restyled() if search else []
        removed: set[pymunk.Shape] = set()
        gone: list[int] = []
        if rearranged:
            self._seen, search = (space, space.revision), True
            self._shapes = list(space.shapes)
            removed = self._records.keys() - space.shapes
            gone = [self._records.pop(shape)["key"] for shape in removed]
            gone += self._sprites.follow(space)
            stale = [shape for shape in stale if shape not in removed]
            stale += [shape for shape in self._shapes if shape not in self._records]
            self._attributes = list(map(vars, self._shapes))
            self._colors, self._hidden = self._read("color"), self._read("hidden")
            self._has_loose_ends = not all(j.a.space and j.b.space for j in space.constraints)
        if assigned or rearranged:
            most = max(len(self._shapes), len(space.constraints))
            self._last_turn = self._turn + most // REREAD_PER_FRAME + 1
        if search or self._turn < self._last_turn:
            stale += _share(self._shapes, self._turn + 1)
        self._turn += 1
        changed = {shape: record for shape in stale if (record := self._refresh(shape))}
        pictures = self._sprites.changes([*removed, *changed], search=search)
        if records := [*changed.values(), *pictures]:
            result["shapes"] = records
        if gone:
            result["gone"] = gone
        if self._refresh_joints(list(space.constraints)):
            result["joints"] = [record for record in self._joint_records.values() if record]
        return result

    def _read(self, attribute: str) -> list[Any]:
        return list(map(dict.get, self._attributes, repeat(attribute)))

    def _restyled(self) -> list[pymunk.Shape]:
        colors, hidden = self._read("color"), self._read("hidden")
        if colors == self._colors and hidden == self._hidden:
            return []
        before = zip(self._colors, self._hidden, strict=True)
        after = zip(colors, hidden, strict=True)
        self._colors, self._hidden = colors, hidden
        return [s for s, old, new in zip(self._shapes, before, after, strict=True) if old != new]

    def _refresh(self, shape: pymunk.Shape) -> Record | None:
        old = self._records.get(shape)
        record = _describe_shape(shape, self._up)
        record["key"] = old["key"] if old else next(self._keys)
        self._records[shape] = record
        return None if record == old else record

    def _refresh_joints(self, joints: list[pymunk.Constraint]) -> bool:
        known = self._joint_records
        if not (joints or known):
            return False
        changed = joints != self._joints
        if changed:
            self._joints = joints
            known = self._joint_records = {
                joint: known[joint] if joint in known else _describe_joint(joint, self._up)
                for joint in joints
            }
        for joint in _share(joints, self._turn):
            record = _describe_joint(joint, self._up)
            changed |= record != known[joint]
            known[joint] = record
        return changed


def _share(items: list[Any], turn: int) -> list[Any]:
    turns = -(-len(items) // REREAD_PER_FRAME)
    return items[turn % turns :: turns] if items else []


def _flat(points: Iterable[tuple[float, float]], up: int) -> list[float]:
    return [value for x, y in points for value in (x, y * up)]


def _describe_shape(shape: pymunk.Shape, up: int) -> Record:
    body, attributes = shape.body, vars(shape)
    if body is None or attributes.get("hidden"):
        return {}
    points, radius = hull_of(shape)
    if not points:
        return {}
    color = attributes.get("color")
    return {
        "body": body.id,
        "points": _flat(points[::up] if len(points) > 2 else points, up),
        "radius": radius,
        "color": None if color is None else css(color, "a shape's color"),
        "type": type_of(body, shape.sensor),
    }


def _describe_joint(joint: pymunk.Constraint, up: int) -> Record | None:
    attributes = vars(joint)
    if attributes.get("hidden"):
        return None
    if isinstance(joint, pymunk.GrooveJoint):
        kind, points = "groove", [joint.groove_a, joint.anchor_b, joint.groove_b]
    elif isinstance(joint, pymunk.PivotJoint):
        kind, points = "pivot", [joint.anchor_a, joint.anchor_b]
    elif isinstance(joint, pymunk.DampedSpring):
        kind, points = "spring", [joint.anchor_a, joint.anchor_b]
    elif isinstance(joint, pymunk.PinJoint | pymunk.SlideJoint):
        kind, points = "rod", [joint.anchor_a, joint.anchor_b]
    else:
        return None  # motors, gears and limits act on angles and have no place to be drawn
    # The painter has no pose for a body that was never added, and takes its points as the world's.
    ends = zip((joint.a, joint.b, joint.a), points, strict=False)
    points = [point if body.space else body.local_to_world(point) for body, point in ends]
    color = attributes.get("color")
    return {
        "kind": kind,
        "a": joint.a.id,
        "b": joint.b.id,
        "points": _flat(points, up),
        "color": None if color is None else css(color, "a joint's color"),
    }
