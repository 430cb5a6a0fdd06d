"""Runs the PTX that compile.py wrote. It needs an NVIDIA GPU and CuPy, and no LLVM.

Usage: python3 tests/gpu/run.py build/gpu-tests

Exits with 1 if a test fails, and with 77 if it cannot run here.
"""

import argparse
import os
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import chain
from multiprocessing import get_context
from pathlib import Path

import imported_kernels
import subgroup_kernels
from combining.builds import GPU_BUILDS, add_random_option
from update_kernels import BUILDS, kernels

SKIPPED = 77
WORKERS = min(12, os.cpu_count() or 1)

try:
    import cupy
    from run_combining import combining_faults
    from run_elements import element_faults
    from run_examples import EXAMPLES, is_example_right
    from run_imported import imported_faults
    from run_litmus import litmus_faults, spin_lock_faults
    from run_math import math_faults
    from run_ordinary import ordinary_faults
    from run_subgroups import subgroup_faults
    from run_updates import far_address_faults, faults

    CAPABILITY = int(cupy.cuda.Device().compute_capability)
except (ImportError, RuntimeError) as error:
    print(f"SKIPPED: the GPU tests need an NVIDIA GPU and CuPy: {error}")
    sys.exit(SKIPPED)


def load(path: Path, target: str) -> cupy.RawModule | None:
    if int(target.removeprefix("sm_")) > CAPABILITY:
        print(f"SKIPPED: {path.name} needs a newer GPU")
        return None
    if not path.is_file():
        sys.exit(f"there is no {path}; run compile.py first")
    print(path.name, flush=True)
    return cupy.RawModule(path=str(path))


def update_faults(path: Path, target: str, merging: str, worker: int) -> list[str]:
    """Those of one worker's share of the kernels."""
    module = cupy.RawModule(path=str(path))
    share = list(kernels(target, merging))[worker::WORKERS]
    return [fault for kernel in share for fault in faults(kernel, module)]


def module_faults(
    path: Path, find: Callable[[cupy.RawModule], Iterable[str]]
) -> Iterator[str]:
    if module := load(path, "sm_90"):
        yield from find(module)


def example_faults(folder: Path) -> Iterator[str]:
    for name in EXAMPLES:
        module = load(folder / f"example-{name}.ptx", "sm_90")
        if module and not is_example_right(name, module):
            yield f"examples/{name}.mlir differs from NumPy"


def ordering_faults(folder: Path) -> Iterator[str]:
    for target in ("sm_90", "sm_70"):
        if module := load(folder / f"litmus-{target}.ptx", target):
            yield from litmus_faults(module)
            yield from spin_lock_faults(module)


def all_subgroup_faults(folder: Path) -> Iterator[str]:
    for target in subgroup_kernels.TARGETS:
        if module := load(folder / f"subgroups-{target}.ptx", target):
            yield from subgroup_faults(module)


def all_update_faults(folder: Path) -> Iterator[str]:
    # The model is slow, and a forked process cannot use the GPU.
    with ProcessPoolExecutor(WORKERS, get_context("spawn")) as pool:
        for target, merging in BUILDS:
            path = folder / f"updates-{target}-{merging}.ptx"
            if module := load(path, target):
                yield from far_address_faults(module)
                check = partial(update_faults, path, target, merging)
                yield from chain.from_iterable(pool.map(check, range(WORKERS)))
                print(f"  ran {len(list(kernels(target, merging)))} kernels")


def assembly_faults(folder: Path) -> Iterator[str]:
    imported = {
        name: module
        for name in imported_kernels.BUILDS
        if (module := load(folder / f"assembly-{name}.ptx", "sm_90"))
    }
    if imported:
        yield from imported_faults(imported)


def all_combining_faults(folder: Path, seeds: range) -> Iterator[str]:
    for build in GPU_BUILDS:
        if module := load(folder / f"{build.name}.ptx", build.target):
            yield from combining_faults(module, build.kernels(seeds))


def all_faults(folder: Path, seeds: range) -> Iterator[str]:
    groups = [
        example_faults(folder),
        ordering_faults(folder),
        all_subgroup_faults(folder),
        all_update_faults(folder),
        assembly_faults(folder),
        all_combining_faults(folder, seeds),
        module_faults(folder / "math.ptx", math_faults),
        module_faults(folder / "elements.ptx", element_faults),
    ]
    if CAPABILITY >= 90:
        groups.append(ordinary_faults(folder))
    for group in groups:
        try:
            yield from group
        except Exception:
            # The other groups can still tell something.
            yield traceback.format_exc()


def main() -> int:
    parser = argparse.ArgumentParser(description="Runs the GPU tests.")
    parser.add_argument("folder", type=Path, help="where compile.py wrote")
    add_random_option(parser)
    arguments = parser.parse_args()
    print(cupy.cuda.runtime.getDeviceProperties(0)["name"].decode())
    failures = 0
    for fault in all_faults(arguments.folder, arguments.random):
        print(f"FAILED: {fault}", flush=True)
        failures += 1
    print(f"{failures} failures")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
