"""One shared body, as a tab knows it."""

from collections.abc import Mapping
from functools import cached_property
from math import hypot, inf
from types import MappingProxyType
from typing import Any, Final, NamedTuple

import pymunk

from jostle._physics import geometry, internals, motion
from jostle._physics.relaxation import Probe
from jostle._physics.space import Space, contacts_of
from jostle._physics.tags import tag_of
from jostle._protocol import ids
from jostle._protocol.level import Terms
from jostle._protocol.records import Contact, Controls, Motion, Pushed
from jostle._protocol.structure import Attachment, Impulse

from .states import Authority, Mode
from .things import Thing
from .track import Track


class Sent:
    """What has gone out for a body that this tab simulates."""

    __slots__ = (
        "base",
        "controls",
        "controls_epoch",
        "extras",
        "kinked",
        "motion",
        "platform",
        "previous",
        "resting",
        "steered_until",
        "tick",
    )

    def __init__(self) -> None:
        self.base: Motion | None = None
        self.motion: Motion | None = None
        """As last sent. It is not kept for a body that is moving and is sent in bulk."""
        self.platform: Entity | None = None
        self.controls: Controls | None = None
        self.controls_epoch: int | None = None
        """The epoch of its last record, if the next may leave out the same `controls`."""
        self.tick = 0
        self.resting = False
        self.extras: object = None
        self.previous: tuple[int, Motion, Entity | None] | None = None
        self.kinked = self.steered_until = -inf


class Recipe(NamedTuple):
    """What another tab builds a spawned body from."""

    prefab: str = ""
    arguments: bytes = b""
    seed: int = 0
    outlives_spawner: bool = True


_NO_RECIPE = Recipe()


class Entity:
    def __init__(
        self, number: int, name: str, body: pymunk.Body, terms: Terms, recipe: Recipe = _NO_RECIPE
    ) -> None:
        self.number = number
        self.name = name
        self.body = body
        self.id = body.id
        self.thing: Thing = tag_of(body)
        self.thing.entity = self
        self.terms = terms
        self.player = ids.player_of(number)
        self.motion_ahead: Motion = motion.read(body)
        """For a platform: its motion once the coming step is done."""
        self.recipe: Final = recipe
        self.whole = self
        """For a part: the named body that it belongs to, whose name, terms and token it shares."""
        self.members = [self]
        """The whole and then its parts. All of them have the same list."""

        self.by_rule = False
        """Whether a rule spawned it."""

        self.owner = 0
        self.epoch = 0
        self.held = False
        self.authority = Authority.REMOTE
        self.mode = Mode.INTERPOLATED
        self.mine = False
        """Whether it is claimed or owned. Only `Modes` writes these three."""
        self.claim = 0
        """The id of this tab's claim on it, until the verdict."""
        self.taken = (-inf, -inf)
        """When its last two claims were granted, less the time that a new one needs to arrive."""
        self.calm_until = -inf
        """After a refusal: the room time before which it is not worth trying again."""

        self.settling = 0
        """Until this tick its contacts are new to this tab only, and are not hits."""

        self.data: Mapping[str, Any] = MappingProxyType({})
        self.attachment: Attachment | None = None
        self.pushes: dict[Impulse, int] = {}
        """Its recent pushes, each with the tick at which this tab heard of it."""
        self.pushed: Pushed = ()
        """Which of them its state includes, while this tab simulates it."""

        self.track = Track()
        self.sent = Sent()
        self.riding: Entity | None = None
        """The platform that it is on. Only `Riders` writes it."""
        self.carried_at: tuple[Contact, ...] = ()
        """For a loose body of this tab's: its place on another owner's that it goes along with."""
        self.centre: tuple[float, float] | None = None
        self.is_static = False
        self.weigh()

    @cached_property
    def width(self) -> float:
        return geometry.width(self.body)

    @cached_property
    def reach(self) -> float:
        return geometry.reach(self.body)

    @cached_property
    def is_round(self) -> bool:
        return all(isinstance(shape, pymunk.Circle) for shape in self.body.shapes)

    @cached_property
    def probe(self) -> Probe:
        return Probe(self.body)

    def include(self, impulse: Impulse) -> None:
        others = [each for each in self.pushed if each[0] != impulse.player]
        self.pushed = (*others, (impulse.player, impulse.serial))

    def include_only(self, pushed: Pushed) -> None:
        self.pushed = pushed

    def forget_sent(self) -> None:
        self.sent = Sent()

    def forget_sizes(self) -> None:
        for name in ("width", "reach", "is_round", "probe"):
            vars(self).pop(name, None)

    @property
    def is_platform(self) -> bool:
        return self.mode is Mode.PLATFORM

    @property
    def is_dynamic(self) -> bool:
        return internals.is_dynamic(self.body)

    def motion(self) -> Motion:
        read = motion.read(self.body)
        return motion.at_point(read, -self.centre[0], -self.centre[1]) if self.centre else read

    def put(self, new: Motion) -> None:
        body = self.body
        motion.write(body, motion.at_point(new, *self.centre) if self.centre else new)
        if self.is_static:
            self.disturb()

    def disturb(self) -> None:
        """When a static body moves, pymunk neither looks for its shapes anew nor wakes its load."""
        if isinstance(space := self.body.space, Space):
            for other, _ in contacts_of(self.body):
                other.activate()
            space.reindex(self.body)

    def weigh(self) -> None:
        """Its type or its centre of gravity may have changed."""
        kind, _, _, x, y = internals.read_mass(self.body)
        self.centre = (x, y) if hypot(x, y) > 1e-9 else None
        self.is_static = kind == pymunk.Body.STATIC
