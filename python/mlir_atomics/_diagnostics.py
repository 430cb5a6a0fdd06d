"""Diagnostics as objects, and errors as exceptions."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

Outcome = Literal["plain", "native", "loop", "combined", "packed", "unchanged"]


@dataclass(frozen=True)
class Position:
    """A place in the input. Lines and columns count from 1."""

    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


@dataclass(frozen=True)
class Note:
    """A further line of a diagnostic, such as a rule, an obstacle or a piece of advice."""

    position: Position | None
    message: str

    def __str__(self) -> str:
        return f"{_place(self.position)}note: {self.message}"


@dataclass(frozen=True)
class Rule:
    """A row of a table that took part in a decision."""

    file: str
    line: int
    action: str
    reason: str


@dataclass(frozen=True)
class Advice:
    """Promises and flags of `dialect-opt` that would help, if all of them were given."""

    promises: tuple[str, ...]
    flags: tuple[str, ...]


@dataclass(frozen=True)
class Diagnostic:
    """An error, a warning or a remark. `str` gives it as `dialect-opt` prints it."""

    severity: Literal["error", "warning", "remark"]
    position: Position | None
    message: str
    notes: tuple[Note, ...] = ()
    outcome: Outcome | None = None
    """What the op became, for a remark and for the error of `deny="cas-loop"`."""
    rules: tuple[Rule, ...] = ()
    promises: tuple[str, ...] = ()
    """The promises that would each help alone."""
    flags: tuple[str, ...] = ()
    """The flags that would each help alone."""
    advice: tuple[Advice, ...] = ()
    """Each set of promises and flags that would help."""

    def __str__(self) -> str:
        first = f"{_place(self.position)}{self.severity}: {self.message}"
        return "\n".join((first, *map(str, self.notes)))


def _place(position: Position | None) -> str:
    return f"{position}: " if position else ""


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


def read_rules(fields: dict[str, Any]) -> tuple[Rule, ...]:
    """The rules of a diagnostic or a plan in JSON."""
    return tuple(
        Rule(it["file"], it["line"], it["action"], it["reason"])
        for it in fields.get("rules", ())
    )


def _from_json(line: str) -> Diagnostic:
    fields = json.loads(line)
    severity, advice = fields["severity"], fields.get("advice", ())
    return Diagnostic(
        severity,
        _position(fields),
        fields["message"],
        tuple(Note(_position(it), it["message"]) for it in fields.get("notes", ())),
        fields.get("outcome"),
        read_rules(fields),
        tuple(fields.get("promises", ())),
        tuple(fields.get("flags", ())),
        tuple(Advice(tuple(it["promises"]), tuple(it["flags"])) for it in advice),
    )


def _position(fields: dict[str, Any]) -> Position | None:
    place = fields["position"]
    return Position(place["file"], place["line"], place["column"]) if place else None
