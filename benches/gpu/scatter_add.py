"""Runs our PTX for scatter-add on an NVIDIA GPU, beside CUDA's atomicAdd.

Usage: make ptx && python3 benches/gpu/scatter_add.py build/scatter-add.ptx

Exits with 1 if a result is wrong, or if ours is more than 5% slower.
"""

import argparse
import statistics
import sys
from pathlib import Path

import cupy
import numpy

# The kernel's memrefs have these static sizes.
UPDATES = 1 << 24
SLOTS = 1 << 20
BLOCK = 256
WARM_UP_ROUNDS = 10
ROUNDS = 100
LAUNCHES_PER_ROUND = 10
ALLOWED_RATIO = 1.05

CUDA_SOURCE = """
extern "C" __global__ void scatter_add(float *out, const int *index, const float *value) {
  size_t t = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
  atomicAdd(&out[index[t]], value[t]);
}
"""


class Problem:
    """Random updates on the device, and their sums from the host."""

    def __init__(self) -> None:
        random = numpy.random.default_rng(0)
        index = random.integers(0, SLOTS, UPDATES, dtype=numpy.int32)
        # Sums of small whole numbers are exact in any order, and a lost one always shows.
        value = random.integers(1, 256, UPDATES).astype(numpy.float32)
        self.expected = numpy.bincount(index, weights=value, minlength=SLOTS)
        self.out = cupy.zeros(SLOTS, dtype=cupy.float32)
        self.arguments = (self.out, cupy.asarray(index), cupy.asarray(value))

    def launch(self, kernel: cupy.RawKernel) -> None:
        kernel((UPDATES // BLOCK,), (BLOCK,), self.arguments)

    def count_wrong_slots(self, kernel: cupy.RawKernel) -> int:
        self.out.fill(0)
        self.launch(kernel)
        return int(numpy.count_nonzero(self.out.get() != self.expected))

    def microseconds(self, kernel: cupy.RawKernel) -> float:
        """The mean time of a launch, over one round."""
        start, end = cupy.cuda.Event(), cupy.cuda.Event()
        # The device is still busy with this one while the timed launches are queued.
        self.launch(kernel)
        start.record()
        for _ in range(LAUNCHES_PER_ROUND):
            self.launch(kernel)
        end.record()
        end.synchronize()
        return 1000 * float(cupy.cuda.get_elapsed_time(start, end)) / LAUNCHES_PER_ROUND


def time_interleaved(
    problem: Problem, kernels: dict[str, cupy.RawKernel]
) -> dict[str, list[float]]:
    """Swaps who goes first in each round, so that clock drift favours neither."""
    times: dict[str, list[float]] = {name: [] for name in kernels}
    order = list(kernels)
    for _ in range(WARM_UP_ROUNDS + ROUNDS):
        for name in order:
            times[name].append(problem.microseconds(kernels[name]))
        order.reverse()
    return {name: rounds[WARM_UP_ROUNDS:] for name, rounds in times.items()}


def main() -> int:
    parser = argparse.ArgumentParser(description="Checks and times scatter-add.")
    parser.add_argument("ptx", type=Path, help="the file that `make ptx` writes")
    ptx: Path = parser.parse_args().ptx
    if not ptx.is_file():
        parser.error(f"there is no {ptx}; run `make ptx`")

    kernels = {
        "mlir-atomics": cupy.RawModule(path=str(ptx)).get_function("scatter_add"),
        "atomicAdd": cupy.RawKernel(CUDA_SOURCE, "scatter_add"),
    }
    problem = Problem()
    wrong = {name: problem.count_wrong_slots(it) for name, it in kernels.items()}
    times = time_interleaved(problem, kernels)
    medians = {name: statistics.median(rounds) for name, rounds in times.items()}

    device = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
    print(f"{device}: {UPDATES} updates into {SLOTS} slots, {ROUNDS} rounds")
    for name, rounds in times.items():
        print(
            f"{name:>12}: median {medians[name]:.1f} us"
            f" ({min(rounds):.1f} to {max(rounds):.1f}), {wrong[name]} wrong slots"
        )
    ratio = medians["mlir-atomics"] / medians["atomicAdd"]
    print(f"{'ratio':>12}: {ratio:.3f}")
    return int(any(wrong.values()) or ratio > ALLOWED_RATIO)


if __name__ == "__main__":
    sys.exit(main())
