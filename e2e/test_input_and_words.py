"""Each input, the text box, storage, chat and cursors, in a desktop tab and a phone's."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.jostle("games/desk/game.py")
expect.set_options(timeout=60_000)

PLUG_IN = """() => {
    const buttons = Array.from({ length: 17 }, () => ({ pressed: false }));
    window.pad = { mapping: "standard", connected: true, axes: [0.1, -0.1, 0, 0], buttons };
    navigator.getGamepads = () => [null, pad];
}"""
# Whether the page keeps an event from the browser.
IS_TAKEN = """([kind, type]) => !document.querySelector("#canvas").dispatchEvent(
    new window[kind](type, { bubbles: true, cancelable: true })
)"""
FILL_THE_STORE = """() => {
    for (let size = 1 << 22, item = 0; size > 8; ) {
        try { localStorage.setItem(`other ${item++}`, "x".repeat(size)); } catch { size >>= 1; }
    }
}"""
FLOOD = """(input) => {
    for (let line = 1; line <= 20; line++) {
        input.value = `line ${line}`;
        input.form.requestSubmit();
    }
}"""


def wait_until(tab, what, value):
    tab.wait_for_state(lambda state: state["now"].get(f"{tab.name} {what}") == value)


def expect_edges(tab, *edges):
    tab.wait_for_state(lambda state: tuple(state["edges"][-len(edges) :]) == edges)


def taken(tab):
    events = [["MouseEvent", "contextmenu"], ["WheelEvent", "wheel"]]
    return [tab.page.evaluate(IS_TAKEN, event) for event in events]


def test_every_input_and_every_word_reaches_the_game(tabs):
    ann, bob = tabs.open("Ann"), tabs.open("Bob", phone=True)
    type_and_store(ann, bob)
    chat(ann, bob)
    use_the_mouse(ann, bob)
    use_a_gamepad(ann)
    use_a_phone(bob)

    ann.reload()
    wait_until(ann, "stored", ["wasd 猫 שלום"])
    expect(ann.page.locator("#chat-log li")).to_have_count(1)  # Bob is still muted.


def type_and_store(ann, bob):
    page, box = ann.page, ann.page.get_by_label("A word")
    with ann.holding("KeyD"):
        wait_until(ann, "axis", [1, 0])
        box.click()
        wait_until(ann, "axis", [0, 0])
    page.keyboard.type("was")
    with ann.holding("d"):
        page.keyboard.insert_text(" 猫 שלום")
        wait_until(ann, "text", "wasd 猫 שלום")
        assert ann.inspect().state["now"]["Ann axis"] == [0, 0]
    page.keyboard.press("Enter")
    wait_until(ann, "stored", ["wasd 猫 שלום"])
    expect(box).to_have_value("")

    # Another tab of this browser, which need not run the game, writes a key and deletes it.
    other = page.context.new_page()
    other.goto(page.url.split("?")[0] + "static/icon.svg")
    (game,) = other.request.get(page.url.split("?")[0] + "site.json").json()["games"]
    other.evaluate(f"localStorage.setItem('jostle:saves:{game['id']}:seven', '1:Bw==')")
    wait_until(ann, "stored", ["seven", "wasd 猫 שלום"])
    other.evaluate(f"localStorage.removeItem('jostle:saves:{game['id']}:seven')")
    other.close()

    page.evaluate(FILL_THE_STORE)
    box.fill("too much")
    ann.click((16, 1.5), fixed=True)
    expect(box).to_have_value("TOO MUCH")
    box.press("Enter")
    expect(page.locator("#toasts")).to_contain_text("storage is full")
    wait_until(ann, "stored", ["TOO MUCH", "wasd 猫 שלום"])
    wait_until(ann, "unsaved", ["TOO MUCH"])
    assert any("storage is full" in line for line in ann.console)
    box.press("Escape")

    bob.page.evaluate("() => { Storage.prototype.setItem = () => { throw new DOMException(); }; }")
    bob.page.get_by_label("A word").fill("blocked")
    bob.page.keyboard.press("Enter")
    expect(bob.page.locator("#toasts")).to_contain_text("does not let the game save")
    wait_until(bob, "unsaved", ["blocked"])


def chat(ann, bob):
    markup = "<img src=x onerror=alert(1)> hello, is anybody out there? 你好"
    ann.page.keyboard.press("Enter")
    ann.page.keyboard.insert_text(markup)
    ann.page.keyboard.press("Enter")
    expect(ann.page.locator("#chat-input")).to_be_hidden()
    expect(bob.page.locator("#chat-log li p")).to_have_text([f"Ann {markup}"])
    bob.page.locator("#chat-toggle").tap()
    bob.page.keyboard.insert_text("Here!")
    bob.page.keyboard.press("Enter")
    expect(ann.page.locator("#chat-log li")).to_have_count(2)
    ann.page.locator("#chat-toggle").click()
    ann.page.get_by_label("Mute Bob").click()
    expect(ann.page.locator("#chat-log li")).to_have_count(1)
    bob.page.locator("#chat-input").evaluate(FLOOD)
    expect(bob.page.locator("#chat-input")).to_have_value("line 20")
    for tab in (ann, bob):
        tab.page.locator("#chat-toggle").click()


def use_the_mouse(ann, bob):
    assert taken(ann) == [False, False]
    ann.click((16, 10), fixed=True)
    ann.wait_for(lambda _: taken(ann) == [True, True])
    ann.point((10, 4))
    wait_until(bob, "sees", [10, 4])
    ann.press("MouseMiddle")
    expect_edges(ann, "+MouseMiddle", "-MouseMiddle")
    with ann.holding("MouseRight"):
        expect_edges(ann, "+MouseRight")
        ann.press("MouseLeft")
        expect_edges(ann, "+MouseLeft", "-MouseLeft")
    expect_edges(ann, "-MouseRight")
    ann.page.mouse.wheel(0, -120)
    ann.wait_for_state(lambda state: state["wheel"] == 1)


def use_a_gamepad(ann):
    ann.page.evaluate(PLUG_IN)
    ann.page.evaluate("pad.buttons[0].pressed = true")
    expect_edges(ann, "+GamepadA")
    assert ann.inspect().state["now"]["Ann axis"] == [0, 0], "a stick at rest is never at 0"
    ann.page.evaluate("pad.axes = [-1, 0, 0, -1]; pad.buttons[13].pressed = true")
    wait_until(ann, "axis", [-1, 1])
    wait_until(ann, "aim", [0, -1])
    ann.page.evaluate("() => { navigator.getGamepads = () => [null, null]; }")
    expect_edges(ann, "-GamepadA")
    wait_until(ann, "axis", [0, 0])
    wait_until(ann, "aim", [0, 0])


def use_a_phone(bob):
    keys = bob.page.locator("#keys > div")

    def tap(code):
        bob.page.locator(f"#keys [data-code={code}]").tap()

    for code in ("MouseRight", "GamepadA"):
        tap(code)
        expect_edges(bob, f"+{code}", f"-{code}")
    for width, height in [(360, 560), (740, 340)]:
        bob.page.set_viewport_size({"width": width, "height": height})
        picture, bar = (bob.page.locator(part).bounding_box() for part in ("#canvas", "#bar"))
        assert min(picture["width"], picture["height"]) > 200
        places = {key.get_attribute("data-code"): key.bounding_box() for key in keys.all()}
        assert min(place["y"] for place in places.values()) >= bar["height"]
        as_read = sorted(places, key=lambda code: (places[code]["y"], places[code]["x"]))
        assert as_read == ["More", "KeyE", "KeyF", "MouseMiddle", "MouseRight", "GamepadA"]
    tap("More")
    tap("WheelDown")
    bob.wait_for_state(lambda state: state["wheel"] <= 0)
    stick = bob.page.locator("#aim").bounding_box()
    bob.page.mouse.move(stick["x"] + stick["width"] - 8, stick["y"] + stick["height"] / 2)
    with bob.holding("MouseLeft"):
        bob.wait_for_state(lambda state: state["now"]["Bob aim"][0] > 0.9)
