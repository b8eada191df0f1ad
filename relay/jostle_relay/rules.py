"""What a custom visibility rule is given. All of it is read-only, and valid for that call."""

from collections.abc import Mapping
from typing import Any, Protocol

from jostle._protocol.records import BLOCK

from ._core import state

__all__ = ["Room", "Rule", "Target", "Viewer"]


class Rule(Protocol):
    """Rules are asked from the lowest `complexity` up; Distance has 100.

    One that ignores where things are may say `reads_positions = False`, and is then not asked
    again each time something moves.
    """

    complexity: float

    def can_see(self, player: "Viewer", target: "Target") -> bool: ...


class Room:
    def __init__(self, room: state.Room) -> None:
        self._room = room

    @property
    def now(self) -> float:
        return self._room.now

    @property
    def players(self) -> Mapping[int, "Viewer"]:
        return {id: Viewer(self._room, member) for id, member in self._room.members.items()}


class Viewer:
    """A player or a spectator."""

    def __init__(self, room: state.Room, member: state.Member) -> None:
        self._room, self._member = room, member
        self.id, self.name, self.seat = member.id, member.name, member.seat

    @property
    def properties(self) -> Mapping[str, Any]:
        """As set by the player's own tab, or by a rule of the game."""
        return state.unpack_properties(self._member.properties)

    @property
    def position(self) -> tuple[float, float] | None:
        """Of their avatar."""
        avatar = self._room.bodies.get(self.id * BLOCK)
        return avatar.position if avatar else None

    @property
    def room(self) -> Room:
        return Room(self._room)


class Target:
    """A body."""

    def __init__(self, room: state.Room, body: state.Body) -> None:
        self._room, self._body = room, body
        self.tags, self.position = body.terms.tags, body.position

    @property
    def owner(self) -> Viewer | None:
        return self._viewer(self._body.owner)

    @property
    def spawner(self) -> Viewer | None:
        """Who spawned it, or whose avatar it is."""
        return None if self._body.by_rule else self._viewer(self._body.number // BLOCK)

    @property
    def room(self) -> Room:
        return Room(self._room)

    def _viewer(self, id: int) -> Viewer | None:
        member = self._room.members.get(id)
        return Viewer(self._room, member) if member else None
