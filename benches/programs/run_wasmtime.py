"""Runs one job (see measure.py) on Winch or Cranelift and writes its timings to job["report"]."""

import json
import sys
from pathlib import Path
from time import perf_counter

import wasmtime

WINCH = 2  # WASMTIME_STRATEGY_WINCH in the C API; the Python wrapper has no name for it.

compiler, mode, job = sys.argv[1], sys.argv[2], json.loads(Path(sys.argv[3]).read_text())
config = wasmtime.Config()
config.parallel_compilation = False
config.wasm_exceptions = "exceptions" in job["needs"]
if compiler == "winch":
    wasmtime._ffi.wasmtime_config_strategy_set(config.ptr(), WINCH)
engine = wasmtime.Engine(config)
report: dict[str, float] = {}
exit_code = 0

# Cranelift needs minutes for the large programs, so its code is kept for the runs.
saved = Path(job["wasm"] + ".cranelift")
if compiler == "cranelift" and mode == "run" and saved.exists():
    module = wasmtime.Module.deserialize(engine, saved.read_bytes())
else:
    binary = Path(job["wasm"]).read_bytes()
    start = perf_counter()
    module = wasmtime.Module(engine, binary)
    report["compile_seconds"] = perf_counter() - start
    if compiler == "cranelift":
        saved.write_bytes(module.serialize())

if "argv" in job:
    wasi = wasmtime.WasiConfig()
    wasi.argv, wasi.env = job["argv"], list(job["env"].items())
    wasi.inherit_stdin()
    wasi.inherit_stdout()
    wasi.inherit_stderr()
    for guest, host in job["dirs"].items():
        wasi.preopen_dir(host, guest)
    store, linker = wasmtime.Store(engine), wasmtime.Linker(engine)
    store.set_wasi(wasi)
    linker.define_wasi()
    start = perf_counter()
    try:
        linker.instantiate(store, module).exports(store)[job["entry"]](store)
    except wasmtime.ExitTrap as stop:
        exit_code = stop.code
    report["run_seconds"] = perf_counter() - start

Path(job["report"]).write_text(json.dumps(report))
sys.exit(exit_code)
