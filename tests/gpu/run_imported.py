"""Runs the kernels of imported_kernels.py, and compares each build's bits with the stock build's."""

from collections.abc import Iterator

import cupy
import numpy
from imported_kernels import CASES, Case

RANDOM = numpy.random.default_rng(0)
THREADS = 128
# The kernels address their slots from here on.
MARGIN_BYTES = 16


def elements(case: Case, items: int) -> int:
    return items * case.size // int(numpy.dtype(case.element).itemsize)


def small_numbers(case: Case, items: int) -> numpy.ndarray:
    """Their sums are exact in any order, and none is a negative zero."""
    return RANDOM.integers(-1, 2, elements(case, items)).astype(case.element)


def subnormals(case: Case, items: int) -> numpy.ndarray:
    """Integers of a few bits. As floats they show whether an add flushes."""
    unsigned = f"uint{8 * numpy.dtype(case.element).itemsize}"
    bits = RANDOM.integers(1, 6, elements(case, items)).astype(unsigned)
    return bits.view(case.element)


def masked(keys: numpy.ndarray) -> numpy.ndarray:
    """Some warps are whole, and some have lanes whose predicate is false."""
    in_ragged_warp = numpy.arange(len(keys)) % 96 < 32
    is_off = in_ragged_warp & (RANDOM.random(len(keys)) < 0.3)
    return numpy.where(is_off, -1, keys).astype(numpy.int32)


def outcome(kernel: cupy.RawKernel, *arrays: numpy.ndarray) -> tuple[bytes, bytes]:
    out, keys, values = (cupy.asarray(array) for array in arrays)
    olds = cupy.zeros_like(values)
    kernel((len(keys) // THREADS,), (THREADS,), (out, keys, values, olds))
    return out.get().tobytes(), olds.get().tobytes()


def imported_faults(modules: dict[str, cupy.RawModule]) -> Iterator[str]:
    items = 1 << 20
    patterns = {
        "distinct": RANDOM.permutation(items),
        "sorted": numpy.arange(items) // 23,
        "shared": RANDOM.integers(0, 200, items),
    }
    for case in CASES:
        slots = items + MARGIN_BYTES // case.size
        for pattern, keys in patterns.items():
            is_distinct = pattern == "distinct"
            if not (is_distinct or case.commutes):
                continue
            numbers = subnormals if is_distinct else small_numbers
            arrays = numbers(case, slots), masked(keys), numbers(case, items)
            for name in (f"{form}_{case.name}" for form in case.forms):
                found = {
                    build: outcome(module.get_function(name), *arrays)
                    for build, module in modules.items()
                }
                # Where threads share a slot, what each finds there depends on their order.
                compared = 2 if is_distinct else 1
                for build, own in found.items():
                    if own[:compared] != found["stock"][:compared]:
                        yield f"{name}, {build}, differs from its assembly on {pattern} keys"
