"""What is measured: `out[index[t]] = body(out[index[t]], value[t])`, in several forms."""

from dataclasses import dataclass, replace
from typing import Literal

UPDATES = 1 << 24
SLOTS = 1 << 20
BLOCK = 256
ROW = 64

PATTERNS = ("consecutive", "random", "sorted", "256", "one address", "Zipf")


@dataclass(frozen=True)
class Workload:
    name: str
    element: str
    # The body's op in the arith dialect.
    body: str
    # The kind of memref.atomic_rmw, where stock MLIR lowers one.
    stock_kind: str | None
    promises: tuple[str, ...] = ()
    # Whether an index names a row, whose elements are all updated.
    is_rows: bool = False
    # The elements that one atomic covers.
    vector: int = 1
    updates_per_thread: int = 1
    memory: Literal["global", "shared", "generic"] = "global"
    uses_result: bool = False
    # A maximum can skip no rising value, and small bytes seldom carry.
    values: Literal["random", "rising", "small"] = "random"

    @property
    def elements_per_thread(self) -> int:
        return self.vector * self.updates_per_thread

    @property
    def bits(self) -> int:
        return int(self.element.lstrip("bfi"))

    def as_reduction(self) -> "Workload":
        """With `reduction` in place of its promises, and `reassoc` if it rounds."""
        regrouping = ("reassoc",) if self.rounds else ()
        return replace(self, promises=("reduction", *regrouping))

    @property
    def rounds(self) -> bool:
        """Whether the result of random values depends on the order of the updates."""
        return self.body in ("addf", "mulf")


I32_ADD = Workload("i32_add", "i32", "addi", "addi")
F32_ADD = Workload("f32_add", "f32", "addf", "addf", ("reassoc",))
F32_MAX = Workload(
    "f32_max", "f32", "maximumf", "maximumf", ("no_nan", "skip_unchanged")
)
U8_ADD = Workload("u8_add", "i8", "addi", "addi")
F32_MULTIPLY = Workload("f32_multiply", "f32", "mulf", None)

WORKLOADS = (
    I32_ADD,
    F32_ADD,
    F32_MAX,
    replace(F32_MAX, name="f32_max_rising", values="rising"),
    Workload("u64_argmax", "i64", "maxui", "maxu", ("skip_unchanged",)),
    Workload("f16_add", "f16", "addf", "addf", ("reassoc", "float_neighbour")),
    Workload("bf16_add", "bf16", "addf", "addf", ("reassoc", "float_neighbour")),
    F32_MULTIPLY,
    U8_ADD,
    replace(U8_ADD, name="u8_add_small", values="small"),
    Workload("u16_add", "i16", "addi", "addi"),
    Workload("f16_rows", "f16", "addf", "addf", is_rows=True, vector=8),
    Workload("f32_rows", "f32", "addf", "addf", is_rows=True, vector=4),
)

# The kernels of from_clang.cu.
FROM_CLANG = (I32_ADD, F32_ADD)

# Timed with merging on and off, to decide where --merge-lanes=auto merges.
MERGING_CASES = (
    replace(I32_ADD, name="i32_add_result_used", uses_result=True),
    replace(I32_ADD, name="i32_add_4_per_thread", updates_per_thread=4),
    replace(I32_ADD, name="i32_add_generic", memory="generic"),
    replace(F32_MULTIPLY, name="f32_multiply_generic", memory="generic"),
    replace(I32_ADD, name="i32_add_shared", memory="shared", updates_per_thread=16),
    replace(F32_ADD, name="f32_add_shared", memory="shared", updates_per_thread=16),
    replace(
        F32_MULTIPLY, name="f32_multiply_shared", memory="shared", updates_per_thread=16
    ),
)
