"""Work that libraries do: counting keys, and summing rows by their index."""

from dataclasses import dataclass
from typing import Literal

from workloads import BLOCK

# Three bytes for each pixel of a 4K image.
IMAGE_BYTES = 3840 * 2160 * 3
# The blocks and threads of a grid-stride kernel, for the 132 multiprocessors of an H100.
STRIDING = {"striding": (132, 1024), "striding_small_blocks": (1056, 256)}
EDGES, NODES = 1 << 23, 1 << 19

# How our kernel shares the work among its threads.
Form = Literal[
    # Each thread updates one element.
    "element",
    # Each thread updates one element in each turn of a grid-stride loop.
    "striding",
    "striding_small_blocks",
    # Each thread updates four columns, by one `per_element` op.
    "vector",
    # Each thread updates four columns, by four ops.
    "four_ops",
]


@dataclass(frozen=True)
class Job:
    """`out[key[n], :] += value[n, :]` for each n, where `out` starts as zeros."""

    name: str
    # With "none", every value goes to slot 0, and the kernel shows that.
    keys: Literal["photo", "noise", "flat", "uniform", "Zipf", "sorted Zipf", "none"]
    count: int
    slots: int
    # The columns of a row of f32. Without any, the job counts its keys in i32.
    width: int = 0

    @property
    def is_image(self) -> bool:
        return self.keys in ("photo", "noise", "flat")

    @property
    def forms(self) -> tuple[Form, ...]:
        """The first is the one that the performance page quotes."""
        if self.is_image or self.keys == "none":
            return ("striding", "striding_small_blocks", "element")
        return ("vector", "four_ops", "element") if self.width > 1 else ("element",)

    def threads(self, form: Form) -> int:
        """How many have work, unless the form strides."""
        elements = self.count * max(self.width, 1)
        return elements if form == "element" else elements // 4

    def launch(self, form: Form) -> tuple[int, int]:
        """The number of blocks, and their size."""
        return STRIDING.get(form) or (-(-self.threads(form) // BLOCK), BLOCK)

    def kernel(self, form: Form) -> str:
        return f"{self.name}_{form}"


JOBS = (
    Job("histogram_photo", "photo", IMAGE_BYTES, 256),
    Job("histogram_noise", "noise", IMAGE_BYTES, 256),
    Job("histogram_flat", "flat", IMAGE_BYTES, 256),
    Job("experts_8", "uniform", 1 << 16, 8),
    Job("experts_64", "uniform", 1 << 18, 64),
    Job("experts_256", "uniform", 1 << 18, 256),
    Job("experts_256_large", "uniform", 1 << 22, 256),
    Job("graph_1", "Zipf", EDGES, NODES, width=1),
    Job("graph_16", "Zipf", EDGES, NODES, width=16),
    Job("graph_64", "Zipf", EDGES, NODES, width=64),
    Job("graph_16_sorted", "sorted Zipf", EDGES, NODES, width=16),
    Job("embedding_64", "Zipf", 1 << 20, 1 << 18, width=64),
    Job("total", "none", 1 << 24, 1, width=1),
)
