"""Running one tick, live or again, and rewinding."""

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from math import hypot, inf, isfinite
from typing import NamedTuple

from jostle._authoring.context import Context, Role
from jostle._authoring.hooks import Hook
from jostle._authoring.runner import Runner
from jostle._authoring.seeding import random_kept
from jostle._physics import motion
from jostle._physics.mass_override import MassOverride
from jostle._physics.substeps import Substeps
from jostle._physics.tags import tag_of
from jostle._protocol.records import STEP, Controls
from jostle._sync.authority.suspension import Suspension
from jostle._sync.changes.recorder import Recorder
from jostle._sync.net.clock import Clock
from jostle._sync.net.roster import Roster
from jostle._sync.replication.encoder import not_finite
from jostle._sync.scene.scene import Scene
from jostle.player import Player

from .bodies import State
from .callbacks import SimulatedCollisions
from .carrying import Carrying
from .corrections import Corrections
from .history import History, Savepoint
from .inputs import Inputs
from .journal import Journal, put
from .names import RememberedNames
from .pushes import TimedPushes
from .reports import Reports
from .stand_ins import TimedPlatforms
from .stillness import sleep_still_bodies
from .ticks import SAVE_TICKS, WINDOW, Phase, moment

# A smaller correction, of about half a pixel, is not eased. Raising it saves time, and shows.
_UNSEEN_VIEWS = 1 / 2000

_PHYSICS = Context(Role.PHYSICS, simulated=True)
_PHYSICS_AGAIN = Context(Role.PHYSICS, replayed=True, simulated=True)


class Past(NamedTuple):
    """The parts that remember."""

    inputs: Inputs
    history: History
    journal: Journal
    corrections: Corrections
    reports: Reports
    carrying: Carrying
    names: RememberedNames
    pushes: TimedPushes


class Turns(NamedTuple):
    """What other parts do in each tick, live or again."""

    before_physics: list[Callable[[int], None]]
    after_substep: list[Callable[[], None]]


