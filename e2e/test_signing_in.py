"""A relay with `--auth`, as a pupil and a stranger see it."""

import pytest

from jostle.testing.relay import Relay

HOOK = """
def authenticate(connection, game, room):
    if "class" not in connection.cookies:
        raise PermissionError("Sign in at <school> first.")
    return (game, room) == ("game", connection.cookies["class"])
"""


@pytest.fixture
def jostle_game(tmp_path):
    (tmp_path / "game.py").write_text("from jostle import Game\ngame = Game()\nMAP = 'map.svg'")
    (tmp_path / "map.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg"/>')
    return tmp_path / "game.py"


@pytest.fixture
def relay(jostle_game, tmp_path):
    (tmp_path / "hook.py").write_text(HOOK)
    relay = Relay(jostle_game, tmp_path / "relay.log", ["--auth", str(tmp_path / "hook.py")])
    relay.start()
    yield relay
    relay.stop()


def test_a_stranger_is_told_why_and_a_pupil_gets_the_game_and_its_pictures(tabs, relay):
    tab = tabs.open(room="7A", wait=False)
    tab.page.get_by_text("Sign in at <school> first.").wait_for()
    tab.page.context.add_cookies([{"name": "class", "value": "7a", "url": relay.url}])
    with tab.page.expect_response("**/map.svg") as picture:
        tab.reload()
    assert picture.value.ok
    assert tab.inspect().players == [1]
