"""Building a prefab that joints itself to a body which has gone, or is out of sight."""

from collections.abc import Callable
from typing import Any

import pymunk

from jostle._physics.tags import tag_of

from .registry import Registry


def with_stand_ins(registry: Registry, recipe: Callable[[], Any]) -> Any:
    """Run a recipe, with a dummy for each body that it looks up in vain.

    The joints to a dummy are dropped; the relay sends the true ones if the body comes. A recipe
    that made none wanted something else of the body, which a dummy would give wrongly, so it fails.
    """
    dummies: dict[str, pymunk.Body] = {}
    registry.stand_in = lambda name: dummies.setdefault(name, pymunk.Body(1, 1))
    try:
        body = recipe()
    finally:
        registry.stand_in = None
    for name, dummy in dummies.items():
        if not (joints := [joint for joint in dummy.constraints if tag_of(joint)]):
            raise KeyError(name)
        registry.space.remove(*joints)
    return body
