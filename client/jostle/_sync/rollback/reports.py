"""What the simulation has found or done. Every tab has it; one reports it, once it settles."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from math import inf

from jostle._protocol.records import STEPS_PER_SECOND
from jostle._sync.net.session import Session
from jostle._sync.scene.aspects import Key
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.scene import Scene

from .inputs import Inputs
from .repeats import SAME_TICKS, Repeats
from .ticks import WINDOW

# How long a report waits for a silent witness to be replaced. Raising it outlasts longer outages.
_KEPT_TICKS = 10 * STEPS_PER_SECOND
# How long this tab's own wait for it. Two tabs may each wait for the other, so raising it keeps
# order over longer round trips, and lets both fall further behind.
_HELD_TICKS = 24


@dataclass(slots=True)
class Report:
    tick: int
    witness: Callable[[], Entity | None] | None
    """Gives the body whose owner reports it. Without that, it is this tab's own."""
    send: Callable[[], None]
    keys: Sequence[Key] = ()
    """What it has changed."""
    assigned: Sequence[Key] = ()
    """Those of them that this tab's own code has set outright, and not by a sum."""


class Reports:
    def __init__(self, scene: Scene, session: Session, inputs: Inputs) -> None:
        self._session = session
        self._clock = session.clock
        self._inputs = inputs
        self._found: dict[int, dict[Hashable, Report]] = {}
        """By tick, what has yet to settle."""
        self._repeats = Repeats()
        self._waiting: list[Report] = []
        self._settled_to = -1
        self.held_from = inf
        """The tick of the first of this tab's own that has settled, and has yet to be sent."""
        self._reported_to: dict[Entity, int] = {}
        """The tick up to which a body's earlier owners have reported."""
        self._last_owner: dict[Entity, tuple[int, int]] = {}
        """For a body that has gone: who owned it, and when it went."""
        scene.removed.connect(self._removed)

    def _removed(self, entity: Entity) -> None:
        self._last_owner[entity] = (entity.owner, self._clock.tick)

    def add(self, key: Hashable, report: Report, *, once: bool = False) -> None:
        """The key tells it from what a rewind finds again, at about the same tick."""
        found, count = self._found.setdefault(report.tick, {}), 0
        while not once and (key, count) in found:
            count += 1
        found.setdefault((key, count), report)

    def rewind(self, to: int) -> None:
        self._found = {tick: found for tick, found in self._found.items() if tick <= to}
        self._repeats.rewind(to)

    def changing_hands(self, entity: Entity) -> None:
        if entity.owner and entity.owner != self._session.me:
            self._reported_to[entity] = self._settled(entity.owner)

    def _settled(self, player: int) -> int:
        """A player who is out of sight is not heard from, and is taken to be keeping up."""
        settled = self._inputs.of(player).settled
        return self._clock.tick - WINDOW if settled is None else settled

    def settle(self, settled: int, *, is_last: bool = False) -> list[Report]:
        """Returns those that are to be sent now, in order."""
        for tick in sorted(each for each in self._found if each <= settled):
            for key, report in self._found.pop(tick).items():
                old = (
                    self._repeats.is_repeat(key, tick)
                    if report.witness
                    else tick <= self._settled_to
                )
                self._waiting += [] if old else [report]
        self._settled_to = settled
        return self._due(is_last)

    def _due(self, is_last: bool) -> list[Report]:
        """An assignment waits for another's report of an earlier change, which would undo it."""
        waiting, self._waiting, self.held_from = self._waiting, [], inf
        due, awaited = [], set[Key]()
        for report in sorted(waiting, key=lambda each: each.tick):
            if (author := self._author(report)) == self._session.me:
                if is_last or (self.held_from == inf and awaited.isdisjoint(report.assigned)):
                    due.append(report)
                else:
                    self.held_from = min(self.held_from, report.tick)
                    self._waiting.append(report)
            elif author is not None and self._is_awaited(report, author):
                self._waiting.append(report)
                if report.tick > self._settled_to - _HELD_TICKS:
                    awaited.update(report.keys)
        return due

    def _author(self, report: Report) -> int | None:
        """None if an earlier owner has reported it."""
        if not report.witness:
            return self._session.me
        if (witness := report.witness()) and report.tick > self._reported_to.get(witness, -1):
            return witness.owner or self._last_owner.get(witness, (0, 0))[0]
        return None

    def _is_awaited(self, report: Report, author: int) -> bool:
        return self._settled(author) < report.tick > self._clock.tick - _KEPT_TICKS

    def unreported(self) -> set[Key]:
        """What has settled here, and waits for a silent witness. The word cannot hold it yet."""
        return {key for report in self._waiting for key in report.keys}

    def restart(self, tick: int) -> None:
        """What was found before a gap can no longer be taken back."""
        for report in self.settle(max(self._found, default=0)):
            report.send()
        self._settled_to = tick
        self._reported_to = {e: min(at, tick) for e, at in self._reported_to.items()}

    def trim(self, before: int) -> None:
        # What a rewind has found again may wait long to settle, and is still a repeat then.
        self._repeats.trim(min(before, min(self._found, default=before) - SAME_TICKS - 1))
        before -= _KEPT_TICKS
        self._reported_to = {e: at for e, at in self._reported_to.items() if at > before}
        self._last_owner = {e: last for e, last in self._last_owner.items() if last[1] > before}
