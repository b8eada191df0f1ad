"""Copies whose snapshots are late. Local physics is the best guess for a while; then they stop."""

from jostle._physics import motion
from jostle._sync.net.jitter_buffer import JitterBuffers
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.modes import Trigger
from jostle._sync.scene.scene import Scene

from .resting import RestingCopies
from .snapshot_buffer import in_world

# Long enough for a lost packet to be resent. Raising it hides longer gaps, and makes the
# correction after one larger.
COAST_TICKS = 30
# The same while a new owner's first snapshots are awaited.
_HAND_OVER_TICKS = 40
# The same while its owner's other bodies are still coming, so it is only waiting for its turn.
_RATIONED_TICKS = 150


class Extrapolation:
    def __init__(self, scene: Scene, buffers: JitterBuffers, resting: RestingCopies) -> None:
        self._scene = scene
        self._buffers = buffers
        self._resting = resting

    def coast(self, entity: Entity, *, severed: bool) -> None:
        """Local physics cannot hold up one that is `severed`, so that stops at once."""
        track, last = entity.track, entity.track.last
        if not track.coasted and last and last.buffer.head <= last.tick + 1:
            # It still has the velocity that brought it here, not the one that it left with.
            entity.put((*entity.motion()[:3], *in_world(last)[3:]))
        self._scene.modes.apply(entity, Trigger.STARVE)
        track.coast()
        handing_over = not track.last or track.last.buffer is not self._buffers.get(entity.owner)
        limit = _HAND_OVER_TICKS if handing_over else COAST_TICKS
        if last and not handing_over and not last.buffer.is_starved:
            limit = _RATIONED_TICKS
        # After a long freeze of this tab's, running on from so old a place would only mislead.
        outdated = last and last.buffer.is_played_out and not handing_over
        if track.coasted > limit or outdated or severed:
            track.freeze(track.frozen or entity.motion())
            # It holds still where it is drawn, which is not in the floor if it has just landed.
            held = motion.still(self._scene.smoothing.motion(entity))
            self._scene.smoothing.drop_offset(entity)
            if track.samples:
                entity.put(held)
            else:
                self._resting.lay_down(entity, held)
