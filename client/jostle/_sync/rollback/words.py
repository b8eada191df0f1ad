"""The relay's word on keys, in a predicted room.

What every tab simulates needs no word: its author's only confirms it. So each key that has been
guessed at, or spoken of, is compared with the word at the horizon, the last tick of which all is
known. If they differ there, the word goes in at that tick, and a rewind follows.
"""

from collections import deque
from math import inf
from typing import Any, NamedTuple

from jostle._authoring.codec import Codec
from jostle._protocol import messages as m
from jostle._protocol.changes import PRESENCE, Set, is_added
from jostle._protocol.ids import spawner
from jostle._sync.net.session import Session
from jostle._sync.net.timeline import Timeline
from jostle._sync.replication.cells import UNSET, Cell
from jostle._sync.replication.replica import Replica
from jostle._sync.scene.aspects import Aspects, Key, is_in_a_rewind
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.scene import Scene
from jostle._sync.scene.things import Thing

from .inputs import Inputs
from .journal import Journal
from .ticks import SAVE_TICKS, Phase, moment

# A word that nobody foresaw is dated to within this many ticks, so none is compared that near it.
_VAGUE_TICKS = 2 * SAVE_TICKS


class _Word(NamedTuple):
    tick: float
    value: bytes | None
    foreseen: bool


class SettledReplica(Replica):
    def __init__(
        self,
        scene: Scene,
        session: Session,
        codec: Codec,
        timeline: Timeline,
        aspects: Aspects,
        journal: Journal,
        inputs: Inputs,
    ) -> None:
        super().__init__(scene, session, codec, timeline, aspects)
        self._journal = journal
        self._inputs = inputs
        self._building: tuple[int] | None = None
        """A body that is arriving. What it comes with it has had all along, in a rewind too."""
        self._doubts: dict[Cell, deque[_Word]] = {}
        """The word as of the horizon, and those since, in the relay's order."""

    def doubt(self, cell: Cell) -> deque[_Word]:
        if (words := self._doubts.get(cell)) is None:
            words = self._doubts[cell] = deque([_Word(-inf, cell.word, True)])
        return words

    def guess(self, cell: Cell, ticks: float) -> None:
        if ticks and is_in_a_rewind(cell.key):
            self.doubt(cell)
        else:
            super().guess(cell, ticks)

    def hear(self, cell: Cell, word: bytes | None) -> None:
        self.doubt(cell)
        super().hear(cell, word)

    def assume(self, cell: Cell, value: bytes | None) -> None:
        super().assume(cell, value)
        self._doubts.pop(cell, None)

    def told(self, cells: list[Cell], changed: m.Changed) -> None:
        tick = min(changed.tick + self._inputs.of(changed.sender).lag, self._session.clock.tick)
        for cell in cells:
            self.doubt(cell).append(_Word(tick, cell.word, changed.foreseen))
            if changed.foreseen:
                cell.is_local = False
        # What has been added cannot have been foreseen, since a guess at it is another object.
        at_once = [c for c in cells if not changed.foreseen or (not c.key and c.word)]
        dated = changed.tick and not changed.serial
        with self._journal.since(moment(tick + 1, Phase.BEFORE_PHYSICS) if dated else None):
            super().told(at_once, changed)

    def show(self, cells: Any, tick: int | None = None) -> None:
        cells = list(cells)
        super().show(cells, tick)
        now = self._session.clock.tick
        for cell in cells if tick is None else ():
            self._doubts[cell] = deque([_Word(now, cell.word, False)])

    def arrived(self, entity: Entity, changes: tuple[Set, ...], *, new: bool) -> None:
        self._building = (entity.number,) if new and spawner(entity.number) else None
        try:
            super().arrived(entity, changes, new=new)
        finally:
            self._building = None

    def write(self, values: dict[Key, Any], tick: int | None) -> None:
        rewound = {
            (thing, key): value
            for (thing, key), value in values.items()
            if is_in_a_rewind(key) and thing.subjects != self._building
        }
        self._aspects.write({k: v for k, v in values.items() if k not in rewound}, tick)
        if rewound:
            self._journal.write_for_good(rewound)
        self.retire(values)

    def reconcile(self, horizon: int, unreported: set[Key]) -> None:
        log, then, values = self._journal.log, moment(horizon, Phase.AFTER_PHYSICS), {}
        for cell, words in list(self._doubts.items()):
            while len(words) > 1 and words[1].tick <= horizon:
                words.popleft()
            if cell.key and self._has_gone(cell.thing):
                del self._doubts[cell]
                continue
            key = (cell.thing, cell.key)
            if key in unreported or not self._is_clear(cell, words, horizon):
                continue
            later = self._journal.changes_after(key, then)
            if later and cell.thing.entity and not key[1]:
                continue
            if (
                is_in_a_rewind(cell.key)
                and not cell.is_local
                and cell.thing.cells.get(key[1]) is cell
            ):
                value = self.correction(cell, log.value_at(key, then), words[0].value)
                if value is not UNSET:
                    values[key] = value
            # Late input can bring a rewind from before the horizon, which may undo the change.
            if len(words) == 1 and not self._journal.changes_after(key, 0):
                del self._doubts[cell]
        if values:
            self._journal.correct(self.with_weights(values), then + 1)

    def _has_gone(self, thing: Thing) -> bool:
        """Then the relay takes no more word on it, though its author may have had some to give."""
        presence = thing.cells.get(PRESENCE)
        if thing.ref and is_added(thing.ref) and presence and presence.target is None:
            return True
        present = self._scene.registry.by_number
        return any(spawner(number) and number not in present for number in thing.subjects)

    def _is_clear(self, cell: Cell, words: deque[_Word], horizon: int) -> bool:
        """Whether the first word holds all that was done up to the horizon, and nothing later."""
        if any(each.tick <= horizon + _VAGUE_TICKS for each in cell.pending):
            return False
        if any(not word.foreseen and abs(word.tick - horizon) <= _VAGUE_TICKS for word in words):
            return False
        return words[0].tick <= horizon and all(word.tick > horizon for word in list(words)[1:])
