"""All that a tab has in its space, in a form that can be compared between tabs."""

import pymunk

from jostle import Player
from jostle._physics import geometry, settings
from jostle._physics.constraints import Prop, kind_of
from jostle._sync.scene.aspects import attributes_of


def plain(value):
    """A body, shape, joint or player is given as its ref."""
    if isinstance(value, Player):
        return "player", value.id
    if hasattr(value, "_tag"):
        return value._tag.ref or value._tag.alias
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, dict):
        return {repr(plain(key)): plain(each) for key, each in value.items()}
    return round(value, 6) if isinstance(value, float) else value


def describe(part):
    own = {name: v for name, v in attributes_of(part._tag).items() if name[0] != "_"}
    if isinstance(part, pymunk.Body):
        weight = settings.read(part, "#weight")
        still = part.body_type == pymunk.Body.STATIC
        steering = getattr(part.velocity_func, "own", part.velocity_func)
        known = [weight, steering.__name__, part.position if still else None]
    elif isinstance(part, pymunk.Shape):
        surface = [getattr(part, name) for name in settings.SURFACE]
        known = [part.body, geometry.outline(part), part.mass, surface]
    elif isinstance(part, pymunk.Constraint):
        known = [part.a._tag.ref, part.b._tag.ref, kind_of(part).read(part)]
    else:
        known = [part.gravity, part.damping] if isinstance(part, pymunk.Space) else []
    return plain([type(part).__name__, *known, own])


def account(room):
    space = room.space
    # A prop is one tab's stand-in for a floor that is hidden from it.
    joints = [joint for joint in space.constraints if not isinstance(joint, Prop)]
    parts = [space, *space.bodies, *space.shapes, *joints, *room.players.values()]
    return {part._tag.ref or id(part): describe(part) for part in parts}


def assert_alike(peers, *, in_common=False):
    """With `in_common`, a shared body may be missing from a tab, as it is when hidden."""
    first = account(peers[0].room)
    for peer in peers[1:]:
        other = account(peer.room)
        refs = first.keys() | other.keys()
        if in_common:
            rooms = (peers[0].room, peer.room)
            refs = {ref for ref in refs if all(_may_have(room, rooms, ref) for room in rooms)}
        differing = {ref: (first.get(ref), other.get(ref)) for ref in refs}
        differing = {ref: both for ref, both in differing.items() if both[0] != both[1]}
        assert not differing, (peer.name, differing)


def _may_have(room, rooms, ref):
    things = filter(None, (each._world.scene.catalog.find(ref) for each in rooms))
    present = room._world.scene.registry.by_number
    return all(number in present for thing in things for number in thing.subjects)
