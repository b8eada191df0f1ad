"""What a browser keeps for a player and a game, and what the page does as people come back."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from jostle.testing.browser import Tab

expect.set_options(timeout=60_000)

SAVES = json.loads((Path(__file__).parents[1] / "tests/fixtures/storage-1.json").read_text())
LONG_NAME = "W" * 32
GAME = """
from jostle import Game

game = Game("Club", chat=True)


@game.on_join
def arrive(room, player):
    if player is room.me:
        room.storage["visits"] = room.storage.get("visits", 0) + 1


@game.draw
def draw(room, screen):
    screen.caption(f"{room.me.name}: {room.storage['visits']} {sorted(room.storage)}")
"""


@pytest.fixture
def jostle_game(tmp_path):
    (tmp_path / "game.py").write_text(GAME)
    return tmp_path / "game.py"


def button(tab, name):
    return tab.page.get_by_role("button", name=name, exact=True)


def reopen(tab):
    """Closes the tab, and opens its link in a new one of the same browser."""
    url, page = tab.page.url.split("&name")[0], tab.page.context.new_page()
    tab.page.close(run_before_unload=True)
    page.goto(url)
    return Tab(page, tab.name)


def test_a_browser_is_one_person_to_a_lock_a_removal_and_the_saves(tabs, relay, jostle_game):
    ann = tabs.open("Ann")
    bob = tabs.open(LONG_NAME, phone=True)
    bob.page.set_viewport_size({"width": 360, "height": 640})
    button(bob, "Chat").click()
    bob.page.keyboard.type("hello\n")

    button(ann, "Chat (1)").click()
    button(ann, f"Mute {LONG_NAME}").click()
    expect(ann.page.locator("#chat-input")).to_be_focused()
    button(ann, "Players").click()
    ann.page.get_by_label("Locked").check()
    button(ann, "Remove").click()
    expect(bob.page.locator("#problem-title")).to_contain_text("removed")
    bob = reopen(bob)
    expect(bob.page.locator("#problem-title")).to_contain_text("removed")
    bob.page.close()

    # Her browser is as 424b699 left it, but for the room's key. The game gets a new title.
    ann.page.evaluate(
        """(saves) => {
            const names = Object.keys(localStorage).filter((name) => name.includes(":saves:"));
            for (const name of names) localStorage.removeItem(name);
            for (const key in saves) localStorage[`jostle:storage:/:game:${key}`] = saves[key];
        }""",
        SAVES | {"visits": "1:Bw=="},
    )
    for visits, title in [(8, "Club"), (9, "Society")]:
        jostle_game.write_text(GAME.replace("Club", title))
        ann = reopen(ann)
        words = f"Ann: {visits} ['a:b', 'plain', 'visits']"
        expect(ann.page.locator("#caption")).to_have_text(words)
        expect(ann.page.locator("#room-note")).to_have_text("locked")
        assert (ann.me, ann.page.title()) == (1, title)

    button(ann, "Rooms").click()
    ann.page.get_by_placeholder("Choose a password").fill("forgotten")
    ann.page.get_by_label("Room code").fill("mistyped")
    ann.page.keyboard.press("Enter")
    expect(ann.page.get_by_text("No room has that code")).to_be_visible()
    button(ann, "Start one").click()
    expect(ann.page.locator("#room-code")).to_have_text("mistyped")
    ann.wait_until_ready()
    for field in ("#code", "#new-password"):
        expect(ann.page.locator(field)).to_have_value("")

    button(ann, "Players").click()
    ann.page.get_by_label("Your name").fill("Annie")
    ann.page.keyboard.press("Enter")
    ann.page.go_back()
    expect(ann.page.locator("#room-note")).to_have_text("locked")
    expect(ann.page.locator("#caption")).to_contain_text("Annie: ")

    relay.stop()
    next(relay.log.parent.glob("*.sqlite3")).unlink()
    relay.start()
    expect(ann.page.locator("#toasts")).to_contain_text("This room had expired")
