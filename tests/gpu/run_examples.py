"""Runs the kernels in examples/, and checks them against NumPy."""

from collections.abc import Callable

import cupy
import numpy

RANDOM = numpy.random.default_rng(0)
ELEMENTS = 1 << 20


def launch(
    kernel: cupy.RawKernel, grid: tuple[int, ...], threads: int, *arrays: numpy.ndarray
) -> list[numpy.ndarray]:
    """Gives the arrays as the kernel left them."""
    copies = [cupy.asarray(array) for array in arrays]
    kernel(grid, (threads,), tuple(copies))
    return [copy.get() for copy in copies]


def whole_floats(*shape: int) -> numpy.ndarray:
    """Small whole numbers, whose sums are exact in any order."""
    return RANDOM.integers(-8, 9, shape).astype(numpy.float32)


def histogram(kernel: cupy.RawKernel) -> bool:
    data = RANDOM.integers(0, 256, ELEMENTS, numpy.uint8)
    bins, _ = launch(kernel, (4096,), 256, numpy.zeros(256, numpy.int32), data)
    return bool((bins == numpy.bincount(data, minlength=256)).all())


def embedding_backward(kernel: cupy.RawKernel) -> bool:
    table, gradients = whole_floats(1024, 128), whole_floats(4096, 128)
    tokens = (RANDOM.zipf(1.2, 4096) % 1024).astype(numpy.int32)
    found, *_ = launch(kernel, (512,), 256, table, tokens, gradients)
    numpy.add.at(table, tokens, gradients)
    return bool((found == table).all())


def scatter_max(kernel: cupy.RawKernel) -> bool:
    out = numpy.full(1024, -numpy.inf, numpy.float32)
    index = RANDOM.integers(0, 1000, ELEMENTS, numpy.int32)
    # The odd slots have negative maxima, and the last slots get no value.
    values = (RANDOM.normal(size=ELEMENTS) - 10 * (index % 2)).astype(numpy.float32)
    values[:2] = numpy.nan, -numpy.nan
    found, *_ = launch(kernel, (4096,), 256, out, index, values)
    with numpy.errstate(invalid="ignore"):
        numpy.maximum.at(out, index, values)
    return bool(numpy.array_equal(found, out, equal_nan=True))


def uneven_terms() -> tuple[numpy.ndarray, numpy.ndarray]:
    """Slots, and values of such different sizes that every order of float adds rounds differently."""
    index = (RANDOM.zipf(1.2, ELEMENTS) % 1024).astype(numpy.int32)
    sizes = 2.0 ** RANDOM.integers(-40, 12, ELEMENTS)
    return index, (RANDOM.normal(size=ELEMENTS) * sizes).astype(numpy.float32)


def fixed_point_sum(kernel: cupy.RawKernel) -> bool:
    index, values = uneven_terms()
    expected = numpy.zeros(1024, numpy.int64)
    units = numpy.rint(values.astype(numpy.float64) * 2.0**32).astype(numpy.int64)
    numpy.add.at(expected, index, units)

    def is_exact(order: numpy.ndarray) -> bool:
        sums, invalid = numpy.zeros_like(expected), numpy.zeros(1, numpy.int32)
        arrays = sums, invalid, index[order], values[order]
        sums, invalid, *_ = launch(kernel, (4096,), 256, *arrays)
        return bool((sums == expected).all() and invalid[0] == 0)

    orders = numpy.arange(ELEMENTS), RANDOM.permutation(ELEMENTS)
    return all(is_exact(order) for order in 2 * orders)


def packed_argmax(kernel: cupy.RawKernel) -> bool:
    def finds(values: numpy.ndarray) -> bool:
        best, _ = launch(kernel, (4096,), 256, numpy.zeros(1, numpy.uint64), values)
        return bool(~int(best[0]) & 0xFFFFFFFF == values.argmax())

    distinct = RANDOM.normal(size=ELEMENTS).astype(numpy.float32)
    return finds(distinct) and finds(distinct - 100) and finds(whole_floats(ELEMENTS))


def split_k(kernel: cupy.RawKernel) -> bool:
    c, a, b = whole_floats(64, 64), whole_floats(64, 4096), whole_floats(4096, 64)
    found, *_ = launch(kernel, (64, 16), 64, c, a, b)
    return bool((found == c + a @ b).all())


def spin_lock(kernel: cupy.RawKernel) -> bool:
    lock, samples = numpy.zeros(1, numpy.int32), RANDOM.normal(5, size=1024)
    lock, state, _ = launch(kernel, (1024,), 64, lock, numpy.zeros(3), samples)
    expected = [1024, samples.mean(), 1024 * samples.var()]
    return bool(lock[0] == 0 and numpy.allclose(state, expected, rtol=1e-10))


def look_back_scan(kernel: cupy.RawKernel) -> bool:
    totals = RANDOM.integers(-1000, 1000, 4096, numpy.int32)
    tickets, status = numpy.zeros(1, numpy.int32), numpy.zeros(4096, numpy.int64)
    offsets = numpy.full_like(totals, -1)
    offsets, *_ = launch(kernel, (4096,), 1, offsets, totals, tickets, status)
    return bool((offsets == totals.cumsum() - totals).all())


EXAMPLES: dict[str, Callable[[cupy.RawKernel], bool]] = {
    "histogram": histogram,
    "embedding-backward": embedding_backward,
    "scatter-max": scatter_max,
    "fixed-point-sum": fixed_point_sum,
    "packed-argmax": packed_argmax,
    "split-k": split_k,
    "spin-lock": spin_lock,
    "look-back-scan": look_back_scan,
}


def is_example_right(name: str, module: cupy.RawModule) -> bool:
    kernel = module.get_function(name.replace("-", "_"))
    return all(EXAMPLES[name](kernel) for _ in range(5))
