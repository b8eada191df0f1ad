import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.jostle("dice")

# Far less than the two minutes for which the relay waits on a frozen tab.
FREED_WITHIN_SECONDS = 45


@pytest.mark.thorough
def test_leaving_frees_the_seat_and_back_rejoins(tabs, relay):
    ann, bob = tabs(2)
    anns, bobs = ann.me, bob.me
    bob.page.evaluate(
        """addEventListener("pageshow", (event) => (sessionStorage.cached = event.persisted))"""
    )
    bob.page.get_by_role("button", name="Recordings").click()
    bob.page.get_by_role("button", name="Start recording").click()
    prompts = []
    bob.page.on("dialog", lambda dialog: (prompts.append(dialog.type), dialog.accept()))

    bob.page.get_by_role("button", name="New room").click()
    bob.page.wait_for_url(lambda url: tabs.room not in url)
    ann.wait_for(lambda world: world.players == [anns], FREED_WITHIN_SECONDS)

    # Playwright's go_back waits for a load, which a page from the cache does not make.
    bob.page.evaluate("history.back()")
    ann.wait_for(lambda world: world.players == [anns, bobs] and not world.away)
    bob.wait_until_ready()
    assert bob.me == bobs
    assert bob.page.evaluate("sessionStorage.cached") == "true"
    assert prompts == ["beforeunload"]

    bob.page.goto(f"{relay.url}?replay")
    ann.wait_for(lambda world: world.players == [anns], FREED_WITHIN_SECONDS)
    expect(ann.page.locator("#player-count")).to_have_text("1")
