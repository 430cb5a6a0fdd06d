"""Lowers atomics to Metal, AMDGPU, NVPTX, x86 and AArch64, from MLIR or LLVM IR.

Each call runs `dialect-opt` in a child process. So threads may call freely, other
copies of LLVM in this process are no problem, and no input can crash it.
"""

from importlib import import_module
from types import ModuleType

from ._compile import Compiled, Format, compile, targets
from ._diagnostics import (
    Advice,
    CompileError,
    Diagnostic,
    Error,
    Note,
    OptionError,
    Outcome,
    Position,
    Rule,
    ToolError,
)
from ._plan import Plan, plan
from ._tool import tool_path

__version__ = "0.1.0"

__all__ = [
    "Advice",
    "CompileError",
    "Compiled",
    "Diagnostic",
    "Error",
    "Format",
    "Note",
    "OptionError",
    "Outcome",
    "Plan",
    "Position",
    "Rule",
    "ToolError",
    "compile",
    "plan",
    "targets",
    "tool_path",
]


def __getattr__(name: str) -> ModuleType:
    """Imports `mlir_atomics.triton` when it is first used."""
    if name != "triton":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(".triton", __name__)
