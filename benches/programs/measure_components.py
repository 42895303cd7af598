#!/usr/bin/env python3
"""Runs components on Updraft and on wasmtime without its cache.

  run    seconds from a component's bytes to its exit, on default settings
  serve  requests a second that `serve` answers for a small handler, under wrk, and its memory

Every sample is a fresh process, engines take turns, and a run whose output is not the recorded one
gives no figure. An engine is wasmtime, or an Updraft as for measure.py. WASMTIME in the environment
names wasmtime's command; without it, the first use builds one.
"""

import argparse
import json
import os
import re
import shlex
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

from build_components import SOURCES, built
from engines import CACHE, NoResult, quietly, updraft

WASMTIME_FEATURES = "run,serve,cranelift,parallel-compilation,component-model-async,pooling-allocator,wat,gc,gc-drc"
LOAD_SECONDS = 5


def command_of(engine: str) -> list[str]:
    if ours := updraft(engine, []):
        return ours
    if engine != "wasmtime":
        sys.exit(f"unknown engine: {engine}")
    binary = CACHE / "wasmtime-cli/bin/wasmtime"
    if "WASMTIME" not in os.environ and not binary.exists():
        features = ["--no-default-features", "--features", WASMTIME_FEATURES]
        quietly("cargo", "install", "--locked", "--root", binary.parent.parent, "wasmtime-cli@48.0.8", *features)
    return shlex.split(os.environ.get("WASMTIME", str(binary)))


def run(engine: str, component: Path, job: dict[str, Any]) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        command = [*command_of(engine), "run", f"--dir={scratch}::/work", *job.get("flags", []), str(component)]
        start = time.perf_counter()
        ended = subprocess.run(command, input="", capture_output=True, text=True, timeout=120, check=False)
        seconds = time.perf_counter() - start
    if ended.returncode or ended.stdout.splitlines() != job["output"]:
        raise NoResult(f"{component.stem} on {engine}: status {ended.returncode}, with\n{ended.stdout}{ended.stderr}")
    return seconds


def resident_megabytes(process: int) -> float:
    return int(Path(f"/proc/{process}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def load(address: str, connections: int) -> float:
    command = ["wrk", "-t1", f"-c{connections}", f"-d{LOAD_SECONDS}s", f"http://{address}/"]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    rate = re.search(r"Requests/sec: *([\d.]+)", report)
    if not rate or "Non-2xx" in report or "Socket errors" in report:
        raise NoResult(report)
    return float(rate[1])


def serve(engine: str, connections: int) -> list[float]:
    """Requests a second, and resident memory after the first half of the load and after the second."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    command = [*command_of(engine), "serve", "-Scli", f"--addr={address}", str(built("handler"))]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            if not (server.stderr and "Serving" in server.stderr.readline()):
                raise NoResult(f"{engine} does not serve")
            halves = [(load(address, connections), resident_megabytes(server.pid)) for _ in range(2)]
        finally:
            server.kill()
    return [(halves[0][0] + halves[1][0]) / 2, halves[0][1], halves[1][1]]


def main() -> int:
    jobs = json.loads((SOURCES / "manifest.json").read_text())
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("mode", choices=["run", "serve"])
    parser.add_argument("names", nargs="*", help=f"jobs to run (default: {' '.join(jobs)})")
    parser.add_argument("--engines", default="updraft,wasmtime", help="comma-separated")
    parser.add_argument("--rounds", type=int, default=3, help="samples for each median")
    parser.add_argument("--connections", type=int, default=16, help="for serve")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in jobs]:
        parser.error(f"unknown job: {', '.join(unknown)}")
    engines = options.engines.split(",")

    if options.mode == "serve":
        loads = [[serve(engine, options.connections) for engine in engines] for _ in range(options.rounds)]
        for engine, samples in zip(engines, zip(*loads, strict=True), strict=True):
            rate, before, after = (median(figures) for figures in zip(*samples, strict=True))
            print(f"{engine}: {rate:.0f} requests a second; {before:.1f} MB, then {after:.1f} MB")
        return 0
    print(f"{'seconds':12}" + "".join(f"{engine:>12}" for engine in engines))
    for name in options.names or jobs:
        component = built(name)
        rounds = [[run(engine, component, jobs[name]) for engine in engines] for _ in range(options.rounds)]
        print(f"{name:12}" + "".join(f"{median(times):12.3f}" for times in zip(*rounds, strict=True)), flush=True)
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except NoResult as reason:
        sys.exit(str(reason))
