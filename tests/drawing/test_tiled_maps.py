"""Maps that Tiled 1.8 saved, in each of its formats, against the picture that Tiled made of one."""

import codecs
import math
import shutil
from pathlib import Path

import pymunk
import pytest
from PIL import Image, ImageChops

from jostle import Game, UsageError
from jostle.testing import Sim
from jostle.tiled import Map
from jostle_relay._site.games.bundle import GameFile
from jostle_relay._site.games.faults import faults

FIXTURES = Path(__file__).parents[1] / "fixtures/tiled"
MAPS = sorted(path.name for path in (FIXTURES / "maps").iterdir())


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    folder = shutil.copytree(FIXTURES, tmp_path / "game")
    monkeypatch.chdir(folder)
    return folder


def edit(file, old, new):
    text = Path(file).read_text("utf-8")
    assert old in text
    Path(file).write_text(text.replace(old, new, 1), "utf-8")


def painted(level, y_down):
    game = Game(y_down=y_down)
    game.draw(lambda room, screen: level.draw(screen))
    picture = Image.new("RGBA", (88, 48))
    for call in Sim(game).join().draw().of("image"):
        (left, top, width, height), (across, down), (x, y) = call.frame, call.size, call.center
        tile = Image.open(call.file).crop((left, top, left + width, top + height))
        tile = tile.resize((round(abs(across)), round(abs(down))), Image.Resampling.NEAREST)
        tile = tile.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if across < 0 else tile
        tile = tile.transpose(Image.Transpose.FLIP_TOP_BOTTOM) if down < 0 else tile
        tile = tile.rotate(round(math.degrees(-call.angle if y_down else call.angle)), expand=True)
        corner = x - tile.width / 2, (y if y_down else 48 - y) - tile.height / 2
        picture.alpha_composite(tile, tuple(map(round, corner)))
    return picture


@pytest.mark.parametrize("y_down", [False, True])
@pytest.mark.parametrize("name", MAPS)
def test_a_map_looks_as_it_does_in_tiled(name, y_down):
    ours = painted(Map(f"maps/{name}", 8, y_down=y_down), y_down)
    theirs = Image.open("as-tiled-draws-it.png").convert("RGBA")
    assert ImageChops.difference(ours, theirs).getbbox(alpha_only=False) is None


@pytest.mark.parametrize("name", MAPS)
def test_a_map_gives_its_things_and_its_shapes(name):
    level, space = Map(f"maps/{name}"), pymunk.Space()
    start, coin = level.things("things")
    assert (level.bounds, level.properties) == (pymunk.BB(0, 0, 10, 6), {"title": "Vallée"})
    assert (start.name, start.position, start.sprite) == ("start", (1.5, 2.5), None)
    assert (coin.kind, coin.position, coin.size) == ("coin", (8.5, 1.5), (1, 1))
    assert (coin.properties, coin.sprite.file) == ({"worth": 5, "secret": True}, "art/sheet.png")

    ground, walls = (level.shapes(layer, space.static_body) for layer in ("ground", "walls"))
    space.add(*ground, *walls)
    assert [sum(shape.area for shape in shapes) for shapes in (ground, walls)] == [12, 8]
    assert len(ground) == 4  # the floor is one piece
    solid = [(2.8, 1.5), (4.2, 1.5), (9.5, 4), (0.5, 3.5), (2.5, 4.5)]
    for point in [*solid, (2.2, 1.5), (4.8, 1.5), (2.5, 3.5)]:
        assert bool(space.point_query(point, 0, pymunk.ShapeFilter())) == (point in solid), point


@pytest.mark.parametrize("name", ["csv.tmx", "json-tilesets.tmj"])
def test_files_saved_on_windows_load_alike(folder, name):
    before = Map(f"maps/{name}").things("scenery")
    for file in [*folder.glob("maps/*"), *folder.glob("sets/*")]:
        file.write_bytes(codecs.BOM_UTF8 + file.read_bytes().replace(b"\n", b"\r\n"))
    assert Map(f"maps/{name}").things("scenery") == before


