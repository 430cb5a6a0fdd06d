"""The kernels of tests/inputs/kernels, with inputs and plain references. It needs no NumPy."""

from random import Random

from . import counting, gradients, scatters
from .case import Case


def cases() -> list[Case]:
    makers = (*counting.CASES, *gradients.CASES, *scatters.CASES)
    return [make(Random(make.__name__)) for make in makers]
