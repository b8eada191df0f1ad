"""A person in the room."""

from collections.abc import Callable, Iterable, Mapping, Set
from types import MappingProxyType
from typing import Any

import pymunk
from pymunk import Vec2d

from ._authoring import checks
from ._authoring.input import Cursor, Hands
from ._authoring.plan import Plan, codes
from ._authoring.runner import Runner
from ._protocol.records import Controls

_COLORS = (
    *("#ff6b57", "#3fa9f5", "#ffc53d", "#46c97e", "#b07cf7", "#ff85c0"),
    *("#2ed3c6", "#ff9a3d", "#a4d037", "#7b8cff", "#e0b48c", "#d95fd9"),
)
_SPECTATOR_COLOR = "#9aa3b2"


def _color_of(seat: int | None) -> str:
    return _SPECTATOR_COLOR if seat is None else _COLORS[seat % len(_COLORS)]


class Player:
    """Read these; change them through `Room`. Input is meaningful on the `me` of `control`.

    Attributes that a game adds are shared, as those on a body are.
    """

    _tag: Any = None

    def __init__(self, id: int, runner: Runner | None = None) -> None:
        self.id = id
        self.name = ""
        self.seat: int | None = None
        """From 0. None for a spectator."""
        self._poor = False
        self.away = False
        """Their tab is frozen or cut off."""
        self.computer = False
        """A `@game.computer` function plays for them."""
        self.avatar: str | None = None
        """The name of their avatar in `room.bodies`, where it is while this tab can see it."""
        self.body: pymunk.Body | None = None
        """None with no avatar, or while it is out of this tab's sight."""
        self._hands = Hands()
        self._plan: Plan | None = None
        self._cursor: Cursor | None = None
        self._properties: Mapping[str, Any] = MappingProxyType({})
        self._runner = runner
        self._foreseen: Callable[[Player], Mapping[str, Any]] | None = None
        """Gives the properties as a rule must read them."""

    def __setattr__(self, name: str, value: Any) -> None:
        if (tag := self._tag) and name not in OWN_ATTRIBUTES:
            tag.watcher.before_set(tag, name)
        object.__setattr__(self, name, value)

    def __delattr__(self, name: str) -> None:
        if tag := self._tag:
            tag.watcher.before_set(tag, name)
        object.__delattr__(self, name)

    def __repr__(self) -> str:
        return f"Player(id={self.id}, name={self.name!r}, seat={self.seat})"

    @property
    def properties(self) -> Mapping[str, Any]:
        """Read-only. `room.set_properties` adds to them."""
        return self._foreseen(self) if self._foreseen else self._properties

    @property
    def color(self) -> str:
        """As "#rrggbb", by seat."""
        return _color_of(self.seat)

    @property
    def axis(self) -> Vec2d:
        """Arrows, WASD or a stick: x and y in -1..1, with y up unless the game has `y_down`."""
        self._hands.interest.axis = True
        return Vec2d(*(self._plan or self._hands.now).axis)

    @axis.setter
    def axis(self, axis: tuple[float, float]) -> None:
        self._planned("axis").axis = checks.point(axis, "me.axis")

    @property
    def aim(self) -> Vec2d:
        """A gamepad's right stick, in the same axes. It is (0, 0) at rest, and at most 1 long."""
        self._hands.interest.aim = True
        return Vec2d(*(self._plan or self._hands.now).aim)

    @aim.setter
    def aim(self, aim: tuple[float, float]) -> None:
        self._planned("aim").aim = checks.point(aim, "me.aim")

    @property
    def keys(self) -> Set[str]:
        """The keys and buttons that are held: "Space", "KeyE", "MouseRight", "GamepadA"."""
        return self._plan.keys if self._plan else self._hands.keys()

    @keys.setter
    def keys(self, keys: Iterable[str]) -> None:
        self._planned("keys").keys = codes(keys)

    @property
    def pressed(self) -> Set[str]:
        """The keys that went down since the last step."""
        return self._hands.pressed()

    @property
    def released(self) -> Set[str]:
        """The keys that went up since the last step."""
        return self._hands.released()

    @property
    def wheel(self) -> int:
        """The notches that the mouse wheel has turned since the last step. Up is positive."""
        return self._hands.wheel()

    @property
    def pointer(self) -> Vec2d:
        """The mouse or finger, in world coordinates. Another player's needs `cursors=True`."""
        return Vec2d(*(self._plan or self._pointing).pointer)

    @pointer.setter
    def pointer(self, position: tuple[float, float]) -> None:
        self._planned("pointer").pointer = checks.point(position, "me.pointer")

    @property
    def pointer_down(self) -> bool:
        return (self._plan or self._pointing).pointer_down

    @pointer_down.setter
    def pointer_down(self, down: bool) -> None:
        self._planned("pointer_down").pointer_down = bool(down)

    def _planned(self, name: str) -> Plan:
        if not self._plan:
            raise AttributeError(f"Only a @game.computer function can set its own player's {name}.")
        return self._plan

    @property
    def _pointing(self) -> Controls | Cursor:
        """A replay of `control` needs the input of its own step, and not the smoothed cursor."""
        if self._cursor and not (self._runner and self._runner.context.replayed):
            return self._cursor
        self._hands.interest.pointer = True
        return self._hands.now


OWN_ATTRIBUTES = frozenset(
    [*vars(Player(0)), "_tag", "axis", "aim", "keys", "pointer", "pointer_down"]
)
