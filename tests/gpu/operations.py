"""The updates under test: each one's MLIR body, and what it means on bits."""

import math
import operator
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from random import Random

Draw = Callable[[Random], int]
FLOAT_WIDTHS = {"f16": 16, "bf16": 16, "f32": 32, "f64": 64}
STRUCT_CODES = {"f16": "<e", "bf16": "<f", "f32": "<f", "f64": "<d"}


@dataclass(frozen=True)
class Operation:
    name: str
    element: str
    body: str
    """Sees the old value as %x, the operand as %v and their type as !t."""
    apply: Callable[[int, int], int]
    operand: Draw
    initial: Draw
    commutes: bool = True
    promises: str = ""
    lanes: int = 1
    canonical: Callable[[int], int] = lambda bits: bits
    """Gives all the bits that count as one value, such as NaNs, one spelling."""

    @property
    def element_bytes(self) -> int:
        return (FLOAT_WIDTHS.get(self.element) or int(self.element[1:])) // 8

    @property
    def type(self) -> str:
        is_scalar = self.lanes == 1
        return self.element if is_scalar else f"vector<{self.lanes}x{self.element}>"

    def assuming(self, *promises: str) -> "Operation":
        name = "_".join((self.name, *promises))
        return replace(self, name=name, promises=f"assume({', '.join(promises)})")


def binary(op: str, operands: str = "%x, %v") -> str:
    return f"%y = arith.{op} {operands} : !t\natomic.yield %y : !t"


TRIPLE = """%three = arith.constant 3 : !t
%tripled = arith.muli %x, %three : !t
%y = arith.addi %tripled, %v : !t
"""
IF_BELOW = "%below = arith.cmpi ult, %x, %v : !t\natomic.yield %y if %below : !t"
# Stands for a mem.cmpxchg that expects the operand, and writes its complement.
COMPARE_EXCHANGE = "cmpxchg"


def integer_operations(width: int) -> Iterator[Operation]:
    ones, sign = (1 << width) - 1, 1 << (width - 1)

    def anything(random: Random) -> int:
        return random.getrandbits(width)

    def one_bit(random: Random) -> int:
        return 1 << random.randrange(width)

    def make(
        name: str, body: str, apply: Callable[[int, int], int], commutes: bool = True
    ) -> Operation:
        def wrap(x: int, v: int) -> int:
            return apply(x, v) & ones

        return Operation(name, f"i{width}", body, wrap, anything, anything, commutes)

    yield make("xchg", "atomic.yield %v : !t", lambda x, v: v, False)
    yield make("affine", TRIPLE + "atomic.yield %y : !t", lambda x, v: 3 * x + v, False)
    yield make(
        "guarded", TRIPLE + IF_BELOW, lambda x, v: 3 * x + v if x < v else x, False
    )
    swap = make("cmpxchg", COMPARE_EXCHANGE, lambda x, v: ~v if x == v else x, False)

    def near_miss(random: Random) -> int:
        return random.choice((0, 1, sign, ones, ones ^ 1, ones ^ sign))

    yield replace(swap, operand=near_miss, initial=near_miss)
    yield make("add", binary("addi"), operator.add)
    if width > 64:
        return
    yield make("sub", binary("subi"), operator.sub)
    if width < 32:
        yield make("add", binary("addi"), operator.add).assuming("reduction")
        yield make("sub", binary("subi"), operator.sub).assuming("reduction")
    yield make("xor", binary("xori"), operator.xor)
    # One bit at a time, or the first few updates would hide the rest.
    clear = make("and", binary("andi"), operator.and_)
    for idempotent in (
        replace(clear, operand=lambda random: ones ^ one_bit(random)),
        replace(make("or", binary("ori"), operator.or_), operand=one_bit),
        make("umin", binary("minui"), min),
        make("umax", binary("maxui"), max),
        make("min", binary("minsi"), lambda x, v: min(x ^ sign, v ^ sign) ^ sign),
        make("max", binary("maxsi"), lambda x, v: max(x ^ sign, v ^ sign) ^ sign),
    ):
        yield idempotent
        if idempotent.name in ("and", "or", "umax", "min"):
            yield idempotent.assuming("skip_unchanged")


