"""A return visit starts from a snapshot of Python's memory, and another game keeps Python warm."""

from urllib.parse import parse_qs, urlsplit

import pytest
from devtools import until
from kept import LAYOUT, START, with_snapshot
from playwright.sync_api import expect

pytestmark = pytest.mark.jostle("playground")

expect.set_options(timeout=90_000)

MENDED = with_snapshot("(entry) => entry.checksum === 1 ? '' : entry.layout")
OWN_MODULES = """import sys
" ".join(n for n, m in sys.modules.items() if "/game/" in str(getattr(m, "__file__", "")))"""


def python(tab, script):
    return tab.page.workers[-1].evaluate("(script) => pyodide.runPython(script)", script)


def room_of(tab):
    return parse_qs(urlsplit(tab.page.url).query)["room"][0]


@pytest.mark.thorough
def test_a_snapshot_serves_any_game_and_a_bad_one_is_replaced(tabs, relay):
    tab = tabs.open("Ann", game="playground")
    assert tab.page.evaluate(START) == "cold"
    order = python(tab, "str(set('abcdefgh'))")
    layout = until(lambda: tab.page.evaluate(LAYOUT), bool)
    words = [tabs.room, "playground.py", "pymunk"]
    search = (
        f"({{memory}}) => memory.text().then((text) => {words}.filter((w) => text.includes(w)))"
    )
    assert tab.page.evaluate(with_snapshot(search)) == ["pymunk"]

    draws = set()
    for game in ("hockey", "dice"):
        tab.page.goto(f"{relay.url}?room={tabs.room}&game={game}")
        tab.wait_until_ready()
        assert tab.page.evaluate(START) == "snapshot"
        assert python(tab, OWN_MODULES) == game
        assert python(tab, "str(set('abcdefgh'))") == order
        draws.add(python(tab, "import random; random.random()"))
    assert len(draws) == 2
    assert abs(python(tab, "import time; time.time()") - tab.page.evaluate("Date.now()") / 1e3) < 60

    for damage in ["checksum: 1", "layout: 'elsewhere'"]:
        tab.page.evaluate(with_snapshot(f"(entry, keep) => void keep({{...entry, {damage}}})"))
        tab.reload()
        assert tab.page.evaluate(START) == "cold"
        until(lambda: tab.page.evaluate(MENDED), lambda found: found == layout)


def test_changing_game_or_room_keeps_python_and_back_returns(tabs):
    ann, bob = tabs.open(game="playground"), tabs.open(game="playground")
    anns, bobs = ann.me, bob.me
    seeded = python(bob, "import random; random.seed(1); random.Random(1).random()")

    bob.page.get_by_role("button", name="Games").click()
    bob.page.locator("#gallery a[href$='game=hockey']").click()
    assert "puck" in bob.wait_for(lambda world: "crate9" not in world.bodies).bodies
    assert (bob.page.evaluate(START), room_of(bob)) == ("warm", tabs.room)
    assert python(bob, OWN_MODULES) == "hockey"
    assert python(bob, "random.random()") != seeded
    ann.wait_for(lambda world: world.players == [anns])

    bob.page.get_by_role("button", name="New room").click()
    bob.wait_until_ready()
    assert room_of(bob) != tabs.room
    expect(bob.page.locator("#room-code")).to_have_text(room_of(bob))

    bob.page.evaluate("history.go(-2)")
    ann.wait_for(lambda world: world.players == [anns, bobs] and not world.away)
    start = bob.wait_for(lambda world: bobs in world.avatars).avatars[bobs]
    with bob.holding("ArrowRight"):
        ann.wait_for(lambda world: bobs in world.avatars and world.avatars[bobs].x > start.x + 0.3)
    assert bob.page.evaluate(START) == "warm"
    assert len(bob.page.workers) == 1
