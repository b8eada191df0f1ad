"""The default way to step: a tab simulates what it owns, and steers the rest along snapshots."""

from jostle._authoring.context import HANDS
from jostle._physics.filter_override import filters_replaced
from jostle._physics.mass_override import MassOverride
from jostle._physics.sleep import ForcedSleep
from jostle._protocol.changes import PRESENCE
from jostle._protocol.messages import Changed
from jostle._protocol.records import STEP
from jostle._sync.authority.auto_claim import AutoClaim
from jostle._sync.authority.leaps import Leaps
from jostle._sync.changes.collisions import Collisions
from jostle._sync.changes.force_fields import ForceFields
from jostle._sync.changes.moves import Moves
from jostle._sync.changes.verdicts import Verdicts
from jostle._sync.contests.arbiter import Arbiter
from jostle._sync.contests.drag import Drag
from jostle._sync.contests.hands import Hands
from jostle._sync.contests.impacts import Impacts
from jostle._sync.contests.input_replay import InputReplay
from jostle._sync.net.timeline import Timeline
from jostle._sync.platforms.motion import Platforms
from jostle._sync.remote.steering import SteeredCopies
from jostle._sync.replication.breaking import Breaking
from jostle._sync.replication.bulk import BulkSender
from jostle._sync.replication.encoder import Encoder
from jostle._sync.replication.hits import OwnersHits
from jostle._sync.replication.pushes import Pushes
from jostle._sync.replication.replica import Replica
from jostle._sync.replication.sender import Sender
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.registry import Names
from jostle._sync.scene.things import Thing
from jostle._sync.scene.touches import mixed_contacts

from .tab import Tab
from .world import World


