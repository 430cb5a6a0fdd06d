"""Puts each operation into kernels, in every kind of memory and control flow."""

from collections.abc import Iterator
from dataclasses import dataclass

from operations import COMPARE_EXCHANGE, Operation, all_operations

SLOTS = 2048
LOCAL_SLOTS = 4
THREADS = 512
MOST_TRIPS = 3
# The builds: a target, and its --merge-lanes.
BUILDS = (("sm_90", "on"), ("sm_90", "auto"), ("sm_80", "on"), ("sm_70", "on"))
# One operation for each way of lowering. These go through every build, memory and flow.
REPRESENTATIVES = {
    "ticket_i32",
    "add_i8",
    "add_reduction_i8",
    "maximum_nans_reduction_f32",
    "umax_skip_unchanged_i64",
    "affine_i32",
    "guarded_i16",
    "guarded_i64",
    "add_reassoc_f32",
    "add_reassoc_float_neighbour_f16",
    "add_reassoc_float_neighbour_bf16",
    "maximum_no_nan_skip_unchanged_f32",
    "add_4x_f32",
}
POINTERS = {
    "global": "!llvm.ptr<1>",
    "generic": "!llvm.ptr",
    "shared": "!llvm.ptr<3>",
    "generic_shared": "!llvm.ptr",
    "local": "!llvm.ptr<5>",
}
THREAD_NUMBER = """%block = gpu.block_id x
%size = gpu.block_dim x
%thread = gpu.thread_id x
%first = arith.muli %block, %size : index
%number = arith.addi %first, %thread : index
%t = arith.index_cast %number : index to i32
%c0 = arith.constant 0 : i32
%c1 = arith.constant 1 : i32
"""


def element(name: str, array: str, index: str, ty: str, space: str = "global") -> str:
    pointer = POINTERS[space]
    types = f"({pointer}, i32) -> {pointer}, {ty}"
    return f"%{name} = llvm.getelementptr %{array}[%{index}] : {types}\n"


def load(name: str, array: str, index: str, ty: str, space: str = "global") -> str:
    address = element(f"{name}_at", array, index, ty, space)
    return f"{address}%{name} = llvm.load %{name}_at : {POINTERS[space]} -> {ty}\n"


def store(name: str, array: str, index: str, ty: str, space: str = "global") -> str:
    address = element(f"{name}_to", array, index, ty, space)
    return f"{address}llvm.store %{name}, %{name}_to : {ty}, {POINTERS[space]}\n"


def gpu_module(contents: str) -> str:
    kernels = f"gpu.module @kernels {{\n{contents}}}"
    return f"module attributes {{gpu.container_module}} {{\n{kernels}\n}}\n"


