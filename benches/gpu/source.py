"""The MLIR source of the kernels. Ours and stock MLIR's differ only in the atomic."""

from collections.abc import Callable, Iterable

from workloads import BLOCK, ROW, SLOTS, UPDATES, Workload

# Gives the op that updates slot %i with %v.
Atomic = Callable[[Workload], str]

SHARED = "#gpu.address_space<workgroup>"


def buffer(
    size: int | str, element: str, space: str = "#gpu.address_space<global>"
) -> str:
    return f"memref<{size}x{element}, {space}>"


def value_type(work: Workload) -> str:
    return f"vector<{work.vector}x{work.element}>" if work.vector > 1 else work.element


def modify(work: Workload, ordering: str = "relaxed device") -> str:
    ty = value_type(work)
    prelude, address, target = "", "%out[%i]", buffer(SLOTS, work.element)
    if work.memory == "shared":
        address, target = "%copy[%i]", buffer(BLOCK, work.element, SHARED)
        ordering = ordering.replace("device", "workgroup")
    elif work.memory == "generic":
        # Through integers, or LLVM finds out that the memory is global.
        prelude = f"""
      %wide = arith.index_cast %i : index to i64
      %bytes = arith.constant {work.bits // 8} : i64
      %distance = arith.muli %wide, %bytes : i64
      %address = arith.addi %out, %distance : i64
      %p = llvm.inttoptr %address : i64 to !llvm.ptr"""
        address, target = "%p", "!llvm.ptr"
    per_element = "per_element" if work.is_rows else ""
    assume = f"assume({', '.join(work.promises)})" if work.promises else ""
    return f"""{prelude}
      %old, %new = atomic.modify {ordering} {per_element} {address} {assume} : {target} -> {ty} {{
      ^bb0(%x: {ty}):
        %y = arith.{work.body} %x, %v : {ty}
        atomic.yield %y : {ty}
      }}"""


def stock_rmw(work: Workload) -> str:
    ty = work.element
    return f"""
      %old = memref.atomic_rmw {work.stock_kind} %v, %out[%i] : ({ty}, {buffer(SLOTS, ty)}) -> {ty}"""


def stock_generic(work: Workload) -> str:
    """On integers, because stock MLIR's loop fails the verifier on floats."""
    ty, bits = work.element, f"i{work.bits}"
    return f"""
      %old = memref.generic_atomic_rmw %out[%i] : {buffer(SLOTS, bits)} {{
      ^bb0(%x_bits: {bits}):
        %x = arith.bitcast %x_bits : {bits} to {ty}
        %y = arith.{work.body} %x, %v : {ty}
        %y_bits = arith.bitcast %y : {ty} to {bits}
        memref.atomic_yield %y_bits : {bits}
      }}"""


def operands(work: Workload) -> str:
    """Loads the slot %i and the value %v of update %t."""
    indices, values = buffer(UPDATES, "i32"), buffer(UPDATES, work.element)
    if not work.is_rows:
        mask = BLOCK - 1 if work.memory == "shared" else -1
        return f"""
      %k = memref.load %index[%t] : {indices}
      %slot = arith.index_cast %k : i32 to index
      %mask = arith.constant {mask} : index
      %i = arith.andi %slot, %mask : index
      %v = memref.load %value[%t] : {values}"""
    load = f"memref.load %value[%e] : {values}"
    if work.vector > 1:
        load = (
            f"vector.load %value[%e] {{alignment = 16}} : {values}, {value_type(work)}"
        )
    return f"""
      %width = arith.constant {work.vector} : index
      %row_size = arith.constant {ROW} : index
      %e = arith.muli %t, %width : index
      %row = arith.divui %e, %row_size : index
      %column = arith.remui %e, %row_size : index
      %k = memref.load %index[%row] : {indices}
      %slot = arith.index_cast %k : i32 to index
      %start = arith.muli %slot, %row_size : index
      %i = arith.addi %start, %column : index
      %v = {load}"""


def shared_copy(work: Workload) -> tuple[str, str, str]:
    """Declares, fills and writes back a block's own slots in shared memory."""
    if work.memory != "shared":
        return "", "", ""
    copy, out = buffer(BLOCK, work.element, SHARED), buffer(SLOTS, work.element)
    fill = f"""
      %own_slots = arith.constant {BLOCK} : index
      %base = arith.muli %block, %own_slots : index
      %own = arith.addi %base, %thread : index
      %initial = memref.load %out[%own] : {out}
      memref.store %initial, %copy[%thread] : {copy}
      gpu.barrier"""
    write_back = f"""
      gpu.barrier
      %final = memref.load %copy[%thread] : {copy}
      memref.store %final, %out[%own] : {out}"""
    return f"workgroup(%copy: {copy})", fill, write_back


def kernel(work: Workload, atomic: Atomic) -> str:
    values = buffer(UPDATES, work.element)
    out = buffer(SLOTS, f"i{work.bits}" if atomic is stock_generic else work.element)
    if work.memory == "generic":
        out = "i64"
    declaration, fill, write_back = shared_copy(work)
    keep_old = f"memref.store %old, %olds[%t] : {values}" if work.uses_result else ""
    updates = f"""{operands(work)}
      {atomic(work)}
      {keep_old}"""
    if work.updates_per_thread > 1:
        updates = f"""
      %zero = arith.constant 0 : index
      %size = arith.constant {BLOCK} : index
      scf.for %offset = %zero to %per_block step %size {{
      %t = arith.addi %first, %offset : index
      {updates}
      }}"""
    return f"""
    gpu.func @{work.name}(%out: {out}, %index: {buffer(UPDATES, "i32")},
        %value: {values}, %olds: {values}) {declaration} kernel {{
      %per_block = arith.constant {BLOCK * work.updates_per_thread} : index
      %block = gpu.block_id x
      %thread = gpu.thread_id x
      %block_start = arith.muli %block, %per_block : index
      {"%first" if work.updates_per_thread > 1 else "%t"} = arith.addi %block_start, %thread : index
      {fill}
      {updates}
      {write_back}
      gpu.return
    }}"""


def gpu_module(kernels: str) -> str:
    return f"module attributes {{gpu.container_module}} {{ gpu.module @kernels {{{kernels}\n}} }}\n"


def module(workloads: Iterable[Workload], atomic: Atomic) -> str:
    return gpu_module("".join(kernel(work, atomic) for work in workloads))
