"""Checks and times the real work, beside the libraries. Needs an sm_90 GPU, and no LLVM.

Exits with 1 if a result is wrong.
"""

import argparse
import json
import statistics
import sys
from functools import partial
from pathlib import Path

import cupy
import jax
import torch
from real_problem import RealProblem
from real_rivals import Call, build_cub, rivals
from real_work import JOBS, Form
from variants import load_module

CALLS = 9


def launch(module: cupy.RawModule, problem: RealProblem, form: Form) -> torch.Tensor:
    tensors = (problem.out.zero_(), problem.keys, problem.values)
    pointers = tuple(cupy.uint64(tensor.data_ptr()) for tensor in tensors)
    blocks, size = problem.job.launch(form)
    module.get_function(problem.job.kernel(form))((blocks,), (size,), pointers)
    return problem.out


def is_right(call: Call, problem: RealProblem) -> bool:
    # A call that wrote nothing must not pass on the result of the one before.
    problem.out.fill_(-1)
    return problem.is_solved_by(torch.from_dlpack(call()))


def device_microseconds(call: Call) -> float:
    """The median time of a call's kernels and memsets, without the host's gaps."""
    torch.cuda.synchronize()
    activities = [torch.profiler.ProfilerActivity.CUDA]
    with torch.profiler.profile(activities=activities, acc_events=True) as profile:
        for _ in range(CALLS):
            call()
            torch.cuda.synchronize()
    spans = sorted(
        (event.time_range.start, event.time_range.elapsed_us())
        for event in profile.events()
        if event.device_type == torch.autograd.DeviceType.CUDA
    )
    per_call, left_over = divmod(len(spans), CALLS)
    if left_over or not per_call:
        raise RuntimeError(f"the profiler saw {len(spans)} kernels in {CALLS} calls")
    calls = (
        spans[first : first + per_call] for first in range(0, len(spans), per_call)
    )
    return float(statistics.median(sum(time for _, time in it) for it in calls))


def main() -> int:
    jobs = {job.name: job for job in JOBS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernels", type=Path, default=Path("build/gpu"))
    parser.add_argument("--output", type=Path, default=Path("build/gpu/real.json"))
    parser.add_argument("--jobs", nargs="+", choices=jobs, default=jobs)
    arguments = parser.parse_args()
    ptx = arguments.kernels / "real-work.ptx"
    if not ptx.is_file():
        parser.error(f"{arguments.kernels} has no kernels; run `make gpu-kernels`")
    if not torch.cuda.is_available():
        parser.error("there is no CUDA device")

    torch.set_default_device("cuda")
    module, cub = load_module(ptx), build_cub(arguments.kernels)
    versions = f"PyTorch {torch.__version__}, JAX {jax.__version__}"
    machine = f"{torch.cuda.get_device_name()}, {versions}"
    wrong: list[str] = []
    times: dict[str, dict[str, float]] = {}
    for name in arguments.jobs:
        print(name, file=sys.stderr)
        problem = RealProblem(jobs[name])
        calls: dict[str, Call] = {
            f"ours {form}": partial(launch, module, problem, form)
            for form in problem.job.forms
        }
        calls |= rivals(problem, cub)
        wrong += [f"{name}, {it}" for it in calls if not is_right(calls[it], problem)]
        times[name] = {it: round(device_microseconds(calls[it]), 2) for it in calls}
        results = {"machine": machine, "wrong": wrong, "us": times}
        arguments.output.write_text(json.dumps(results))
    for case in wrong:
        print(f"wrong result: {case}", file=sys.stderr)
    return int(bool(wrong))


if __name__ == "__main__":
    sys.exit(main())
