"""The ways to run each workload, by names whose first word is the contender."""

import subprocess
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

import cupy
import triton_kernels
from problem import Problem
from workloads import BLOCK, FROM_CLANG, MERGING_CASES, ROW, Workload

Launch = Callable[[Problem], None]

# The forms in rivals.cu, with the elements that a thread updates.
CUDA_FORMS = {
    "f32_max": {"atomic_ref": 1, "atomicMax": 1},
    "u64_argmax": {"atomicMax": 1},
    "f32_multiply": {"atomicCAS": 1},
    "u8_add": {"atomic_ref": 1, "atomicCAS": 1},
    "u16_add": {"atomic_ref": 1},
    "f16_rows": {"half2": 2},
    "f32_rows": {"float4": 4},
}
TRITON_BLOCKS = (128, 256, 1024)
CONTENDERS = ("ours", "clang", "stock", "CUDA", "Triton", "PyTorch")


def launch_kernel(kernel: cupy.RawKernel, per_thread: int, problem: Problem) -> None:
    tensors = (problem.out, problem.index, problem.value, problem.olds)
    pointers = tuple(cupy.uint64(tensor.data_ptr()) for tensor in tensors)
    kernel((problem.count // per_thread // BLOCK,), (BLOCK,), pointers)


def launch_triton(block: int, problem: Problem) -> None:
    work, grid = problem.work, (problem.count // block,)
    tensors = (problem.out, problem.index, problem.value)
    if work.is_rows:
        triton_kernels.scatter_rows[grid](*tensors, ROW, block)
    else:
        triton_kernels.scatter[grid](*tensors, work.body.startswith("max"), block)


def launch_index_add(problem: Problem) -> None:
    shape = (-1, ROW) if problem.work.is_rows else (-1,)
    problem.out.view(shape).index_add_(0, problem.index, problem.value.view(shape))


def launch_scatter_reduce(problem: Problem) -> None:
    reduction = {"add": "sum", "max": "amax", "mul": "prod"}[problem.work.body[:3]]
    problem.out.scatter_reduce_(0, problem.wide_index, problem.value, reduction)


@cache
def load_module(path: Path) -> cupy.RawModule:
    return cupy.RawModule(path=str(path))


class Variants:
    def __init__(self, directory: Path, contenders: Sequence[str]) -> None:
        self.directory, self.contenders = directory, tuple(contenders)
        cubin, source = directory / "rivals.cubin", Path(__file__).parent / "rivals.cu"
        nvcc = ["nvcc", "-O3", "-arch=sm_90", "-cubin", "-o", str(cubin), str(source)]
        subprocess.run(nvcc, check=True)
        self.cuda = load_module(cubin)

    def compiled(self, name: str, work: Workload) -> Launch:
        module = load_module(self.directory / f"{name}.ptx")
        per_thread = 1 if name.startswith("stock") else work.elements_per_thread
        return partial(launch_kernel, module.get_function(work.name), per_thread)

    def of(self, work: Workload, pattern: str) -> dict[str, Launch]:
        if work in MERGING_CASES:
            return {
                it: self.compiled(it, work) for it in ("ours-merged", "ours-unmerged")
            }
        names = ["ours", "ours-reduction", "stock-generic"]
        if work.stock_kind:
            names.append("stock-rmw")
        if work.promises:
            names.append("ours-no-promises")
        if work in FROM_CLANG:
            names += ["clang-ours", "clang-reduction", "clang-llc"]
        if pattern in ("random", "sorted"):
            names += ["ours-acq_rel-system", "ours-unmerged"]
        every = {name: self.compiled(name, work) for name in names} | self.rivals(work)
        return {it: every[it] for it in every if it.startswith(self.contenders)}

    def rivals(self, work: Workload) -> dict[str, Launch]:
        rivals: dict[str, Launch] = {}
        name = work.name.removesuffix(f"_{work.values}")
        for form, per_thread in CUDA_FORMS.get(name, {"atomicAdd": 1}).items():
            kernel = self.cuda.get_function(f"{name}_{form}")
            rivals[f"CUDA {form}"] = partial(launch_kernel, kernel, per_thread)
        if work.body != "mulf" and work.element not in ("i8", "i16"):
            for block in TRITON_BLOCKS:
                rivals[f"Triton {block}"] = partial(launch_triton, block)
        if work.body.startswith("add"):
            rivals["PyTorch index_add"] = launch_index_add
        if not work.is_rows:
            rivals["PyTorch scatter_reduce"] = launch_scatter_reduce
        return rivals
