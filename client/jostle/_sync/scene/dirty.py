"""Bodies that must be sent after this step, without waiting for the next snapshot."""

from jostle._protocol.records import STEP, TELEPORTED, Motion

from .entity import Entity

# A move this far from where either velocity leads is drawn as a jump. Raising it draws more of the
# game's own moves as quick slides.
_JUMP_VIEWS = 0.05


class Dirty:
    def __init__(self, span: float) -> None:
        self.flags: dict[Entity, int] = {}
        """Each body, with the flags for its record."""
        self._jump = span * _JUMP_VIEWS

    def mark(self, entity: Entity, flags: int = 0) -> None:
        self.flags[entity] = self.flags.get(entity, 0) | flags

    def restart(self, entity: Entity) -> None:
        """Its next message must stand alone: the relay and the others have nothing to add it to."""
        entity.forget_sent()
        self.mark(entity)

    def mark_if_jumped(self, entity: Entity, earlier: Motion) -> None:
        if self.has_jumped(earlier, entity.motion()):
            self.mark(entity, TELEPORTED)

    def has_jumped(self, earlier: Motion, now: Motion) -> bool:
        dx, dy = now[1] - earlier[1], now[2] - earlier[2]
        return (
            abs(dx - earlier[3] * STEP) + abs(dy - earlier[4] * STEP) > self._jump
            and abs(dx - now[3] * STEP) + abs(dy - now[4] * STEP) > self._jump
        )
