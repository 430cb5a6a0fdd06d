"""Diagnostics as objects, and errors as exceptions."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Position:
    """A place in the input. Lines and columns count from 1."""

    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


@dataclass(frozen=True)
class Diagnostic:
    """An error, a warning or a remark. `str` gives it as `dialect-opt` prints it."""

    severity: Literal["error", "warning", "remark"]
    position: Position | None
    message: str

    def __str__(self) -> str:
        place = f"{self.position}: " if self.position else ""
        return f"{place}{self.severity}: {self.message}"


class Error(Exception):
    """The base of this package's exceptions.

    `diagnostics` has the errors, and any warnings and remarks that came with them.
    """

    def __init__(self, message: str, diagnostics: Iterable[Diagnostic] = ()) -> None:
        super().__init__(message)
        self.diagnostics = tuple(diagnostics)


class CompileError(Error):
    """The input is wrong, or the target cannot do what it asks."""


class OptionError(Error, ValueError):
    """The call is wrong: it has an unknown target, format, promise, option or pass."""


class ToolError(Error):
    """`dialect-opt` is missing, crashed or ran out of time."""


def read_diagnostics(stderr: bytes) -> tuple[list[Diagnostic], str]:
    """The diagnostics of `--diagnostics=json`, and whatever else was printed."""
    diagnostics, rest = [], []
    # A message may hold characters that only `str.splitlines` would split at.
    for line in stderr.decode(errors="replace").split("\n"):
        try:
            diagnostics.append(_from_json(line))
        except (ValueError, KeyError, TypeError, RecursionError):
            rest.append(line)
    return diagnostics, "\n".join(rest).strip()


def _from_json(line: str) -> Diagnostic:
    fields = json.loads(line)
    place = fields["position"]
    position = place and Position(place["file"], place["line"], place["column"])
    return Diagnostic(fields["severity"], position, fields["message"])
