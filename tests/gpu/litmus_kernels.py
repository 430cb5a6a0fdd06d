"""Litmus tests and a spin lock. Every wait is bounded, so that a bug cannot hang the GPU."""

from dataclasses import dataclass
from itertools import product

from update_kernels import THREAD_NUMBER, element, gpu_module, load, store

SHAPES = ("mp", "mp_plain", "sb")
FAMILIES = ("load_store", "rmw", "loop")
# The orderings of a write and of a read.
ORDERINGS = {
    "relaxed": ("relaxed", "relaxed"),
    "release_acquire": ("release", "acquire"),
    "seq_cst": ("seq_cst", "seq_cst"),
}
WORD = "!llvm.ptr<1> -> i32"
CLOCK = 'llvm.inline_asm has_side_effects "mov.u32 $0, %clock;", "=r" : () -> i32'

# Blocks 2n and 2n + 1 play the two sides of the same instances. %one and %zero are
# parameters, so that no update folds into a load or a store.
PROLOGUE = f"""{THREAD_NUMBER}
%b = arith.index_cast %block : index to i32
%width = arith.index_cast %size : index to i32
%lane = arith.index_cast %thread : index to i32
%pair = arith.shrui %b, %c1 : i32
%side = arith.trunci %b : i32 to i1
%start = arith.muli %pair, %width : i32
%instance = arith.addi %start, %lane : i32
{load("x_slot", "xs", "instance", "i32")}{element("x", "memory", "x_slot", "i32")}
{load("y_slot", "ys", "instance", "i32")}{element("y", "memory", "y_slot", "i32")}
{load("delay", "delays", "t", "i32")}{element("gate", "gates", "instance", "i32")}
"""

# Caches the payload's sector, so that a missing acquire reads a stale value.
PRELOAD = load("beside", "x", "c1", "i32")
NO_PRELOAD = "%beside = arith.constant 0 : i32\n"

RENDEZVOUS = f"""%arrival = arith.addi %beside, %one : i32
%arrived = mem.rmw add relaxed device %arrival, %gate : {WORD}
%patience = arith.constant 2000 : i32
%polls, %present = scf.while (%poll = %c0) : (i32) -> (i32, i32) {{
  %count = mem.load relaxed device %gate : {WORD}
  %alone = arith.cmpi ule, %count, %c1 : i32
  %patient = arith.cmpi ult, %poll, %patience : i32
  %again = arith.andi %alone, %patient : i1
  scf.condition(%again) %poll, %count : i32, i32
}} do {{
^bb0(%poll: i32, %count: i32):
  %next = arith.addi %poll, %c1 : i32
  scf.yield %next : i32
}}
"""

WAIT_BY_CLOCK = f"""%began = {CLOCK}
scf.while : () -> () {{
  %now = {CLOCK}
  %waited = arith.subi %now, %began : i32
  %early = arith.cmpi ult, %waited, %delay : i32
  scf.condition(%early)
}} do {{
  scf.yield
}}
"""

SPIN_LOCK = f"""gpu.func @spin_lock(%lock: !llvm.ptr<1>, %counter: !llvm.ptr<1>,
    %entries: !llvm.ptr<1>, %attempts: i32) kernel {{
{THREAD_NUMBER}
%entered = scf.for %i = %c0 to %attempts step %c1 iter_args(%n = %c0) -> i32 : i32 {{
  %held = mem.rmw xchg acquire device %c1, %lock : {WORD}
  %free = arith.cmpi eq, %held, %c0 : i32
  scf.if %free {{
    %count = llvm.load %counter : {WORD}
    %more = arith.addi %count, %c1 : i32
    llvm.store %more, %counter : i32, !llvm.ptr<1>
    %ours = mem.rmw xchg release device %c0, %lock : {WORD}
  }}
  %won = arith.extui %free : i1 to i32
  %total = arith.addi %n, %won : i32
  scf.yield %total : i32
}}
{store("entered", "entries", "t", "i32")}gpu.return
}}
"""


