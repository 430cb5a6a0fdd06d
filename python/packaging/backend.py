"""maturin's build backend, after finding LLVM as the Makefile does."""

import os
import subprocess
from pathlib import Path

from maturin import (
    build_editable,
    build_sdist,
    build_wheel,
    get_requires_for_build_editable,
    get_requires_for_build_sdist,
    get_requires_for_build_wheel,
    prepare_metadata_for_build_editable,
    prepare_metadata_for_build_wheel,
)

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_editable",
    "prepare_metadata_for_build_wheel",
]


def _find_llvm() -> None:
    script = Path(__file__).parents[2] / "scripts/llvm-prefix.sh"
    found = subprocess.run(["sh", script], stdout=subprocess.PIPE, text=True)
    if found.returncode != 0:
        raise SystemExit(
            "Building mlir-atomics needs LLVM 22 with MLIR, clang and lld. On Debian or "
            "Ubuntu, `make setup` in a checkout installs them. Elsewhere, set "
            "MLIR_SYS_220_PREFIX to their prefix. A built wheel needs none of this."
        )
    for variable in ("MLIR_SYS_220_PREFIX", "TABLEGEN_220_PREFIX"):
        os.environ[variable] = found.stdout.strip()


_find_llvm()
# rustup may have installed Cargo without changing the PATH.
_cargo_home = Path(os.environ.get("CARGO_HOME") or os.path.expanduser("~/.cargo"))
os.environ["PATH"] = os.pathsep.join([*os.get_exec_path(), str(_cargo_home / "bin")])
os.environ["MATURIN_NO_MISSING_BUILD_BACKEND_WARNING"] = "1"
