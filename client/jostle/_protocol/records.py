"""A body's motion on the wire: exact records, and 12-byte deltas from the body's last record."""

import struct
from collections.abc import Iterable, Sequence
from functools import lru_cache
from math import hypot

from .schema import MalformedError, part

STEPS_PER_SECOND = 60
STEP = 1 / STEPS_PER_SECOND
STEPS_PER_SNAPSHOT = 3
COOLDOWN_SECONDS = 0.5

# angle, x, y, vx, vy, spin: the order of pymunk.batch.
Motion = tuple[float, float, float, float, float, float]
MOTION = struct.Struct("<3d3f")
DELTA = struct.Struct("<3h3e")
ANGLE_QUANTUM = 1 / 1024
QUANTA_PER_VIEW = 32768
MAX_MAGNITUDE = 1e9
# Beyond what a delta can hold. A body this fast would only throw what it met out of the world.
ABSURD_SPEED = 65504

RESTING = 1
TELEPORTED = 2
HANDLED = 4
SUSPENDED = 8
PUSHED = 16
# In a predicted room: a record of the present, and not of a settled tick; and one of the moment
# just before its tick's physics.
UNSETTLED = 32
BEFORE_STEP = 64
# It is tied to another owner's body, by ropes that are all slack in its own tab.
SLACK = 128
# Its owner's `control` has lately moved it, in a game whose `step` might claim it.
STEERED = 256
MAX_SUPPORTS = 8
MAX_KEYS = 16
MAX_PUSHERS = 256

# An impulse in x and y, and a change of spin.
Drive = tuple[float, float, float]
NO_DRIVE: Drive = (0, 0, 0)

Pushed = tuple[tuple[int, int], ...]
"""Who has pushed a body lately, each with the serial of their last push that a state includes."""


@part
class Controls:
    """A player's input, so that another tab can run `control` for their avatar."""

    axis: tuple[float, float] = (0, 0)
    keys: tuple[str, ...] = ()
    pressed: tuple[str, ...] = ()
    pointer: tuple[float, float] = (0, 0)
    pointer_down: bool = False
    aim: tuple[float, float] = (0, 0)

    def held(self) -> "Controls":
        """The same a step later, if the player does nothing."""
        if not self.pressed:
            return self
        return Controls(self.axis, self.keys, (), self.pointer, self.pointer_down, self.aim)


@part
class Contact:
    """An avatar's contact, in the touched body's coordinates; the normal points at the avatar."""

    body: int
    place: tuple[float, float]
    normal: tuple[float, float]


@part
class Record:
    """Everything about one body's motion. `riding` repeats it relative to a platform.

    `controls` is left out while the player does nothing new: see `fill_in_controls`.
    `supports` are the shared bodies that it rests on. The relay keeps them to itself.
    `drive` is what the owner's game has done to a tied body since its last record.
    """

    body: int
    epoch: int
    motion: bytes
    flags: int = 0
    controls: Controls | None = None
    contacts: tuple[Contact, ...] = ()
    riding: tuple[int, bytes] | None = None
    supports: tuple[int, ...] = ()
    pushed: Pushed = ()
    drive: Drive = NO_DRIVE


def fill_in_controls(record: Record, last: Record | None) -> None:
    """Give a record that has just been read the input that its sender left out, if any."""
    if last and last.controls and not record.controls and last.epoch == record.epoch:
        object.__setattr__(record, "controls", last.controls.held())


def is_sane(values: Sequence[float]) -> bool:
    """Whether numbers are finite, and small enough that arithmetic on them stays so."""
    return hypot(*values) < MAX_MAGNITUDE or all(
        -MAX_MAGNITUDE < value < MAX_MAGNITUDE for value in values
    )


def check_motion(motion: bytes) -> None:
    if len(motion) != MOTION.size or not is_sane(MOTION.unpack(motion)):
        raise MalformedError("a body's motion must be six finite numbers")


