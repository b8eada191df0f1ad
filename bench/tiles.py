"""The time of a frame in a real tab while the camera scrolls over a map, against no map."""

import tempfile
from pathlib import Path
from statistics import median

from PIL import Image

from bench.figures import Figure, alternating, ratio, rounded
from jostle.testing.browser import Tabs, _launch
from jostle.testing.relay import Relay

# Every cell has a tile, so the layer covers the whole window. A key chooses how it is drawn.
_GAME = """
import pymunk
from jostle import Game

game = Game("Tiles", size=(40, 24))
MAP = [[(x * 7 + y * 3) % 8 for x in range(200)] for y in range(50)]
chosen = ["Digit1"]


@game.avatar
def runner(room, space, player):
    body = pymunk.Body(1, 1)
    space.add(body, pymunk.Circle(body, 0.5))
    return body


@game.control
def run(room, me, dt):
    chosen[:] = me.keys & {"Digit1", "Digit2", "Digit3"} or chosen
    me.body.position = 20 + abs(room.now * 12 % 320 - 160), 12 + abs(room.now * 3 % 52 - 26)


def tiles(screen, rows, columns=range(200), lines=range(50)):
    for y in lines:
        for x in columns:
            frame = 16 * rows[y][x], 0, 16, 16
            screen.image("sheet.png", (x + 0.5, y + 0.5), (1, 1), frame=frame, smooth=False)


@game.draw
def draw(room, screen):
    screen.follow(room.me.body)
    if chosen == ["Digit2"]:
        screen.layer(tiles, MAP)
    if chosen == ["Digit3"]:
        x, y = map(int, room.me.body.position)
        tiles(screen, MAP, range(x - 20, x + 20), range(y - 12, y + 12))
    screen.space()
"""
# A frame is Python's time in the worker, and the page's until the canvas has its pixels. A canvas
# puts off painting until they are needed, so one is read.
_TIME_FRAMES = """() => {
    const post = Worker.prototype.postMessage;
    const context = document.getElementById("canvas").getContext("2d");
    window.times = [];
    Worker.prototype.postMessage = function (...message) {
        const paint = this.onmessage;
        this.onmessage = (event) => {
            const began = performance.now();
            paint(event);
            if (event.data.type !== "frame") return;
            context.getImageData(0, 0, 1, 1);
            times.push(performance.now() - began + 1000 * event.data.data.seconds);
        };
        Worker.prototype.postMessage = post;
        this.postMessage(...message);
    };
}"""
_MEAN = """async (count) => {
    times.length = 0;
    while (times.length < 10 + count) await new Promise(requestAnimationFrame);
    return times.slice(10).reduce((sum, time) => sum + time) / (times.length - 10);
}"""


def figures(quick: bool) -> list[Figure]:
    times: dict[str, list[float]] = {"Digit1": [], "Digit2": [], "Digit3": []}
    with tempfile.TemporaryDirectory() as folder, _launch() as browser:
        Path(folder, "game.py").write_text(_GAME, encoding="utf-8")
        Image.effect_noise((128, 16), 60).convert("RGBA").save(Path(folder, "sheet.png"))
        relay = Relay(Path(folder, "game.py"), Path(folder, "relay.log"))
        try:
            relay.start()
            tab = Tabs(browser, relay.url).open()
            tab.page.evaluate(_TIME_FRAMES)
            for round in range(1 if quick else 7):
                for key in alternating(list(times), round):
                    tab.press(key)
                    frames = 5 if quick else 20 if key == "Digit3" else 120
                    times[key].append(tab.page.evaluate(_MEAN, frames))
        finally:
            relay.stop()
    none, kept, each = times.values()

    def against_none(what: str, ours: list[float], at_most: float | None = None) -> Figure:
        words = f"{rounded(median(ours))} ms against {rounded(median(none))} ms with no tiles"
        return Figure(what, ratio(ours, none), "x", words, at_most)

    return [
        against_none("A frame, scrolling over 200 by 50 tiles in a layer", kept, 1.3),
        against_none("The same, drawing the 960 tiles in view one by one", each),
    ]
