"""What a `@game.draw` function draws on."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal

import pymunk
from pymunk import Vec2d

from jostle._authoring import checks
from jostle._drawing.display_list import DisplayList
from jostle._drawing.fields import MAX_CHARACTERS, Field
from jostle._drawing.values import (
    Color,
    Point,
    asset,
    css,
    cut,
    extent,
    flattened,
    length,
    number,
    pair,
)
from jostle.errors import UsageError

__all__ = ["Screen"]

_INK = "#f2f5fb"


class Screen:
    """The picture in this tab, drawn afresh for every frame of the display.

    ::

        @game.draw
        def draw(room, screen):
            screen.space()
            screen.text(f"{len(room.players)} playing", (0, 5), fixed=True)

    Later calls paint over earlier ones. Positions and lengths are in the game's units with y up,
    and angles in radians. With ``fixed=True`` a thing ignores the camera: (0, 0) is the middle of
    the window, and the game's ``size`` is always in view. A colour is any CSS colour, or
    (red, green, blue) or (red, green, blue, alpha) from 0 to 255.

    In a game with ``y_down``, y and angles run the other way, and (0, 0) is the view's top left.
    """

    def __init__(self, display_list: DisplayList) -> None:
        self._list = display_list
        self._in_layer = self._erasing = False

    @property
    def size(self) -> Vec2d:
        """The window's width and height in fixed units: the game's size, or more one way."""
        camera = self._list.camera
        return camera.canvas / camera.scale

    def pose(self, body: pymunk.Body | str) -> tuple[Vec2d, float]:
        """The position and angle at which a body, or the body of that name, is drawn.

        Draw from this: ``body.position`` moves in steps and would judder against the rest.
        """
        if not isinstance(body, str | pymunk.Body):
            raise TypeError(f"pose takes a pymunk.Body or a body's name, not {body!r}")
        return self._list.pose(body)

    def follow(
        self,
        target: pymunk.Body | str | Point | None,
        *,
        zoom: float = 1.0,
        smoothing: float = 0.15,
        bounds: pymunk.BB | None = None,
    ) -> None:
        """Move the camera towards a body, a body's name or a point, for the whole frame.

        It trails by about `smoothing` seconds and shows nothing outside `bounds` if it can.
        `None`, which is a spectator's ``room.me.body``, keeps it where it is.
        """
        self._not_in_layer("follow")
        camera = self._list.camera
        if number(zoom, "zoom") <= 0:
            raise ValueError(f"zoom must be above 0, not {zoom!r}")
        if bounds is not None and not isinstance(bounds, pymunk.BB):
            raise TypeError(f"bounds must be a pymunk.BB(left, bottom, right, top), not {bounds!r}")
        if target is None:
            target = camera.center
        elif isinstance(target, pymunk.Body | str):
            target = self._list.pose(target)[0]
        point = Vec2d(*pair(target, "a target that is not a body or its name"))
        camera.follow(point, zoom, length(smoothing, "smoothing"), bounds, self._list.dt)

    def background(self, color: Color, bottom: Color | None = None) -> None:
        """Set the colour behind everything, or with `bottom` a fade from top to bottom."""
        self._list.background = css(color), css(color if bottom is None else bottom)

    def space(self, *, faces: bool = True, names: bool = True) -> None:
        """Draw every shape and joint in ``room.space``, as a game with no draw function does.

        Set ``color`` on a shape or joint to choose its colour, or ``hidden = True`` to leave it
        out. Set ``image`` on a body to draw a picture in place of its shapes. Avatars get their
        player's colour, a face and a name.
        """
        self._not_in_layer("space")
        self._list.commands.append(("space", False, bool(faces), bool(names)))

    def circle(
        self,
        center: Point,
        radius: float,
        color: Color = _INK,
        *,
        width: float = 0,
        fixed: bool = False,
    ) -> None:
        """Draw a disc, or with a `width` its outline."""
        place = *self._at(center, "center", fixed), length(radius, "radius")
        self._add("circle", fixed, *place, css(color), length(width, "width"))

    def line(
        self,
        start: Point,
        end: Point,
        color: Color = _INK,
        *,
        width: float | None = None,
        fixed: bool = False,
    ) -> None:
        """Draw a line with round ends, a thin one unless `width` is given."""
        width = self._unit / 12 if width is None else length(width, "width")
        self._add(
            "line",
            fixed,
            *self._at(start, "start", fixed),
            *self._at(end, "end", fixed),
            css(color),
            width,
        )

    def polygon(
        self, points: Iterable[Point], color: Color = _INK, *, width: float = 0, fixed: bool = False
    ) -> None:
        """Draw a filled polygon, or with a `width` its outline."""
        if self._list.camera.up == -1:
            points = [self._at(point, "each point", fixed) for point in points]
        flat = flattened(points, "each point")
        self._add("polygon", fixed, flat, css(color), length(width, "width"))

    def rect(
        self,
        center: Point,
        size: Point,
        color: Color = _INK,
        *,
        angle: float = 0,
        radius: float = 0,
        width: float = 0,
        fixed: bool = False,
    ) -> None:
        """Draw a rectangle with corners rounded by `radius`, or with a `width` its outline."""
        place = *self._at(center, "center", fixed), *pair(size, "size"), self._turn(angle)
        style = length(radius, "radius"), css(color), length(width, "width")
        self._add("rect", fixed, *place, *style)

    def text(
        self,
        text: object,
        position: Point,
        color: Color = _INK,
        *,
        size: float | None = None,
        align: Literal["left", "center", "right"] = "center",
        fixed: bool = False,
    ) -> None:
        """Write `text`, with letters `size` high and the middle of its first line at `position`."""
        if align not in ("left", "center", "right"):
            raise ValueError(f'align must be "left", "center" or "right", not {align!r}')
        size = self._unit if size is None else length(size, "size")
        self._add(
            "text",
            fixed,
            str(text),
            *self._at(position, "position", fixed),
            size,
            css(color),
            align,
        )

    def caption(self, text: object) -> None:
        """Write instructions or news above the picture, wrapped and legible on any screen.

        A frame has one caption: a second call replaces the first.
        """
        self._not_in_layer("caption")
        self._list.caption = str(text)

    def image(
        self,
        file: str,
        center: Point,
        size: Point | float,
        *,
        angle: float = 0,
        opacity: float = 1,
        fixed: bool = False,
        frame: Sequence[float] | None = None,
        smooth: bool = True,
    ) -> None:
        """Draw a picture from a file beside the game.

        `size` is (width, height), or a width alone to keep the picture's proportions. A negative
        width mirrors it. `frame` cuts (left, top, width, height) from a sprite sheet, in its own
        pixels. ``smooth=False`` keeps pixel art crisp.
        """
        place = *self._at(center, "center", fixed), *extent(size), self._turn(angle)
        style = min(1.0, length(opacity, "opacity")), cut(frame), bool(smooth)
        self._add("image", fixed, asset(file), *place, *style)

    def button(
        self,
        label: object,
        center: Point,
        size: Point | None = None,
        color: Color = "#4263eb",
        *,
        enabled: bool = True,
        fixed: bool = False,
    ) -> bool:
        """Draw a button, and return True in the one frame after it is pressed.

        A click, a tap or the keyboard can press it, and the game's controls never see that. ::

            if screen.button("Play again", (0, -2), fixed=True):
                room.call(restart)
        """
        self._not_in_layer("button")
        text, at = str(label), pair(center, "center")
        if size is None:
            size = self._unit * (1.6 + 0.6 * len(text)), self._unit * 2
        box = pair(size, "size")
        clicked, look = self._list.buttons.add(text, at, box, bool(fixed), bool(enabled))
        if clicked:
            self._list.used()
        self._add("button", fixed, text, *self._at(at, "center", fixed), *box, css(color), look)
        return clicked

    def field(
        self,
        label: object,
        center: Point,
        size: Point | None = None,
        *,
        max_length: int = 200,
        fixed: bool = False,
    ) -> Field:
        """Draw a box for one line of text. The label shows while it is empty, and names it.

        What is typed there never reaches the game's controls. ::

            if word := screen.field("Your guess", (0, -4), fixed=True).entered:
                room.call(guess, word)
        """
        self._not_in_layer("field")
        extent = (self._unit * 12, self._unit * 2) if size is None else pair(size, "size")
        place = *self._at(center, "center", fixed), *map(abs, extent)
        most = checks.whole(max_length, "max_length", 1, MAX_CHARACTERS)
        field = self._list.fields.add(str(label))
        if field.entered is not None:
            self._list.used()
        self._add("field", fixed, str(label), *place, field.text, most, field._revision)
        return field

    def hide_cursors(self) -> None:
        """In a game with ``cursors=True``, leave the other players' cursors out of this frame."""
        self._not_in_layer("hide_cursors")
        self._list.cursors_hidden = True

    def layer(self, function: Callable[..., object], *args: Any) -> None:
        """Draw ``function(screen, *args)`` once, and show that picture until `args` change. ::

            screen.layer(draw_ground, room.state.craters)

        It moves with the camera and stays sharp. A list, dict, set or dataclass that is changed in
        place counts as changed.
        """
        if not callable(function):
            raise TypeError(f"Write layer(draw_map, level), not layer(draw_map(...)): {function!r}")
        if self._in_layer:
            function(self, *args)
            return

        def draw() -> list[tuple[Any, ...]]:
            frame, self._list.commands, self._in_layer = self._list.commands, [], True
            try:
                function(self, *args)
                return self._list.commands
            finally:
                self._list.commands, self._in_layer = frame, False

        parts = self._list.layers.show(function, args, draw).parts
        self._list.commands += parts

    @contextmanager
    def erasing(self) -> Iterator[None]:
        """In a layer, what is drawn in this block rubs out what the layer has so far. ::

            with screen.erasing():
                screen.circle(crater, 1.5)

        Only a colour's opacity counts. What lies behind the layer shows through.
        """
        if not self._in_layer:
            raise UsageError("Only a layer can be erased. Draw it with screen.layer(function).")
        before, self._erasing = self._erasing, True
        try:
            yield
        finally:
            self._erasing = before

    def _not_in_layer(self, method: str) -> None:
        if self._in_layer:
            raise UsageError(
                f"screen.{method} is needed in every frame, and a layer is drawn once. "
                "Call it outside the layer's function."
            )

    @property
    def _unit(self) -> float:
        """The height of ordinary text, which suits a game in metres or in pixels alike."""
        return min(self._list.camera.size) / 22

    def _at(self, point: Point, what: str, fixed: bool) -> tuple[float, float]:
        camera = self._list.camera
        return pair(point, what) if camera.up == 1 else camera.to_painter(pair(point, what), fixed)

    def _turn(self, angle: float) -> float:
        return number(angle, "angle") * self._list.camera.up

    def _add(self, kind: str, fixed: bool, *values: object) -> None:
        command = kind, bool(fixed), *values
        self._list.commands.append(("erase", bool(fixed), command) if self._erasing else command)
