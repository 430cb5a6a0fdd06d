"""Runs hooked kernels on an NVIDIA GPU, and compares their results with PyTorch's."""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
import triton_examples as examples
from mlir_atomics.triton import enable

torch = pytest.importorskip("torch", reason="needs a GPU, and PyTorch")
pytestmark = [
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU"),
    pytest.mark.filterwarnings("error::mlir_atomics.triton.UnchangedWarning"),
]

PROMISES = ["", "reassoc,float_neighbour", "reassoc,float_neighbour,reduction"]


@pytest.fixture(params=PROMISES)
def hook(request: pytest.FixtureRequest) -> Iterator[None]:
    torch.manual_seed(0)
    with enable(request.param), torch.device("cuda"):
        yield


def small_integers(dtype: Any, *shape: int) -> Any:
    """Their sums are exact in any order."""
    return torch.randint(-1, 2, shape).to(dtype)


@pytest.mark.usefixtures("hook")
@pytest.mark.parametrize("sem", ["relaxed", None])
@pytest.mark.parametrize("dtype", ["float32", "float16", "int32"])
def test_a_masked_scatter(dtype: str, sem: str | None) -> None:
    count = (1 << 21) + 77
    drawn = torch.randint(4001, (count,), dtype=torch.int32)
    value = small_integers(getattr(torch, dtype), count)
    for index in (drawn, drawn.sort().values):
        out = value.new_zeros(4002)
        examples.scatter[(count // 128 + 3,)](out, index, value, count, sem, 128)
        expected = torch.zeros(4002).index_add_(0, index, value.float())
        assert torch.equal(out.float(), expected)


@pytest.mark.usefixtures("hook")
def test_a_spin_lock() -> None:
    lock, totals = torch.zeros(1).int(), torch.zeros(128).int()
    examples.spin_lock[(2000,)](lock, totals, 128)
    assert (lock.tolist(), totals.tolist()) == ([0], [2000] * 128)


@pytest.mark.usefixtures("hook")
@pytest.mark.parametrize("sem", ["relaxed", None])
@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_a_split_k_matmul(dtype: str, sem: str | None) -> None:
    a, b = small_integers(torch.half, 512, 1024), small_integers(torch.half, 1024, 256)
    c = torch.zeros(512, 256, dtype=getattr(torch, dtype))
    examples.split_k[(8, 4, 8)](a, b, c, 256, 1024, sem, 64)
    assert torch.equal(c.double(), a.double() @ b.double())


@pytest.mark.usefixtures("hook")
@pytest.mark.parametrize("groups", [0, 16], ids=["adds", "locks"])
def test_a_layer_norm_backward(groups: int) -> None:
    rows, width = 20_000, 251
    x, dy, weight = (
        torch.randn(rows, width),
        torch.randn(rows, width),
        torch.rand(width),
    )
    dx, sums = torch.empty_like(x), torch.zeros(max(groups, 1), width)
    arguments = (x, dy, weight, dx, sums, torch.zeros(16).int(), width, groups, 256)
    examples.layer_norm_backward[(rows,)](*arguments)

    inputs = [it.double().requires_grad_() for it in (x, weight)]
    y = torch.nn.functional.layer_norm(inputs[0], (width,), inputs[1])
    expected = torch.autograd.grad(y, inputs, dy.double())
    torch.testing.assert_close(dx.double(), expected[0], rtol=0, atol=1e-5)
    torch.testing.assert_close(sums.double().sum(0), expected[1], rtol=0, atol=1e-2)


UNCHANGED_PROGRAM = """
import torch
from torch._inductor.async_compile import AsyncCompile

# Until its workers are up, Inductor compiles in this process.
AsyncCompile.wait_pool_ready()
index = torch.randint(1000, (1 << 20,), device="cuda").sort().values
out, ones = torch.zeros(1000, device="cuda"), torch.ones(1 << 20, device="cuda")
torch.compile(lambda: out.index_add_(0, index, ones))()
assert torch.equal(out, torch.bincount(index).float())
"""


def test_torch_compile_does_not_take_a_cached_kernel_of_other_settings(
    tmp_path: Path,
) -> None:
    start = Path(__file__).parents[1] / "packaging/data/platlib"
    program = f"import site; site.addsitedir({str(start)!r})\n{UNCHANGED_PROGRAM}"
    known: set[Path] = set()
    for variable in ("", "reassoc"):
        environment = {
            **os.environ,
            "MLIR_ATOMICS_TRITON": variable,
            "TORCHINDUCTOR_CACHE_DIR": str(tmp_path),
            "TRITON_CACHE_DIR": str(tmp_path / "triton"),
        }
        subprocess.run([sys.executable, "-c", program], env=environment, check=True)
        new = set(tmp_path.rglob("*.ptx")) - known
        assert any("shfl" in it.read_text() for it in new) == bool(variable)
        known |= new
