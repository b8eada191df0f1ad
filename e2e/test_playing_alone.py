"""Built sites with no relay, or with one that is out of reach."""

import io
import shutil
import sys
from pathlib import Path

import pytest
from commands import JOSTLE, Command
from PIL import Image
from playwright.sync_api import expect

from jostle.testing.relay import Relay

HERE = Path(__file__).parent
pytestmark = pytest.mark.jostle("games/solo/game.py")


@pytest.fixture
def relay(tmp_path):
    relay = Relay(None, tmp_path / "relay.log", ["--relay-only"])
    relay.start()
    yield relay
    relay.stop()


@pytest.fixture
def host(tmp_path):
    shutil.copytree(HERE.parent / "tests/fixtures/tiled", tmp_path / "solo")
    shutil.copy(HERE / "games/solo/game.py", tmp_path / "solo")
    command = (sys.executable, "-m", "http.server", "--bind", "127.0.0.1", "0")
    with Command(*command, cwd=tmp_path) as files:

        def publish(*options):
            with Command(*JOSTLE, "build", "solo", *options, cwd=tmp_path) as build:
                assert build.finish() == 0, build.output
            return f"{files.link()}dist/"

        yield publish


def test_a_site_with_no_relay_plays_from_a_plain_file_server(tabs, host):
    site = host()
    tab = tabs.open(url=site)
    tab.press("Space")
    state = tab.wait_for_state(lambda state: state["rolled"] and state["ticks"] > 2)
    assert (state["visits"], state["width"], len(state["rolled"])) == (1, 39, 2)
    expect(tab.page.locator("#copy-link")).to_be_hidden()

    picture = Image.open(io.BytesIO(tab.page.screenshot())).convert("RGB")
    tiles = Image.open(HERE.parent / "tests/fixtures/tiled/as-tiled-draws-it.png").convert("RGB")
    for x in range(9, 72, 2):  # across the eight ways to flip a tile
        for y in (1, 6):
            at = tab.page.evaluate("(p) => jostle.locate(...p)", [(x + 0.5) / 8, 6 - (y + 0.5) / 8])
            assert picture.getpixel((at["x"], at["y"])) == tiles.getpixel((x, y)), (x, y)

    me, computer = tab.inspect().players
    tab.wait_for(lambda world: world.avatars[computer].x > 8.5)
    with tab.holding("ArrowRight"):
        ticks = tab.wait_for(lambda world: world.avatars[me].x > 7).state["ticks"]
    tab.wait_for_state(lambda state: state["ticks"] > ticks + 15)  # so it has been kept
    tab.reload()
    world = tab.inspect()
    assert (world.me, world.state["rolled"]) == (me, state["rolled"])
    assert world.avatars[me].x > 7
    tab.wait_for(lambda world: world.players == [me, computer] and not world.away)

    tab.page.get_by_role("button", name="New game").click()
    tab.wait_until_ready()
    assert tab.inspect().state["rolled"] == []
    tab.press("Space")
    tab.wait_for_state(lambda state: state["visits"] == 2)
    assert all(request.startswith(site) for request in tabs.requests)


@pytest.mark.thorough
def test_a_site_offers_play_alone_only_while_its_relay_is_out_of_reach(tabs, host, cable):
    site = host("--relay", cable.url.replace("http", "ws"), "--no-check")
    cable.cut()
    tab = tabs.open(url=site, wait=False)
    offer = tab.page.get_by_role("button", name="Play alone")
    offer.wait_for()
    assert not any("relay.zip" in url or "local-relay" in url for url in tabs.requests)
    offer.click()
    tab.page.get_by_text("You are playing alone").wait_for()
    tab.wait_until_ready()
    tab.wait_for_state(lambda state: state["ticks"] > 2)

    tab.page.get_by_role("button", name="Try the relay again").click()
    offer.wait_for()
    cable.mend()
    tab.wait_until_ready()
    expect(offer).to_be_hidden()
    expect(tab.page.locator("#room-code")).to_have_text(tabs.room)
