"""A kernel for each op and type whose accuracy docs/math.md states."""

import re
from dataclasses import dataclass
from pathlib import Path

from update_kernels import THREAD_NUMBER, gpu_module, load, store

PAGE = Path(__file__).resolve().parents[2] / "docs/math.md"
BINARY = ("math.atan2", "math.powf", "arith.remf")
# A 16-bit op is the f32 one between two conversions, so a few stand for all.
NARROW = ("math.exp", "math.log", "math.rsqrt", "math.tanh")
NARROW_BOUND = 0.501


@dataclass(frozen=True)
class MathKernel:
    op: str
    type: str
    # In units in the last place.
    bound: float

    @property
    def name(self) -> str:
        return f"{self.op.replace('.', '_')}_{self.type}"

    def source(self) -> str:
        arrays = ", ".join(f"%{array}: !llvm.ptr<1>" for array in ("xs", "ys", "out"))
        loads = load("x", "xs", "t", self.type) + load("y", "ys", "t", self.type)
        operands = "%x, %y" if self.op in BINARY else "%x"
        return f"""gpu.func @{self.name}({arrays}) kernel {{
{THREAD_NUMBER}{loads}%r = {self.op} {operands} : {self.type}
{store("r", "out", "t", self.type)}gpu.return
}}
"""


def kernels() -> list[MathKernel]:
    row = r"(?m)^\| `(\w+\.\w+)` \|.*\| ([\d.]+) \|$"
    rows = re.findall(row, PAGE.read_text(encoding="utf-8"))
    if not rows:
        raise ValueError(f"{PAGE} states no bounds")
    wide = [MathKernel(op, ty, float(ulp)) for op, ulp in rows for ty in ("f32", "f64")]
    narrow = [
        MathKernel(op, ty, NARROW_BOUND) for op in NARROW for ty in ("f16", "bf16")
    ]
    return wide + narrow


def source() -> str:
    return gpu_module("".join(kernel.source() for kernel in kernels()))
