"""The editor, from an example to a friend's screen."""

import io
import re
import time
import zipfile
from pathlib import Path

import firefox
import pytest
import webkit
from devtools import until
from editing import Editor, new_profile, printed_link

import jostle_examples
from jostle.testing.browser import Tab
from jostle.testing.relay import Relay

pytestmark = pytest.mark.jostle("playground")

ART = Path(jostle_examples.__file__).parent / "art"
PYTHONS = "[1, 2].map((n) => frames['player' + n].document.body.dataset.start)"


@pytest.fixture
def profile(chromium):
    return new_profile(chromium)


@pytest.fixture
def without_players(profile):
    """For what needs no Python."""
    profile.route("**/edit/player/*", lambda route: route.fulfill(body=""))
    return profile


def floats(world):
    return any(body["y"] > 8 for body in world["bodies"].values())


def friend(browser, link):
    tab = Tab(new_profile(browser).new_page(), "Friend")
    tab.page.goto(link)
    tab.wait_until_ready()
    return tab


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as project:
        for name, content in files.items():
            project.writestr(name, content)
    return buffer.getvalue()


def choose(editor, button, name, content):
    with editor.page.expect_file_chooser() as chooser:
        editor.click(button)
    chooser.value.set_files({"name": name, "mimeType": "", "buffer": content})


def drop(editor, name, content):
    editor.page.evaluate(
        """([name, bytes]) => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
            const event = new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true});
            document.querySelector(".cm-content").dispatchEvent(event);
        }""",
        [name, list(content)],
    )


def test_an_example_is_changed_shared_played_and_still_there_after_a_restart(
    profile, relay, chromium
):
    page = profile.new_page()
    Editor(page, printed_link(relay))
    assert "key" not in page.url
    page.close()
    page, asked = profile.new_page(), []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(relay.url)
    page.evaluate("import('./static/main.js').then(() => jostle.ready)")
    assert not [url for url in asked if "/edit" in url]
    page.get_by_role("button", name="Edit this game").click()
    editor = Editor(page)
    assert not any(map(floats, editor.both_see()))

    editor.replace("gravity = 0, -20", "gravity = 0, 20")
    editor.both_see(floats)
    assert page.evaluate(PYTHONS) == ["warm", "warm"]
    link, draft = editor.share(), page.url
    assert editor.errors == []
    page.close()

    relay.stop()
    relay.start()
    tab = friend(chromium, link)
    until(lambda: tab.page.evaluate("jostle.inspect()"), floats)

    # The friend's copy is their own, and they have no key to share it with.
    tab.page.get_by_role("button", name="Edit this game").click()
    copy = Editor(tab.page)
    copy.click("Stop")
    assert "gravity = 0, 20" in copy.text
    copy.click("Share")
    tab.page.get_by_placeholder("Paste that link here").fill(printed_link(relay))
    tab.page.keyboard.press("Enter")
    tab.page.get_by_text("Your game is shared").wait_for()
    assert tab.page.get_by_label("Your game's link").input_value().split("?")[0] not in link

    editor = Editor(profile.new_page(), f"{relay.url}edit")
    editor.click("Stop")
    assert (editor.page.url, "gravity = 0, 20" in editor.text) == (draft, True)
    assert editor.share() == link


@pytest.mark.thorough
def test_mistakes_are_marked_and_an_endless_loop_costs_no_text(profile, relay):
    editor = Editor(profile.new_page(), f"{relay.url}edit")
    page = editor.page
    editor.both_see()

    # By keyboard alone: to a player, and back to the code.
    for key in ("Control+p", "Control+p"):
        page.keyboard.press(key)
    page.keyboard.press("Space", delay=100)
    editor.output.get_by_text("Player 2 jumps").wait_for()
    page.keyboard.press("Control+p")
    assert page.evaluate("document.activeElement.className").startswith("cm-content")

    editor.replace("space.gravity = 0, -15", "space.gravity = 0, <b>")
    editor.output.get_by_text(re.compile("^SyntaxError")).wait_for()
    assert "<b>" in page.locator(".faulty").first.inner_text()
    editor.replace("<b>", "-down")
    editor.output.get_by_text(re.compile("^NameError")).wait_for()
    assert editor.output.locator("li").count() == 1
    page.keyboard.press("Control+End")
    editor.output.get_by_role("button", name="game.py, line").click()
    assert "-down" in page.locator(".cm-activeLine.faulty").inner_text()

    editor.replace("-down", "-15\n    while True: print('again')")
    editor.output.get_by_text("again").first.wait_for()
    page.keyboard.press("Control+.")
    page.locator("#panes.stopped").wait_for()
    editor.replace("'again'", "'once more'")
    editor.output.get_by_text("once more").first.wait_for()
    # A change ends a loop too, and need not wait for the watchdog.
    editor.replace("while True: print('once more')", "print('<i>mended</i>')")
    editor.both_see()
    editor.output.get_by_text("<i>mended</i>").first.wait_for()
    assert page.locator(".faulty").count() == 0
    assert editor.errors == []


