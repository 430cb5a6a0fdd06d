"""Compiles real Triton kernels with the hook, down to a cubin or an hsaco. Needs no GPU.

`make test-python` runs this on the oldest and the newest Triton that we support.
"""

import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import mlir_atomics
import pytest
import triton
import triton_cases as cases
from mlir_atomics.triton import UnchangedWarning, _kernel, disable, enable
from triton.backends.compiler import GPUTarget
from triton_cases import AMD, NVIDIA, Case

FLOATS = ["reassoc", "float_neighbour"]
REDUCTION = [*FLOATS, "reduction"]
both_vendors = pytest.mark.parametrize("target", [NVIDIA, AMD], ids=["nvidia", "amd"])

pytestmark = pytest.mark.filterwarnings(
    "error::mlir_atomics.triton.UnchangedWarning", "ignore:TRITON_DEFAULT_FP_FUSION"
)


@pytest.fixture(scope="module", autouse=True)
def one_cache(tmp_path_factory: pytest.TempPathFactory) -> Iterator[None]:
    """All the tests share it, so a key that is missing gives one the kernel of another."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRITON_CACHE_DIR", str(tmp_path_factory.mktemp("triton")))
        yield


@pytest.fixture(autouse=True)
def no_hook() -> Iterator[None]:
    yield
    disable()
    triton.knobs.runtime.add_stages_inspection_hook = None


def assembly(kernel: Any) -> str:
    is_nvidia = "ptx" in kernel.asm
    assert kernel.asm["cubin" if is_nvidia else "hsaco"].startswith(b"\x7fELF")
    return str(kernel.asm["ptx" if is_nvidia else "amdgcn"])


def hooked(case: Case, target: GPUTarget, assume: list[str], **others: Any) -> str:
    with enable(assume, **others):
        return assembly(case.compile(target))


def atomics(ptx: str) -> set[frozenset[str]]:
    """The qualifiers of each kind of atomic instruction."""
    found = re.findall(r"\s(?:atom|red)\.([\w.:]+)", ptx)
    return {frozenset(qualifiers.split(".")) for qualifiers in found}


def static_bytes(ptx: str) -> int:
    arrays = re.findall(r"\.shared \.align \d+ \.b8 \S+\[(\d+)\]", ptx)
    return sum(map(int, arrays))


def test_inductors_scatter_merges_only_with_the_promise_and_only_while_enabled() -> (
    None
):
    case = cases.index_add("fp32")
    stock = assembly(case.compile(NVIDIA))
    assert "shfl" not in stock
    assert hooked(case, NVIDIA, []) == stock
    merged = hooked(case, NVIDIA, ["reassoc"])
    assert "shfl" in merged and "__assertfail" in merged
    assert atomics(merged) == atomics(stock)
    assert hooked(case, NVIDIA, ["reassoc"], options={"merge-lanes": "off"}) == stock
    assert assembly(case.compile(NVIDIA)) == stock


def test_a_half_is_added_as_a_pair() -> None:
    ptx = hooked(cases.index_add("fp16"), NVIDIA, FLOATS)
    assert "shfl" in ptx
    assert {"f16x2" in qualifiers for qualifiers in atomics(ptx)} == {True}


def test_a_reduction_gets_a_cache_beside_tritons_own_shared_memory() -> None:
    case = cases.index_add("fp32")
    with enable(REDUCTION):
        kernel = case.compile(NVIDIA)
    ptx = assembly(kernel)
    assert kernel.metadata.shared == case.compile(NVIDIA).metadata.shared > 0
    assert 8192 < static_bytes(ptx) <= 49152 - kernel.metadata.shared
    assert ".extern .shared .align 1024 .b8 global_smem[];" in ptx
    assert "nctaid" in ptx and ".local" not in ptx


@pytest.mark.parametrize("dynamic", [40_000, 100_000])
def test_our_arrays_fit_in_what_the_launch_leaves(dynamic: int) -> None:
    def ask_for_more(*arguments: Any) -> tuple[str, str]:
        if arguments:
            make_llvm_ir = arguments[1]["llir"]

            def stage(module: Any, metadata: dict[str, Any]) -> Any:
                text = make_llvm_ir(module, metadata)
                metadata["shared"] = dynamic
                return text

            arguments[1]["llir"] = stage
        return "", ""

    triton.knobs.runtime.add_stages_inspection_hook = ask_for_more
    case = cases.index_add("i32", 256, 4)
    with triton.knobs.compilation.scope():
        triton.knobs.compilation.always_compile = True
        added = static_bytes(hooked(case, NVIDIA, REDUCTION))
    assert 0 < added <= 49152 - dynamic if dynamic < 49152 else added == 0


@pytest.mark.parametrize("is_small", [False, True], ids=["pointer", "buffer"])
def test_promises_replace_a_loop_on_amd(is_small: bool) -> None:
    case = cases.scatter("fp16", is_small=is_small)
    assert "cmpswap" in assembly(case.compile(AMD))
    assert "cmpswap" not in hooked(case, AMD, FLOATS)


def test_amd_gets_a_cache_when_asked() -> None:
    code = hooked(cases.scatter("i32"), AMD, REDUCTION, options={"combine": "on"})
    assert "ds_add_u32" in code
    assert re.search(r"\.group_segment_fixed_size: [1-9]", code)
    assert ".private_segment_fixed_size: 0" in code


ORDERED = {
    "scatter": cases.scatter("fp32", sem=None),
    "spin lock": cases.SPIN_LOCK,
    "split-K": cases.split_k("fp32", None, 32),
    "layer norm": cases.layer_norm_backward(4),
}


@pytest.mark.parametrize("case", ORDERED.values(), ids=ORDERED)
def test_no_promise_weakens_an_ordering(case: Case) -> None:
    stock = assembly(case.compile(NVIDIA))
    assert "acq_rel" in stock
    assert hooked(case, NVIDIA, REDUCTION) == stock

    def order(code: str) -> list[str]:
        """On gfx942, a release writes the cache back, and an acquire invalidates it."""
        found = re.findall(r"buffer_(wbl2 sc1|inv sc1)|_(atomic)_", code)
        return ["".join(each) for each in found]

    ours, theirs = hooked(case, AMD, REDUCTION), assembly(case.compile(AMD))
    assert order(ours) == order(theirs) and "wbl2 sc1" in order(ours)


def test_an_ordered_update_keeps_its_ordering_in_a_faster_form() -> None:
    ptx = hooked(cases.scatter("fp16", sem=None), NVIDIA, REDUCTION)
    assert [{"acq_rel", "gpu", "f16x2"} <= it for it in atomics(ptx)] == [True]
    assert "shfl" not in ptx


@both_vendors
def test_other_code_comes_back_with_its_constants_and_intrinsics(
    target: GPUTarget,
) -> None:
    def floats(kernel: Any) -> list[str]:
        """Triton's LLVM has read both kernels by now, so it spells them alike."""
        pattern = r"0f[0-9A-F]{8}|ex2\.[\w.]+|0x[0-9a-f]{8}\b|v_(?:exp|log|sqrt)_\w+"
        return sorted(set(re.findall(pattern, assembly(kernel))))

    stock = cases.SOFTMAX.compile(target)
    with enable(FLOATS):
        ours = cases.SOFTMAX.compile(target)
    assert ours.asm["llir"] != stock.asm["llir"]
    assert len(floats(stock)) > 8 and set(floats(stock)) <= set(floats(ours))
    for line in ("target triple.*", "target datalayout.*"):
        assert re.findall(line, ours.asm["llir"]) == re.findall(line, stock.asm["llir"])


