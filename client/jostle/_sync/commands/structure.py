"""The room's methods for joints and pushes, and for what is to stay in this tab."""

from math import inf
from typing import Any

import pymunk

from jostle._authoring import checks, lines
from jostle._authoring.context import ENGINE
from jostle._physics.constraints import are_solvable, kind_of
from jostle._physics.internals import Part
from jostle._physics.membership import can_act
from jostle._protocol import actions as a
from jostle._protocol import changes as c
from jostle._protocol.structure import Impulse
from jostle._sync.changes.births import UNSOLVABLE, Births
from jostle._sync.net.session import Session
from jostle._sync.replication.pushes import Pushes, strike
from jostle._sync.scene.building import Builder
from jostle._sync.scene.catalog import joint_name
from jostle._sync.scene.registry import DECOY, number_in
from jostle._sync.scene.scene import Scene
from jostle._sync.scene.things import Reach, Thing
from jostle.errors import UsageError

from .acting import Acting, Named


class StructureCommands:
    def __init__(
        self,
        scene: Scene,
        session: Session,
        builder: Builder,
        pushes: Pushes,
        births: Births,
        acting: Acting,
    ) -> None:
        self._scene = scene
        self._catalog = scene.catalog
        self._session = session
        self._builder = builder
        self._pushes = pushes
        self._births = births
        self._acting = acting

    def keep_local(self, parts: tuple[Any, ...]) -> None:
        for part in parts:
            if not isinstance(part, Part):
                raise UsageError(f"room.local takes bodies, shapes and joints, not {part!r}.")
            thing = self._catalog.thing(part)
            if thing.reach is Reach.ROOM or thing.entity or part is self._scene.space.static_body:
                raise UsageError(
                    f"The room has {thing} already. Call room.local in the function that adds it."
                )
            thing.reach = Reach.DECORATION

    def add_joint(self, constraint: Any, breaks_at: Any) -> str:
        acting = self._acting
        if not kind_of(constraint):
            raise UsageError(
                f"room.add_joint takes a joint, such as a pymunk.PivotJoint, not {constraint!r}."
            )
        joint = self._catalog.thing(constraint)
        if joint.wanted or joint.ref:
            raise UsageError(
                "This joint has been added already. Give it to room.add_joint and not to "
                "space.add, and make a new one each time."
            )
        limit = None if breaks_at in (None, inf) else checks.number(breaks_at, "breaks_at", 0)
        joint.breaks_at = limit
        if acting.caller.builds:
            self._scene.space.add(constraint)
            return self._builder.declare(joint)
        if not (context := acting.context()):
            name = acting.names.instead(acting.caller, "")
            self._catalog.joints.decoys = {name: constraint}
            return name
        acting.require_seat("add joints")
        if any(body.reach in (Reach.DECORATION, Reach.TAB) for body in joint.needs):
            raise UsageError(
                "One end of this joint is a body that only this tab has. Add it with space.add."
            )
        if can_act(constraint.a, constraint.b) and not are_solvable([constraint]):
            raise UsageError(f"This {type(constraint).__name__} {UNSOLVABLE}")
        name = acting.run(context, self._add, joint, lines.caller(2))
        return acting.names.given(acting.caller, "", name)

    def _add(self, joint: Thing, line: lines.Line) -> str:
        self._acting.recorder.place((joint.part,), True, line)
        self._acting.run(ENGINE, self._births.enrol, joint)
        return joint_name(joint.ref or c.THE_SPACE)

    def remove_joint(self, name: str) -> None:
        acting = self._acting
        context = acting.caller if acting.is_undecided else acting.context()
        if not context or name == DECOY:
            return
        acting.require_seat("remove joints")
        if joint := self._catalog.joints.by_name.get(name):
            acting.run(context, acting.recorder.place, (joint.part,), False, None)
        elif acting.in_rule and str(name).startswith("joint#") and (number := number_in(name)):
            acting.send(context, c.Set((c.JOINT, number, 0), c.PRESENCE, None))  # It is hidden.
        else:
            error = KeyError(name)
            error.add_note("Pass a name that is in room.joints. A joint goes with either body.")
            raise error

    def push(self, body: Named, impulse: Any, at: Any) -> None:
        acting = self._acting
        impulse = checks.point(impulse, "The impulse")
        at = None if at is None else checks.point(at, "The point to push at")
        if acting.is_undecided:
            plain: pymunk.Body = acting.find(body).body
            point = at or plain.local_to_world(plain.center_of_gravity)
            plain.apply_impulse_at_world_point(impulse, point)
            return
        if not (context := acting.context()):
            return
        acting.require_seat("push bodies")
        number = acting.number(body)
        known = self._scene.registry.by_number.get(number)
        if known and at:
            # By the time its owner hears, the body may have moved on.
            at = checks.point(known.body.world_to_local(at), "The point to push at")
        player, serial = (
            (0, 0) if acting.in_rule else (self._session.me, self._pushes.next_serial())
        )
        push = Impulse(number, player, serial, impulse, at, local=bool(known and at))
        if known in self._births.unborn and known:
            strike(known, push)
            return
        acting.send(context, a.Push(push))
        if not acting.in_rule:
            self._scene.space.when_free(lambda: acting.run(ENGINE, self._pushes.receive, push))
