"""Frames painted a second in real tabs, with the default drawing of a heap of tumbling boxes."""

from pathlib import Path
from statistics import median

from bench import scenes
from bench.figures import Figure
from bench.step import open_game

# The page paints each frame that its worker sends.
_COUNT_FRAMES = """() => {
    const post = Worker.prototype.postMessage;
    window.painted = 0;
    Worker.prototype.postMessage = function (...message) {
        this.addEventListener("message", ({data}) => window.painted += data.type === "frame");
        Worker.prototype.postMessage = post;
        this.postMessage(...message);
    };
}"""
_RATE = """async (seconds) => {
    const [count, began] = [painted, performance.now()];
    await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
    return (1000 * (painted - count)) / (performance.now() - began);
}"""


def figures(quick: bool) -> list[Figure]:
    count, found = 50 if quick else 1000, []
    source = Path(scenes.__file__).read_text(encoding="utf-8")
    with open_game(f"{source}\ngame = game_of('drum', {count})\n") as tabs:
        for doing in ["owning"] if quick else ["owning", "watching"]:
            tab = tabs.open()
            tab.page.evaluate(_COUNT_FRAMES)
            rates = [
                tab.page.evaluate(_RATE, 0.5 if quick else 1) for _ in range(4 if quick else 10)
            ]
            rates, world = rates[3:], tab.inspect()
            owned = sum(body.owner == world.me for body in world.bodies.values())
            if not quick and owned != (count if doing == "owning" else 0):
                raise RuntimeError(f"The tab that should be {doing} the boxes owns {owned}.")
            what = f"Frames a second with default drawing, {doing} {count:,} awake boxes"
            words = f"slowest second {min(rates):.0f}; headless, at most 60"
            found.append(Figure(what, median(rates), "", words))
            # The next tab shares the machine, so this one plays on without painting.
            tab.page.evaluate("() => { window.requestAnimationFrame = () => 0; }")
    return found
