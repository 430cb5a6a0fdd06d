"""Compiles the benchmark's kernels to PTX. Needs LLVM, and no GPU."""

import argparse
import re
import subprocess
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

import real_source
import source
from workloads import BLOCK, MERGING_CASES, WORKLOADS, Workload

STOCK_PASSES = (
    "--canonicalize",
    "--convert-scf-to-cf",
    "--nvvm-attach-target=chip=sm_90 features=+ptx87 O=3",
    "--convert-gpu-to-nvvm=use-bare-ptr-memref-call-conv=1",
    "--reconcile-unrealized-casts",
    "--gpu-module-to-binary=format=isa",
)
CLANG_FLAGS = (
    "--cuda-device-only",
    "--cuda-gpu-arch=sm_90",
    "--cuda-feature=+ptx87",
    "-nocudainc",
    "-nocudalib",
    f"-DBLOCK={BLOCK}",
)


def output_of(command: list[str], text: str) -> str:
    return subprocess.run(
        command, input=text, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def lower(dialect_opt: str, text: str, *options: str) -> str:
    command = [dialect_opt, "--convert-atomic-to-nvptx", "--target=sm_90", "--emit=asm"]
    return output_of([*command, *options], text)


def our_ptx(
    dialect_opt: str,
    workloads: Iterable[Workload],
    merge: str = "auto",
    ordering: str = "relaxed device",
) -> str:
    text = source.module(workloads, partial(source.modify, ordering=ordering))
    return lower(dialect_opt, text, f"--merge-lanes={merge}")


def stock_ptx(
    mlir_opt: str, workloads: Iterable[Workload], atomic: source.Atomic
) -> str:
    # Stock MLIR's atomics take no vectors.
    scalars = (replace(work, vector=1) for work in workloads)
    binary = output_of([mlir_opt, *STOCK_PASSES], source.module(scalars, atomic))
    escaped = binary.split('assembly = "')[1].split('"')[0]
    return re.sub(r"\\([0-9A-F]{2})", lambda code: chr(int(code[1], 16)), escaped)


def from_clang(dialect_opt: str, llvm_bin: Path) -> dict[str, str]:
    """Our PTX and llc's, of the same LLVM IR."""
    clang = [str(llvm_bin / "clang"), *CLANG_FLAGS, "-O2", "-S", "-emit-llvm"]
    cuda = Path(__file__).with_name("from_clang.cu").read_text()
    ir = output_of([*clang, "-o", "-", "-x", "cuda", "-"], cuda)
    llc = [str(llvm_bin / "llc"), "-O2", "-mcpu=sm_90", "-mattr=+ptx87"]
    return {
        "clang-ours": lower(dialect_opt, ir, "--assume=reassoc"),
        "clang-reduction": lower(dialect_opt, ir, "--assume=reassoc,reduction"),
        "clang-llc": output_of(llc, ir),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dialect-opt", default="target/debug/dialect-opt")
    parser.add_argument("--llvm-bin", type=Path, required=True)
    parser.add_argument("--output", type=Path, default=Path("build/gpu"))
    arguments = parser.parse_args()
    ours = partial(our_ptx, arguments.dialect_opt)
    stock = partial(stock_ptx, str(arguments.llvm_bin / "mlir-opt"))
    with_kind = [work for work in WORKLOADS if work.stock_kind]
    promising = [work for work in WORKLOADS if work.promises]
    modules = {
        "ours": ours(WORKLOADS),
        "ours-reduction": ours(work.as_reduction() for work in WORKLOADS),
        "ours-no-promises": ours(replace(work, promises=()) for work in promising),
        "ours-acq_rel-system": ours(WORKLOADS, ordering="acq_rel system"),
        "ours-merged": ours(MERGING_CASES, merge="on"),
        "ours-unmerged": ours(WORKLOADS + MERGING_CASES, merge="off"),
        "stock-rmw": stock(with_kind, source.stock_rmw),
        "stock-generic": stock(WORKLOADS, source.stock_generic),
        "real-work": lower(arguments.dialect_opt, real_source.module()),
        **from_clang(arguments.dialect_opt, arguments.llvm_bin),
    }
    arguments.output.mkdir(parents=True, exist_ok=True)
    for name, ptx in modules.items():
        (arguments.output / f"{name}.ptx").write_text(ptx)


if __name__ == "__main__":
    main()
