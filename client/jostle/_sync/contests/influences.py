"""Who simulates what, where force passes between bodies that have different owners.

An *influence* is an avatar's contact, or a joint that is taut. Each has a leader and a follower,
and the leader's tab simulates both ends. The follower's tab does one of two things:

- It does the same, if it can tell what the leader will do. The link is then *mutual*, and where
  the two tabs come to differ the follower gives way.
- Otherwise it holds the leader to its snapshots, as something too heavy to move.

Nothing here depends on which tab asks, or changes anything.
"""

from collections.abc import Callable, Container, Iterable
from math import inf
from typing import NamedTuple

import pymunk
from pymunk import Vec2d

from jostle._sync.scene.contacts import Normals
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.ties import Tie
from jostle._sync.scene.touches import UPRIGHT


class Influence(NamedTuple):
    """Only one that is `tied` can have a `joint`."""

    leader: Entity
    follower: Entity
    mutual: bool
    tied: bool = False
    joint: pymunk.Constraint | None = None


def arrange(
    contacts: dict[Entity, Normals],
    ties: Iterable[Tie],
    handled: Container[Entity],
    driven: Container[Entity],
    down: Vec2d,
) -> list[Influence]:
    """Give each influence its leader. `contacts` are each avatar's, listed from both sides.

    A `handled` body has its owner's avatar on it, and a `driven` one is being moved by its owner's
    game. Of ties and mutual contacts, those that a body follows come before those that it leads.
    """
    links, depths = [], _depths(contacts)
    peers: dict[Entity, list[tuple[Entity, Tie | None]]] = {}
    for avatar, normals in contacts.items():
        for other, normal in normals.items():
            rise = -normal.dot(down)
            if other.player and abs(rise) <= UPRIGHT and avatar not in depths:
                peers.setdefault(avatar, []).append((other, None))
                peers.setdefault(other, []).append((avatar, None))
            elif _leads(other, avatar, rise, depths):
                links.append(Influence(other, avatar, False))
    for tie in ties:
        peers.setdefault(tie.a, []).append((tie.b, tie))
        peers.setdefault(tie.b, []).append((tie.a, tie))

    def rank(whole: Entity) -> tuple[int, ...]:
        return not is_kept(whole), not whole.player, whole not in handled, whole.owner, whole.number

    for first in sorted(peers, key=rank):
        queue = [first]
        for leader in queue:
            for other, by in sorted(peers.pop(leader, ()), key=lambda p: (rank(p[0]), not p[1])):
                if other in peers:
                    mutual = not (is_kept(leader) and (leader.held or leader in driven))
                    links.append(
                        Influence(leader, other, mutual, bool(by), by.joint if by else None)
                    )
                    queue.append(other)
    return links


def replayed(links: list[Influence], may_replay: Callable[[Entity], bool]) -> list[Entity]:
    """The copies that a tab must simulate along with its own bodies."""
    reaches: dict[Entity, list[Entity]] = {}
    for link in links:
        reaches.setdefault(link.leader.whole, []).append(link.follower)
        if link.mutual:
            reaches.setdefault(link.follower, []).append(link.leader)
    queue = [whole for whole in reaches if whole.mine]
    found: dict[Entity, None] = {}
    for whole in queue:
        for other in reaches.pop(whole, ()):
            if not other.mine and other not in found and may_replay(other):
                found[other] = None
                queue.append(other)
    return list(found)


def is_kept(whole: Entity) -> bool:
    """Whether it is no avatar, and yet a touch cannot take it."""
    return not whole.player and (whole.held or whole.terms.policy not in ("touch", "shared"))


def _leads(other: Entity, avatar: Entity, rise: float, depths: dict[Entity, int]) -> bool:
    """A body leads. Of two avatars, the one nearer to a body does, the lower, or the earlier."""
    if not other.player:
        return True
    if depths.get(other, inf) != depths.get(avatar, inf):
        return depths.get(other, inf) < depths.get(avatar, inf)
    return rise > 0 if abs(rise) > UPRIGHT else other.player < avatar.player


def _depths(contacts: dict[Entity, Normals]) -> dict[Entity, int]:
    """For each avatar, how far it is from a loose body: nearest of all if its tab owns that."""
    depths = {
        avatar: min(bodies)
        for avatar, normals in contacts.items()
        if (
            bodies := [
                int(e.owner != avatar.owner) for e in normals if not e.player and e.is_dynamic
            ]
        )
    }
    queue = sorted(depths, key=lambda avatar: depths[avatar])
    for avatar in queue:
        for other in contacts[avatar]:
            if other in contacts and other not in depths:
                depths[other] = depths[avatar] + 2
                queue.append(other)
    return depths
