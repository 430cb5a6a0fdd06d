"""Runs PTX files made from gpu.mlir, checks their counts, and times them.

It needs an NVIDIA GPU, CuPy and NumPy: python3 launch.py FILE.ptx...
"""

import statistics
import sys
from pathlib import Path

import cupy
import numpy

BYTES, BINS, THREADS, LAUNCHES = 1 << 24, 256, 1024, 9


def measure(kernel: cupy.RawKernel, data: numpy.ndarray) -> tuple[bool, float]:
    """Whether every launch counted exactly, and the median time in microseconds."""
    blocks = cupy.cuda.Device().attributes["MultiProcessorCount"]
    expected = numpy.bincount(data, minlength=BINS)
    device_data = cupy.asarray(data)
    start, end = cupy.cuda.Event(), cupy.cuda.Event()
    is_exact, times = True, []
    for _ in range(LAUNCHES):
        bins, spare_bins = cupy.zeros((2, BINS), numpy.int32)
        # An untimed launch keeps the GPU busy while Python queues the timed one.
        kernel((blocks,), (THREADS,), (spare_bins, device_data))
        start.record()
        kernel((blocks,), (THREADS,), (bins, device_data))
        end.record()
        end.synchronize()
        times.append(1000 * cupy.cuda.get_elapsed_time(start, end))
        is_exact &= numpy.array_equal(bins.get(), expected)
    return is_exact, statistics.median(times)


def main(paths: list[str]) -> int:
    inputs = {
        "noise": numpy.random.default_rng(0).integers(0, BINS, BYTES, numpy.uint8),
        "zeros": numpy.zeros(BYTES, numpy.uint8),
    }
    print(cupy.cuda.runtime.getDeviceProperties(0)["name"].decode())
    all_exact = True
    for path in paths:
        kernel = cupy.RawModule(path=path).get_function("histogram")
        for name, data in inputs.items():
            is_exact, time = measure(kernel, data)
            verdict = "exact" if is_exact else "WRONG"
            print(f"{Path(path).name:14} {name}  {verdict}  {time:9.1f} us")
            all_exact &= is_exact
    return 0 if all_exact else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]) if sys.argv[1:] else __doc__)
