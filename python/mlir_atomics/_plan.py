"""Asks what a target would do with an operation, without any IR."""

import json
from dataclasses import dataclass
from typing import Literal

from ._diagnostics import Rule, read_rules
from ._tool import Options, Words, flags, repeated, run


@dataclass(frozen=True)
class Plan:
    """What a target does with an operation. `str` gives the explanation."""

    outcome: Literal["plain", "native", "loop"]
    faster_with: tuple[str, ...]
    """The promises that would each make it faster."""
    explanation: str
    """The message and its notes, each on a line."""
    message: str
    """What it becomes and why, in one line."""
    notes: tuple[str, ...]
    rules: tuple[Rule, ...]

    def __str__(self) -> str:
        return self.explanation


def plan(
    operation: str,
    type: str | None,
    target: str,
    *,
    ordering: str = "relaxed",
    scope: str = "device",
    space: str = "global",
    assume: Words = (),
    unused: bool = False,
    per_element: bool = False,
    options: Options | None = None,
) -> Plan:
    """What `compile` would make of one operation.

    Args:
        operation: An RMW kind such as `fadd`; `load`, `store`, `cmpxchg` or `fence`;
            or `update`, for a body that is no single instruction.
        type: As in MLIR, such as `f32` or `vector<2xf16>`. A fence has None.
        target: As for `compile`.
        ordering: From `relaxed` to `seq_cst`.
        scope: From `thread` to `system`.
        space: The kind of memory, such as `global`, `workgroup` or `generic`.
        assume: Promises. `reduction` counts only with `unused`.
        unused: Whether nothing reads its results.
        per_element: Whether it is indivisible only over each element of its vector,
            or each part of its complex number.
        options: Other flags of `dialect-opt`, such as `{"exact-denormals": True}`.

    Raises:
        CompileError: The target cannot do it. The message gives the way out.
        OptionError: An argument is wrong.
    """
    words = [operation, type or ""]
    words += [f"order={ordering}", f"scope={scope}", f"space={space}"]
    words += ["unused"] if unused else []
    words += ["per_element"] if per_element else []
    # Spaces part the words of a query, so `vector<2 x f16>` must lose its own.
    query = " ".join("".join(word.split()) for word in words)
    arguments = flags(options) + flags({"plan": query, "target": target})
    answer = json.loads(run(arguments + repeated("assume", assume))[0])
    return Plan(
        answer["outcome"],
        tuple(answer["faster_with"]),
        answer["explanation"],
        answer["message"],
        tuple(answer["notes"]),
        read_rules(answer),
    )