class Simulation:
    def __init__(
        self,
        scene: Scene,
        roster: Roster,
        runner: Runner,
        recorder: Recorder,
        substeps: Substeps,
        platforms: TimedPlatforms,
        suspension: Suspension,
        clock: Clock,
        past: Past,
        turns: Turns,
        *,
        draws: bool,
    ) -> None:
        """If the game `draws` on `random`, each run of its code has the same draws every time."""
        self._scene = scene
        self._clock = clock
        self._roster = roster
        self._runner = runner
        self._recorder = recorder
        self._substeps = substeps
        self._platforms = platforms
        self._suspension = suspension
        self._past, self._history, self._journal = past, past.history, past.journal
        self._turns = turns
        self._draws = draws
        self._random_kept = random_kept if draws else nullcontext
        self._callbacks = SimulatedCollisions(scene, clock, runner, draws=draws)
        self._mass_override = MassOverride()
        self._live_ticks = 0
        recorder.physics = _PHYSICS

    def enter(self, tick: int, phase: Phase) -> None:
        self._journal.now = moment(tick, phase)

    def control(self, tick: int, own: Controls | None) -> None:
        """Every avatar's, in the order of their seats. `own` is this player's, on a live tick."""
        # What it does through `room` is done again after it, so that nothing is added twice.
        self.enter(tick, Phase.BEFORE_PHYSICS)
        if control := self._runner.hooks.control:
            with nullcontext() if self._callbacks.is_rewinding else self._random_kept():
                for player in sorted(self._roster.players.values(), key=lambda p: p.seat or 0):
                    self._run_control(control, player, tick, own)
        self._journal.note_simulated()

    def _run_control(self, control: Hook, player: Player, tick: int, own: Controls | None) -> None:
        if not (player.body and player.body.space):
            return
        runner, hands, latched = self._runner, player._hands, player._hands.now
        if self._draws:
            random.seed(tag_of(player.body).entity.recipe.seed << 32 | tick % 2**32)
        try:
            if own and player is self._roster.me:
                hands.now = own
                context = Context(Role.CONTROL, counts=True, simulated=True, player=player.id)
                runner.run(context, control, runner.room, player, STEP)
            else:
                hands.now = self._past.inputs.of(player.id).at(tick).controls
                runner.replay(control, player, simulated=True)
        finally:
            hands.now = latched
            self._scene.registry.expected.clear()

    def physics(self, tick: int) -> Savepoint | None:
        """Returns the savepoint, if one is saved at this tick."""
        space = self._scene.space
        self._platforms.place(tick)
        self._past.corrections.footing.arrange(tick)
        for action in self._turns.before_physics:
            action(tick)
        self._journal.note_simulated()
        self.enter(tick, Phase.AFTER_PHYSICS)
        self._mass_override.add(entity.body for entity in self._suspension.held)
        try:
            self._substeps.step(self._after_substep)
        finally:
            self._mass_override.drop()
        self._after_substep()
        if tick > self._history.present or not tick % SAVE_TICKS:
            self._stop_nan(live=tick > self._history.present)
        self._suspension.after_step()
        self._past.carrying.place()
        self._journal.note_simulated()
        self._journal.run(again=tick <= self._history.present)
        self._live_ticks += tick > self._history.present
        self._history.present = max(tick, self._history.present)
        sleep_still_bodies(space, self._history, tick)
        self.enter(tick + 1, Phase.BEFORE_CONTROL)
        return None if tick % SAVE_TICKS else self._history.save(tick)

    def _stop_nan(self, *, live: bool) -> None:
        """Every tab puts such a body back where the last savepoint has it, before it is drawn."""
        reading = self._scene.space.read()
        if isfinite(sum(reading.motions)) or not self._history.savepoints:
            return
        earlier = self._history.savepoints[-1].bodies
        for body in self._scene.space.bodies:
            if not isfinite(sum(motion.read(body))):
                entity = self._scene.registry.of(body)
                if entity and entity.mine and live:
                    self._runner.fault("the physics", not_finite(entity))
                put(body, motion.still(earlier.motion(body.id) or (0, 0, 0, 0, 0, 0)))

    def _after_substep(self) -> None:
        self._scene.space.catch_up()
        if self._recorder.has_deeds:
            self._recorder.commit()
        for action in self._turns.after_substep:
            action()

    def _run(self, tick: int, *, again: bool) -> None:
        self._clock.go_to(tick)
        self._journal.run(again=again)
        self.control(tick, None)
        self._journal.run(again=again)
        if again:
            self._past.carrying.arrange(tick)
        else:
            self._past.carrying.note(tick)
        if savepoint := self.physics(tick):
            self._past.corrections.apply(savepoint)

    @contextmanager
    def _replaying(self) -> Iterator[None]:
        """Meanwhile the clock is that of the tick being run, and nothing is heard or seen."""
        self._callbacks.is_rewinding, self._recorder.physics = True, _PHYSICS_AGAIN
        try:
            with self._clock.kept(), self._random_kept():
                yield
        finally:
            self._callbacks.is_rewinding, self._recorder.physics = False, _PHYSICS

    def catch_up(self, last: int) -> None:
        """Run the ticks that this tab has missed."""
        with self._replaying():
            for tick in range(self._history.present + 1, last + 1):
                self._run(tick, again=False)

    def rewind(self) -> tuple[int, float]:
        """Returns how many ticks it ran again, and the furthest that it moved a body."""
        history, journal = self._history, self._journal
        savepoint, history.wrong_from = history.at(history.wrong_from - 1), inf
        before = history.bodies.read()
        self._past.reports.rewind(savepoint.tick)
        self._callbacks.repeats.rewind(savepoint.tick)
        self._past.names.rewind(savepoint.tick)
        self._past.pushes.rewind(savepoint.tick)
        self._past.carrying.begin_rewind()
        with self._replaying():
            self._clock.go_to(savepoint.tick)
            self._restore(savepoint)
            self._past.corrections.apply(savepoint)
            self.enter(savepoint.tick + 1, Phase.BEFORE_CONTROL)
            for tick in range(savepoint.tick + 1, history.present + 1):
                self._run(tick, again=True)
            journal.redo_own()
            self._past.carrying.arrange(None)
            journal.note_simulated()
        return history.present - savepoint.tick, self._ease_from(before)

    def _restore(self, savepoint: Savepoint) -> None:
        """It takes a step, in which no function of the game's may run."""
        then, callbacks = moment(savepoint.tick, Phase.AFTER_PHYSICS), self._scene.space.callbacks
        callbacks.filter = bool
        self._journal.log.undo(then)
        self._past.carrying.arrange(savepoint.tick)
        with self._scene.space.functions.silenced():
            self._history.restore(savepoint)

    def _ease_from(self, before: State) -> float:
        """Leave each picture where it was, to catch up. Returns the furthest that one must go."""
        furthest, span, smoothing = 0.0, self._scene.span, self._scene.smoothing
        jumped, self._past.corrections.jumped = self._past.corrections.jumped, set()
        # A joiner first has riders as they were a while ago, which is not worth sliding from.
        arriving = self._live_ticks < WINDOW
        for body, old, new in self._history.bodies.read().changes_since(before):
            if not (entity := self._scene.registry.of(body)):
                continue
            offset = old[0] - new[0], old[1] - new[1], old[2] - new[2]
            distance = hypot(offset[1], offset[2])
            leapt = entity in jumped or (entity.whole.player and smoothing.has_jumped(entity))
            if (arriving and entity.riding) or leapt or not distance < span / 2:
                smoothing.jumped(entity)
            elif distance + abs(offset[0]) * entity.reach > span * _UNSEEN_VIEWS:
                furthest = max(furthest, distance)
                smoothing.show_at(entity, motion.displaced(smoothing.motion(entity), offset))
        return furthest

    def trim(self) -> None:
        self._history.trim()
        oldest = self._history.savepoints[0].tick
        self._journal.trim(moment(oldest, Phase.AFTER_PHYSICS))
        for part in (
            self._past.corrections,
            self._past.reports,
            self._past.carrying,
            self._callbacks.repeats,
        ):
            part.trim(oldest)
        self._past.names.trim(oldest)
        self._past.pushes.trim(oldest)
