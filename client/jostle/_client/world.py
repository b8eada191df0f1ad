"""One round in one tab: the parts that it has whichever way it steps.

`InterpolatedWorld` and `PredictedWorld` are the two ways. Each builds its own parts in between
these, after all that they use.
"""

from abc import ABC, abstractmethod
from functools import partial

from jostle._physics.solver_boost import SolverBoost
from jostle._physics.substeps import Substeps
from jostle._protocol import actions as a
from jostle._protocol import messages as m
from jostle._protocol.changes import Ref
from jostle._sync.authority.ownership import Ownership
from jostle._sync.authority.suspension import Suspension
from jostle._sync.changes.births import Births
from jostle._sync.changes.moves import Moves
from jostle._sync.changes.outbox import Outbox
from jostle._sync.changes.parcels import Packer, Parcel
from jostle._sync.changes.recorder import Recorder
from jostle._sync.changes.transactions import Transactions
from jostle._sync.changes.verdicts import Channel, Verdicts
from jostle._sync.commands.acting import Acting
from jostle._sync.commands.bodies import BodyCommands
from jostle._sync.commands.dice import Dice
from jostle._sync.commands.events import Events
from jostle._sync.commands.keys import KeyCommands
from jostle._sync.commands.players import PlayerCommands
from jostle._sync.commands.spawns import SpawnCommands
from jostle._sync.commands.structure import StructureCommands
from jostle._sync.commands.visibility import VisibilityCommands
from jostle._sync.contests.drag import Drag
from jostle._sync.net.jitter_buffer import JitterBuffers
from jostle._sync.net.timeline import Timeline
from jostle._sync.platforms.motion import Platforms
from jostle._sync.platforms.riders import Riders
from jostle._sync.remote.copies import Copies
from jostle._sync.replication.arrivals import Arrivals
from jostle._sync.replication.level import Built, Seeds, build_level
from jostle._sync.replication.motions import Motions
from jostle._sync.replication.pushes import Pushes
from jostle._sync.replication.recipes import Recipes
from jostle._sync.replication.replica import Replica
from jostle._sync.replication.sender import Sender
from jostle._sync.replication.spawning import Spawning
from jostle._sync.scene.aspects import Aspects
from jostle._sync.scene.attachments import Attachments
from jostle._sync.scene.building import Builder
from jostle._sync.scene.catalog import joint_name
from jostle._sync.scene.contacts import Contacts
from jostle._sync.scene.registry import Names
from jostle._sync.scene.scene import Scene

from .tab import Tab


