"""What shares the window with the game: the bar, messages, touch keys and drawn buttons."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.jostle("dice")

expect.set_options(timeout=60_000)

UPRIGHT = {"width": 360, "height": 560}
SIDEWAYS = {"width": 640, "height": 320}

# Those that overlap the canvas or leave the window.
IN_THE_WAY = """() => {
    const game = canvas.getBoundingClientRect();
    const parts = "#bar button, #room-note, #notes p, #stick, #keys > div";
    return [...document.querySelectorAll(parts)].filter((part) => {
        const { left, right, top, bottom } = part.getBoundingClientRect();
        const across = left < game.right && right > game.left;
        const over = across && top < game.bottom && bottom > game.top;
        return over || left < 0 || right > innerWidth || bottom > innerHeight;
    }).map((part) => part.outerHTML);
}"""


def drawn(tab, label):
    return tab.page.locator("#drawn-buttons").get_by_role("button", name=label)


def roll_until_there_is_a_pot(tab, roll):
    while True:
        expect(drawn(tab, "Roll")).to_be_enabled()
        before = tab.inspect().state["scored"]
        roll()
        state = tab.wait_for_state(lambda state, before=before: state["scored"] > before)
        if state["pot"]:
            expect(drawn(tab, "Bank")).to_be_enabled()
            return state["pot"]


def test_dice_is_played_by_touch_and_by_keyboard_with_nothing_in_the_way(tabs):
    tab = tabs.open(phone=True)
    page, me = tab.page, str(tab.me)
    page.set_viewport_size(UPRIGHT)
    expect(page.locator("#keys > div")).to_have_count(2)
    expect(page.locator("#player-count")).to_be_visible()
    expect(page.locator("#open-players .dot")).to_be_hidden()

    place = page.locator("#more").bounding_box()
    page.locator("#more").tap()
    assert page.locator("#more").bounding_box() == place
    buttons = page.locator("#bar button:visible").all()
    assert len(buttons) >= 9
    assert min(each.bounding_box()["width"] for each in buttons) >= 44
    assert page.evaluate(IN_THE_WAY) == []
    page.locator("#more").tap()

    for size in (SIDEWAYS, UPRIGHT):
        page.set_viewport_size(size)
        page.locator("#keys [data-code=KeyB]").tap()
        expect(page.locator("#toasts")).to_contain_text("nothing to bank")
        assert page.evaluate(IN_THE_WAY) == []

    pot = roll_until_there_is_a_pot(tab, page.locator("#keys [data-code=Space]").tap)
    page.touchscreen.tap(**page.evaluate("jostle.locate(3.5, -6.2)"))
    assert tab.wait_for_state(lambda state: state["scores"])["scores"] == {me: pot}

    # Roll keeps the focus while it waits for the dice. The game itself does nothing on Enter.
    page.locator("#sound").focus()
    while not drawn(tab, "Roll").evaluate("(it) => it === document.activeElement"):
        page.keyboard.press("Tab")
        assert page.evaluate("document.activeElement !== document.body")
    more = roll_until_there_is_a_pot(tab, lambda: page.keyboard.press("Enter"))
    page.keyboard.press("Tab")
    page.keyboard.press("Space")
    state = tab.wait_for_state(lambda state: state["scores"] == {me: pot + more})
    assert not state["rolling"]
