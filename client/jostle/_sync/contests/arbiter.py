"""Making every player's push, pull and weight count, whoever holds the token.

After each step this gathers the influences, asks `influences` who leads each, and acts on the
answer: it claims what can be claimed, replays copies, and lists those that must not give way.
"""

from pymunk import Vec2d

from jostle._protocol.records import HANDLED, RESTING, STEP, TELEPORTED
from jostle._sync.authority.auto_claim import AutoClaim
from jostle._sync.net.clock import Clock
from jostle._sync.remote.snapshot_buffer import in_world
from jostle._sync.remote.steering import SteeredCopies
from jostle._sync.scene.contacts import Contacts, Normals, facing, goes_with
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.scene import Scene
from jostle._sync.scene.states import Mode
from jostle._sync.scene.ties import Tie

from . import influences
from .clearance import Clearance
from .correction import Correction
from .drives import Drives
from .ghosts import Ghosts
from .influences import Influence
from .input_replay import InputReplay, Lead
from .outcome import Outcome
from .tension import Tension

# How long a lead outlasts its contact. Raising it rides out longer bounces, and lets the replayed
# avatar drift for longer.
_LINGER_TICKS = 15
# Beyond the delay there and back. Raising it bears for longer with a replay that has gone astray.
_STRAY_TICKS = 15
# How long an avatar that has strayed is only steered. Raising it lets its push count later.
_DOUBT_TICKS = 80
# A replay is astray beyond this, or its own width. Raising it bears with larger errors.
_STRAY_VIEWS = 0.03
# The same two, while its owner has it at rest.
_STILL_VIEWS = 0.01
_STILL_WIDTHS = 0.25


