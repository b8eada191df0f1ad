"""A body, shape, joint, player or space, as something that a game can change."""

from enum import Enum, auto
from typing import Any

import pymunk

from jostle._physics.tags import Tag, Watcher, tag_of
from jostle._protocol import changes
from jostle._protocol.changes import Ref


class Reach(Enum):
    """Which tabs have a thing."""

    UNDECIDED = auto()
    """The function that has added it has yet to return, or nothing has added it."""
    ROOM = auto()
    DECORATION = auto()
    """This tab alone, which is what the game wants."""
    TAB = auto()
    """This tab alone, though the game means every tab to add the same."""
    GUESS = auto()
    """This tab, until the real one comes from the tab whose run counts."""


class Thing(Tag):
    def __init__(self, part: Any, watcher: Watcher) -> None:
        super().__init__(part, watcher)
        self.reach = Reach.UNDECIDED
        self.ref: Ref | None = None
        self.alias: Ref | None = None
        """What stands for it in a value, while it has no ref."""
        self.is_stand_in = False
        """It only holds the place of something that this tab does not have."""
        self.entity: Any = None
        """The `Entity` of a body whose motion is shared, be it here now or not."""
        self.body: pymunk.Body | None = part.body if isinstance(part, pymunk.Shape) else None
        """A shape's, which pymunk lets the game forget."""
        self.ends: tuple[int, ...] = ()
        self.breaks_at: float | None = None
        self.holder = 0
        """For a joint with a loose end: the player who added it."""
        self.description = b""
        """The last that it was built or set from."""
        self.cells: dict[str, Any] = {}
        """The `Cell` of each key that has been changed in play."""
        self.kept: dict[str, Any] = {}
        """Its lists and the like, as they last were."""

    @property
    def subjects(self) -> tuple[int, ...]:
        return changes.subjects(self.ref, self.ends) if self.ref else ()

    @property
    def needs(self) -> list["Thing"]:
        """The bodies that a shape or a joint is on."""
        part = self.part
        ends = (part.a, part.b) if isinstance(part, pymunk.Constraint) else (self.body,)
        return [tag_of(body) for body in ends if body is not None]

    @property
    def entities(self) -> list[Any]:
        """Those whose owners simulate it: a body's own, a shape's body's, or a joint's two."""
        found = (each.entity for each in ([self] if self.entity else self.needs))
        return [entity for entity in found if entity and not entity.is_platform]

    def __str__(self) -> str:
        """For the author."""
        if self.entity:
            whole = self.entity.whole
            return repr(whole.name) if whole is self.entity else f"a part of {whole.name!r}"
        part, kind = self.part, type(self.part).__name__
        if isinstance(part, pymunk.Space):
            return "the space"
        if isinstance(part, pymunk.Body):
            return f"the body at ({part.position.x:.4g}, {part.position.y:.4g})"
        if named := " and ".join(str(each) for each in self.needs if each.entity):
            return f"a {kind} on {named}"
        if isinstance(part, pymunk.Shape):
            x, y = part.bb.center()
            return f"the {kind} at ({x:.4g}, {y:.4g})"
        return f"the player {part.name}" if kind == "Player" else f"a {kind}"