@dataclass(frozen=True)
class Kernel:
    operation: Operation
    uses_results: bool
    space: str = "global"
    flow: str = "straight"

    @property
    def name(self) -> str:
        use = "used" if self.uses_results else "unused"
        operation = f"{self.operation.name}_{self.operation.element}"
        return f"{operation}_{use}_{self.space}_{self.flow}"

    def source(self) -> str:
        arrays = ("memory", "slots", "operands", "trips", "olds", "news")
        parameters = ", ".join(f"%{array}: !llvm.ptr<1>" for array in arrays)
        enter, leave = self.staging()
        body = THREAD_NUMBER + enter + self.control_flow() + leave
        text = f"gpu.func @{self.name}({parameters}) kernel {{\n{body}gpu.return\n}}\n"
        return text.replace("!t", self.operation.type)

    def staging(self) -> tuple[str, str]:
        """Defines %base, and copies the slots into and out of the memory under test."""
        pointer = POINTERS[self.space]

        def cast(name: str, source: str) -> str:
            op = "bitcast" if source == pointer else "addrspacecast"
            return f"%base = llvm.{op} %{name} : {source} to {pointer}\n"

        if self.space in ("global", "generic"):
            return cast("memory", "!llvm.ptr<1>"), ""
        if self.space == "local":
            setup = f"""%count = arith.constant {LOCAL_SLOTS} : i32
%own = llvm.alloca %count x !t : (i32) -> !llvm.ptr
%offset = arith.muli %t, %count : i32
{cast("own", "!llvm.ptr")}"""
            loop, barrier = "%c0 to %count step %c1", ""
        else:
            setup = f"""%count = arith.constant {SLOTS} : i32
%own = llvm.mlir.addressof @scratch : !llvm.ptr<3>
%offset = arith.constant 0 : i32
%stride = arith.index_cast %size : index to i32
{cast("own", "!llvm.ptr<3>")}"""
            loop, barrier = "%t to %count step %stride", "gpu.barrier\n"
        each = f"scf.for %i = {loop} : i32 {{\n%j = arith.addi %i, %offset : i32\n"
        inside, outside = ("base", "i", "!t", self.space), ("memory", "j", "!t")
        enter = each + load("e", *outside) + store("e", *inside) + "}\n"
        leave = each + load("e", *inside) + store("e", *outside) + "}\n"
        return setup + enter + barrier, barrier + leave

    def control_flow(self) -> str:
        trips = load("n", "trips", "t", "i32")
        row = f"%row = arith.constant {THREADS} : i32\n"
        if self.flow == "loop":
            return f"""{trips}{row}scf.for %trip = %c0 to %n step %c1 : i32 {{
%start = arith.muli %trip, %row : i32
%u = arith.addi %start, %t : i32
{self.update("u")}}}
"""
        if self.flow == "branch":
            return f"""{trips}{row}%once = arith.cmpi eq, %n, %c1 : i32
scf.if %once {{
{self.update("t")}}} else {{
{self.update("t")}%u = arith.addi %row, %t : i32
{self.update("u")}}}
"""
        return self.update("t")

    def update(self, number: str) -> str:
        """One update. In a masked kernel, a negative slot turns it off."""
        operation, pointer = self.operation, POINTERS[self.space]
        text = load("slot", "slots", number, "i32")
        text += load("v", "operands", number, "!t")
        text += element("p", "base", "slot", "!t", self.space)
        text += "%mask = arith.cmpi sge, %slot, %c0 : i32\n"
        mask = "if %mask" if self.flow == "masked" else ""
        place = f"%p {mask} {operation.promises} : {pointer} -> !t"
        if operation.body == COMPARE_EXCHANGE:
            text += f"""%ones = arith.constant -1 : !t
%y = arith.xori %v, %ones : !t
%old, %ok = mem.cmpxchg relaxed relaxed device %v, %y, {place}
%new = arith.select %ok, %y, %old : !t
"""
        else:
            grain = "per_element" if operation.lanes > 1 else ""
            text += f"""%old, %new = atomic.modify relaxed device {grain} {place} {{
^bb0(%x: !t):
{operation.body}
}}
"""
        if self.uses_results:
            text += store("old", "olds", number, "!t")
            text += store("new", "news", number, "!t")
        return f"scf.execute_region {{\n{text}scf.yield\n}}\n"


def kernels(target: str, merging: str) -> Iterator[Kernel]:
    is_full = (target, merging) == BUILDS[0]
    for operation in all_operations():
        is_representative = f"{operation.name}_{operation.element}" in REPRESENTATIVES
        for uses_results in (True, False):
            if is_full or is_representative:
                yield Kernel(operation, uses_results)
        if is_representative:
            for space in ("generic", "shared", "generic_shared", "local"):
                yield Kernel(operation, True, space=space)
            for flow in ("masked", "branch", "loop"):
                yield Kernel(operation, True, flow=flow)
            if is_full:
                yield Kernel(operation, False, space="shared", flow="loop")
                yield Kernel(operation, False, flow="masked")


def source(target: str, merging: str) -> str:
    scratch = f"""llvm.mlir.global internal @scratch()
  {{addr_space = 3 : i32, alignment = 16 : i64}} : !llvm.array<{16 * SLOTS} x i8>
"""
    return gpu_module(scratch + "".join(it.source() for it in kernels(target, merging)))
