"""What every key was before each change to it, so that a rewind meets the world of its time."""

from typing import Any

from jostle._sync.scene.aspects import Aspects, Key


class UndoLog:
    def __init__(self, aspects: Aspects) -> None:
        self._aspects = aspects
        self._olds: dict[Key, list[tuple[int, Any]]] = {}
        """In order of moment."""

    def note(self, key: Key, moment: int, old: Any) -> None:
        olds = self._olds.setdefault(key, [])
        if not olds or olds[-1][0] < moment:
            olds.append((moment, old))

    def has_changed(self, key: Key, after: float) -> bool:
        olds = self._olds.get(key)
        return bool(olds and olds[-1][0] > after)

    def value_at(self, key: Key, moment: int) -> Any:
        """Once all of that moment was done, as `Aspects.snapshot` would have given it."""
        for when, old in self._olds.get(key, ()):
            if when > moment:
                return old
        return self._aspects.snapshot(*key)

    def undo(self, after: int) -> None:
        values = {}
        for key, olds in self._olds.items():
            while olds and olds[-1][0] > after:
                values[key] = olds.pop()[1]
        if values:
            self._aspects.write(values)

    def trim(self, before: float) -> None:
        kept = ((key, [e for e in olds if e[0] > before]) for key, olds in self._olds.items())
        self._olds = {key: olds for key, olds in kept if olds}
