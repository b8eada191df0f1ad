"""All of a tab's Python work for one step, in Pyodide in Chromium, against a bare `space.step`.

For tuning, `python -m bench.step SCENE COUNT` prints one scene's best times, and with `owner` or
`watcher` after that, a profile of 100 steps.
"""

import json
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any

import jostle_relay
from bench.figures import Figure, ratio, rounded
from bench.scenes import DRIVERS
from jostle.testing.browser import Tabs, _launch
from jostle.testing.relay import Relay

HERE = Path(__file__).parent
RELAY = Path(jostle_relay.__file__).parent

_INSTALL = """(files) => {
    dispatchEvent(new MessageEvent("message", {data: {type: "stop"}}));
    for (const [path, text] of Object.entries(files)) {
        pyodide.FS.mkdirTree(`/bench/${path}`.replace(/[^/]*$/, ""));
        pyodide.FS.writeFile(`/bench/${path}`, text);
    }
    pyodide.runPython("import json, sys; sys.path.append('/bench'); import stepping");
}"""


def figures(quick: bool) -> list[Figure]:
    count = 50 if quick else 1000
    scenes = [(scene, count) for scene in ("drum", "pictures", "stacks", "drift")]
    drum, pictures, stacks, drift = measure(scenes, *((2, 90) if quick else (21, 240)))
    found = [
        against_bare(drum, "owner", f"Python work a step, owning {count:,} awake boxes", 1.4),
        against_bare(drum, "watcher", "The same, watching them", 1.45),
    ]
    for who, doing in [("owner", "owning"), ("watcher", "watching")]:
        asleep, awake = totals(stacks, who), totals(drum, who)
        words = f"{rounded(median(asleep))} ms against {rounded(median(awake))} ms awake"
        what = f"The same, {doing} {count:,} sleeping boxes"
        details = {"ms": _parts(stacks, who), "census": stacks["census"]}
        found.append(Figure(what, ratio(asleep, awake), "x", words, 0.15, details))
    return [
        *found,
        against_bare(drift, "owner", f"The same, owning {count:,} boxes that touch nothing", 3),
        against_bare(drift, "watcher", "The same, watching those", 3.5),
        with_pictures(pictures, drum, f"The same, owning {count:,} awake boxes with pictures"),
    ]


def with_pictures(pictures: dict[str, Any], plain: dict[str, Any], what: str) -> Figure:
    ours, theirs = totals(pictures, "owner"), totals(plain, "owner")
    drawing = [[each["owner"]["render"] for each in r["rounds"]] for r in (pictures, plain)]
    words = f"{rounded(median(ours))} ms against {rounded(median(theirs))} ms without"
    words += f"; drawing alone, {ratio(*drawing):.2f}x"
    return Figure(what, ratio(ours, theirs), "x", words, 1.2, {"ms": _parts(pictures, "owner")})


def measure(scenes: list[tuple[str, int]], rounds: int, warm_up: int) -> list[dict[str, Any]]:
    with _worker() as worker:
        call = f"json.dumps(stepping.measure({scenes!r}, {rounds}, {warm_up}))"
        results = list(json.loads(worker.evaluate("(c) => pyodide.runPython(c)", call)).values())
    for (scene, count), result in zip(scenes, results, strict=True):
        _check(scene, count, result["census"])
    return results


def _check(scene: str, count: int, census: dict[str, Any]) -> None:
    owner, watcher = census["owner"], census["watcher"]
    sound = owner["status"] == watcher["status"] == "playing"
    sound &= owner["owned"] == (count // DRIVERS if scene == "cars" else count)
    if scene == "stacks":
        sound &= owner["awake"] == 0
    elif scene == "cars":
        sound &= all(each["awake"] == each["moving"] == 3 * count for each in census.values())
    else:
        sound &= all(e["awake"] == count and e["moving"] >= 0.95 * count for e in census.values())
        sound &= watcher["bytes_received"] >= 0.9 * (owner["bytes_sent"] - watcher["bytes_sent"])
    if not sound:
        raise RuntimeError(f"The scene {scene!r} is not what it should be: {census}")


def totals(result: dict[str, Any], who: str) -> list[float]:
    return [sum(each[who].values()) for each in result["rounds"]]


def _parts(result: dict[str, Any], who: str) -> dict[str, float]:
    rounds = [each[who] for each in result["rounds"]]
    return {part: median(each[part] for each in rounds) for part in rounds[0]}


def against_bare(result: dict[str, Any], who: str, what: str, most: float | None = None) -> Figure:
    ours, bare, parts = totals(result, who), totals(result, "bare"), _parts(result, who)
    split = ", ".join(f"{part} {ms:.2f}" for part, ms in sorted(parts.items()))
    words = f"{rounded(median(ours))} ms ({split}) against {rounded(median(bare))} ms bare"
    details = {"ms": parts, "bare_ms": median(bare), "census": result["census"]}
    return Figure(what, ratio(ours, bare), "x", words, most, details)


@contextmanager
def _worker() -> Iterator[Any]:
    with open_game("from jostle import Game\ngame = Game('Empty')\n") as tabs:
        yield take_worker(tabs.open().page, {})


def take_worker(page: Any, files: dict[str, str]) -> Any:
    """A real tab's worker, with its own game stopped, and the relay's core and `files` added."""
    core = [*RELAY.glob("_core/**/*.py"), *RELAY.glob("*rules.py")]
    paths = {path.relative_to(RELAY.parent).as_posix(): path for path in core}
    paths |= {f"bench/{name}": HERE / name for name in ("scenes.py", "melee.py")}
    paths |= {path.name: path for path in HERE.glob("tab/*.py")}
    files = files | {name: path.read_text(encoding="utf-8") for name, path in paths.items()}
    page.evaluate("() => { window.requestAnimationFrame = () => 0; }")
    worker = page.workers[-1]
    worker.evaluate(f"() => {{\n{(HERE / 'tab/calls.js').read_text(encoding='utf-8')}\n}}")
    worker.evaluate(_INSTALL, files | {"jostle_relay/__init__.py": "", "bench/__init__.py": ""})
    return worker


@contextmanager
def open_game(source: str) -> Iterator[Tabs]:
    with tempfile.TemporaryDirectory() as folder, _launch() as browser:
        game = Path(folder, "game", "game.py")
        game.parent.mkdir()
        game.write_text(source, encoding="utf-8")
        relay = Relay(game, Path(folder, "relay.log"))
        try:
            relay.start()
            yield Tabs(browser, relay.url)
        finally:
            relay.stop()


if __name__ == "__main__":
    scene, count, *who = sys.argv[1:]
    with _worker() as worker:
        call = f"stepping.{'profile' if who else 'best'}{(scene, int(count), *who)!r}"
        print(worker.evaluate("(c) => pyodide.runPython(c)", call))
