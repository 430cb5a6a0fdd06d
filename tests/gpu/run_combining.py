"""Runs the kernels of combining/, and compares all their memory with the plain reference."""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import cupy
import numpy
from combining.kernel import Kernel
from combining.trial import Array, Launch, Trial, prepare

LAUNCHES = (
    Launch((1, 1, 1), (1, 1, 1), turns=40),
    Launch((3, 2, 2), (7, 5, 3), turns=9.3),
    Launch((5, 1, 1), (256, 4, 1), turns=3.5),
    # Blocks are folded only in grids as large as these.
    Launch((131, 17, 1), (32, 1, 1), turns=1.1),
    Launch((67, 19, 14), (1, 3, 1), turns=1.1),
)
# A race seldom shows in one run.
REPEATS = 3
# The bytes on either side of an array, which show a stray write.
MARGIN = b"\xa5" * 256


def arguments_of(array: Array, copy: cupy.ndarray) -> list[object]:
    start = copy[len(MARGIN) :]
    if array.shape is None:
        return [start]
    strides = [*array.shape[1:], array.last_stride]
    return [start, start, *map(numpy.int64, (0, *array.shape, *strides))]


def find_fault(function: cupy.RawKernel, trial: Trial) -> str | None:
    contents = (MARGIN + array.initial + MARGIN for array in trial.arrays)
    copies = [cupy.asarray(numpy.frombuffer(it, numpy.uint8)) for it in contents]
    pairs = list(zip(trial.arrays, copies, strict=True))
    arguments = [it for pair in pairs for it in arguments_of(*pair)]
    function(trial.grid, trial.block, (*arguments, numpy.int32(trial.items)))
    for number, (array, copy) in enumerate(pairs):
        found = copy.get().tobytes()
        if not (found.startswith(MARGIN) and found.endswith(MARGIN)):
            return f"it wrote next to argument {number}"
        if fault := array.fault(found[len(MARGIN) : -len(MARGIN)]):
            return f"argument {number}: {fault}"
    return None


def combining_faults(module: cupy.RawModule, kernels: list[Kernel]) -> Iterator[str]:
    runs = list(product(kernels, LAUNCHES))
    # The reference takes far longer than the GPU.
    with ProcessPoolExecutor() as pool:
        trials = pool.map(prepare, *zip(*runs, strict=True))
        for (kernel, launch), trial in zip(runs, trials, strict=True):
            function = module.get_function(kernel.name)
            faults = (find_fault(function, trial) for _ in range(REPEATS))
            if fault := next(filter(None, faults), None):
                yield f"{kernel.name}, {launch}: {fault}"
    print(f"  ran {len(kernels)} kernels")
