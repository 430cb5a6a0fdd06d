"""Gives the launches of ordinary/ to tests/suite/ordinary_kernels, and judges their results."""

import argparse
import json
import sys

from ordinary import cases
from ordinary.case import Case


def describe(case: Case, is_metal: bool) -> dict[str, object]:
    parameters = case.parameters(is_metal)
    return {
        "file": f"{case.file}.mlir",
        "kernel": case.kernel,
        "source": case.source(is_metal),
        "grid": case.grid,
        "block": case.block,
        "workgroup_bytes": case.workgroup_bytes,
        "parameters": [(it.is_pointer, list(it.data)) for it in parameters],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--metal", action="store_true", help="bind as Metal does")
    parser.add_argument(
        "--judge",
        action="store_true",
        help="read each kernel's parameters after its launch, and print the faults",
    )
    arguments = parser.parse_args()
    if not arguments.judge:
        print(json.dumps([describe(case, arguments.metal) for case in cases()]))
        return
    by_kernel = {case.kernel: case for case in cases()}
    for kernel, results in json.load(sys.stdin):
        if fault := by_kernel[kernel].fault(list(map(bytes, results)), arguments.metal):
            print(f"{kernel}: {fault}")


if __name__ == "__main__":
    main()
