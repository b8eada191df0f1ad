"""What is in a space: whatever is wanted there, and has there all that it needs.

So a body takes its shapes and joints along when it goes, and they return with it.
"""

from collections.abc import Iterable

import pymunk

from . import internals
from .internals import Part
from .tags import Tag, tag_of


def belongs(tag: Tag | None) -> bool:
    if not (tag and tag.wanted and (tag.leader is None or tag.leader.wanted)):
        return False
    part = tag.part
    if isinstance(part, pymunk.Shape):
        return belongs(tag_of(part.body))
    if isinstance(part, pymunk.Constraint):
        a, b = tag_of(part.a), tag_of(part.b)
        return can_act(a.part, b.part) and _is_there(a) and _is_there(b)
    return True


def _is_there(body: Tag) -> bool:
    return body.is_loose or (body.wanted and (body.leader is None or body.leader.wanted))


def can_act(a: pymunk.Body, b: pymunk.Body) -> bool:
    """A joint between two bodies that cannot move turns both into NaN."""
    return a is not b and (internals.is_dynamic(a) or internals.is_dynamic(b))


def arrange(space: pymunk.Space, tags: Iterable[Tag]) -> bool:
    """Add and remove these and their dependants, as need be. Returns whether it did either."""
    bodies, shapes, joints = _with_dependants(tags)
    groups = (joints, space.constraints), (shapes, space.shapes), (bodies, space.bodies)
    leaving = [t for tags, present in groups for t in tags if t.part in present and not belongs(t)]
    for tag in leaving:
        if isinstance(body := tag.part, pymunk.Body):
            solid = [shape for shape in body.shapes if shape.space]
            tag.weight = (solid, body.mass, body.moment, body.center_of_gravity)
    for tag in leaving:
        _take_out(space, tag.part)
    coming = [t for each, there in groups[::-1] for t in each if t.part not in there and belongs(t)]
    for tag in coming:
        if isinstance(tag.part, pymunk.Constraint):
            internals.remember_joint(tag.part)
            internals.JointMemory(tag.part).forget_impulse()
        pymunk.Space.add(space, tag.part)
    for tag in coming:
        if tag.weight:
            _weigh_as_before(tag)
    return bool(leaving or coming)


def _with_dependants(tags: Iterable[Tag]) -> tuple[list[Tag], list[Tag], list[Tag]]:
    found = dict.fromkeys(tags)
    bodies = [tag for tag in found if isinstance(tag.part, pymunk.Body)]
    for body in bodies:
        for tag in (*map(tag_of, body.part.shapes), *body.dependants):
            if tag and tag not in found:
                found[tag] = None
                if isinstance(tag.part, pymunk.Body):
                    bodies.append(tag)
    return (
        [tag for tag in bodies if not _is_the_static_body(tag.part)],
        [tag for tag in found if isinstance(tag.part, pymunk.Shape)],
        [tag for tag in found if isinstance(tag.part, pymunk.Constraint)],
    )


def _is_the_static_body(body: pymunk.Body) -> bool:
    return body.space is not None and body is body.space.static_body


def _take_out(space: pymunk.Space, part: Part) -> None:
    pymunk.Space.remove(space, part)
    if isinstance(part, pymunk.Constraint):
        for body in (part.a, part.b):
            internals.forget_joint(body, part)


def _weigh_as_before(tag: Tag) -> None:
    """Taking shapes out and putting them in again undoes a mass or moment that was set by hand."""
    body, (solid, mass, moment, centre), tag.weight = tag.part, tag.weight or (), None
    same = solid == [shape for shape in body.shapes if shape.space]
    if same and body.body_type == pymunk.Body.DYNAMIC and 0 < mass < float("inf") and moment > 0:
        internals.write_mass(body, mass, moment, centre)
