"""The program behind scripts/sweep, which plays a scene with more seeds than a test run can afford.

A sweep is a function `sweep_NAME(seed)` in any test file under tests/. It raises if the seed
fails, and may return a dict of figures: numbers are summarised, and true booleans are counted.
"""

import argparse
import ast
import importlib
import statistics
import sys
import traceback
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

TESTS = Path(__file__).parent
PREFIX = "sweep_"


def find(folder):
    """Each sweep's name, with its file and its docstring."""
    found = {}
    for path in sorted(folder.rglob("test_*.py")):
        for node in ast.parse(path.read_bytes()).body:
            if isinstance(node, ast.FunctionDef) and node.name.startswith(PREFIX):
                name = node.name.removeprefix(PREFIX)
                if name in found:
                    sys.exit(f"{found[name][0]} and {path} both have a {node.name}.")
                found[name] = path, ast.get_docstring(node) or ""
    return found


def play(path, name, seed):
    """The seed's figures, and its traceback if it failed."""
    if str(path.parent) not in sys.path:
        sys.path.insert(0, str(path.parent))  # as pytest does
    sweep = getattr(importlib.import_module(path.stem), PREFIX + name)
    try:
        return sweep(seed) or {}, None
    except Exception:
        return {}, traceback.format_exc()


def summary(by_seed):
    values = list(by_seed.values())
    if all(isinstance(value, bool) for value in values):
        return f"{sum(values)} of {len(values)}"
    return (
        f"least {min(values):.4g}, median {statistics.median(values):.4g}, "
        f"most {max(values):.4g} (seed {max(by_seed, key=by_seed.get)})"
    )


def main(arguments=None, folder=TESTS):
    sweeps = find(folder)
    parser = argparse.ArgumentParser("scripts/sweep", description=__doc__)
    parser.add_argument("name", nargs="?", choices=sweeps, help="without it, they are listed")
    parser.add_argument("seeds", nargs="?", type=int, default=100, help="how many (default: 100)")
    parser.add_argument("--first", type=int, default=0, help="the first seed (default: 0)")
    parser.add_argument("--processes", type=int, help="default: one for each core")
    asked = parser.parse_args(arguments)
    if asked.seeds < 1:
        parser.error("a sweep needs at least one seed")
    if not asked.name:
        for name, (_, about) in sweeps.items():
            print(f"{name:16}", about.partition("\n")[0])
        return 0

    seeds = range(asked.first, asked.first + asked.seeds)
    figures, failed = defaultdict(dict), []
    with ProcessPoolExecutor(asked.processes) as pool:
        results = pool.map(partial(play, sweeps[asked.name][0], asked.name), seeds)
        for seed, (measured, error) in zip(seeds, results, strict=True):
            if error:
                failed.append(seed)
                print(f"Seed {seed} failed:\n{error}", flush=True)
            for what, value in measured.items():
                figures[what][seed] = value
    for what, by_seed in sorted(figures.items()):
        print(f"{what}: {summary(by_seed)}")
    print(f"{len(seeds) - len(failed)} of {len(seeds)} seeds passed.")
    if failed:
        print("Failed:", *failed)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
