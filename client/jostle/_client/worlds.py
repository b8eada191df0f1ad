"""A tab's worlds, one for each round: building them, and knowing which is the present one."""

from collections import deque
from collections.abc import Callable

from jostle._authoring.context import ENGINE
from jostle._sync.replication.level import Built, Seeds
from jostle.game import Game

from .diagnosis import Diagnosis
from .interpolated import InterpolatedWorld
from .tab import Tab
from .world import World


class Worlds:
    present: World
    first: Built
    """What set-up made before this tab had joined."""

    def __init__(self, tab: Tab, show: Callable[[World], None]) -> None:
        """`show` makes a world the one that the game sees through `room`."""
        self._tab = tab
        self._show = show
        self._kind = _kind_of_world(tab.game)
        self.diagnosis: Diagnosis | None = None

    def begin_first(self) -> Built:
        """If set-up draws on `random`, nobody plays this round, as it lacks the room's seed."""
        undo = self._tab.modules.keep_globals()
        self.first = self.begin(0, 0)
        if self.first.drew:
            undo()
        return self.first

    def begin(self, first_revision: int, seed: int) -> Built:
        self.present = self._enter(self._kind(self._tab, first_revision))
        self.present.seat_players()
        self.diagnosis = None
        return self.present.set_up(Seeds(seed))

    def rehearse(self, seeds: Seeds) -> Built:
        """Run set-up in a world that is then thrown away."""

        def set_up() -> Built:
            return self._enter(self._kind(self._tab, 0)).set_up(seeds)

        undo = self._tab.modules.keep_globals()
        try:
            return self._tab.runner.run(ENGINE, set_up)
        finally:
            undo()
            self._enter(self.present)

    def _enter(self, world: World) -> World:
        self._show(world)
        world.take_over()
        return world

    def step(self, advice: deque[str] | None) -> None:
        """With somewhere to put `advice`, look for physics that has gone wrong."""
        world = self.present
        if advice is not None and not self.diagnosis:
            self.diagnosis = Diagnosis(self._tab, world, advice)
        before = world.scene.space.reading
        try:
            world.step()
        finally:
            if self.diagnosis:
                self.diagnosis.after_step(before)


def _kind_of_world(game: Game) -> type[World]:
    if not game.predict:
        return InterpolatedWorld
    from .predicted import PredictedWorld  # Only now, so that other games do not load it.

    return PredictedWorld
