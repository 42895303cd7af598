#!/usr/bin/env python3
"""Times small kernels on Updraft and its peers, side by side, without start-up or compilation.

Each engine loads a kernel once and runs it once to warm up. Then the engines take turns, and the
figure is the least CPU time of a run. An engine that gives a wrong checksum gets no figure.

An engine is updraft, the path of another Updraft binary, cranelift, turbofan or liftoff. Updraft
compiles eagerly, unless a flag after its name says otherwise:
  --engines 'updraft,updraft --wasm-lazy-compilation,../old/updraft,cranelift'
UPDRAFT and NODE in the environment replace the commands that run Updraft and V8.
"""

import argparse
import ctypes
import json
import os
import select
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import geometric_mean

from build_kernels import SOURCES, Kernel, built
from engines import HERE, LIFTOFF_ONLY, UPDRAFT_EAGER, NoResult, node, updraft, wasmtime_python

# One kernel's seconds, by engine.
Row = dict[str, float]

OPTIMIZERS = ["cranelift", "turbofan"]
V8_FLAGS = {
    "liftoff": LIFTOFF_ONLY,
    "turbofan": ["--no-liftoff", "--no-wasm-lazy-compilation", "--wasm-num-compilation-tasks=0"],
}
PATIENCE_SECONDS = 120


def command_for(engine: str, module: Path) -> list[str]:
    if command := updraft(engine, UPDRAFT_EAGER):
        return [*command, "--shell", str(module)]
    if engine in V8_FLAGS:
        return [*node(), "--no-warnings", *V8_FLAGS[engine], str(HERE / "serve_v8.js"), str(module)]
    if engine == "cranelift":
        return [wasmtime_python(), str(HERE / "serve_wasmtime.py"), str(module)]
    sys.exit(f"unknown engine: {engine}")


def call(process: subprocess.Popen[bytes], text: str, expected: int) -> None:
    assert process.stdin and process.stdout
    try:
        process.stdin.write(f"{text}\n".encode())
    except BrokenPipeError:
        pass  # Its last words say why.
    if not select.select([process.stdout], [], [], PATIENCE_SECONDS)[0]:
        raise NoResult(f"{text} took over {PATIENCE_SECONDS} s")
    answer = process.stdout.readline().decode(errors="replace").strip()
    if answer != str(expected):
        raise NoResult(f"{text} should give {expected}, and gave {answer or 'nothing'}")


def cpu_seconds(process: subprocess.Popen[bytes]) -> float:
    # Linux brings another process's clock up to date only at a tick, or when that process blocks.
    time.sleep(0.001)
    clock = ctypes.c_int()
    if error := ctypes.CDLL(None).clock_getcpuclockid(process.pid, ctypes.byref(clock)):
        raise NoResult(os.strerror(error))
    return time.clock_gettime(clock.value)


def timed_run(process: subprocess.Popen[bytes], kernel: Kernel) -> float:
    start = cpu_seconds(process)
    call(process, f"run({kernel['steps']})", kernel["checksum"])
    return cpu_seconds(process) - start


def measure(name: str, kernel: Kernel, module: Path, engines: list[str], rounds: int) -> Row:
    samples: dict[str, list[float]] = {engine: [] for engine in engines}
    with ExitStack() as stack:
        processes = {}
        for engine in engines:
            command, pipe = command_for(engine, module), subprocess.PIPE
            process = subprocess.Popen(command, bufsize=0, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT)
            processes[engine] = stack.enter_context(process)
            stack.callback(process.kill)
        for turn in range(1 + rounds):
            for engine in list(samples):
                try:
                    if turn == 0:
                        call(processes[engine], "setup()", 0)
                    samples[engine].append(timed_run(processes[engine], kernel))
                except NoResult as reason:
                    print(f"  {name} on {engine}: {reason}", file=sys.stderr)
                    processes[engine].kill()
                    del samples[engine]
    return {engine: min(times[1:]) for engine, times in samples.items()}


def over_best(row: Row, ours: str) -> float | None:
    """Our time over that of the faster optimizing compiler."""
    peers = [row[peer] for peer in OPTIMIZERS if peer in row and peer != ours]
    return row[ours] / min(peers) if peers and ours in row else None


def summarize(rows: dict[str, Row], kernels: dict[str, Kernel], engines: list[str]) -> None:
    ours = engines[0]
    print(f"\n{ours} is right on {sum(ours in row for row in rows.values())} of {len(rows)}")
    narrow = {name: row for name, row in rows.items() if "memory64_of" not in kernels[name]}
    for peer in engines[1:]:
        if speeds := [row[peer] / row[ours] for row in narrow.values() if peer in row and ours in row]:
            print(f"{geometric_mean(speeds):.2f}x the speed of {peer}, in the geometric mean of {len(speeds)}")
    if losses := [(loss, name) for name, row in narrow.items() if (loss := over_best(row, ours))]:
        loss, name = max(losses)
        print(f"worst row: {name}, at {loss:.2f}x the time of the better optimizing compiler")
    pairs = [(base, row) for name, row in rows.items() if (base := kernels[name].get("memory64_of", "")) in rows]
    for engine in engines:
        costs = {base: row[engine] / rows[base][engine] for base, row in pairs if engine in row.keys() & rows[base]}
        if costs:
            each = ", ".join(f"{base} {cost:.2f}" for base, cost in costs.items())
            print(f"memory64 on {engine}: {geometric_mean(costs.values()):.2f}x the 32-bit time ({each})")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", help="kernels to run (default: all)")
    parser.add_argument(
        "--engines", default="updraft,cranelift,turbofan,liftoff", help="comma-separated; ratios are of the first"
    )
    parser.add_argument("--rounds", type=int, default=3, help="timed runs for each minimum (default: 3)")
    options = parser.parse_intermixed_args()
    engines = list(dict.fromkeys(filter(str.strip, options.engines.split(","))))
    kernels: dict[str, Kernel] = json.loads((SOURCES / "manifest.json").read_text())
    if unknown := [name for name in options.names if name not in kernels]:
        parser.error(f"unknown kernel: {', '.join(unknown)} (there are {', '.join(kernels)})")
    if options.rounds < 1 or not engines:
        parser.error("there must be at least one round and one engine")
    modules = {name: built(name, kernels[name]) for name in options.names or kernels}

    columns = [*engines, "over best"] if set(engines[1:]) & set(OPTIMIZERS) else engines

    def print_row(title: str, cells: dict[str, str]) -> None:
        print(f"{title:16}" + "".join(f"{cells.get(c, '-'):>{max(9, len(c)) + 2}}" for c in columns), flush=True)

    print_row("CPU ms", {column: column for column in columns})
    rows = {}
    for name, module in modules.items():
        row = rows[name] = measure(name, kernels[name], module, engines, options.rounds)
        cells = {engine: f"{seconds * 1000:.1f}" for engine, seconds in row.items()}
        if loss := over_best(row, engines[0]):
            cells["over best"] = f"{loss:.2f}"
        print_row(name, cells)
    summarize(rows, kernels, engines)
    return 0 if all(len(row) == len(engines) for row in rows.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
