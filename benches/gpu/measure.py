"""Checks and times the kernels that compile.py wrote. Needs an sm_90 GPU, and no LLVM.

Exits with 1 if a result is wrong.
"""

import argparse
import json
import statistics
import sys
from pathlib import Path

import torch
import triton
from problem import Problem
from variants import CONTENDERS, Launch, Variants
from workloads import MERGING_CASES, PATTERNS, UPDATES, WORKLOADS, Workload

# A contended loop's time grows with the square of the count, so counts grow in steps, and a
# variant stops at the first that takes this long.
COUNTS = [UPDATES >> shift for shift in range(12, -1, -2)]
TOO_SLOW_MS = 60
ROUNDS = 15
TIME_FOR_ROUNDS_MS = 20
LAUNCH_COVER_CYCLES = 400_000


def milliseconds(launch: Launch, problem: Problem) -> float:
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    problem.reset()
    # Keeps the device busy while the host queues the launch, whose cost is then not timed.
    torch.cuda._sleep(LAUNCH_COVER_CYCLES)
    start.record()
    launch(problem)
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end))


def median_milliseconds(launch: Launch, problem: Problem) -> float:
    times: list[float] = []
    while len(times) < ROUNDS and sum(times) < TIME_FOR_ROUNDS_MS:
        times.append(milliseconds(launch, problem))
    return statistics.median(times)


def measure(
    work: Workload, pattern: str, variants: dict[str, Launch], wrong: list[str]
) -> dict[str, list[float]]:
    """Each variant's time at each of the counts that it reaches."""
    times: dict[str, list[float]] = {name: [] for name in variants}
    for count in COUNTS:
        timed = Problem(work, pattern, count, exact=False)
        checked = Problem(work, pattern, count, exact=True) if work.rounds else timed
        for name, launch in variants.items():
            if times[name] and times[name][-1] > TOO_SLOW_MS:
                continue
            # The first launch may compile.
            if checked is not timed or not times[name]:
                milliseconds(launch, checked)
            times[name].append(round(median_milliseconds(launch, timed), 5))
            if not checked.is_solved():
                wrong.append(f"{work.name}, {pattern}, {name}, {count} updates")
    return times


def main() -> int:
    workloads = {work.name: work for work in WORKLOADS + MERGING_CASES}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernels", type=Path, default=Path("build/gpu"))
    parser.add_argument("--output", type=Path, default=Path("build/gpu/times.json"))
    parser.add_argument("--workloads", nargs="+", choices=workloads, default=workloads)
    parser.add_argument("--patterns", nargs="+", choices=PATTERNS, default=PATTERNS)
    parser.add_argument(
        "--contenders", nargs="+", choices=CONTENDERS, default=CONTENDERS
    )
    arguments = parser.parse_args()
    if not (arguments.kernels / "ours.ptx").is_file():
        parser.error(f"{arguments.kernels} has no kernels; run `make gpu-kernels`")
    if not torch.cuda.is_available():
        parser.error("there is no CUDA device")

    torch.set_default_device("cuda")
    variants = Variants(arguments.kernels, arguments.contenders)
    wrong: list[str] = []
    times: dict[str, dict[str, dict[str, list[float]]]] = {}
    versions = f"PyTorch {torch.__version__}, Triton {triton.__version__}"
    machine = f"{torch.cuda.get_device_name()}, {versions}"
    for name in arguments.workloads:
        print(name, file=sys.stderr)
        work = workloads[name]
        times[name] = {
            pattern: measure(work, pattern, variants.of(work, pattern), wrong)
            for pattern in arguments.patterns
        }
        results = {"machine": machine, "counts": COUNTS, "wrong": wrong, "ms": times}
        arguments.output.write_text(json.dumps(results))
    for case in wrong:
        print(f"wrong result: {case}", file=sys.stderr)
    return int(bool(wrong))


if __name__ == "__main__":
    sys.exit(main())