class Arbiter:
    def __init__(
        self,
        scene: Scene,
        clock: Clock,
        contacts: Contacts,
        copies: SteeredCopies,
        auto_claim: AutoClaim,
        replay: InputReplay,
    ) -> None:
        self._scene = scene
        self._clock = clock
        self._contacts = contacts
        self._copies = copies
        self._auto_claim = auto_claim
        self._replay = replay
        self._led = replay.leads
        self.tension = Tension(scene, clock, contacts.ties)
        clearance = Clearance(scene)
        self._correction = Correction(scene, contacts, replay, self.tension, clearance)
        self.ghosts = Ghosts(scene, clock, contacts, clearance)
        self.outcome = Outcome()
        self.drives = Drives(scene, clock, replay, self.outcome)
        self._links: list[Influence] = []
        self._followed: dict[Entity, None] = {}
        self._doubted: dict[Entity, int] = {}
        """Avatars that strayed, with the tick until which they are only steered."""
        scene.removed.connect(self._forget)

    def _forget(self, entity: Entity) -> None:
        for table in (self.outcome.touched, self._followed, self._doubted):
            table.pop(entity, None)
        self._links = [link for link in self._links if entity not in (link.leader, link.follower)]
        self._replay.late_input.forget(entity)

    def before_step(self) -> None:
        """Correct the replayed bodies, and run their players' input."""
        for whole in list(self._led) if self._clock.has_just_woken else ():
            self._replay.end(whole)  # It stands where it was before the freeze.
        self._correction.apply(self._links)
        for whole, shift in self.ghosts.slides().items() if self.ghosts else ():
            self._correction.move(whole, shift)
        self._replay.run_controls()
        self.drives.excuse_avatars(1)

    def followed(self) -> list[Entity]:
        """The copies that something simulated here presses or pulls on, which must not give way."""
        pressed = self._followed | self._scene.severed.bodies()
        return [e for e in pressed if not (e.mine or e.mode in (Mode.REPLAYED, Mode.FREE))]

    def decide(self) -> None:
        """After this step's claims by touch: choose what to claim, to replay and to follow."""
        taut = self.tension.sense()
        self.outcome.slack = self.tension.slack
        if not self.tension.crossing and self._is_idle():
            self._links = []
            return
        self.ghosts.review()
        graph = {avatar: self._believed(avatar) for avatar in self._contacts.contacts}
        for avatar, normals in graph.items():
            for other, normal in list(normals.items()):
                if other in graph:
                    graph[other].setdefault(avatar, -normal)
        self._claim_tied()
        self._links = self._arrange(graph, taut)
        self._take_leads()
        self._review_leads()
        self._note_pressed()
        here = {avatar: graph[avatar] for avatar in graph if avatar.mine or avatar in self._led}
        self._replay.late_input.repay(here, self._scene.space.down)
        self.drives.watch({end for tie in self.tension.crossing for end in (tie.a, tie.b)})

    def _is_idle(self) -> bool:
        if (
            self._led
            or self.outcome.touched
            or self._followed
            or self.ghosts
            or self.ghosts.on_one_spot
        ):
            return False
        if any(self._contacts.contacts.values()):
            return False
        for avatar in self._contacts.contacts:
            for contact in avatar.track.newest.contacts if avatar.track.newest else ():
                if (body := self._scene.registry.by_number.get(contact.body)) and body.mine:
                    return False
        return True

    def _arrange(self, graph: dict[Entity, Normals], ties: list[Tie]) -> list[Influence]:
        ends = {end for tie in ties for end in (tie.a, tie.b)}
        handled = self._contacts.handled | {end for end in ends if end.track.flags & HANDLED}
        driven = set(filter(self.drives.is_driven, ends))
        return influences.arrange(graph, ties, handled, driven, self._scene.space.down)

    def _claim_tied(self) -> None:
        """A joint claims as a touch does. Between two loose bodies, only the leader's tab asks."""
        if ours := [tie for tie in self.tension.crossing if tie.a.mine != tie.b.mine]:
            leading = {link[:2] for link in self._arrange({}, self.tension.crossing)}
            pairs = [(a, b) if a.mine else (b, a) for a, b, _ in ours]
            self._auto_claim.claim_touched([p for p in pairs if p[0].player or p in leading])

    def _take_leads(self) -> None:
        tick, severed = self._clock.tick, self._scene.severed.bodies()
        tied = {end for link in self._links if link.tied for end in link[:2]}
        mutual = {end for link in self._links if link.mutual for end in link[:2]}

        def may_replay(whole: Entity) -> bool:
            doubted = self._doubted.get(whole, tick) > tick or whole in self.ghosts
            trusted = whole in tied or not doubted
            free = whole.is_dynamic and whole.mode is not Mode.ATTACHED and whole not in severed
            return free and trusted

        replayed = influences.replayed(self._links, may_replay)
        for leader, follower, is_mutual, _, _ in self._links:
            if follower.mine and not is_mutual and leader in self._led and leader not in replayed:
                self._led[leader].until = tick - 1
        for whole in replayed:
            if lead := self._replay.begin(whole, buffered=whole in tied or whole in mutual):
                # A leader that was knocked away here must not slide back before it hears of that.
                linger = lead.trail.ticks if whole in mutual else 0
                lead.until = max(lead.until, tick + max(linger, _LINGER_TICKS))

    def _review_leads(self) -> None:
        tick = self._clock.tick
        tied = {end for link in self._links if link.tied for end in link[:2]}
        for whole, lead in list(self._led.items()):
            lead.trail.extend()
            if self._has_strayed(whole, lead):
                self._end(whole, lead)
                if whole in tied:
                    self._start_over(whole)
                else:
                    self._doubted[whole] = tick + _DOUBT_TICKS
            elif (
                tick > lead.until
                or (whole in self.ghosts and whole not in tied)
                or (whole.track.last and whole.track.last.flags & TELEPORTED)
            ):
                self._end(whole, lead)
            else:
                for member in whole.members:
                    member.track.ease(None)
                    self._copies.moving[member] = None

    def _end(self, whole: Entity, lead: Lead) -> None:
        self._replay.end(whole)
        if lead.astray:
            self.ghosts.strays[whole] = None

    def _start_over(self, whole: Entity) -> None:
        """A tied body cannot just be steered, as that would drag this tab's at no cost."""
        for member in whole.members:
            if last := member.track.last:
                self._scene.move(member, in_world(last))
        self.tension.tear(whole)
        self.drives.suspect(whole)
        if lead := self._replay.begin(whole, buffered=True):
            lead.until += _LINGER_TICKS

    def _has_strayed(self, whole: Entity, lead: Lead) -> bool:
        """Whether it has been far from its owner's word for longer than delay can explain.

        Two tabs that each lead the other's avatar would confirm each other's contact for ever.
        """
        trail, last, span = lead.trail, whole.track.last, self._scene.span
        reported = self._contacts.reported(whole)
        under = [other.body.velocity.length for other in reported if goes_with(whole, other)]
        allowed = min(whole.width, span * _STRAY_VIEWS) + max(under, default=0) * trail.ticks * STEP
        far = max(trail.error.length, abs(trail.turn) * whole.reach) > allowed
        if last and last.flags & RESTING and not (whole.track.samples or last.platform):
            # Its path is no excuse: were the replay right, its owner would soon have it moving.
            allowed = min(whole.width * _STILL_WIDTHS, span * _STILL_VIEWS)
            far = far or whole.body.position.get_distance(last.motion[1:3]) > allowed
        lead.astray = lead.astray + 1 if far else max(0, lead.astray - 1)
        return lead.astray > trail.ticks + _STRAY_TICKS

    def _note_pressed(self) -> None:
        self.outcome.touched, self._followed = {}, {}
        for avatar, normals in self._contacts.contacts.items():
            for other in normals:
                if other.mine:
                    self.outcome.touched[other] = None
                elif (avatar.mine or avatar in self._led) and not other.terms.predicted:
                    self._followed |= dict.fromkeys(other.members if other.player else [other])
        self.outcome.touched |= {entity: None for entity in self._contacts.lately if entity.mine}
        for leader, follower, _, tied, _ in self._links:
            if tied and (follower.mine or follower in self._led):
                self._followed |= dict.fromkeys(leader.members)

    def _believed(self, avatar: Entity) -> Normals:
        """Its contacts by either tab's account. One that its own tab never confirms is dropped."""
        tick, reported = self._clock.tick, self._contacts.reported(avatar)
        normals = {
            other: Vec2d(*contact.normal).rotated(facing(other))
            for other, contact in reported.items()
        }
        if lead := self._led.get(avatar):
            # One that is at rest in both tabs pushes nothing, and dropping it would wake it.
            if avatar.track.rest or any(o.mine or o.whole in self._led for o in reported):
                lead.confirmed = tick
            delay = avatar.track.last.buffer.delay if avatar.track.last else 0
            if tick - lead.confirmed > 2 * delay + _LINGER_TICKS:
                lead.until = min(lead.until, tick - 1)
                return normals
        return normals | self._contacts.contacts[avatar]
