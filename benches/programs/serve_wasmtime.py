"""Answers calls such as `run(3)` on Cranelift, one a line, as Updraft's prompt does. See measure_kernels.py."""

import re
import sys
from pathlib import Path

import wasmtime

engine = wasmtime.Engine()
module = wasmtime.Module.from_file(engine, sys.argv[1])
# An ELF file, for objdump.
Path(sys.argv[1] + ".cranelift").write_bytes(module.serialize())

store, linker = wasmtime.Store(engine), wasmtime.Linker(engine)
store.set_wasi(wasmtime.WasiConfig())
linker.define_wasi()
exports = linker.instantiate(store, module).exports(store)

for line in sys.stdin:
    name, *parameters = re.findall(r"\w+", line)
    print(exports[name](store, *map(int, parameters)), flush=True)
