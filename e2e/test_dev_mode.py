import json
import re
import time

import pytest
from commands import JOSTLE, Command
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

GAME = """\
import pymunk
import sizes
from jostle import Game

game = Game("Tiny")


@game.setup
def level(room, space):
    ball = pymunk.Body(1, 1)
    space.add(ball, pymunk.Circle(ball, 1))
    room.share(sizes.NAME, ball)


@game.control
def control(room, me, dt):
    if "KeyP" in me.pressed:
        print("seat", me.seat, "says \\x1b[2J", sizes.NAME)
    if "KeyX" in me.pressed:
        raise ValueError("boom")
    if "KeyL" in me.keys:
        print("looping")
        any(iter(int, 1))  # in C, where nothing can stop it
"""
BAD_RULE = "@game.every(0.1)\ndef tick(room):\n    1 / 0\n"
SEES = """async (name) => {
    const deadline = performance.now() + 120000;
    const late = new Promise((resolve) => setTimeout(resolve, 120000));
    const look = () => Promise.race([jostle.inspect().catch(() => null), late]);
    while (!(await look())?.bodies[name]) {
        if (performance.now() > deadline) throw new Error(document.body.innerText);
        await new Promise(requestAnimationFrame);
    }
}"""


def test_players_side_by_side_follow_each_save(tmp_path, _jostle_browser):  # noqa: PT019
    game, helper = tmp_path / "game.py", tmp_path / "sizes.py"
    game.write_text(GAME)
    helper.write_text("NAME = 'one'")

    with Command(*JOSTLE, "dev", game, "--lag", "120", "--jitter", "30", "--port", "0") as dev:
        link = dev.link()
        page = _jostle_browser.new_page(viewport={"width": 1280, "height": 720})
        page.set_default_timeout(120_000)
        uncaught = []
        page.on("pageerror", lambda error: uncaught.append(error))
        page.goto(link)
        page.locator("iframe").nth(1).wait_for()
        frames = [each.element_handle().content_frame() for each in page.locator("iframe").all()]

        def wait_for_body(name):
            for frame in frames:
                frame.locator("#title:text-is('Tiny')").wait_for(state="attached")
                frame.evaluate(SEES, name)

        def press(player, key):
            frames[player - 1].click("#canvas")
            page.keyboard.press(key)

        def wait_for_round_trip(player, condition):
            deadline = time.monotonic() + 60
            while not condition(shown := round_trip(frames[player - 1])):
                assert time.monotonic() < deadline, shown
                page.wait_for_timeout(50)

        wait_for_body("one")
        for player in (1, 2):
            wait_for_round_trip(player, lambda ms: ms >= 120)
        page.get_by_label("Lag of Player 2").fill("500")
        wait_for_round_trip(2, lambda ms: ms >= 500)
        wait_for_round_trip(1, lambda ms: ms < 500)
        page.get_by_label("Lag of Player 2").fill("0")
        page.get_by_label("Loss of Player 2").fill("1.5")
        page.get_by_label("Speed of Player 2").select_option("200")
        page.get_by_label("Stall Player 2").click()
        with connect(f"ws{link[4:]}dev", origin=link.rstrip("/"), proxy=None) as line:
            lines = json.loads(line.recv())["players"]
        assert [(each["loss"], each["speed"]) for each in lines] == [(0, 0), (1.5, 200)]
        page.get_by_label("Loss of Player 2").fill("0")

        # A helper is saved: the same workers run it, and a bot with the old code is told.
        workers = set(page.workers)
        with Command(*JOSTLE, "bots", game, "--url", f"{link}?room=dev", "-n", "1") as bot:
            bot.expect("1 bot is in")
            helper.write_text("NAME = 'two'")
            wait_for_body("two")
            bot.expect("The game was saved")
        press(2, "KeyP")
        dev.expect(r"\[Player 2\] seat [01] says \ufffd\[2J two\n")

        press(1, "KeyX")
        dev.expect(r'\[Player 1\] +File "game.py", line 20, in control')
        dev.expect(r"\[Player 1\] ValueError: boom")

        for mistake, message in [
            (GAME + "def broken(:", "game.py, line 24"),
            (GAME.replace('"Tiny"', '"Tiny", packages=["absent-here"]'), "is not installed"),
        ]:
            game.write_text(mistake)
            for frame in frames:
                frame.locator("#problem", has_text=message).wait_for()
        dev.expect(r"\[Player 2\] SyntaxError")

        game.write_text(GAME.replace("sizes.NAME, ball", "'three', ball") + BAD_RULE)
        wait_for_body("three")
        dev.expect(r"Error in the rule tick \(game.py, line \d+\). The game goes on")
        dev.expect("ZeroDivisionError")
        assert all(frame.locator("#problem").is_hidden() for frame in frames)
        assert set(page.workers) == workers

        # Python cannot be kept while it is stuck in a loop, so that tab starts afresh.
        press(2, "KeyL")
        dev.expect(r"\[Player 2\] looping")
        with frames[1].expect_navigation():
            game.write_text(GAME)
        wait_for_body("two")
        assert uncaught == []

        with pytest.raises(InvalidStatus):
            connect(f"ws{link[4:]}dev", origin="https://elsewhere.example", proxy=None)
    assert "Traceback" not in re.sub(r"\[Player \d\].*", "", dev.output)


def round_trip(frame):
    shown = frame.text_content("#stat-rtt")
    return int(shown.removesuffix(" ms")) if shown.endswith(" ms") else float("nan")
