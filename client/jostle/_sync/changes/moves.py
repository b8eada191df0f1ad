"""What the game does to the motion of shared bodies.

On a body that this tab owns, snapshots carry it. On any other it is taken back, and made again as
a push, which whoever simulates the body applies once. A player also claims the body, where its
policy allows, so as to see the outcome at once.
"""

from collections.abc import Collection
from math import inf

import pymunk

from jostle._authoring import lines
from jostle._authoring.context import Context, Role
from jostle._physics import motion
from jostle._protocol import actions as a
from jostle._protocol.arbitration import is_guarded
from jostle._protocol.records import MOTION, STEP, TELEPORTED, Motion, is_sane
from jostle._protocol.structure import MOTION_BITS, POSE_BITS, VELOCITY_BITS, Impulse
from jostle._sync.authority.ownership import Ownership
from jostle._sync.net.session import Session
from jostle._sync.platforms.riders import Riders
from jostle._sync.remote.copies import Copies
from jostle._sync.replication.pushes import Pushes, strike
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.scene import Scene
from jostle._sync.scene.states import Authority, Mode
from jostle.errors import UsageError

from .deeds import Deed, Move
from .force_fields import ForceFields
from .loans import Loans, Sum, add

# A push this soon after the last is part of a steady force. Raising it sums more, and sends later.
_STEADY_TICKS = 2


