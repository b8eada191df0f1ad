"""Values that a game keeps on bodies, which may also be its own objects and functions."""

from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path, PurePath
from random import Random
from types import FunctionType, MethodType
from typing import Any

import pymunk

from jostle._protocol.merging import GENERATOR, NAMED

from .codec import Codec, build
from .homes import Home, home_of, resident
from .modules import Modules

_INSTANCE, _METHOD, _PATH, _RESIDENT = 12, 14, 15, 16
_PYMUNKS: tuple[Any, ...] = (
    *(pymunk.Body, pymunk.Circle, pymunk.Segment, pymunk.Poly),
    *(pymunk.Body.update_velocity, pymunk.Body.update_position),
    *(pymunk.DampedSpring.spring_force, pymunk.DampedRotarySpring.spring_torque),
    *(getattr(pymunk.constraints, name) for name in pymunk.constraints.__all__),
)


@dataclass(slots=True)
class AtHome:
    """Packs an object that has a home with its contents, and not as a reference."""

    value: Any


class AttributeCodec(Codec):
    """A class or a function travels as its name, which is looked up only in the game's modules."""

    def __init__(self, candidates: list[object], modules: Modules) -> None:
        sprite = import_module("jostle").Sprite
        super().__init__([*candidates, pymunk.ShapeFilter, pymunk.BB, pymunk.Transform, sprite])
        self._modules = modules

    @cached_property
    def _by_name(self) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for each in (*_PYMUNKS, *self._modules.definitions):
            name = each.__qualname__
            while name in found:
                name += "'"
            found[name] = each
        return found

    @cached_property
    def _name_of(self) -> dict[Any, str]:
        return {each: name for name, each in self._by_name.items()}

    def _reduce(self, value: Any) -> Any:
        if type(value) is AtHome:
            return super()._reduce(value.value)
        if type(value) in self._name_of and (home := home_of(value)):
            return self._tagged(_RESIDENT, [self._name_of[type(value)], *home])
        return super()._reduce(value)

    def _reduce_other(self, value: Any) -> Any:
        kind = type(value)
        if kind is Random:
            version, words, gauss = value.getstate()
            return self._tagged(GENERATOR, [version, list(words), gauss])
        if isinstance(value, PurePath):
            return self._tagged(_PATH, value.as_posix())
        if kind is MethodType:
            return self._tagged(_METHOD, [value.__func__, value.__self__])
        if isinstance(value, type | FunctionType):
            if value in self._name_of:
                return self._tagged(NAMED, self._name_of[value])
            raise TypeError(
                f"other tabs cannot find {value.__qualname__}, which is not defined at the top of "
                "one of the game's files. Move it there, or build the body in a @game.prefab."
            )
        if kind in self._name_of and hasattr(value, "__dict__"):
            return self._tagged(_INSTANCE, [self._name_of[kind], vars(value)])
        if hasattr(value, "__index__"):
            return value.__index__()
        raise TypeError(
            f"it holds a {kind.__name__}. To keep that in this tab, start the attribute's name "
            "with _."
        )

    def _restore(self, code: int, packed: bytes) -> Any:
        if code not in (NAMED, _INSTANCE, _METHOD, _PATH, _RESIDENT, GENERATOR):
            return super()._restore(code, packed)
        items = self._unpack(packed)
        if code == NAMED:
            return self._by_name[items]
        if code == _PATH:
            return Path(items)
        if code == _METHOD:
            return MethodType(items[0], items[1])
        if code == GENERATOR:
            generator = Random(0)
            generator.setstate((items[0], tuple(items[1]), items[2]))
            return generator
        if not isinstance(kind := self._by_name[items[0]], type) or hasattr(kind, "_tag"):
            raise TypeError("not a class of plain objects")
        if code == _INSTANCE:
            return build(kind, dict(items[1]))
        home = Home(str(items[1]), items[2], str(items[3]))
        if not hasattr(type(home.part), "_tag") or not home.key or home.key[0] == "_":
            raise TypeError("not a home")
        return resident(kind, home)
