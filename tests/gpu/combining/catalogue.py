"""The kernels: one for each rewrite, every operation in some flow and layout, and random ones."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle
from random import Random
from typing import get_args

from .flow import (
    Barrier,
    Body,
    Exchange,
    If,
    Leave,
    Note,
    Repeat,
    Stride,
    Update,
    random_body,
)
from .kernel import FEW, MANY, SOME, Ids, Kernel, Layout, Memory
from .sums import all_sums, sum_of

REGISTER, RUNS = "in a register", "across neighbouring lanes"
COPY, COPIES, CACHE = "in a copy of", "copies of", "in a cache of"
BARRIER, LAST_OUT = "flushed after a barrier", "by the last threads to leave"
FOLDED, NOT_FOLDED = "one block does the work of", "blocks are not folded"
PACKED, CARRY = "packed into a vector", "carry by rule"
AS_INTEGER, ONE_SIDED = "load_for_nan by rule", "one_sided by rule"
UNSORTED, BACK_OFF = "no neighbours merge too", "the loop backs off"

FIRST, SECOND = Update(0), Update(1)
ONCE: Body = (FIRST, Note())
GUARDED: Body = (If(0, ONCE),)
LEAVING: Body = (Leave(0), FIRST, Leave(2), Note(), Update(is_opposite=True))
STRIDING: Body = (Stride((FIRST,)),)
LEAVING_BEFORE_BARRIER: Body = (FIRST, Leave(0), Barrier(), FIRST, Note())


def memory(
    kind: str, element: str, layout: Layout = "dynamic", slots: int = MANY
) -> Memory:
    return Memory(sum_of(kind, element), layout, slots)


def named(name: str, body: Body, only: Memory, *remarks: str) -> Kernel:
    return Kernel(name, body, (only,), remarks=remarks)


def sinks() -> Iterator[Kernel]:
    counts, sums = memory("addi", "i32"), memory("addf", "f32")
    bins = memory("addi", "i32", "static", FEW)
    rows = Memory(sum_of("addf", "f32", 4), "table", SOME * 2)
    yield named("cache", GUARDED, counts, RUNS, CACHE, BARRIER, FOLDED)
    yield named("copy", LEAVING, bins, COPY, BARRIER, FOLDED)
    yield named("copies", GUARDED, replace(bins, sum=sums.sum), COPIES, FOLDED)
    yield named("rows", GUARDED, rows, REGISTER, CACHE, FOLDED)
    yield replace(named("histogram", STRIDING, bins, COPY), ids="x")
    yield replace(named("global_ids", ONCE, sums, CACHE, FOLDED), ids="global")
    yield replace(named("ids_in_callee", ONCE, counts, NOT_FOLDED), ids="callee")
    yield named("hoisted", (Stride((Update(key="zero"),)),), sums, REGISTER)
    yield named("own_key", (Stride((Update(key="thread"), Note())),), counts, REGISTER)
    yield named("own_tile", (FIRST, Exchange(), FIRST), counts, BARRIER, NOT_FOLDED)
    yield named("last_out_cache", LEAVING_BEFORE_BARRIER, sums, CACHE, LAST_OUT)
    yield named("last_out_copy", LEAVING_BEFORE_BARRIER, bins, COPY, LAST_OUT)


def local_rewrites() -> Iterator[Kernel]:
    adjacent = Memory(sum_of("addf", "f32"), slots=SOME, columns=4)
    halves = Memory(sum_of("addf", "f16"), "table", SOME, columns=8)
    yield named("packed", GUARDED, adjacent, PACKED)
    yield named("packed_misaligned", ONCE, replace(adjacent, layout="view"))
    yield named("packed_odd", ONCE, replace(adjacent, columns=3, layout="pointer"))
    yield named("packed_halves", ONCE, halves, PACKED)
    yield named("packed_only", ONCE, replace(adjacent, promises=("reduction",)), PACKED)
    yield named("bytes", LEAVING, memory("addi", "i8"), CARRY)
    yield named("shorts", STRIDING, memory("subi", "i16", "view", FEW), CARRY)
    yield named("maximum", STRIDING, memory("maximumf", "f32"), AS_INTEGER)
    yield named("minimum", LEAVING, memory("minimumf", "f64", slots=FEW), AS_INTEGER)
    tickets = replace(memory("addi", "i32", slots=FEW), promises=())
    products = replace(memory("mulf", "f32", slots=FEW), promises=())
    highest = replace(memory("maximumf", "f32", slots=SOME), promises=())
    yield named("one_sided", STRIDING, highest, ONE_SIDED)
    yield named("unsorted", STRIDING, tickets, UNSORTED)
    yield named("back_off", LEAVING, products, BACK_OFF)


# Flows over two memories, and whether each can be written with `scf` ops.
FLOWS: list[tuple[Body, bool]] = [
    ((FIRST, SECOND, Note()), True),
    ((Update(0, mask_bit=0), Update(1, mask_bit=1)), True),
    ((Leave(0), FIRST, Leave(2), SECOND, Note()), True),
    ((If(0, (FIRST, Note()), (SECOND,)),), True),
    ((Stride((Update(0, mask_bit=0), Note())), SECOND), True),
    ((Stride((FIRST, Leave(0), SECOND, Note())),), False),
    ((FIRST, Leave(0), Barrier(), SECOND), True),
    ((Repeat(0, (FIRST,)), Update(1, is_opposite=True)), True),
    ((Repeat(None, (FIRST, Barrier())), SECOND), False),
    ((FIRST, Exchange(), If(0, (Update(1, "zero"),))), True),
    ((If(0, (Leave(1), FIRST), (Repeat(1, (SECOND, Leave(4))),)), Note()), False),
]
LAYOUTS: list[tuple[Layout, int]] = [
    ("dynamic", MANY),
    ("static", FEW),
    ("pointer", MANY),
    ("view", SOME),
    ("static", SOME),
    ("matrix", MANY),
    ("strided", FEW),
    ("table", FEW),
    ("static", MANY),
]


def every_operation() -> Iterator[Kernel]:
    """The numbers of flows, layouts and kinds share no factor, so that they pair up in many ways."""
    memories = [Memory(it, *place) for it, place in zip(all_sums(), cycle(LAYOUTS))]
    half = len(memories) // 2
    pairs = zip(memories[:half], memories[half:], strict=True)
    for pair, (body, is_structured) in zip(pairs, cycle(FLOWS)):
        names = (f"{it.sum.kind}_{it.sum.lanes}x{it.sum.element}" for it in pair)
        yield Kernel("_and_".join(names), body, pair, is_structured)


def random_kernel(seed: int) -> Kernel:
    random, sums = Random(seed), list(all_sums())
    common = [it for it in sums if it.kind.startswith("add")]

    def draw() -> Memory:
        chosen = random.choice(random.choice((sums, common)))
        columns = random.choice((1, 1, 1, 2, 4)) if chosen in common else 1
        drawn = Memory(chosen, *random.choice(LAYOUTS), columns)
        promises = random.choice(((), ("reduction",), *[drawn.promises] * 8))
        return replace(drawn, promises=promises)

    memories = tuple(draw() for _ in range(random.randint(1, 3)))
    is_structured = random.random() < 0.6
    body = random_body(random, len(memories), not is_structured)
    ids: Ids = "block" if Exchange() in body else random.choice(get_args(Ids))
    return Kernel(f"random_{seed}", body, memories, is_structured, ids)
