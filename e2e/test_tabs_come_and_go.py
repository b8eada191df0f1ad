import devtools
import pytest

from jostle.testing.browser import Tab

pytestmark = pytest.mark.jostle("playground")

CRATE = "crate9"


def test_a_hidden_tab_plays_on_and_a_frozen_one_is_covered_for(relay, tmp_path):
    def carry(tab, to):
        """Leaves the crate held at `to`."""
        before = tab.inspect().bodies[CRATE]
        tab.mouse("mousePressed", before.x, before.y)
        tab.wait_for(lambda world: world.bodies[CRATE].owner == world.me)
        tab.mouse("mouseMoved", *to)
        tab.wait_for(lambda world: world.bodies[CRATE].distance(to) < 0.5)

    with devtools.chromium(tmp_path) as window:
        ann = window.open(f"{relay.url}?room=attic")
        anns = ann.inspect().me
        bob = window.open(f"{relay.url}?room=attic")
        bobs = bob.inspect().me
        devtools.until(lambda: ann.evaluate("document.hidden"))

        bob.wait_for(lambda world: world.bodies[CRATE].owner == bobs and world.referee == bobs)
        carry(bob, (4.5, 3))
        ann.wait_for(lambda world: world.bodies[CRATE].y > 2.5)
        bob.wait_for(lambda world: world.players == [anns, bobs] and not world.away)

        ann.call("Page.setWebLifecycleState", state="frozen")
        bob.wait_for(lambda world: world.away == [anns])
        bob.mouse("mouseMoved", 0, 3)
        bob.wait_for(lambda world: world.bodies[CRATE].distance((0, 3)) < 0.5)

        ann.call("Page.setWebLifecycleState", state="active")
        woken = ann.wait_for(lambda world: world.bodies[CRATE].distance((0, 3)) < 0.5)
        assert woken.me == anns
        bob.wait_for(lambda world: not world.away and world.avatars[anns].owner == anns)
        assert bob.inspect().players == [anns, bobs]


def test_a_reload_keeps_the_player_and_a_duplicate_is_a_new_one(tabs):
    ann, bob = tabs(2)
    anns, bobs = ann.me, bob.me
    start = bob.inspect().avatars[bobs]
    with bob.holding("KeyD"):
        ann.wait_for(lambda world: bobs in world.avatars and world.avatars[bobs].x > start.x + 2)

    bob.reload()
    assert bob.me == bobs
    assert bob.inspect().avatars[bobs].x > start.x + 1.9
    assert ann.wait_for(lambda world: not world.away).players == [anns, bobs]

    # Like "Duplicate tab", window.open hands the new tab a copy of sessionStorage.
    bob.page.evaluate("sessionStorage.copied = 'yes'")
    with bob.page.expect_popup() as popup:
        bob.page.evaluate("void window.open(location.href)")
    twin = Tab(popup.value, "Twin")
    twin.wait_until_ready()
    assert twin.page.evaluate("sessionStorage.copied") == "yes"
    assert twin.me not in (anns, bobs)
    assert bob.wait_for(lambda world: len(world.players) == 3 and not world.away).me == bobs


@pytest.mark.thorough
def test_a_cut_socket_is_reported_and_mends_by_itself(tabs, cable):
    ann = tabs.open(url=cable.url)
    bob = tabs.open()
    anns, bobs = ann.me, bob.me

    cable.cut()
    ann.page.get_by_text("Lost the connection").wait_for()
    bob.wait_for(lambda world: world.bodies[CRATE].owner == bobs)
    with bob.dragging(CRATE):
        bob.point((0, 3))
        bob.wait_for_body(CRATE, lambda crate: crate.distance((0, 3)) < 0.5)
        cable.mend()
        ann.page.get_by_text("Lost the connection").wait_for(state="hidden")
        ann.wait_for_body(CRATE, lambda crate: crate.distance((0, 3)) < 0.5 and crate.owner == bobs)

    assert ann.me == anns
    start = bob.wait_for(lambda world: anns in world.avatars and not world.away).avatars[anns]
    with ann.holding("ArrowLeft"):
        bob.wait_for(lambda world: world.avatars[anns].x < start.x - 1)
    assert sorted(bob.inspect().players) == [anns, bobs]