class Moves:
    def __init__(
        self,
        scene: Scene,
        session: Session,
        riders: Riders,
        copies: Copies,
        ownership: Ownership,
        pushes: Pushes,
        fields: ForceFields | None = None,
    ) -> None:
        self._scene = scene
        self._session = session
        self._clock = session.clock
        self._riders = riders
        self._copies = copies
        self._ownership = ownership
        self._pushes = pushes
        self._fields = fields
        self._pushed_at: dict[Entity, int] = {}
        self._sums: dict[tuple[Entity, bool], Sum] = {}
        """Steady pushes until the next snapshot, by body and by whether `step` made them."""
        self._loans = Loans(scene, self._clock)
        self._claimed: set[Entity] = set()
        scene.removed.connect(self._forget)

    def minds(self, context: Context, entity: Entity, posed: bool) -> bool:
        """It is asked before every change to a motion, and so also learns what is being steered."""
        plain = context.role is Role.LOOP or (context.role is Role.CONTROL and context.counts)
        if context.replayed and entity.mode is Mode.REPLAYED:
            return False
        if plain and self._fields and entity.mine and not entity.whole.player:
            self._fields.steered(entity)
        sure = entity.authority is Authority.OWNED and not self._may_lose(entity)
        return posed or not (plain and sure)

    def _may_lose(self, entity: Entity) -> bool:
        """A tab that is cut off may hear that the body has gone on without it."""
        return self._session.in_doubt and not entity.whole.player

    def check(self, deed: Deed, move: Move) -> bool:
        """Whether there is anything to do."""
        entity, body = move.entity, move.entity.body
        if not self._scene.registry.has(entity) or entity.attachment or entity.is_platform:
            return False
        now, load = motion.read(body), (*body.force, body.torque)
        if now == move.old and load == move.load and not move.teleports:
            return False
        if not (is_sane(now) and is_sane(load)) and (deed.context.by_referee or not entity.mine):
            self.take_back(move)
            if deed.context.standing:
                text = (
                    f"{entity.name!r} was given a position, velocity or force that is not finite."
                )
                deed.error = lines.at(move.line, UsageError(text))
            return False
        return True

    def take_back(self, move: Move) -> None:
        body = move.entity.body
        motion.write(body, move.old)
        body.force, body.torque = move.load[:2], move.load[2]
        if move.entity.is_static:
            self._scene.space.reindex(body)

    def carry_out(self, context: Context, move: Move) -> list[a.Effect]:
        entity, standing = move.entity, context.standing
        now = motion.read(entity.body)
        posed = now[:3] != move.old[:3] or move.teleports
        if entity.mine and context.meeting and standing is not None and context.meeting.contested:
            if not self._pushes.is_first(context.meeting.cause, entity):
                self.take_back(move)
                return []
        elif entity.mine and context.replayed and not context.meeting:
            self.take_back(move)  # Their own tab sends it.
            return []
        if context.by_referee and posed and self._is_placing(context, move, now):
            return self._place(move) if context.role is Role.STEP else self._ask_to_place(move)
        sure = entity.mine and not (entity in self._claimed and entity.claim)
        if sure and context.role is Role.CONTROL and self._may_lose(entity):
            sure = not self._is_sudden(entity)
            if sure:
                self._pushed_at[entity] = self._clock.tick
        if standing and (context.role is Role.RULE or not sure):
            return self._push(context, move, now, posed)
        if posed:
            self._keep_pose(context, move)
        return []

    def _keep_pose(self, context: Context, move: Move) -> None:
        entity = move.entity
        if entity.terms.policy == "shared" and context.standing is not False:
            self._ownership.claim(entity, "move")
        if entity.mine:
            self._scene.moved_by_hand(entity, move.old)
        elif not entity.is_dynamic:
            self._copies.follow(entity)

    def _is_placing(self, context: Context, move: Move, now: Motion) -> bool:
        """A body that `step` moves a little at a time is not started afresh each time."""
        alone = len(move.entity.members) == 1
        jumps = context.role is Role.RULE or self._scene.dirty.has_jumped(move.old, now)
        return move.teleports or (alone and jumps)

    def _ask_to_place(self, move: Move) -> list[a.Effect]:
        """Snapshots cannot be taken back, so a rule moves nothing until the relay has taken it."""
        entity = move.entity
        place = a.Place(entity.number, MOTION.pack(*entity.motion()), move.rigid)
        self.take_back(move)
        return [place] if entity.whole is entity else []

    def _place(self, move: Move) -> list[a.Effect]:
        entity = move.entity
        self._loans.write_off(entity)
        self._riders.board(entity, None)
        self._scene.jump(entity, entity.motion())
        if entity.mine:
            self._scene.dirty.mark(entity, TELEPORTED)
        else:
            self.overrule(entity)
        if entity.whole is not entity:
            return []
        return [a.Place(entity.number, MOTION.pack(*entity.motion()), move.rigid, entity.mine)]

    def overrule(self, entity: Entity) -> None:
        self._copies.overrule(entity, self._clock.tick)

    def _is_sudden(self, entity: Entity) -> bool:
        return self._clock.tick - self._pushed_at.get(entity, -inf) > _STEADY_TICKS

    def _push(self, context: Context, move: Move, now: Motion, posed: bool) -> list[a.Effect]:
        entity, tick = move.entity, self._clock.tick
        sudden, self._pushed_at[entity] = self._is_sudden(entity), tick
        total = self.sum_of(context, move, now, posed, sudden)
        self.take_back(move)
        if context.role is Role.RULE:
            return [a.Push(push_of(entity, 0, 0, total))]
        if not entity.mine and (context.role is Role.CONTROL or (posed and not context.meeting)):
            self.claim(entity, posed)
        elif self._fields and context.role is Role.STEP and not entity.mine:
            seen = complex(*move.old[3:5])
            push = complex(*now[3:5]) - seen if total[1] else complex(*total[0][3:5])
            self._fields.pushed(entity, seen, push, sudden=sudden)
            if sudden and entity in self._fields.wanted:
                # The claim may carry on from a later state, which a difference would not suit.
                bits = move.assigned & VELOCITY_BITS
                total = add(total, ([it * (bits >> n & 1) for n, it in enumerate(now)], bits))
        if not (sudden or entity.mine or context.meeting):
            key = (entity, context.by_referee)
            self._sums[key] = add(self._sums[key], total) if key in self._sums else total
            if entity.mode is Mode.FREE:  # It is lent nothing, and the game must see its own push.
                strike(entity, push_of(entity, 0, 0, total))
            return []
        cause = context.meeting.cause if context.meeting and not context.chosen else 0
        guarded = posed and not entity.mine and is_guarded(entity.terms, entity.whole.held)
        # No player waits to see what `step` does, and a copy that is set free strays.
        shown = sudden and not guarded and (posed or context.role is not Role.STEP)
        return [self._send(entity, total, cause, shown=shown)]

    def claim(self, entity: Entity, posed: bool = False) -> None:
        if entity.mine or self._session.unfit or entity.terms.policy not in ("touch", "shared"):
            return
        self._loans.call_in(entity)  # Its new owner applies those pushes for good.
        if posed and entity.terms.policy == "shared":
            self._ownership.claim(entity, "move")
        elif self._clock.time >= entity.whole.calm_until:
            self._ownership.claim(entity, "touch", impact=True)
        if entity.mine:
            self._claimed.add(entity)

    def sum_of(self, context: Context, move: Move, now: Motion, posed: bool, sudden: bool) -> Sum:
        """A copy is a little in the past. So a velocity that may be made from its own is sent as
        a difference, which does not undo what has happened since."""
        entity, body = move.entity, move.entity.body
        assigned = MOTION_BITS if move.teleports else move.assigned
        if posed and entity.is_static:
            assigned |= POSE_BITS
        if not posed:
            assigned &= VELOCITY_BITS
            if any(now[3:5]) and (context.role is Role.STEP or not sudden):
                assigned = 0
            for bit in (8, 16, 32):
                if now[bit.bit_length() - 1] == move.old[bit.bit_length() - 1] != 0:
                    assigned &= ~bit
        rows = enumerate(zip(move.old, now, strict=True))
        values = [new if assigned >> n & 1 else new - old for n, (old, new) in rows]
        if body.body_type == pymunk.Body.DYNAMIC and body.mass > 0 and body.moment > 0:
            (fx, fy), (was_x, was_y, was_torque) = body.force, move.load
            values[3] += (fx - was_x) * STEP / body.mass
            values[4] += (fy - was_y) * STEP / body.mass
            values[5] += (body.torque - was_torque) * STEP / body.moment
        return values, assigned

    def _send(self, entity: Entity, total: Sum, cause: int = 0, *, shown: bool) -> a.Push:
        impulse = push_of(entity, self._session.me, self._pushes.next_serial(), total, cause)
        self._pushes.give(entity, impulse, sudden=shown)
        if not entity.mine:
            self._expect(entity, impulse)
        return a.Push(impulse)

    def _expect(self, copy: Entity, impulse: Impulse) -> None:
        self._loans.expect(copy, impulse)

    def due(self, *, by_step: bool) -> list[a.Effect]:
        """The steady pushes, summed since the last time."""
        keys = [key for key in self._sums if key[1] == by_step]
        return [self._send(key[0], self._sums.pop(key), shown=False) for key in keys]

    def before_control(self, news: Collection[Entity] = ()) -> None:
        unsent: dict[Entity, list[Sum]] = {}
        for (entity, _), total in self._sums.items():
            unsent.setdefault(entity, []).append(total)
        self._loans.lend(unsent, news)

    def after_control(self) -> None:
        self._loans.call_all_in()
        while self._fields and self._fields.wanted:
            self.claim(self._fields.wanted.popitem()[0])

    def drive(self, entity: Entity) -> None:
        """This tab's player works it by a joint or a tread."""
        self.claim(entity)
        if self._fields and entity.mine and not entity.whole.player:
            self._fields.steered(entity, for_good=True)

    def _forget(self, entity: Entity) -> None:
        self._pushed_at.pop(entity, None)
        self._claimed.discard(entity)
        for by_step in (False, True):
            self._sums.pop((entity, by_step), None)


def push_of(entity: Entity, player: int, serial: int, total: Sum, cause: int = 0) -> Impulse:
    packed = MOTION.pack(*total[0])
    return Impulse(entity.number, player, serial, (0, 0), None, False, packed, total[1], cause)
