"""The respelling of newer LLVM text, on forms that the example kernels do not reach."""

import random
import struct

import mlir_atomics
import pytest
from mlir_atomics.triton._floats import respell_floats
from mlir_atomics.triton._spelling import for_llvm_22, for_triton


def bits_that_llvm_reads(type_name: str, literals: list[str]) -> list[int]:
    width = {"float": 32, "double": 64}.get(type_name, 16)
    text = "".join(
        f"@x{number} = global i{width} bitcast ({type_name} {literal} to i{width})\n"
        for number, literal in enumerate(literals)
    )
    read = mlir_atomics.compile(respell_floats(text), "sm_90", "llvm", name="x.ll").text
    lines = [line for line in read.splitlines() if line.startswith("@x")]
    return [int(line.split()[4].rstrip(",")) % (1 << width) for line in lines]


CONSTANTS = {
    "float": {
        "f0x3727C5AC": 0x3727C5AC,
        "f0x80000001": 0x80000001,
        "-inf": 0xFF800000,
        "+qnan": 0x7FC00000,
        "-nan(0x5)": 0xFFC00005,
        "+snan(0x1)": 0x7F800001,
        "-0.000000e+00": 0x80000000,
        "1.000000e-01": 0x3DCCCCCD,
        "1.401300e-45": 1,
        # The nearest double is half way between two floats, and rounds to the wrong one.
        "7.038531e-26": 0x15AE43FD,
    },
    "half": {"+inf": 0x7C00, "f0x3555": 0x3555, "9.997550e-02": 0x2E66},
    "bfloat": {"-inf": 0xFF80, "f0x3555": 0x3555, "1.000000e+00": 0x3F80},
    "double": {"+qnan": 0x7FF8 << 48, "1.000000e-01": 0x3FB999999999999A},
}


@pytest.mark.parametrize("type_name", CONSTANTS)
def test_each_form_of_constant_keeps_its_bits(type_name: str) -> None:
    constants = CONSTANTS[type_name]
    assert bits_that_llvm_reads(type_name, list(constants)) == list(constants.values())


def test_random_floats_keep_their_bits() -> None:
    rng = random.Random(0)
    finite = [rng.randrange(0x7F800000) >> rng.choice([0, 0, 9]) for _ in range(300)]
    decimals = [f"{struct.unpack('f', struct.pack('I', it))[0]:.9e}" for it in finite]
    patterns = [f"f0x{it:08X}" for it in finite]
    assert bits_that_llvm_reads("float", decimals + patterns) == finite * 2


def test_strings_names_and_old_constants_are_left_alone() -> None:
    text = """@f0x12 = constant [14 x i8] c"float -inf @llvm.hidden.x target_mem: none"
    %a-inf = fadd float %double, 0x3FB99999A0000000 ; half 1.0e+00"""
    assert for_llvm_22(text) == text == for_triton(text, text)
    assert respell_floats("fadd half %float, -inf") == "fadd half %float, 0xHFC00"


def test_what_newer_text_says_of_memory_comes_back() -> None:
    original = """target triple = "amdgpu9.42-amd-amdhsa"
declare void @other() #0
attributes #0 = { memory(read, target_mem: readwrite) }
"""
    lowered = mlir_atomics.compile(for_llvm_22(original), "gfx942", "llvm", name="x.ll")
    back = for_triton(lowered.text, original)
    assert all(line in back for line in original.splitlines())
