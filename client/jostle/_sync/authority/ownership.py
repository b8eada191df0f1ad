"""Claims, and what a tab does when the relay moves a token."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import inf

from jostle._authoring.runner import Runner
from jostle._physics import motion
from jostle._physics.membership import belongs
from jostle._physics.solver_boost import SolverBoost
from jostle._physics.space import contacts_of, jointed_to
from jostle._physics.windup import unwind
from jostle._protocol import messages as m
from jostle._protocol.actions import Answer, Spawn
from jostle._protocol.arbitration import BY_CONTACT, Bid, Standing, objection
from jostle._protocol.records import HANDLED, PUSHED
from jostle._sync.net.roster import Roster
from jostle._sync.net.session import Session
from jostle._sync.platforms.riders import Riders
from jostle._sync.remote.copies import Copies
from jostle._sync.remote.snapshot_buffer import newest
from jostle._sync.scene.contacts import Contacts
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.modes import Token
from jostle._sync.scene.scene import Scene
from jostle._sync.scene.states import Mode

from .islands import island
from .suspension import Suspension

# The pause after a touch that would be refused. Raising it saves work, and takes the body later.
_RETRY_SECONDS = 0.05
# A joint that would give its load this speed in one step is jammed. Raising it keeps more of a jam
# through a hand-over; lowering it lets a heavy load sag there.
_JAMMED_VIEWS_PER_SECOND = 0.25
_CLAIMED = ("touch", "approach", "claim", "grab", "move")


@dataclass(slots=True)
class PendingClaim:
    kind: m.ClaimKind
    group: list[Entity]
    anchors: tuple[int, ...]
    impact: bool
    sent: bool = False


class Ownership:
    def __init__(
        self,
        scene: Scene,
        session: Session,
        roster: Roster,
        runner: Runner,
        contacts: Contacts,
        riders: Riders,
        copies: Copies,
        suspension: Suspension,
        solver_boost: SolverBoost,
    ) -> None:
        self._scene = scene
        self._clock = session.clock
        self._session = session
        self._roster = roster
        self._runner = runner
        self._contacts = contacts
        self._riders = riders
        self._copies = copies
        self._suspension = suspension
        self._solver_boost = solver_boost
        self.holding: dict[Entity, None] = {}
        self._claims: dict[int, PendingClaim] = {}
        self._releasing: list[Entity] = []
        scene.removed.connect(self._forget)

    def claim(
        self,
        entity: Entity,
        kind: m.ClaimKind,
        anchor: Entity | None = None,
        *,
        impact: bool = False,
    ) -> None:
        """Ask for a body and all that must change owner with it, and simulate them at once."""
        touched, entity = entity, entity.whole
        asked = entity in self.holding if kind == "grab" else entity.mine or entity.claim
        if asked and kind != "move":
            return
        linked = [] if kind == "move" else island(self._scene.registry, touched, kind)
        severed = self._scene.severed.bodies()
        if kind in BY_CONTACT and touched in severed:
            return  # This tab could only hold it still.
        wholes = dict.fromkeys([entity, *[each.whole for each in linked if each not in severed]])
        group = [member for whole in wholes for member in whole.members]
        if refusal := self.objection(group, kind, anchor, impact):
            if kind in BY_CONTACT:
                entity.calm_until = max(entity.calm_until, self._clock.time + _RETRY_SECONDS)
            else:
                self._runner.notify("refusal", entity.name, refusal)
            return
        id = self._session.next_id()
        anchors = (anchor.whole.number,) if anchor else ()
        self._claims[id] = PendingClaim(kind, group, anchors, impact)
        needs_consent = any(e.terms.policy == "request" and not e.mine for e in group)
        # A touch or a grab acts on the body as it is drawn, and must carry on from there.
        as_drawn = (kind != "claim" or self._scene.space.busy) and not any(map(_is_jolted, group))
        for member in group:
            member.claim = id
            if needs_consent:
                self._scene.modes.pass_token(member, Token.REQUEST)
            elif not member.mine:
                self._adopt(member, Token.CLAIM, as_drawn=as_drawn)
        if kind == "claim" and self._runner.hooks.step:
            entity.sent.steered_until = inf
        if kind == "grab":
            self.holding[entity] = None
            self._suspension.set(entity, False)

    def objection(
        self, group: list[Entity], kind: m.ClaimKind, anchor: Entity | None, impact: bool
    ) -> str:
        """What the relay would say, as far as this tab can tell."""
        if not self._session.online:
            return "offline"
        if self._roster.me.seat is None:
            return "spectator"
        copies = [entity for entity in group if not entity.mine]
        handled = {entity for entity in copies if entity.track.flags & HANDLED}
        shoving = bool(handled and anchor and not anchor.whole.player and self._is_pushed(anchor))
        bid = Bid(self._session.me, kind, impact, shoving)
        for entity in copies:
            attached = entity.whole.mode is Mode.ATTACHED
            standing = Standing(
                entity.terms, entity.owner, attached, entity.held, entity in handled, entity.taken
            )
            if refusal := objection(standing, bid, self._clock.time):
                return refusal
        return ""

    def _is_pushed(self, entity: Entity) -> bool:
        """Whether this tab's player is behind a body, directly or through others."""
        group = [entity]
        for member in group:
            if member in self._contacts.handled or member in self.holding:
                return True
            for body, _ in contacts_of(member.body):
                other = self._scene.registry.of(body)
                if other and other.mine and not other.whole.player and other not in group:
                    group.append(other)
        return False

    def is_sure(self, entity: Entity) -> bool:
        """Whether it is this tab's, and no other tab can be acting as its owner unheard of."""
        if not (entity.mine and self._session.in_doubt) or entity.player == self._session.me:
            return entity.mine
        unheard = self._session.unheard_effects()
        if any(isinstance(each, Spawn) and each.record.body == entity.number for each in unheard):
            return True
        others = [*self._roster.players.values(), *self._roster.spectators.values()]
        return all(player.away or player.id == self._session.me for player in others)

    def release(self, entity: Entity) -> None:
        if entity.whole in self.holding:
            del self.holding[entity.whole]
            self._releasing.append(entity.whole)

    def unsent_claims(self) -> Iterator[tuple[int, PendingClaim]]:
        for id, claim in self._claims.items():
            if not claim.sent:
                claim.sent = True
                yield id, claim

    def unsent_releases(self) -> list[Entity]:
        releasing, self._releasing = self._releasing, []
        return [entity for entity in releasing if entity not in self.holding]

    def _adopt(self, entity: Entity, token: Token, *, as_drawn: bool) -> None:
        track = entity.track
        self._copies.single_out(entity)
        last = track.samples[-1] if track.samples else track.last
        present = entity.terms.predicted and not track.samples and not track.rest
        if not (as_drawn or present or entity.attachment) and (start := newest(entity)):
            told = last and last.tick and (track.samples or track.is_rewound or not track.frozen)
            self._scene.move(entity, start)
            counted = token is Token.GRANT and told and self._scene.space.callbacks.is_used
            if counted and self._scene.handovers.note(entity):
                # pymunk moves a body before it looks for contacts, and ends only those found.
                self._scene.move(entity, motion.shifted(start, -1))
        track.ease(None)
        self._copies.forget(entity)
        self._scene.modes.pass_token(entity, token)
        self._riders.board(entity, last.platform if last else None)
        self._scene.dirty.restart(entity)
        if last and last.tick:
            self._ready_solver(entity)
        self._scene.adopted.emit(entity)

    def _ready_solver(self, entity: Entity) -> None:
        """The impulses that pymunk starts the next step from are those of a steered copy."""
        scene = self._scene
        if jointed_to(entity.body):
            if entity.is_dynamic and not scene.space.busy:
                unwind(entity.body, scene.span * _JAMMED_VIEWS_PER_SECOND)
        # More iterations would make joints stiffer than on one machine, and change what breaks.
        elif not any(map(belongs, scene.catalog.breakable)):
            self._solver_boost.adopted()

    def _surrender(self, entity: Entity) -> None:
        was_mine = entity.mine
        self.holding.pop(entity, None)
        self._scene.modes.pass_token(entity, Token.YIELD)
        if not was_mine:
            return
        self._riders.board(entity, None)
        entity.forget_sent()
        self._copies.take_back(entity)

    def moved(self, owners: m.Owners) -> None:
        changes = []
        for number, epoch in owners.tokens:
            if entity := self._scene.registry.by_number.get(number):
                changes.append((entity, entity.owner))
                self.assign(entity, owners.owner, epoch, owners.held == number, owners.reason)
        for entity, previous in changes:
            self.report(entity, previous, owners.reason)

    def assign(self, entity: Entity, owner: int, epoch: int, held: bool, reason: str) -> None:
        for member in entity.members:
            self._assign(member, owner, epoch, held, reason)

    def _assign(self, entity: Entity, owner: int, epoch: int, held: bool, reason: str) -> None:
        if owner != entity.owner:
            self._scene.smoothing.changed()
            entity.track.disown()
            if reason in _CLAIMED:
                # The news took half a round trip, and so will the next claim.
                granted = self._clock.time - self._clock.round_trip + _RETRY_SECONDS / 2
                entity.taken = (entity.taken[1], granted)
        entity.owner, entity.epoch, entity.held = owner, epoch, held
        if owner == self._session.me:
            if not entity.mine:
                self._adopt(entity, Token.GRANT, as_drawn=False)
            elif reason not in _CLAIMED and reason != "released":
                self._scene.dirty.restart(entity)
            self._scene.modes.pass_token(entity, Token.GRANT)
            self._copies.clear(entity)
        elif entity.claim:
            self._scene.modes.pass_token(entity, Token.CONTEST)
        else:
            self._surrender(entity)

    def reconcile_hold(self, entity: Entity) -> None:
        """After a gap in the conversation, make the relay's idea of a hold match this tab's."""
        if entity.owner == self._session.me and entity.held != (entity in self.holding):
            if entity.held:
                self._releasing.append(entity)
            else:
                del self.holding[entity]
                self.claim(entity, "grab")

    def report(self, entity: Entity, previous: int, reason: str) -> None:
        me = self._session.me
        if (entity.owner == me) != (previous == me):
            self._runner.notify("gain" if entity.owner == me else "loss", entity.name, reason)

    def judged(self, verdict: m.Verdict) -> None:
        if not (claim := self._claims.pop(verdict.claim, None)):
            return
        seed = claim.group[0]
        for entity in claim.group:
            if entity.claim == verdict.claim:
                entity.claim = 0
                if (
                    entity.owner != self._session.me
                    and entity.number in self._scene.registry.by_number
                ):
                    wait = self._clock.time + self._clock.round_trip
                    entity.calm_until = max(entity.calm_until, wait)
                    self._surrender(entity)
        if verdict.refusal:
            if claim.kind == "grab":
                self.holding.pop(seed, None)
            self._runner.notify("refusal", seed.name, verdict.refusal)
        elif claim.kind == "grab" and seed not in self.holding:
            self._releasing.append(seed)  # It was let go while its owner was being asked.

    def answer(self, asked: m.Asked) -> Answer | None:
        if not (entity := self._scene.registry.by_number.get(asked.body)):
            return None
        decide = self._runner.hooks.request
        granted = not decide or self._runner.attempt(
            "@game.on_request", decide, entity.name, asked.player
        )
        return None if granted is None else Answer(asked.request, bool(granted))

    def drop_claims(self) -> None:
        """A Welcome takes the place of every verdict that was still to come."""
        for claim in self._claims.values():
            for entity in claim.group:
                entity.claim, entity.calm_until = 0, -inf
        self._claims.clear()

    def take_new(self, entity: Entity) -> None:
        """This tab has added it, or brought it back."""
        for member in entity.members:
            member.owner, member.epoch = self._session.me, member.epoch + 1
            self._scene.modes.pass_token(member, Token.GRANT)

    def void(self, entity: Entity) -> None:
        """The relay's account of it is about to replace whatever this tab has claimed."""
        entity.claim = 0
        self._scene.modes.pass_token(entity, Token.YIELD)

    def lose_sight(self, entity: Entity) -> None:
        previous, entity.owner = entity.owner, 0
        self.report(entity, previous, "hidden")

    def _forget(self, entity: Entity) -> None:
        self.holding.pop(entity, None)
        entity.owner = entity.claim = 0


def _is_jolted(entity: Entity) -> bool:
    """Whether it is drawn with some of a push, which only the newest snapshot accounts for."""
    foreseen = bool(entity.pushes) and entity.mode in (Mode.FREE, Mode.REPLAYED)
    return foreseen or any(sample.flags & PUSHED for sample in entity.track.samples)
