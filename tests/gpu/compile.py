"""Compiles the GPU tests to PTX, with --audit. It needs no GPU.

Usage: python3 tests/gpu/compile.py target/debug/dialect-opt build/gpu-tests
"""

import argparse
import re
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import element_kernels
import imported_kernels
import litmus_kernels
import math_kernels
import ordinary
import subgroup_kernels
import update_kernels
from combining.builds import GPU_BUILDS, add_random_option, write_ptx

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"

FENCED = """gpu.func @fenced(%data: !llvm.ptr<1>, %counter: !llvm.ptr<1>, %v: i32) kernel {
llvm.store %v, %data : i32, !llvm.ptr<1>
mem.fence release device
%old = mem.rmw add relaxed device %v, %counter : !llvm.ptr<1> -> i32
gpu.return
}
"""


def to_ptx(tool: Path, stem: Path, source: str, target: str, merging: str) -> str:
    mlir, ptx = stem.with_suffix(".mlir"), stem.with_suffix(".ptx")
    mlir.write_text(source)
    flags = ["--convert-atomic-to-nvptx", "--emit=asm", "--audit"]
    flags += [f"--target={target}", f"--merge-lanes={merging}"]
    if subprocess.run([tool, *flags, "-o", ptx, mlir], check=False).returncode:
        sys.exit(f"{mlir} did not compile")
    return ptx.read_text()


def is_merged(ptx: str, kernel: str) -> bool:
    return "shfl.sync" in ptx.split(f".entry {kernel}(")[1].split(".entry")[0]


def compile_updates(tool: Path, folder: Path, target: str, merging: str) -> None:
    source = update_kernels.source(target, merging)
    ptx = to_ptx(tool, folder / f"updates-{target}-{merging}", source, target, merging)
    # Unmerged code would pass every run too.
    for operation in ("ticket_i32", "affine_i32", "add_reassoc_f32"):
        if not is_merged(ptx, f"{operation}_used_global_straight"):
            sys.exit(f"{operation} is not merged on {target} with {merging}")
    if (target, merging) == update_kernels.BUILDS[0]:
        # And so would loops in place of the vector instructions.
        for form in ("min.noftz.v2.f16 ", "max.noftz.v2.bf16x2", "max.noftz.v4.f16x2"):
            if form not in ptx:
                sys.exit(f"no kernel has atom.{form}")
        for kernel in ("add_reduction_i8", "minimum_nans_reduction_f64"):
            code = ptx.split(f".entry {kernel}_unused_global_straight(")[1]
            if re.search(r"atom\S*\.global\S*\.cas", code.split(".entry")[0]):
                sys.exit(f"{kernel} has a compare-exchange loop")
    source = update_kernels.gpu_module(FENCED)
    ptx = to_ptx(tool, folder / f"fenced-{target}-{merging}", source, target, merging)
    if is_merged(ptx, "fenced"):
        sys.exit(f"an add after a fence is merged on {target} with {merging}")


def compile_imported(tool: Path, folder: Path) -> None:
    source = folder / "imported.ll"
    source.write_text(imported_kernels.source())
    for build, flags in imported_kernels.BUILDS.items():
        ptx = folder / f"assembly-{build}.ptx"
        command = [str(tool), *flags, "--target=sm_90", "--emit=asm", "--audit"]
        if subprocess.run([*command, "-o", ptx, source], check=False).returncode:
            sys.exit(f"{source} did not compile")
        # Assembly that was left as it is would pass every run too.
        if (".global.gpu.relaxed." in ptx.read_text()) != (build == "stock"):
            sys.exit(f"{ptx} has the wrong atomics")


def main() -> None:
    parser = argparse.ArgumentParser(description="Compiles the GPU tests to PTX.")
    parser.add_argument("tool", type=Path, help="dialect-opt")
    parser.add_argument("folder", type=Path, help="where to write")
    parser.add_argument("--clang", default="clang-22", help="of the same LLVM")
    add_random_option(parser)
    arguments = parser.parse_args()
    tool, folder = arguments.tool, arguments.folder
    folder.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(2) as pool:
        jobs: list[Future[object]] = [
            pool.submit(compile_updates, tool, folder, *build)
            for build in update_kernels.BUILDS
        ]
        jobs += [
            pool.submit(write_ptx, it, tool, arguments.clang, folder, arguments.random)
            for it in GPU_BUILDS
        ]
        jobs.append(pool.submit(compile_imported, tool, folder))
        for target in ("sm_90", "sm_70"):
            stem = folder / f"litmus-{target}"
            # A relaxed control whose lanes merge is too slow to show a weak outcome.
            to_ptx(tool, stem, litmus_kernels.source(), target, "off")
        for target in subgroup_kernels.TARGETS:
            stem = folder / f"subgroups-{target}"
            to_ptx(tool, stem, subgroup_kernels.source(), target, "auto")
        for example in sorted(EXAMPLES.glob("*.mlir")):
            stem = folder / f"example-{example.stem}"
            to_ptx(tool, stem, example.read_text(), "sm_90", "auto")
        sources = {"math": math_kernels.source(), "elements": element_kernels.source()}
        sources |= {f"ordinary-{it.name}": it.source() for it in ordinary.cases()}
        jobs += [
            pool.submit(to_ptx, tool, folder / name, source, "sm_90", "auto")
            for name, source in sources.items()
        ]
        for job in jobs:
            job.result()


if __name__ == "__main__":
    main()
