"""One round's space and the shared bodies in it: what every part above works on."""

from random import Random
from typing import Any

import pymunk

from jostle._physics import motion
from jostle._physics.space import Space
from jostle._protocol.changes import THE_SPACE
from jostle._protocol.records import QUANTA_PER_VIEW, Motion
from jostle._protocol.structure import carried
from jostle._sync.net.clock import Clock

from .catalog import Catalog
from .dirty import Dirty
from .entity import Entity
from .handovers import Handovers
from .modes import Modes
from .registry import Registry
from .severed import Severed
from .signal import Signal
from .smoothing import Smoothing
from .things import Thing


class Scene:
    def __init__(
        self, span: float, clock: Clock, first_revision: int, recorder: Any, random: Random
    ) -> None:
        """`recorder` is told of all that the game does with pymunk. It is a layer above."""
        self.span = span
        """The width of the view. Every tolerance is a share of it, so any unit of length works."""
        self.quantum = span / QUANTA_PER_VIEW
        self.space = Space(span, recorder)
        self.catalog = Catalog(recorder, random)
        self.catalog.name(self.catalog.thing(self.space), THE_SPACE)
        ground = self.catalog.thing(self.space.static_body)
        ground.wanted, ground.is_loose = True, False
        self.registry = Registry(self.space)
        self.modes = Modes(self.registry.mine)
        self.dirty = Dirty(span)
        self.handovers = Handovers(self.registry)
        self.smoothing = Smoothing(self.registry, clock, self.quantum, first_revision)
        self.added = Signal()
        self.removed = Signal()
        """Sent while the body is still in the registry."""
        self.relisted = Signal()
        """Sent when a whole enters `room.bodies` or leaves it, for whatever reason."""
        self.adopted = Signal()
        """Sent once this tab has taken a copy over, and has chosen the state to carry on from."""
        self.reshaped = Signal()
        self.may_hide = False
        """Whether the game is known to hide bodies, so that a missing one may be out of sight."""
        self.abandoned: Entity | None = None
        """A body that is being removed because its player has gone, and so may have no owner."""
        self.severed = Severed(self.registry)
        self.added.connect(self.severed.forget)
        self.removed.connect(self.severed.forget)

    def want(self, thing: Thing, wanted: bool) -> None:
        """The space follows at `arrange`."""
        thing.wanted, thing.is_loose = wanted, False
        if isinstance(thing.part, pymunk.Constraint):
            for end in thing.needs:
                if wanted:
                    end.dependants[thing] = None
                else:
                    end.dependants.pop(thing, None)
        if (entity := thing.entity) and entity.whole is entity:
            self.registry.relist(entity)
            self.relisted.emit(entity)

    def enrol(self, entity: Entity) -> None:
        """A body that is in the registry is now complete, and takes part."""
        for member in entity.members:
            member.weigh()
            self.smoothing.appeared(member)
            self.added.emit(member)

    def dismiss(self, entity: Entity) -> None:
        """It has left the space. That came first, so that its `separate` found it still owned."""
        for member in entity.members:
            self.modes.reset(member)
            self.removed.emit(member)
            self.smoothing.drop_offset(member)
        self.registry.remove(entity)

    def reshape(self, member: Entity) -> None:
        """A body's shapes or weight have changed."""
        member.forget_sizes()
        member.weigh()
        if self.registry.has(member):
            member.body.activate()
            self.reshaped.emit(member)

    def moved_by_hand(self, entity: Entity, before: Motion) -> None:
        """The game has set the pose of a body of this tab's, which may never wake to be sent."""
        if entity.is_static:
            entity.disturb()
        self.smoothing.drop_offset(entity)
        self.dirty.mark_if_jumped(entity, before)
        if not entity.is_dynamic and (entity.is_static or entity.sent.resting):
            self.dirty.mark(entity)

    def move(self, entity: Entity, new: Motion) -> None:
        """Change a body's physics at once, and let its picture catch up."""
        shown = self.smoothing.motion(entity)
        if entity.motion() != new:
            entity.put(new)
        self.smoothing.show_at(entity, shown)
        if max(map(abs, motion.gap(shown, new)[1:])) > self.span / 2:
            self.smoothing.jumped(entity)

    def jump(self, entity: Entity, new: Motion) -> None:
        """Change both, passing through nothing on the way."""
        entity.put(new)
        entity.track.ease(None)
        self.smoothing.jumped(entity)
        self.space.reindex(entity.body)

    def carry(self, entity: Entity, new: Motion, *, rigid: bool = False) -> None:
        """Jump a body with its parts. If `rigid`, they lose their own motion."""
        old = entity.motion()
        self.jump(entity, new)
        for part in entity.members[1:]:
            self.jump(part, carried(part.motion(), old, new, rigid=rigid))
