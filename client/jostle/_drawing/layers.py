"""Drawings that are kept from frame to frame. The painter is sent each one once."""

import copy
from array import array
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, is_dataclass
from functools import partial
from itertools import count
from types import CellType, FunctionType
from typing import Any

Command = tuple[Any, ...]

# Layers that a frame did not show. Raising it redraws less for a game that switches between many,
# and holds more memory.
_IDLE_KEPT = 32


@dataclass(eq=False)
class Layer:
    function: Callable[..., object]
    recipe: tuple[Any, ...]
    args: tuple[Any, ...]
    parts: list[Command]
    """The commands that show it: one for what is in the world, and one for what is fixed."""

    def is_of(self, function: Callable[..., object]) -> bool:
        return function == self.function or _recipe(function) == self.recipe


class Layers:
    def __init__(self) -> None:
        self._ids = count()
        self._idle: list[Layer] = []
        self.shown: list[Layer] = []
        """In this frame, in order."""
        self._redrawn: list[Callable[..., object]] = []
        self._new: list[tuple[int, list[Command]]] = []

    def begin_frame(self) -> None:
        self._idle, self.shown = self.shown + self._idle, []

    def show(
        self,
        function: Callable[..., object],
        args: tuple[Any, ...],
        draw: Callable[[], list[Command]],
    ) -> Layer:
        layer = next((old for old in self._idle if old.is_of(function) and old.args == args), None)
        if layer:
            self._idle.remove(layer)
        else:
            kept, commands, parts = _as_it_is_now(args), draw(), []
            for fixed in (False, True):
                if part := [command for command in commands if command[1] == fixed]:
                    self._new.append((id := next(self._ids), part))
                    parts.append(("layer", fixed, id))
            layer = Layer(function, _recipe(function), kept, parts)
            self._redrawn.append(function)
        self.shown.append(layer)
        return layer

    def changes(self) -> dict[str, Any]:
        """At the end of a frame: any of "layers", which are new, and "goneLayers"."""
        kept = [old for old in self._idle if not any(map(old.is_of, self._redrawn))][:_IDLE_KEPT]
        gone = [id for old in self._idle if old not in kept for _, _, id in old.parts]
        changes = {"layers": self._new, "goneLayers": gone}
        self._idle, self._redrawn, self._new = kept, [], []
        return {key: value for key, value in changes.items() if value}


def _recipe(function: Callable[..., object]) -> tuple[Any, ...]:
    """What makes two functions the same, as a lambda in `draw` is a new object in each frame."""
    if isinstance(function, partial):
        return _recipe(function.func), function.args, function.keywords
    if isinstance(function, FunctionType):
        closure = [_copy_of(cell) for cell in function.__closure__ or ()]
        return function.__code__, function.__defaults__, function.__kwdefaults__, closure
    return (function,)


def _copy_of(cell: CellType) -> CellType:
    try:
        return CellType(cell.cell_contents)
    except ValueError:  # Its variable has no value yet.
        return CellType()


def _as_it_is_now(value: Any) -> Any:
    """Equal to `value` until that is changed in place. Other objects stand for themselves."""
    if isinstance(value, tuple):
        return tuple(map(_as_it_is_now, value))
    if isinstance(value, list):
        return list(map(_as_it_is_now, value))
    if isinstance(value, deque):
        return deque(map(_as_it_is_now, value))
    if isinstance(value, Mapping):
        return {key: _as_it_is_now(item) for key, item in value.items()}
    if isinstance(value, set):
        return set(value)
    if isinstance(value, bytearray | array):
        return value[:]
    if is_dataclass(value) and type(value).__eq__ is not object.__eq__:
        twin = copy.copy(value)
        for field in fields(value):
            object.__setattr__(twin, field.name, _as_it_is_now(getattr(value, field.name)))
        return twin
    return value
