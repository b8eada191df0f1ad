"""The room's methods that claim a body or teleport it."""

from typing import Any

from jostle._authoring import checks
from jostle._authoring.context import ENGINE, Context, Role
from jostle._protocol import actions as a
from jostle._protocol import messages as m
from jostle._protocol.records import MOTION, TELEPORTED, Motion, is_sane
from jostle._sync.authority.ownership import Ownership
from jostle._sync.changes.births import Births
from jostle._sync.platforms.riders import Riders
from jostle._sync.replication.sender import Sender
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.scene import Scene
from jostle.errors import UsageError

from .acting import Acting, Named


class BodyCommands:
    def __init__(
        self,
        scene: Scene,
        riders: Riders,
        ownership: Ownership,
        sender: Sender,
        births: Births,
        acting: Acting,
    ) -> None:
        self._scene = scene
        self._riders = riders
        self._ownership = ownership
        self._sender = sender
        self._births = births
        self._acting = acting

    def claim(self, body: Named, kind: m.ClaimKind) -> None:
        if not self._acting.context():
            return
        entity = self._acting.find(body)
        if self._acting.in_rule:
            raise UsageError("A rule needs no claim: it may teleport, despawn or change any body.")
        self._acting.run(ENGINE, self._ownership.claim, entity, kind)

    def teleport(self, body: Named, position: Any, angle: float | None, velocity: Any) -> None:
        acting = self._acting
        steers = acting.steers(body)
        if not (context := acting.caller if steers else acting.context(may_wait=True)):
            return
        number = acting.number(body)
        entity = self._scene.registry.by_number.get(number)
        now = entity.motion() if entity else (0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
        turn = now[0] if angle is None else checks.number(angle, "The angle")
        speeds = now[3:] if velocity is None else (*checks.point(velocity, "The velocity"), 0.0)
        new: Motion = (turn, *checks.point(position, "The position"), *speeds)
        if not is_sane(new):
            raise UsageError(f"Cannot teleport {body!r}: {new[1:3]}, {new[3:5]} is not finite.")
        rigid = velocity is not None
        if not entity:
            acting.send(context, a.Place(number, MOTION.pack(*new), rigid=True))
            return
        if not steers:
            acting.require_owner(entity, "teleport")
        if entity.mine and not (context.by_referee or context.simulated):
            acting.run(ENGINE, self._jump, entity, new, rigid)
        else:
            acting.run(context, self._move, context, entity, new, rigid)

    def _jump(self, entity: Entity, new: Motion, rigid: bool) -> None:
        if entity not in self._births.unborn:
            self._sender.send_last(entity)
        self._riders.board(entity, None)
        self._scene.carry(entity, new, rigid=rigid)
        for member in entity.members:
            self._scene.dirty.mark(member, TELEPORTED)

    def _move(self, context: Context, entity: Entity, new: Motion, rigid: bool) -> None:
        noted = not context.simulated or context.role is Role.CONTROL
        for member in entity.members if noted else ():
            move = self._acting.recorder.note_move(member)
            move.teleports, move.rigid = True, rigid and len(entity.members) > 1
        self._scene.carry(entity, new, rigid=rigid)
