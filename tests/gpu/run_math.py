"""Runs the kernels of math_kernels.py, and measures their errors against `long double`."""

import ctypes
from collections.abc import Callable, Iterator
from functools import cache

import cupy
import numpy
from math_kernels import BINARY, MathKernel, kernels

RANDOM = numpy.random.default_rng(0)
SAMPLES, THREADS = 1 << 15, 256
# The bits of each type's exponent and fraction.
FORMATS = {"f16": (5, 10), "bf16": (8, 7), "f32": (8, 23), "f64": (11, 52)}
FLOATS = {"f16": "float16", "bf16": "float32", "f32": "float32", "f64": "float64"}
# The last two come nearest to a multiple of π/2.
EDGES = [0, 1e-320, 1e-42, 1e-7, 0.5, 1, 2, 3, 89, 710, numpy.inf, numpy.nan]
EDGES += [7.729178919452902e28, 5.319372648326541e255]


def from_libm(name: str) -> Callable[..., numpy.ndarray]:
    """For what NumPy lacks. Python rounds each result to `f64`."""
    function = getattr(ctypes.CDLL("libm.so.6"), name)
    function.argtypes, function.restype = [ctypes.c_longdouble], ctypes.c_longdouble
    return lambda x: numpy.array([function(it) for it in x.astype(float).tolist()])


ROUNDED_ORACLES = {"erf": from_libm("erfl"), "erfc": from_libm("erfcl")}
ORACLES: dict[str, Callable[..., numpy.ndarray]] = {
    **ROUNDED_ORACLES,
    "powf": numpy.power,
    "remf": numpy.fmod,
    "rsqrt": lambda x: 1 / numpy.sqrt(x),
}


def encode(values: numpy.ndarray, ty: str) -> numpy.ndarray:
    floats = values.astype(FLOATS[ty])
    bits = floats.view(f"uint{8 * floats.itemsize}")
    return (bits >> 16).astype(numpy.uint16) if ty == "bf16" else bits


def decode(bits: numpy.ndarray, ty: str) -> numpy.ndarray:
    whole = bits.astype(numpy.uint32) << 16 if ty == "bf16" else bits
    # Adding makes a signalling NaN quiet, and a negative zero keeps either zero.
    return whole.view(FLOATS[ty]).astype(numpy.longdouble) + -0.0


def random_bits(ty: str) -> numpy.ndarray:
    """Any bits, numbers of everyday size, and numbers near 1, in equal shares."""
    signs, spread = RANDOM.choice([-1, 1], SAMPLES), RANDOM.random(SAMPLES)
    everyday = encode(signs * numpy.exp2(16 * spread - 6), ty)
    near_one = encode(1 + signs * numpy.exp2(-(spread**2) * FORMATS[ty][1]), ty)
    anything = numpy.frombuffer(RANDOM.bytes(everyday.nbytes), everyday.dtype)
    shares = numpy.stack([anything, everyday, near_one])
    return shares[RANDOM.integers(0, 3, SAMPLES), numpy.arange(SAMPLES)]


@cache
def arguments(ty: str) -> tuple[numpy.ndarray, numpy.ndarray]:
    """They start with every pair of edges."""
    edges = encode(numpy.array([*EDGES, *(-float(edge) for edge in EDGES)]), ty)
    xs, ys = random_bits(ty), random_bits(ty)
    pairs = len(edges) ** 2
    xs[:pairs], ys[:pairs] = edges.repeat(len(edges)), numpy.tile(edges, len(edges))
    return xs, ys


def ulp_errors(found: numpy.ndarray, exact: numpy.ndarray, ty: str) -> numpy.ndarray:
    """An infinity counts as the number after the largest. A wrong sign or NaN is infinitely wrong."""
    exponent_bits, fraction_bits = FORMATS[ty]
    bias = 2 ** (exponent_bits - 1) - 1
    limit = numpy.ldexp(numpy.longdouble(1), bias + 1)
    size = numpy.minimum(abs(exact), limit)
    exponent = numpy.where(size == 0, 1 - bias, numpy.frexp(size)[1] - 1)
    distance = abs(numpy.minimum(abs(found), limit) - size)
    errors = numpy.ldexp(distance, fraction_bits - exponent.clip(1 - bias, bias))
    errors[numpy.signbit(found) != numpy.signbit(exact)] = numpy.inf
    errors[numpy.isnan(found) != numpy.isnan(exact)] = numpy.inf
    errors[numpy.isnan(found) & numpy.isnan(exact)] = 0
    return errors


def measure(kernel: MathKernel, module: cupy.RawModule) -> Iterator[str]:
    xs, ys = arguments(kernel.type)
    arrays = tuple(cupy.asarray(array) for array in (xs, ys, numpy.zeros_like(xs)))
    module.get_function(kernel.name)((SAMPLES // THREADS,), (THREADS,), arrays)
    x, y, found = (decode(bits, kernel.type) for bits in (xs, ys, arrays[2].get()))

    name = kernel.op.split(".")[1]
    in_numpy = "arc" + name[1:] if name.startswith("a") else name
    oracle = ORACLES.get(name) or getattr(numpy, in_numpy)
    exact = oracle(x, y) if kernel.op in BINARY else oracle(x)
    errors = ulp_errors(found, exact.astype(numpy.longdouble), kernel.type)
    at = errors.argmax()
    print(f"  {kernel.op} {kernel.type}: {float(errors[at]):.2f} ulp")
    slack = 0.5 if name in ROUNDED_ORACLES and kernel.type == "f64" else 0
    if not errors[at] <= kernel.bound + slack:
        yield f"{kernel.name} of {x[at]}, {y[at]} is {found[at]}, and not {exact[at]}"


def math_faults(module: cupy.RawModule) -> list[str]:
    with numpy.errstate(all="ignore"):
        return [fault for kernel in kernels() for fault in measure(kernel, module)]
