"""A game's bug is shown, and the room plays on."""

import re
from pathlib import Path

import pytest

pytestmark = pytest.mark.jostle(Path(__file__).parent / "games/buggy/game.py")


def score(tab, points, *watchers):
    tab.page.keyboard.press("KeyS")
    for each in (tab, *watchers):
        each.wait_for_state(lambda state: state["points"] == points)


def test_tabs_play_on_after_a_rule_raises_and_so_does_a_visitor_after_a_restart(tabs, relay):
    ann, bob = tabs(2)
    bob.page.keyboard.press("KeyB")
    bob.page.get_by_text("The rule broken failed: ValueError('<b>boom</b>')").wait_for()
    panel = ann.page.locator("#fault")
    panel.get_by_text("Error in the rule broken (game.py, line 25)").wait_for()
    assert "ValueError: <b>boom</b>" in panel.inner_text()
    assert bob.page.locator("#fault").is_hidden()
    score(bob, 1, ann)
    panel.get_by_label("Close").click()

    # The same bug again is not shown again, but another is.
    bob.page.keyboard.press("KeyB")
    score(bob, 2, ann)
    assert panel.is_hidden()
    bob.page.keyboard.press("KeyE")
    panel.get_by_text("Error in the event shout").wait_for()
    score(ann, 3, bob)

    # A rule that never returns is stopped, and both play on in the same page.
    bob.page.keyboard.press("KeyL")
    bob.page.get_by_text("The rule endless did not finish").wait_for()
    panel.get_by_text(re.compile(r"Error in the rule endless \(game.py, line 3[56]\)")).wait_for()
    score(bob, 4, ann)
    score(ann, 5, bob)

    for tab in (ann, bob):
        tab.page.goto("about:blank")
    relay.stop()
    relay.start()
    visitor = tabs.open()
    visitor.page.keyboard.press("KeyB")
    visitor.page.locator("#fault").wait_for()
    score(visitor, 6)
