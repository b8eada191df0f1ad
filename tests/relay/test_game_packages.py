"""Installed packages that a game names, on their way into its bundle."""

import pytest

from jostle_relay._site.games.bundle import GameFile, GameFileError
from jostle_relay._site.games.faults import faults


@pytest.fixture
def install(tmp_path, monkeypatch):
    site = tmp_path / "site"
    site.mkdir()
    monkeypatch.syspath_prepend(site)

    def install(name, files, needs=()):
        info = f"{name.replace('-', '_')}-1.0.dist-info"
        metadata = [f"Name: {name}", "Version: 1.0", *(f"Requires-Dist: {n}" for n in needs)]
        files = files | {
            f"{info}/METADATA": "\n".join(metadata).encode(),
            f"{info}/direct_url.json": b"a path on this machine",
        }
        for path, content in (files | {f"{info}/RECORD": "\n".join(files).encode()}).items():
            (site / path).parent.mkdir(parents=True, exist_ok=True)
            (site / path).write_bytes(content)

    return install


@pytest.fixture
def bundle(tmp_path):
    def bundle(packages):
        source = f'WANTED = ["maze-maker"]\ngame = Game("Tiny", packages={packages})'
        (tmp_path / "game.py").write_text(source)
        return GameFile.at(tmp_path / "game.py").bundle()

    return bundle


@pytest.mark.parametrize("packages", ['["Maze_Maker>=1"]', '("mazes",)', '"maze-maker"', "WANTED"])
def test_a_package_comes_with_what_it_needs_in_a_tab(install, bundle, packages):
    needs = ["bricks", "pymunk", "paint; extra == 'color'", "console; sys_platform != 'emscripten'"]
    files = {"mazes/__init__.py": b"", "mazes/a.bin": b"\r\n", "../bin/maze": b"#!"}
    install("maze-maker", files, needs)
    install("bricks", {"bricks.py": b"", "__pycache__/bricks.pyc": b""}, ["maze-maker"])

    made = bundle(packages)

    assert sorted(name.removeprefix(".packages/") for name in made.files) == [
        "bricks-1.0.dist-info/METADATA",
        "bricks.py",
        "game.py",
        "maze_maker-1.0.dist-info/METADATA",
        "mazes/__init__.py",
        "mazes/a.bin",
    ]
    assert made.files[".packages/mazes/a.bin"] == b"\r\n"


@pytest.mark.parametrize(
    ("packages", "message"),
    [
        ('["absent-here"]', "The game needs the package absent-here, which is not installed"),
        ('["needy"]', "needy needs the package absent-here"),
        ('["needy>=2"]', "but 1.0 is installed"),
        ('["quick"]', "has compiled code"),
        ('["linked"]', "without -e"),
        ('["two words"]', "is not a package's name"),
        ("choose()", "write the packages out"),
    ],
)
def test_a_package_that_cannot_be_served_is_explained(install, bundle, packages, message):
    install("needy", {"needy.py": b""}, ["absent-here"])
    install("quick", {"quick/__init__.py": b"", "quick/core.abi3.so": b""})
    install("linked", {"__editable___linked_finder.py": b"", "linked.pth": b""})

    with pytest.raises(GameFileError, match=message):
        bundle(packages)


def test_an_import_that_no_tab_can_make_is_named_before_anyone_plays(install, tmp_path):
    install("maze-maker", {"mazes/__init__.py": b""})
    (tmp_path / "helper.py").write_text("from pygame.locals import QUIT")
    (tmp_path / "game.py").write_text(
        "import math, js, pymunk.batch, mazes, helper, numpy as np\n"
        "from jostle import Game\n"
        "game = Game('Tiny', packages=['maze-maker'])\n"
        "@game.step\ndef step(room, dt):\n    import scipy\n"
        "def plot():\n    import pandas\n"
        "if __name__ == '__main__':\n    import matplotlib"
    )
    game = GameFile.at(tmp_path)
    said = [fault.partition(",")[0] for fault in faults(game, game.bundle())]
    assert said == ["game.py imports numpy", "game.py imports scipy", "helper.py imports pygame"]
