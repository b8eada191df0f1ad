"""Every example with eight people in the room, on a CPU four times slower, as in a Chromebook."""

import json
import tempfile
from pathlib import Path
from statistics import mean
from typing import Any

import jostle_examples
from bench.figures import Figure, rounded
from bench.melee import PLAYERS
from bench.step import take_worker
from jostle._protocol.records import STEPS_PER_SECOND
from jostle.testing.browser import Tabs, _launch
from jostle.testing.relay import Relay

EXAMPLES = Path(jostle_examples.__file__).parent
SLOWING = 4
FRAME_MS = round(1000 / STEPS_PER_SECOND, 1)

_SPIN = """() => {
    let least = Infinity;
    for (let round = 0; round < 5; round++) {
        const began = performance.now();
        pyodide.runPython("for _ in range(300_000): pass");
        least = Math.min(least, performance.now() - began);
    }
    return least;
}"""


def figures(quick: bool) -> list[Figure]:
    warm_up, seconds = (30, 1) if quick else (STEPS_PER_SECOND, 5)
    names = ["caves"] if quick else sorted(path.stem for path in EXAMPLES.glob("[a-z]*.py"))
    files = {f"games/{name}.py": (EXAMPLES / f"{name}.py").read_text("utf-8") for name in names}
    with tempfile.TemporaryDirectory() as folder, _launch() as browser:
        # This one brings the tab its map, and the package that reads it.
        relay = Relay(EXAMPLES / "caves.py", Path(folder, "relay.log"))
        try:
            relay.start()
            page = Tabs(browser, relay.url).open().page
            worker = take_worker(page, files)
            slowed = _slow_down(page, worker)
            steps = warm_up + seconds * STEPS_PER_SECOND
            return [_figure(name, _play(worker, name, steps), warm_up, slowed) for name in names]
        finally:
            relay.stop()


def _slow_down(page: Any, worker: Any) -> float:
    """By how much Chromium has slowed the worker. If it only slows the page, that is undone."""
    session, before = page.context.new_cdp_session(page), worker.evaluate(_SPIN)
    session.send("Emulation.setCPUThrottlingRate", {"rate": SLOWING})
    if (slowed := worker.evaluate(_SPIN) / before) > SLOWING * 3 / 4:
        return slowed
    session.send("Emulation.setCPUThrottlingRate", {"rate": 1})
    return 1


def _play(worker: Any, name: str, steps: int) -> dict[str, Any]:
    call = f"import playing; json.dumps(playing.play('/bench/games/{name}.py', {steps}))"
    return json.loads(worker.evaluate("(c) => pyodide.runPython(c)", call))


def _figure(name: str, run: dict[str, Any], warm_up: int, slowed: float) -> Figure:
    """The busiest second of any tab. A tab makes up for a late step, but not for a late second."""
    scale, tabs = SLOWING / slowed, list(zip(*run["ms"][warm_up:], strict=True))
    starts = range(0, len(tabs[0]), STEPS_PER_SECOND)
    seconds = [scale * mean(tab[at : at + STEPS_PER_SECOND]) for tab in tabs for at in starts]
    how = f"measured time x{SLOWING}" if slowed == 1 else f"worker slowed {slowed:.1f}x"
    words = f"busiest second; mean {rounded(mean(seconds))} ms; {run['seated']} seated; {how}"
    what = f"A step of `{name}`, {PLAYERS} people, CPU {SLOWING} times slower"
    return Figure(what, max(seconds), " ms", words, FRAME_MS)
