"""The libraries' ways to do the real work. Each call starts from zeros."""

import ctypes
import os
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path

import jax
import torch
import torch_geometric.utils
from real_problem import RealProblem

# Gives the result, as an array that DLPack can share.
Call = Callable[[], object]

# JAX would otherwise take most of the device's memory from PyTorch.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def build_cub(directory: Path) -> ctypes.CDLL:
    library = (directory / "cub_histogram.so").resolve()
    source = Path(__file__).with_name("cub_histogram.cu")
    flags = ["-O3", "-arch=sm_90", "-shared", "-Xcompiler=-fPIC"]
    subprocess.run(["nvcc", *flags, "-o", library, source], check=True)
    return ctypes.CDLL(str(library))


def cub_histogram(cub: ctypes.CDLL, problem: RealProblem) -> Call:
    job, scratch_bytes = problem.job, ctypes.c_size_t()
    function = cub.count_bytes if job.is_image else cub.count_words
    keys, out = (ctypes.c_void_p(it.data_ptr()) for it in (problem.keys, problem.out))
    arguments = (ctypes.byref(scratch_bytes), keys, job.count, out, job.slots)

    def call(scratch: int | None) -> torch.Tensor:
        if error := function(ctypes.c_void_p(scratch), *arguments):
            raise RuntimeError(f"CUB failed with CUDA error {error}")
        return problem.out

    call(None)
    scratch = torch.empty(scratch_bytes.value, dtype=torch.uint8)
    return lambda: call(scratch.data_ptr())


def with_jax(function: Callable[..., object], *tensors: torch.Tensor) -> Call:
    torch.cuda.synchronize()
    compiled, arrays = jax.jit(function), [jax.dlpack.from_dlpack(it) for it in tensors]
    return lambda: compiled(*arrays).block_until_ready()


def counting_rivals(problem: RealProblem, cub: ctypes.CDLL) -> dict[str, Call]:
    keys, slots = problem.keys, problem.job.slots
    # histc counts in its input's type, which for bytes would overflow.
    words = keys.int()
    return {
        "CUB": cub_histogram(cub, problem),
        "histc": lambda: torch.histc(words, slots, 0, slots),
        "bincount": lambda: torch.bincount(keys, minlength=slots),
        "index_add_": lambda: problem.out.zero_().index_add_(0, words, problem.values),
        "JAX": with_jax(partial(jax.numpy.bincount, length=slots), words),
    }


def summing_rivals(problem: RealProblem) -> dict[str, Call]:
    job, keys, values = problem.job, problem.keys, problem.values
    segment_sum = partial(
        jax.ops.segment_sum,
        num_segments=job.slots,
        indices_are_sorted=job.keys == "sorted Zipf",
    )
    return {
        "index_add_": lambda: problem.out.zero_().index_add_(0, keys, values),
        "torch-geometric": lambda: torch_geometric.utils.scatter(
            values, problem.wide_keys, dim_size=job.slots
        ),
        "embedding backward": lambda: torch.ops.aten.embedding_dense_backward(
            values.view(job.count, -1), keys, job.slots, -1, False
        ).view_as(problem.out),
        "JAX": with_jax(segment_sum, values, keys),
    }


def rivals(problem: RealProblem, cub: ctypes.CDLL) -> dict[str, Call]:
    if problem.job.keys == "none":
        return {"sum": lambda: problem.values.sum(0, keepdim=True)}
    if problem.job.width:
        return summing_rivals(problem)
    return counting_rivals(problem, cub)
