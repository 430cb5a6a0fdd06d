"""Runs the kernels of subgroup_kernels.py, and compares them with NumPy."""

from collections.abc import Iterator

import cupy
import numpy
import subgroup_kernels as kernels
from subgroup_kernels import THREADS, WARP, Reduction

RANDOM = numpy.random.default_rng(0)
THREAD = numpy.arange(THREADS)
JOINS: dict[str, numpy.ufunc] = {
    "add": numpy.add,
    "xor": numpy.bitwise_xor,
    "minsi": numpy.minimum,
    "maxsi": numpy.maximum,
    "minnumf": numpy.fmin,
    "maximumf": numpy.maximum,
}


def outcome(
    kernel: cupy.RawKernel, values: numpy.ndarray, flags: numpy.ndarray
) -> numpy.ndarray:
    memory = cupy.asarray(values)
    kernel((1,), (THREADS,), (memory, cupy.asarray(flags)))
    return numpy.asarray(memory.get())


def inputs(reduction: Reduction) -> numpy.ndarray:
    """Their sums are exact in any order."""
    dtype = kernels.DTYPES[reduction.type]
    if reduction.type.startswith("i"):
        return RANDOM.integers(-(2**63), 2**63, THREADS).astype(dtype)
    values = RANDOM.integers(-16, 17, THREADS).astype(dtype)
    values[RANDOM.integers(2 * THREADS) == THREAD] = numpy.nan
    return values


def is_reduction_right(reduction: Reduction, module: cupy.RawModule) -> bool:
    values = inputs(reduction)
    flags = RANDOM.random(THREADS) < (0.6 if reduction.is_guarded else 1)
    span = reduction.size * reduction.stride
    cluster = THREAD // span * span + THREAD % reduction.stride
    expected = values.copy()
    for thread in THREAD[flags]:
        members = values[flags & (cluster == cluster[thread])]
        expected[thread] = JOINS[reduction.kind].reduce(members, dtype=values.dtype)
    actual = outcome(module.get_function(reduction.name), values, flags)
    return bool(numpy.array_equal(actual, expected, equal_nan=True))


def is_shuffle_right(mode: str, module: cupy.RawModule) -> bool:
    values = RANDOM.integers(-(2**63), 2**63, THREADS)
    lane, offset, width = THREAD % WARP, kernels.SHUFFLE_OFFSET, kernels.SHUFFLE_WIDTH
    sources = {"xor": lane ^ offset, "up": lane - offset, "down": lane + offset}
    source = sources.get(mode, numpy.full(THREADS, offset))
    # The last warp is too short, and some lanes past the width stay away.
    flags = (THREAD // WARP < THREADS // WARP) & ((lane < width) | (lane % 3 == 0))
    is_valid = flags & (lane < width) & (source >= 0) & (source < width)
    expected = values[numpy.where(is_valid, THREAD - lane + source, THREAD)]
    actual = outcome(module.get_function(f"shuffle_{mode}"), values, flags)
    return bool(numpy.array_equal(actual, expected))


def subgroup_faults(module: cupy.RawModule) -> Iterator[str]:
    for reduction in kernels.reductions():
        if not all(is_reduction_right(reduction, module) for _ in range(5)):
            yield f"{reduction.name} differs from NumPy"
    for mode in kernels.SHUFFLE_MODES:
        if not is_shuffle_right(mode, module):
            yield f"shuffle_{mode} differs from NumPy"
