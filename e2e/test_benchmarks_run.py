"""Every benchmark still runs. Nothing here depends on how fast."""

import json
import math
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def bench(*arguments):
    command = [sys.executable, "-m", "bench", *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=900)


@pytest.mark.skipif(sys.platform != "linux", reason="the relay's benchmarks read /proc")
@pytest.mark.thorough
def test_every_benchmark_gives_figures():
    done = bench("--quick", "--json")
    assert done.returncode == 0, done.stderr
    figures = json.loads(done.stdout)["figures"]
    modules = [path for path in (ROOT / "bench").glob("*.py") if "def figures(" in path.read_text()]
    assert set(figures) == {path.stem for path in modules}
    for name, rows in figures.items():
        assert rows, name
        assert all(math.isfinite(row["value"]) for row in rows), name


def test_the_table_is_markdown_and_an_unknown_name_is_explained():
    *_, header, rule, row, _ = bench("wire", "--quick").stdout.splitlines()
    assert header.count("|") == rule.count("|") == row.count("|")
    assert row.startswith("| Bytes a moving body")

    refused = bench("wyre")
    assert refused.returncode == 2
    assert "wire" in refused.stderr.splitlines()[-1]