def float_operations(element: str) -> Iterator[Operation]:
    layout = struct.Struct(STRUCT_CODES[element])
    dropped = 16 if element == "bf16" else 0

    # Every number in these tests is exact in its type, but for the f32 sum at 2^24.
    def encode(number: float) -> int:
        return int.from_bytes(layout.pack(number), "little") >> dropped

    def decode(bits: int) -> float:
        return float(
            layout.unpack((bits << dropped).to_bytes(layout.size, "little"))[0]
        )

    def among(*numbers: float) -> Draw:
        choices = [encode(number) for number in numbers]
        return lambda random: random.choice(choices)

    def make(
        name: str, body: str, apply: Callable[[float, float], float], draw: Draw
    ) -> Operation:
        def on_bits(x: int, v: int) -> int:
            return encode(apply(decode(x), decode(v)))

        return Operation(name, element, body, on_bits, draw, draw)

    steps = among(-1, 0, 1)
    add = make("add", binary("addf"), operator.add, steps)
    regrouped = add.assuming("reassoc")
    yield add
    yield regrouped
    yield make("sub", binary("subf"), operator.sub, steps).assuming("reassoc")
    yield make("mul", binary("mulf"), operator.mul, among(-1, 1))
    mirror = make("mirror", binary("subf", "%v, %x"), lambda x, v: v - x, steps)
    yield replace(mirror, commutes=False)
    # The first lane must get memory's exact bits, which subtracting would not give.
    yield replace(regrouped, name="add_inf", operand=among(math.inf))
    yield replace(regrouped, name="add_to_minus_zero", initial=among(-0.0))
    if element == "f32":
        yield replace(add, name="add_at_2_24", operand=among(1), initial=among(2**24))
    if FLOAT_WIDTHS[element] == 16:
        beside_zeros = replace(add, initial=among(-0.0, 0, 1, -2))
        yield beside_zeros.assuming("float_neighbour")
        yield beside_zeros.assuming("reassoc", "float_neighbour")
    for lanes in {"f32": (2, 4), "f64": (2,)}.get(element, (2, 4, 8)):
        yield replace(add, name=f"add_{lanes}x", lanes=lanes)

    def rank(number: float) -> tuple[float, float]:
        return number, math.copysign(1, number)

    def least(x: float, v: float) -> float:
        return min(x, v, key=rank)

    def greatest(x: float, v: float) -> float:
        return max(x, v, key=rank)

    nonzero = (-math.inf, math.inf, *range(-9, 0), *range(1, 10))
    with_zeros = among(*nonzero, *(0.0, -0.0) * 8)
    for name, pick in (("min", least), ("max", greatest)):
        # minnum and maxnum may give either zero.
        number = make(f"{name}num", binary(f"{name}numf"), pick, among(*nonzero))
        ordered = make(f"{name}imum", binary(f"{name}imumf"), pick, with_zeros)
        yield number
        yield ordered
        yield ordered.assuming("no_nan")
        yield ordered.assuming("no_nan", "skip_unchanged")
        if FLOAT_WIDTHS[element] == 16:
            yield from vector_extrema(number, ordered, decode)
        else:
            yield from extrema_with_nans(number, ordered, decode)


def extrema_with_nans(
    number: Operation, ordered: Operation, decode: Callable[[int], float]
) -> Iterator[Operation]:
    """The integer forms, on stored and given NaNs and subnormals of both signs."""
    sign = 1 << (FLOAT_WIDTHS[number.element] - 1)
    nan = sign - 1

    def canonical(bits: int) -> int:
        return nan if math.isnan(decode(bits)) else bits

    def passing_nans(x: int, v: int) -> int:
        return v if x == nan else x if v == nan else number.apply(x, v)

    def keeping_nans(x: int, v: int) -> int:
        return nan if nan in (x, v) else ordered.apply(x, v)

    def drawing(usual: Draw, share_of_nans: float) -> Draw:
        def draw(random: Random) -> int:
            if random.random() < share_of_nans:
                return random.choice((nan, nan - 5)) | random.choice((0, sign))
            return random.choice((usual(random), 1, 2, sign | 1, sign | 2))

        return draw

    for operation, apply in ((number, passing_nans), (ordered, keeping_nans)):
        name = f"{operation.name}_nans"
        nans = replace(operation, name=name, apply=apply, canonical=canonical)
        # With more NaNs among the operands, every busy slot would end as one.
        operand, initial = (drawing(operation.operand, it) for it in (0.02, 0.3))
        nans = replace(nans, operand=operand, initial=initial)
        yield nans
        yield nans.assuming("reduction")


def vector_extrema(
    number: Operation, ordered: Operation, decode: Callable[[int], float]
) -> Iterator[Operation]:
    """The vector atom.min and atom.max, which pass over NaNs and put -0 below +0."""
    nan, subnormals = 0x7FFF, (0x0001, 0x8001)
    quiet_nans = (nan, 0xFFC1, 0x7E00 if number.element == "f16" else 0x7FC0)

    def canonical(bits: int) -> int:
        return nan if math.isnan(decode(bits)) else bits

    def passing_nans(x: int, v: int) -> int:
        return v if x == nan else x if v == nan else ordered.apply(x, v)

    def keeping_nans(x: int, v: int) -> int:
        return nan if nan in (x, v) else ordered.apply(x, v)

    def or_one_of(*odd: int) -> Draw:
        return lambda it: it.choice(odd) if it.random() < 0.4 else ordered.operand(it)

    def drawing(operation: Operation, lanes: int, draw: Draw) -> Operation:
        name = f"{operation.name}_{lanes}x"
        vector = replace(operation, name=name, lanes=lanes, canonical=canonical)
        return replace(vector, operand=draw, initial=draw)

    anything = or_one_of(*quiet_nans, *subnormals)
    for lanes in (2, 4, 8):
        yield drawing(replace(number, apply=passing_nans), lanes, anything)
        yield drawing(ordered, lanes, or_one_of(*subnormals)).assuming("no_nan")
    # Without the promise this one is a loop.
    yield drawing(replace(ordered, apply=keeping_nans), 2, anything)


def all_operations() -> Iterator[Operation]:
    for width in (8, 16, 32, 64, 128):
        yield from integer_operations(width)
    for element in FLOAT_WIDTHS:
        yield from float_operations(element)
    add = next(it for it in integer_operations(32) if it.name == "add")
    yield replace(add, name="ticket", operand=lambda _: 1, initial=lambda _: 0)
