"""Runs the update kernels, and checks every result and every slot against the model."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import reduce
from itertools import product
from random import Random

import cupy
import numpy
from operations import Operation
from serial_order import is_one_chain
from update_kernels import LOCAL_SLOTS, MOST_TRIPS, SLOTS, THREADS, Kernel

UPDATES = MOST_TRIPS * THREADS


def runs(random: Random) -> list[int]:
    """Runs of every length up to a warp and beyond. Their slots recur, and share words."""
    slots: list[int] = []
    while len(slots) < UPDATES:
        for length in random.sample(range(1, 35), 34):
            slots += [random.randrange(24)] * length
    return slots[:UPDATES]


PATTERNS: dict[str, Callable[[Random], list[int]]] = {
    "one address": lambda _: [5] * UPDATES,
    "runs": runs,
    "short runs": lambda it: [u // 8 * 2 + it.randrange(2) for u in range(UPDATES)],
    "scattered": lambda it: [int(200 ** it.random()) for _ in range(UPDATES)],
    "distinct and out of order": lambda it: it.sample(range(SLOTS), UPDATES),
    "consecutive": lambda _: list(range(UPDATES)),
}


def upload(values: list[int], size: int) -> cupy.ndarray:
    data = b"".join(value.to_bytes(size, "little") for value in values)
    return cupy.asarray(numpy.frombuffer(data, numpy.uint8))


def download(array: cupy.ndarray, size: int) -> list[int]:
    data = array.get().tobytes()
    starts = range(0, len(data), size)
    return [int.from_bytes(data[at : at + size], "little") for at in starts]


def trip_counts(flow: str, random: Random) -> list[int]:
    """Every other warp agrees on its count, so that it may merge inside the flow."""
    counts = {"loop": range(MOST_TRIPS + 1), "branch": (1, 2)}.get(flow, (1,))
    trips: list[int] = []
    for _ in range(THREADS // 64):
        trips += [random.choice(counts)] * 32 + random.choices(counts, k=32)
    return trips


def find_fault(
    kernel: Kernel, function: cupy.RawKernel, slots: list[int], block: int, seed: int
) -> str | None:
    operation, random = kernel.operation, Random(seed)
    size, lanes = operation.element_bytes, operation.lanes
    blocks = 1 if "shared" in kernel.space else THREADS // block
    trips = trip_counts(kernel.flow, random)
    updates = [r * THREADS + t for t in range(blocks * block) for r in range(trips[t])]
    if kernel.space == "local":
        slots = [slot % LOCAL_SLOTS for slot in slots]
    if kernel.flow == "masked":
        slots = [
            -1 if u & 32 and random.random() < 0.3 else slot
            for u, slot in enumerate(slots)
        ]
    count = (max(updates) + 1) * lanes
    initial = [operation.initial(random) for _ in range(SLOTS * lanes)]
    operands = [operation.operand(random) for _ in range(count)]
    if not (kernel.uses_results or operation.commutes):
        # With one operand for each slot, the order does not matter.
        operands = [operands[slot % count] for slot in slots[:count]]

    memory = upload(initial, size)
    results = [cupy.full(count * size, 0xA5, cupy.uint8) for _ in range(2)]
    inputs = (cupy.array(slots, "i4"), upload(operands, size), cupy.array(trips, "i4"))
    function((blocks,), (block,), (memory, *inputs, *results))
    final, olds, news, initial, operands = (
        [operation.canonical(bits) for bits in values]
        for values in (
            *(download(it, size) for it in (memory, *results)),
            initial,
            operands,
        )
    )

    by_address: dict[int, list[int]] = defaultdict(list)
    for u, lane in product(updates, range(lanes)):
        at = u * lanes + lane
        if slots[u] >= 0:
            own = u % THREADS * LOCAL_SLOTS if kernel.space == "local" else 0
            by_address[(own + slots[u]) * lanes + lane].append(at)
        elif kernel.uses_results and (olds[at] or news[at]):
            return f"masked update {u} has results"
    for address, (first, last) in enumerate(zip(initial, final, strict=True)):
        if address not in by_address and first != last:
            return f"untouched element {address} went from {first:#x} to {last:#x}"
    for address, group in by_address.items():
        first, last = initial[address], final[address]
        if kernel.uses_results:
            steps = [(olds[at], operands[at], news[at]) for at in group]
            if fault := fault_in_steps(operation, first, last, steps):
                return f"element {address}: {fault}"
        elif last != (
            expected := reduce(operation.apply, (operands[at] for at in group), first)
        ):
            return f"element {address} is {last:#x}, not {expected:#x}"
    return None


def fault_in_steps(
    operation: Operation, first: int, last: int, steps: list[tuple[int, int, int]]
) -> str | None:
    for old, operand, new in steps:
        if operation.apply(old, operand) != new:
            return f"{old:#x} and {operand:#x} gave {new:#x}"
    if is_one_chain(first, last, ((old, new) for old, _, new in steps)):
        return None
    shown = [tuple(map(hex, step)) for step in steps[:4]]
    return f"no serial order leads from {first:#x} to {last:#x}: {shown}"


def faults(kernel: Kernel, module: cupy.RawModule) -> Iterator[str]:
    function = module.get_function(kernel.name)
    # The second size leaves each block a partial warp.
    blocks = (512, 500) if "shared" in kernel.space else (128, 100)
    for seed, (pattern, block) in enumerate(product(PATTERNS, blocks)):
        slots = PATTERNS[pattern](Random(seed))
        if fault := find_fault(kernel, function, slots, block, seed):
            yield f"{kernel.name}, {pattern}, blocks of {block}: {fault}"
            return


def far_address_faults(module: cupy.RawModule) -> Iterator[str]:
    """Lanes whose addresses differ only in bit 32 must not merge, in runs or scattered."""
    far = 1 << 30
    threads, ones = cupy.arange(THREADS, dtype="i4"), cupy.ones(THREADS, "i4")
    memory = cupy.zeros(far + 2, "i4")
    function = module.get_function("ticket_i32_unused_global_straight")
    for width in (1, 2):
        memory.fill(0)
        slots = threads // 8 % 2 * far + threads % width
        function((1,), (THREADS,), (memory, slots, ones, ones, ones, ones))
        counts = memory[:width].tolist() + memory[far : far + width].tolist()
        if counts != [THREADS // 2 // width] * 2 * width:
            yield f"counters 4 GiB apart hold {counts}"
