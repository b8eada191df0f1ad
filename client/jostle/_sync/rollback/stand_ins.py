"""Parts that other layers lean on, as a predicted room has them: nothing is in the past."""

from collections.abc import Callable

from jostle._authoring.runner import Runner
from jostle._physics import motion
from jostle._protocol import messages as m
from jostle._protocol.records import STEP, Motion
from jostle._sync.net.clock import Clock
from jostle._sync.net.jitter_buffer import JitterBuffers
from jostle._sync.net.session import Session
from jostle._sync.net.timeline import Timeline
from jostle._sync.platforms.motion import Platforms
from jostle._sync.platforms.riders import Riders
from jostle._sync.remote.copies import Copies
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.scene import Scene

from .carrying import Carrying
from .corrections import Corrections
from .history import History
from .journal import Journal
from .ticks import Phase, moment


class PresentTimeline(Timeline):
    """Another tab's deed takes effect at once. What it changes is so from its own tick."""

    def __init__(
        self,
        session: Session,
        buffers: JitterBuffers,
        history: History,
        journal: Journal,
        carrying: Carrying,
    ) -> None:
        super().__init__(session, buffers)
        self._history = history
        self._journal = journal
        self._carrying = carrying

    def at(self, sender: int, tick: int, action: Callable[[], None]) -> None:
        action()

    def after(self, sender: int, tick: int, action: Callable[[], None]) -> None:
        history = self._history
        if not (tick and history.savepoints) or sender == self._session.me:
            action()
            return
        tick, loads = max(tick, history.savepoints[0].tick), self._carrying.snapshot()
        with self._journal.since(moment(tick + 1, Phase.BEFORE_PHYSICS)):
            action()
        if self._carrying.backdate(tick, loads) and tick < history.present:
            history.doubt(tick + 1)


class SimulatedCopies(Copies):
    def __init__(self, corrections: Corrections) -> None:
        self._corrections = corrections

    def receive(self, snapshot: m.Snapshot) -> None:
        self._corrections.receive(snapshot)

    def restart(self, entity: Entity, appear: m.Appear) -> None:
        self.clear(entity)
        self._corrections.appear(entity, appear)


class TimedPlatforms(Platforms):
    """An order that comes late is a reason to rewind, so every tab has the same course."""

    def __init__(
        self, scene: Scene, clock: Clock, runner: Runner, riders: Riders, history: History
    ) -> None:
        super().__init__(scene, clock, runner, riders)
        self._history = history

    def ordered(self, order: m.Ordered) -> None:
        for entity, path in self._paths.items():
            if entity.number == order.platform:
                path.take(order, order.time)
                self._history.doubt(int(order.time / STEP) - 1)

    def place(self, tick: int) -> None:
        """Set each so that the tick's step brings it to its place."""
        self._time = tick * STEP
        for entity in self._paths:
            ahead: Motion = self._motion(entity, self._time)
            entity.motion_ahead = ahead
            entity.put(motion.shifted(ahead, -1))