def check_controls(controls: Controls) -> None:
    if max(len(controls.keys), len(controls.pressed)) > MAX_KEYS:
        raise MalformedError("a player holds too many keys")
    if max(map(abs, controls.axis + controls.aim)) > 1:
        raise MalformedError("an axis must be within -1..1")
    if not is_sane(controls.pointer):
        raise MalformedError("the pointer is out of range")


def check_record(record: Record) -> None:
    check_motion(record.motion)
    if max(len(record.supports), len(record.contacts)) > MAX_SUPPORTS:
        raise MalformedError("a body lists too many contacts")
    if record.controls:
        check_controls(record.controls)
    if len(record.pushed) > MAX_PUSHERS:
        raise MalformedError("a body lists too many pushes")
    if not is_sane(record.drive):
        raise MalformedError("a body's drive is out of range")
    if record.riding:
        check_motion(record.riding[1])
    for contact in record.contacts:
        if not is_sane(contact.place) or max(map(abs, contact.normal)) > 1.01:
            raise MalformedError("a contact is out of range")


# The high byte of a half float with every exponent bit set: infinity or NaN.
_FINITE_HIGH_BYTES = bytes(byte for byte in range(256) if byte & 0x7C != 0x7C)


def check_deltas(deltas: bytes, count: int) -> None:
    if len(deltas) != count * DELTA.size:
        raise MalformedError("the deltas do not match the list of bodies")
    high_bytes = deltas[7::12] + deltas[9::12] + deltas[11::12]
    if high_bytes.translate(None, _FINITE_HIGH_BYTES):
        raise MalformedError("a velocity is not finite")


def pack_delta(base: Motion, now: Motion, quantum: float) -> bytes | None:
    """`now` as a delta from the last record's motion, or None if a delta does not reach."""
    angle, x, y, vx, vy, spin = now
    try:
        return DELTA.pack(
            round((angle - base[0]) / ANGLE_QUANTUM),
            round((x - base[1]) / quantum),
            round((y - base[2]) / quantum),
            vx,
            vy,
            spin,
        )
    except (struct.error, OverflowError, ValueError):
        return None


def unpack_delta(base: Motion, deltas: bytes, quantum: float, index: int = 0) -> Motion:
    """World motion from the last record's, and the delta at `index`."""
    turn, dx, dy, vx, vy, spin = DELTA.unpack_from(deltas, index * DELTA.size)
    angle = base[0] + turn * ANGLE_QUANTUM
    return angle, base[1] + dx * quantum, base[2] + dy * quantum, vx, vy, spin


def delta_at(deltas: bytes, index: int) -> bytes:
    start = index * DELTA.size
    return deltas[start : start + DELTA.size]


def motion_of(record: Record, delta: bytes, quantum: float) -> Motion:
    """World motion from a body's last record and, if there is one, its last delta."""
    base: Motion = MOTION.unpack(record.motion)
    return unpack_delta(base, delta, quantum) if delta else base


def pack_numbers(numbers: Iterable[int]) -> tuple[int, ...]:
    """Rising body numbers as gaps; -n stands for n gaps of 1."""
    gaps: list[int] = []
    last = -1
    for number in numbers:
        if number - last != 1:
            gaps.append(number - last)
        elif gaps and gaps[-1] < 0:
            gaps[-1] -= 1
        else:
            gaps.append(-1)
        last = number
    return tuple(gaps)


def count_numbers(gaps: tuple[int, ...]) -> int:
    return sum([-gap if gap < 0 else 1 for gap in gaps])


@lru_cache(maxsize=64)
def unpack_numbers(gaps: tuple[int, ...]) -> tuple[int, ...]:
    numbers: list[int] = []
    last = -1
    for gap in gaps:
        if gap == 0:
            raise MalformedError("a body is listed twice")
        numbers.extend(range(last + 1, last + 1 - gap) if gap < 0 else (last + gap,))
        last = numbers[-1]
    return tuple(numbers)
