"""The last value of every key that a game has changed in play."""

from collections.abc import Iterator

from jostle._protocol.changes import JOINT, PLAYER, Ref, Set, subjects

from .errors import RefusalError
from .limits import Limits


class Ledger:
    def __init__(self) -> None:
        self.things: dict[Ref, dict[str, Set]] = {}
        self._about: dict[int, dict[Ref, None]] = {}
        self.keys = self.joints = 0

    def __iter__(self) -> Iterator[Set]:
        return (change for keys in self.things.values() for change in keys.values())

    def value(self, ref: Ref, key: str) -> bytes | None:
        change = self.things.get(ref, {}).get(key)
        return change.value if change else None

    def first(self, ref: Ref) -> Set | None:
        """Every change to a thing has the same `ends`."""
        return next(iter(self.things.get(ref, {}).values()), None)

    def about(self, body: int) -> list[Ref]:
        return list(self._about.get(body, ()))

    def check_space(self, limits: Limits, keys: int, joints: int) -> None:
        """Raises unless it can take so many more."""
        if joints > 0 and self.joints + joints > (limit := limits.joints_per_room):
            raise RefusalError("too_many_joints", f"A room holds at most {limit} joints.")
        if keys > 0 and self.keys + keys > (limit := limits.changes_per_room):
            text = f"A room keeps at most {limit} shapes, settings and attributes from play."
            raise RefusalError("too_many_changes", text)

    def keep(self, change: Set) -> None:
        if (keys := self.things.get(change.ref)) is None:
            keys = self.things[change.ref] = {}
            self.joints += change.ref[0] == JOINT
            for body in subjects(change.ref, change.ends):
                self._about.setdefault(body, {})[change.ref] = None
        self.keys += change.key not in keys
        keys[change.key] = change

    def drop_key(self, ref: Ref, key: str) -> None:
        keys = self.things.get(ref, {})
        if key in keys and len(keys) == 1:
            self.drop(ref)
        elif keys.pop(key, None):
            self.keys -= 1

    def drop(self, ref: Ref) -> None:
        if not (first := self.first(ref)):
            return
        self.keys -= len(self.things.pop(ref))
        self.joints -= ref[0] == JOINT
        for body in subjects(ref, first.ends):
            del self._about[body][ref]
            if not self._about[body]:
                del self._about[body]

    def for_next_round(self) -> "Ledger":
        """Players outlast a round, and so does what a game keeps on them."""
        ledger = Ledger()
        for change in self:
            if change.ref[0] == PLAYER:
                ledger.keep(change)
        return ledger
