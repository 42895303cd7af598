#!/usr/bin/env python3
"""Runs published packages through their own JavaScript, on Updraft and on Node, from start to exit.

Every sample is a fresh process on default settings, engines take turns, and a run whose output is
not the recorded one gives no figure. An engine is node, or an Updraft as for measure.py.
"""

import argparse
import json
import subprocess
import sys
from statistics import geometric_mean, median
from time import perf_counter

from engines import CACHE, HERE, NoResult, node, updraft
from measure import Program, package_folder

JOBS = HERE / "glue"


def sample(engine: str, name: str, job: Program) -> float:
    script, folder = str(JOBS / f"{name}.mjs"), str(package_folder(job))
    if ours := updraft(engine, []):
        command = [*ours, script, "--", folder]
    elif engine == "node":
        command = [*node(), "--no-warnings", script, folder]
    else:
        sys.exit(f"unknown engine: {engine}")
    start = perf_counter()
    run = subprocess.run(command, capture_output=True, text=True, timeout=900, check=False)
    seconds = perf_counter() - start
    if run.returncode or run.stdout.splitlines() != job["output"]:
        raise NoResult(f"{name} on {engine}: exit status {run.returncode}, with\n{run.stdout}{run.stderr[-1000:]}")
    return seconds


def main() -> int:
    manifest = json.loads((JOBS / "manifest.json").read_text())
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", help=f"jobs to run (default: {' '.join(manifest)})")
    parser.add_argument("--engines", default="updraft,node", help="comma-separated; ratios are of the first")
    parser.add_argument("--rounds", type=int, default=3, help="samples for each median")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in manifest]:
        parser.error(f"unknown job: {', '.join(unknown)}")
    CACHE.mkdir(parents=True, exist_ok=True)

    engines, rows = options.engines.split(","), []
    width = max(11, *(len(engine) + 2 for engine in engines))
    print(f"{'seconds':16}" + "".join(f"{engine:>{width}}" for engine in engines))
    for name in options.names or manifest:
        try:
            rounds = [[sample(engine, name, manifest[name]) for engine in engines] for _ in range(options.rounds)]
        except (NoResult, subprocess.TimeoutExpired) as reason:
            print(reason, file=sys.stderr)
            return 1
        rows.append([median(times) for times in zip(*rounds, strict=True)])
        print(f"{name:16}" + "".join(f"{time:>{width}.3f}" for time in rows[-1]), flush=True)
    for column, peer in enumerate(engines[1:], 1):
        print(f"{geometric_mean(row[column] / row[0] for row in rows):.2f}x the speed of {peer}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
