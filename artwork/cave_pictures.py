"""The tiles of the caves example, 16 pixels each, in the order that its tileset knows them."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from random import Random

from PIL import Image, ImageDraw

from artwork.tank_pictures import OUTLINE, STEEL, WOOD, Pen, shade

CELL, COLUMNS = 16, 4
ROCK, MOSS, SLIME, GEM = "#5a4f6b", "#5fb36b", "#e0609a", "#5fe0f0"


def speckle(pen: Pen, color: str, inside: Callable[[int, int], bool]) -> None:
    random = Random(color)
    for x in range(CELL):
        for y in range(CELL):
            light = random.choice((0, 0, 0, 0, 0, 0, 0, 0, -0.15, 0.07))
            if inside(x, y):
                pen.point((x, y), shade(color, light))


def rock(pen: Pen, color: str = ROCK) -> None:
    speckle(pen, color, lambda x, y: True)


def turf(pen: Pen) -> None:
    rock(pen)
    speckle(pen, MOSS, lambda x, y: y < 3 + x * 7 % 3)


def slope(pen: Pen) -> None:
    speckle(pen, ROCK, lambda x, y: x + y >= CELL - 1)
    speckle(pen, MOSS, lambda x, y: 0 <= x + y - CELL + 1 < 4 + x * 7 % 3)


def spikes(pen: Pen) -> None:
    for left in range(0, CELL, 4):
        pen.polygon([(left, 15), (left + 1, 8), (left + 3, 15)], shade(STEEL, 0.4))


def gem(pen: Pen) -> None:
    pen.polygon([(3, 6), (6, 3), (10, 3), (13, 6), (8, 13)], GEM, OUTLINE)
    pen.line((6, 5, 5, 6, 7, 9), "white")


def slime(pen: Pen) -> None:
    pen.pieslice((0, 3, 15, 27), 180, 360, SLIME, OUTLINE)
    for x in (4, 9):
        pen.rectangle((x, 8, x + 2, 11), "white")
        pen.rectangle((x + 1, 9, x + 2, 11), OUTLINE)


def door(pen: Pen) -> None:
    pen.rounded_rectangle((2, 0, 13, 22), 5, WOOD, OUTLINE)
    for x in (6, 9):
        pen.line((x, 1, x, 15), shade(WOOD, -0.3))
    pen.point((11, 9), "#ffd84d")


def write(folder: Path) -> None:
    wall = partial(rock, color="#2a2540")
    tiles: list[Callable[[Pen], None]] = [rock, turf, slope, wall, spikes, gem, slime, door]
    whole = Image.new("RGBA", (COLUMNS * CELL, len(tiles) // COLUMNS * CELL))
    for number, paint in enumerate(tiles):
        cell = Image.new("RGBA", (CELL, CELL))
        paint(ImageDraw.Draw(cell))
        whole.paste(cell, (number % COLUMNS * CELL, number // COLUMNS * CELL))
    whole.save(folder / "caves.png", optimize=True)
