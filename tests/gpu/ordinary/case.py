"""One launch of a kernel: its arguments, how they are passed, and what it must leave in them."""

import math
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

INPUTS = Path(__file__).resolve().parents[2] / "inputs"
FORMATS = {"u8": "B", "i32": "i", "i64": "q", "f16": "e", "f32": "f", "f64": "d"}
METAL_SLOTS = 31

Numbers = Sequence[float]


def encode(element: str, numbers: Numbers) -> bytes:
    """A bf16 must need no rounding."""
    if element == "bf16":
        return b"".join(struct.pack("<f", number)[2:] for number in numbers)
    return struct.pack(f"<{len(numbers)}{FORMATS[element]}", *numbers)


def decode(element: str, count: int, data: bytes) -> list[float]:
    if element == "bf16":
        wide = b"".join(b"\0\0" + data[2 * i : 2 * i + 2] for i in range(count))
        return decode("f32", count, wide)
    return list(struct.unpack_from(f"<{count}{FORMATS[element]}", data))


def whole(random: Random, count: int, limit: int = 8) -> list[float]:
    """Small whole numbers, whose sums are exact in any order."""
    return [random.randint(-limit, limit) for _ in range(count)]


def eighths(random: Random, count: int, limit: int = 3) -> list[float]:
    """Every float type holds these exactly."""
    return [number / 8 for number in whole(random, count, 8 * limit)]


def indices(random: Random, count: int, end: int) -> list[int]:
    return random.choices(range(end), k=count)


@dataclass(frozen=True)
class Scalar:
    element: str
    value: float


@dataclass(frozen=True)
class Array:
    element: str
    initial: Numbers
    expected: Numbers
    tolerance: float = 0
    """The error that each element may have, as a share of its size or of 1, whichever is more."""
    descriptor: tuple[int, ...] = ()
    """The offset, sizes and strides of a dynamic memref. Any other array is one pointer."""

    def dynamic(self, *sizes: int) -> "Array":
        sizes = sizes or (len(self.initial),)
        strides = [math.prod(sizes[axis + 1 :]) for axis in range(len(sizes))]
        return replace(self, descriptor=(0, *sizes, *strides))

    def fault(self, found: Numbers) -> str | None:
        for index, (value, right) in enumerate(zip(found, self.expected, strict=True)):
            allowed = self.tolerance
            if not math.isclose(value, right, rel_tol=allowed, abs_tol=allowed):
                return f"element {index} is {value}, not {right}"
        return None


def given(element: str, numbers: Numbers) -> Array:
    """The kernel must leave it as it is."""
    return Array(element, numbers, numbers)


def from_zero(element: str, expected: Numbers, tolerance: float = 0) -> Array:
    return Array(element, [0] * len(expected), expected, tolerance)


@dataclass(frozen=True)
class Parameter:
    """One of the compiled kernel's parameters, or one of Metal's slots."""

    data: bytes
    is_pointer: bool
    argument: int | None = None
    """The position of the array that it holds."""


def pack_for_metal(parameters: list[Parameter]) -> list[Parameter]:
    """The arrays, and then all numbers as one C struct."""
    numbers = b""
    for number in (it.data for it in parameters if not it.is_pointer):
        numbers += bytes(-len(numbers) % len(number)) + number
    arrays = [it for it in parameters if it.argument is not None]
    return [*arrays, Parameter(numbers, True)]


@dataclass(frozen=True)
class Case:
    file: str
    """Its path in tests/inputs, without `.mlir`."""
    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    arguments: Sequence[Array | Scalar]
    is_launch: bool = False
    """The file has a `gpu.launch`, whose arguments are what it captures, in order of first use."""
    workgroup_bytes: int = 0
    put_in_order: Callable[[dict[int, list[float]]], None] | None = None
    """Sorts those results that depend on the order of threads. The keys are positions."""
    metal_advice: tuple[str, str] | None = None
    """The replacement in the source that follows the advice of Metal's refusal."""

    @property
    def name(self) -> str:
        return Path(self.file).name

    @property
    def kernel(self) -> str:
        return self.name.replace("-", "_") + "_kernel" * self.is_launch

    def source(self, is_metal: bool = False) -> str:
        text = (INPUTS / f"{self.file}.mlir").read_text()
        advice = self.metal_advice
        return text.replace(*advice) if is_metal and advice else text

    def elements(self, is_metal: bool) -> list[str]:
        names = [argument.element for argument in self.arguments]
        return [name.replace("f64", "f32") for name in names] if is_metal else names

    def parameters(self, is_metal: bool = False) -> list[Parameter]:
        parameters = []
        for position, element in enumerate(self.elements(is_metal)):
            argument = self.arguments[position]
            if isinstance(argument, Scalar):
                parameters.append(Parameter(encode(element, [argument.value]), False))
                continue
            if argument.descriptor:
                # Only a deallocation would use this pointer.
                parameters.append(Parameter(bytes(4), True))
            data = encode(element, argument.initial)
            parameters.append(Parameter(data + bytes(-len(data) % 4), True, position))
            fields = argument.descriptor
            parameters += [Parameter(encode("i64", [it]), False) for it in fields]
        if is_metal and len(parameters) > METAL_SLOTS:
            return pack_for_metal(parameters)
        return parameters

    def fault(self, results: list[bytes], is_metal: bool = False) -> str | None:
        """Takes what each parameter holds after the launch."""
        arrays = {i: it for i, it in enumerate(self.arguments) if isinstance(it, Array)}
        elements, found = self.elements(is_metal), {}
        for parameter, data in zip(self.parameters(is_metal), results, strict=True):
            if (at := parameter.argument) is not None:
                found[at] = decode(elements[at], len(arrays[at].initial), data)
        if self.put_in_order:
            self.put_in_order(found)
        for position, array in arrays.items():
            if fault := array.fault(found[position]):
                return f"argument {position}: {fault}"
        return None
