"""Times `torch.compile` of `index_add_` with and without the Triton hook.

Needs an sm_90 GPU, and `mlir_atomics` installed. Exits with 1 if a result is wrong.
"""

import statistics
import sys
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace

import mlir_atomics.triton
import torch
from problem import Problem
from torch._inductor.async_compile import AsyncCompile
from workloads import F32_ADD, I32_ADD, PATTERNS, ROW, UPDATES, Workload

SETTINGS = {
    "stock": None,
    "no promise": "",
    "floats": "reassoc,float_neighbour",
    "reduction": "reassoc,float_neighbour,reduction",
}
# Stock Triton takes minutes for a contended f16 add.
UNCONTENDED = PATTERNS[:3]
CASES = (
    (F32_ADD, PATTERNS),
    (replace(F32_ADD, name="f16_add", element="f16"), UNCONTENDED),
    (I32_ADD, PATTERNS),
    (replace(F32_ADD, name="f32_rows", is_rows=True), PATTERNS),
)
ROUNDS = 9
LAUNCH_COVER_CYCLES = 2_000_000

Compiled = Callable[[torch.Tensor, torch.Tensor, torch.Tensor], None]


def index_add(out: torch.Tensor, index: torch.Tensor, value: torch.Tensor) -> None:
    out.index_add_(0, index, value)


def run(compiled: Compiled, problem: Problem) -> float:
    """Gives the microseconds."""
    shape = (-1, ROW) if problem.work.is_rows else (-1,)
    inputs = problem.out.view(shape), problem.wide_index, problem.value.view(shape)
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    problem.reset()
    # Keeps the device busy while the host queues the launch, whose cost is then not timed.
    torch.cuda._sleep(LAUNCH_COVER_CYCLES)
    start.record()
    compiled(*inputs)
    end.record()
    end.synchronize()
    return 1000 * float(start.elapsed_time(end))


def measure(work: Workload, patterns: tuple[str, ...], is_tuned: bool) -> bool:
    """Prints a row for each setting, and says whether every result was exact."""
    with torch.device("cuda"):
        problems = [Problem(work, it, UPDATES, exact=True) for it in patterns]
        expected = [problem.expected for problem in problems]
    stock: list[float] = []
    is_exact = True
    for name, promises in SETTINGS.items():
        torch.compiler.reset()
        compiled = torch.compile(
            index_add, options={"triton.autotune_pointwise": is_tuned}
        )
        with (
            nullcontext() if promises is None else mlir_atomics.triton.enable(promises)
        ):
            run(compiled, problems[patterns.index("random")])
        times = [
            statistics.median(run(compiled, it) for _ in range(ROUNDS))
            for it in problems
        ]
        stock = stock or times
        cells = [
            f"{ours:.0f} ({theirs / ours:.2f}×)" for ours, theirs in zip(times, stock)
        ]
        for position, problem in enumerate(problems):
            if not torch.equal(problem.out, expected[position]):
                cells[position], is_exact = "WRONG", False
        block = "tuned" if is_tuned else "fixed"
        print(f"| {work.name} | {block} | {name} | {' | '.join(cells)} |", flush=True)
    return is_exact


def main() -> int:
    if not torch.cuda.is_available():
        sys.exit("there is no CUDA device")
    # Until its workers are up, Inductor compiles in this process.
    AsyncCompile.wait_pool_ready()
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}; µs (gain)\n")
    print(f"| Workload | Block | Hook | {' | '.join(PATTERNS)} |")
    print("|---" * (3 + len(PATTERNS)) + "|")
    results = [
        measure(work, patterns, is_tuned)
        for work, patterns in CASES
        # Inductor's choice of a block moves the rows' time twofold from run to run.
        for is_tuned in ([False] if work.is_rows else [True, False])
    ]
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