@pytest.mark.parametrize(
    "target", [NVIDIA, AMD, GPUTarget("cuda", 100, 32)], ids=["nvidia", "amd", "new"]
)
def test_a_kernel_without_an_atomic_is_not_even_read(
    target: GPUTarget, monkeypatch: pytest.MonkeyPatch
) -> None:
    with enable(REDUCTION):
        monkeypatch.setenv("MLIR_ATOMICS_DIALECT_OPT", "/bin/false")
        ours = cases.GATHER.compile(target)
    assert ours.asm["llir"] == cases.GATHER.compile(target).asm["llir"]


def assert_unchanged_with_one_warning(case: Case, target: GPUTarget, why: str) -> None:
    with warnings.catch_warnings(record=True) as caught, enable():
        warnings.simplefilter("always", UnchangedWarning)
        ours = case.compile(target)
    [message] = [str(it.message) for it in caught if it.category is UnchangedWarning]
    assert "left scatter as it was" in message and why in message
    stock = case.compile(target)
    assert (ours.asm["llir"], assembly(ours)) == (stock.asm["llir"], assembly(stock))


def test_an_unknown_chip_is_left_alone(monkeypatch: pytest.MonkeyPatch) -> None:
    """We know every chip that the oldest Triton does, so this one only has the name."""
    monkeypatch.setattr(_kernel, "_chip", lambda *_: "gfx906")
    assert_unchanged_with_one_warning(cases.scatter("i32"), AMD, "gfx906")


