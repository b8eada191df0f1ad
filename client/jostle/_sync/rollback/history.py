"""Savepoints of the space, and going back to one."""

from dataclasses import dataclass
from functools import partial
from math import inf

import pymunk

from jostle._physics import internals
from jostle._physics.space import Space
from jostle._protocol.records import STEP

from .bodies import Bodies, State, held_still
from .ticks import HISTORY


@dataclass(slots=True, eq=False)
class Savepoint:
    """The space once a tick is done."""

    tick: int
    bodies: State
    contacts: internals.SavedContacts
    joints: "SavedJoints"


# Each joint with its memory, and the bytes that were in each.
SavedJoints = tuple[dict[pymunk.Constraint, internals.JointMemory], list[bytes]]


class History:
    def __init__(self, space: Space, substeps: int) -> None:
        self._space = space
        self._dt = STEP / substeps
        self.bodies = Bodies(space)
        self.savepoints: list[Savepoint] = []
        self.present = 0
        """The last tick that has been run."""
        self.wrong_from: float = inf
        """The first tick that must be run again."""
        self.is_torn = False
        """Until then a joint may be wide open, so the rewind must not be put off."""
        self._joints: dict[pymunk.Constraint, internals.JointMemory] = {}
        self._revision = -1

    def doubt(self, tick: int) -> None:
        if self.savepoints:
            self.wrong_from = min(self.wrong_from, tick)

    def at(self, tick: float) -> Savepoint:
        """The last savepoint up to a tick, or else the oldest."""
        return next(
            (each for each in reversed(self.savepoints) if each.tick <= tick), self.savepoints[0]
        )

    def save_joints(self) -> SavedJoints:
        if self._revision != self._space.revision:
            self._revision, known = self._space.revision, self._joints
            if list(known) != list(self._space.constraints):
                self._joints = {
                    joint: known.get(joint) or internals.JointMemory(joint)
                    for joint in self._space.constraints
                }
        return self._joints, [memory.read() for memory in self._joints.values()]

    def save(self, tick: int) -> Savepoint:
        savepoint = Savepoint(
            tick,
            self.bodies.read(),
            internals.save_contacts(self._space),
            self.save_joints(),
        )
        self.savepoints.append(savepoint)
        return savepoint

    def trim(self) -> None:
        while len(self.savepoints) > 1 and self.savepoints[1].tick <= self.present - HISTORY:
            del self.savepoints[0]

    def restore(self, savepoint: Savepoint) -> None:
        """The space must hold what it held then.

        pymunk has no way to set its contacts. But one step with everything held still at the
        savepoint's poses finds the same ones, and leaves the same correction of overlaps pending.
        What they had learnt is then written over them.
        """
        del self.savepoints[self.savepoints.index(savepoint) + 1 :]
        writer, values = self.bodies.to_restore(savepoint.bodies)
        writer.drop_pending_corrections()
        writer.write(held_still(values))
        contacts, had_slept = savepoint.contacts, savepoint.bodies.is_asleep
        internals.filter_contacts(self._space, contacts, had_slept)
        callbacks = self._space.callbacks
        callbacks.filter = partial(internals.was_processed, saved=contacts, had_slept=had_slept)
        try:
            self._space.step(self._dt)
        finally:
            callbacks.filter = None
        internals.load_contacts(self._space, contacts, had_slept)
        writer.write(values)
        for memory, saved in zip(savepoint.joints[0].values(), savepoint.joints[1], strict=True):
            memory.write(saved)
