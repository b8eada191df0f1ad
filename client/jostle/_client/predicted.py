"""One round in one tab of a game with `predict=True`. No other game imports this."""

from itertools import groupby
from math import inf

from jostle._authoring.context import HANDS
from jostle._physics.space import contacts_of
from jostle._protocol import messages as m
from jostle._protocol.records import STEP, Controls
from jostle._sync.contests.drag import Drag
from jostle._sync.contests.outcome import Outcome
from jostle._sync.remote import seams
from jostle._sync.remote.landings import may_sink, soften_landings
from jostle._sync.replication.bulk import BulkSender
from jostle._sync.rollback.carrying import Carrying
from jostle._sync.rollback.corrections import Corrections
from jostle._sync.rollback.findings import Findings
from jostle._sync.rollback.hands import TimedHands
from jostle._sync.rollback.history import History
from jostle._sync.rollback.inputs import Inputs, unpack
from jostle._sync.rollback.journal import Journal
from jostle._sync.rollback.names import RememberedNames
from jostle._sync.rollback.own_input import OwnInput
from jostle._sync.rollback.pacing import Pacing
from jostle._sync.rollback.pushes import SimulatedMoves, TimedPushes
from jostle._sync.rollback.reports import Reports
from jostle._sync.rollback.sender import PlainEncoder, SettledSender
from jostle._sync.rollback.simulation import Past, Simulation, Turns
from jostle._sync.rollback.stand_ins import (
    PresentTimeline,
    SimulatedCopies,
    TimedPlatforms,
)
from jostle._sync.rollback.ticks import AHEAD, HISTORY, SAVE_TICKS, WINDOW, Phase, saved_at
from jostle._sync.rollback.verdicts import SettledVerdicts
from jostle._sync.rollback.words import SettledReplica
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.touches import is_impact

from .tab import Tab
from .world import World

# Raising either does that housework less often.
_REST_CHECK_TICKS = 6
_TRIM_TICKS = 6


