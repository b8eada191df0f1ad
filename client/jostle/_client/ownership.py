"""Claims, and what a tab does when the relay moves a token."""

from dataclasses import dataclass
from math import inf
from typing import TYPE_CHECKING

from jostle._physics import motion
from jostle._physics.space import contacts_of, jointed_to
from jostle._protocol import messages as m
from jostle._protocol.actions import Answer, Release, Spawn
from jostle._protocol.records import COOLDOWN_SECONDS, HANDLED

from .entity import Entity, Sent, Track

if TYPE_CHECKING:
    from .world import World

_BY_CONTACT = ("touch", "approach")
_RETRY_SECONDS = 0.05
_CLAIMED = ("touch", "approach", "claim", "grab", "move")


@dataclass(slots=True)
class _Claim:
    kind: m.ClaimKind
    group: list[Entity]
    anchors: tuple[int, ...]
    impact: bool
    sent: bool = False


class Ownership:
    def __init__(self, world: "World") -> None:
        self.world = world
        self.holding: dict[Entity, None] = {}
        self._claims: dict[int, _Claim] = {}
        self._releasing: list[Entity] = []

    def claim(
        self,
        entity: Entity,
        kind: m.ClaimKind,
        anchor: Entity | None = None,
        *,
        impact: bool = False,
    ) -> None:
        """Ask for a body and all that must change owner with it, and simulate them at once."""
        world = self.world
        asked = entity in self.holding if kind == "grab" else entity.mine or entity.claim
        if asked and kind != "move":
            return
        group = [entity] if kind == "move" else self.group(entity, kind)
        if refusal := self._objection(group, kind, anchor, impact):
            if kind in _BY_CONTACT:
                entity.calm_until = max(entity.calm_until, world.clock.time + _RETRY_SECONDS)
            else:
                world.notify("refusal", entity.name, refusal)
            return
        id = world.client.next_serial()
        anchors = (anchor.number,) if anchor else ()
        self._claims[id] = _Claim(kind, group, anchors, impact)
        needs_consent = any(e.terms.policy == "request" and not e.mine for e in group)
        for member in group:
            member.claim = id
            if not member.mine and not needs_consent:
                # A touch or a grab acts on the body as it is drawn, and must carry on from there.
                self._adopt(member, as_drawn=kind != "claim" or world.space.busy)
        if kind == "grab":
            self.holding[entity] = None
            world.suspension.set(entity, False)

    def group(self, seed: Entity, kind: m.ClaimKind) -> list[Entity]:
        """The copies that are jointed to it or pressed against it, however indirectly.

        Scenery, platforms and avatars link nothing, so a level is never one group. Jointed bodies
        that seem to be this tab's count too, as another tab's claim may be on its way.
        """
        registry, group, seen = self.world.registry, [seed], {seed}
        for entity in group:
            body = entity.body
            linked = [(other, True) for other in jointed_to(body)]
            if entity.is_dynamic and not entity.mine:
                linked += [(other, False) for other, _ in contacts_of(body)]
            for other_body, jointed in linked:
                other = registry.of(other_body)
                if not other or other in seen or other.player or other.attachment:
                    continue
                if (entity.mine and not other.mine) or (other.mine and not jointed):
                    continue
                # A hand can pull a body out of a pile that another holds, but not off its joints.
                loose = not jointed and kind == "grab" and _is_kept(other)
                loose |= not jointed and kind == "claim" and other.terms.policy == "fixed"
                if other.is_dynamic and not loose:
                    seen.add(other)
                    group.append(other)
        return group

    def _objection(
        self, group: list[Entity], kind: m.ClaimKind, anchor: Entity | None, impact: bool
    ) -> str:
        """What the relay would say, as far as this tab can tell."""
        world = self.world
        if not world.session.online:
            return "offline"
        if world.roster.me.seat is None:
            return "spectator"
        for entity in group:
            if entity.mine:
                continue
            if entity.terms.policy == "fixed" or entity.attachment:
                return "fixed"
            if entity.held:
                return "held"
            if kind in _BY_CONTACT and (refusal := self._resists(entity, anchor)):
                return refusal
            if kind in _BY_CONTACT and world.clock.time < _ready_at(entity, kind, impact):
                return "cooldown"
        return ""

    def _resists(self, entity: Entity, anchor: Entity | None) -> str:
        world = self.world
        if entity.terms.policy not in ("touch", "shared"):
            return "policy"
        if entity.track.flags & HANDLED:
            shoving = anchor and not anchor.player and world.me < entity.owner
            if not (shoving and anchor and world.handling.is_pushed(anchor)):
                return "handled"
        return ""

    def is_sure(self, entity: Entity) -> bool:
        """Whether it is this tab's, and no other tab can be acting as its owner unheard of."""
        world = self.world
        if not (entity.mine and world.session.in_doubt) or entity.player == world.me:
            return entity.mine
        unheard = (do.action for do in world.session.unacknowledged)
        if any(isinstance(each, Spawn) and each.record.body == entity.number for each in unheard):
            return True
        others = [*world.roster.players.values(), *world.roster.spectators.values()]
        return all(player.away or player.id == world.me for player in others)

    def release(self, entity: Entity) -> None:
        if entity in self.holding:
            del self.holding[entity]
            self._releasing.append(entity)

    def flush(self) -> None:
        """Send this step's claims, with the state that the step has left."""
        world = self.world
        for id, claim in self._claims.items():
            if not claim.sent:
                claim.sent = True
                records = tuple(world.sending.record(entity) for entity in claim.group)
                round, tick = world.session.identity.round, world.clock.tick
                world.session.send(
                    m.Claim(id, round, claim.kind, tick, records, claim.anchors, claim.impact)
                )
                for entity in claim.group[1:]:
                    if entity.owner == world.me:
                        # It stays this tab's if the claim is refused and its record dropped.
                        world.sending.begin(entity)
        releasing, self._releasing = self._releasing, []
        for entity in releasing:
            if entity not in self.holding:
                world.sending.urgent.setdefault(entity, 0)
                world.session.do(Release(entity.number))

    def _adopt(self, entity: Entity, *, as_drawn: bool) -> None:
        world, track = self.world, entity.track
        world.copies.flocks.release(entity)
        if track.newest and not world.space.busy:
            entity.take_traits(track.newest.traits)
        present = entity.terms.predicted and not track.samples and not track.rest
        if not (as_drawn or present or entity.attachment) and (
            start := world.copies.newest(entity)
        ):
            world.move(entity, start)
        last = track.samples[-1] if track.samples else track.last
        track.rest = track.offset = None
        world.copies.forget(entity)
        world.registry.set_mine(entity, True)
        world.riders.board(entity, last.platform if last else None)
        world.sending.begin(entity)
        world.hits.adopted(entity)
        if last and last.tick:
            world.steadying.adopted()

    def _surrender(self, entity: Entity) -> None:
        world = self.world
        world.registry.set_mine(entity, False)
        world.riders.board(entity, None)
        entity.sent = Sent()
        world.copies.follow(entity)
        world.predicting.doubt(entity)

    def moved(self, owners: m.Owners) -> None:
        world = self.world
        changes = []
        for number, epoch in owners.tokens:
            if entity := world.registry.by_number.get(number):
                changes.append((entity, entity.owner))
                self.assign(entity, owners.owner, epoch, owners.held == number, owners.reason)
        for entity, previous in changes:
            self.report(entity, previous, owners.reason)

    def assign(self, entity: Entity, owner: int, epoch: int, held: bool, reason: str) -> None:
        world = self.world
        if owner != entity.owner:
            world.view.changed()
            entity.track.flags = 0
            if reason in _CLAIMED:
                # The news took half a round trip, and so will the next claim.
                granted = world.clock.time - world.clock.round_trip + _RETRY_SECONDS / 2
                entity.taken = (entity.taken[1], granted)
        entity.owner, entity.epoch, entity.held = owner, epoch, held
        if owner == world.me:
            if not entity.mine:
                self._adopt(entity, as_drawn=False)
            elif reason not in _CLAIMED and reason != "released":
                world.sending.begin(entity)
            entity.track = Track()
        elif not entity.claim:
            self.holding.pop(entity, None)
            if entity.mine:
                self._surrender(entity)

    def reconcile_hold(self, entity: Entity) -> None:
        """After a gap in the conversation, make the relay's idea of a hold match this tab's."""
        if entity.owner == self.world.me and entity.held != (entity in self.holding):
            if entity.held:
                self._releasing.append(entity)
            else:
                del self.holding[entity]
                self.claim(entity, "grab")

    def report(self, entity: Entity, previous: int, reason: str) -> None:
        me = self.world.me
        if (entity.owner == me) != (previous == me):
            self.world.notify("gain" if entity.owner == me else "loss", entity.name, reason)

    def judged(self, verdict: m.Verdict) -> None:
        if not (claim := self._claims.pop(verdict.claim, None)):
            return
        world, seed = self.world, claim.group[0]
        for entity in claim.group:
            if entity.claim == verdict.claim:
                entity.claim = 0
                if entity.owner != world.me and entity.number in world.registry.by_number:
                    self.holding.pop(entity, None)
                    wait = world.clock.time + world.clock.round_trip
                    entity.calm_until = max(entity.calm_until, wait)
                    if entity.mine:
                        self._surrender(entity)
        if verdict.refusal:
            if claim.kind == "grab":
                self.holding.pop(seed, None)
            world.notify("refusal", seed.name, verdict.refusal)
        elif claim.kind == "grab" and seed not in self.holding:
            self._releasing.append(seed)  # It was let go while its owner was being asked.

    def asked(self, asked: m.Asked) -> None:
        world = self.world
        if not (entity := world.registry.by_number.get(asked.body)):
            return
        decide = world.hooks.request
        granted = decide(world.room, entity.name, asked.player) if decide else True
        if granted is not None:
            world.flush()
            world.session.do(Answer(asked.request, bool(granted)))

    def drop_claims(self) -> None:
        """A Welcome takes the place of every verdict that was still to come."""
        for claim in self._claims.values():
            for entity in claim.group:
                entity.claim, entity.calm_until = 0, -inf
        self._claims.clear()

    def forget(self, entity: Entity) -> None:
        self.holding.pop(entity, None)

    def notice_moved_props(self) -> None:
        """Claim each "shared" body that the game, and not Jostle or physics, has moved."""
        for entity in list(self.world.props):
            if entity.placed and motion.read(entity.body)[:3] != entity.placed[:3]:
                if entity.traits.type == "static":
                    entity.disturb()
                self.world.view.settle(entity)
                self.world.sending.flag_jump(entity, entity.placed)
                entity.placed = motion.read(entity.body)
                self.claim(entity, "move")


def _ready_at(entity: Entity, kind: m.ClaimKind, impact: bool) -> float:
    """When the relay's cooldown will let this contact take it."""
    if kind == "touch" and entity.terms.predicted:
        return -inf
    twice_a_second = entity.taken[0] + 2 * COOLDOWN_SECONDS
    return twice_a_second if impact else max(twice_a_second, entity.taken[1] + COOLDOWN_SECONDS)


def _is_kept(entity: Entity) -> bool:
    return entity.held or entity.terms.policy in ("fixed", "request")
