"""One launch of a kernel: its arguments, and what the plain reference leaves in them."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import cycle, islice
from random import Random

from .flow import Stride, Trace, Update, flatten
from .kernel import Kernel, Memory
from .sums import Flavour, FloatSum

Sizes = tuple[int, int, int]
# A cache's entries repeat after this many keys, or a factor of it.
CACHE_PERIOD = 2048


@dataclass(frozen=True)
class Launch:
    grid: Sizes
    block: Sizes
    turns: float
    """How many items there are for each thread of a grid-stride loop."""


@dataclass(frozen=True)
class Array:
    initial: bytes
    element_bytes: int
    shape: list[int] | None
    """That of a dynamic memref. Any other array is passed as a pointer."""
    last_stride: int = 1
    expected: bytes | None = None
    """None for an input."""
    significant: bytes | None = None
    """The bits of `expected` that must match, if not all."""

    def fault(self, found: bytes) -> str | None:
        expected = self.expected or self.initial
        significant = self.significant or b"\xff" * len(expected)
        wrong = (as_number(found) ^ as_number(expected)) & as_number(significant)
        if not wrong:
            return None
        index = ((wrong & -wrong).bit_length() - 1) // 8 // self.element_bytes
        part = slice(index * self.element_bytes, (index + 1) * self.element_bytes)
        was, now, right = (
            as_number(it[part]) for it in (self.initial, found, expected)
        )
        return f"element {index} went from {was:#x} to {now:#x}, not {right:#x}"


@dataclass(frozen=True)
class Trial:
    grid: Sizes
    block: Sizes
    arrays: list[Array]
    items: int
    """The kernel's last argument."""


def as_number(data: bytes) -> int:
    return int.from_bytes(data, "little")


def as_bytes(numbers: list[int], size: int) -> bytes:
    return b"".join([number.to_bytes(size, "little") for number in numbers])


def draw_coins(random: Random, count: int) -> list[int]:
    """Some subgroups agree on theirs, so that all their lanes go the same way."""
    coins: list[int] = []
    while len(coins) < count:
        own = [random.getrandbits(31) for _ in range(32)]
        coins += random.choice((own, own[:1] * 32))
    return coins[:count]


def draw_keys(random: Random, count: int, slots: int) -> list[int]:
    """Stretches of different patterns. No key is 5 more than a multiple of 11."""
    hot = [0, slots - 1, *(random.randrange(slots) for _ in range(6))]
    keys: list[int] = []
    while len(keys) < count:
        steps, first, run = range(random.choice((11, 32, 64))), random.choice(hot), 5
        keys += random.choice(
            (
                [first for _ in steps],
                [first + step for step in steps],
                [first + step // run for step in steps],
                [first + CACHE_PERIOD * random.randrange(2) for _ in steps],
                random.choices(hot, k=len(steps)),
                random.choices(range(slots), k=len(steps)),
            )
        )
    return [key % slots - (key % slots % 11 == 5) for key in keys[:count]]


def flavour_of(address: int) -> Flavour:
    return Flavour((address * 7 // 3) % 5 % 4)


def draw_values(
    random: Random, memory: Memory, count: int, uses: list[tuple[str, int, int]]
) -> list[int]:
    """Each use is a kind of update, the address that it updates, and the number of its value."""
    addresses: dict[int, list[int]] = defaultdict(list)
    for _, address, number in random.sample(uses, len(uses)):
        addresses[number].append(address)
    # A value that goes unused would show if it were applied.
    unused = [memory.sum.operand(random, Flavour.ORDINARY) for _ in range(61)]
    values, budget = list(islice(cycle(unused), count)), memory.sum.budget or math.inf
    spent: Counter[int] = Counter()
    for number, own in addresses.items():
        if all(spent[address] + len(own) <= budget for address in own):
            values[number] = memory.sum.operand(random, flavour_of(own[0]))
            spent.update(own)
        else:
            values[number] = memory.sum.idle(random)
    return values


def may_pad(memory: Memory) -> bool:
    """Whether an add may also add -0.0 to the other half of its word, as `reduction` allows."""
    is_half_add = memory.sum.bits == 16 and memory.sum.kind in ("addf", "subf")
    is_in_row = memory.stride == 1 and memory.layout != "pointer"
    return is_half_add and is_in_row and "reduction" in memory.promises


def arrays_of(
    random: Random, memory: Memory, updates: list[tuple[Update, int, int]], items: int
) -> tuple[Array, list[int], list[int]]:
    """The memory, its keys and its values."""
    operation, width = memory.sum, memory.width
    offset, stride = memory.offset, memory.stride
    keys, uses = draw_keys(random, items, memory.slots), []
    for update, thread, item in updates:
        key = {"item": keys[item], "thread": keys[thread], "zero": 0}[update.key]
        for column in range(width):
            address = offset + (key * width + column) * stride
            uses.append((memory.kind_of(update), address, item * width + column))
    values = draw_values(random, memory, items * width, uses)

    initial = list(islice(cycle(operation.fragile_values()), memory.length))
    touched = {address for _, address, _ in uses}
    for address in touched:
        initial[address] = operation.initial(random, flavour_of(address))
    if isinstance(operation, FloatSum) and may_pad(memory):
        for address in {it ^ 1 for it in touched if it ^ 1 < len(initial)} - touched:
            if operation.is_nan(initial[address]):
                initial[address] |= operation.quiet_bit
                touched.add(address)
    expected, significant = initial.copy(), [operation.ones] * len(initial)
    for kind, address, number in uses:
        expected[address] = operation.apply(kind, expected[address], values[number])
    for address in touched:
        significant[address] = operation.significant_bits(expected[address])

    size, shape = operation.bits // 8, memory.shape if memory.has_descriptor else None
    before, after, bits = (
        as_bytes(it, size) for it in (initial, expected, significant)
    )
    last_stride = stride if memory.layout == "strided" else 1
    return Array(before, size, shape, last_stride, after, bits), keys, values


def prepare(kernel: Kernel, launch: Launch) -> Trial:
    random, grid, block = Random(f"{kernel.name} {launch}"), launch.grid, launch.block
    if kernel.ids == "x":
        grid, block = (math.prod(grid), 1, 1), (math.prod(block), 1, 1)
    threads = math.prod(grid) * math.prod(block)
    strides = any(isinstance(it, Stride) for it in flatten(kernel.body))
    items = int(threads * launch.turns) if strides else threads
    trace = Trace(math.prod(block), [0] * threads, draw_coins(random, items))
    for thread in range(threads):
        trace.run(kernel.body, thread, thread)

    def plain(
        numbers: list[int], size: int = 4, expected: bytes | None = None
    ) -> Array:
        shape = None if kernel.has_pointers else [len(numbers)]
        return Array(as_bytes(numbers, size), size, shape, expected=expected)

    arrays = []
    for number, memory in enumerate(kernel.memories):
        own = [update for update in trace.updates if update[0].memory == number]
        array, keys, values = arrays_of(random, memory, own, items)
        arrays += [array, plain(keys), plain(values, array.element_bytes)]
    witness = plain([0] * threads, expected=as_bytes(trace.witness, 4))
    return Trial(grid, block, [*arrays, plain(trace.coins), witness], items)
