from urllib.parse import urlsplit

import pytest

from jostle_examples.playground import FLOOR

pytestmark = pytest.mark.jostle("playground")

TOP_CRATE = "crate9"


def agree(one, other):
    return one.bodies.keys() == other.bodies.keys() and all(
        body.distance(other.bodies[name]) < 0.005 and body.owner == other.bodies[name].owner
        for name, body in one.bodies.items()
    )


@pytest.mark.thorough
def test_three_tabs_share_a_crate_and_a_late_one_agrees(tabs, relay):
    ann, bob, cat = tabs(3)
    bobs, cats = bob.me, cat.me
    assert ann.wait_for(lambda world: len(world.players) == 3).players == [ann.me, bobs, cats]

    # Bob lifts the crate off the stack, and throws it at the far wall.
    bob.wait_for_rest(TOP_CRATE)
    with bob.dragging(TOP_CRATE):
        bob.point((4.5, 3.5))
        for tab in (ann, cat):
            tab.wait_for_body(TOP_CRATE, lambda crate: crate.y > 3 and crate.owner == bobs)
        bob.point((9.9, 5.5))
        bob.wait_for_body(TOP_CRATE, lambda crate: crate.x > 5.5)
    for tab in (ann, cat):
        tab.wait_for_body(TOP_CRATE, lambda crate: crate.y < 0 and crate.x > 5)

    # He sets it down in front of Cat, who takes it by walking into it.
    bob.wait_for_rest(TOP_CRATE)
    with bob.dragging(TOP_CRATE):
        for stop in [(7, 2), (0.5, 2), (-0.5, FLOOR + 0.6)]:
            bob.point(stop)
            bob.wait_for_body(TOP_CRATE, lambda crate, stop=stop: crate.distance(stop) < 0.6)
        bob.wait_for_rest(TOP_CRATE, tolerance=0.05)
    placed = cat.wait_for_rest(TOP_CRATE)
    assert placed.owner == bobs
    with cat.holding("ArrowRight"):
        cat.wait_for_body(TOP_CRATE, lambda crate: crate.x > placed.x + 0.5)
    for tab in (ann, bob):
        tab.wait_for_body(TOP_CRATE, lambda crate: crate.owner == cats and crate.x > placed.x + 0.4)

    # Cat lets it fall from high up, and her tab closes while it is in the air.
    cat.wait_for_rest(TOP_CRATE)
    with cat.dragging(TOP_CRATE):
        cat.point((0.5, 5.5))
        ann.wait_for_body(TOP_CRATE, lambda crate: crate.y > 5)
    cat.close()
    ann.wait_for_body(TOP_CRATE, lambda crate: crate.owner != cats and crate.y < 1.5)
    assert FLOOR + 0.45 < ann.wait_for_rest(TOP_CRATE).y < 1.5
    ann.wait_for(lambda world: cats not in world.players and cats not in world.avatars)

    dan = tabs.open()
    assert dan.body(TOP_CRATE).distance(ann.body(TOP_CRATE)) < 0.05
    dan.wait_for(lambda world: agree(world, ann.inspect()) and agree(world, bob.inspect()))

    assert any(url.endswith(".wasm") for url in tabs.requests)
    assert any(url.startswith("ws:") for url in tabs.requests)
    assert {urlsplit(url).netloc for url in tabs.requests} == {urlsplit(relay.url).netloc}


@pytest.mark.thorough
def test_a_phone_walks_jumps_and_drags_at_once(tabs):
    phone = tabs.open(phone=True)
    me = phone.me
    touch = phone.page.context.new_cdp_session(phone.page)
    fingers = {}

    def put(finger, x, y):
        event = "touchMove" if finger in fingers else "touchStart"
        fingers[finger] = {"id": finger, "x": x, "y": y}
        touch.send("Input.dispatchTouchEvent", {"type": event, "touchPoints": [*fingers.values()]})

    def put_on(finger, selector, across=0.5):
        box = phone.page.locator(selector).bounding_box()
        put(finger, box["x"] + box["width"] * across, box["y"] + box["height"] / 2)

    ball = phone.wait_for_rest("ball0", tolerance=0.01)
    pixel = phone.page.evaluate("(at) => jostle.locate(...at)", [ball.x, ball.y])
    put(1, pixel["x"], pixel["y"])
    put(1, 195, 120)
    phone.wait_for_body("ball0", lambda held: held.y > 3)

    start = phone.inspect().avatars[me]
    put_on(2, "#stick", across=0.9)
    phone.wait_for(lambda world: world.avatars[me].x > start.x + 1)
    put_on(3, "#keys [data-code=Space]")
    world = phone.wait_for(lambda world: world.avatars[me].y > start.y + 1)
    assert world.bodies["ball0"].y > 3

    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    phone.wait_for_body("ball0", lambda dropped: dropped.y < 2)
    assert phone.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert phone.page.evaluate("sound.getBoundingClientRect().right <= innerWidth")
