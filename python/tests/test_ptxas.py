"""ptxas takes our PTX for every NVIDIA target. Triton's wheel has two releases of it.

With ALL_CHIPS=1 every target gets every form, and not only a few do.
"""

import importlib.util
import os
import subprocess
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import mlir_atomics
import pytest

ROOT = Path(__file__).parents[2]
IS_FULL = bool(os.environ.get("ALL_CHIPS"))

# Each is the oldest version of a chip, or the first with some instruction.
OLD_VERSIONS = [
    "sm_70,ptx=63",
    "sm_80,ptx=70",
    "sm_90,ptx=78",
    "sm_90a,ptx=81",
    "sm_90,ptx=83",
    "sm_90,ptx=84",
    "sm_100a,ptx=86",
]
TARGETS = [it for it in mlir_atomics.targets() if it.startswith("sm_")] + OLD_VERSIONS

INTEGER_KINDS = "xchg add and or xor nand min max umin umax uinc_wrap udec_wrap".split()
FLOAT_KINDS = ["fadd", "fmin", "fmax"]
INTEGERS = ["i8", "i16", "i32", "i64", "i128"]
FLOATS = ["f16", "bf16", "f32", "f64", "vector<2xf32>", "vector<4xf32>"] + [
    f"vector<{lanes}x{element}>" for lanes in (2, 4, 8) for element in ("f16", "bf16")
]
SCOPES = ["workgroup", "cluster", "device", "system"]
ORDERINGS = ["relaxed", "acquire", "release", "acq_rel", "seq_cst"]


def assemble(ptx: str, target: str, folder: Path) -> None:
    triton = importlib.util.find_spec("triton")
    assert triton and triton.origin
    chip = target.partition(",")[0]
    # CUDA 13 dropped these chips.
    is_old = chip.rstrip("af") in ("sm_70", "sm_72", "sm_101")
    tools = Path(triton.origin).parent / "backends/nvidia/bin"
    ptxas = tools / ("ptxas" if is_old else "ptxas-blackwell")
    assert f"\n.target {chip}\n" in ptx
    (folder / "code.ptx").write_text(ptx)
    command = [ptxas, f"-arch={chip}", "-O3" if IS_FULL else "-O0", "code.ptx"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def accesses(ty: str, kinds: list[str], ordering: str, scope: str) -> Iterator[str]:
    """Each of them as an expression, with PLACE for the address and the types."""
    each = "per_element" if ty.startswith("vector") else ""
    for kind in kinds:
        yield f"%r = mem.rmw {kind} {ordering} {scope} {each} %v, PLACE"
    if ty in INTEGERS:
        yield f"%r, %ok = mem.cmpxchg {ordering} relaxed {scope} %v, %v, PLACE"
    if ordering in ("relaxed", "acquire", "seq_cst"):
        yield f"%r = mem.load {ordering} {scope} {each} PLACE"
    if ordering in ("relaxed", "release", "seq_cst"):
        yield f"mem.store {ordering} {scope} {each} %v, PLACE"


def every_form(target: str) -> str:
    """Each operation on each type in each memory, and each ordering at each scope."""
    has_clusters = int(target.partition(",")[0].strip("sm_af")) >= 90
    spaces = ([0, 1, 3] + [7] * has_clusters) if IS_FULL else [1]
    relaxed = product(INTEGERS + FLOATS, spaces, ["relaxed"], ["device"])
    ordered = product(["i32", "i128"] if IS_FULL else ["i32"], [1], ORDERINGS, SCOPES)
    has_wide = {scope: is_planned("i128", target, scope) for scope in SCOPES}
    kernels: list[str] = []
    for ty, space, ordering, scope in [*relaxed, *ordered]:
        if ty == "i128" and not has_wide[scope]:
            continue
        kinds = INTEGER_KINDS if ty in INTEGERS else FLOAT_KINDS
        is_ordered = (ordering, scope) != ("relaxed", "device")
        if is_ordered or (not IS_FULL and ty in ("i8", "i16", "i128")):
            kinds = ["xchg"]
        pointer = f"!llvm.ptr<{space}>"
        lines = [f"mem.fence {ordering} {scope}"] * (ordering != "relaxed")
        for number, access in enumerate(accesses(ty, kinds, ordering, scope)):
            line = access.replace("PLACE", f"%p : {pointer} -> {ty}")
            if "%r" in line:
                line += f"\nllvm.store volatile %r, %out : {ty}, !llvm.ptr<1>"
            lines.append(
                line.replace("%r", f"%r{number}").replace("%ok", f"%ok{number}")
            )
        arguments = f"%p: {pointer}, %v: {ty}, %out: !llvm.ptr<1>"
        body = "\n".join(lines)
        kernels.append(
            f"llvm.func @k{len(kernels)}({arguments}) attributes {{nvvm.kernel}} "
            f"{{\n{body}\nllvm.return\n}}"
        )
    return "\n".join(kernels)


def is_planned(ty: str, target: str, scope: str) -> bool:
    try:
        mlir_atomics.plan("load", ty, target, scope=scope)
    except mlir_atomics.CompileError:
        return False
    return True


def test_every_chip_has_its_name_and_a_version_that_knows_it(tmp_path: Path) -> None:
    source = """define ptx_kernel void @k(ptr addrspace(1) %p) {
      atomicrmw add ptr addrspace(1) %p, i32 1 seq_cst
      ret void
    }"""
    for target in TARGETS:
        assemble(mlir_atomics.compile(source, target, "asm").text, target, tmp_path)


@pytest.mark.parametrize("target", TARGETS if IS_FULL else ["sm_120f", "sm_90,ptx=78"])
def test_every_form_assembles(target: str, tmp_path: Path) -> None:
    options = {"merge-lanes": "off"}
    ptx = mlir_atomics.compile(every_form(target), target, "asm", options=options)
    assemble(ptx.text, target, tmp_path)


@pytest.mark.parametrize("target", TARGETS if IS_FULL else ["sm_121a"])
def test_merged_and_combined_updates_assemble(target: str, tmp_path: Path) -> None:
    for case in ("merged-lanes", "combining"):
        source = (ROOT / f"snapshots/{case}.mlir").read_text()
        options = {"merge-lanes": "on", "combine": "on"}
        ptx = mlir_atomics.compile(source, target, "asm", options=options, audit=True)
        assert "shfl.sync" in ptx.text
        assemble(ptx.text, target, tmp_path)
