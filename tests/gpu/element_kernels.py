"""Kernels with vector masks and complex numbers, and the control for the fixed-point sum."""

from dataclasses import dataclass

THREADS = 4096
TERMS = 1 << 20
SLOTS = 1024


@dataclass(frozen=True)
class Add:
    """A `per_element` add of `lanes` elements to `out[index[t]]`, which stores both results."""

    element: str
    lanes: int
    is_complex: bool = False
    is_masked: bool = True

    @property
    def name(self) -> str:
        shape = "complex" if self.is_complex else f"x{self.lanes}"
        return f"{'masked' if self.is_masked else 'whole'}_{self.element}_{shape}"

    def source(self) -> str:
        ty, add = f"vector<{self.lanes}x{self.element}>", "arith.addf"
        if self.is_complex:
            ty, add = f"complex<{self.element}>", "complex.add"
        elif self.element.startswith("i"):
            add = "arith.addi"
        array, words = f"memref<{THREADS}x{ty}, 1>", f"memref<{THREADS}xi32, 1>"
        lanes = f"vector<{self.lanes}xi32>"
        return f"""gpu.func @{self.name}(%out: {array}, %olds: {array}, %news: {array},
    %values: {array}, %index: {words}, %masks: {words}) kernel {{
%t = gpu.global_id x
%slot = memref.load %index[%t] : {words}
%i = arith.index_cast %slot : i32 to index
%v = memref.load %values[%t] : {array}
%word = memref.load %masks[%t] : {words}
%all = vector.broadcast %word : i32 to {lanes}
%bits = arith.constant dense<{[1 << lane for lane in range(self.lanes)]}> : {lanes}
%kept = arith.andi %all, %bits : {lanes}
%mask = arith.cmpi eq, %kept, %bits : {lanes}
%old, %new = atomic.modify relaxed device per_element %out[%i]
    {"if %mask" if self.is_masked else ""} : {array} -> {ty} {{
^bb0(%x: {ty}):
  %y = {add} %x, %v : {ty}
  atomic.yield %y : {ty}
}}
memref.store %old, %olds[%t] : {array}
memref.store %new, %news[%t] : {array}
gpu.return
}}
"""


ADDS = [
    Add("f32", 4),
    Add("f16", 2),
    Add("f16", 8),
    Add("i32", 4),
    Add("i8", 4),
    Add("f32", 2, is_complex=True),
    *(Add(it, 2, is_complex=True, is_masked=False) for it in ("f16", "f32", "f64")),
]

FLOAT_SUM = f"""gpu.func @float_sum(%sums: memref<{SLOTS}xf32, 1>,
    %index: memref<{TERMS}xi32, 1>, %values: memref<{TERMS}xf32, 1>) kernel {{
%t = gpu.global_id x
%slot = memref.load %index[%t] : memref<{TERMS}xi32, 1>
%i = arith.index_cast %slot : i32 to index
%v = memref.load %values[%t] : memref<{TERMS}xf32, 1>
%old = mem.rmw fadd relaxed device %v, %sums[%i] : memref<{SLOTS}xf32, 1> -> f32
gpu.return
}}
"""


def source() -> str:
    kernels = "".join(add.source() for add in ADDS) + FLOAT_SUM
    return f"gpu.module @kernels {{\n{kernels}}}\n"
