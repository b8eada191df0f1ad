"""A room is a group of people, whichever of the examples they are playing."""

import re
import sys
from urllib.parse import parse_qs, urlsplit

import pytest
from commands import JOSTLE, Command
from playwright.sync_api import expect

from jostle.testing.relay import Relay

pytestmark = pytest.mark.jostle("dice")

expect.set_options(timeout=90_000)


def button(tab, name):
    return tab.page.get_by_role("button", name=name, exact=True)


def pick(tab, game):
    button(tab, "Games").click()
    with tab.page.expect_navigation():
        tab.page.locator(f"#gallery a[href$='game={game}']").click()


def tick(tab, label, checked=True):
    button(tab, "Players").click()
    tab.page.get_by_label(label).set_checked(checked)
    tab.page.keyboard.press("Escape")


def follow_the_creator(tab, words):
    expect(tab.page.locator("#offer:visible")).to_contain_text(words)
    with tab.page.expect_navigation():
        tab.page.locator("#offer-join").click()
    tab.wait_until_ready()


def expect_refusal(tab, title):
    expect(tab.page.locator("#problem-title:visible")).to_have_text(title)


def give_password(tab):
    expect_refusal(tab, "This room has a password")
    tab.page.locator("#password").fill("sesame")
    tab.page.keyboard.press("Enter")


def listen(tab):
    """Toasts fade, so they are collected as they come."""
    tab.page.evaluate(
        """() => {
            window.told = [];
            const note = ({ addedNodes }) => addedNodes.forEach((p) => told.push(p.textContent));
            new MutationObserver((all) => all.forEach(note)).observe(toasts, { childList: true });
        }"""
    )


def expect_told(tab, *messages):
    tab.page.wait_for_function("(count) => told.length >= count", arg=len(messages))
    assert tab.page.evaluate("told") == list(messages)


def is_creator(tab):
    return not tab.page.locator("#creator-controls").evaluate("(node) => node.hidden")


@pytest.mark.thorough
def test_a_code_finds_its_people_and_they_follow_the_creators_pick(tabs):
    ann = tabs.open("Ann")
    tick(ann, "Public")
    expect(ann.page.locator("#room-note")).to_contain_text("public")

    bob = tabs.open("Bob", room="", game="", wait=False)
    expect(bob.page).to_have_title("Playground")
    button(bob, "Rooms").click()
    expect(bob.page.locator("#public-rooms li")).to_have_text(re.compile(f"{tabs.room}Dice1 of"))
    bob.page.get_by_label("Room code").fill(tabs.room.upper())
    with bob.page.expect_navigation():
        bob.page.keyboard.press("Enter")
    bob.wait_until_ready()
    assert (bob.page.title(), len(bob.inspect().players)) == ("Dice", 2)

    # The printed link names no game either.
    cat = tabs.open("Cat", game="", wait=False)
    expect(cat.page).to_have_title("Dice")
    cat.close()

    pick(ann, "playground")
    ann.wait_until_ready()
    follow_the_creator(bob, "Ann is playing Playground")
    assert (bob.page.title(), bob.inspect().players) == ("Playground", [ann.me, bob.me])
    assert (is_creator(ann), is_creator(bob)) == (True, False)
    expect(bob.page.locator("#offer")).to_be_hidden()

    pick(ann, "dice")
    button(bob, "Stay").click()
    expect(bob.page.locator("#offer")).to_be_hidden()

    # The same game is offered again when it is picked again, also to a phone, by a long name.
    ann.wait_until_ready()
    pick(ann, "playground")
    bob.wait_for(lambda world: not world.away)
    ann.wait_until_ready()
    button(ann, "Players").click()
    ann.page.get_by_label("Your name").fill("W" * 32)
    ann.page.keyboard.press("Enter")
    bob.page.set_viewport_size({"width": 360, "height": 640})
    pick(ann, "dice")
    expect(button(bob, "Stay")).to_be_in_viewport(ratio=1)
    expect(bob.page.locator("#offer-name")).to_be_in_viewport(ratio=1)

    ann.wait_until_ready()
    button(ann, "Players").click()
    row = ann.page.locator("#player-list li", has_text="in Playground")
    row.get_by_role("button", name="Remove").click()
    expect_refusal(bob, "You were removed from the room")


