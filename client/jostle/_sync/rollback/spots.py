"""Two avatars that each have one spot, by their own tabs' word.

pymunk parts them in each tab, but a tab's own avatar is always a hair further in than the other's
last snapshot. So each would squeeze the other out for ever. The later joiner gives way.
"""

from collections.abc import Mapping
from math import dist

from jostle._physics import motion
from jostle._physics.internals import contacts_of
from jostle._protocol.records import Motion
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.registry import Registry

# Centres closer than this have no clear order. Raising it overrules the physics more often.
_ONE_SPOT_WIDTHS = 0.05


def give_way(registry: Registry, told: Mapping[Entity, Motion]) -> dict[Entity, Motion]:
    """Before copies are put where they are `told`: own bodies' new places, where those copies were.

    Only for two that touch, as a game may let its avatars pass through each other.
    """
    places = {}
    for copy, (_, x, y, *_) in told.items():
        for body, _ in contacts_of(copy.body) if copy.player else ():
            own = registry.of(body)
            if not (own and own.mine and own.is_dynamic and own.player > copy.player):
                continue
            if dist(body.position, (x, y)) < min(own.width, copy.width) * _ONE_SPOT_WIDTHS:
                dx, dy = copy.body.position - body.position
                for member in own.members:
                    places[member] = motion.displaced(motion.read(member.body), (0, dx, dy))
    return places