def test_a_new_chip_merges_only_on_request() -> None:
    blackwell, radeon = GPUTarget("cuda", 120, 32), GPUTarget("hip", "gfx1151", 32)
    with warnings.catch_warnings():
        warnings.simplefilter("error", UnchangedWarning)
        with enable():
            assert "shfl.sync" not in cases.scatter("i32").compile(blackwell).asm["ptx"]
            assert "gfx1151" in cases.scatter("i32").compile(radeon).asm["amdgcn"]
        with enable(options={"merge-lanes": "on"}):
            ptx = cases.scatter("i32").compile(blackwell).asm["ptx"]
    assert ".target sm_120a" in ptx and "shfl.sync" in ptx


@pytest.mark.parametrize(
    ("step", "element", "why"),
    [("for_llvm_22", "i32", "expected"), ("for_triton", "i64", "cannot read")],
)
def test_text_that_either_llvm_cannot_read_is_left_alone(
    step: str, element: str, why: str, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(
        _kernel, step, lambda text, *_: text.replace("ret void", "retire")
    )
    assert_unchanged_with_one_warning(cases.scatter(element), NVIDIA, why)


@pytest.mark.parametrize(
    ("target", "is_small"), [(NVIDIA, False), (AMD, False), (AMD, True)]
)
def test_explain_blames_the_default_ordering_at_its_line(
    target: GPUTarget, is_small: bool, capsys: pytest.CaptureFixture[str]
) -> None:
    source = Path(cases.examples.__file__).read_text().splitlines()
    for sem in (None, None, "relaxed"):
        hooked(cases.scatter("fp32", sem, is_small), target, FLOATS, explain=True)
        said = capsys.readouterr().err
        [line] = set(re.findall(r"triton_examples\.py:(\d+): ", said))
        assert "tl.atomic_add" in source[int(line) - 1]
        assert said.count("acq_rel, is kept, and blocks a gain; if no") == (sem is None)
        assert ("merge by rule" in said) == (target == NVIDIA)


def test_an_earlier_hook_still_runs_and_comes_back() -> None:
    seen = []

    def earlier(*arguments: Any) -> tuple[str, str]:
        seen.append(len(arguments))
        return "earlier-key", "earlier-hash"

    knobs = triton.knobs.runtime
    knobs.add_stages_inspection_hook = earlier
    enable()
    enable(["reassoc", "no_nan"])
    assert "shfl" in assembly(cases.scatter("fp64").compile(NVIDIA))
    assert seen.count(5) == 1
    key, digest = knobs.add_stages_inspection_hook()
    assert key.startswith(f"earlier-keymlir-atomics-{mlir_atomics.__version__}-")
    assert digest.startswith("earlier-hash") and digest != "earlier-hash"
    disable()
    assert knobs.add_stages_inspection_hook is earlier


def test_a_later_hook_that_calls_ours_is_left_in_place() -> None:
    knobs = triton.knobs.runtime
    with enable():
        ours = knobs.add_stages_inspection_hook
        knobs.add_stages_inspection_hook = later = lambda *given: ours(*given)
    assert knobs.add_stages_inspection_hook is later
    assert "shfl" not in assembly(cases.scatter("u32").compile(NVIDIA))


def test_a_jit_function_keeps_a_kernel_for_each_setting(
    monkeypatch: pytest.MonkeyPatch,
) -> None:
    monkeypatch.setattr(
        triton.runtime.driver, "_active", cases.AbsentGpu(), raising=False
    )

    def launched() -> Any:
        types = (
            triton.language.float32,
            triton.language.int32,
            triton.language.float32,
        )
        tensors = map(triton.MockTensor, types)
        return cases.examples.scatter.warmup(*tensors, 100, "relaxed", 128, grid=(1,))

    stock = launched()
    with enable("reassoc"):
        merged = launched()
        with pytest.raises(ZeroDivisionError), enable(REDUCTION):
            assert static_bytes(assembly(launched())) > 0
            raise ZeroDivisionError
        assert launched() is merged
    assert launched() is stock
    assert "shfl" in assembly(merged) and "shfl" not in assembly(stock)


@pytest.mark.parametrize(
    "wrong",
    [
        {"assume": "fast"},
        {"options": {"combine": "always"}},
        {"options": {"emit": "asm"}},
    ],
)
def test_a_wrong_setting_is_an_error_at_once(wrong: dict[str, Any]) -> None:
    with pytest.raises(mlir_atomics.OptionError):
        enable(**wrong)
    assert triton.knobs.runtime.add_stages_inspection_hook is None
