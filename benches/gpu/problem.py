"""Inputs on the device, and the results that they must give."""

from functools import cache, cached_property

import torch
from workloads import BLOCK, ROW, SLOTS, UPDATES, Workload

DTYPES = {
    "i8": torch.uint8,
    "i16": torch.int16,
    "i32": torch.int32,
    "i64": torch.int64,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
}


def zipf(slots: int, count: int) -> torch.Tensor:
    """Draws of exponent 1, over shuffled slots."""
    weights = (1 / torch.arange(1, slots + 1, dtype=torch.float64)).cumsum(0)
    draws = torch.rand(count, dtype=torch.float64) * weights[-1]
    return torch.randperm(slots)[torch.searchsorted(weights, draws)]


@cache
def indices(pattern: str, slots: int, count: int) -> torch.Tensor:
    torch.manual_seed(0)
    if pattern == "consecutive":
        return torch.arange(count) % slots
    if pattern == "Zipf":
        return zipf(slots, count)
    drawn = torch.randint({"256": 256, "one address": 1}.get(pattern, slots), (count,))
    return drawn.sort().values if pattern == "sorted" else drawn


def random_values(work: Workload, count: int) -> torch.Tensor:
    if work.values == "rising":
        return torch.arange(count)
    if work.body == "addi":
        return torch.randint(1, 4 if work.values == "small" else 100, (count,))
    if work.body == "maxui":
        return torch.randint(1 << 31, (count,)) << 32 | torch.arange(count)
    # Sums and products must keep changing, or no compare-exchange would ever fail.
    normal = torch.randn(count)
    return (normal / 1000).exp() if work.body == "mulf" else normal


def exact_values(work: Workload, slots: torch.Tensor) -> torch.Tensor:
    """So few differ from the identity that no slot rounds, in any order."""
    per_slot = 1 << 21 if (work.body, work.element) == ("addf", "f32") else 32
    is_kept = torch.rand(len(slots)) * torch.bincount(slots)[slots] < per_slot
    if work.body == "mulf":
        return torch.where(is_kept, 2, 1)
    return torch.randint(1, 4, (len(slots),)) * is_kept


class Problem:
    """The first `count` updates of a pattern."""

    def __init__(self, work: Workload, pattern: str, count: int, exact: bool) -> None:
        self.work, self.count = work, count
        row = ROW if work.is_rows else 1
        self.wide_index = indices(pattern, SLOTS // row, UPDATES // row)[: count // row]
        self.index = self.wide_index.int()
        self.slots = (self.wide_index[:, None] * row + torch.arange(row)).flatten()
        if work.memory == "shared":
            block = torch.arange(count) // (BLOCK * work.updates_per_thread)
            self.slots = block * BLOCK + self.slots % BLOCK
        torch.manual_seed(1)
        value = exact_values(work, self.slots) if exact else random_values(work, count)
        self.value = value.to(DTYPES[work.element])
        self.olds = torch.empty_like(self.value)
        self.out = torch.empty(SLOTS, dtype=self.value.dtype)

    def reset(self) -> None:
        self.out.fill_({"mulf": 1, "maximumf": -torch.inf}.get(self.work.body, 0))

    @cached_property
    def expected(self) -> torch.Tensor:
        if self.work.body.startswith("max"):
            lowest = -torch.inf if self.value.is_floating_point() else 0
            start = torch.full_like(self.out, lowest)
            return start.scatter_reduce(0, self.slots, self.value, "amax")
        totals = torch.zeros(SLOTS, dtype=torch.int64)
        if self.work.body == "mulf":
            doublings = totals.index_add(0, self.slots, (self.value == 2).long())
            return ((doublings + 127) << 23).int().view(torch.float32)
        return totals.index_add(0, self.slots, self.value.long()).to(self.out.dtype)

    def is_solved(self) -> bool:
        is_right = bool(torch.equal(self.out, self.expected))
        return is_right and (not self.work.uses_result or self.olds_form_chains())

    def olds_form_chains(self) -> bool:
        """Each value that a slot held was read by exactly one update, or is its last."""
        slot, every_slot = self.slots << 32, torch.arange(SLOTS) << 32
        written = torch.cat([slot + self.olds + self.value, every_slot])
        read = torch.cat([slot + self.olds, every_slot + self.out])
        return bool(torch.equal(written.sort().values, read.sort().values))
