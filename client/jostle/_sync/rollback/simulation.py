"""Running one tick, live or again, and rewinding."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import hypot, inf

from jostle._authoring.runner import Runner
from jostle._physics import motion
from jostle._physics.mass_override import MassOverride
from jostle._physics.substeps import Substeps
from jostle._protocol.records import STEP, Controls
from jostle._sync.authority.suspension import Suspension
from jostle._sync.net.roster import Roster
from jostle._sync.net.session import Session
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.scene import Scene

from .bodies import State
from .callbacks import Callbacks
from .carrying import Carrying
from .corrections import Corrections
from .history import Frame, History
from .inputs import Inputs
from .journal import Journal
from .names import RememberedNames
from .reports import Reports
from .sleep import sleep_still_bodies
from .stand_ins import TimedPlatforms
from .ticks import FRAME_TICKS, WINDOW, Phase, moment

# A smaller correction, of about half a pixel, is not eased. Raising it saves time, and shows.
_UNSEEN_VIEWS = 1 / 2000


class Simulation:
    def __init__(
        self,
        scene: Scene,
        session: Session,
        roster: Roster,
        runner: Runner,
        substeps: Substeps,
        platforms: TimedPlatforms,
        suspension: Suspension,
        inputs: Inputs,
        history: History,
        journal: Journal,
        corrections: Corrections,
        reports: Reports,
        carrying: Carrying,
    ) -> None:
        self._scene = scene
        self._session = session
        self._clock = session.clock
        self._roster = roster
        self._runner = runner
        self._substeps = substeps
        self._platforms = platforms
        self._suspension = suspension
        self._inputs = inputs
        self._history = history
        self._journal = journal
        self._corrections = corrections
        self._reports = reports
        self._carrying = carrying
        self.names = RememberedNames(self._clock)
        self._callbacks = Callbacks(
            scene.space, self._clock, runner, history, journal.contents, self.names
        )
        self._mass_override = MassOverride()
        self._live_ticks = 0
        self.guessed_joints: dict[object, int] = {}
        """Those that another player's `control` has changed within the window, and when."""
        self.before_physics: list[Callable[[int], None]] = [corrections.footing.arrange]
        self.after_substep: list[Callable[[], None]] = [reports.break_joints]
        scene.added.connect(self._follow)
        scene.removed.connect(self._unfollow)

    def _follow(self, entity: Entity) -> None:
        if entity.whole.player:
            self._history.follow(entity.body, inf)
        if player := self._roster.get(entity.player):
            self._history.follow(player, inf)

    def _unfollow(self, entity: Entity) -> None:
        self._history.unfollow(entity.body)
        self._history.unfollow(self._roster.get(entity.player))

    def enter(self, tick: int, phase: Phase) -> None:
        self._journal.now = moment(tick, phase)

    def control(self, tick: int, own: Controls | None) -> None:
        """Every avatar's, in the order of their seats. `own` is this player's, on a live tick."""
        runner, control = self._runner, self._runner.hooks.control
        players = self._roster.players.values() if control else ()
        tuned = self._journal.contents.alterations.tuned
        for player in sorted(players, key=lambda player: player.seat or 0):
            if not (control and player.body and player.body.space):
                continue
            hands, latched = player._hands, player._hands.now
            self.names.cause = player.id
            try:
                if own and player.id == self._session.me:
                    hands.now = own
                    control(runner.room, player, STEP)
                else:
                    hands.now = self._inputs.of(player.id).at(tick).controls
                    tuned.clear()
                    runner.replay(control, player)
                    if tuned and player.id != self._session.me:
                        self.guessed_joints |= dict.fromkeys(tuned, self._history.present)
            finally:
                hands.now, self.names.cause = latched, None
        # What it did through `room` is done again after it, so that nothing is added twice.
        self.enter(tick, Phase.BEFORE_PHYSICS)
        self._journal.note_simulated()

    def physics(self, tick: int) -> Frame | None:
        """Returns the frame, if one is saved at this tick."""
        space = self._scene.space
        self._platforms.place(tick)
        for action in self.before_physics:
            action(tick)
        self._journal.note_simulated()
        self.enter(tick, Phase.AFTER_PHYSICS)
        self._mass_override.add(entity.body for entity in self._suspension.held)
        try:
            with self._callbacks.running():
                self._substeps.step(self._after_substep)
        finally:
            self._mass_override.drop()
        self._after_substep()
        self._suspension.after_step()
        self._carrying.place()
        self._journal.note_simulated()
        if tick <= self._history.present:
            self._journal.run(again=True)
        self._live_ticks += tick > self._history.present
        self._history.present = max(tick, self._history.present)
        sleep_still_bodies(space, self._history, tick)
        self.enter(tick + 1, Phase.BEFORE_CONTROL)
        return None if tick % FRAME_TICKS else self._history.save(tick)

    def _after_substep(self) -> None:
        self._scene.space.catch_up()
        for action in self.after_substep:
            action()

    def _run_unseen(self, tick: int, *, again: bool) -> None:
        self._clock.tick, self._clock.time = tick, tick * STEP
        self._journal.run(again=again)
        self.control(tick, None)
        self._journal.run(again=again)
        if again:
            self._carrying.arrange(tick)
        else:
            self._carrying.note(tick)
        if frame := self.physics(tick):
            self._corrections.apply(frame)

    @contextmanager
    def _unseen(self) -> Iterator[None]:
        """`room` does nothing meanwhile, and knows the bodies and joints that have gone since."""
        clock, registry = self._clock, self._scene.registry
        live = clock.tick, clock.time
        gone = [e for e in self._journal.contents.gone.values() if e.id not in registry.by_id]
        named = {e.name: e for e in gone if e.whole is e and e.name not in registry.by_name}
        registry.by_id.update({entity.id: entity for entity in gone})
        registry.by_name.update(named)
        joints = self._scene.joints
        joints.former = self._journal.contents.former_joints()
        self._runner.is_replay = True
        try:
            yield
        finally:
            self._runner.is_replay = False
            clock.tick, clock.time = live
            joints.former = None
            for entity in gone:
                del registry.by_id[entity.id]
            for name in named:
                del registry.by_name[name]

    def catch_up(self, last: int) -> None:
        """Run the ticks that this tab has missed."""
        with self._unseen():
            for tick in range(self._history.present + 1, last + 1):
                self._run_unseen(tick, again=False)

    def rewind(self) -> tuple[int, float]:
        """Returns how many ticks it ran again, and the furthest that it moved a body."""
        history, journal = self._history, self._journal
        frame, history.wrong_from = history.at(history.wrong_from - 1), inf
        before = history.bodies.read()
        self._reports.rewind(frame.tick)
        self._callbacks.repeats.rewind(frame.tick)
        self.names.rewind(frame.tick)
        self._carrying.begin_rewind()
        with self._unseen():
            self._clock.tick, self._clock.time = frame.tick, frame.tick * STEP
            with self._callbacks.silenced(frame):
                journal.contents.undo(moment(frame.tick, Phase.AFTER_PHYSICS))
                self._carrying.arrange(frame.tick)
                history.restore(frame)
            self._corrections.apply(frame)
            self.enter(frame.tick + 1, Phase.BEFORE_CONTROL)
            for tick in range(frame.tick + 1, history.present + 1):
                self._run_unseen(tick, again=True)
            journal.contents.redo(journal.now)
            journal.redo_own()
            self._carrying.arrange(None)
            self._reports.keep_broken()
            journal.note_simulated()
        return history.present - frame.tick, self._ease_from(before)

    def _ease_from(self, before: State) -> float:
        """Leave each picture where it was, to catch up. Returns the furthest that one must go."""
        furthest, span, smoothing = 0.0, self._scene.span, self._scene.smoothing
        jumped, self._corrections.jumped = self._corrections.jumped, set()
        # A joiner first has riders as they were a while ago, which is not worth sliding from.
        arriving = self._live_ticks < WINDOW
        for body, old, new in self._history.bodies.read().changes_since(before):
            if not (entity := self._scene.registry.of(body)):
                continue
            offset = old[0] - new[0], old[1] - new[1], old[2] - new[2]
            distance = hypot(offset[1], offset[2])
            if (arriving and entity.riding) or entity in jumped or not distance < span / 2:
                smoothing.jumped(entity)
            elif distance + abs(offset[0]) * entity.reach > span * _UNSEEN_VIEWS:
                furthest = max(furthest, distance)
                smoothing.show_at(entity, motion.displaced(smoothing.motion(entity), offset))
        return furthest

    def trim(self) -> None:
        self._history.trim()
        oldest = self._history.frames[0].tick
        self.names.trim(oldest)
        self._journal.contents.alterations.tuned.clear()
        for joint, tick in list(self.guessed_joints.items()):
            if tick < self._history.present - WINDOW:
                del self.guessed_joints[joint]
        self._journal.trim(moment(oldest, Phase.AFTER_PHYSICS))
        for part in (self._corrections, self._reports, self._carrying, self._callbacks.repeats):
            part.trim(oldest)
