"""One round in one tab: building its parts, and the order of work in a step."""

from functools import partial

from jostle._authoring.codec import Codec
from jostle._authoring.input import Input
from jostle._authoring.output import Output
from jostle._authoring.runner import Runner
from jostle._physics.filter_override import filters_replaced
from jostle._physics.mass_override import MassOverride
from jostle._physics.sleep import ForcedSleep
from jostle._physics.solver_boost import SolverBoost
from jostle._physics.substeps import Substeps
from jostle._protocol import messages as m
from jostle._protocol.level import Level
from jostle._protocol.records import STEP
from jostle._sync.authority.auto_claim import AutoClaim
from jostle._sync.authority.ownership import Ownership
from jostle._sync.authority.suspension import Suspension
from jostle._sync.commands.births import Births
from jostle._sync.commands.bodies import BodyCommands
from jostle._sync.commands.context import Context
from jostle._sync.commands.dice import Dice
from jostle._sync.commands.events import Events
from jostle._sync.commands.players import PlayerCommands
from jostle._sync.commands.referee import Referee
from jostle._sync.commands.structure import StructureCommands
from jostle._sync.commands.visibility import VisibilityCommands
from jostle._sync.contests.arbiter import Arbiter
from jostle._sync.contests.drag import Drag
from jostle._sync.contests.impacts import Impacts
from jostle._sync.contests.input_replay import InputReplay
from jostle._sync.net.jitter_buffer import JitterBuffers
from jostle._sync.net.roster import Roster
from jostle._sync.net.session import Session
from jostle._sync.net.timeline import Timeline
from jostle._sync.platforms.motion import Platforms
from jostle._sync.platforms.riders import Riders
from jostle._sync.remote.copies import Copies
from jostle._sync.replication.arrivals import Arrivals
from jostle._sync.replication.breaking import Breaking
from jostle._sync.replication.bulk import BulkSender
from jostle._sync.replication.encoder import Encoder
from jostle._sync.replication.hits import Hits
from jostle._sync.replication.joint_format import JointFormat
from jostle._sync.replication.joints import JointSync
from jostle._sync.replication.level import build_level
from jostle._sync.replication.properties import Properties
from jostle._sync.replication.pushes import Pushes
from jostle._sync.replication.sender import Sender
from jostle._sync.replication.spawning import Spawning
from jostle._sync.scene.attachments import Attachments
from jostle._sync.scene.contacts import Contacts
from jostle._sync.scene.scene import Scene
from jostle._sync.scene.touches import mixed_contacts
from jostle.game import Game


