"""Game files as people save them, and the usual mistakes in them."""

import random
import sys
import traceback

import pytest

from jostle._browser import Driver
from jostle._loading import GameLoadError, load_game

GAME = 'from jostle import Game\ngame = Game("Café")\n'


@pytest.fixture
def save(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())

    def save(text, name="game.py", encoding="utf-8"):
        path = tmp_path / "mes jeux d'été" / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode(encoding))
        return path

    yield save
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]


@pytest.mark.parametrize("name", ["game.py", "mon jéu v1.2.py"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_loads_however_it_was_saved(save, name, encoding, newline):
    assert load_game(save(GAME.replace("\n", newline), name, encoding)).title == "Café"


def test_a_helper_beside_the_game_can_import_it_back(save):
    save("from kart import game\ngame.title += '!'", "kart_parts.py")
    assert load_game(save(GAME + "import kart_parts", "kart.py")).title == "Café!"


def test_two_games_with_one_file_name_keep_their_own_modules(save, tmp_path):
    save("TITLE = 'first'", "titles.py")
    source = "from titles import TITLE\nfrom jostle import Game\ngame = Game(TITLE)"
    (tmp_path / "titles.py").write_text("TITLE = 'second'")
    (tmp_path / "game.py").write_text(source)
    first = save(source)
    titles = [load_game(path).title for path in (first, tmp_path / "game.py", first)]
    assert titles == ["first", "second", "first"]


def test_a_game_named_after_a_standard_module_does_not_hide_it(save):
    load_game(save(GAME + "import random\nrandom.Random(1)", "random.py"))
    assert hasattr(sys.modules["random"], "Random")


def test_dataclasses_with_string_annotations_work(save):
    source = "import dataclasses\n@dataclasses.dataclass\nclass State:\n    score: 'int' = 0\n"
    assert load_game(save(source + GAME, "my game.py")).title == "Café"


def test_a_second_load_sees_an_edit_of_the_same_size(save):
    load_game(save(GAME))
    assert load_game(save(GAME.replace("Caf", "Pur"))).title == "Puré"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = 1", "game.py has no `game`"),
        (GAME.replace("game =", "world ="), "calls its Game `world`"),
        ("game = 3", "not a Game"),
    ],
)
def test_a_missing_game_names_the_fix(save, source, message):
    with pytest.raises(GameLoadError, match=message):
        load_game(save(source))


def test_a_file_in_a_windows_code_page_names_the_line_and_the_fix(tmp_path):
    path = tmp_path / "ansi.py"
    source = 'from jostle import Game\ngame = Game("Café")\n'
    path.write_text(source, "cp1252")
    with pytest.raises(GameLoadError, match=r"Line 2 of ansi\.py is not UTF-8\. Save it as UTF-8"):
        load_game(path)

    path.write_text("# coding: cp1252\n" + source, "cp1252")
    assert load_game(path).title == "Café"


def test_a_file_that_cannot_be_read_is_explained(save, tmp_path):
    with pytest.raises(GameLoadError, match="Save it as UTF-8"):
        load_game(save(GAME, encoding="utf-16"))
    with pytest.raises(GameLoadError, match=r"Could not read .*absent\.py"):
        load_game(tmp_path / "absent.py")


@pytest.mark.parametrize(("line", "kind"), [("1 / 0", ZeroDivisionError), ("if x", SyntaxError)])
def test_an_error_keeps_the_authors_file_and_line(save, line, kind):
    path = save((GAME + line + "\n").replace("\n", "\r\n"), encoding="utf-8-sig")
    with pytest.raises(kind) as caught:
        load_game(path)
    report = "".join(traceback.format_exception(caught.value))
    assert f'File "{path}", line 3' in report
    assert f"    {line}\n" in report


def test_a_seed_at_the_top_of_a_game_does_not_give_every_tab_the_same_draws(tmp_path):
    source = "import random, jostle\nrandom.seed(1)\ngame = jostle.Game()"
    (tmp_path / "seeded_game.py").write_text(source)
    draws = set()
    for _ in range(2):
        Driver(str(tmp_path / "seeded_game.py"), "")
        draws.add(random.random())
    assert len(draws) == 2
