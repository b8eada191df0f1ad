"""The rolls of one round in one tab: preparing each throw, playing it, and telling the game."""

from math import inf

from jostle._authoring.output import Output, Sound
from jostle._authoring.runner import Runner
from jostle._dice.roll import Roll
from jostle._dice.showing import Showing
from jostle._protocol import actions
from jostle._protocol import messages as m
from jostle._protocol.records import STEP
from jostle._sync.net.clock import Clock
from jostle._sync.scene.scene import Scene
from jostle.errors import UsageError

from .acting import Acting

# Raising it prepares more rolls at once, in a slower step.
SLICES_PER_STEP = 2
# Raising it keeps dice audible for longer after they were last drawn.
_HEARD_SECONDS = 0.25
# The knock that plays at full volume. Raising it makes dice quieter.
_LOUDEST_KNOCK = 12.0


class Dice:
    def __init__(
        self, scene: Scene, clock: Clock, runner: Runner, output: Output, acting: Acting
    ) -> None:
        self._scene = scene
        self._clock = clock
        self._runner = runner
        self._output = output
        self._acting = acting
        self.rolls: list[Roll] = []
        self.unprepared: dict[Showing, None] = {}
        self._moving: dict[Showing, Roll] = {}
        self._last_landed: Showing | None = None
        self._joined: float | None = None

    def roll(self, count: int) -> None:
        if type(count) is not int or not 1 <= count <= actions.MAX_DICE:
            raise UsageError(
                f"room.roll takes a whole number of dice, 1 to {actions.MAX_DICE}, not {count!r}."
            )
        self._acting.do(actions.Roll(count))

    def synchronise(self, rolls: tuple[m.Rolled, ...]) -> None:
        """Take the relay's latest rolls from a Welcome. Those already here carry on."""
        now, first = self._clock.time, self._joined is None
        if first:
            self._joined = now
        known = {roll._showing.rolled for roll in self.rolls}
        # A relay that was restored from its store may have forgotten its last rolls.
        oldest = rolls[0].number if rolls else -inf
        self.rolls = [r for r in self.rolls if r.number < oldest or r._showing.rolled in rolls]
        self._moving = {
            showing: roll for showing, roll in self._moving.items() if roll in self.rolls
        }
        for rolled in rolls:
            if rolled not in known:
                self.rolled(rolled)
        if first:
            self._land(now)

    def rolled(self, rolled: m.Rolled) -> None:
        showing = Showing(rolled, self._drawn)
        self._moving[showing] = Roll(showing)
        self.rolls.append(self._moving[showing])
        self.unprepared[showing] = None

    def _drawn(self, showing: Showing) -> float:
        showing.drawn_at = self._clock.time
        if not showing.recording:
            self.unprepared[showing] = None
        return self._clock.time + self._scene.smoothing.alpha * STEP

    def step(self) -> None:
        """Called once at the end of each step."""
        if not (self._moving or self.unprepared):
            return
        in_view_first = sorted(self.unprepared, key=lambda showing: -showing.drawn_at)
        for showing in in_view_first[:SLICES_PER_STEP]:
            showing.prepare()
            if showing.recording:
                del self.unprepared[showing]
        now = self._clock.time
        for showing in self._moving:
            if showing.recording and now - showing.drawn_at < _HEARD_SECONDS:
                knock = showing.recording.knock(now - showing.start)
                if knock:
                    self._output.sounds.append(Sound("click", min(1.0, knock / _LOUDEST_KNOCK)))
        self._land(now)

    def _land(self, now: float) -> None:
        for showing in [showing for showing in self._moving if showing.end <= now]:
            roll = self._moving.pop(showing)
            self.unprepared.pop(showing, None)
            showing.resting = True
            if self._last_landed and self._last_landed.recording:
                self._last_landed.recording.keep_only_the_end()
            self._last_landed = showing
            if self._joined is None or showing.end > self._joined:
                self._runner.notify("roll", roll)
