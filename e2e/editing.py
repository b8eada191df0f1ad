"""Drives the editor's page in Chromium."""

import io
import json
import re
import secrets
import zipfile
from http.client import HTTPConnection
from urllib.parse import urlencode

from devtools import until

SCREEN = {"width": 1366, "height": 768}
_VIEW = """import("@codemirror/view").then(
    ({EditorView}) => EditorView.findFromDOM(document.querySelector(".cm-editor")))"""


def printed_link(relay):
    return until(lambda: re.search(r"http://\S+/edit#key=\S+", relay.log.read_text()))[0]


def share(relay, files, title):
    """Share a game as the editor does, and return its path."""
    with zipfile.ZipFile(body := io.BytesIO(), "w") as project:
        for name, content in files.items():
            project.writestr(name, content)
    key = printed_link(relay).partition("key=")[2]
    headers = {"Jostle-Key": key, "Jostle-Author": secrets.token_hex(20)}
    connection = HTTPConnection("127.0.0.1", relay.port)
    try:
        connection.request(
            "PUT", f"/edit/share?{urlencode({'title': title})}", body.getvalue(), headers
        )
        return f"play/{json.load(connection.getresponse())['id']}/"
    finally:
        connection.close()


def new_profile(browser):
    context = browser.new_context(viewport=SCREEN)
    context.set_default_timeout(45_000)
    return context


class Editor:
    def __init__(self, page, url=None):
        self.page = page
        self.errors = []
        page.on("pageerror", lambda error: self.errors.append(error.stack or error.message))
        if url:
            page.goto(url)
        page.wait_for_selector("body[data-status=ready] .cm-content")
        self.output = page.locator("#output")
        self.notice = page.locator("#notice")

    @property
    def text(self):
        return self.page.evaluate(f"{_VIEW}.then((view) => view.state.doc.toString())")

    def replace(self, old, new):
        """Select some text, and put another in its place as a paste would."""
        start = self.text.index(old)
        selection = {"anchor": start, "head": start + len(old)}
        self.page.evaluate(
            f"""(selection) => {_VIEW}.then((view) => {{
                view.dispatch({{selection, scrollIntoView: true}});
                view.focus();
            }})""",
            selection,
        )
        self.page.keyboard.insert_text(new)

    def click(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def sees(self, player, condition=lambda world: True):
        """Wait until that player is playing, in a world for which `condition` holds."""
        # A frame that is reloaded never answers.
        script = f"""Promise.race([frames.player{player}?.jostle?.inspect().catch(() => null),
            new Promise((resolve) => setTimeout(resolve, 2000))])"""
        return until(lambda: self.page.evaluate(script), lambda world: world and condition(world))

    def both_see(self, condition=lambda world: True):
        def together(world):
            return len(world["players"]) == 2 and condition(world)

        return [self.sees(player, together) for player in (1, 2)]

    def wait_until_saved(self):
        self.page.locator("#status").get_by_text("Saved in this browser").wait_for()

    def share(self):
        self.click("Share")
        self.page.locator("#share[data-state=shared]").wait_for()
        link = self.page.get_by_label("Your game's link").input_value()
        self.page.keyboard.press("Escape")
        return link
