"""Triton kernels as people write them. They are compiled here, and run by benches/gpu."""

import triton
import triton.language as tl


@triton.jit  # type: ignore[misc]
def index_add(
    out: tl.tensor, index: tl.tensor, value: tl.tensor, block: tl.constexpr
) -> None:
    """What Inductor makes of `index_add_`. Its threads exchange their addresses."""
    t = tl.program_id(0) * block + tl.arange(0, block)
    slots = tl.load(index + t)
    values = tl.load(value + t).to(tl.float32)
    slots = tl.where(slots < 0, slots + (1 << 20), slots)
    tl.device_assert((slots >= 0) & (slots < (1 << 20)), "index out of bounds")
    tl.atomic_add(out + slots, values, sem="relaxed")


@triton.jit  # type: ignore[misc]
def scatter(
    out: tl.tensor,
    index: tl.tensor,
    value: tl.tensor,
    count: tl.tensor,
    sem: tl.constexpr,
    block: tl.constexpr,
) -> None:
    t = tl.program_id(0) * block + tl.arange(0, block)
    slots = out + tl.load(index + t, t < count)
    tl.atomic_add(slots, tl.load(value + t, t < count), t < count, sem=sem)


@triton.jit  # type: ignore[misc]
def gather(
    out: tl.tensor, index: tl.tensor, value: tl.tensor, block: tl.constexpr
) -> None:
    """It has no atomic of its own. On AMD, the assertion brings some."""
    t = tl.program_id(0) * block + tl.arange(0, block)
    slots = tl.load(index + t)
    tl.device_assert(slots >= 0, "atomicrmw atom.add")
    tl.store(out + t, tl.load(value + slots))


@triton.jit  # type: ignore[misc]
def scatter_softmax(
    out: tl.tensor,
    index: tl.tensor,
    value: tl.tensor,
    count: tl.tensor,
    block: tl.constexpr,
) -> None:
    """Its constants and intrinsics are spelt differently by each LLVM."""
    t = tl.program_id(0) * block + tl.arange(0, block)
    logits = tl.load(value + t, t < count, float("-inf")).to(tl.float32)
    logits = tl.where(t < count, logits * 0.1, float("-inf"))
    weights = tl.exp2(logits - tl.max(logits, 0))
    weights = tl.where(weights < 0, float("nan"), weights / tl.sum(weights, 0))
    weights += tl.log(tl.sqrt(tl.exp(weights))) * 1e-30
    slots = out + tl.load(index + t, t < count)
    tl.atomic_add(slots, weights, t < count, sem="relaxed")


@triton.jit  # type: ignore[misc]
def spin_lock(lock: tl.tensor, totals: tl.tensor, block: tl.constexpr) -> None:
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    slots = totals + tl.arange(0, block)
    tl.store(slots, tl.load(slots) + 1)
    tl.debug_barrier()
    tl.atomic_xchg(lock, 0)


@triton.jit  # type: ignore[misc]
def split_k(
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    n: tl.tensor,
    k: tl.tensor,
    sem: tl.constexpr,
    block: tl.constexpr,
) -> None:
    """`c += a @ b`, where the grid's third axis shares out the sum."""
    rows = tl.program_id(0) * block + tl.arange(0, block)[:, None]
    columns = tl.program_id(1) * block + tl.arange(0, block)[None, :]
    total = tl.zeros((block, block), tl.float32)
    for start in range(tl.program_id(2) * 32, k, tl.num_programs(2) * 32):
        inner = start + tl.arange(0, 32)
        left = tl.load(a + rows * k + inner[None, :])
        total += tl.dot(left, tl.load(b + inner[:, None] * n + columns))
    tl.atomic_add(c + rows * n + columns, total, sem=sem)


@triton.jit  # type: ignore[misc]
def layer_norm_backward(
    x: tl.tensor,
    dy: tl.tensor,
    weight: tl.tensor,
    dx: tl.tensor,
    dweight: tl.tensor,
    locks: tl.tensor,
    width: tl.tensor,
    groups: tl.constexpr,
    block: tl.constexpr,
) -> None:
    """A row a block. With `groups`, the weight's partial gradients are summed under locks."""
    columns = tl.arange(0, block)
    inside = columns < width
    at = tl.program_id(0) * width + columns
    row, gradient = tl.load(x + at, inside, 0.0), tl.load(dy + at, inside, 0.0)
    centred = tl.where(inside, row - tl.sum(row, 0) / width, 0.0)
    scale = tl.rsqrt(tl.sum(centred * centred, 0) / width + 1e-5)
    normal = centred * scale
    weighted = gradient * tl.load(weight + columns, inside, 0.0)
    drift = (normal * tl.sum(normal * weighted, 0) + tl.sum(weighted, 0)) / width
    tl.store(dx + at, (weighted - drift) * scale, inside)
    if groups == 0:
        tl.atomic_add(dweight + columns, gradient * normal, inside, sem="relaxed")
    else:
        group = tl.program_id(0) % groups
        sums = dweight + group * width + columns
        while tl.atomic_cas(locks + group, 0, 1) == 1:
            pass
        tl.store(sums, tl.load(sums, inside) + gradient * normal, inside)
        tl.debug_barrier()
        tl.atomic_xchg(locks + group, 0)
