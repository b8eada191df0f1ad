"""Finding the parts of an avatar or a prefab."""

from dataclasses import replace

import pymunk

from jostle._physics.internals import Part
from jostle._protocol import ids
from jostle.errors import UsageError

from .entity import Entity


def assemble(whole: Entity, built: list[Part]) -> None:
    """Make a part of each body that was built with the whole, and can move or is jointed to it.

    Parts are numbered in the order of their adding, the jointed first, alike in every tab.
    """
    links: dict[pymunk.Body, list[pymunk.Body]] = {
        body: [] for body in built if isinstance(body, pymunk.Body)
    }
    if len(links) == 1:
        return
    for joint in built:
        if isinstance(joint, pymunk.Constraint) and joint.a in links and joint.b in links:
            links[joint.a].append(joint.b)
            links[joint.b].append(joint.a)
    queue, found = [whole.body], {whole.body}
    for body in queue:
        queue += [other for other in dict.fromkeys(links[body]) if other not in found]
        found.update(links[body])
    bodies = [body for body in links if body in found and body is not whole.body]
    bodies += [body for body in links if body not in found and body.body_type != body.STATIC]
    if len(bodies) > ids.MAX_PARTS:
        raise UsageError(
            f"{whole.name!r} has {len(bodies)} parts; the limit is {ids.MAX_PARTS}. "
            "Spawn it in pieces, and then join them."
        )
    if bodies:
        # A forecast plays one body forward, which would pull it off the others.
        whole.terms = replace(whole.terms, predicted=False)
    for index, body in enumerate(bodies, 1):
        part = Entity(ids.part(whole.number, index), whole.name, body, whole.terms)
        part.whole, part.members = whole, whole.members
        whole.members.append(part)
