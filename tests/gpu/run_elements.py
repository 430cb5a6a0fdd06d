"""Runs the kernels of element_kernels.py, and checks them against NumPy."""

from collections.abc import Iterator

import cupy
import numpy
from element_kernels import ADDS, SLOTS, TERMS, THREADS, Add
from run_examples import RANDOM, launch, uneven_terms

TYPES = {"i8": "int8", "i32": "int32", "f16": "half", "f32": "single", "f64": "double"}
# Where a thread points whose elements are all off. Any access there would fault.
FAR_AWAY = 1 << 30


def is_add_right(add: Add, kernel: cupy.RawKernel, is_contended: bool) -> bool:
    def small_numbers() -> numpy.ndarray:
        """Their sums are exact in any order, even in f16."""
        numbers = RANDOM.integers(-3, 4, (THREADS, add.lanes))
        return numbers.astype(TYPES[add.element])

    every = (1 << add.lanes) - 1
    masks = RANDOM.integers(0, every + 1, THREADS, numpy.int32)
    masks[:: 3 if add.is_masked else 1] = every
    is_on = (masks[:, None] >> numpy.arange(add.lanes) & 1).astype(bool)
    slots = numpy.arange(THREADS, dtype=numpy.int32)
    if is_contended:
        slots = RANDOM.integers(0, 16, THREADS, numpy.int32)
    index = numpy.where(masks == 0, FAR_AWAY, slots).astype(numpy.int32)
    start, values = small_numbers(), small_numbers()
    noise = numpy.full_like(start, 99)
    arrays = start, noise, noise, values, index, masks
    out, olds, news, *_ = launch(kernel, (THREADS // 128,), 128, *arrays)

    added, expected = values * is_on, start.copy()
    numpy.add.at(expected, slots, added)
    # Only without contention is it known what each thread finds.
    found = (olds if is_contended else start) * is_on
    return bool(
        (out == expected).all()
        and (olds == found).all()
        and (news == found + added).all()
    )


def float_sum_outcomes(kernel: cupy.RawKernel) -> int:
    """How many different results ten runs on the same input give."""
    index, values = uneven_terms()
    sums = numpy.zeros(SLOTS, numpy.float32)
    runs = (
        launch(kernel, (TERMS // 256,), 256, sums, index, values) for _ in range(10)
    )
    return len({found.tobytes() for found, *_ in runs})


def element_faults(module: cupy.RawModule) -> Iterator[str]:
    for add in ADDS:
        for is_contended in (False, True):
            if not is_add_right(add, module.get_function(add.name), is_contended):
                yield f"{add.name} differs from NumPy; contended: {is_contended}"
    outcomes = float_sum_outcomes(module.get_function("float_sum"))
    print(f"  10 sums by float adds gave {outcomes} different results")
    if outcomes == 1:
        yield "float adds never varied, so the fixed-point sum's sameness shows nothing"