@pytest.mark.thorough
def test_no_other_game_is_a_way_round_a_password_a_lock_or_a_removal(tabs, relay):
    ann = tabs.open("Ann", wait=False)
    expect(ann.page).to_have_title("Dice")
    button(ann, "Rooms").click()
    ann.page.get_by_placeholder("Choose a password").fill("sesame")
    with ann.page.expect_navigation():
        ann.page.keyboard.press("Enter")
    ann.wait_until_ready()
    room = parse_qs(urlsplit(ann.page.url).query)["room"][0]

    bob = tabs.open("Bob", room=room, wait=False)
    expect_refusal(bob, "This room has a password")
    pick(bob, "hockey")
    give_password(bob)
    bob.wait_until_ready()
    assert not is_creator(bob)
    listen(bob)
    tick(ann, "Locked")
    expect_told(bob, "The room is now locked: nobody new can join.")
    follow_the_creator(bob, "is playing Dice")

    button(ann, "Players").click()
    button(ann, "Remove").click()
    expect_refusal(bob, "You were removed from the room")
    relay.stop()
    relay.start()
    pick(bob, "fog")
    expect_refusal(bob, "You were removed from the room")

    forget = "() => { sessionStorage.clear(); localStorage.clear(); }"
    bob.page.evaluate(f"addEventListener('pagehide', {forget})")
    bob.page.reload()
    give_password(bob)
    expect_refusal(bob, "This room is locked")


@pytest.fixture
def patient(monkeypatch):
    """A busy machine can take any time to reload. tests/ checks how long the usual wait is."""
    monkeypatch.setenv("JOSTLE_CREATOR_SECONDS", "600")


@pytest.mark.usefixtures("patient")
@pytest.mark.thorough
def test_the_creator_outlasts_a_slow_reload_and_an_outage_and_is_then_succeeded(
    tabs, relay, cable, monkeypatch
):
    ann, bob = tabs.open("Ann", url=cable.url), tabs.open("Bob")
    anns = ann.me
    listen(bob)

    def expect_ann_to_lose_only_her_seat(come_back):
        bob.wait_for(lambda world: anns not in world.players)
        come_back()
        bob.wait_for(lambda world: anns in world.players)
        ann.wait_until_ready()
        assert (is_creator(ann), is_creator(bob)) == (True, False)

    held = []
    ann.page.context.route("**/games/dice/*.zip", lambda route: held.append(route))
    ann.page.reload()
    bob.wait_for(lambda _: held)
    expect_ann_to_lose_only_her_seat(held[0].continue_)

    relay.stop()
    cable.cut()
    relay.start()
    expect_ann_to_lose_only_her_seat(cable.mend)

    ann.close()
    relay.stop()
    monkeypatch.setenv("JOSTLE_CREATOR_SECONDS", "1")
    relay.start()
    expect_told(bob, "You are now the room's creator. Its controls are under Players.")
    assert is_creator(bob)


class TestPublishedSites:
    @pytest.fixture
    def relay(self, tmp_path):
        relay = Relay(None, tmp_path / "relay.log", ["--relay-only"])
        relay.start()
        yield relay
        relay.stop()

    @pytest.mark.thorough
    def test_two_games_on_a_bare_relay_share_nothing_by_sharing_a_code(self, tabs, relay, tmp_path):
        for name in ("one", "two"):
            (tmp_path / f"{name}.py").write_text("from jostle import Game\n\ngame = Game()\n")
            options = ("--relay", relay.url.replace("http", "ws"), "--out", name, "--no-check")
            with Command(*JOSTLE, "build", f"{name}.py", *options, cwd=tmp_path) as build:
                assert build.finish() == 0, build.output
        host = (sys.executable, "-m", "http.server", "--bind", "127.0.0.1", "0")
        with Command(*host, cwd=tmp_path) as files:
            ann = tabs.open(url=f"{files.link()}one/", game="")
            tick(ann, "Locked")
            expect(ann.page.locator("#room-note")).to_contain_text("locked")
            bob = tabs.open(url=f"{files.link()}two/", game="")
            assert bob.inspect().players == [bob.me]
            assert is_creator(bob)
