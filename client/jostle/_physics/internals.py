"""Every use of pymunk's private names. Its version is pinned for these, and each has a test."""

import struct
import weakref
from array import array
from collections import deque
from collections.abc import Callable, Container, Mapping, Sequence
from functools import cache
from itertools import count, repeat
from typing import Any

import pymunk
from pymunk import Vec2d, batch
from pymunk._chipmunk_cffi import ffi, lib
from pymunk._typing_attr import TypingAttrMixing

from jostle._protocol.records import Motion

Part = pymunk.Body | pymunk.Shape | pymunk.Constraint
Pair = tuple[int | None, int | None]

# What every body, shape and joint inherits. pymunk sends each assignment to them through it.
EVERY_PART: Any = TypingAttrMixing
# The attributes of which a constructor sets one, and the others that are pymunk's own.
MADE = frozenset({"_data_handle", "_h"})
PRIVATE = MADE | {
    *("_body", "_shape", "_constraint", "_space", "_constraints", "_shapes", "_a", "_b"),
    *("_velocity_func", "_position_func", "_pre_solve_func", "_post_solve_func"),
    *("_force_func", "_torque_func"),
}

PHASES = ("begin", "pre_solve", "post_solve", "separate")

VELOCITY_FIELDS = batch.BodyFields.VELOCITY | batch.BodyFields.ANGULAR_VELOCITY
MOTION_FIELDS = batch.BodyFields.ANGLE | batch.BodyFields.POSITION | VELOCITY_FIELDS
_DYNAMIC = pymunk.Body.DYNAMIC
_POINTER_BYTES = struct.calcsize("P")


# The next few do what pymunk's own properties do, several times as fast. Each step has many.


def read_motion(body: pymunk.Body) -> Motion:
    """As pymunk has it, where the velocity is that of the centre of gravity."""
    raw = body._body
    place, velocity = lib.cpBodyGetPosition(raw), lib.cpBodyGetVelocity(raw)
    spin = lib.cpBodyGetAngularVelocity(raw)
    return lib.cpBodyGetAngle(raw), place.x, place.y, velocity.x, velocity.y, spin


def write_motion(body: pymunk.Body, motion: Motion) -> None:
    raw, (angle, x, y, vx, vy, spin) = body._body, motion
    lib.cpBodySetAngle(raw, angle)
    lib.cpBodySetPosition(raw, (x, y))
    lib.cpBodySetVelocity(raw, (vx, vy))
    lib.cpBodySetAngularVelocity(raw, spin)


def read_mass(body: pymunk.Body) -> tuple[int, float, float, float, float]:
    """Its type, mass and moment, and the x and y of its centre of gravity."""
    raw = body._body
    centre = lib.cpBodyGetCenterOfGravity(raw)
    return (
        lib.cpBodyGetType(raw),
        lib.cpBodyGetMass(raw),
        lib.cpBodyGetMoment(raw),
        centre.x,
        centre.y,
    )


def write_mass(body: pymunk.Body, mass: float, moment: float, centre: tuple[float, float]) -> None:
    """Its origin stays where it is."""
    raw = body._body
    place = lib.cpBodyGetPosition(raw)
    lib.cpBodySetMass(raw, mass)
    lib.cpBodySetMoment(raw, moment)
    if (old := lib.cpBodyGetCenterOfGravity(raw)).x != centre[0] or old.y != centre[1]:
        lib.cpBodySetCenterOfGravity(raw, tuple(centre))
        lib.cpBodySetPosition(raw, place)


def apply_impulse(body: pymunk.Body, impulse: tuple[float, float], at: tuple[float, float]) -> None:
    lib.cpBodyApplyImpulseAtWorldPoint(body._body, impulse, at)


def has_joints(body: pymunk.Body) -> bool:
    return len(body._constraints) > 0


def joints_of(body: pymunk.Body) -> list[pymunk.Constraint]:
    weak: Any = body._constraints
    return [joint for each in weak.keyrefs() if (joint := each())] if weak.data else []


