"""What a stretch of the game's code has done, in one context."""

from dataclasses import dataclass, field
from typing import Any

from jostle._authoring.context import Context
from jostle._authoring.lines import Line
from jostle._protocol.actions import Effect
from jostle._protocol.records import Motion
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.things import Thing

Load = tuple[float, float, float]
"""A force and a torque."""


@dataclass(slots=True, eq=False)
class Change:
    """`old` and `new` are as `Aspects.snapshot` gives them."""

    thing: Thing
    key: str
    old: Any
    line: Line | None = None
    derived: bool = False
    """The code had read the list or the like that was there, so it has not simply replaced it."""
    new: Any = None
    witness: int | None = None


@dataclass(slots=True, eq=False)
class Move:
    entity: Entity
    old: Motion
    load: Load
    line: Line | None = None
    assigned: int = 0
    """A bit for each number of the motion that was given a value with `=`."""
    teleports: bool = False
    rigid: bool = False


@dataclass(slots=True, eq=False)
class Deed:
    context: Context
    tick: int
    changes: list[Change] = field(default_factory=list)
    effects: list[Effect | Entity] = field(default_factory=list)
    """An entity is one that `room.spawn` has built."""
    moves: list[Move] = field(default_factory=list)
    """The referee's, which wait until it is sure that the rule stands."""
    error: Exception | None = None
    captured: dict[Thing, dict[str, Any]] = field(default_factory=dict)
    motions: dict[Thing, Motion] = field(default_factory=dict)
    """With `captured`: what it added, as that was then, if it is to be sent later."""
