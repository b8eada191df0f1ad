"""Describing a shape or a joint that was added in play, and building it in another tab."""

from typing import Any

import pymunk

from jostle._authoring.kept import keep
from jostle._physics import internals, motion, settings
from jostle._physics.constraints import functions_of, kind_of
from jostle._physics.membership import can_act
from jostle._physics.tags import tag_of
from jostle._protocol import changes as c
from jostle._protocol.records import is_sane
from jostle._sync.scene.aspects import attributes_of
from jostle._sync.scene.catalog import Catalog
from jostle._sync.scene.things import Thing
from jostle.errors import UsageError

_PLAIN_SHAPE = pymunk.Circle(None, 1)
_SHAPE_SETTINGS = (*settings.SURFACE, "mass")


def capture(thing: Thing) -> dict[str, Any]:
    """Every key that it takes to make the thing again, each as it is now."""
    part = thing.part
    if isinstance(part, pymunk.Body):
        keys = {c.WEIGHT: settings.read(part, c.WEIGHT)}
        plain = {"velocity_func": part.update_velocity, "position_func": part.update_position}
        keys |= {name: getattr(part, name) for name in plain if getattr(part, name) != plain[name]}
    elif isinstance(part, pymunk.Shape):
        keys = {c.PRESENCE: _describe_shape(thing)}
    else:
        keys = {c.PRESENCE: describe_joint(thing), **functions_of(part)}
    return keys | {name: keep(v) for name, v in attributes_of(thing).items() if name[0] != "_"}


def _describe_shape(thing: Thing) -> list[Any]:
    shape = thing.part
    values = {name: getattr(shape, name) for name in _SHAPE_SETTINGS}
    changed = {n: value for n, value in values.items() if value != getattr(_PLAIN_SHAPE, n)}
    outline = settings.read(shape, c.OUTLINE)
    settings.check_outline(type(shape), outline)
    return [type(shape), thing.body, outline, changed]


def describe_joint(thing: Thing) -> list[Any]:
    joint, kind = thing.part, kind_of(thing.part)
    if not kind:
        raise UsageError(f"{joint!r} is not one of pymunk's joints.")
    values = dict(zip(kind.attributes, kind.read(joint), strict=True))
    for name, value in values.items():
        settings.check(joint, name, value)
    return [type(joint), *map(_end, thing.needs), values, thing.breaks_at]


def _end(body: Thing) -> Any:
    if body.ref or not body.is_loose:
        return body.part
    if body.part.body_type == pymunk.Body.DYNAMIC:
        raise UsageError(
            "One end of this joint is a dynamic body that is not in the space. Add it."
        )
    return [body.part.body_type, motion.read(body.part)]


def build(catalog: Catalog, ref: c.Ref, description: Any) -> Thing | None:
    """None if a body that it needs is not here. Raises one of `UNFIT` for a faulty description."""
    kind, *rest = description
    bodies = [each for each in rest[:2] if isinstance(each, pymunk.Body)]
    if any(tag_of(body).is_stand_in for body in bodies):
        return None
    part = _shape(kind, *rest[:2]) if ref[0] == c.SHAPE else _joint(kind, *rest[:3])
    thing = catalog.thing(part)
    if ref[0] == c.JOINT:
        thing.breaks_at = None if rest[3] is None else float(rest[3])
    catalog.name(thing, ref)
    return thing


def settings_in(ref: c.Ref, description: Any) -> dict[str, Any]:
    if ref[0] == c.JOINT:
        return dict(description[3])
    plain = {name: getattr(_PLAIN_SHAPE, name) for name in _SHAPE_SETTINGS}
    sent = dict(description[3])
    if isinstance(sent.get("filter"), list):
        sent["filter"] = pymunk.ShapeFilter(*sent["filter"])
    return {c.OUTLINE: description[2], **plain, **sent}


def _shape(kind: Any, body: Any, outline: Any) -> pymunk.Shape:
    settings.check_outline(kind, outline)
    points, radius = [(x, y) for x, y in outline[0]], outline[1]
    shape: pymunk.Shape = object.__new__(kind)
    if not isinstance(body, pymunk.Body):
        raise TypeError("a shape needs a body")
    if isinstance(shape, pymunk.Circle):
        pymunk.Circle.__init__(shape, body, radius, points[0])
    elif isinstance(shape, pymunk.Segment):
        pymunk.Segment.__init__(shape, body, points[0], points[1], radius)
    elif isinstance(shape, pymunk.Poly):
        pymunk.Poly.__init__(shape, body, points, radius=radius)
    else:
        raise TypeError("not a kind of shape")
    return shape


def _joint(cls: Any, first: Any, second: Any, values: dict[str, Any]) -> pymunk.Constraint:
    joint: Any = object.__new__(cls)
    kind, a, b = kind_of(joint), _body(first), _body(second)
    if not kind or a is b or not (can_act(a, b) or tag_of(a) or tag_of(b)):
        raise TypeError("not a joint that can act")
    for name in kind.attributes:
        settings.check(joint, name, values[name])
    arguments = [*(tuple(values[n]) for n in kind.points), *(values[n] for n in kind.numbers)]
    internals.make_joint(joint, kind.cls, a, b, *arguments)
    return joint  # type: ignore[no-any-return]


def _body(end: Any) -> pymunk.Body:
    if isinstance(end, pymunk.Body):
        return end
    kind, (angle, x, y, vx, vy, spin) = end
    if kind not in (pymunk.Body.KINEMATIC, pymunk.Body.STATIC) or not is_sane(end[1]):
        raise ValueError("not a loose end")
    motion.write(body := pymunk.Body(body_type=kind), (angle, x, y, vx, vy, spin))
    return body


def plain_body(kind: Any) -> pymunk.Body:
    """Its own constructor has run in the tab that added it, and its outcome follows as changes."""
    body = object.__new__(kind)
    if not isinstance(body, pymunk.Body):
        raise TypeError("not a kind of body")
    pymunk.Body.__init__(body, 1, 1)
    return body
