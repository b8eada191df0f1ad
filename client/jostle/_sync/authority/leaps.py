"""Keeping a teleport of this player's avatar, such as a respawn, through an outage.

A lent avatar comes back from where the relay last had it. What else that run of the game's code did
is sent again and counts, so without the teleport the player would lose the same life twice.
"""

from jostle._protocol.actions import Place
from jostle._protocol.records import MOTION, TELEPORTED
from jostle._sync.net.session import Session
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.scene import Scene


def leap_of(avatar: Entity) -> Place:
    return Place(avatar.number, MOTION.pack(*avatar.motion()), rigid=True, epoch=avatar.epoch)


class Leaps:
    def __init__(self, scene: Scene, session: Session) -> None:
        self._scene = scene
        self._session = session
        self._last: Place | None = None
        self._tick = 0

    def send(self) -> None:
        """After `control`. A teleport by a callback or by `step` is void with all else they did."""
        avatar, tick = self._scene.registry.avatars.get(self._session.me), self._session.clock.tick
        if avatar and avatar.mine and self._scene.dirty.flags.get(avatar, 0) & TELEPORTED:
            if tick != self._tick + 1:  # A game that keeps placing it will do so again.
                self._last = leap_of(avatar)
                self._session.do(self._last)
            self._tick = tick

    def is_due(self) -> bool:
        """Whether the avatar has been lent, and is not yet back where the game has put it."""
        avatar = self._last and self._scene.registry.avatars.get(self._session.me)
        if not (self._last and avatar) or avatar.epoch == self._last.epoch:
            return False
        if self._last not in self._session.unheard():
            self._last = None
        return self._last is not None
