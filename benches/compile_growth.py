"""Measures how dialect-opt's CPU time and memory grow with its input, up to LLVM IR.

Usage: make bench-compile

Exits with 1 if ten times the input costs over twelve times as much, or over a gigabyte.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from compile_shapes import SHAPES, Shape
from compile_speed import Command, compare

MOST_GROWTH = 12
MOST_MEGABYTES = 1024


def measure(dialect_opt: str, shape: Shape, family: str, rounds: int) -> bool:
    with tempfile.TemporaryDirectory() as folder:

        def pipeline(size: int) -> list[Command]:
            path = Path(folder, f"{size}.mlir")
            path.write_text(shape.program(family, size))
            flags = [f"--convert-atomic-to-{family}", "--emit=llvm"]
            return [[dialect_opt, *flags, str(path)]]

        small, large = compare(pipeline(shape.size), pipeline(10 * shape.size), rounds)
    slower = large.cpu_seconds / small.cpu_seconds
    larger = large.megabytes / small.megabytes
    is_met = max(slower, larger) <= MOST_GROWTH and large.megabytes < MOST_MEGABYTES
    print(
        f"{10 * shape.size:,} {shape.name}, {family}:"
        f" {large.cpu_seconds:.2f} s, {slower:.1f} times a tenth's;"
        f" {large.megabytes:.0f} MB, {larger:.1f} times: {'met' if is_met else 'MISSED'}",
        flush=True,
    )
    return is_met


def main() -> int:
    parser = argparse.ArgumentParser(description="Measures how compile cost grows.")
    parser.add_argument("dialect_opt", help="a release build")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", default="", help="part of a shape's name")
    arguments = parser.parse_args()
    met = [
        measure(arguments.dialect_opt, shape, family, arguments.rounds)
        for shape in SHAPES
        if arguments.only in shape.name
        for family in shape.families
    ]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