@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        ("maps/csv.tmx", "orthogonal", "isometric", "the isometric orientation"),
        ("maps/csv.tmx", 'encoding="csv"', 'encoding="base64" compression="zstd"', "Zstandard"),
        ("maps/csv.tmx", 'name="start"', 'template="start.tx"', "object templates"),
        ("maps/csv.tmx", 'name="flips"', 'name="flips" parallaxx="0.5"', r"parallax \('flips'\)"),
        ("maps/csv.tmx", 'name="scenery"', 'name="scenery" tintcolor="#ff0000"', "tint"),
        ("maps/csv.tmx", 'value="Vallée"', 'type="color" value=""', "colour property"),
        (
            "maps/csv.tmx",
            "</map>",
            '<imagelayer name="sky"><image source="sky.png"/></imagelayer></map>',
            r"an image layer \('sky'\)",
        ),
        ("maps/csv.tmx", 'gid="4"', 'gid="40"', "tile 40"),
        ("maps/csv.tmx", "ground.tsx", "gone.tsx", r"gone\.tsx"),
        ("maps/csv.tmx", "</map>", "", "damaged"),
        ("maps/csv.tmx", "0,0 24,0 24,8 8,8", "0,0 24,8 24,0 8,8", "crosses itself"),
        ("sets/ground.tsx", "../art/", "../../", "into the game's folder"),
        (
            "sets/ground.tsx",
            "</tile>",
            '<animation><frame tileid="0" duration="9"/></animation></tile>',
            "an animated tile",
        ),
    ],
)
def test_what_cannot_be_shown_is_named(file, old, new, words):
    def use():
        level = Map("maps/csv.tmx")
        level.shapes("walls", pymunk.Body())
        level.things("things")

    edit(file, old, new)
    with pytest.raises(UsageError, match=words):
        use()


def test_a_wrong_name_lists_the_layers():
    with pytest.raises(UsageError, match=r"no layer 'Ground'\. It has 'ground', 'flips'"):
        Map("maps/csv.tmx").things("Ground")


@pytest.mark.parametrize(
    ("name", "tilesets"),
    [("csv.tmx", "tsx"), ("zlib.json", "tsx"), ("json-tilesets.tmj", "tsj"), ("embedded.tmj", "")],
)
def test_players_get_all_that_a_map_uses_and_nothing_else(folder, name, tilesets):
    (folder / "notes.json").write_text('{"map": 1, "source": "maps/gzip.tmx"}')
    code = f"from jostle.tiled import Map\nMap('maps/{name}'), open('notes.json')"
    (folder / "game.py").write_text(code)
    bundle = GameFile.at(folder).bundle()
    sets = {f"sets/{stem}.{tilesets}" for stem in ("ground", "trees") if tilesets}
    assert set(bundle.own) == {"game.py", "notes.json", f"maps/{name}", *sets}
    assert set(bundle.media) == {"art/sheet.png", "art/tree.png"}
    assert ".packages/pytiled_parser/parser.py" in bundle.files
    assert not list(faults(GameFile.at(folder), bundle))


def test_a_map_reaches_nothing_outside_the_folder_and_the_author_is_told(folder):
    shutil.copy("art/sheet.png", folder.parent)
    edit("sets/ground.tsx", "../art/", "../../")
    (folder / "game.py").write_text("open('maps/csv.tmx')")
    game = GameFile.at(folder)
    bundle = game.bundle()
    assert (set(bundle.media), bundle.files) == ({"art/tree.png"}, bundle.own)
    (fault,) = faults(game, bundle)
    assert fault.startswith("sets/ground.tsx uses ../sheet.png, which players will not get. Move")


def test_include_takes_any_file_as_it_is(folder):
    (folder / "game.py").touch()
    (folder / "level.dat").write_bytes(b"\xff\r\n")
    game = GameFile.at(folder, include=["level.dat", "sets/trees.tsx"])
    bundle = game.bundle()
    assert (bundle.files["level.dat"], set(bundle.media)) == (b"\xff\r\n", {"art/tree.png"})
    assert not list(faults(game, bundle))
