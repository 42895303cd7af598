"""Builds the kernels into the cache. A toolchain is needed only when a kernel's source or flags have changed."""

import hashlib
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NotRequired, TypedDict

from engines import CACHE, HERE

SOURCES = HERE / "kernels"
BUILT = CACHE / "kernels"


class Kernel(TypedDict):
    """An entry of kernels/manifest.json."""

    source: str
    flags: NotRequired[list[str]]
    memory64_of: NotRequired[str]
    steps: int
    checksum: int


def tool(needs: str, *command: object, cwd: Path) -> None:
    words = [str(word) for word in command]
    if not shutil.which(words[0]):
        sys.exit(f"{words[0]} is missing. This kernel needs {needs}.")
    if subprocess.run(words, cwd=cwd, stdout=sys.stderr, check=False).returncode:
        sys.exit(f"{words[0]} failed. This kernel needs {needs}.")


def build_rust(kernel: Kernel, output: Path) -> None:
    needs = "Rust with its WASI target (rustup target add wasm32-wasip1)"
    name, target = Path(kernel["source"]).stem, "wasm32-wasip1"
    options = ["--quiet", "--locked", "--release", f"--target={target}", f"--target-dir={BUILT / 'cargo'}"]
    tool(needs, "cargo", "build", *options, f"--example={name}", cwd=SOURCES / "rust")
    shutil.copy(BUILT / "cargo" / target / "release/examples" / f"{name.replace('-', '_')}.wasm", output)


def build_c(kernel: Kernel, output: Path) -> None:
    needs = "clang and wasm-ld, version 14 or later (apt install clang lld)"
    target = "wasm64" if "memory64_of" in kernel else "wasm32"
    options = [f"--target={target}", "-O2", "-Wall", "-Wextra", "-Werror", "-ffreestanding", "-ffp-contract=off"]
    options += ["-mbulk-memory", "-msign-ext", "-mnontrapping-fptoint", *kernel.get("flags", [])]
    # Left to link, clang would run any wasm-opt that it finds, which changes the code and drops the names.
    tool(needs, "clang", *options, "-c", SOURCES / kernel["source"], "-o", "kernel.o", cwd=output.parent)
    exports = ["--no-entry", "--export=setup", "--export=run"]
    tool(needs, "wasm-ld", f"-m{target}", *exports, "kernel.o", "-o", output, cwd=output.parent)


def build_assemblyscript(kernel: Kernel, output: Path) -> None:
    needs, scratch = "Node.js and npm", output.parent
    shutil.copytree(SOURCES / "assemblyscript", scratch, dirs_exist_ok=True)
    tool(needs, "npm", "ci", "--silent", cwd=scratch)
    # --debug keeps the names, and `abort=` traps in place of calling an import.
    options = ["-O3", "--debug", "--use", "abort=", "-o", output]
    tool(needs, scratch / "node_modules/.bin/asc", Path(kernel["source"]).name, *options, cwd=scratch)


# Each folder's builder, and the files in it that all its kernels depend on.
TOOLCHAINS = {
    "rust": (build_rust, ["Cargo.toml", "Cargo.lock", "src/lib.rs"]),
    "c": (build_c, ["kernel.h"]),
    "assemblyscript": (build_assemblyscript, ["package-lock.json"]),
}


def built(name: str, kernel: Kernel) -> Path:
    """The kernel's module, built if the cache has none from this source."""
    folder = Path(kernel["source"]).parts[0]
    build, shared = TOOLCHAINS[folder]
    inputs = [Path(__file__), SOURCES / kernel["source"], *(SOURCES / folder / file for file in shared)]
    recipe = b"".join(path.read_bytes() for path in inputs) + " ".join(kernel.get("flags", [])).encode()
    module, stamp = BUILT / f"{name}.wasm", BUILT / f"{name}.recipe"
    digest = hashlib.sha256(recipe).hexdigest()
    if not (module.exists() and stamp.exists() and stamp.read_text() == digest):
        print(f"building {name}", file=sys.stderr)
        BUILT.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=BUILT) as scratch:
            output = Path(scratch, module.name)
            build(kernel, output)
            output.replace(module)
        stamp.write_text(digest)
    return module
