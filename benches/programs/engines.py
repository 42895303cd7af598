"""Finds the engines that the benchmarks compare, and installs the peers on first use."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
CACHE = Path.home() / ".cache" / "updraft-programs"
LIFTOFF_ONLY = ["--liftoff-only", "--no-wasm-lazy-compilation", "--wasm-num-compilation-tasks=0"]
UPDRAFT_EAGER = ["--no-wasm-lazy-compilation", "--compile-threads=1"]


class NoResult(Exception):
    """An engine refused a program, or gave the wrong output."""


def quietly(*command: object, cwd: str | None = None) -> None:
    subprocess.run([str(word) for word in command], cwd=cwd, check=True, stdout=subprocess.DEVNULL)


def node() -> list[str]:
    if "NODE" in os.environ:
        return shlex.split(os.environ["NODE"])
    if not (CACHE / "node").exists():
        quietly("micromamba", "create", "-y", "-q", "-p", CACHE / "node", "-c", "conda-forge", "nodejs=26")
    return [str(CACHE / "node/bin/node")]


def wasmtime_python() -> str:
    if not (CACHE / "wasmtime").exists():
        quietly(sys.executable, "-m", "venv", CACHE / "wasmtime")
        quietly(CACHE / "wasmtime/bin/pip", "install", "-q", "--disable-pip-version-check", "wasmtime==51.0.0")
    return str(CACHE / "wasmtime/bin/python")


def updraft(engine: str, defaults: list[str]) -> list[str] | None:
    """The command for an engine that is `updraft` or the path of another build. Its flags override `defaults`."""
    name, *flags = shlex.split(engine)
    if name == "updraft":
        command = shlex.split(os.environ.get("UPDRAFT", "target/release/updraft"))
    elif "/" in name:
        command = [os.path.expanduser(name)]
    else:
        return None
    if not shutil.which(command[0]):
        sys.exit(f"cannot run {command[0]}: build it, or name another binary")
    return [*command, *defaults, *flags]
