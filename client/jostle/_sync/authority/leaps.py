"""Keeping a teleport of this player's avatar, such as a respawn, through an outage.

A lent avatar comes back from where the relay last had it. What else that run of the game's code did
is sent again and counts, so without the teleport the player would lose the same life twice.
"""

from jostle._protocol import messages as m
from jostle._protocol.records import TELEPORTED, Motion
from jostle._sync.net.session import Session
from jostle._sync.platforms.riders import Riders
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.scene import Scene


class Leaps:
    def __init__(self, scene: Scene, session: Session, riders: Riders) -> None:
        self._scene = scene
        self._session = session
        self._riders = riders
        self._landing: dict[Entity, Motion] = {}
        """Each part of the avatar after its last teleport, until the relay is known to have it."""
        self._when = 0.0
        self._is_undone = False
        scene.adopted.connect(self._adopted)
        scene.removed.connect(self._removed)

    @property
    def is_due(self) -> bool:
        """The avatar is lent, and is not yet where the game has put it."""
        return not all(member.mine for member in self._landing)

    def note(self) -> None:
        """After the game's own code. A callback's teleport is void with its collision."""
        avatar = self._scene.registry.avatars.get(self._session.me)
        if avatar and avatar.mine and self._scene.dirty.flags.get(avatar, 0) & TELEPORTED:
            self._landing = {member: member.motion() for member in avatar.members}
            self._when, self._is_undone = self._session.now, False

    def hear(self, message: m.Downward) -> None:
        match message:
            case m.Pong() if message.sent > self._when and not (self._is_undone or self.is_due):
                self._landing = {}
            case m.Appear(record=record) if record and record.flags & TELEPORTED:
                if any(member.number == record.body for member in self._landing):
                    self._landing = {}

    def redo(self) -> None:
        """Before the game's own code."""
        if self._is_undone and not self.is_due:
            self._is_undone = False
            for member, landing in self._landing.items():
                self._riders.board(member, None)
                self._scene.jump(member, landing)
                self._scene.dirty.mark(member, TELEPORTED)

    def _adopted(self, entity: Entity) -> None:
        self._is_undone |= entity in self._landing

    def _removed(self, entity: Entity) -> None:
        if entity in self._landing:
            self._landing = {}
