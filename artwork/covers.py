"""A picture of each example for the gallery: played in `Sim`, and painted by the page's painter."""

import io
from collections.abc import Callable
from importlib import import_module
from itertools import pairwise
from pathlib import Path

from PIL import Image
from playwright.sync_api import Route
from pymunk import Vec2d

import jostle_examples
import jostle_static
from jostle._drawing.effects import for_painter
from jostle._drawing.stage import Stage
from jostle.testing import Peer, Sim
from jostle.testing.browser import _launch
from jostle_relay._site.games.bundle import examples

CANVAS, COVER = (720, 432), (480, 288)
FOLDERS = {
    "static": Path(jostle_static.__file__).parent,
    "assets": Path(jostle_examples.__file__).parent,
}
# No request leaves the browser: `serve` answers them all.
ADDRESS = "http://localhost/"
PAINT = """async ([bytes, effects]) => {
    const { Painter } = await import("/static/painter.js");
    const frame = () => new Promise(requestAnimationFrame);
    const fail = (text) => { throw new Error(text); };
    const painter = new Painter(document.querySelector("canvas"), (f) => `/assets/${f}`, fail);
    painter.show(new Uint8Array(bytes));
    do await frame().then(frame);
    while (painter.pictures.awaited);
    painter.effects.running = effects.map((effect) => ({ ...effect, start: 0 }));
    painter.effects.advance(170);
    // This has the painter paint again, with its effects at that age.
    document.querySelector("canvas").dispatchEvent(new Event("contextrestored"));
}"""


def hold(sim: Sim, seconds: float, keys: dict[Peer, str]) -> None:
    for peer, key in keys.items():
        peer.key_down(key)
    sim.run(seconds)
    for peer, key in keys.items():
        peer.key_up(key)


def wander(sim: Sim, ann: Peer, bob: Peer) -> None:
    hold(sim, 1.2, {ann: "ArrowRight", bob: "ArrowRight"})
    hold(sim, 0.25, {ann: "Space"})


def bridge(sim: Sim, ann: Peer, bob: Peer) -> None:
    module = import_module("jostle_examples.bridge")
    ann.room.reset(level=1)
    sim.run(1)
    road = [(x, 0) for x in range(-4, 5, 2)]
    arch, post = [(-4, -2), (-2, 0), (0, 2), (2, 0), (4, -2)], [(0, 0), (0, 2)]
    for peer, path in ((ann, road), (bob, arch), (ann, post)):
        for ends in pairwise(path):
            peer.room.call(module.draft, tuple(sorted(Vec2d(*end) for end in ends)), True)
    sim.run(1)
    ann.press("Send the truck")
    sim.run(2.6)


def caves(sim: Sim, ann: Peer, bob: Peer) -> None:
    hold(sim, 1.7, dict.fromkeys(sim.peers, "ArrowRight"))
    hold(sim, 0.3, {ann: "Space"})


def dice(sim: Sim, ann: Peer, bob: Peer) -> None:
    hold(sim, 4, {ann: "Space"})


def fireworks(sim: Sim, ann: Peer, bob: Peer) -> None:
    hold(sim, 0.8, {ann: "ArrowRight", bob: "ArrowLeft"})
    hold(sim, 0.7, {ann: "ArrowLeft", bob: "ArrowRight"})
    hold(sim, 0.2, {bob: "Space"})
    hold(sim, 1.7, {ann: "Space"})


def pool(sim: Sim, ann: Peer, bob: Peer) -> None:
    for down in (True, False):
        ann.point(ann.room.bodies["cue"].position - (0.5, 0.005), down)
        sim.step()
    sim.run(0.8)


def rally(sim: Sim, ann: Peer, bob: Peer) -> None:
    sim.run(4)
    hold(sim, 3, dict.fromkeys(sim.peers, "ArrowRight"))


def tanks(sim: Sim, ann: Peer, bob: Peer) -> None:
    for peer in sim.peers:
        peer.press("Ready")
    sim.run(4)
    for peer, place in zip(sim.peers, [(-4.5, -0.5), (5, 0.5), (0, 4.5)], strict=True):
        peer.room.teleport(peer.room.me.avatar or "", place, angle=0.4)
        peer.point((3.5, -2.5) if peer is ann else (-4.5, -0.5))
    sim.run(0.5)
    hold(sim, 0.1, {ann: "MouseLeft"})
    sim.run_until(lambda: "barrel 3.5 -2.5" not in ann.room.bodies)
    sim.run(0.15)


PLAYS: dict[str, Callable[[Sim, Peer, Peer], None]] = {
    play.__name__: play for play in (bridge, caves, dice, fireworks, pool, rally, tanks)
}


def played(name: str) -> list[object]:
    """The last frame of a few seconds' play, and the effects that it has."""
    game = import_module(f"jostle_examples.{name}").game
    sim = Sim(game, rtt=0.02)
    ann, bob, *_ = map(sim.join, ["Ann", "Bob", "Cat"][: game.seats])
    sim.run(1)
    PLAYS.get(name, wander)(sim, ann, bob)
    stage = Stage(ann._client)
    stage.camera.resize(*CANVAS)
    bursts = [for_painter(effect, stage.camera) for effect in ann.effects[-3:-1]]
    return [list(stage.render(ann._time)), bursts]


def serve(route: Route) -> None:
    folder, _, file = route.request.url.removeprefix(ADDRESS).partition("/")
    if folder in FOLDERS:
        route.fulfill(path=FOLDERS[folder] / file)
    else:
        canvas = '<canvas style="position: fixed; inset: 0; width: 100%; height: 100%">'
        route.fulfill(body=canvas, content_type="text/html")


def write(folder: Path) -> None:
    frames = {game.name: played(game.name) for game in examples()}
    with _launch() as browser:
        page = browser.new_page(viewport={"width": CANVAS[0], "height": CANVAS[1]})
        page.route("**/*", serve)
        for name, frame in frames.items():
            page.goto(ADDRESS)
            page.evaluate(PAINT, frame)
            picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
            picture.resize(COVER, Image.Resampling.LANCZOS).save(
                folder / f"{name}.webp", quality=75
            )
