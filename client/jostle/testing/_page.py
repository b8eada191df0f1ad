"""A simulated tab's page: it runs the game's drawing, and notes each call as the game made it."""

from collections.abc import Callable, Iterator
from functools import cache, wraps
from inspect import getmembers, isfunction, signature
from types import SimpleNamespace
from typing import Any
from weakref import WeakKeyDictionary

from jostle._client.client import Client
from jostle._drawing.display_list import DisplayList
from jostle._drawing.layers import Layer
from jostle._drawing.stage import Stage
from jostle.errors import UsageError
from jostle.screen import Screen

_DRAW_NOTHING = ("pose", "follow", "hide_cursors", "erasing")
# What Jostle draws over the game, and the words that each shows.
_OVERLAYS = {"bubble": "text", "cursor": "name"}
_WORDS = ("text", "label")
# A frame asked for this long after its step shows that step, and no blend with the one before.
_SETTLED_SECONDS = 1.0


class Drawn(SimpleNamespace):
    """One call on `screen`. `kind` is the method's name, and each argument is an attribute."""

    kind: str


class Drawing(list[Drawn]):
    """The calls that made one frame, in order."""

    def of(self, kind: str) -> list[Drawn]:
        return [drawn for drawn in self if drawn.kind == kind]

    @property
    def texts(self) -> list[str]:
        """What `screen.text` wrote."""
        return [drawn.text for drawn in self.of("text")]

    @property
    def buttons(self) -> list[str]:
        """The labels of the buttons that can be pressed."""
        return [drawn.label for drawn in self.of("button") if drawn.enabled]

    @property
    def caption(self) -> str:
        return next((drawn.text for drawn in reversed(self.of("caption"))), "")


class Page:
    def __init__(self, client: Client) -> None:
        self.stage = Stage(client)
        self._screen = self.stage.screen = _noting_screen()(self.stage.display_list)

    def draw(self, now: float) -> Drawing:
        self._screen.drawing = Drawing()
        self.stage.render(now + _SETTLED_SECONDS)
        for kind, _, *values in self.stage.display_list.commands:
            if kind in _OVERLAYS:
                self._screen.drawing.append(Drawn(kind=kind, **{_OVERLAYS[kind]: values[2]}))
        return self._screen.drawing

    def type(self, label: str, text: str, enter: bool, drawing: Drawing) -> None:
        """Replace what a field of the frame just drawn holds."""
        fields = {drawn.label: drawn for drawn in reversed(drawing.of("field"))}
        if label not in fields:
            others = ", ".join(map(repr, reversed(fields))) or "none"
            raise UsageError(f"The field {label!r} is not drawn. Those to type in now: {others}.")
        line = text.replace("\n", " ")[: fields[label].max_length]
        self.stage.display_list.fields.type(label, 0, line, enter, None)

    def press(self, label: str, drawing: Drawing) -> None:
        """Click a button of the frame just drawn. The game hears of it in the next."""
        alike = [drawn for drawn in drawing.of("button") if drawn.label == label]
        enabled = [repeat for repeat, drawn in enumerate(alike) if drawn.enabled]
        if not enabled:
            trouble = "is disabled" if alike else "is not drawn"
            others = ", ".join(map(repr, drawing.buttons)) or "none"
            raise UsageError(f"The button {label!r} {trouble}. Those to press now: {others}.")
        self.stage.buttons.press(label, enabled[0])


class _NotingScreen(Screen):
    def __init__(self, display_list: DisplayList) -> None:
        super().__init__(display_list)
        self.drawing = Drawing()
        self._calls: WeakKeyDictionary[Layer, list[Drawn]] = WeakKeyDictionary()

    def layer(self, function: Callable[..., object], *args: Any) -> None:
        """A frame that shows a layer lists the calls that drew it, however long ago."""
        start = len(self.drawing)
        super().layer(function, *args)
        if not self._in_layer:
            layer = self._list.layers.shown[-1]
            self.drawing[start:] = self._calls.setdefault(layer, self.drawing[start:])


@cache
def _noting_screen() -> type[_NotingScreen]:
    methods = {
        name: _noted(method)
        for name, method in getmembers(_NotingScreen, isfunction)
        if not name.startswith("_") and name not in _DRAW_NOTHING
    }
    return type("Screen", (_NotingScreen,), methods)


def _noted(method: Callable[..., Any]) -> Callable[..., Any]:
    parameters = signature(method)

    @wraps(method)
    def noted(screen: _NotingScreen, *args: Any, **kwargs: Any) -> Any:
        args, kwargs = tuple(map(_kept, args)), {k: _kept(v) for k, v in kwargs.items()}
        result = method(screen, *args, **kwargs)
        call = parameters.bind(screen, *args, **kwargs)
        call.apply_defaults()
        values = {k: str(v) if k in _WORDS else v for k, v in call.arguments.items() if k != "self"}
        screen.drawing.append(Drawn(kind=method.__name__, erases=screen._erasing, **values))
        return result

    return noted


def _kept(value: Any) -> Any:
    """A generator can be read only once."""
    return list(value) if isinstance(value, Iterator) else value
