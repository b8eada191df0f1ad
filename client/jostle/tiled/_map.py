"""A map in the game's own units: its picture, its shapes and its things."""

import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from math import pi, radians
from pathlib import Path
from typing import Any

import pymunk
import pytiled_parser as parser
from pymunk import Vec2d
from pytiled_parser import tiled_object as objects

from jostle._authoring import checks
from jostle.errors import UsageError
from jostle.screen import Screen
from jostle.sprite import Sprite

from . import _outlines, _reading
from ._reading import Sheet
from ._tiles import Tile, Tiles, cells


@dataclass(frozen=True, slots=True)
class Thing:
    """An object in a map, or a tile. `kind` is its class in Tiled, and `position` its middle."""

    name: str
    kind: str
    position: Vec2d
    size: Vec2d
    angle: float
    points: list[Vec2d]
    """Its outline in the world. A closed one ends with its first point."""
    properties: dict[str, Any]
    sprite: Sprite | None


class Map:
    """A map file beside the game, in XML or JSON. Each of its tiles is `tile` units wide.

    Its bottom left corner is at (0, 0), or with `y_down` its top left.
    """

    def __init__(
        self,
        file: str | os.PathLike[str],
        tile: float = 1,
        *,
        y_down: bool = False,
        smooth: bool = False,
    ) -> None:
        # A tab works in the game's folder. A test may work anywhere.
        caller = Path(sys._getframe(1).f_globals.get("__file__", "game.py")).resolve().parent
        beside = sys.platform != "emscripten" and (caller / file).exists()
        folder = caller if beside else Path.cwd().resolve()
        self._file = folder / file
        tiled = _reading.read(self._file)
        self._sheets = list(_reading.sheets(self._file, tiled.layers, None))
        self._tiles = Tiles(tiled, folder)
        self._cell = Vec2d(*tiled.tile_size)
        self._scale = checks.number(tile, "tile", 1e-9) / self._cell.x
        self._down = 1 if y_down else -1
        self._floor = 0 if y_down else tiled.map_size.height * self._cell.y
        self._smooth = smooth
        self._order = tiled.render_order or "right-down"
        self.properties: dict[str, Any] = tiled.properties or {}
        grids = [s.layer for s in self._sheets if isinstance(s.layer, parser.TileLayer)]
        placed = [cell for grid in grids for cell in cells(grid)]
        for gid in {gid for _, _, gid in placed}:
            self._tiles[gid]  # It raises now for one that cannot be shown.
        columns, rows = [0, tiled.map_size.width - 1], [0, tiled.map_size.height - 1]
        if tiled.infinite and placed:
            columns, rows = [cell[0] for cell in placed], [cell[1] for cell in placed]
        left, a = self._at(self._corner(min(columns), min(rows)))
        right, b = self._at(self._corner(max(columns) + 1, max(rows) + 1))
        self.bounds = pymunk.BB(left, min(a, b), right, max(a, b))

    def draw(self, screen: Screen, *layers: str) -> None:
        """Draw the visible layers, or those named, as one `screen.layer`.

        An object is drawn if it is a tile with no name and no class, and so only scenery.
        """
        screen.layer(self._paint, layers)

    def things(self, layer: str) -> list[Thing]:
        """The objects or the tiles of a layer or a group."""
        return [thing for sheet in self._named(layer) for thing in self._things(sheet)]

    def shapes(self, layer: str, body: pymunk.Body) -> list[pymunk.Shape]:
        """Hidden shapes on `body` for a layer's tiles or objects, ready for `space.add`.

        A tile has the collision shapes that its tileset gives it, or else fills its cell.
        """
        shapes = []
        for sheet in self._named(layer):
            for points in self._solids(sheet):
                try:
                    shapes += _outlines.shapes_of(points, body)
                except ValueError as error:
                    raise UsageError(
                        f"In {self._file.name}, the shape at {tuple(points[0])} in {layer!r} "
                        f"cannot be solid, as {error}."
                    ) from None
        for shape in shapes:
            shape.hidden = True
        return shapes

    def _named(self, name: str) -> list[Sheet]:
        if found := [sheet for sheet in self._sheets if name in sheet.names]:
            return found
        names = ", ".join(repr(sheet.layer.name) for sheet in self._sheets)
        raise UsageError(f"{self._file.name} has no layer {name!r}. It has {names}.")

    def _paint(self, screen: Screen, layers: tuple[str, ...]) -> None:
        for sheet in [s for name in layers for s in self._named(name)] if layers else self._sheets:
            if not sheet.opacity:
                continue
            for thing in self._things(sheet, scenery=True):
                if sprite := thing.sprite:
                    screen.image(
                        sprite.file,
                        thing.position,
                        sprite.size or thing.size,
                        angle=thing.angle,
                        opacity=sheet.opacity,
                        frame=sprite.frame,
                        smooth=self._smooth,
                    )

    def _things(self, sheet: Sheet, scenery: bool = False) -> Iterator[Thing]:
        if isinstance(layer := sheet.layer, parser.TileLayer):
            across, down = (-1 if word in self._order else 1 for word in ("left", "up"))
            for column, row, gid in sorted(
                cells(layer), key=lambda c: (c[1] * down, c[0] * across)
            ):
                tile = self._tiles[gid]
                yield self._tile(tile, self._middle(sheet, column, row, tile), tile.size, 0)
            return
        items = layer.tiled_objects
        if scenery and layer.draw_order != "index":
            items = sorted(items, key=lambda item: item.coordinates.y)
        for item in items:
            thing = self._object(item, sheet.offset)
            if not scenery or (item.visible and not (thing.name or thing.kind)):
                yield thing

    def _object(self, item: objects.TiledObject, offset: Vec2d) -> Thing:
        size, turn = Vec2d(*item.size), radians(item.rotation)
        if isinstance(item, objects.Tile):
            tile = self._tiles[item.gid]
            x = ("left" in tile.alignment) - ("right" in tile.alignment)
            y = ("top" in tile.alignment) - ("bottom" in tile.alignment)
            shift = _stretched(tile.offset, tile, size) + Vec2d(x * size.x, y * size.y) / 2
            middle = offset + item.coordinates + shift.rotated(turn)
            return self._tile(tile, middle, size, turn, item)
        return Thing(
            item.name,
            item.class_,
            self._at(offset + item.coordinates + size.rotated(turn) / 2),
            size * self._scale,
            turn * self._down,
            [self._at(offset + point) for point in _outlines.outline(item)],
            dict(item.properties),
            None,
        )

    def _tile(
        self,
        tile: Tile,
        middle: Vec2d,
        size: Vec2d,
        turn: float,
        item: objects.TiledObject | None = None,
    ) -> Thing:
        across, down = tile.mirror
        if tile.swapped:
            size, turn, across, down = Vec2d(size.y, size.x), turn + pi / 2, down, -across
        position, (width, height) = self._at(middle), size * self._scale
        angle = turn * self._down
        corners = [(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)]
        return Thing(
            item.name if item else "",
            (item.class_ if item else "") or tile.kind,
            position,
            Vec2d(width, height),
            angle,
            [position + Vec2d(x * width / 2, y * height / 2).rotated(angle) for x, y in corners],
            tile.properties | (item.properties if item else {}),
            Sprite(
                tile.file, (width * across, height * down), frame=tile.frame, smooth=self._smooth
            ),
        )

    def _solids(self, sheet: Sheet) -> Iterator[list[Vec2d]]:
        if isinstance(sheet.layer, parser.ObjectLayer):
            for item in sheet.layer.tiled_objects:
                thing = self._object(item, sheet.offset)
                if isinstance(item, objects.Tile) and (tile := self._tiles[item.gid]).outlines:
                    yield from self._own_solids(tile, thing, item.size, radians(item.rotation))
                else:
                    yield thing.points
            return
        whole = []
        for column, row, gid in sorted(cells(sheet.layer)):
            if (tile := self._tiles[gid]).outlines:
                thing = self._tile(tile, self._middle(sheet, column, row, tile), tile.size, 0)
                yield from self._own_solids(tile, thing, tile.size, 0)
            else:
                whole.append((column, row))
        for left, top, right, bottom in _outlines.blocks(whole):
            corners = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]
            yield [self._at(sheet.offset + self._corner(*corner)) for corner in corners]

    def _own_solids(
        self, tile: Tile, thing: Thing, size: tuple[float, float], turn: float
    ) -> Iterator[list[Vec2d]]:
        for item in tile.outlines:
            points = [_stretched(tile.flipped(p), tile, size) for p in _outlines.outline(item)]
            turned = [point.rotated(turn) * self._scale for point in points]
            yield [thing.position + (x, y * self._down) for x, y in turned]  # noqa: RUF005

    def _middle(self, sheet: Sheet, column: int, row: int, tile: Tile) -> Vec2d:
        """A tile that is larger than its cell stands on the cell's bottom left corner."""
        half = Vec2d(tile.size.x, -tile.size.y) / 2
        return sheet.offset + tile.offset + self._corner(column, row + 1) + half

    def _corner(self, column: float, row: float) -> Vec2d:
        return Vec2d(column * self._cell.x, row * self._cell.y)

    def _at(self, pixel: Vec2d) -> Vec2d:
        return Vec2d(pixel.x, (pixel.y - self._floor) * self._down + 0.0) * self._scale


def _stretched(point: Vec2d, tile: Tile, size: tuple[float, float]) -> Vec2d:
    return Vec2d(point.x * size[0] / tile.size.x, point.y * size[1] / tile.size.y)
