import gzip
import json
from pathlib import Path

import pytest

pytestmark = pytest.mark.jostle("games/easel/game.py")

# Never edit this file: it stands for the recordings that people have kept.
VERSION_1 = Path(__file__).with_name("recordings") / "version-1.jostle"

BLACK, RED, CYAN, ORANGE = (0, 0, 0), (255, 0, 0), (0, 255, 255), (255, 128, 0)
HAS_COLOR = """([x, y, color]) => {
    const canvas = document.getElementById("replay-canvas");
    const scale = Math.min(canvas.width / 20, canvas.height / 12);
    const place = [canvas.width / 2 + x * scale, canvas.height / 2 - y * scale];
    const { data } = canvas.getContext("2d").getImageData(...place, 1, 1);
    return color.every((part, index) => Math.abs(part - data[index]) < 40);
}"""


def shows(page, colors):
    """Wait for colours at places in the picture, given as if the camera had not moved."""
    for (x, y), color in colors.items():
        page.wait_for_function(HAS_COLOR, arg=[x, y, color], timeout=45_000)


def seek(page, milliseconds):
    page.fill("#replay-seek", str(milliseconds))


def choose(page, name, content):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
    page.set_input_files("#recording-file", file)


def test_a_recording_holds_what_the_player_saw_and_replays_it(tabs):
    tab = tabs.open()
    page = tab.page
    page.click("#record")
    page.click("#start-recording")
    page.locator("#record.recording").wait_for()
    tab._frames(10)
    tab.click((6, -4), fixed=True)
    tab.wait_for_state(lambda state: state["clicks"])
    tab._frames(10)
    with page.expect_download() as download:
        page.click("#record")

    content = Path(download.value.path()).read_bytes()
    text = gzip.decompress(content).decode()
    header, *entries = map(json.loads, text.splitlines())
    assert (header["format"], header["version"]) == ("jostle-recording", 3)
    # The easel has two hidden bodies besides the one at x = -6.
    assert {pose[1] for entry in entries for pose in entry.get("poses", ())} == {-6}
    assert tabs.room not in text

    choose(page, download.value.suggested_filename, content)
    page.locator("#replay-play", has_text="Play").wait_for()  # it has played to its end
    shows(page, {(-8, -3.5): ORANGE, (4, 3.5): (255, 255, 255)})
    seek(page, 0)
    shows(page, {(-6, -3.5): CYAN, (-8, -3.5): BLACK})


def test_a_version_1_recording_opens_with_no_python_and_no_room(tabs):
    page = tabs.open(wait=False, replay="1").page
    page.locator("#recordings[open]").wait_for()
    content = VERSION_1.read_bytes()

    for bad, message in [
        (b"\x89PNG", "is not a Jostle recording"),
        (b"", "is not a Jostle recording"),
        (content.replace(b'"version":1', b'"version":99'), "recorded by a newer Jostle"),
    ]:
        choose(page, f"{len(bad)}.jostle", bad)
        page.get_by_text(f"{len(bad)}.jostle").get_by_text(message).wait_for()

    choose(page, "old.jostle", gzip.compress(content))
    page.wait_for_function("() => document.getElementById('replay-seek').value > 0")
    page.click("#replay-play")
    paused_at = page.input_value("#replay-seek")
    page.evaluate("async () => { for (let n = 9; n--; ) await new Promise(requestAnimationFrame) }")
    assert page.input_value("#replay-seek") == paused_at

    seek(page, 2200)
    shows(page, {(-6, 0.5): ORANGE, (6, 0): (0, 255, 0), (6, -1.5): (255, 107, 87), (-6, 3): BLACK})
    seek(page, 0)
    shows(page, {(-6, 3): RED, (-3, 3): (0, 255, 0), (0, 3): (0, 0, 255), (3, 3): (255, 255, 0)})
    shows(page, {(6, 2.5): (128, 128, 128), (-6, 0): (255, 0, 255), (6, -4.45): (66, 99, 235)})
    shows(page, {(-6, -3.5): CYAN, (6, -1.5): BLACK})
    page.keyboard.press("ArrowRight")
    shows(page, {(-6, 0.5): BLACK, (6, -1.5): (255, 107, 87)})
    assert page.text_content("#replay-time") == "0:05 / 1:00"

    # A long one is sought from key pictures, and one that is cut short keeps what it has.
    moves = (f'{{"t":{60_000 + n},"poses":[[2,{n / 100 - 5},0,0]]}}\n' for n in range(1001))
    choose(page, "cut.jostle", content + "".join(moves).encode() + b'{"t":7')
    page.get_by_text("cut short").wait_for()
    page.click("#replay-play")
    for step in (1000, 0, 600, 299):
        seek(page, 60_000 + step)
        x = step / 100 - 5
        shows(page, {(x, -1.5): (255, 107, 87), (x + 1.2, -1.5): BLACK, (x - 1.2, -1.5): BLACK})

    assert not [url for url in tabs.requests if "/runtime/" in url or url.startswith("ws")]
