"""The workloads that Triton has an atomic for."""

import triton
import triton.language as tl


@triton.jit  # type: ignore[misc]
def scatter(
    out: tl.tensor,
    index: tl.tensor,
    value: tl.tensor,
    is_max: tl.constexpr,
    block: tl.constexpr,
) -> None:
    t = tl.program_id(0) * block + tl.arange(0, block)
    slots, values = out + tl.load(index + t), tl.load(value + t)
    if is_max:
        tl.atomic_max(slots, values, sem="relaxed")
    else:
        tl.atomic_add(slots, values, sem="relaxed")


@triton.jit  # type: ignore[misc]
def scatter_rows(
    out: tl.tensor,
    index: tl.tensor,
    value: tl.tensor,
    row: tl.constexpr,
    block: tl.constexpr,
) -> None:
    rows = tl.program_id(0) * (block // row) + tl.arange(0, block // row)
    columns = tl.arange(0, row)[None, :]
    slots = out + tl.load(index + rows)[:, None] * row + columns
    tl.atomic_add(slots, tl.load(value + rows[:, None] * row + columns), sem="relaxed")
