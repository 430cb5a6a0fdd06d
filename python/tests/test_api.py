"""`compile`, `plan`, their diagnostics and their errors."""

import pickle
import re
import subprocess
from pathlib import Path
from typing import Any, get_args

import pytest

import mlir_atomics as ma

ROOT = Path(__file__).parents[2]
HISTOGRAM = (ROOT / "examples/histogram.mlir").read_text()
ADD = """define void @add(ptr addrspace(1) %p, float %v) {
  atomicrmw fadd ptr addrspace(1) %p, float %v syncscope("agent") monotonic
  ret void
}"""


@pytest.mark.parametrize(
    ("target", "emit", "mark"),
    [
        ("sm_90", "mlir", b"ptx.rmw"),
        ("sm_90", "bytecode", b"ML\xefR"),
        ("sm_80", "asm", b".target sm_80"),
        ("gfx942", "llvm", b"amdgcn-amd-amdhsa"),
        ("gfx1100", "obj", b"\x7fELF"),
        ("metal-3.2", "metallib", b"MTLB"),
        ("metal-4.1", "msl", b"atomic_fetch_add_explicit"),
    ],
)
def test_a_format_is_what_the_tool_writes(
    target: str, emit: ma.Format, mark: bytes
) -> None:
    family = {"s": "nvptx", "g": "amdgpu", "m": "air"}[target[0]]
    flags = [f"--convert-atomic-to-{family}", f"--target={target}", f"--emit={emit}"]
    written = subprocess.check_output(
        [ma.tool_path(), *flags], input=HISTOGRAM.encode()
    )
    compiled = ma.compile(HISTOGRAM, target, emit, name="<stdin>")
    assert compiled == ma.Compiled(written, ())
    assert mark in compiled.data


def test_formats_and_version_are_the_tools() -> None:
    with pytest.raises(ma.OptionError) as caught:
        ma.compile("", "sm_90", "nonsense")  # type: ignore[arg-type]
    assert f"[possible values: {', '.join(get_args(ma.Format))}]" in str(caught.value)
    version = subprocess.check_output([ma.tool_path(), "--version"], text=True)
    assert version.split() == ["dialect-opt", ma.__version__]
    assert {"sm_90", "gfx942", "metal-4.1", "x86-64-v3"} < set(ma.targets())


def test_bytecode_is_read_back() -> None:
    bytecode = ma.compile(HISTOGRAM, "sm_90", "bytecode", passes=()).data
    assert "atomic.modify" in ma.compile(bytecode, "sm_90", passes="cse").text
    assert ma.compile(bytecode, "sm_90").data == ma.compile(HISTOGRAM, "sm_90").data


def test_options_reach_the_passes() -> None:
    with pytest.raises(ma.CompileError, match=r"^add\.ll:2:3: error: .*loop"):
        ma.compile(ADD, "gfx1100", "asm", name="add.ll", deny=["cas-loop"])
    promises = iter(["coarse_grained", "not_remote"])
    fast = ma.compile(
        ADD, "gfx950", "asm", assume=promises, deny="cas-loop", audit=True
    )
    assert "global_atomic_add_f32" in fast.text
    assert ma.compile(ADD, "gfx950", "asm", opt_level=0).data != fast.data
    generic = {"mlir_print_op_generic": True, "explain": False, "index-bitwidth": 32}
    compiled = ma.compile(HISTOGRAM, "sm_90", options=generic)
    assert compiled.text.startswith('"builtin.module"') and not compiled.diagnostics


def test_a_remark_is_an_object() -> None:
    name = '-a "b"\n\u2028é.ll'
    (remark,) = ma.compile(ADD, "gfx1100", "llvm", name=name, explain=True).diagnostics
    assert (remark.severity, remark.position) == ("remark", ma.Position(name, 2, 3))
    assert str(remark).startswith(f"{name}:2:3: remark: this fadd of f32 becomes")
    assert f"{name}:2:3: note: on gfx1100" in str(remark)


def test_a_remark_has_its_plan_as_data() -> None:
    (remark,) = ma.compile(ADD, "gfx1100", "llvm", explain=True).diagnostics
    plan = ma.plan("fadd", "f32", "gfx1100", unused=True)
    assert (remark.outcome, remark.message) == (plan.outcome, plan.message)
    assert remark.rules == plan.rules and remark.rules[0].action == "loop"
    assert remark.promises == plan.faster_with == ("coarse_grained",)
    assert remark.advice == (ma.Advice(remark.promises, ()),)
    followed = ma.compile(ADD, "gfx1100", "llvm", explain=True, assume=remark.promises)
    assert followed.diagnostics[0].outcome == "native"