class World(ABC):
    timeline: Timeline
    platforms: Platforms
    copies: Copies
    drag: Drag
    sender: Sender
    pushes: Pushes
    replica: Replica
    moves: Moves
    verdicts: Verdicts

    def __init__(self, tab: Tab, first_revision: int) -> None:
        self._tab, game, runner = tab, tab.game, tab.runner
        self._session, self._roster, self._runner = tab.session, tab.roster, runner
        self._clock = clock = tab.session.clock
        self.owed = 0
        """How many more steps will follow this one at once."""
        self.buffers = JitterBuffers(clock.send_interval)
        self.recorder = Recorder(runner, clock)
        span = float(max(game.size))
        self.scene = scene = Scene(span, clock, first_revision, self.recorder, tab.random)
        scene.space.on_failure = partial(runner.fault, "a collision callback")
        scene.catalog.replaced.append(self._replaced)
        self.attachments = Attachments(scene)
        self.aspects = Aspects(scene, self.attachments, rewinds=game.predict)
        self.builder = Builder(scene, self.aspects)
        self.contacts = Contacts(scene, clock, tab.session)
        self._solver_boost = SolverBoost()
        self._substeps = Substeps(scene.space, game.substeps)
        self.riders = Riders(scene, clock)
        self.suspension = Suspension(scene)

    def _add_ownership(self) -> None:
        self.ownership = Ownership(
            self.scene,
            self._session,
            self._roster,
            self._runner,
            self.contacts,
            self.riders,
            self.copies,
            self.suspension,
            self._solver_boost,
        )

    def _add_channel(self) -> Channel:
        """From the relay to the space, and back."""
        tab, scene, session, replica = self._tab, self.scene, self._session, self.replica
        motions = Motions(
            scene,
            session,
            self.buffers,
            self.riders,
            self.copies,
            self.suspension,
            self.ownership,
            self.pushes,
        )
        codecs = tab.codec, tab.attribute_codec
        self._recipes = Recipes(
            scene, session, tab.roster, tab.runner, codecs, self.builder, replica
        )
        self.spawning = Spawning(
            scene,
            session,
            tab.roster,
            tab.runner,
            self.timeline,
            self.attachments,
            motions,
            self._recipes,
            replica,
        )
        self.arrivals = Arrivals(scene.registry, session, self.buffers, self.timeline, self.copies)
        births = Births(
            scene, session, codecs[1], self.aspects, replica, self.riders, motions, self.sender
        )
        aliases = self.aspects.aliases
        packer = Packer(scene, session, replica, self.sender, self.spawning, births, aliases)
        self.outbox = Outbox(scene, session, replica, self.sender, births)
        self._channel = Channel(
            self.recorder,
            self.aspects,
            replica,
            self.spawning,
            self.moves,
            births,
            packer,
            self.outbox,
        )
        return self._channel

    def _add_commands(self, names: Names) -> None:
        tab, scene, session, channel = self._tab, self.scene, self._session, self._channel
        runner, births = tab.runner, channel.births
        self.recorder.serve(scene, self.aspects, self.builder, self.verdicts)
        veiled = tab.game.visibility is not None
        self._transactions = Transactions(runner, channel, self.verdicts, veiled=veiled)
        self.acting = acting = Acting(scene, session, tab.roster, runner, self.recorder, names)
        self.spawns = SpawnCommands(
            scene, runner.hooks, tab.codec, tab.random, self._recipes, self.spawning, births, acting
        )
        self.bodies = BodyCommands(scene, self.riders, self.ownership, self.sender, births, acting)
        self.keys = KeyCommands(scene, tab.codec, self.aspects, self.attachments, births, acting)
        self.structure = StructureCommands(
            scene, session, self.builder, self.pushes, births, acting
        )
        self.events = Events(session, runner, tab.codec, acting)
        self.players = PlayerCommands(session, tab.codec, acting)
        self.visibility = VisibilityCommands(acting, tab.referee)
        self.dice = Dice(scene, self._clock, runner, runner.output, acting)

    def take_over(self) -> None:
        """The tab's lasting parts work on this world from now on."""
        tab, catalog = self._tab, self.scene.catalog
        tab.runner.scribe = self.recorder
        tab.codec.references = tab.attribute_codec.references = catalog
        tab.referee.transactions = self._transactions

    def seat_players(self) -> None:
        roster, catalog = self._roster, self.scene.catalog
        roster.meet = catalog.meet
        for player in (*roster.players.values(), *roster.spectators.values()):
            catalog.meet(player)
        self._tab.referee.refresh()

    def _replaced(self, ref: Ref) -> None:
        self._tab.referee.refresh()

    def set_up(self, seeds: Seeds) -> Built:
        tab = self._tab
        return build_level(
            tab.game, self.scene, tab.runner, self.builder, self.platforms, self.suspension, seeds
        )

    # What the relay says

    def hear(self, message: m.Downward) -> None:  # noqa: B027  (one of the two has no use for it)
        """Shown each of the relay's messages, before it takes effect."""

    def changed(self, changed: m.Changed) -> None:
        for change in changed.changes:
            if isinstance(change, a.Push):
                self.pushes.receive(change.impulse)
        self.replica.receive(changed)

    def broke(self, broke: m.Broke) -> None:
        def announce() -> None:
            if self.scene.catalog.find(broke.joint):
                self._runner.notify("break", joint_name(broke.joint))

        self.timeline.after(broke.sender, broke.tick, announce)

    # A step

    @abstractmethod
    def step(self) -> None: ...

    def _send_changes(self) -> None:
        """With each snapshot: the keys and pushes that change at every step."""
        if self._session.has_room and (pushes := self.moves.due(by_step=False)):
            self.outbox.post(Parcel([*pushes]), a.Edit(()))
        self.outbox.beat()

    def _announce(self) -> None:
        """Tell the game of what has come to rest."""
        self.platforms.report_arrivals()
        self.dice.step()

    def flush(self) -> None:
        """Send the present state of everything, without waiting for the next snapshot."""
        self.scene.space.catch_up()
        self.scene.space.take_reading()
        self._tab.referee.flush()
        self._send_changes()
        self.outbox.flush()
        self.sender.send_claims()
        self.sender.send(everything=True)