class InterpolatedWorld(World):
    copies: SteeredCopies

    def __init__(self, tab: Tab, first_revision: int) -> None:
        super().__init__(tab, first_revision)
        scene, clock, session, runner = self.scene, self._clock, tab.session, tab.runner
        self._mass_override = MassOverride()
        self._forced_sleep = ForcedSleep(scene.space)
        self.timeline = Timeline(session, self.buffers)
        self.platforms = Platforms(scene, clock, runner, self.riders)
        self.copies = copies = SteeredCopies(scene, clock, self.buffers)
        self._add_ownership()
        ownership, contacts = self.ownership, self.contacts
        self.auto_claim = AutoClaim(scene, clock, session, tab.input, ownership)
        self._leaps = Leaps(scene, session)
        self.drag = Drag(scene, session, tab.input, ownership, Hands(scene, session))
        self.impacts = Impacts(scene, clock, session, contacts, copies)
        self.replay = InputReplay(scene, clock, tab.roster, runner, contacts, copies)
        self.arbiter = arbiter = Arbiter(
            scene, clock, contacts, copies, self.auto_claim, self.replay
        )
        self.encoder = Encoder(
            scene, session, runner, tab.input, contacts, self.suspension, arbiter.outcome
        )
        bulk = BulkSender(scene, self.encoder, tab.game.bandwidth)
        self.sender = Sender(
            scene,
            session,
            self.attachments,
            self.riders,
            ownership,
            arbiter.outcome,
            self.encoder,
            bulk,
        )
        self.hits = OwnersHits(scene, session, runner.hooks, tab.codec)
        self._breaking = Breaking(scene, copies, self._snap)
        self.pushes = Pushes(scene, session, self.impacts.set_free)
        self.replica = Replica(scene, session, tab.attribute_codec, self.timeline, self.aspects)
        fields = ForceFields(scene, clock) if runner.hooks.step else None
        self.moves = Moves(scene, session, self.riders, copies, ownership, self.pushes, fields)
        Collisions(scene, clock, runner, self.auto_claim.will_take, lambda: tab.referee.is_here)
        channel = self._add_channel()
        channel.packer.despawning.connect(self.hits.despawned)
        self.verdicts = Verdicts(scene, session, tab.roster, runner, channel)
        self._add_commands(Names())
        self._has_news = False
        """Whether another tab's change has been played since the game's code last ran."""
        self.replica.played.append(self._played)

    def _played(self, changed: Changed) -> None:
        self._has_news |= not changed.serial

    def _snap(self, joint: Thing, witness: Entity) -> None:
        def remove() -> None:
            self.recorder.note(joint, PRESENCE, None).witness = witness.number
            self.recorder.place((joint.part,), False, None)

        self._runner.run(HANDS, remove)

    def step(self) -> None:
        self._receive()
        self._control()
        self._steer()
        self._physics()
        self._arbitrate()
        self._send()
        self._announce()

    def _receive(self) -> None:
        """Take in what the clock and the other tabs' messages say of this step."""
        self._clock.before_physics = True
        self.scene.smoothing.begin_step()
        self.platforms.drive()
        self.buffers.advance(self._clock)
        self.copies.advance()
        self.timeline.run()
        self.verdicts.step()

    def _control(self) -> None:
        """Run the game's own code."""
        me, runner = self._roster.me, self._runner
        hooks = runner.hooks
        self.arbiter.drives.excuse_avatars(-1)
        self.moves.before_control(self.copies.moving if self._has_news else ())
        self._has_news = False
        plays = me.seat is not None and (me.body or not hooks.avatar)
        if hooks.control and plays and not self._leaps.is_due():
            with self.verdicts.hunches.hidden(but_felt=True):
                runner.run(HANDS, hooks.control, runner.room, me, STEP)
        self._leaps.send()
        self.arbiter.before_step()
        if hooks.step:
            self._tab.referee.step()
        runner.update()
        self.moves.after_control()
        self.replica.play_overdue()
        self.arbiter.drives.apply()
        self.drag.before_step()

    def _catch_up(self) -> None:
        """With what the callbacks have done."""
        self.scene.space.catch_up()
        if self.recorder.has_deeds:
            self.recorder.commit()

    def _steer(self) -> None:
        """Set all that this tab does not simulate, so that the step brings it to its place."""
        self._session.seal()
        self.platforms.set_off()
        self.pushes.before_step()
        self.copies.steer()
        self.suspension.before_step()
        self._clock.before_physics = False

    def _physics(self) -> None:
        space, resting, followed = self.scene.space, self.copies.resting, self.arbiter.followed()
        if heavy := [*followed, *self.suspension.held]:
            resting.hold(followed)
            self._mass_override.add([entity.body for entity in heavy])
        for joint, limits in self.arbiter.tension.limits().items():
            self._mass_override.limit(joint, *limits)
        iterations, boost = space.iterations, self._solver_boost.factor(space.reading.awake)
        if boost > 1:
            space.iterations *= boost
        try:
            if self.arbiter.ghosts:
                with filters_replaced(self.arbiter.ghosts.filters()):
                    self._substeps.step(self._between_substeps)
            else:
                self._substeps.step(self._between_substeps)
        finally:
            if space.iterations != iterations:
                space.iterations = iterations
            self._mass_override.drop()
        self.scene.handovers.after_step()
        self._forced_sleep.after_step(resting.sleepless(followed), STEP)
        self._catch_up()
        self._breaking.after_substep()
        self.suspension.after_step()
        self.copies.after_step()
        self.scene.smoothing.ease()
        self.copies.close_seams(self.contacts.ties)
        self.attachments.place_all()
        space.take_reading()

    def _between_substeps(self) -> None:
        """Two bodies may meet and part within a step, so contacts are looked at in each substep."""
        self._catch_up()
        self._breaking.after_substep()
        self.scene.space.take_reading()
        if touches := mixed_contacts(self.scene.registry):
            self.auto_claim.claim_touched(touches)
            self.impacts.after_claims(touches)

    def _arbitrate(self) -> None:
        """From the contacts that the step made, decide who simulates what in the next."""
        touches = mixed_contacts(self.scene.registry)
        self.contacts.sense([copy for _, copy in touches if copy.player])
        self.auto_claim.claim_touched(touches)
        self.impacts.after_claims(touches)
        self.auto_claim.claim_approaching()
        self.arbiter.decide()
        self.riders.update()
        self.riders.loads.update(touches)

    def _send(self) -> None:
        self.hits.report()
        self.sender.send_claims()
        if not (self._clock.tick + self._clock.lead) % self._clock.send_interval:
            self._send_changes()
        self.sender.send()
