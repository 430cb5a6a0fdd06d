"""Prints what the Triton hook adds to a kernel's compile time. Needs Triton, and no GPU."""

import statistics
import sys
import time
from contextlib import nullcontext
from pathlib import Path

import mlir_atomics.triton
import triton

sys.path.append(str(Path(__file__).parents[1] / "python/tests"))
import triton_cases as cases  # noqa: E402

ROUNDS = 5
SETTINGS = (None, "reassoc,float_neighbour", "reassoc,float_neighbour,reduction")
KERNELS = {
    "no atomic": cases.GATHER,
    "scatter, f32": cases.scatter("fp32"),
    "index_add_, f32, 2 updates a thread": cases.index_add("fp32"),
    "index_add_, f32, 8 updates a thread": cases.index_add("fp32", 1024, 4),
    "index_add_, f16, 8 updates a thread": cases.index_add("fp16", 1024, 4),
    "spin lock": cases.SPIN_LOCK,
    "split-K matmul": cases.split_k("fp32", "relaxed", 128),
    "layer-norm backward": cases.layer_norm_backward(4),
}


def milliseconds(case: cases.Case, target: cases.GPUTarget) -> tuple[float, float]:
    """The time of the stage that has our passes, and that of the whole compile."""
    stages: list[dict[str, int]] = []
    triton.knobs.compilation.listener = lambda times, **_: stages.append(
        dict(times.lowering_stages)
    )
    totals = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        case.compile(target)
        totals.append(1000 * (time.perf_counter() - start))
    return statistics.median(it["llir"] for it in stages) / 1000, statistics.median(
        totals
    )


def main() -> None:
    triton.knobs.compilation.always_compile = True
    print(f"Triton {triton.__version__}; ms added by our passes, and in all\n")
    print(
        "| Kernel | Target | Stock | Float promises | With `reduction` |\n|---|---|---|---|---|"
    )
    for target in (cases.NVIDIA, cases.AMD):
        for name, case in KERNELS.items():
            times = []
            for promises in SETTINGS:
                with (
                    nullcontext()
                    if promises is None
                    else mlir_atomics.triton.enable(promises)
                ):
                    times.append(milliseconds(case, target))
            (stage, total), *hooked = times
            added = " | ".join(f"{a - stage:+.0f}, {b - total:+.0f}" for a, b in hooked)
            print(f"| {name} | {target.arch} | {total:.0f} | {added} |", flush=True)


if __name__ == "__main__":
    main()