class PredictedWorld(World):
    platforms: TimedPlatforms
    sender: SettledSender
    pushes: TimedPushes
    replica: SettledReplica
    verdicts: SettledVerdicts

    def __init__(self, tab: Tab, first_revision: int) -> None:
        super().__init__(tab, first_revision)
        scene, clock, session, runner = self.scene, self._clock, tab.session, tab.runner
        self._input, self.inputs = tab.input, (inputs := Inputs())
        self.own_input = OwnInput(session, tab.input, inputs)
        self.history = history = History(scene.space, tab.game.substeps)
        self.journal = journal = Journal(scene, self.aspects, history)
        self.corrections = corrections = Corrections(
            scene, clock, self.riders, history, journal, inputs
        )
        self.reports = reports = Reports(scene, session, inputs)
        self.carrying = carrying = Carrying(scene, self.attachments, journal)
        self.timeline = PresentTimeline(session, self.buffers, history, journal, carrying)
        self.platforms = TimedPlatforms(scene, clock, runner, self.riders, history)
        self.copies = SimulatedCopies(corrections)
        self._add_ownership()
        ownership, names = self.ownership, RememberedNames(clock)
        self.hands = TimedHands(scene, session, inputs, journal)
        self.drag = Drag(scene, session, tab.input, ownership, self.hands)
        encoder = PlainEncoder(
            scene, session, runner, tab.input, self.contacts, self.suspension, Outcome()
        )
        bulk = BulkSender(scene, encoder, tab.game.bandwidth)
        self.sender = SettledSender(
            scene, session, self.attachments, self.riders, ownership, encoder, bulk, journal
        )
        self.pushes = pushes = TimedPushes(scene, session, journal)
        self.replica = SettledReplica(
            scene, session, tab.attribute_codec, self.timeline, self.aspects, journal, inputs
        )
        self.moves = SimulatedMoves(
            scene, session, self.riders, self.copies, ownership, pushes, journal
        )
        self.verdicts = SettledVerdicts(
            scene, session, tab.roster, runner, self._add_channel(), journal, reports, names
        )
        self._add_commands(names)
        findings = Findings(
            scene, session, runner.hooks, tab.codec, journal, reports, self.verdicts
        )
        self.simulation = Simulation(
            scene,
            tab.roster,
            runner,
            self.recorder,
            self._substeps,
            self.platforms,
            self.suspension,
            clock,
            Past(inputs, history, journal, corrections, reports, carrying, names, pushes),
            Turns([self.hands.pull_at], [findings.after_substep, self._note_touches]),
            draws=tab.modules.uses_random,
        )
        self.pacing = Pacing(clock, runner.output)
        scene.smoothing.ease_across_owners()
        scene.removed.connect(self._out_of_sight)
        self._touched: dict[Entity, None] = {}
        self._sent = self._beat = -HISTORY
        """The last tick that snapshots were of, and the last at which they were due."""

    # What the relay says

    def hear(self, message: m.Downward) -> None:
        match message:
            case m.Input():
                self._take_input(message)
            case m.Owners():
                entities = self.scene.registry.by_number
                for entity in filter(None, (entities.get(body) for body, _ in message.tokens)):
                    self.reports.changing_hands(entity)
            case m.Gone(hidden=True) if lost := self.scene.registry.by_number.get(message.body):
                self.corrections.resting.losing(lost)
            case m.Left():
                self.inputs.pop(message.player, None)
            case m.Welcome() if message.incarnation != self._session.incarnation:
                # A restarted relay's clock may have gone back, so no tick that is known holds.
                self.history.savepoints.clear()
                self.inputs.clear()

    def _take_input(self, message: m.Input) -> None:
        present, log = self._clock.tick + 1, self.inputs.of(message.player)
        intent = unpack(message.intent) if message.intent else None
        tick = min(message.tick, present + AHEAD)
        wrong = log.add(tick, intent, present)
        log.settled = tick - max(0, message.unsettled) + log.lag
        if wrong is not None and wrong <= self.history.present:
            self.history.doubt(wrong)

    def _out_of_sight(self, entity: Entity) -> None:
        if entity.player != self._session.me:
            self.inputs.pop(entity.player, None)

    # A step

    def step(self) -> None:
        tick = self._clock.tick
        if self.history.savepoints and -SAVE_TICKS < tick - self.history.present <= 0:
            return  # The clock has been set back a little, and this tick has been run.
        self._clock.go_to(tick)
        self.pacing.begin_step(self.owed)
        self._receive()
        self.verdicts.is_simulating = True
        self._rewind()
        self.verdicts.is_simulating = False
        self._session.backdated = True
        try:
            self._control()
        finally:
            self._session.backdated = False
        self._physics()
        self._arbitrate()
        self._send()
        self._announce()

    def _receive(self) -> None:
        self.scene.smoothing.begin_step()
        self.buffers.advance(self._clock)
        self.verdicts.step()
        if self.history.wrong_from == inf:
            self.pushes.use_spares()
        self.journal.note_outside()

    def _rewind(self) -> None:
        """Bring the space to the end of the last tick, by all that is known now."""
        history, last = self.history, self._clock.tick - 1
        missed = last - history.present
        if (
            not history.savepoints
            or missed < 0
            or (missed and not self.pacing.may_catch_up(missed))
        ):
            self._start_anew(last)
            return
        overdue = history.wrong_from <= history.present - HISTORY + _TRIM_TICKS
        urgent, history.is_torn = history.is_torn or overdue or missed, False
        if history.wrong_from < inf and (self.pacing.may_rewind or urgent):
            self.pacing.rewound(*self.simulation.rewind())
        if missed:
            self.simulation.catch_up(last)
            self.pacing.spend(missed)
        if last % _REST_CHECK_TICKS == 0 and self._session.online:
            people = [*self._roster.players.values(), *self._roster.spectators.values()]
            self.corrections.resting.check({0, *(each.id for each in people if each.away)})

    def _start_anew(self, tick: int) -> None:
        """On joining, and after a gap that is too long to run: leave the time out."""
        history, journal = self.history, self.journal
        since = history.present if history.savepoints and history.present < tick else -inf
        history.savepoints.clear()
        history.present, history.wrong_from = tick, inf
        self.simulation.enter(tick + 1, Phase.BEFORE_CONTROL)
        journal.forget_past()
        self.platforms.drive()
        self.corrections.restart(tick, since)
        self.reports.restart(tick)
        self._sent = self._beat = min(self._sent, tick)
        history.save(tick)

    def _control(self) -> None:
        """Run the game's own code. All but an avatar's `control` runs only now, and is noted."""
        tick, journal, hooks = self._clock.tick, self.journal, self._runner.hooks
        me, controls = self._roster.me, self.own_input.latch(tick)
        journal.run(again=False)
        self.simulation.control(tick, controls)
        journal.mark()
        if hooks.control and me.seat is not None and not hooks.avatar:
            self._runner.run(HANDS, hooks.control, self._runner.room, me, STEP)
        if hooks.step:
            self.moves.before_control()
            self._tab.referee.step()
            self.moves.after_control()
        self._runner.update()
        self.drag.before_step()
        self.suspension.before_step()
        self._session.seal()
        journal.note_outside()
        told = controls if hooks.avatar and hooks.control else Controls()
        self.own_input.note(tick, told, self.hands.grip(controls.pointer))
        self.sender.send_edits()
        journal.run(again=False)

    def _physics(self) -> None:
        self.pushes.before_step()
        self.carrying.note(self._clock.tick)
        fast = may_sink(self.scene)
        if savepoint := self.simulation.physics(self._clock.tick):
            self.corrections.check(savepoint)
        self.scene.smoothing.ease()
        soften_landings(self.scene, fast)
        seams.close(self.scene, self.corrections.footing.unsteady())
        self.attachments.place_all()
        self.scene.space.take_reading()
        self.journal.mark()

    def _note_touches(self) -> None:
        """Two who only stand on one plank must not take it from each other for ever."""
        registry, controls = self.scene.registry, self._input.hands.now
        steering = controls.keys or controls.pointer_down or any(controls.axis)
        for member in me.members if (me := registry.avatars.get(self._session.me)) else ():
            for body, _ in contacts_of(member.body):
                other = registry.of(body)
                if not other or other.mine or other.whole.player or not other.is_dynamic:
                    continue
                if steering or is_impact(self.scene.span, member, other):
                    self._touched[other] = None

    def _arbitrate(self) -> None:
        """Every tab simulates every body, so a token need only follow a player's own touch."""
        touched, self._touched = self._touched, {}
        me = self.scene.registry.avatars.get(self._session.me)
        if me and me.mine and self._session.online and not self._session.unfit:
            for entity in touched:
                takeable = entity.terms.policy in ("touch", "shared") and entity.is_dynamic
                present = entity.number in self.scene.registry.by_number
                # This tab would drop a body that stands on something out of its sight.
                takeable = takeable and not self.corrections.footing.holds(entity)
                if takeable and present and self._clock.time >= entity.calm_until:
                    self.ownership.claim(entity, "touch", me, impact=True)
        self.riders.update()

    def _send(self) -> None:
        """In this order, so that whoever hears that a tick has settled has had all of it."""
        tick, history = self._clock.tick, self.history
        self.sender.send_claims()
        if tick // SAVE_TICKS != self._beat // SAVE_TICKS:
            self._beat, savepoint = tick, history.at(self._settled())
            self._send_changes()
            if self._sent < savepoint.tick <= self._settled() and savepoint.tick % SAVE_TICKS == 0:
                self._sent = savepoint.tick
                self._settle(savepoint.tick)
                self.sender.send_settled(savepoint)
            self._reconcile()
        if self._roster.me.seat is not None or self.scene.registry.mine:
            self.own_input.send(tick, int(min(self._sent, self.reports.held_from - 1)))
        if tick % _TRIM_TICKS == 0:
            self.simulation.trim()
        self.pacing.advise(self.scene.space.reading.awake, len(self.scene.registry.avatars))

    def _settle(self, tick: int, *, is_last: bool = False) -> None:
        """Each is dated by the first savepoint that has it, as tabs compare keys at any of them."""
        self.outbox.flush()
        due = self.reports.settle(tick, is_last=is_last)
        for saved, reports in groupby(due, key=lambda each: saved_at(each.tick)):
            for report in reports:
                report.send()
            self.outbox.flush(min(saved, tick))

    def _reconcile(self) -> None:
        """A player who has fallen silent is not waited for."""
        history, oldest = self.history, self._clock.tick - 2 * WINDOW
        others = [log for id, log in self.inputs.items() if id != self._session.me]
        heard = [log.settled for log in others if log.settled is not None and log.settled > oldest]
        horizon = history.at(min(self._sent, history.wrong_from - 1, *heard)).tick
        if horizon < history.wrong_from:
            self.replica.reconcile(horizon, self.reports.unreported())

    def _settled(self) -> float:
        """The last tick for which all input is in. Nobody is waited for beyond the window."""
        tick, unseen = self._clock.tick, self._runner.hooks.avatar is not None
        known = [
            log.known
            for player in self._roster.players.values()
            if (log := self.inputs.get(player.id)) and not (player.away or log.lag)
            if (player.body or not unseen) and log.known > tick - WINDOW
        ]
        return min(tick, self.history.wrong_from - 1, *known)

    def flush(self) -> None:
        """For a tab that is about to go, which can no longer wait for its last ticks to settle."""
        self._settle(self.history.present, is_last=True)
        super().flush()
