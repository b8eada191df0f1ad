"""Substeps, pygame's axes and the physics notices, in real tabs."""

import pytest
from commands import JOSTLE, Command

from jostle.testing.browser import Tab

PORTED = """\
import pymunk
from jostle import Game

game = Game("Ported", size=(800, 600), y_down=True)


@game.setup
def level(room, space):
    space.add(pymunk.Segment(space.static_body, (650, 0), (650, 600), 1))
    ball = pymunk.Body(1, 100)
    ball.position = 100, 100
    space.add(ball, pymunk.Circle(ball, 20))
    room.share("ball", ball)


@game.control
def play(room, me, dt):
    room.drag()
    if "Space" in me.pressed:
        room.teleport("ball", (100, 300), velocity=(6000, 0))
"""


@pytest.mark.thorough
def test_a_game_in_pygames_axes_is_dragged_and_told_of_tunnelling(tmp_path, _jostle_browser):  # noqa: PT019
    (tmp_path / "game.py").write_text(PORTED)
    with Command(*JOSTLE, "dev", tmp_path / "game.py", "--players", "1", "--port", "0") as dev:
        page = _jostle_browser.new_page()
        page.goto(dev.link())
        frame = page.locator("iframe").element_handle().content_frame()
        frame.wait_for_url("**/*room=*")
        page.goto(frame.url)
        tab = Tab(page, "ann")
        tab.wait_until_ready()
        top, bottom = (page.evaluate("(y) => jostle.locate(100, y).y", y) for y in (100, 500))
        assert top < bottom
        tab.drag("ball", (300, 500), within=5)
        tab.press("Space")
        dev.expect("'ball' moved further than its own width")
        page.close()
