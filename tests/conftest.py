import os
import tempfile
from collections import defaultdict
from random import Random

# An app that names no store of its own must not use the real default one.
os.environ["JOSTLE_STORE"] = "none"
# Nor may the ids of the tests' games be remembered beside those of real ones.
_STATE = tempfile.TemporaryDirectory()
os.environ["XDG_STATE_HOME"] = _STATE.name


def pytest_addoption(parser):
    parser.addoption(
        "--quick",
        action="store_true",
        help="run only the first and last case of each test, and no test that is marked slow",
    )
    parser.addoption(
        "--every-case", action="store_true", help="run all of each test that is marked as a grid"
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: takes several seconds, and --quick leaves it out")
    config.addinivalue_line("markers", "grid(count): runs that many cases, without --every-case")


def pytest_collection_modifyitems(config, items):
    cases = defaultdict(list)
    for item in items:
        cases[item.nodeid.partition("[")[0]].append(item)
    chosen = {item for name, found in cases.items() for item in _choose(config, name, found)}
    config.hook.pytest_deselected(items=[item for item in items if item not in chosen])
    items[:] = [item for item in items if item in chosen]


def _choose(config, name, cases):
    if config.getoption("quick", False):
        return [] if cases[0].get_closest_marker("slow") else [cases[0], cases[-1]]
    grid = cases[0].get_closest_marker("grid")
    if not grid or config.getoption("every_case", False):
        return cases
    # Drawn by the test's name, so that every run has the same ones and nobody picks them.
    return Random(name).sample(cases, min(len(cases), grid.args[0]))
