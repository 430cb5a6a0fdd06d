"""The operations that may be combined: what each means on bits, and the values to try it on."""

import math
import operator
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from random import Random

INTEGER_KINDS = "addi subi andi ori xori minsi maxsi minui maxui muli".split()
FLOAT_KINDS = "addf subf mulf maximumf minimumf maxnumf minnumf".split()
MANTISSA_BITS = {"f16": 10, "bf16": 7, "f32": 23, "f64": 52}
# An add and a subtract count as one operation, so a kernel may do both to one memory.
OPPOSITES = {"addi": "subi", "subi": "addi", "addf": "subf", "subf": "addf"}

ARITHMETIC: dict[str, Callable[[float, float], float]] = {
    "addf": operator.add,
    "subf": operator.sub,
    "mulf": operator.mul,
}
BITWISE: dict[str, Callable[[int, int], int]] = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "andi": operator.and_,
    "ori": operator.or_,
    "xori": operator.xor,
    "minui": min,
    "maxui": max,
}


class Flavour(Enum):
    """What one slot gets. Otherwise a NaN, or the largest value, would win in every slot."""

    ORDINARY = 0
    ZEROS = 1
    NEGATIVE = 2
    EDGES = 3


@dataclass(frozen=True)
class Sum:
    """An operation on integers. Each method is about one element."""

    kind: str
    element: str
    lanes: int = 1

    @cached_property
    def bits(self) -> int:
        return int(self.element.lstrip("bfi"))

    @cached_property
    def sign(self) -> int:
        return 1 << (self.bits - 1)

    @cached_property
    def ones(self) -> int:
        return (1 << self.bits) - 1

    @property
    def budget(self) -> int | None:
        """How many updates of one slot may have an `operand`. The rest have an `idle` one."""
        # More would set or clear every bit, and so hide a lost update.
        return self.bits // 2 if self.kind in ("andi", "ori") else None

    def apply(self, kind: str, old: int, operand: int) -> int:
        if kind in ("minsi", "maxsi"):
            pick = min if kind == "minsi" else max
            return pick(old ^ self.sign, operand ^ self.sign) ^ self.sign
        return BITWISE[kind](old, operand) & self.ones

    def idle(self, random: Random) -> int:
        return self.ones if self.kind == "andi" else 0

    def operand(self, random: Random, flavour: Flavour) -> int:
        if self.budget:
            return self.idle(random) ^ 1 << random.randrange(self.bits)
        return self.initial(random, flavour)

    def initial(self, random: Random, flavour: Flavour) -> int:
        bits = random.getrandbits(self.bits)
        if self.budget:
            return self.idle(random) ^ bits & random.getrandbits(self.bits)
        if flavour == Flavour.EDGES:
            bits = random.choice((0, 1, self.sign - 1, self.sign, self.ones))
        elif flavour == Flavour.NEGATIVE:
            bits |= self.sign
        elif flavour == Flavour.ZEROS:
            bits &= 3
        # A product with enough even factors is zero.
        return bits | (self.kind == "muli")

    def fragile_values(self) -> list[int]:
        """For the slots that nobody updates: values that a stray update would change."""
        return [0, self.ones, self.sign, self.sign - 1, self.ones // 3]

    def significant_bits(self, result: int) -> int:
        """Those bits of an updated slot that every order of the updates gives alike."""
        return self.ones


class FloatSum(Sum):
    """Its sums and products never round, so their order does not matter."""

    @cached_property
    def quiet_bit(self) -> int:
        return 1 << (MANTISSA_BITS[self.element] - 1)

    @cached_property
    def infinity(self) -> int:
        return self.sign - 2 * self.quiet_bit

    @cached_property
    def layout(self) -> struct.Struct:
        return struct.Struct({"f16": "<e", "f64": "<d"}.get(self.element, "<f"))

    def encode(self, number: float) -> int:
        bits = int.from_bytes(self.layout.pack(number), "little")
        return bits >> (8 * self.layout.size - self.bits)

    def decode(self, bits: int) -> float:
        whole = bits << (8 * self.layout.size - self.bits)
        return float(self.layout.unpack(whole.to_bytes(self.layout.size, "little"))[0])

    def is_nan(self, bits: int) -> bool:
        return bits & ~self.sign > self.infinity

    @property
    def budget(self) -> int | None:
        if self.kind == "mulf":
            return 10
        return (4 * self.quiet_bit - 8) // 3 if self.kind in ARITHMETIC else None

    def apply(self, kind: str, old: int, operand: int) -> int:
        if self.is_nan(old) or self.is_nan(operand):
            nan, other = (old, operand) if self.is_nan(old) else (operand, old)
            return other if kind in ("maxnumf", "minnumf") else nan
        if kind in ARITHMETIC:
            return self.encode(ARITHMETIC[kind](self.decode(old), self.decode(operand)))
        pick = max if kind.startswith("max") else min
        return pick(old, operand, key=lambda it: (self.decode(it), it < self.sign))

    def idle(self, random: Random) -> int:
        if self.kind == "mulf":
            return self.encode(random.choice((1, -1)))
        return self.encode(0.0 if self.kind == "subf" else -0.0)

    def operand(self, random: Random, flavour: Flavour) -> int:
        sign = random.choice((0, self.sign))
        if flavour == Flavour.EDGES and random.random() < 0.1:
            nan = self.infinity | self.quiet_bit | random.randrange(self.quiet_bit)
            return sign | random.choice((nan, nan, self.infinity, 0))
        if flavour == Flavour.ZEROS:
            # Mostly the zero that changes nothing, so that some slots end with it.
            usual = 0.0 if self.kind in ("subf", "minimumf", "minnumf") else -0.0
            return self.encode(usual if random.random() < 0.9 else -usual)
        if flavour == Flavour.NEGATIVE:
            sign = self.sign
        if self.kind in ARITHMETIC:
            sizes = (0.5, 2) if self.kind == "mulf" else (1, 2, 3)
            return sign | self.encode(random.choice(sizes))
        is_subnormal = flavour == Flavour.EDGES
        return sign | random.randrange(
            self.quiet_bit if is_subnormal else self.infinity
        )

    def initial(self, random: Random, flavour: Flavour) -> int:
        if flavour == Flavour.ZEROS and self.kind == "subf":
            return self.sign
        if flavour == Flavour.EDGES and random.random() < 0.3:
            return random.choice((0, self.sign)) | self.infinity | self.quiet_bit | 1
        return self.operand(random, flavour)

    def fragile_values(self) -> list[int]:
        signalling, subnormal = self.infinity | 1, 1
        positive = [signalling, subnormal, 0, self.sign - 1, self.encode(math.inf)]
        return [*positive, *(self.sign | bits for bits in positive), self.encode(1)]

    def significant_bits(self, result: int) -> int:
        if self.is_nan(result):
            return self.infinity | self.quiet_bit
        has_either_zero = self.kind in ("maxnumf", "minnumf") and result in (
            0,
            self.sign,
        )
        return self.sign - 1 if has_either_zero else self.ones


def sum_of(kind: str, element: str, lanes: int = 1) -> Sum:
    return (FloatSum if element in MANTISSA_BITS else Sum)(kind, element, lanes)


def all_sums() -> Iterator[Sum]:
    for bits in (8, 16, 32, 64):
        yield from (sum_of(kind, f"i{bits}") for kind in INTEGER_KINDS)
    for element in MANTISSA_BITS:
        yield from (sum_of(kind, element) for kind in FLOAT_KINDS)
    yield sum_of("addf", "f32", 4)
    yield sum_of("addf", "f16", 2)
    yield sum_of("subf", "bf16", 8)
    yield sum_of("maximumf", "f16", 2)
    yield sum_of("minnumf", "f32", 2)
    yield sum_of("mulf", "f32", 2)
    yield sum_of("addi", "i8", 4)
    yield sum_of("maxsi", "i32", 2)
