"""Several games, or a folder of them, on one relay."""

import gc
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from starlette.testclient import TestClient

from jostle_relay import create_app
from jostle_relay._site.games.gallery import games_at
from jostle_relay._site.games.source import parse

GAME = "from jostle import Game\ngame = Game({!r})\n"


@pytest.fixture
def lesson(tmp_path):
    files = {
        "Pong.py": GAME.format("Pong") + "import helper",
        "helper.py": "",
        "marks.py": "def later():\n    return Game('Private')",
        "test_pong.py": GAME.format("Test"),
        "ann/game.py": GAME.format("Ann's") + "PICTURE = 'cat.png'",
        "ann/cat.png": "ann",
        "bob/game.py": GAME.format("Bob's") + "PICTURE = 'cat.png'",
        "bob/cat.png": "bob",
        "игра/game.py": GAME.format("Один"),
        "ゲーム/game.py": GAME.format("二"),
        ".old/game.py": GAME.format("Hidden"),
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, "utf-8")
    return tmp_path


def test_a_folder_serves_each_game_in_it_under_a_name_of_its_own(lesson):
    client = TestClient(create_app(lesson))
    games = client.get("/site.json").json()["games"]
    assert [game["title"] for game in games] == ["Ann's", "Bob's", "Pong", "Один", "二"]
    assert [game["name"] for game in games[:3]] == ["ann", "bob", "pong"]
    assert all(client.get(game["bundle"]).is_success for game in games)
    assert [client.get(f"{game['assets']}cat.png").text for game in games[:2]] == ["ann", "bob"]

    (lesson / "helper.py").write_text("EDITED = True")
    edited = client.get("/site.json").json()["games"][2]
    assert edited["fingerprint"] != games[2]["fingerprint"]
    assert client.get(edited["bundle"]).is_success

    (lesson / "ann/game.py").unlink()
    assert client.get("/site.json").json()["default"] == "bob"


def test_files_keep_their_order_and_one_project_keeps_its_name(lesson):
    def names(*paths):
        return [game.name for game in games_at([Path(lesson, path) for path in paths])]

    assert names("Pong.py", "bob", "ann/game.py", "bob/game.py") == ["pong", "bob", "ann"]
    assert names("ann") == ["game"]
    (lesson / "empty").mkdir()
    with pytest.raises(ValueError, match="no other file in it"):
        names("empty")


def test_games_can_be_parsed_for_several_visitors_at_once():
    def switch_threads(phase, info):
        time.sleep(0)

    def nested(depth):
        return nested(depth - 1) if depth else parse(b"x = [(1, f(2))]\n" * 500)[1]

    gc.callbacks.append(switch_threads)  # a collection is where one parse can cut in on another
    try:
        with ThreadPoolExecutor(4) as pool:
            assert set(pool.map(nested, range(8))) == {""}
    finally:
        gc.callbacks.remove(switch_threads)