class World:
    # A predicted room has its own kinds of these parts.
    _Timeline = Timeline
    _Platforms = Platforms
    _Copies = Copies
    _Drag = Drag
    _Encoder = Encoder
    _Sender = Sender
    _Hits = Hits
    _Pushes = Pushes
    _Properties = Properties

    def __init__(
        self,
        game: Game,
        session: Session,
        roster: Roster,
        runner: Runner,
        referee: Referee,
        codec: Codec,
        input: Input,
        output: Output,
        first_revision: int,
    ) -> None:
        """The arguments outlast the round. Each part is built after all those that it uses."""
        self._game, self._session, self._roster, self._runner = game, session, roster, runner
        self._codec, self._input = codec, input
        self.owed = 0
        """How many more steps will follow this one at once."""
        self._clock = clock = session.clock
        self.buffers = buffers = JitterBuffers(clock.send_interval)
        self.timeline = self._Timeline(session, buffers)

        self.scene = scene = Scene(float(max(game.size)), clock, first_revision)
        scene.space.on_failure = partial(runner.fault, "a collision callback")
        self.attachments = Attachments(scene)
        self.contacts = Contacts(scene, clock, session)
        self._mass_override = MassOverride()
        self._forced_sleep = ForcedSleep(scene.space)
        self._solver_boost = SolverBoost()
        self._substeps = Substeps(scene.space, game.substeps)

        self.riders = Riders(scene, clock)
        self.platforms = self._Platforms(scene, clock, runner, self.riders)
        self.copies = self._Copies(scene, clock, buffers)

        self.suspension = Suspension(scene)
        self.ownership = Ownership(
            scene,
            clock,
            session,
            roster,
            runner,
            self.contacts,
            self.riders,
            self.copies,
            self.suspension,
            self._solver_boost,
        )
        self.auto_claim = AutoClaim(scene, clock, session, input, self.ownership)

        self.drag = self._Drag(scene, clock, session, input, self.ownership)
        self.impacts = Impacts(scene, clock, session, self.contacts, self.copies)
        self.replay = InputReplay(scene, clock, roster, runner, self.contacts, self.copies)
        self.arbiter = Arbiter(
            scene, clock, self.contacts, self.copies, self.auto_claim, self.replay
        )

        self.encoder = self._Encoder(
            scene, clock, session, runner, input, self.contacts, self.suspension, self.arbiter
        )
        bulk = BulkSender(scene, self.encoder, game.bandwidth)
        self.sender = self._Sender(
            scene,
            clock,
            session,
            self.attachments,
            self.riders,
            self.ownership,
            self.arbiter,
            self.encoder,
            bulk,
        )
        self.hits = self._Hits(scene, clock, session, runner, codec)
        self.properties = self._Properties(scene, session, codec, self.timeline, self.attachments)
        joint_format = JointFormat(scene.registry, scene.joints, codec)
        self.joints = JointSync(scene, session, runner, self.timeline, joint_format)
        self._breaking = Breaking(scene, self.sender, self.joints)
        self.pushes = self._Pushes(scene, session, self.impacts.set_free)
        self.spawning = Spawning(
            scene,
            clock,
            session,
            roster,
            runner,
            codec,
            output,
            buffers,
            self.timeline,
            self.attachments,
            self.riders,
            self.copies,
            self.suspension,
            self.ownership,
            self.properties,
            self.joints,
            self.pushes,
        )
        self.arrivals = Arrivals(scene.registry, session, buffers, self.timeline, self.copies)

        self.context = context = Context(scene, session, runner, self.sender)
        births = Births(
            scene, session, runner, self.riders, self.sender, self.joints, self.spawning, context
        )
        self.bodies = BodyCommands(
            scene,
            session,
            roster,
            runner,
            codec,
            self.attachments,
            self.riders,
            self.ownership,
            self.sender,
            self.hits,
            self.properties,
            self.spawning,
            births,
            context,
        )
        self.structure = StructureCommands(
            scene, session, roster, runner, self.properties, self.joints, self.pushes, context
        )
        self.events = Events(session, runner, codec, context)
        self.players = PlayerCommands(session, codec, context)
        self.visibility = VisibilityCommands(scene, session, context, referee)
        self.dice = Dice(scene, clock, runner, output, context)

    def set_up(self) -> Level:
        return build_level(self._game, self.scene, self._runner, self.platforms, self.suspension)

    def hear(self, message: m.Downward) -> None:
        """Shown each of the relay's messages, before it takes effect."""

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
        self.auto_claim.claim_moved()
        self.platforms.drive()
        self.buffers.advance(self._clock)
        self.copies.advance()
        self.timeline.run()

    def _control(self) -> None:
        """Run the game's own code."""
        me, hooks = self._roster.me, self._runner.hooks
        self.arbiter.drives.excuse_avatars(-1)
        if hooks.control and me.seat is not None and (me.body or not hooks.avatar):
            hooks.control(self._runner.room, me, STEP)
        if self.scene.joints.by_key:
            with self.joints.replaying():
                self.arbiter.before_step()
        else:
            self.arbiter.before_step()
        self._runner.update()
        self.arbiter.drives.apply()
        self.drag.before_step()
        self.auto_claim.claim_moved()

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
        self._forced_sleep.after_step(resting.sleepless(followed), STEP)
        space.catch_up()
        self._breaking.after_substep()
        self.suspension.after_step()
        self.copies.after_step()
        self.scene.smoothing.ease()
        self.copies.close_seams(self.contacts.ties)
        self.attachments.place_all()
        space.take_reading()
        self.auto_claim.note_places()

    def _between_substeps(self) -> None:
        """Two bodies may meet and part within a step, so contacts are looked at in each substep."""
        self.scene.space.catch_up()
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
        self.encoder.notice_moved_statics()
        self.joints.send_changes()
        self.sender.send()

    def _announce(self) -> None:
        """Tell the game of what has come to rest."""
        self.platforms.report_arrivals()
        self.dice.step()

    def flush(self) -> None:
        """Send the present state of every body, without waiting for the next snapshot."""
        self.scene.space.catch_up()
        self.scene.space.take_reading()
        self.encoder.notice_moved_statics()
        self.auto_claim.claim_moved()
        self.sender.send_claims()
        self.joints.send_changes(everything=True)
        self.sender.send(everything=True)
