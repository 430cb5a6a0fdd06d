"""Writes the float constants of newer LLVM text as LLVM 22 reads them, bit for bit.

Newer text has `f0x3727C5AC`, `-inf`, `+qnan`, and decimals that the type must round.
"""

import re
import struct
from dataclasses import dataclass
from fractions import Fraction


@dataclass(frozen=True)
class _Format:
    exponent_bits: int
    fraction_bits: int

    @property
    def infinity(self) -> int:
        return ((1 << self.exponent_bits) - 1) << self.fraction_bits

    def bits_of(self, literal: str) -> int:
        if literal.startswith("f0x"):
            return int(literal[1:], 16)
        sign = literal.startswith("-") << (self.exponent_bits + self.fraction_bits)
        word, _, payload = literal.lstrip("+-").rstrip(")").partition("(")
        if word == "inf":
            return sign | self.infinity
        if word.endswith("nan"):
            quiet = (word != "snan") << (self.fraction_bits - 1)
            return sign | self.infinity | quiet | int(payload or "0", 16)
        return sign | self.nearest(Fraction(word))

    def nearest(self, value: Fraction) -> int:
        """Going through Python's float would round twice."""
        if value == 0:
            return 0
        lowest = 2 - (1 << (self.exponent_bits - 1))
        exponent = value.numerator.bit_length() - value.denominator.bit_length()
        exponent = max(exponent - (value < Fraction(2) ** exponent), lowest)
        steps = round(value / Fraction(2) ** (exponent - self.fraction_bits))
        return min(((exponent - lowest) << self.fraction_bits) + steps, self.infinity)


_FORMATS = {
    "half": _Format(5, 10),
    "bfloat": _Format(8, 7),
    "float": _Format(8, 23),
    "double": _Format(11, 52),
}

# Strings, comments and names are matched only so that nothing inside them is.
_TOKEN = re.compile(
    r"""
    "[^"]*" | ;.* | [%@!$][-\w.$]+
    | \b(?P<type>half|bfloat|float|double)\b
    | (?<![\w.])(?P<literal>
        f0x[0-9A-Fa-f]+ | [-+](?:inf|qnan|s?nan\(0x[0-9A-Fa-f]+\)) | [-+]?\d+\.\d+e[-+]\d+
    )
    """,
    re.VERBOSE,
)


# A matmul is half a megabyte of text, and few of its lines have a constant.
_HINTS = ("f0x", "inf", "nan", "e+", "e-")


def respell_floats(text: str) -> str:
    return "\n".join(
        _respell_line(line) if any(map(line.__contains__, _HINTS)) else line
        for line in text.split("\n")
    )


def _respell_line(line: str) -> str:
    # A constant always has the last type that was named before it.
    last_type = "double"

    def respell(token: re.Match[str]) -> str:
        nonlocal last_type
        last_type = token["type"] or last_type
        if token["literal"] is None:
            return token[0]
        return _hexadecimal(last_type, _FORMATS[last_type].bits_of(token["literal"]))

    return _TOKEN.sub(respell, line)


def _hexadecimal(type_name: str, bits: int) -> str:
    if type_name in ("half", "bfloat"):
        return f"0x{'H' if type_name == 'half' else 'R'}{bits:04X}"
    return f"0x{_as_double(bits) if type_name == 'float' else bits:016X}"


def _as_double(bits: int) -> int:
    """LLVM 22 writes a float as the double with its value.

    No float is converted, as that may change a NaN, or flush a subnormal.
    """
    sign, exponent, fraction = bits >> 31 << 63, bits >> 23 & 0xFF, bits & 0x7FFFFF
    if exponent == 0:
        return sign | int.from_bytes(struct.pack(">d", fraction * 2.0**-149), "big")
    exponent = 0x7FF if exponent == 0xFF else exponent - 127 + 1023
    return sign | exponent << 52 | fraction << 29