def is_dynamic(body: pymunk.Body) -> bool:
    return bool(lib.cpBodyGetType(body._body) == _DYNAMIC)


def other_body(arbiter: pymunk.Arbiter) -> pymunk.Body:
    """The second of its `bodies`."""
    raw = arbiter._arbiter
    body: pymunk.Body = ffi.from_handle(
        lib.cpBodyGetUserData(raw.body_a if raw.swapped else raw.body_b)
    )
    return body


def depth_of(arbiter: pymunk.Arbiter) -> float:
    """How far its shapes overlap, at the deepest point."""
    raw = arbiter._arbiter
    return -float(min(map(lib.cpArbiterGetDepth, repeat(raw), range(raw.count)), default=0))


def is_solved(arbiter: pymunk.Arbiter) -> bool:
    """Whether its shapes are to press on each other."""
    raw = arbiter._arbiter
    sensed = lib.cpShapeGetSensor(raw.a) or lib.cpShapeGetSensor(raw.b)
    return bool(raw.processCollision and not sensed)


def meet(a: pymunk.Shape, b: pymunk.Shape) -> bool:
    """`shapes_collide` raises for two that do not."""
    return bool(lib.cpShapesCollide(a._shape, b._shape).count)


def contacts_of(body: pymunk.Body) -> list[tuple[pymunk.Body, Vec2d]]:
    """What presses on a body, each with the normal that points at the body."""
    found: list[tuple[pymunk.Body, Vec2d]] = []
    body.each_arbiter(_note_contact, found)
    return found


def _note_contact(arbiter: pymunk.Arbiter, found: list[tuple[pymunk.Body, Vec2d]]) -> None:
    raw = arbiter._arbiter
    other, normal = raw.body_a if raw.swapped else raw.body_b, lib.cpArbiterGetNormal(raw)
    found.append((ffi.from_handle(lib.cpBodyGetUserData(other)), Vec2d(-normal.x, -normal.y)))


def overlaps_at(
    space: pymunk.Space, shape: pymunk.Shape, pose: Sequence[float], *, walls_only: bool
) -> list[tuple[pymunk.Shape, float, Vec2d]]:
    """As `shape_query`, with its body put at an angle, x and y. Each solid shape that it is in,
    how deep, and which way. Those that are left out are never collided with it."""
    raw, (angle, x, y) = shape._shape, pose
    body, near = lib.cpShapeGetBody(raw), list[pymunk.Shape]()
    lib.cpBodySetAngle(body, angle)
    lib.cpBodySetPosition(body, (x, y))
    bounds, sieve = lib.cpShapeCacheBB(raw), lib.cpShapeGetFilter(raw)
    handle = ffi.new_handle((space, near))
    lib.cpSpaceBBQuery(space._space, bounds, sieve, lib.ext_cpSpaceBBQueryFunc, handle)
    found = []
    for other in near:
        theirs = other._shape
        if walls_only and lib.cpBodyGetType(lib.cpShapeGetBody(theirs)) == _DYNAMIC:
            continue
        met = lib.cpShapesCollide(raw, theirs)
        if met.count and not lib.cpShapeGetSensor(theirs):
            depth = -min([met.points[index].distance for index in range(met.count)])
            found.append((other, depth, Vec2d(met.normal.x, met.normal.y)))
    return found


def corners_of(polygon: pymunk.Poly) -> list[tuple[float, float]]:
    raw = polygon._shape
    corners = map(lib.cpPolyShapeGetVert, repeat(raw), range(lib.cpPolyShapeGetCount(raw)))
    return [(corner.x, corner.y) for corner in corners]


