"""Kernels that count, or hand out places."""

import math
import struct
from collections import Counter
from random import Random

from .case import Array, Case, Scalar, eighths, from_zero, given, indices, whole


def bincount(random: Random) -> Case:
    data = indices(random, 512, 256)
    # The counts carry into their upper halves.
    start = (1 << 32) - 2
    counts = Array("i64", [start] * 256, [start + data.count(i) for i in range(256)])
    arguments = [counts, given("u8", data).dynamic()]
    advice = ("%out[%t] :", "%out[%t] assume(reduction) :")
    file = "faults/kernels/bincount"
    return Case(file, (2, 1, 1), (256, 1, 1), arguments, metal_advice=advice)


def moe(random: Random) -> Case:
    tokens, capacity = 128, 9
    experts, logits = indices(random, tokens, 12), eighths(random, tokens)
    counts, load, slots = [0] * 64, [0.0] * 64, []
    for expert, logit in zip(experts, logits, strict=True):
        slots.append(counts[expert])
        counts[expert] = min(counts[expert] + 1, capacity)
        load[expert] += math.exp(logit)

    def put_in_order(found: dict[int, list[float]]) -> None:
        for expert in set(experts):
            own = [i for i in range(tokens) if experts[i] == expert]
            for i, slot in zip(own, sorted(found[4][i] for i in own), strict=True):
                found[4][i] = slot

    arguments: list[Array | Scalar] = [
        from_zero("i32", counts),
        from_zero("f32", load, 1e-5),
        given("i32", experts).dynamic(),
        given("f32", logits).dynamic(),
        Array("i32", [-1] * tokens, slots).dynamic(),
        Scalar("i32", capacity),
    ]
    file = "faults/kernels/moe"
    return Case(file, (2, 1, 1), (64, 1, 1), arguments, put_in_order=put_in_order)


def moe_dispatch(random: Random) -> Case:
    tokens = 100
    logits = eighths(random, tokens * 8)
    counts, lists, importance = [0] * 8, [tokens] * 8 * tokens, [0.0] * 8
    for token in range(tokens):
        row = logits[token * 8 : token * 8 + 8]
        expert = row.index(max(row))
        lists[expert * tokens + counts[expert]] = token
        counts[expert] += 1
        for other, logit in enumerate(row):
            importance[other] += math.exp(logit) / sum(map(math.exp, row))

    def put_in_order(found: dict[int, list[float]]) -> None:
        for expert, count in enumerate(counts):
            used = slice(expert * tokens, expert * tokens + count)
            found[1][used] = sorted(found[1][used])

    arguments = [
        from_zero("i32", counts),
        Array("i32", [tokens] * len(lists), lists).dynamic(8, tokens),
        from_zero("f32", importance, 1e-5),
        given("bf16", logits).dynamic(tokens, 8),
    ]
    file = "kernels/moe-dispatch"
    return Case(file, (2, 1, 1), (64, 1, 1), arguments, put_in_order=put_in_order)


def radix_histogram(random: Random) -> Case:
    scores, counts = eighths(random, 1001, 12), [0] * 256
    for score in scores:
        # The scores in (-8, -2] share their first byte, and their keys are their bits inverted.
        if -8 < score <= -2:
            counts[255 - struct.pack(">f", score)[1]] += 1
    arguments: list[Array | Scalar] = [
        from_zero("i32", counts),
        given("f32", scores).dynamic(),
        Scalar("i32", 0x3F),
    ]
    return Case("kernels/radix-histogram", (3, 1, 1), (64, 1, 1), arguments)


def compaction(random: Random) -> Case:
    x = whole(random, 150, 1)
    kept = [i for i, value in enumerate(x) if value]

    def put_in_order(found: dict[int, list[float]]) -> None:
        found[3][: len(kept)] = sorted(found[3][: len(kept)])

    arguments: list[Array | Scalar] = [
        Scalar("i64", len(x)),
        given("f32", x).dynamic(),
        from_zero("i32", [len(kept)]),
        Array("i64", [-1] * len(x), kept + [-1] * (len(x) - len(kept))).dynamic(),
    ]
    return Case(
        "kernels/compaction",
        (3, 1, 1),
        (64, 1, 1),
        arguments,
        is_launch=True,
        put_in_order=put_in_order,
    )


def unique_counts(random: Random) -> Case:
    x = random.choices(random.sample(range(1 << 31), 50), k=128)
    counted = sorted(Counter(x).items())
    keys, counts = zip(*[(-1, 0)] * (64 - len(counted)), *counted, strict=True)

    def put_in_order(found: dict[int, list[float]]) -> None:
        pairs = sorted(zip(found[0], found[1], strict=True))
        found[0], found[1] = map(list, zip(*pairs, strict=True))

    arguments = [
        Array("i32", [-1] * 64, keys),
        from_zero("i32", counts),
        given("i32", x).dynamic(),
    ]
    file = "kernels/unique-counts"
    return Case(file, (2, 1, 1), (64, 1, 1), arguments, put_in_order=put_in_order)


def nearest_f8(number: float) -> int:
    """The bits of an f8E4M3FN, saturated. A tie goes to the even one."""

    def value(bits: int) -> float:
        exponent, fraction = divmod(bits, 8)
        return math.ldexp(fraction + 8 * (exponent > 0), max(exponent, 1) - 10)

    bits = min(range(127), key=lambda it: (abs(value(it) - abs(number)), it % 2))
    return bits + 128 * (number < 0)


def quantize(random: Random) -> Case:
    x = [math.ldexp(it, random.randint(-16, 1)) for it in whole(random, 300, 255)]
    arguments: list[Array | Scalar] = [
        from_zero("u8", [nearest_f8(3 * value) for value in x]).dynamic(),
        from_zero("f32", [max(map(abs, x))]),
        given("bf16", x),
        Scalar("f32", 3),
        Scalar("i64", len(x)),
    ]
    return Case("kernels/quantize", (2, 1, 1), (64, 1, 1), arguments)


CASES = (
    bincount,
    moe,
    moe_dispatch,
    radix_histogram,
    compaction,
    unique_counts,
    quantize,
)
