"""LLVM IR kernels of inline PTX. What they do once imported is compared with what they do as they are."""

from dataclasses import dataclass

# The flags of each build. The first runs no pass, so the assembly stays as it is.
BUILDS = {
    "stock": [],
    "imported": ["--convert-atomic-to-nvptx", "--assume=reassoc,float_neighbour"],
    "combined": ["--convert-atomic-to-nvptx", "--assume=reassoc,reduction"],
}


@dataclass(frozen=True)
class Case:
    name: str
    operation: str
    # NumPy's type of an element.
    element: str
    registers: int = 1
    register_bits: int = 32
    # What sets a result before a false predicate skips the atomic: "zero", "seven" or "tied".
    preset: str = "zero"
    commutes: bool = True

    @property
    def size(self) -> int:
        return self.registers * self.register_bits // 8

    @property
    def forms(self) -> tuple[str, ...]:
        return ("atom", "red") if self.commutes else ("atom",)


CASES = [
    Case("add", "add.s32", "int32"),
    Case("add_wide", "add.u64", "int64", register_bits=64, preset="tied"),
    Case("max", "max.s32", "int32", preset="seven"),
    Case("umin", "min.u32", "int32", preset="tied"),
    Case("xor", "xor.b32", "int32"),
    Case("inc", "inc.u32", "int32", commutes=False),
    Case("dec", "dec.u32", "int32", commutes=False),
    Case("exch", "exch.b64", "int64", register_bits=64, commutes=False),
    Case("cas", "cas.b32", "int32", preset="tied", commutes=False),
    Case("f32", "add.f32", "float32"),
    Case("f64", "add.f64", "float64", register_bits=64),
    Case("f16", "add.noftz.f16", "float16", register_bits=16),
    Case("f16x2", "add.noftz.f16x2", "float16"),
    Case("v4_f32", "add.v4.f32", "float32", registers=4, preset="seven"),
    Case("v2_f16", "add.noftz.v2.f16", "float16", registers=2, register_bits=16),
    Case("v8_f16", "add.noftz.v8.f16", "float16", registers=8, register_bits=16),
    Case("max_v2_f16x2", "max.noftz.v2.f16x2", "float16", registers=2),
]


def assembly(case: Case, form: str) -> str:
    """The call, whose address is 16 bytes past its register."""
    bits, numbers = case.register_bits, range(case.registers)
    ty, letter = f"i{bits}", {16: "h", 32: "r", 64: "l"}[bits]
    outputs = case.registers if form == "atom" else 0

    def registers(first: int) -> str:
        names = ", ".join(f"${first + n}" for n in numbers)
        return f"{{ {names} }}" if case.registers > 1 else names

    operands = [registers(0)] if outputs else []
    operands += [f"[ ${outputs} + 16 ]", registers(outputs + 2)]
    operands += ["-5"] if case.name == "cas" else []
    text = f"@${outputs + 1} {form}.global.gpu.relaxed.{case.operation} {', '.join(operands)};"
    constraints = [f"={letter}"] * outputs + ["l", "b"] + [letter] * case.registers
    values = [f"{ty} %v{n}" for n in numbers]
    arguments = ["ptr addrspace(1) %slot", "i1 %on", *values]
    if case.preset == "tied":
        constraints += map(str, range(outputs))
        arguments += values[:outputs]
    else:
        preset = 7 if case.preset == "seven" else 0
        text = "".join(f"mov.u{bits} ${n}, {preset}; " for n in range(outputs)) + text
    result = "void" if outputs == 0 else ty
    if outputs > 1:
        result = "{ " + ", ".join([ty] * outputs) + " }"
    call = f'call {result} asm sideeffect "{text}", "{",".join(constraints)}"({", ".join(arguments)})'
    if outputs == 0:
        return call
    return f"%old = {call}\n  store {result} %old, ptr addrspace(1) %old_at"


def kernel(case: Case, form: str) -> str:
    """Each thread updates the slot of its key, unless that is negative."""
    ty, item = f"i{case.register_bits}", f"[{case.size} x i8]"
    loads = "\n  ".join(
        f"%at{n} = getelementptr {ty}, ptr addrspace(1) %value_at, i32 {n}\n"
        f"  %v{n} = load {ty}, ptr addrspace(1) %at{n}"
        for n in range(case.registers)
    )
    return f"""
define ptx_kernel void @{form}_{case.name}(ptr addrspace(1) %out, ptr addrspace(1) %keys, ptr addrspace(1) %values, ptr addrspace(1) %olds) {{
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %first = shl i32 %block, 7
  %item = or i32 %first, %thread
  %key_at = getelementptr i32, ptr addrspace(1) %keys, i32 %item
  %key = call i32 asm sideeffect "ld.global.b32 {{ $0 }}, [ $1 + 0 ];", "=r,l"(ptr addrspace(1) %key_at)
  %on = icmp sge i32 %key, 0
  %slot = getelementptr {item}, ptr addrspace(1) %out, i32 %key
  %value_at = getelementptr {item}, ptr addrspace(1) %values, i32 %item
  %old_at = getelementptr {item}, ptr addrspace(1) %olds, i32 %item
  {loads}
  {assembly(case, form)}
  ret void
}}
"""


def source() -> str:
    return "".join(kernel(case, form) for case in CASES for form in case.forms)
