"""Other tabs' bodies, as the parts that both kinds of room have deal with them."""

# ruff: noqa: B027

from abc import ABC, abstractmethod
from collections.abc import Mapping

from jostle._protocol import messages as m
from jostle._protocol.records import MOTION, Record
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.track import Track


class Copies(ABC):
    """The methods that do nothing here are for a room in which copies are steered."""

    @abstractmethod
    def receive(self, snapshot: m.Snapshot) -> None: ...

    @abstractmethod
    def restart(self, entity: Entity, appear: m.Appear) -> None:
        """Forget what had come in, and start from the relay's last word."""

    def read(self, snapshot: m.Snapshot, entities: Mapping[int, Entity]) -> None:
        """Add what a snapshot says of some bodies, given by number, to their tracks."""

    def single_out(self, entity: Entity) -> None:
        """Its track is about to be read, so it must leave any batch."""

    def follow(self, entity: Entity) -> None:
        """Steer it from now on, easing over from wherever it is."""

    def forget(self, entity: Entity) -> None:
        """Steer it no more."""

    def take_back(self, entity: Entity) -> None:
        """This tab has lost it, so what it did to it does not count."""

    def clear(self, entity: Entity) -> None:
        entity.track = Track()

    def overrule(self, entity: Entity, tick: int) -> None:
        """Leave it to local physics from where the referee has put it, until its next Appear."""
        record = Record(entity.number, entity.epoch, MOTION.pack(*entity.motion()))
        self.restart(entity, m.Appear(entity.number, entity.owner, entity.epoch, tick, record))
        entity.track.rebase(None)
        entity.track.overrule()