class Reader:
    """What `batch.get_space_bodies` and `get_space_arbiters` do, with their set-up done once."""

    _GET_BODY = ffi.addressof(lib, "pmSpaceBodyGetIteratorFuncBatched")
    _GET_PAIR = ffi.addressof(lib, "pmSpaceArbiterIteratorFuncBatched")

    def __init__(self) -> None:
        self._floats = ffi.gc(lib.pmFloatArrayNew(0), lib.pmFloatArrayFree)
        self._ints = ffi.gc(lib.pmIntArrayNew(0), lib.pmIntArrayFree)
        self._bodies = self._job(MOTION_FIELDS | batch.BodyFields.BODY_ID)
        pair = batch.ArbiterFields.BODY_A_ID | batch.ArbiterFields.BODY_B_ID
        self._pairs = self._job(pair | batch.ArbiterFields.CONTACT_COUNT)

    def _job(self, fields: batch.BodyFields | batch.ArbiterFields) -> Any:
        job = ffi.new("pmBatchedData *")
        job.fields, job.floatArray, job.intArray = fields.value, self._floats, self._ints
        return job

    def read_pairs(self, space: pymunk.Space) -> bytes:
        """Three pointer-sized numbers for each contact: two bodies' ids, and its points."""
        ints = self._ints
        ints.num = 0
        lib.cpSpaceEachCachedArbiter(space._space, self._GET_PAIR, self._pairs)
        return bytes(ffi.buffer(ints.arr, ints.num * _POINTER_BYTES))

    def read(self, space: pymunk.Space) -> tuple[bytes, "array[float]"]:
        """Each body's id, and its motion."""
        floats, ints, motions = self._floats, self._ints, array("d")
        floats.num = ints.num = 0
        lib.cpSpaceEachBody(space._space, self._GET_BODY, self._bodies)
        motions.frombytes(ffi.buffer(floats.arr, floats.num * motions.itemsize))
        return ffi.buffer(ints.arr, ints.num * _POINTER_BYTES)[:], motions


def is_locked(space: pymunk.Space) -> bool:
    """Whether pymunk is inside a callback, and so puts off adding and removing."""
    return space._locked


def wake_before_freeing(space: pymunk.Space) -> None:
    """pymunk leaves shapeless sleepers' joints pointing at a freed space, and then crashes."""
    weakref.finalize(space, _free, space._space).atexit = False


def _free(raw: Any) -> None:
    bodies: list[Any] = []
    lib.cpSpaceEachBody(raw, lib.ext_cpSpaceBodyIteratorFunc, ffi.new_handle(bodies))
    for body in bodies:
        lib.cpBodyActivate(body)
    ffi.release(raw)


def plain_state(
    space: pymunk.Space, without: Container[str], callbacks: Mapping[tuple[Pair, str], object]
) -> dict[str, Any]:
    """What pymunk copies a space from, less some attributes, and with other callbacks."""
    state = pymunk.Space.__getstate__(space)
    state["custom"] = [(name, value) for name, value in state["custom"] if name not in without]
    for pair, handler in dict(state["special"])["_handlers"]:
        for phase in PHASES:
            handler[f"_{phase}"] = callbacks.get((pair, phase))
    return state


def swap_sides(arbiter: pymunk.Arbiter) -> None:
    arbiter._arbiter.swapped = not arbiter._arbiter.swapped


def make_joint(joint: Any, kind: Any, a: pymunk.Body, b: pymunk.Body, *arguments: Any) -> None:
    """Run its constructor, though neither body may be dynamic yet, which pymunk would refuse."""
    vars(joint)["_set_bodies"] = lambda *_: vars(joint).update(_a=a, _b=b)
    kind.__init__(joint, a, b, *arguments)
    del vars(joint)["_set_bodies"]


def forget_joint(body: pymunk.Body, joint: pymunk.Constraint) -> None:
    """pymunk refuses to change a body's type while it remembers a joint, even a removed one."""
    body._constraints.pop(joint, None)


def remember_joint(joint: pymunk.Constraint) -> None:
    """Undo `forget_joint`, for a joint that is added again."""
    joint.a._constraints[joint] = joint.b._constraints[joint] = None


