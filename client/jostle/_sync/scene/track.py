"""What has come in for a copy of another tab's body."""

from collections import deque
from typing import TYPE_CHECKING, NamedTuple

from jostle._physics.motion import Offset
from jostle._protocol.records import MOTION, Motion, Pushed, Record
from jostle._sync.net.jitter_buffer import JitterBuffer

if TYPE_CHECKING:
    from .entity import Entity

# Raising it keeps more of a body's path through a stall, in more memory.
_SAMPLES_KEPT = 128


class Sample(NamedTuple):
    """The owner's word on one step. `motion` is relative to `platform`, if there is one."""

    tick: int
    motion: Motion
    buffer: JitterBuffer
    record: Record | None = None
    flags: int = 0
    platform: "Entity | None" = None


class Track:
    """`last` is on screen or behind it; `samples` are ahead. Only its methods assign to it."""

    __slots__ = (
        "_rewound_to",
        "base",
        "before",
        "coasted",
        "flags",
        "frozen",
        "last",
        "newest",
        "offset",
        "overruled",
        "pressed",
        "pushed",
        "rest",
        "samples",
    )

    def __init__(self) -> None:
        self.samples: deque[Sample] = deque(maxlen=_SAMPLES_KEPT)
        self.last: Sample | None = None
        self.before: Sample | None = None
        self.base: Motion | None = None
        self.newest: Record | None = None
        self.flags = 0
        """The newest record's flags, while its sender is the owner."""
        self.pressed: tuple[str, ...] = ()
        """For an avatar: the keys that have gone down in the records since the last step."""
        self.pushed: Pushed = ()
        """The pushes that `last` includes."""
        self.overruled = False
        """This tab, as the referee, has placed it. What its owner says meanwhile is void."""
        self.offset: Offset | None = None
        """How far the copy is from the owner's word, while it eases back."""
        self.coasted = 0
        """For how many steps it has run without the owner's word."""
        self.rest: Motion | None = None
        """Where its owner has it at rest, while it is RESTING or has settled in a replay."""
        self.frozen: Motion | None = None
        """Its motion when coasting ended, from which a new owner carries on."""
        self._rewound_to: Motion | None = None

    # The owner's word

    def hear(self, record: Record, flags: int) -> Motion:
        base: Motion = MOTION.unpack(record.motion)
        self.base, self.newest, self.flags = base, record, flags
        if record.controls:
            self.pressed += record.controls.pressed
        return base

    def rebase(self, base: Motion | None) -> None:
        """What deltas are added to. With None they are passed over until the next record."""
        self.base = base

    def disown(self) -> None:
        self.flags = 0

    def overrule(self) -> None:
        self.overruled = True

    def forget_keys(self) -> None:
        self.pressed = ()

    # Playing it

    def reach(self, sample: Sample, *, joined: bool) -> None:
        self.before, self.last, self.frozen = self.last if joined else None, sample, None
        if sample.record:
            self.pushed = sample.record.pushed

    def play_from(self, sample: Sample | None) -> None:
        self.before, self.last = None, sample

    def refine(self, exact: Motion) -> None:
        if self.last and not self.last.platform:
            self.last = self.last._replace(motion=exact)

    def ease(self, offset: Offset | None) -> None:
        self.offset = offset

    # Without it

    def coast(self) -> None:
        self.coasted, self.offset = self.coasted + 1, None

    def stop_coasting(self) -> int:
        coasted, self.coasted = self.coasted, 0
        return coasted

    def freeze(self, at: Motion | None) -> None:
        self.frozen = at

    def rewind(self, to: Motion) -> None:
        self.frozen, self._rewound_to = to, to

    @property
    def is_rewound(self) -> bool:
        """Whether a new owner is to do again all that it did while it coasted."""
        return self.frozen is not None and self.frozen is self._rewound_to

    def rest_at(self, rest: Motion | None) -> None:
        self.rest = rest
