"""Compiles the example kernels for a GPU that need not be there."""

from dataclasses import dataclass, field
from typing import Any

import triton
import triton_examples as examples
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

NVIDIA = GPUTarget("cuda", 90, 32)
AMD = GPUTarget("hip", "gfx942", 64)


@dataclass(frozen=True)
class Case:
    kernel: Any
    # Those of the parameters that are not constants.
    types: str
    constants: dict[str, Any]
    options: dict[str, Any] = field(default_factory=dict)
    # Triton uses AMD's buffer instructions for tensors of under 2 GB.
    is_small: bool = False

    def compile(self, target: GPUTarget) -> Any:
        types = self.types.split()
        names = self.kernel.arg_names
        signature = dict(zip(names, types + ["constexpr"] * len(self.constants)))
        aligned, small = ["tt.divisibility", 16], ["tt.pointer_range", 32]
        facts = {
            (position,): [aligned, small] if self.is_small and "*" in it else [aligned]
            for position, it in enumerate(types)
        }
        source = ASTSource(self.kernel, signature, self.constants, facts)
        return triton.compile(source, target=target, options=self.options)


def index_add(element: str, block: int = 512, warps: int = 8) -> Case:
    """Inductor tries this size, and 1,024 with 4 warps."""
    options = {"num_warps": warps, "debug": True, "sanitize_overflow": False}
    types = f"*{element} *i64 *{element}"
    return Case(examples.index_add, types, {"block": block}, options)


def scatter(element: str, sem: str | None = "relaxed", is_small: bool = False) -> Case:
    types = f"*{element} *i32 *{element} i32"
    return Case(examples.scatter, types, {"sem": sem, "block": 128}, {}, is_small)


def split_k(element: str, sem: str | None, block: int = 64) -> Case:
    types = f"*fp16 *fp16 *{element} i32 i32"
    return Case(examples.split_k, types, {"sem": sem, "block": block})


def layer_norm_backward(groups: int) -> Case:
    types = "*fp32 *fp32 *fp32 *fp32 *fp32 *i32 i32"
    return Case(examples.layer_norm_backward, types, {"groups": groups, "block": 128})


GATHER = Case(examples.gather, "*fp32 *i32 *fp32", {"block": 128}, {"debug": True})
SOFTMAX = Case(examples.scatter_softmax, "*fp32 *i32 *fp16 i32", {"block": 256})
SPIN_LOCK = Case(examples.spin_lock, "*i32 *i32", {"block": 128})


class AbsentGpu:
    """As much of a driver as Triton needs to compile a launch without running it."""

    def get_current_target(self) -> GPUTarget:
        return NVIDIA

    def get_current_device(self) -> int:
        return 0

    def get_current_stream(self, _device: int) -> int:
        return 0