def forget_impulses(arbiter: pymunk.Arbiter) -> None:
    """Have the next step solve a contact from nothing, and not from this step's impulses."""
    raw = arbiter._arbiter
    for index in range(raw.count):
        raw.contacts[index].jnAcc = raw.contacts[index].jtAcc = 0


_SET_BODY = ffi.cast(
    "void (*)(void *, void *)", ffi.addressof(lib, "pmSpaceBodySetIteratorFuncBatched")
)
# How Chipmunk's hash set begins: its entries, its size, two pointers, and its table of chains.
_HASH_SET = struct.Struct("2I3P")
_LINK_WORDS = 3  # an element, its hash, and the next link


@cache
def _width_of(fields: batch.BodyFields) -> int:
    return batch.get_body_layout(fields).float_stride


class Writer:
    """Sets the motion of chosen bodies at the speed of C.

    `batch.set_space_bodies` writes every body in the space, wakes those asleep, and then gives
    values to the wrong ones. So its own per-body function is called here, on just these. They are
    laid out as a hash set of Chipmunk's, which is the one thing that C will loop over for us.
    """

    def __init__(self, bodies: list[pymunk.Body], fields: batch.BodyFields = MOTION_FIELDS) -> None:
        self._bodies = bodies
        self._spare = pymunk.Body(1, 1)
        self._pointers = [body._body for body in bodies]
        self._links = links = ffi.new("void *[]", _LINK_WORDS * len(bodies))
        links_at = range(0, len(links), _LINK_WORDS)
        for at, pointer in zip(links_at, self._pointers, strict=True):
            links[at] = pointer
        self._table = ffi.new("void *[]", [links + at for at in links_at])
        table = int(ffi.cast("uintptr_t", self._table))
        self._set = ffi.new("char[]", _HASH_SET.pack(len(bodies), len(bodies), 0, 0, table))
        self._source = ffi.new("pmFloatArray *")
        self._job = ffi.new("pmBatchedData *")
        self._job.fields, self._job.floatArray = fields.value, self._source
        self._width = _width_of(fields)

    def skip(self, place: int) -> None:
        self._pointers[place] = self._links[_LINK_WORDS * place] = self._spare._body

    def drop_pending_corrections(self) -> None:
        """The solver leaves each body a hidden speed out of its overlaps, for the next step."""
        deque(map(lib.cpBodyUpdatePosition, self._pointers, repeat(0.0)), 0)

    def write(self, motions: "array[float]") -> None:
        assert len(motions) == self._width * len(self._pointers)
        with ffi.from_buffer("cpFloat[]", motions) as values:
            self._source.arr, self._source.num = values, 0
            lib.cpHashSetEach(ffi.cast("cpHashSet *", self._set), _SET_BODY, self._job)


# By the shapes that touch: the arbiter's state, whether it is solved, and its contacts' bytes.
SavedContacts = dict[tuple[Any, Any], tuple[int, int, bytes]]

_PARTED = lib.CP_ARBITER_STATE_CACHED
_CONTACT_BYTES = ffi.sizeof("struct cpContact")


def save_contacts(space: pymunk.Space) -> SavedContacts:
    return {
        (each.a, each.b): (
            state,
            each.processCollision,
            ffi.buffer(each.contacts, points * _CONTACT_BYTES)[:]
            if (points := each.count)
            else b"",
        )
        for each in space._get_arbiters()
        if (state := each.state) != _PARTED
    }


Slept = Callable[[pymunk.Body], bool]


def _was_asleep(raw: Any, had_slept: Slept) -> bool:
    """The contacts of sleepers are never saved. Any other that was not has yet to begin."""
    ends = (lib.cpBodyGetUserData(body) for body in (raw.body_a, raw.body_b))
    return any(had_slept(ffi.from_handle(end)) for end in ends)


