"""Programs of a given size, in the shapes whose compile cost could outgrow them."""

from collections.abc import Callable
from dataclasses import dataclass

GLOBAL = "memref<1024xi32, 1>"


def modify(name: str, operation: str, memory: str = "%m") -> str:
    return f"""\
  %old{name}, %new{name} = atomic.modify relaxed device {memory}[%i] : {GLOBAL} -> i32 {{
  ^bb0(%x: i32):
    %y = {operation} %x, %v : i32
    atomic.yield %y : i32
  }}
"""


def kernel(name: str, body: str) -> str:
    return f"""\
gpu.func @{name}(%m: {GLOBAL}, %v: i32) kernel {{
  %thread = gpu.thread_id x
  %key = memref.load %m[%thread] : {GLOBAL}
  %i = arith.index_cast %key : i32 to index
{body}  gpu.return
}}
"""


def function(name: str, body: str) -> str:
    return (
        f"func.func @{name}(%m: {GLOBAL}, %v: i32, %i: index) {{\n{body}  return\n}}\n"
    )


def module(family: str, symbols: str) -> str:
    if family == "x86":
        return symbols.replace(", 1>", ">")
    return f"module attributes {{gpu.container_module}} {{\ngpu.module @kernels {{\n{symbols}}}\n}}\n"


def entry(family: str, body: str, name: str = "entry") -> str:
    return function(name, body) if family == "x86" else kernel(name, body)


def adds(family: str, size: int) -> str:
    body = "".join(modify(str(n), "arith.addi") for n in range(size))
    return module(family, entry(family, body))


def loops(family: str, size: int) -> str:
    body = "".join(modify(str(n), "arith.muli") for n in range(size))
    return module(family, entry(family, body))


def call_chain(family: str, size: int) -> str:
    """Each kernel calls the head of one chain of functions, as long as there are kernels."""

    def call(link: int) -> str:
        return f"  func.call @link{link}(%m, %v, %i) : ({GLOBAL}, i32, index) -> ()\n"

    links = [function(f"link{n}", call(n + 1)) for n in range(size)]
    links.append(function(f"link{size}", modify("", "arith.addi")))
    kernels = [
        entry(family, modify("", "arith.addi") + call(0), f"entry{n}")
        for n in range(size)
    ]
    private = "".join(links).replace("func.func @", "func.func private @")
    return module(family, private + "".join(kernels))


def padded_globals(family: str, size: int) -> str:
    flags = "memref<3xi8, 1>"
    symbols = "".join(
        f"""\
memref.global "private" @flags{n} : {flags} = dense<0>
func.func @set{n}(%i: index, %v: i8) {{
  %flags = memref.get_global @flags{n} : {flags}
  %old = mem.rmw add relaxed device %v, %flags[%i] : {flags} -> i8
  return
}}
"""
        for n in range(size)
    )
    return module(family, symbols)


def lanes(family: str, size: int) -> str:
    vector = f"vector<{size}xi8>"
    symbols = f"""\
func.func @scale(%p: !llvm.ptr<1>, %v: {vector}) {{
  %old, %new = atomic.modify relaxed device per_element %p : !llvm.ptr<1> -> {vector} {{
  ^bb0(%x: {vector}):
    %y = arith.muli %x, %v : {vector}
    atomic.yield %y : {vector}
  }}
  return
}}
"""
    return module(family, symbols)


@dataclass
class Shape:
    name: str
    # From a family of targets and a size.
    program: Callable[[str, int], str]
    # The smaller of the two sizes. The other is ten times this.
    size: int
    families: tuple[str, ...]


EVERY_FAMILY = ("nvptx", "amdgpu", "air", "x86")
SHAPES = [
    Shape("adds in one kernel", adds, 1_000, EVERY_FAMILY),
    Shape("loops in one kernel", loops, 1_000, EVERY_FAMILY),
    Shape("kernels that share a call chain", call_chain, 300, ("nvptx", "amdgpu")),
    Shape("padded globals", padded_globals, 300, ("nvptx", "amdgpu")),
    Shape("lanes of an i8 multiply", lanes, 101, ("amdgpu",)),
]
