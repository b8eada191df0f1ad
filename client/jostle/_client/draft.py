"""What one run of a rule has asked for, on top of what earlier rules did that is not yet back."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pymunk

from jostle._protocol import actions as a

from .guarding import read_only
from .registry import Registry
from .values import Codec

_FIX = "Change a body's data with room.set_data, and properties with room.set_properties."


class Draft:
    """A rule's effects take a round trip to show. The rules that follow must not miss them."""

    def __init__(self, codec: Codec, earlier: Iterable[a.Effect]) -> None:
        self.effects: list[a.Effect] = []
        self.despawned: set[int] = set()
        """By earlier rules only, so that a rule can still read what it has just despawned."""
        self._codec = codec
        self._changes: dict[tuple[type, int], list[bytes]] = {}
        for effect in earlier:
            self._note(effect)
            if isinstance(effect, a.Despawn):
                self.despawned.add(effect.body)

    def add(self, effect: a.Effect) -> None:
        self.effects.append(effect)
        self._note(effect)

    def _note(self, effect: a.Effect) -> None:
        if isinstance(effect, a.SetData):
            self._changes.setdefault((a.SetData, effect.body), []).append(effect.data)
        elif isinstance(effect, a.SetProperties):
            self._changes.setdefault((a.SetProperties, effect.player), []).append(effect.properties)

    def read(self, kind: type, subject: int, known: Mapping[str, Any]) -> Mapping[str, Any]:
        """A body's data or a player's properties, as they will be."""
        if changes := self._changes.get((kind, subject)):
            merged = dict(known)
            for packed in changes:
                merged |= self._codec.unpack(packed)
            known = read_only(merged, _FIX)
        return known


class Without(Mapping[str, pymunk.Body]):
    """`room.bodies` in a rule, less what earlier rules have despawned."""

    def __init__(self, registry: Registry, numbers: set[int]) -> None:
        self._registry, self._numbers = registry, numbers

    def __getitem__(self, name: str) -> pymunk.Body:
        if (entity := self._registry.find(name)).number in self._numbers:
            raise KeyError(name)
        return entity.body

    def __contains__(self, name: object) -> bool:
        return name in self._registry and self._registry.find(str(name)).number not in self._numbers

    def __iter__(self) -> Iterator[str]:
        return filter(self.__contains__, self._registry)

    def __len__(self) -> int:
        return len(self._registry) - len(self._numbers & self._registry.by_number.keys())
