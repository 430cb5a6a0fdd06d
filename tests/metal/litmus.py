"""Launches the kernels of tests/gpu/litmus_kernels.py, and judges their outcomes."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

from launcher import Kernel

BLOCK = 256
LANES = 32
# Each location has 128 bytes to itself, so that no two share a cache line.
PLACE_WORDS = 32
# In loads, as Metal has no clock.
LONGEST_DELAY = 64
LOCK_ATTEMPTS = 2000
OUTCOMES, MET = 5, 6


@dataclass(frozen=True)
class Effort:
    pairs: int
    """Of threadgroups, in one launch."""
    launches: int


@dataclass
class Counts:
    runs: int = 0
    weak: int = 0
    saw_write: int = 0
    together: int = 0


def words(*numbers: int) -> bytes:
    return array("i", numbers).tobytes()


def zeros(count: int) -> bytes:
    return bytes(4 * count)


def arguments(instances: int, random: Random) -> list[bytes]:
    """Scattered places for x and y, and a delay for each simdgroup."""
    threads = 2 * instances
    places = [PLACE_WORDS * it for it in random.sample(range(threads), threads)]
    delays = [random.randrange(LONGEST_DELAY) for _ in range(threads // LANES)]
    return [
        zeros(threads * PLACE_WORDS),
        zeros(instances),
        words(*places[:instances]),
        words(*places[instances:]),
        words(*(delays[thread // LANES] for thread in range(threads))),
        zeros(threads),
        zeros(threads),
        words(0),
        words(1),
    ]


def count_outcomes(kernel: Kernel, weak_outcome: int, effort: Effort) -> Counts:
    counts, random = Counts(), Random(0)
    for _ in range(effort.launches):
        buffers = arguments(effort.pairs * BLOCK, random)
        buffers = kernel.launch((2 * effort.pairs, 1, 1), (BLOCK, 1, 1), buffers)
        outcomes, met = array("i", buffers[OUTCOMES]), array("i", buffers[MET])
        # The two sides of a run are the same thread of neighbouring threadgroups.
        for start in range(0, len(outcomes), 2 * BLOCK):
            for even in range(start, start + BLOCK):
                outcome = outcomes[even] | outcomes[even + BLOCK]
                counts.runs += 1
                counts.weak += outcome == weak_outcome
                counts.saw_write += outcome & 1
                counts.together += met[even] == met[even + BLOCK] == 2
    return counts


def faults(
    kernel: Kernel, weak_outcome: int, forbids_weak: bool, effort: Effort
) -> Iterator[str]:
    """A relaxed test may show no weak outcome: what Apple's GPUs show is not known."""
    counts = count_outcomes(kernel, weak_outcome, effort)
    print(
        f"{kernel}: {counts.weak} weak of {counts.runs}; "
        f"{counts.saw_write} saw a write; {counts.together} met"
    )
    if counts.weak and forbids_weak:
        yield f"{counts.weak} forbidden outcomes"
    if counts.saw_write * 1000 < counts.runs:
        yield "too few runs saw a write to prove anything"
    if counts.together * 2 < counts.runs:
        yield f"the sides met in only {counts.together} runs"


def spin_lock_faults(kernel: Kernel, effort: Effort) -> Iterator[str]:
    threads = 2 * effort.pairs
    buffers = [zeros(1), zeros(1), zeros(threads), words(LOCK_ATTEMPTS)]
    buffers = kernel.launch((threads, 1, 1), (1, 1, 1), buffers)
    held, counted, entered = (sum(array("i", it)) for it in buffers[:3])
    print(f"{kernel}: {entered} entries, {counted} counted")
    if entered != counted or not entered or held:
        yield f"{entered} entries, {counted} counted, lock {held}"
