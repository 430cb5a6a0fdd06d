"""Writes kernels as CUDA, from which clang makes LLVM IR."""

from collections.abc import Iterable
from dataclasses import replace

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
from .kernel import Kernel, Memory
from .sums import sum_of

FLOATS = {"f16": "_Float16", "bf16": "__bf16", "f32": "float", "f64": "double"}
INTEGERS = {"i8": "char", "i16": "short", "i32": "int", "i64": "long long"}
BUILTINS = ("add", "sub", "and", "or", "xor", "min", "max")
# What stands in for the kinds that clang has no builtin for.
STAND_INS = {
    "muli": "addi",
    "mulf": "addf",
    "maximumf": "maxnumf",
    "minimumf": "minnumf",
}

PRELUDE = """#define READ(name) __nvvm_read_ptx_sreg_##name()
#define NUMBER(id, size) ((READ(id##_z) * READ(size##_y) + READ(id##_y)) * READ(size##_x) + READ(id##_x))
#define COUNT(size) (READ(size##_x) * READ(size##_y) * READ(size##_z))
#define NOTE(number) witness[thread] = 3 * witness[thread] + (number) + 1
__attribute__((device, noinline)) static int block_number() { return NUMBER(ctaid, nctaid); }
"""
THREAD_NUMBERS = {
    "x": "READ(ctaid_x) * READ(ntid_x) + READ(tid_x)",
    "callee": "block_number() * COUNT(ntid) + NUMBER(tid, ntid)",
}
EXCHANGE = """__attribute__((shared)) int tile[1024];
tile[NUMBER(tid, ntid)] = thread;
__syncthreads();
NOTE(tile[COUNT(ntid) - 1 - NUMBER(tid, ntid)]);"""


def in_cuda(kernel: Kernel) -> Kernel:
    """The nearest kernel that CUDA can say. Its promises come from `--assume`."""

    def convert(memory: Memory) -> Memory:
        kind = STAND_INS.get(memory.sum.kind, memory.sum.kind)
        return Memory(
            sum_of(kind, memory.sum.element), "pointer", memory.slots, memory.width
        )

    return replace(kernel, memories=tuple(map(convert, kernel.memories)), remarks=())


def type_of(memory: Memory) -> str:
    element = memory.sum.element
    sign = "signed" if memory.sum.kind.endswith("si") else "unsigned"
    return FLOATS.get(element) or f"{sign} {INTEGERS[element]}"


def update_text(update: Update, memory: Memory) -> str:
    number, kind = update.memory, memory.kind_of(update)
    builtin = next(name for name in BUILTINS if kind.startswith(name))
    key = "0" if update.key == "zero" else f"keys{number}[{update.key}]"
    columns = range(memory.width)
    text = f"auto *slot = memory{number} + {key} * {memory.width};\n"
    for it in columns:
        text += f"auto value{it} = values{number}[item * {memory.width} + {it}];\n"
    for it in columns:
        arguments = f"slot + {it}, value{it}, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE"
        text += f"__scoped_atomic_fetch_{builtin}({arguments});\n"
    guard = (
        "" if update.mask_bit is None else f"if (coins[item] >> {update.mask_bit} & 3) "
    )
    return f"{guard}{{\n{text}}}"


def block(body: Body, kernel: Kernel) -> str:
    return "\n".join(("{", *(statement_text(it, kernel) for it in body), "}"))


def statement_text(statement: Statement, kernel: Kernel) -> str:
    match statement:
        case Update(number):
            return update_text(statement, kernel.memories[number])
        case If(bit, then, otherwise):
            arms = block(then, kernel), block(otherwise, kernel)
            return f"if (coins[item] >> {bit} & 1) {' else '.join(arms)}"
        case Stride(body):
            head = (
                "int item = thread; item < items; item += COUNT(nctaid) * COUNT(ntid)"
            )
            return f"for ({head}) {block(body, kernel)}"
        case Repeat(bit, body):
            turns = ROUNDS if bit is None else f"coins[item] >> {bit} & 7"
            return f"for (int left = {turns}; left > 0; left--) {block(body, kernel)}"
        case Leave(bit):
            return f"if (!(coins[item] >> {bit} & 3)) return;"
        case Barrier():
            return "__syncthreads();"
        case Exchange():
            return EXCHANGE
        case Note():
            return "NOTE(item);"


def function(kernel: Kernel) -> str:
    parameters = "".join(
        f"{type_of(it)} *memory{number}, int *keys{number}, {type_of(it)} *values{number}, "
        for number, it in enumerate(kernel.memories)
    )
    linear = "NUMBER(ctaid, nctaid) * COUNT(ntid) + NUMBER(tid, ntid)"
    return f"""extern "C" __attribute__((global)) void {kernel.name}(
{parameters}int *coins, unsigned *witness, int items) {{
int thread = {THREAD_NUMBERS.get(kernel.ids, linear)}, item = thread;
{block(kernel.body, kernel)}
}}
"""


def source(kernels: Iterable[Kernel]) -> str:
    return PRELUDE + "".join(map(function, kernels))
