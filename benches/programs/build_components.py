"""Builds the components that the benchmarks run, and installs their toolchains on first use."""

import shutil
import sys
import tempfile
from pathlib import Path

from engines import CACHE, HERE, quietly

SOURCES = HERE / "components"
BUILT = CACHE / "components"
ROOT = HERE.parent.parent


def cargo(package: Path, *flags: str) -> None:
    quietly("cargo", "build", "--quiet", "--release", "--locked", "--target-dir", BUILT, *flags, cwd=str(package))


def rust(name: str) -> Path:
    cargo(ROOT / ("examples/guest" if name == "indexer" else "tests/guests"), "--target=wasm32-wasip2")
    return BUILT / f"wasm32-wasip2/release/{name}.wasm"


def is_stale(output: Path, source: Path) -> bool:
    BUILT.mkdir(parents=True, exist_ok=True)
    return not output.exists() or output.stat().st_mtime < source.stat().st_mtime


def python() -> Path:
    output, tools = BUILT / "python.wasm", BUILT / "componentize-py"
    if is_stale(output, SOURCES / "app.py"):
        quietly(sys.executable, "-m", "venv", tools)
        quietly(tools / "bin/pip", "install", "-q", "--disable-pip-version-check", "componentize-py==0.25.1")
        with tempfile.TemporaryDirectory() as scratch:
            shutil.copy(SOURCES / "app.py", scratch)
            world = ["-d", SOURCES / "command.wit", "-w", "command"]
            quietly(tools / "bin/componentize-py", *world, "componentize", "app", "-o", output, cwd=scratch)
    return output


def javascript() -> Path:
    output, tools = BUILT / "javascript.wasm", BUILT / "componentize-js"
    if is_stale(output, SOURCES / "app.js"):
        # With a later shim it can read no file.
        packages = [f"@bytecodealliance/{name}" for name in ("componentize-js@0.23.0", "preview2-shim@0.17.4")]
        quietly("npm", "install", "--silent", "--prefix", tools, *packages)
        world = ["--wit", SOURCES / "command.wit", "--world-name", "command"]
        quietly(tools / "node_modules/.bin/componentize-js", "app.js", *world, "--out", output, cwd=str(SOURCES))
    return output


def built(name: str) -> Path:
    return {"python": python, "javascript": javascript}.get(name, lambda: rust(name))()


def adapted(module: Path, output: Path) -> Path:
    """A preview 1 program as a component."""
    cargo(SOURCES / "adapt")
    quietly(BUILT / "release/adapt", module, output)
    return output
