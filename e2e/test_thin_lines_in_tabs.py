"""Real tabs at 200 kbit/s, behind a proxy that buffers 2 MB. -s prints the lag."""

import pytest
from playwright.sync_api import expect

pytestmark = [pytest.mark.jostle("games/spinners/game.py"), pytest.mark.thorough]


def worst_lag(tab, seconds, begin=bool):
    """How late either tab draws the other's avatar, over so long of the room's time."""
    earlier = tab.inspect().state["since"]
    tab.press("Enter")
    start = tab.wait_for_state(lambda state: state["since"] > earlier)["seconds"]
    begin()
    return tab.wait_for_state(lambda state: state["seconds"] >= start + seconds)["worst"]


@pytest.mark.parametrize("whose", ["owner", "watcher"])
def test_both_pages_say_whose_line_is_poor_and_all_agree_at_rest(tabs, cable, whose):
    if whose == "owner":
        thin, wide = tabs.open("Thin", url=cable.url), tabs.open("Wide")
    else:
        wide, thin = tabs.open("Wide"), tabs.open("Thin", url=cable.url)
    worst_lag(wide, 3)
    clean = worst_lag(wide, 3)
    narrowing = worst_lag(wide, 4, lambda: setattr(cable, "bits_per_second", 200_000))
    expect(thin.page.get_by_text("Your connection is poor.")).to_be_visible(timeout=60_000)
    expect(wide.page.get_by_text("Poor connection:")).to_contain_text("Thin", timeout=60_000)
    narrow = worst_lag(wide, 12)
    print(f"A thin {whose}: {clean:.2f} s clean, {narrowing:.2f} s at first, then {narrow:.2f} s.")
    assert max(narrowing, narrow) < 3  # Unchecked, the queue would be ten seconds long by now.

    wide.press("Space")
    balls = [f"b{n}" for n in range(300)]

    def agrees(world):
        theirs = wide.inspect().bodies
        return all(abs(world.bodies[n].angle - theirs[n].angle) < 0.002 for n in balls)

    thin.wait_for(agrees)