def modify(result: str, ordering: str, address: str, body: str) -> str:
    op = f"atomic.modify {ordering} device %{address} : {WORD}"
    region = f"^bb0(%old: i32):\n{body}\natomic.yield %new : i32"
    return f"%{result}, %{result}_new = {op} {{\n{region}\n}}\n"


def write(family: str, ordering: str, address: str) -> str:
    """Turns 0 into 1."""
    if family == "load_store":
        return f"mem.store {ordering} device %one, %{address} : {WORD}\n"
    body = "%new = arith.addi %old, %one : i32"
    if family == "loop":
        body = "%square = arith.muli %old, %old : i32\n"
        body += "%new = arith.addi %square, %one : i32"
    return modify(f"{address}_was", ordering, address, body)


def read(family: str, ordering: str, address: str, result: str) -> str:
    if family == "load_store":
        return f"%{result} = mem.load {ordering} device %{address} : {WORD}\n"
    op = "muli %old, %one" if family == "loop" else "addi %old, %zero"
    return modify(result, ordering, address, f"%new = arith.{op} : i32")


@dataclass(frozen=True)
class Litmus:
    family: str
    ordering: str
    shape: str

    @property
    def name(self) -> str:
        return f"{self.shape}_{self.family}_{self.ordering}"

    @property
    def weak_outcome(self) -> int:
        """Of both sides together: neither saw the other, or a flag without payload."""
        return 0 if self.shape == "sb" else 1

    @property
    def forbids_weak(self) -> bool:
        if self.shape == "sb":
            return self.ordering == "seq_cst"
        return self.ordering != "relaxed"

    @property
    def must_show_weak(self) -> bool:
        """A loop waits for each result, which leaves only a stale cache to show."""
        can_show = self.family != "loop" or self.shape == "mp_plain"
        return self.ordering == "relaxed" and can_show

    def sides(self) -> tuple[str, str]:
        """Each side ends with its %outcome: for message passing, 2 * payload + flag."""
        family, (writing, reading) = self.family, ORDERINGS[self.ordering]
        if self.shape == "sb":
            return (
                write(family, writing, "x") + read(family, reading, "y", "outcome"),
                write(family, writing, "y") + read(family, reading, "x", "outcome"),
            )
        if self.shape == "mp":
            send = write("load_store", "relaxed", "x")
            receive = read("load_store", "relaxed", "x", "payload")
        else:
            send = "llvm.store %one, %x : i32, !llvm.ptr<1>\n"
            receive = f"""%raised = arith.cmpi ne, %flag, %c0 : i32
%payload = scf.if %raised -> i32 {{
  %plain = llvm.load %x : {WORD}
  scf.yield %plain : i32
}} else {{
  scf.yield %c0 : i32
}}
"""
        pack = """%twice = arith.shli %payload, %c1 : i32
%outcome = arith.ori %twice, %flag : i32
"""
        return (
            send + write(family, writing, "y") + "%outcome = arith.constant 0 : i32\n",
            read(family, reading, "y", "flag") + receive + pack,
        )

    def source(self, wait: str) -> str:
        arrays = ("memory", "gates", "xs", "ys", "delays", "outcomes", "met")
        parameters = ", ".join(f"%{array}: !llvm.ptr<1>" for array in arrays)
        preload = PRELOAD if self.shape == "mp_plain" else NO_PRELOAD
        even, odd = (
            it + store("outcome", "outcomes", "t", "i32") for it in self.sides()
        )
        return f"""gpu.func @{self.name}({parameters}, %zero: i32, %one: i32) kernel {{
{PROLOGUE}{preload}{RENDEZVOUS}{wait}scf.if %side {{
{odd}}} else {{
{even}}}
{store("present", "met", "t", "i32")}gpu.return
}}
"""


TESTS = [Litmus(*it) for it in product(FAMILIES, ORDERINGS, SHAPES)]


def source(wait: str = WAIT_BY_CLOCK) -> str:
    """`wait` holds a thread back for %delay, so that the sides race in many ways."""
    return gpu_module(SPIN_LOCK + "".join(test.source(wait) for test in TESTS))