def test_deny_takes_a_list() -> None:
    ma.compile(ADD, "gfx942", "llvm", deny=["cas-loop"])
    with pytest.raises(ma.CompileError, match="order-dependent"):
        ma.compile(ADD, "gfx942", "llvm", deny=["cas-loop", "order-dependent"])


def test_link_takes_a_path_or_a_list(tmp_path: Path) -> None:
    library = tmp_path / "a,b.ll"
    library.write_text("define i32 @answer() {\n  ret i32 4242\n}")
    source = """declare i32 @answer()
        define i32 @f() {\n  %x = call i32 @answer()\n  ret i32 %x\n}"""
    for link in (library, [str(library)]):
        assert "4242" in ma.compile(source, "sm_90", "asm", link=link).text


@pytest.mark.parametrize(
    ("source", "line", "cause"),
    [
        ("\nnonsense", 2, "custom op 'nonsense' is unknown"),
        ("define void @f() {\n  nonsense\n}", 2, "expected instruction opcode"),
        ("module {}".encode("utf-16"), 1, "UTF-16"),
        ("\n\n" + "(" * 5000, 3, "limit"),
        ("\ud800", 1, "unexpected character"),
    ],
    ids=["mlir", "llvm", "utf-16", "deep", "surrogate"],
)
def test_wrong_input_is_a_located_error(
    source: str | bytes, line: int, cause: str
) -> None:
    with pytest.raises(ma.CompileError, match=cause) as caught:
        ma.compile(source, "sm_90", "asm")
    error = caught.value.diagnostics[0]
    assert error.severity == "error" and error.position
    assert (error.position.file, error.position.line) == ("<input>", line)
    # A pool of worker processes sends exceptions back this way.
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (str(copy), copy.diagnostics) == (str(error), caught.value.diagnostics)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"target": "sm_1"}, "unknown target 'sm_1'"),
        ({"target": "--help"}, "unknown target '--help'"),
        ({"target": "sm_90\0"}, "null byte"),
        ({"assume": "luck"}, "unknown promise 'luck'"),
        ({"emit": "asm", "opt_level": 4}, "0..=3"),
        ({"audit": True}, "--audit reads final code"),
        ({"passes": "no-such-pass"}, "no-such-pass"),
        ({"options": {"colour": True}}, "--colour"),
        ({"options": {"o": "file"}}, "unknown option 'o'"),
    ],
)
def test_a_wrong_call_is_an_option_error(arguments: dict[str, Any], cause: str) -> None:
    with pytest.raises(ma.OptionError, match=re.escape(cause)) as caught:
        ma.compile(HISTOGRAM, **{"target": "sm_90", **arguments})
    assert "Usage" not in str(caught.value)


def test_a_path_is_no_source() -> None:
    with pytest.raises(TypeError, match="str or bytes"):
        ma.compile(ROOT, "sm_90")  # type: ignore[arg-type]


def test_plan_agrees_with_the_passes() -> None:
    plan = ma.plan("fadd", "f32", "gfx1100", unused=True)
    assert plan.outcome == "loop" and "coarse_grained" in plan.faster_with
    assert "becomes a compare-exchange loop" in str(plan)
    with pytest.raises(ma.CompileError):
        ma.compile(ADD, "gfx1100", "asm", deny="cas-loop")
    promised = ma.plan("fadd", "f32", "gfx1100", assume=["coarse_grained"])
    assert promised.outcome == "native"
    ma.compile(ADD, "gfx1100", "asm", deny="cas-loop", assume="coarse_grained")


def test_plan_takes_each_part_of_a_query() -> None:
    assert ma.plan("add", "i32", "sm_90", space="private").outcome == "plain"
    assert ma.plan("update", "i32", "sm_90").outcome == "loop"
    assert "fence" in str(ma.plan("fence", None, "sm_90", ordering="seq_cst"))
    text = str(ma.plan("load", "i64", "sm_90", ordering="acquire", scope="system"))
    assert "acquire" in text and "system" in text
    vector = ("fadd", "vector<2 x f16>", "sm_90")
    assert ma.plan(*vector).outcome == "loop"
    assert ma.plan(*vector, per_element=True).outcome == "native"


def test_plan_refuses() -> None:
    with pytest.raises(ma.CompileError, match="metal-4.1"):
        ma.plan("add", "i64", "metal-4.1")
    for operation, ty, cause in [
        ("fadd", "i32", "there is no fadd of i32"),
        ("mul", "i32", "unknown operation"),
        ("add", None, "needs a type"),
    ]:
        with pytest.raises(ma.OptionError, match=cause):
            ma.plan(operation, ty, "sm_90")
