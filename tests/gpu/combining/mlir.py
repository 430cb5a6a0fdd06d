"""Writes kernels as MLIR."""

from collections.abc import Callable, Iterable
from itertools import count

from .flow import (
    ROUNDS,
    Barrier,
    Body,
    Exchange,
    If,
    Leave,
    Note,
    Repeat,
    Statement,
    Stride,
    Update,
)
from .kernel import ROW, Kernel, Memory

POINTER = "!llvm.ptr<1>"
TILE = "memref<1024xi32, #gpu.address_space<workgroup>>"
# A masked update has this key, so it would fault if it went ahead.
WILD_KEY = 0x7000_0000

BLOCK_NUMBER = """func.func private @block_number() -> index {
%x = gpu.block_id x
%y = gpu.block_id y
%z = gpu.block_id z
%w = gpu.grid_dim x
%h = gpu.grid_dim y
%layer = arith.muli %z, %h : index
%row = arith.addi %layer, %y : index
%first = arith.muli %row, %w : index
%number = arith.addi %first, %x : index
return %number : index
}
"""


def argument_type(memory: Memory) -> str:
    if memory.layout == "pointer":
        return POINTER
    sizes = ("?" if memory.has_descriptor else str(size) for size in memory.shape)
    layout = f", strided<[{memory.stride}]>" if memory.layout == "strided" else ""
    return f"memref<{'x'.join(sizes)}x{memory.sum.element}{layout}>"


