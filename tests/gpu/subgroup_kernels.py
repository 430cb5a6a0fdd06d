"""Kernels that reduce and shuffle, in a block whose last warp is partial."""

from dataclasses import dataclass

THREADS = 100
WARP = 32
TARGETS = ("sm_90", "sm_70")
DTYPES = {"i8": "int8", "i32": "int32", "i64": "int64"}
DTYPES |= {"f16": "float16", "f32": "float32", "f64": "float64"}


@dataclass(frozen=True)
class Reduction:
    kind: str
    type: str
    # A larger cluster than a warp is the whole block.
    size: int
    stride: int
    # Whether only the threads with a flag run it.
    is_guarded: bool

    @property
    def name(self) -> str:
        return f"{self.kind}_{self.type}_{self.size}_{self.stride}_{self.is_guarded:d}"

    def op(self) -> str:
        if self.size > WARP:
            return f"gpu.all_reduce {self.kind} %x {{}}"
        cluster = f"cluster(size = {self.size}, stride = {self.stride})"
        return f"gpu.subgroup_reduce {self.kind} %x {cluster}"


def reductions() -> list[Reduction]:
    shapes = [(WARP, 1, False), (WARP, 1, True), (4, 2, False), (4, 2, True)]
    shapes.append((THREADS, 1, False))
    return [
        Reduction(kind, type_, *shape)
        for type_ in DTYPES
        for kind in (
            ("add", "xor", "minsi", "maxsi")
            if type_.startswith("i")
            else ("add", "minnumf", "maximumf")
        )
        for shape in shapes
    ]


SHUFFLE_MODES = ("xor", "up", "down", "idx")
SHUFFLE_OFFSET = 3
SHUFFLE_WIDTH = 16


def kernel(name: str, type_: str, is_guarded: bool, body: str) -> str:
    """The body makes %y of %x."""
    array = f"memref<{THREADS}x{type_}>"
    flag = f"memref.load %flags[%t] : memref<{THREADS}xi1>"
    return f"""gpu.func @{name}(%values: {array}, %flags: memref<{THREADS}xi1>) kernel {{
%t = gpu.thread_id x
%runs = {flag if is_guarded else "arith.constant true"}
scf.if %runs {{
%x = memref.load %values[%t] : {array}
{body}
memref.store %y, %values[%t] : {array}
}}
gpu.return
}}
"""


def shuffle(mode: str) -> str:
    body = f"""%offset = arith.constant {SHUFFLE_OFFSET} : i32
%width = arith.constant {SHUFFLE_WIDTH} : i32
%read, %valid = gpu.shuffle {mode} %x, %offset, %width : i64
%y = arith.select %valid, %read, %x : i64"""
    return kernel(f"shuffle_{mode}", "i64", True, body)


def source() -> str:
    kernels = [
        kernel(
            it.name,
            it.type,
            it.is_guarded,
            f"%y = {it.op()} : ({it.type}) -> {it.type}",
        )
        for it in reductions()
    ]
    kernels += [shuffle(mode) for mode in SHUFFLE_MODES]
    return f"gpu.module @kernels {{\n{''.join(kernels)}}}\n"
