"""Runs the litmus tests and the spin lock, and counts their outcomes."""

from collections.abc import Iterator

import cupy
import numpy
from litmus_kernels import TESTS, Litmus

PAIRS = 132
# Weak outcomes need queues in the memory system: with blocks of 32 there are almost none.
BLOCK = 256
INSTANCES = PAIRS * BLOCK
LAUNCHES = 600
RUNS = INSTANCES * LAUNCHES
PLACES = 1 << 21
PLACE_WORDS = 32
LONGEST_DELAY = 4096


def layouts() -> list[tuple[cupy.ndarray, ...]]:
    """Scattered places for x and y, and a delay in clocks for each warp."""
    random = numpy.random.default_rng(0)
    result = []
    for _ in range(16):
        xs, ys = random.choice(PLACES, (2, INSTANCES), replace=False) * PLACE_WORDS
        delays = random.integers(0, LONGEST_DELAY, 2 * INSTANCES // 32).repeat(32)
        result.append(tuple(cupy.asarray(it, "i4") for it in (xs, ys, delays)))
    return result


def count_outcomes(test: Litmus, module: cupy.RawModule) -> tuple[int, int, int]:
    """How many runs were weak, how many saw a write, and how many met at the gate."""
    function, choices = module.get_function(test.name), layouts()
    memory = cupy.empty(PLACES * PLACE_WORDS, "i4")
    gates = cupy.empty(INSTANCES, "i4")
    outcomes, met = (cupy.empty((LAUNCHES, PAIRS, 2, BLOCK), "i4") for _ in range(2))
    for launch in range(LAUNCHES):
        memory.fill(0)
        gates.fill(0)
        layout = choices[launch % len(choices)]
        arrays = (memory, gates, *layout, outcomes[launch], met[launch])
        function((2 * PAIRS,), (BLOCK,), (*arrays, numpy.int32(0), numpy.int32(1)))
    either = outcomes[:, :, 0] | outcomes[:, :, 1]
    weak = either == test.weak_outcome
    together = (met == 2).all(axis=2)
    return int(weak.sum()), int((either & 1).sum()), int(together.sum())


def litmus_faults(module: cupy.RawModule) -> Iterator[str]:
    for test in TESTS:
        weak, saw_write, together = count_outcomes(test, module)
        print(f"  {test.name}: {weak} weak of {RUNS}; {saw_write} saw a write")
        if weak and test.forbids_weak:
            yield f"{test.name}: {weak} forbidden outcomes"
        if not weak and test.must_show_weak:
            yield f"{test.name}: the control shows no weak outcome"
        if saw_write < RUNS // 1000:
            yield f"{test.name}: too few runs saw a write to prove anything"
        # A load hoisted out of the gate's loop would leave the first to arrive alone.
        if together < RUNS // 2:
            yield f"{test.name}: the sides met in only {together} runs"


def spin_lock_faults(module: cupy.RawModule) -> Iterator[str]:
    blocks, block, attempts = 2 * PAIRS, 2, numpy.int32(50_000)
    lock, counter = cupy.zeros(1, "i4"), cupy.zeros(1, "i4")
    entries = cupy.zeros(blocks * block, "i4")
    function = module.get_function("spin_lock")
    function((blocks,), (block,), (lock, counter, entries, attempts))
    entered, counted = int(entries.sum()), int(counter[0])
    print(f"  spin_lock: {entered} entries, {counted} counted")
    if entered != counted or entered < 1000 or int(lock[0]):
        yield f"spin_lock: {entered} entries, {counted} counted, lock {int(lock[0])}"