class Writer:
    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.lines: list[str] = []
        self.numbers = count()
        self.thread, self.threads = self.thread_number()
        numbers = range(len(kernel.memories))
        self.own_keys = [self.load(f"%keys{it}", self.thread) for it in numbers]

    def value(self, op: str) -> str:
        name = f"%{next(self.numbers)}"
        self.lines.append(f"{name} = {op}")
        return name

    def constant(self, number: int, ty: str = "index") -> str:
        return self.value(f"arith.constant {number} : {ty}")

    def binary(self, op: str, left: str, right: str | int, ty: str = "index") -> str:
        right = self.constant(right, ty) if isinstance(right, int) else right
        return self.value(f"arith.{op} {left}, {right} : {ty}")

    def scaled(self, number: str, factor: str | int, term: str | int) -> str:
        product = number if factor == 1 else self.binary("muli", number, factor)
        return product if term == 0 else self.binary("addi", product, term)

    def cast(self, value: str, source: str, ty: str) -> str:
        return self.value(f"arith.index_cast {value} : {source} to {ty}")

    def axes(self, op: str) -> list[str]:
        names = "x" if self.kernel.ids == "x" else "zyx"
        return [self.value(f"gpu.{op} {axis}") for axis in names]

    def linear(self, ids: list[str], sizes: list[str]) -> tuple[str, str]:
        """The number of a place in a box, and how many places the box has."""
        number, total = ids[0], sizes[0]
        for own, size in zip(ids[1:], sizes[1:], strict=True):
            number, total = self.scaled(number, size, own), self.scaled(total, size, 0)
        return number, total

    def thread_number(self) -> tuple[str, str]:
        grid, block = self.axes("grid_dim"), self.axes("block_dim")
        if self.kernel.ids == "global":
            sizes = [self.scaled(*pair, 0) for pair in zip(grid, block, strict=True)]
            return self.linear(self.axes("global_id"), sizes)
        if self.kernel.ids == "callee":
            called = self.value("func.call @block_number() : () -> index")
            number, blocks = called, self.linear(grid, grid)[1]
        else:
            number, blocks = self.linear(self.axes("block_id"), grid)
        own, size = self.linear(self.axes("thread_id"), block)
        return self.linear([number, own], [blocks, size])

    def input_type(self, element: str) -> str:
        return POINTER if self.kernel.has_pointers else f"memref<?x{element}>"

    def pointer(self, base: str, index: str, element: str) -> str:
        wide, types = self.cast(index, "index", "i64"), f"({POINTER}, i64) -> {POINTER}"
        return self.value(f"llvm.getelementptr {base}[{wide}] : {types}, {element}")

    def load(self, array: str, index: str, element: str = "i32") -> str:
        if self.kernel.has_pointers:
            address = self.pointer(array, index, element)
            return self.value(f"llvm.load {address} : {POINTER} -> {element}")
        return self.value(f"memref.load {array}[{index}] : memref<?x{element}>")

    def note(self, number: str) -> None:
        tripled = self.binary("muli", self.load("%witness", self.thread), 3, "i32")
        new = self.binary("addi", self.binary("addi", tripled, number, "i32"), 1, "i32")
        if self.kernel.has_pointers:
            address = self.pointer("%witness", self.thread, "i32")
            self.lines.append(f"llvm.store {new}, {address} : i32, {POINTER}")
        else:
            store = f"memref.store {new}, %witness[{self.thread}] : memref<?xi32>"
            self.lines.append(store)

    def has_bits(self, item: str, bits: int) -> str:
        kept = self.binary("andi", self.load("%coins", item), bits, "i32")
        return self.binary("cmpi ne,", kept, 0, "i32")

    def label(self) -> str:
        return f"^bb{next(self.numbers)}"

    def branch(self, condition: str, then: Body, otherwise: Body, item: str) -> None:
        if self.kernel.is_structured:
            marks = [f"scf.if {condition} {{", "} else {", "}"]
        else:
            yes, no, end = self.label(), self.label(), self.label()
            marks = [f"cf.cond_br {condition}, {yes}, {no}\n{yes}:"]
            marks += [f"cf.br {end}\n{no}:", f"cf.br {end}\n{end}:"]
        for mark, body in zip(marks, (then, otherwise, ()), strict=True):
            self.lines.append(mark)
            self.body(body, item)

    def loop(
        self, start: str, end: str, step: str, turn: Callable[[str], None]
    ) -> None:
        counter = f"%{next(self.numbers)}"
        if self.kernel.is_structured:
            self.lines.append(f"scf.for {counter} = {start} to {end} step {step} {{")
            turn(counter)
            self.lines.append("}")
            return
        head, inside, after = self.label(), self.label(), self.label()
        self.lines += [f"cf.br {head}({start} : index)", f"{head}({counter}: index):"]
        goes_on = self.binary("cmpi slt,", counter, end)
        self.lines += [f"cf.cond_br {goes_on}, {inside}, {after}", f"{inside}:"]
        turn(counter)
        following = self.binary("addi", counter, step)
        self.lines += [f"cf.br {head}({following} : index)", f"{after}:"]

    def exchange(self) -> None:
        own, size = self.linear(self.axes("thread_id"), self.axes("block_dim"))
        opposite = self.binary("subi", self.binary("subi", size, own), 1)
        number = self.cast(self.thread, "index", "i32")
        self.lines += [f"memref.store {number}, %tile[{own}] : {TILE}", "gpu.barrier"]
        self.note(self.value(f"memref.load %tile[{opposite}] : {TILE}"))

    def body(self, body: Body, item: str) -> None:
        for statement in body:
            self.statement(statement, item)

    def statement(self, statement: Statement, item: str) -> None:
        match statement:
            case Update():
                self.update(statement, item)
            case If(bit, then, otherwise):
                self.branch(self.has_bits(item, 1 << bit), then, otherwise, item)
            case Stride(body):
                items = self.cast("%items", "i32", "index")
                self.loop(
                    self.thread, items, self.threads, lambda it: self.body(body, it)
                )
            case Repeat(bit, body):
                turns = self.constant(ROUNDS, "i32")
                if bit is not None:
                    shifted = self.binary(
                        "shrui", self.load("%coins", item), bit, "i32"
                    )
                    turns = self.binary("andi", shifted, 7, "i32")
                bounds = self.constant(0), self.cast(turns, "i32", "index")
                self.loop(*bounds, self.constant(1), lambda _: self.body(body, item))
            case Leave(bit):
                stays, on, out = (
                    self.has_bits(item, 3 << bit),
                    self.label(),
                    self.label(),
                )
                self.lines.append(f"cf.cond_br {stays}, {on}, {out}")
                self.lines += [f"{out}:", "gpu.return", f"{on}:"]
            case Barrier():
                self.lines.append("gpu.barrier")
            case Exchange():
                self.exchange()
            case Note():
                self.note(self.cast(item, "index", "i32"))

    def addresses(self, number: int, key: str) -> tuple[list[str], str]:
        """The address of each column of a slot, and the type of what they are in."""
        memory, base = self.kernel.memories[number], f"%memory{number}"
        ty, element, row = argument_type(memory), memory.sum.element, ""
        if memory.layout in ("table", "matrix"):
            row, key = (
                self.binary("divui", key, ROW) + ", ",
                self.binary("remui", key, ROW),
            )
        elif memory.layout == "view":
            size = memory.slots * memory.width
            layout = f"strided<[{memory.stride}], offset: {memory.offset}>"
            whole, ty = ty, f"memref<{size}x{element}, {layout}>"
            part = f"[{memory.offset}] [{size}] [{memory.stride}]"
            base = self.value(f"memref.subview {base}{part} : {whole} to {ty}")
        first = self.scaled(key, memory.width, 0)
        columns = range(0, memory.width, memory.sum.lanes)
        indices = [self.scaled(first, 1, column) for column in columns]
        if memory.layout == "pointer":
            return [self.pointer(base, index, element) for index in indices], ty
        return [f"{base}[{row}{index}]" for index in indices], ty

    def update(self, update: Update, item: str) -> None:
        number, memory = update.memory, self.kernel.memories[update.memory]
        element, lanes = memory.sum.element, memory.sum.lanes
        key, clauses = self.constant(0, "i32"), ""
        if update.key == "item":
            key = self.load(f"%keys{number}", item)
        elif update.key == "thread":
            key = self.own_keys[number]
        if update.mask_bit is not None:
            mask = self.has_bits(item, 3 << update.mask_bit)
            wild = self.constant(WILD_KEY, "i32")
            key = self.value(f"arith.select {mask}, {key}, {wild} : i32")
            clauses += f" if {mask}"
        if memory.promises:
            clauses += f" assume({', '.join(memory.promises)})"
        places = (self.scaled(item, memory.width, it) for it in range(memory.width))
        operands = [self.load(f"%values{number}", place, element) for place in places]
        ty, grain = element, ""
        if lanes > 1:
            ty, grain = f"vector<{lanes}x{element}>", " per_element"
            parts = (operands[at : at + lanes] for at in range(0, memory.width, lanes))
            operands = [
                self.value(f"vector.from_elements {', '.join(part)} : {ty}")
                for part in parts
            ]
        addresses, base_type = self.addresses(number, self.cast(key, "i32", "index"))
        for address, operand in zip(addresses, operands, strict=True):
            self.lines += [
                f"%{next(self.numbers)}:2 = atomic.modify relaxed device{grain} "
                f"{address}{clauses} : {base_type} -> {ty} {{",
                f"^bb0(%old: {ty}):",
                f"%new = arith.{memory.kind_of(update)} %old, {operand} : {ty}",
                f"atomic.yield %new : {ty}\n}}",
            ]

    def function(self) -> str:
        kernel, words = self.kernel, self.input_type("i32")
        parameters = [
            f"%memory{number}: {argument_type(memory)}, %keys{number}: {words}, "
            f"%values{number}: {self.input_type(memory.sum.element)}"
            for number, memory in enumerate(kernel.memories)
        ]
        parameters.append(f"%coins: {words}, %witness: {words}, %items: i32")
        tile = f" workgroup(%tile: {TILE})" if Exchange() in kernel.body else ""
        self.body(kernel.body, self.thread)
        head = f"gpu.func @{kernel.name}({', '.join(parameters)}){tile} kernel {{"
        return "\n".join((head, *self.lines, "gpu.return", "}\n"))


def source(kernels: Iterable[Kernel]) -> str:
    functions = "".join(Writer(kernel).function() for kernel in kernels)
    callee = BLOCK_NUMBER if "@block_number" in functions else ""
    return f"gpu.module @kernels {{\n{callee}{functions}}}\n"
