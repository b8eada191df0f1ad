"""The rolls of one round in one tab: preparing each throw, playing it, and telling the game."""

from math import inf
from typing import TYPE_CHECKING

from jostle._protocol import actions
from jostle._protocol import messages as m
from jostle._protocol.records import STEP
from jostle.dice import Roll
from jostle.errors import UsageError

if TYPE_CHECKING:
    from jostle._client.world import World

    from .recording import Pose, Recording
    from .throw import Throw

# By now any throw has been prepared and played, so an older roll is simulated only to be drawn.
SURELY_OVER_SECONDS = 5.0
SLICES_PER_STEP = 2
_HEARD_SECONDS = 0.25
_LOUDEST_KNOCK = 12.0


class Showing:
    """One roll's throw in this tab."""

    def __init__(self, table: "Table", rolled: m.Rolled) -> None:
        self.table = table
        self.rolled = rolled
        self.roll = Roll(self)
        self.resting = False
        self.recording: Recording | None = None
        self.start = inf
        self.drawn_at = -inf
        self._throw: Throw | None = None

    @property
    def end(self) -> float:
        if self.recording:
            return self.start + self.recording.seconds
        return self.rolled.time + SURELY_OVER_SECONDS

    def prepare(self) -> None:
        """Do one slice of the simulation."""
        from .throw import Throw  # here, so that a game without dice never loads it

        throw = self._throw = self._throw or Throw(self.rolled.seed, self.rolled.values)
        throw.work()
        if throw.recording:
            # A slice takes a step, and every tab counts the same slices: all are ready by then.
            self.start = self.rolled.time + throw.slices * STEP
            self.recording, self._throw = throw.recording, None
            if self.resting:
                self.recording.keep_only_the_end()

    def now(self) -> "tuple[list[Pose], float]":
        """The dice as they are drawn in this frame, if at all, and the seconds since the throw."""
        world = self.table.world
        self.drawn_at = world.clock.time
        if not self.recording:
            self.table.unprepared[self] = None
            return [], 0
        seconds = inf if self.resting else world.clock.time + world.view._alpha * STEP - self.start
        return self.recording.poses(seconds) if seconds >= 0 else [], seconds


class Table:
    def __init__(self, world: "World") -> None:
        self.world = world
        self.rolls: list[Roll] = []
        self.unprepared: dict[Showing, None] = {}
        self._moving: list[Showing] = []
        self._last_landed: Showing | None = None
        self._joined: float | None = None

    def roll(self, count: int) -> None:
        if type(count) is not int or not 1 <= count <= actions.MAX_DICE:
            raise UsageError(
                f"room.roll takes a whole number of dice, 1 to {actions.MAX_DICE}, not {count!r}."
            )
        self.world.deeds.do(actions.Roll(count))

    def synchronise(self, rolls: tuple[m.Rolled, ...]) -> None:
        """Take the relay's latest rolls from a Welcome. Those already here carry on."""
        now, first = self.world.clock.time, self._joined is None
        if first:
            self._joined = now
        known = {roll._showing.rolled for roll in self.rolls}
        # A relay that was restored from its store may have forgotten its last rolls.
        oldest = rolls[0].number if rolls else -inf
        self.rolls = [r for r in self.rolls if r.number < oldest or r._showing.rolled in rolls]
        self._moving = [showing for showing in self._moving if showing.roll in self.rolls]
        for rolled in rolls:
            if rolled not in known:
                self.rolled(rolled)
        if first:
            self._land(now)

    def rolled(self, rolled: m.Rolled) -> None:
        showing = Showing(self, rolled)
        self.rolls.append(showing.roll)
        self._moving.append(showing)
        self.unprepared[showing] = None

    def step(self) -> None:
        """Called once at the end of each step."""
        if not (self._moving or self.unprepared):
            return
        in_view_first = sorted(self.unprepared, key=lambda showing: -showing.drawn_at)
        for showing in in_view_first[:SLICES_PER_STEP]:
            showing.prepare()
            if showing.recording:
                del self.unprepared[showing]
        now = self.world.clock.time
        for showing in self._moving:
            if showing.recording and now - showing.drawn_at < _HEARD_SECONDS:
                knock = showing.recording.knock(now - showing.start)
                if knock:
                    self.world.room.play("click", min(1.0, knock / _LOUDEST_KNOCK))
        self._land(now)

    def _land(self, now: float) -> None:
        for showing in [showing for showing in self._moving if showing.end <= now]:
            self._moving.remove(showing)
            self.unprepared.pop(showing, None)
            showing.resting = True
            if self._last_landed and self._last_landed.recording:
                self._last_landed.recording.keep_only_the_end()
            self._last_landed = showing
            if self._joined is None or showing.end > self._joined:
                self.world.notify("roll", showing.roll)