def test_two_tabs_never_overwrite_each_others_draft(without_players, relay):
    first = Editor(without_players.new_page(), f"{relay.url}edit")
    first.replace("My game", "Ours")
    first.wait_until_saved()
    second = Editor(without_players.new_page(), first.page.url)

    first.replace("0, -15", "0, -1")
    first.wait_until_saved()
    second.replace("0, -15", "0, -2")
    second.notice.get_by_text("Another tab has changed this draft").wait_for()
    second.wait_until_saved()

    for editor, gravity in [(first, "0, -1\n"), (second, "0, -2\n")]:
        editor.page.reload()
        assert gravity in Editor(editor.page).text

    # A tab with nothing of its own to lose catches up as it is returned to.
    third = Editor(without_players.new_page(), first.page.url)
    first.replace("0, -1", "0, -3")
    first.wait_until_saved()
    third.page.evaluate("dispatchEvent(new Event('focus'))")
    until(lambda: "0, -3" in third.text)


@pytest.mark.thorough
def test_names_are_completed_with_their_docstrings_and_code_is_indented_and_searched(
    without_players, relay
):
    editor = Editor(without_players.new_page(), f"{relay.url}edit")
    page, keyboard = editor.page, editor.page.keyboard
    keyboard.press("Control+End")
    keyboard.type("def more(room, me):\nthing = pymunk.Body()\n")
    for typed, name, words in [
        ("room.spaw", "spawn", "prefab"),
        ("thing.apply_impulse_at_l", "apply_impulse_at_local_point", "impulse"),
        ("me.body.position.rotated_", "rotated_degrees", "rotating"),
        ("pymunk.DampedSp", "DampedSpring", "spring"),
    ]:
        keyboard.type(typed)
        page.locator(".docstring", has_text=name).locator("p", has_text=words).first.wait_for()
        until(lambda: keyboard.press("Tab") or not page.locator(".docstring").count())
        keyboard.type(" ")
        keyboard.press("Enter")
    assert re.search(r"\n    thing = pymunk.Body\(\)\n +room\.spawn \n", editor.text)

    keyboard.press("Control+f")
    keyboard.type("elasticity\n")
    page.locator(".cm-searchMatch-selected").wait_for()
    keyboard.press("Escape")
    for key in ("Escape", "Tab"):
        keyboard.press(key)
    assert not page.evaluate("document.activeElement.closest('.cm-editor')")


def test_projects_open_as_people_save_them_or_the_reason_is_given(without_players, relay):
    editor = Editor(without_players.new_page(), f"{relay.url}edit")
    code = 'from jostle import Game\n\ngame = Game("<b>Café</b>")\n'
    windows = b"\xef\xbb\xbf" + code.replace("\n", "\r\n").encode()
    folder = {"Mine\\tanks.py": windows, "Mine\\art\\ship.png": b"", "Mine\\README.md": ""}
    choose(editor, "Open", "Mine.zip", zipped(folder | {"__MACOSX/Mine/._tanks.py": b"\0"}))
    editor.notice.get_by_text("Left out, as no part of the game: Mine/README.md.").wait_for()
    assert editor.text == code
    assert editor.page.inner_text("h1") == "<b>Café</b>"
    assert editor.page.inner_text("#media bdi") == "art/ship.png"

    for button, name, content, words in [
        ("Open", "game.py", code.encode("utf-16"), "Save it as UTF-8"),
        ("Open", "game.zip", b"PK", "damaged"),
        ("Open", "game.zip", zipped({"notes.txt": ""}), "has no game.py"),
        ("Open", "game.zip", zipped({"game.py": bytes(33 << 20)}), "limit of 32 MiB"),
        ("Add…", "page.html", b"", "is not Python, data, a picture or a sound"),
    ]:
        choose(editor, button, name, content)
        editor.notice.get_by_text(words).wait_for()
        assert editor.text == code

    choose(editor, "Add…", "long.mp3", bytes(5 << 20))
    editor.click("Share")
    editor.page.get_by_text("may take 4 MiB, and this one takes 5 MiB").wait_for()
    assert editor.errors == []


DRAWN = """
@game.draw
def draw(room, screen):
    screen.image("Sand.png", (0, 0), 40)
    screen.caption(helper.WORDS)
    room.play("shot.wav")
"""
SANDY = """(() => {
    const canvas = document.getElementById("canvas");
    const [red, , blue] = canvas.getContext("2d").getImageData(canvas.width / 2, 20, 1, 1).data;
    return red > blue + 20 && document.getElementById("caption").textContent;
})()"""


