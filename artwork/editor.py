"""The README's picture of the editor: an example is being changed, while two players run."""

import io
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page

from jostle.testing.browser import _launch
from jostle.testing.relay import Relay

SHOT = "hull.velocity -= way * 1.5"
HAS_STARTED = "frames.player2.jostle?.inspect().then(({state}) => state.starts, () => false)"
PLAYERS = "frames.player2?.jostle?.inspect().then(({players}) => players.length, () => 0)"


def wait(page: Page, promise: str, least: float) -> None:
    while (page.evaluate(promise) or 0) < least:
        page.wait_for_timeout(50)


def edit(page: Page) -> None:
    keyboard = page.keyboard
    page.get_by_label("Lag of Player 2").fill("120")
    page.get_by_label("Run as I type").uncheck()
    page.get_by_role("button", name="Stop").click()
    page.locator(".cm-content").focus()
    keyboard.press("Control+f")
    keyboard.type(f"{SHOT}\n")
    for key in ("Escape", "End", "Enter"):
        keyboard.press(key)
    keyboard.insert_text('print(me.name, "fires at", round(way.angle_degrees), "degrees")')
    keyboard.press("Control+Enter")
    wait(page, PLAYERS, 2)
    for _ in range(2):
        keyboard.press("Control+p")
        keyboard.press("KeyR", delay=200)
    wait(page, HAS_STARTED, 0.001)
    for number, x, y in [(1, 260, 110), (2, 60, 200), (1, 200, 220)]:
        shots = page.locator(f"#output .player{number}")
        fired = shots.count()
        page.frame_locator(f"[name=player{number}]").locator("#canvas").hover(
            position={"x": x, "y": y}
        )
        page.mouse.down()
        shots.nth(fired).wait_for()
        page.mouse.up()
    page.locator(".cm-content").focus()
    page.locator(".cm-scroller").evaluate("(code) => code.scrollBy(0, 260)")
    keyboard.type("\nroom.s")
    page.locator(".cm-completionLabel", has_text="shake").wait_for()
    keyboard.type("hak")
    page.locator(".docstring", has_text="shake").wait_for()
    page.get_by_label("Run as I type").evaluate("(box) => { box.checked = true; }")
    page.locator(".cm-completionLabel", has_text="share").wait_for(state="detached")


def write(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as logs, _launch() as browser:
        relay = Relay(None, Path(logs, "relay.log"))
        try:
            relay.start()
            page = browser.new_page(viewport={"width": 1366, "height": 768})
            page.goto(f"{relay.url}edit?example=tanks")
            edit(page)
            Image.open(io.BytesIO(page.screenshot())).save(folder / "editor.webp", quality=90)
        finally:
            relay.stop()
