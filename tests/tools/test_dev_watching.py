"""Which saves `jostle dev` reloads for."""

import asyncio

import pytest

from jostle_relay._site.games.bundle import GameFile
from jostle_tools.dev.watching import Watcher


@pytest.fixture
def watcher(tmp_path):
    (tmp_path / "game.py").write_text('import helper, later, parts.wheel\n"ship.png"')
    for name in ("helper.py", "ship.png", "other.png", "test_game.py"):
        (tmp_path / name).write_text("")
    return Watcher(GameFile.at(tmp_path))


@pytest.fixture
def save(tmp_path, watcher):
    def save(name, text):
        if text is None:
            (tmp_path / name).unlink()
        else:
            (tmp_path / name).write_text(text)
        return [changed for changed in (watcher.look(), watcher.look()) if changed]

    return save


@pytest.mark.parametrize("name", ["game.py", "helper.py", "ship.png", "later.py"])
def test_a_save_of_a_file_that_the_game_uses_reloads_once(save, name):
    assert save(name, "x = 1") == [[name]]


@pytest.mark.parametrize("name", ["other.png", "test_game.py", "new.py"])
def test_a_save_of_another_file_does_not(save, name):
    assert save(name, "x = 1") == []


def test_a_game_that_is_deleted_and_written_again_is_still_watched(save):
    assert save("game.py", None) == [["game.py"]]
    assert save("game.py", "import helper") == [["game.py"]]
    assert save("helper.py", "def broken(:") == [["helper.py"]]


def test_saves_are_heard_in_a_new_folder_and_when_an_editor_replaces_the_file(tmp_path, watcher):
    async def edit():
        saves = watcher.saves()
        (tmp_path / "parts").mkdir()
        for text in ("x = 1", "x = 22"):
            (tmp_path / "draft").write_text(text)
            (tmp_path / "draft").replace(tmp_path / "parts/wheel.py")
            assert await anext(saves) == ["parts/wheel.py"]
        await saves.aclose()

    asyncio.run(asyncio.wait_for(edit(), 60))
