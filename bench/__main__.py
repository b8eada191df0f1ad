"""Runs the benchmarks and prints a Markdown table. A missed target does not change the status."""

import argparse
import json
import os
import platform
import sys
import time
from importlib import import_module

from bench.figures import HEADER

NAMES = (
    "step",
    "prediction",
    "growth",
    "jointed",
    "examples",
    "frames",
    "tiles",
    "startup",
    "wire",
    "budget",
    "loss",
    "smoothness",
    "relay",
    "crowds",
    "memory",
    "visibility",
    "dice",
)


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of: {', '.join(NAMES)}")
    parser.add_argument("--json", action="store_true", help="print JSON, with more detail")
    parser.add_argument(
        "--quick", action="store_true", help="small and short: shows only that they still run"
    )
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in NAMES]:
        parser.error(f"there is no benchmark {unknown[0]!r}. Choose from: {', '.join(NAMES)}")

    report = {"machine": _machine(), "quick": arguments.quick, "seconds": {}, "figures": {}}
    if not arguments.json:
        print(f"{report['machine']}\n\n{HEADER}", flush=True)
    for name in arguments.names or NAMES:
        began = time.monotonic()
        figures = import_module(f"bench.{name}").figures(arguments.quick)
        report["seconds"][name] = round(time.monotonic() - began, 1)
        report["figures"][name] = [figure.as_json() for figure in figures]
        if not arguments.json:
            print(*[figure.as_row() for figure in figures], sep="\n", flush=True)
    if arguments.json:
        print(json.dumps(report, indent=2))
    else:
        print(f"\nSeconds taken: {report['seconds']}", file=sys.stderr)


def _machine() -> str:
    load = f", load average {os.getloadavg()[0]:.1f} before" if hasattr(os, "getloadavg") else ""
    system = f"{platform.system()} {platform.machine()}"
    return f"{system}, {os.cpu_count()} cores{load}, Python {platform.python_version()}"


if __name__ == "__main__":
    main()