@pytest.mark.thorough
def test_a_project_with_media_runs_in_the_editor_when_shared_and_when_downloaded(
    profile, relay, tmp_path, request, chromium
):
    editor = Editor(profile.new_page(), printed_link(relay))
    page = editor.page
    drop(editor, "sand.png", (ART / "desert.png").read_bytes())
    drop(editor, "shot.wav", (ART / "shot.wav").read_bytes())
    drop(editor, "helper.py", b"WORDS = 'Hello'")
    until(lambda: editor.text == "WORDS = 'Hello'")
    editor.click("game.py")
    editor.replace("import pymunk", "import helper\nimport pymunk")
    editor.replace("\n@game.avatar", DRAWN + "\n@game.avatar")
    sandy = f"frames.player2.jostle && frames.player2.eval({SANDY!r})"
    until(lambda: page.evaluate(sandy) == "Hello")
    page.frame("player1").click("#canvas")
    assert editor.output.inner_text() == ""
    link = editor.share()
    with page.expect_download() as download:
        editor.click("Download")
    download.value.save_as(archive := tmp_path / download.value.suggested_filename)
    text = editor.text
    editor.click("Stop")

    with zipfile.ZipFile(archive) as project:
        project.extractall(tmp_path)
    served = Relay(tmp_path / "my-game", tmp_path / "served.log")
    request.addfinalizer(served.stop)
    served.start()
    for address in (link, served.url):
        tab = friend(chromium, address)
        tab.click((0, 0))
        until(lambda tab=tab: tab.page.evaluate(SANDY) == "Hello")
        assert "sound" not in tab.page.inner_text("#toasts")
        tab.close()

    before = page.url
    choose(editor, "Open", archive.name, archive.read_bytes())
    page.wait_for_url(lambda url: url != before)
    assert editor.text == text
    assert sorted(page.locator("#media bdi").all_inner_texts()) == ["sand.png", "shot.wav"]


@pytest.mark.thorough
def test_a_players_lag_is_theirs_alone_and_runs_leave_no_rooms_behind(profile, relay):
    editor = Editor(profile.new_page(), f"{relay.url}edit")
    editor.page.get_by_label("Lag of Player 2").fill("400")
    editor.both_see()

    def round_trip(player):
        frame = editor.page.frame(f"player{player}")
        return int("0" + re.sub(r"\D", "", frame.text_content("#stat-rtt")))

    until(lambda: round_trip(2) > 380 and 0 < round_trip(1) < 200)
    editor.click("Stop")
    metrics = f"{relay.url}metrics"
    until(lambda: re.search(r"(?m)^jostle_rooms 0", profile.request.get(metrics).text()))


@pytest.mark.thorough
def test_every_example_runs_in_the_editor(profile, relay):
    editor = Editor(profile.new_page(), f"{relay.url}edit")
    for example in profile.request.get(f"{relay.url}edit/examples.json").json():
        editor.click("Projects")
        editor.page.locator(f"#examples a[href='?example={example['name']}']").click()
        editor.page.locator("h1").get_by_text(example["title"], exact=True).wait_for()
        editor.sees(2)
        assert editor.output.locator(".error").all_inner_texts() == [], example["name"]


@pytest.mark.thorough
def test_thirty_authors_press_share_at_once(chromium, relay):
    editors = []
    for number in range(30):
        profile = new_profile(chromium)
        profile.route("**/edit/player/*", lambda route: route.fulfill(body=""))
        editors.append(editor := Editor(profile.new_page(), printed_link(relay)))
        editor.replace("My game", f"Game {number}")
    press = (
        "(at) => setTimeout(() => document.getElementById('open-share').click(), at - Date.now())"
    )
    at = 1000 * time.time() + 3000
    for editor in editors:
        editor.page.evaluate(press, at)

    for number, editor in enumerate(editors):
        editor.page.locator("#share[data-state=shared]").wait_for()
        site = editor.page.get_by_label("Your game's link").input_value().split("?")[0]
        with zipfile.ZipFile(
            io.BytesIO(profile.request.get(f"{site}project.zip").body())
        ) as shared:
            assert shared.read("game.py").decode() == editor.text
        assert f'"Game {number}"' in editor.text


@pytest.mark.thorough
@pytest.mark.parametrize("launch", [firefox.launch, webkit.launch], ids=["firefox", "webkit"])
def test_other_browsers_edit_save_and_share(launch, relay, tmp_path):
    world = "frames.player2?.jostle?.inspect().catch(() => null)"
    change = """(() => {
        document.querySelector(".cm-content").focus();
        const numbers = [...document.querySelectorAll(".cm-line span")];
        getSelection().selectAllChildren(numbers.find((span) => span.textContent === "15"));
        document.execCommand("insertText", false, "-15");
    })()"""
    with launch(tmp_path) as browser:
        browser.open(f"{relay.url}?replay")
        browser.evaluate(f"void location.assign('{printed_link(relay)}')")
        assert not floats(until(lambda: browser.evaluate(world)))
        browser.evaluate(change)
        until(lambda: browser.evaluate(world), lambda seen: seen and floats(seen))
        browser.evaluate("document.getElementById('open-share').click()")
        link = until(lambda: browser.evaluate("document.getElementById('share-link').value"))
        assert browser.evaluate("document.getElementById('status').textContent").startswith("Saved")
        browser.open(link)
        until(
            lambda: browser.evaluate("window.jostle?.inspect()"), lambda seen: seen and floats(seen)
        )
