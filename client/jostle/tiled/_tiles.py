"""What a map's tile numbers stand for. Lengths are the map's pixels, with y down."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytiled_parser as parser
from pymunk import Vec2d
from pytiled_parser.tiled_object import TiledObject

from jostle.errors import UsageError

from ._reading import unsupported

_ACROSS, _UPSIDE_DOWN, _DIAGONAL, _NUMBER = 1 << 31, 1 << 30, 1 << 29, (1 << 28) - 1


@dataclass(frozen=True, slots=True)
class Tile:
    file: str
    frame: tuple[int, int, int, int]
    offset: Vec2d
    mirror: tuple[int, int]
    """-1 for each axis that is flipped, after any swap."""
    swapped: bool
    """x and y change places, which with a mirror makes a quarter turn."""
    alignment: str
    kind: str
    properties: dict[str, Any]
    outlines: list[TiledObject]
    """Its collision shapes, from its top left corner before any flip."""

    @property
    def size(self) -> Vec2d:
        """As it lies in the map."""
        width, height = self.frame[2:]
        return Vec2d(height, width) if self.swapped else Vec2d(width, height)

    def flipped(self, point: Vec2d) -> Vec2d:
        """Where a point of its picture lies, from the tile's middle."""
        x, y = point - Vec2d(*self.frame[2:]) / 2
        x, y = (y, x) if self.swapped else (x, y)
        return Vec2d(x * self.mirror[0], y * self.mirror[1])


class Tiles(dict[int, Tile]):
    """By the number that the map has for each, flips included."""

    def __init__(self, tiled: parser.TiledMap, game_folder: Path) -> None:
        self._tiled, self._game_folder = tiled, game_folder

    def __missing__(self, gid: int) -> Tile:
        file, number = self._tiled.map_file, gid & _NUMBER
        first = max((first for first in self._tiled.tilesets if first <= number), default=0)
        tileset = self._tiled.tilesets.get(first)
        index = number - first
        own = ((tileset and tileset.tiles) or {}).get(index) or parser.Tile(id=index)
        if tileset and own.image:
            image, frame = own.image, (own.x, own.y, own.width, own.height)
        elif tileset and tileset.image and index < tileset.tile_count:
            row, column = divmod(index, tileset.columns)
            width, height = tileset.tile_width, tileset.tile_height
            left = tileset.margin + column * (width + tileset.spacing)
            top = tileset.margin + row * (height + tileset.spacing)
            image, frame = tileset.image, (left, top, width, height)
        else:
            raise UsageError(f"{file.name} uses tile {number}, which is in none of its tilesets.")
        for used, what, fix in [
            (own.animation, "an animated tile", "Place it as an object, and give it Sprites."),
            (
                tileset.transparent_color,
                "a transparent colour",
                "Give the picture an alpha channel.",
            ),
            (tileset.tile_render_size != "tile", "Tile Render Size", "Set it to Tile Size."),
        ]:
            if used:
                raise unsupported(file, f"{what} (in the tileset {tileset.name!r})", fix)
        picture = Path(os.path.relpath((file.parent / image).resolve(), self._game_folder))
        if ".." in picture.parts:
            raise UsageError(f"{file.name} uses {picture}. Move that into the game's folder.")
        tile = self[gid] = Tile(
            picture.as_posix(),
            frame,
            Vec2d(*tileset.tile_offset or (0, 0)),
            (-1 if gid & _ACROSS else 1, -1 if gid & _UPSIDE_DOWN else 1),
            bool(gid & _DIAGONAL),
            (tileset.alignment or "unspecified").replace("unspecified", "bottomleft"),
            own.class_ or "",
            own.properties or {},
            own.objects.tiled_objects if isinstance(own.objects, parser.ObjectLayer) else [],
        )
        return tile


def cells(layer: parser.TileLayer) -> Iterator[tuple[int, int, int]]:
    """The column, row and number of each tile. An endless map keeps them in chunks."""
    grids = [(chunk.coordinates, chunk.data) for chunk in layer.chunks or ()]
    for (left, top), rows in grids or [(parser.OrderedPair(0, 0), layer.data or [])]:
        for row, numbers in enumerate(rows, int(top)):
            yield from ((column, row, gid) for column, gid in enumerate(numbers, int(left)) if gid)
