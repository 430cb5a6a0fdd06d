"""Kernels that add values at places that an index gives."""

import cmath
import math
from dataclasses import replace
from itertools import accumulate, product
from random import Random

from .case import Array, Case, Scalar, eighths, from_zero, given, indices, whole


def rows(random: Random) -> Case:
    count, width = 40, 7
    index, source = indices(random, count, 6), whole(random, count * width, 4)
    out = [0.0] * (6 * width)
    for i, value in enumerate(source):
        out[index[i // width] * width + i % width] += value
    arguments = [
        from_zero("bf16", out).dynamic(6, width),
        given("i64", index).dynamic(),
        given("bf16", source).dynamic(count, width),
    ]
    return Case("faults/kernels/rows", (2, 1, 1), (64, 1, 1), arguments)


def segment_sum(random: Random) -> Case:
    ids, updates = sorted(random.choices(range(-1, 9), k=30)), whole(random, 360)
    out = [0.0] * 84
    for i, update in enumerate(updates):
        if ids[i // 12] in range(7):
            out[ids[i // 12] * 12 + i % 12] += update
    arguments = [given("i32", ids), given("f32", updates), from_zero("f32", out)]
    return Case("kernels/segment-sum", (3, 1, 1), (128, 1, 1), arguments)


def scatter_logsumexp(random: Random) -> Case:
    index, x = indices(random, 100, 9), eighths(random, 100, 10)
    sums = [0.0] * 10
    for slot, value in zip(index, x, strict=True):
        sums[slot] += math.exp(value)
    out = [math.log(it) if it else -math.inf for it in sums]
    arguments: list[Array | Scalar] = [
        Array("f32", [-math.inf] * 10, out, 1e-5).dynamic(),
        given("i64", index).dynamic(),
        given("f32", x).dynamic(),
        Scalar("i32", len(x)),
    ]
    return Case("kernels/scatter-logsumexp", (2, 1, 1), (64, 1, 1), arguments)


def scatter_mean(random: Random) -> Case:
    count, width, size = 30, 5, 4
    index = random.choices(range(-size, size), k=count)
    # The source is a transposed view that starts at element 3.
    stored, sums, counts = whole(random, 3 + count * width), [0.0] * 20, [0] * size
    for row, target in enumerate(index):
        counts[target] += 1
        for column in range(width):
            sums[target % size * width + column] += stored[3 + row + column * count]
    arguments = [
        from_zero("f16", sums).dynamic(size, width),
        from_zero("i32", counts).dynamic(),
        given("i64", index).dynamic(),
        replace(given("f16", stored), descriptor=(3, count, width, 1, count)),
    ]
    return Case("kernels/scatter-mean", (1, 3, 1), (width, 12, 1), arguments)


def masked_tail(random: Random) -> Case:
    count, width = 32, 17
    index, source = indices(random, count, 5), whole(random, count * 24)
    initial = whole(random, 5 * 24)
    out = initial.copy()
    for row, column in product(range(count), range(width)):
        out[index[row] * 24 + column] += source[row * 24 + column]
    arguments: list[Array | Scalar] = [
        Array("f16", initial, out).dynamic(5, 24),
        given("i32", index).dynamic(),
        given("f16", source).dynamic(count, 24),
        Scalar("i64", width),
    ]
    return Case("kernels/masked-tail", (1, 2, 1), (6, 16, 1), arguments)


def gridding(random: Random) -> Case:
    samples, phases = whole(random, 256), eighths(random, 128, 20)
    cells, grid = indices(random, 128, 10), [0j] * 10
    for i, cell in enumerate(cells):
        sample = complex(samples[2 * i], samples[2 * i + 1])
        grid[cell] += sample * cmath.exp(1j * phases[i])
    parts = [part for cell in grid for part in (cell.real, cell.imag)]
    arguments = [
        from_zero("f32", parts, 1e-4).dynamic(10),
        given("f32", samples).dynamic(128),
        given("f32", phases).dynamic(),
        given("i32", cells).dynamic(),
    ]
    return Case("kernels/gridding", (2, 1, 1), (64, 1, 1), arguments)


def split_k_tiles(random: Random) -> Case:
    a, b, c = whole(random, 8 * 24), whole(random, 24 * 16), [0.0] * (8 * 16)
    for m, n, k in product(range(8), range(16), range(24)):
        c[m * 16 + n] += a[m * 24 + k] * b[k * 16 + n]
    arguments = [from_zero("f32", c), given("f16", a), given("f16", b)]
    # There are fewer blocks than slices, and fewer threads than tiles.
    return Case("kernels/split-k-tiles", (1, 2, 1), (4, 3, 2), arguments)


def k_means(random: Random) -> Case:
    points, centres = ([whole(random, 4) for _ in range(n)] for n in (128, 5))
    sums = [0.0] * 20
    for point in points:
        squares = [
            sum((p - q) ** 2 for p, q in zip(point, centre, strict=True))
            for centre in centres
        ]
        for axis, coordinate in enumerate(point):
            sums[4 * squares.index(min(squares)) + axis] += coordinate
    arguments = [
        from_zero("f32", sums).dynamic(5, 4),
        given("f32", [it for point in points for it in point]).dynamic(128, 4),
        given("f32", [it for centre in centres for it in centre]).dynamic(5, 4),
    ]
    return Case("kernels/k-means", (2, 1, 1), (64, 1, 1), arguments, workgroup_bytes=80)


def sparse_transpose(random: Random) -> Case:
    starts = [0, *accumulate(indices(random, 64, 11))]
    columns, values = indices(random, starts[-1], 30), whole(random, starts[-1])
    x, y = whole(random, 64), [0.0] * 30
    for row, factor in enumerate(x):
        for entry in range(starts[row], starts[row + 1]):
            y[columns[entry]] += values[entry] * factor
    arguments = [
        from_zero("f64", y).dynamic(),
        given("i64", starts).dynamic(),
        given("i64", columns).dynamic(),
        given("f64", values).dynamic(),
        given("f64", x).dynamic(),
    ]
    file = "kernels/sparse-transpose"
    return Case(file, (2, 1, 1), (32, 1, 1), arguments, metal_advice=("f64", "f32"))


CASES = (
    rows,
    segment_sum,
    scatter_logsumexp,
    scatter_mean,
    masked_tail,
    gridding,
    split_k_tiles,
    k_means,
    sparse_transpose,
)