def _was_processed(raw: Any, saved: SavedContacts, had_slept: Slept) -> bool:
    found = saved.get((raw.a, raw.b)) or saved.get((raw.b, raw.a))
    return bool(found[1]) if found else _was_asleep(raw, had_slept)


def was_processed(arbiter: pymunk.Arbiter, saved: SavedContacts, had_slept: Slept) -> bool:
    return _was_processed(arbiter._arbiter, saved, had_slept)


def filter_contacts(space: pymunk.Space, saved: SavedContacts, had_slept: Slept) -> None:
    """What a `begin` callback decides lasts as long as the contact. Put it back as it was."""
    for each in space._get_arbiters() if space._handlers else ():
        each.processCollision = _was_processed(each, saved, had_slept)


def load_contacts(space: pymunk.Space, saved: SavedContacts, had_slept: Slept) -> None:
    """Give the present contacts the saved impulses, and have those that have parted forget."""
    for each in space._get_arbiters():
        if each.state == _PARTED:
            each.count, each.processCollision = 0, True
            continue
        same = saved.get((each.a, each.b))
        if not (found := same or saved.get((each.b, each.a))):
            each.state = lib.CP_ARBITER_STATE_NORMAL if _was_asleep(each, had_slept) else _PARTED
            each.processCollision = True
            continue
        each.state, _, contacts = found
        points = each.count
        if same and len(contacts) == points * _CONTACT_BYTES:
            ffi.memmove(each.contacts, contacts, len(contacts))
            continue
        by_corners = {old.hash: old for old in ffi.from_buffer("struct cpContact[]", contacts)}
        for contact in map(each.contacts.__getitem__, range(points)):
            old = by_corners.get(contact.hash)
            contact.jnAcc, contact.jtAcc = (old.jnAcc, old.jtAcc) if old else (0, 0)


# How many numbers each kind of joint has of its own, and which of them are the impulse that it
# starts the next step from. A spring keeps none.
_JOINT_NUMBERS: dict[type, tuple[int, list[int]]] = {
    pymunk.PinJoint: (14, [12]),
    pymunk.SlideJoint: (15, [13]),
    pymunk.PivotJoint: (16, [12, 13]),
    pymunk.GrooveJoint: (23, [19, 20]),
    pymunk.RotaryLimitJoint: (5, [4]),
    pymunk.RatchetJoint: (6, [5]),
    pymunk.GearJoint: (6, [5]),
    pymunk.SimpleMotor: (3, [2]),
    pymunk.DampedSpring: (7, []),
    pymunk.DampedRotarySpring: (3, []),
}


@cache
def _joint_layout() -> tuple[int, int]:
    """Where a joint's three limits begin, and its own numbers. It depends on a pointer's size."""
    probe = pymunk.SimpleMotor(pymunk.Body(1, 1), pymunk.Body(1, 1), 12.25)
    probe.max_force = 34.5
    numbers = ffi.cast("double *", probe._constraint)
    limits, own = (next(at for at in count() if numbers[at] == mark) for mark in (34.5, 12.25))
    return limits, own


class JointMemory:
    """All of a joint that a step or a game changes, as bytes: eight for each number."""

    def __init__(self, joint: pymunk.Constraint) -> None:
        self._joint = joint  # It keeps the memory below from being freed.
        layouts = (each for kind, each in _JOINT_NUMBERS.items() if isinstance(joint, kind))
        size, self._impulse = next(layouts, (0, []))
        numbers, (limits, own) = ffi.cast("double *", joint._constraint), _joint_layout()
        self._limits, self._own = (
            ffi.buffer(numbers + limits, 24),
            ffi.buffer(numbers + own, 8 * size),
        )

    def read(self) -> bytes:
        state: bytes = self._limits[:] + self._own[:]
        return state

    def write(self, state: bytes) -> None:
        self._limits[:], self._own[:] = state[:24], state[24:]

    def forget_impulse(self) -> None:
        for at in self._impulse:
            self._own[8 * at : 8 * at + 8] = bytes(8)
