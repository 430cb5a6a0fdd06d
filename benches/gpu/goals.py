"""The speed-ups that the generated code should keep. report.py checks them."""

from dataclasses import dataclass

from results import RIVALS
from workloads import UPDATES


@dataclass(frozen=True)
class Goal:
    workloads: tuple[str, ...]
    variant: str
    # The least speed-up for each of PATTERNS, or None where there is no goal.
    ratios: tuple[float | None, ...]
    over: tuple[str, ...] = RIVALS
    count: int = UPDATES


ADDS = ("i32_add", "f32_add")
REDUCED_ADDS = (0.85, 0.95, 2.3, 40, 120, 5)
# Combining may make a small launch 2.2 times slower where it has nothing to gain.
SMALL_LAUNCH = (0.455, 0.455, 0.455, None, None, None)
CUDA_AND_TRITON = ("CUDA", "Triton")

GOALS = (
    Goal((*ADDS, "f16_add"), "ours-reduction", REDUCED_ADDS),
    Goal(ADDS, "clang-reduction", REDUCED_ADDS),
    Goal(ADDS, "ours", (0.93, 0.95, 2.8, 1, 25, 1.7)),
    Goal(("f32_max",), "ours-reduction", (0.85, 0.85, 2, 50, 100, 5)),
    Goal(("u8_add", "u8_add_small"), "ours-reduction", (1.7, 1.8, 8, 100, 100, 100)),
    Goal(("f32_multiply",), "ours", (0.85, None, None, None, None, None)),
    Goal(("f32_multiply",), "ours", (None, None, None, 5, None, None), count=1 << 20),
    Goal((*ADDS, "f16_add"), "ours-reduction", SMALL_LAUNCH, ("ours",), 1 << 20),
    Goal(ADDS, "clang-ours", (0.95,) * 6, ("ours",)),
    Goal(("f32_max", "u64_argmax"), "ours", (None, 0.85, 1.8, None, 50, None)),
    Goal(("f16_add", "bf16_add"), "ours", (None, 1.3, 4, None, 25, None)),
    Goal(
        ("f32_multiply", "u8_add"),
        "ours",
        (None, 0.95, 8, None, 100, None),
        CUDA_AND_TRITON,
    ),
    Goal(("f16_rows", "f32_rows"), "ours", (None, 0.95, 0.95, None, 0.95, None)),
)

# Of each job's first form, over its fastest rival.
REAL_GOALS = {
    "histogram_photo": 0.7,
    "histogram_noise": 0.7,
    "histogram_flat": 0.7,
    "experts_8": 0.85,
    "experts_64": 0.85,
    "experts_256": 0.85,
    "experts_256_large": 0.85,
    "graph_1": 9,
    "graph_16": 3,
    "graph_64": 1.8,
    "graph_16_sorted": 1.5,
    "embedding_64": 1.8,
}
