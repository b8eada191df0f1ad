"""What `predict=True` costs a tab for each frame, in Pyodide in Chromium."""

import json
from statistics import median
from typing import Any

from bench import melee
from bench.figures import Figure, rounded
from bench.step import _worker


def figures(quick: bool) -> list[Figure]:
    steps, repeats = (6, 1) if quick else (100, 2)
    runs: dict[bool, list[dict[str, Any]]] = {False: [], True: []}
    with _worker() as worker:
        for predict in [False, True] * repeats:
            call = f"import predicting; json.dumps(predicting.play({predict}, {steps}))"
            run = json.loads(worker.evaluate("(c) => pyodide.runPython(c)", call))
            if run["playing"] != melee.PLAYERS or run["awake"] < melee.CRATES:
                raise RuntimeError(f"The scene is not what it should be: {run | {'ms': '...'}}")
            runs[predict].append(run)
    plain, predicted = median(_least(runs[False])), _least(runs[True])
    middle, worst = median(predicted), predicted[int(len(predicted) * 0.99)]
    against, last = f"against {rounded(plain)} ms", runs[True][-1]
    what = f"A predicted frame, {melee.PLAYERS} players and {melee.CRATES} awake crates at 100 ms"
    return [
        Figure(what, middle / plain, "x", f"{rounded(middle)} ms {against} unpredicted", 4),
        Figure(
            "The same, 99th percentile",
            worst / plain,
            "x",
            f"{rounded(worst)} ms {against}, the unpredicted median",
            10,
            {"extra_steps_per_step": last["extra"], "of_own_median": worst / middle},
        ),
        Figure("The same, a player's input", last["input"], " B/s", "upward, from keys", 1000),
    ]


def _least(runs: list[dict[str, Any]]) -> list[float]:
    """Each frame's quickest time over the same play, which a busy machine cannot raise. Sorted."""
    return sorted(map(min, zip(*[run["ms"] for run in runs], strict=True)))
