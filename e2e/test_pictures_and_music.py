import gzip
import json
import shutil
import wave
from pathlib import Path

import pytest
from PIL import Image

BLACK, WHITE, YELLOW = (0, 0, 0), (255, 255, 255), (255, 255, 0)
RED, GREEN, BLUE = (255, 0, 0), (0, 255, 0), (0, 0, 255)
# Close to the middle of each picture, where smoothing would mix its four pixels.
CRISP = {
    (38, 28): RED,
    (42, 28): GREEN,
    (38, 32): BLUE,
    (42, 32): WHITE,
    (102, 28): RED,
    (102, 32): GREEN,
    (98, 28): BLUE,
    (98, 32): WHITE,
    (158, 28): RED,
    (162, 32): WHITE,
    (70, 30): BLACK,
    (100, 110): GREEN,  # a layer, and what shows through a hole in it
    (120, 110): BLUE,
}
SPIES = """
window.voices = [];
const { start, stop } = AudioBufferSourceNode.prototype;
AudioBufferSourceNode.prototype.start = function (when, offset = 0) {
    voices.push((this.note = { loop: this.loop, rate: this.playbackRate.value, offset, on: true }));
    start.call(this, when, offset);
};
AudioBufferSourceNode.prototype.stop = function (when) {
    this.note.on = false;
    stop.call(this, when);
};
window.looping = () => voices.filter(({ loop, on }) => loop && on).length;
window.pixel = (id, x, y) => {
    const canvas = document.getElementById(id);
    const scale = Math.min(canvas.width / 200, canvas.height / 120);
    const place = [canvas.width / 2 + (x - 100) * scale, canvas.height / 2 + (y - 60) * scale];
    return [...canvas.getContext("2d").getImageData(...place, 1, 1).data.slice(0, 3)];
};
// How many pixels of a level line are neither pure green nor pure blue.
window.blurred = (left, right, y) => {
    const scale = Math.min(canvas.width / 200, canvas.height / 120);
    const xs = Array.from({ length: (right - left) * scale }, (_, n) => left + n / scale);
    return xs.filter((x) => !["0,255,0", "0,0,255"].includes(`${pixel("canvas", x, y)}`)).length;
};
// How many looks the edge of a picture has in thirty frames.
window.looksAt = async (x, y) => {
    const seen = new Set();
    for (let n = 30; n--; await new Promise(requestAnimationFrame)) {
        seen.add(`${pixel("canvas", x, y)}`);
    }
    return seen.size;
};
"""
SET_HIDDEN = """(value) => {
    Object.defineProperty(document, "hidden", { value, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
}"""


@pytest.fixture
def jostle_game(tmp_path):
    sheet = Image.new("RGB", (4, 2), "magenta")
    for place, color in {(2, 0): RED, (3, 0): GREEN, (2, 1): BLUE, (3, 1): WHITE}.items():
        sheet.putpixel(place, color)
    sheet.save(tmp_path / "sheet.png")
    (tmp_path / "late.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg"/>')
    with wave.open(str(tmp_path / "tune.wav"), "wb") as tune:
        tune.setparams((1, 1, 8000, 0, "NONE", ""))
        tune.writeframes(bytes([128, 130]) * 240_000)
    return Path(shutil.copy(Path(__file__).parent / "games/cinema/game.py", tmp_path))


def test_pictures_particles_and_music_reach_the_player_and_the_recording(tabs):
    tab = tabs.open()
    page = tab.page
    page.evaluate(f"() => {{ {SPIES} }}")

    def until(condition):
        page.wait_for_function(f"() => {condition}", timeout=45_000)

    def colors(canvas, places):
        return {at: tuple(page.evaluate("(a) => pixel(...a)", [canvas, *at])) for at in places}

    assert colors("canvas", CRISP) == CRISP, "the first frame has its pictures"
    assert colors("canvas", [(158, 88)])[158, 88] not in (RED, BLACK), "this one is smoothed"
    assert any("late.svg" in url for url in tabs.requests), "loaded before it is drawn"

    assert page.evaluate("blurred(68, 116, 110)") == 0, "no seam shows between tiles"
    with tab.holding("KeyZ"):  # the first press lets the music start
        until("`${pixel('canvas', 90, 60)}` === '0,0,255'")
        assert page.evaluate("blurred(80, 120, 60)") <= 2, "a layer is sharp under zoom"

    page.click("#record")
    until("looping() === 1")
    page.click("#start-recording")
    for silence, restore in [
        (lambda: page.click("#sound"), lambda: page.click("#sound")),
        (lambda: page.evaluate(SET_HIDDEN, True), lambda: page.evaluate(SET_HIDDEN, False)),
    ]:
        tab._frames(10)
        silence()
        until("looping() === 0")
        restore()
        until("looping() === 1")
    offsets = page.evaluate("voices.map(({ offset }) => offset)")
    assert 0 == offsets[0] < offsets[1] < offsets[2], "it goes on from where it paused"

    tab.press("KeyB")
    until("`${pixel('canvas', 40, 90)}` === '255,255,0'")
    assert colors("canvas", [(40, 56)]) == {(40, 56): BLACK}, "a quarter turn is downward"
    until("voices.some(({ loop, rate }) => !loop && rate === 2)")
    assert page.evaluate("looksAt(20, 20)") > 1, "the world shakes"
    assert page.evaluate("looksAt(141, 20)") == 1, "a fixed picture does not"
    page.emulate_media(reduced_motion="reduce")
    tab._frames(3)
    assert page.evaluate("looksAt(21, 20)") == 1
    tab.press("KeyM")
    until("looping() === 0")
    tab._frames(5)

    with page.expect_download() as download:
        page.click("#record")
    path = download.value.path()
    entries = list(map(json.loads, gzip.decompress(Path(path).read_bytes()).splitlines()))
    assert {entry["asset"] for entry in entries if "asset" in entry} == {"sheet.png", "tune.wav"}
    assert [entry["music"] for entry in entries if "music" in entry] == [["tune.wav", 0.5], None]
    (burst_at,) = (entry["t"] for entry in entries if "effects" in entry)

    page.evaluate("voices.length = 0")
    page.set_input_files("#recording-file", path)
    until("voices.some(({ loop }) => loop) && voices.some(({ rate }) => rate === 2)")
    page.locator("#replay-play", has_text="Play").wait_for()
    assert colors("replay-canvas", [*CRISP, (40, 85)]) == CRISP | {(40, 85): YELLOW}
    page.fill("#replay-seek", str(burst_at - 1))
    assert colors("replay-canvas", [(40, 70), (40, 85)]) == {(40, 70): BLACK, (40, 85): BLACK}
    assert page.evaluate("looping()") == 0
