"""Runs the kernels of ordinary/, and compares all their memory with the plain reference."""

from collections.abc import Iterator
from multiprocessing import get_context
from pathlib import Path

import cupy
import numpy
from ordinary import cases
from ordinary.case import Case
from run_combining import MARGIN, REPEATS

CASES = cases()
# With the time that a new process takes to start CUDA.
PATIENCE_SECONDS = 60


def find_fault(kernel: cupy.RawKernel, case: Case) -> str | None:
    copies, arguments = [], []
    for parameter in case.parameters():
        padded = MARGIN + parameter.data + MARGIN
        if parameter.is_pointer:
            copies.append(cupy.asarray(numpy.frombuffer(padded, numpy.uint8)))
            arguments.append(copies[-1][len(MARGIN) :])
        else:
            copies.append(None)
            unsigned = f"<u{len(parameter.data)}"
            arguments.append(numpy.frombuffer(parameter.data, unsigned)[0])
    kernel(case.grid, case.block, tuple(arguments), shared_mem=case.workgroup_bytes)
    results = [MARGIN * 2 if it is None else it.get().tobytes() for it in copies]
    if not all(it.startswith(MARGIN) and it.endswith(MARGIN) for it in results):
        return "it wrote next to an array"
    return case.fault([it[len(MARGIN) : -len(MARGIN)] for it in results])


def run_case(number: int, folder: Path) -> str | None:
    case = CASES[number]
    try:
        module = cupy.RawModule(path=str(folder / f"ordinary-{case.name}.ptx"))
        kernel = module.get_function(case.kernel)
        faults = (find_fault(kernel, case) for _ in range(REPEATS))
        return next(filter(None, faults), None)
    except Exception as error:
        # CuPy's own errors need not survive the way to the parent.
        raise RuntimeError(repr(error)) from None


def ordinary_faults(folder: Path) -> Iterator[str]:
    """A kernel that crashes or hangs spoils its process's GPU context, so the rest get a new one."""
    waiting = list(range(len(CASES)))
    while waiting:
        with get_context("spawn").Pool(1) as pool:
            try:
                while waiting:
                    number = waiting.pop(0)
                    job = pool.apply_async(run_case, (number, folder))
                    if fault := job.get(PATIENCE_SECONDS):
                        yield f"{CASES[number].name}: {fault}"
            except Exception as error:
                yield f"{CASES[number].name}: {error!r}"
    print(f"  ran {len(CASES)} ordinary kernels")
