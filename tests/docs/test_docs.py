"""The manual's code runs, its links lead somewhere, and its reference is whole."""

import re
import sys
from inspect import signature
from pathlib import Path
from types import ModuleType

import pytest

from jostle import Game, Player, Room
from jostle._drawing.stage import Stage
from jostle.testing import Sim

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NOTES = [ROOT / "CHANGELOG.md", ROOT / "tests/README.md", ROOT / "bench/README.md"]


def sections(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda p: p.stem)
def test_a_pages_code_runs_and_its_game_plays(page, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "game.py").write_text("from jostle import Game\ngame = Game()\n")
    module = ModuleType("page")
    monkeypatch.setitem(sys.modules, "page", module)
    for block in blocks(page):
        exec(compile(block, str(page), "exec"), vars(module))
    for name, test in vars(module).items():
        if name.startswith("test_") and not signature(test).parameters:
            test()
    if game := getattr(module, "game", None):
        sim = Sim(game)
        ann, bob = sim.join("ann"), sim.join("bob")
        bob.key_down("ArrowLeft")
        bob.key_down("Space")
        sim.run(1)
        Stage(ann._client).render(ann._time)
        assert list(ann.room.players) == [1, 2]


@pytest.mark.parametrize("page", [*PAGES, *NOTES], ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for file, section in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not section or section in sections(target), f"{file}#{section}"


def test_the_reference_names_everything_public_and_the_readme_every_page():
    reference = (ROOT / "docs/api.md").read_text()
    for name in [*vars(Game), *vars(Room), *vars(Player), *vars(Player(1))]:
        assert name.startswith("_") or re.search(rf"`{name}\b", reference), name
    for page in PAGES[1:]:
        assert f"docs/{page.name}" in PAGES[0].read_text()
