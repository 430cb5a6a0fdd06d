"""The MLIR source of the real work: plain `atomic.modify`, as a front end writes it."""

from real_work import JOBS, STRIDING, Form, Job
from source import buffer, gpu_module


def shape(rows: int, job: Job) -> str:
    return f"{rows}x{job.width}" if job.width > 1 else str(rows)


def out_type(job: Job) -> str:
    return buffer(shape(job.slots, job), "f32" if job.width else "i32")


def keys_type(job: Job) -> str:
    return buffer(job.count, "i8" if job.is_image else "i32")


def values_type(job: Job) -> str:
    return buffer(shape(job.count, job), "f32")


def load_slot(job: Job, position: str) -> str:
    if job.keys == "none":
        return "%slot = arith.constant 0 : index"
    return f"""
        %key = memref.load %keys[{position}] : {keys_type(job)}
        %slot = arith.index_castui %key : {"i8" if job.is_image else "i32"} to index"""


def add_to_slot(job: Job) -> str:
    """Counts key %t, or adds its one value."""
    ty, add, promises = "i32", "addi", "reduction"
    value = "arith.constant 1 : i32"
    if job.width:
        ty, add, promises = "f32", "addf", "reduction, reassoc"
        value = f"memref.load %values[%t] : {values_type(job)}"
    return f"""{load_slot(job, "%t")}
        %value = {value}
        %old, %new = atomic.modify relaxed device %out[%slot] assume({promises}) : {out_type(job)} -> {ty} {{
        ^bb0(%x: {ty}):
          %y = arith.{add} %x, %value : {ty}
          atomic.yield %y : {ty}
        }}"""


def add_value(job: Job, offset: int, is_vector: bool) -> tuple[str, str]:
    """Loads the value that is `offset` columns after %column, and adds it."""
    ty = "vector<4xf32>" if is_vector else "f32"
    column, value = f"%column{offset}", f"%value{offset}"
    load = f"memref.load %values[%row, {column}] : {values_type(job)}"
    if is_vector:
        load = f"vector.load %values[%row, {column}] {{alignment = 16}} : {values_type(job)}, {ty}"
    loading = f"""
        %offset{offset} = arith.constant {offset} : index
        {column} = arith.addi %column, %offset{offset} : index
        {value} = {load}"""
    adding = f"""
        %old{offset}, %new{offset} = atomic.modify relaxed device {"per_element" * is_vector} %out[%slot, {column}]
            assume(reduction, reassoc) : {out_type(job)} -> {ty} {{
        ^bb0(%x: {ty}):
          %y = arith.addf %x, {value} : {ty}
          atomic.yield %y : {ty}
        }}"""
    return loading, adding


def add_to_row(job: Job, form: Form) -> str:
    offsets = range(4 if form == "four_ops" else 1)
    parts = [add_value(job, offset, form == "vector") for offset in offsets]
    return f"""
        %per_thread = arith.constant {4 if form in ("vector", "four_ops") else 1} : index
        %width = arith.constant {job.width} : index
        %element = arith.muli %t, %per_thread : index
        %row = arith.divui %element, %width : index
        %column = arith.remui %element, %width : index
        {load_slot(job, "%row")}
        {"".join(loading for loading, _ in parts)}
        {"".join(adding for _, adding in parts)}"""


def kernel(job: Job, form: Form) -> str:
    if form in STRIDING:
        control = f"""
      %count = arith.constant {job.count} : index
      %blocks = gpu.grid_dim x
      %stride = arith.muli %blocks, %size : index
      scf.for %t = %first to %count step %stride"""
    else:
        control = f"""
      %count = arith.constant {job.threads(form)} : index
      %is_inside = arith.cmpi ult, %t, %count : index
      scf.if %is_inside"""
    return f"""
    gpu.func @{job.kernel(form)}(%out: {out_type(job)}, %keys: {keys_type(job)},
        %values: {values_type(job)}) kernel {{
      %block = gpu.block_id x
      %size = gpu.block_dim x
      %thread = gpu.thread_id x
      %block_start = arith.muli %block, %size : index
      {"%first" if form in STRIDING else "%t"} = arith.addi %block_start, %thread : index
      {control} {{
        {add_to_row(job, form) if job.width > 1 else add_to_slot(job)}
      }}
      gpu.return
    }}"""


def module() -> str:
    return gpu_module("".join(kernel(job, form) for job in JOBS for form in job.forms))
