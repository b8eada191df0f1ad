"""Parts, attachments and pushes on the wire, and what tab and relay must work out alike."""

from math import cos, sin

from .records import MOTION, Motion, Pushed, Record
from .schema import part

# A push is kept for this long after it is made, even if the owner's state includes it: a tab may
# yet claim the body with an older state. Raising it covers slower connections, in more memory.
PUSH_KEPT_SECONDS = 5

# In `Impulse.assigned`: the bits for the first three numbers of a motion, and for the last three.
POSE_BITS, VELOCITY_BITS = 0b000111, 0b111000
MOTION_BITS = POSE_BITS | VELOCITY_BITS


@part
class PartState:
    """A part's last record, and its last delta since."""

    record: Record
    tick: int
    delta: bytes = b""


@part
class Attachment:
    """The value of a body's `PARENT` key: its parent, and its angle, x and y in that one's axes."""

    parent: int
    offset: tuple[float, float, float]


@part
class Impulse:
    """One push. Each `player` numbers their own with rising `serial`s, and 0 stands for rules.

    `at` is in the body's own axes if `local`, else in the world's. None is the centre of gravity.
    `motion` is added to the body's own, number by number, whatever its mass. Those numbers whose
    bits are in `assigned` replace it. `cause` is that of the Edit, for a tab that foresaw it.
    """

    body: int
    player: int
    serial: int
    impulse: tuple[float, float]
    at: tuple[float, float] | None = None
    local: bool = False
    motion: bytes = b""
    assigned: int = 0
    cause: int = 0

    @property
    def places(self) -> bool:
        """Whether it changes the body's pose, which is more than a push may do to any body."""
        return bool(
            self.motion and (self.assigned & POSE_BITS or any(MOTION.unpack(self.motion)[:3]))
        )

    def is_in(self, pushed: Pushed) -> bool:
        return any(player == self.player and serial >= self.serial for player, serial in pushed)


def carried(part: Motion, old: Motion, new: Motion, *, rigid: bool) -> Motion:
    """A part's motion once its whole has jumped. If `rigid`, it has no motion of its own left."""
    turn = new[0] - old[0]
    c, s = cos(turn), sin(turn)
    dx, dy = part[1] - old[1], part[2] - old[2]
    vx, vy, spin = (0.0, 0.0, 0.0) if rigid else (part[i] - old[i] for i in (3, 4, 5))
    return (
        part[0] + turn,
        new[1] + c * dx - s * dy,
        new[2] + s * dx + c * dy,
        new[3] + c * vx - s * vy,
        new[4] + s * vx + c * vy,
        new[5] + spin,
    )
