"""Times dialect-opt from text to LLVM IR for x86, beside stock MLIR on the same program.

Usage: make bench-compile

Exits with 1 if a goal is missed.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

Command = list[str]


def ours(number: int) -> str:
    return f"""\
  %r{number + 1}, %n{number} = atomic.modify acq_rel system %m[%i] : memref<?xi32> -> i32 {{
  ^bb0(%x: i32):
    %y = arith.addi %x, %r{number} : i32
    atomic.yield %y : i32
  }}
"""


def stock(number: int) -> str:
    return f"""\
  %r{number + 1} = memref.generic_atomic_rmw %m[%i] : memref<?xi32> {{
  ^bb0(%x: i32):
    %y = arith.addi %x, %r{number} : i32
    memref.atomic_yield %y : i32
  }}
"""


def program(atomic: Callable[[int], str], functions: int, atomics: int) -> str:
    """Each atomic adds the value that the one before it replaced."""
    body = "".join(map(atomic, range(atomics))) + f"  return %r{atomics} : i32\n"
    signature = "(%m: memref<?xi32>, %i: index, %r0: i32) -> i32"
    return "".join(
        f"func.func @f{n}{signature} {{\n{body}}}\n" for n in range(functions)
    )


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    # The peak of the largest process.
    megabytes: float


def run(pipeline: list[Command]) -> Cost:
    start = time.perf_counter()
    processes: list[subprocess.Popen[bytes]] = []
    for command in pipeline:
        source = processes[-1].stdout if processes else None
        sink = subprocess.DEVNULL if command is pipeline[-1] else subprocess.PIPE
        processes.append(subprocess.Popen(command, stdin=source, stdout=sink))
    ends = [os.wait4(process.pid, 0) for process in processes]
    seconds = time.perf_counter() - start
    if any(status for _, status, _ in ends):
        sys.exit(f"error: {pipeline} failed")
    usages = [usage for _, _, usage in ends]
    cpu_seconds = sum(usage.ru_utime + usage.ru_stime for usage in usages)
    return Cost(seconds, cpu_seconds, max(usage.ru_maxrss for usage in usages) / 1024)


def compare(first: list[Command], second: list[Command], rounds: int) -> list[Cost]:
    """The median cost of each, as they take turns."""
    costs = [(run(first), run(second)) for _ in range(rounds)]
    return [
        Cost(
            statistics.median(cost.seconds for cost in side),
            statistics.median(cost.cpu_seconds for cost in side),
            statistics.median(cost.megabytes for cost in side),
        )
        for side in zip(*costs, strict=True)
    ]


def report(what: str, costs: list[Cost], time_goal: float, memory_goal: float) -> bool:
    mine, theirs = costs
    slower, larger = mine.seconds / theirs.seconds, mine.megabytes / theirs.megabytes
    is_met = slower <= time_goal and larger <= memory_goal
    print(
        f"{what}: {mine.seconds:.3f} s / {theirs.seconds:.3f} s = {slower:.2f};"
        f" {mine.megabytes:.0f} MB / {theirs.megabytes:.0f} MB = {larger:.2f};"
        f" goal {time_goal}: {'met' if is_met else 'MISSED'}",
        flush=True,
    )
    return is_met


def main() -> int:
    parser = argparse.ArgumentParser(description="Times dialect-opt beside stock MLIR.")
    parser.add_argument("dialect_opt", help="a release build")
    parser.add_argument("llvm_bin", type=Path, help="the folder of mlir-opt")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    mlir_opt = str(arguments.llvm_bin / "mlir-opt")
    translate = [str(arguments.llvm_bin / "mlir-translate"), "--mlir-to-llvmir"]

    with tempfile.TemporaryDirectory() as folder:

        def write(atomic: Callable[[int], str], functions: int, atomics: int) -> str:
            path = Path(folder, f"{atomic.__name__}-{functions}-{atomics}.mlir")
            path.write_text(program(atomic, functions, atomics))
            return str(path)

        def our_run(functions: int, atomics: int) -> list[Command]:
            flags = ["--convert-atomic-to-x86", "--emit=llvm"]
            return [[arguments.dialect_opt, *flags, write(ours, functions, atomics)]]

        def stock_run(functions: int, atomics: int) -> list[Command]:
            return [
                [mlir_opt, "--convert-to-llvm", write(stock, functions, atomics)],
                translate,
            ]

        rounds, anything = arguments.rounds, float("inf")
        rows = [
            (
                "100,000 atomics, over stock",
                our_run(10_000, 10),
                stock_run(10_000, 10),
                rounds,
                0.6,
                0.6,
            ),
            (
                "one atomic, over mlir-opt alone",
                our_run(1, 1),
                stock_run(1, 1)[:1],
                10 * rounds,
                1,
                anything,
            ),
            (
                "ten times the functions",
                our_run(10_000, 10),
                our_run(1_000, 10),
                rounds,
                12,
                12,
            ),
            (
                "ten times the atomics in one function",
                our_run(1, 100_000),
                our_run(1, 10_000),
                rounds,
                12,
                12,
            ),
        ]
        met = [
            report(what, compare(first, second, count), time_goal, memory_goal)
            for what, first, second, count, time_goal, memory_goal in rows
        ]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
