"""Sends one kernel's LLVM IR through our passes."""

import importlib
import re
import tempfile
from collections.abc import Callable
from typing import Any

from .._compile import Compiled
from .._diagnostics import Error
from ._explain import SourceLines, explanation
from ._messages import UnchangedWarning, report
from ._settings import Settings
from ._spelling import for_llvm_22, for_triton

Metadata = dict[str, Any]
Stage = Callable[[Any, Metadata], Any]

# In Triton's own IR. AMD's printing and assertions bring atomics later, which do not count.
_TRITON_ATOMIC = re.compile(r'(?<![^\s=])"?\w+\.(?:\w+_)?(?:atomic_|inline_asm)')
_LLVM_ATOMIC = re.compile(
    r"= (?:atomicrmw|cmpxchg) |@llvm\.(?:amdgcn|nvvm)\.[\w.]*atomic"
    r'| asm [a-z ]*"(?:[^"]*(?:[\s{;]|\\0[9A]))?(?:atom|red)\.'
)
_KERNEL = re.compile(r"^define .*_kernel .*?@([\w.$]+)", re.MULTILINE)
_PLACE = re.compile(r"^(?:\S+: )?error: ")
_DYNAMIC_MEMORY = re.compile(
    r"^(@global_smem = external .*global) \[\d+ x i8\], align (\d+)", re.MULTILINE
)
# Triton's layouts for tensor cores count on this, which they get by starting at address 0.
_DYNAMIC_ALIGNMENT = 1024
# The actions of the rules that leave an instruction as Triton's LLVM would make it.
_KEEPING_ACTIONS = {"native", "looping", "access", "encoding", "none"}


def wrap_stage(make_llvm_ir: Stage, target: Any, settings: Settings) -> Stage:
    """Triton's stage that makes LLVM IR, followed by our passes."""

    def stage(module: Any, metadata: Metadata) -> Any:
        # The stage lowers the module in place.
        may_have_atomic = _TRITON_ATOMIC.search(str(module))
        text = make_llvm_ir(module, metadata)
        if not (may_have_atomic and _LLVM_ATOMIC.search(str(text))):
            return text
        try:
            return _rewrite(str(text), _chip(target, metadata), metadata, settings)
        except Error as error:
            kernel = _KERNEL.search(str(text))
            name = kernel[1] if kernel else "a kernel"
            # The place is in text that the user never sees, and differs as a kernel is tuned.
            reason = _PLACE.sub("", str(error).splitlines()[0])
            report([UnchangedWarning(f"mlir-atomics left {name} as it was: {reason}")])
            return text

    return stage


def _chip(target: Any, metadata: Metadata) -> str:
    if target.backend == "cuda":
        # Triton compiles with this suffix. LLVM 22 knows no PTX after 9.0.
        chip = f"sm_{target.arch}{'a' if target.arch >= 90 else ''}"
        version = metadata.get("ptx_version")
        return f"{chip},ptx={min(version, 90)}" if version else chip
    if target.backend == "hip":
        return str(metadata.get("arch") or target.arch)
    raise Error(f"there is no target for Triton's back end {target.backend!r}")


def _rewrite(original: str, chip: str, metadata: Metadata, settings: Settings) -> str:
    text = for_llvm_22(original)
    if "reduction" in settings.assume:
        text = _with_dynamic_memory(text, metadata.get("shared") or 0)
    lowered = settings.lower(text, chip)
    if settings.explain:
        report(explanation(SourceLines(text), lowered, chip, settings))
    # On AMD, a promise changes the instruction that LLVM chooses for the same plan.
    if chip.startswith("sm_") and not _changes_an_atomic(lowered):
        return original
    text = for_triton(lowered.text, original)
    text = _DYNAMIC_MEMORY.sub(r"\1 [0 x i8], align \2", text)
    _check_that_triton_reads(text)
    return text


def _with_dynamic_memory(text: str, size: int) -> str:
    """Says how much shared memory the launch asks for, so that our arrays fit beside it."""

    def sized(declaration: re.Match[str]) -> str:
        alignment = max(int(declaration[2]), _DYNAMIC_ALIGNMENT)
        return f"{declaration[1]} [{size} x i8], align {alignment}"

    return _DYNAMIC_MEMORY.sub(sized, text)


def _changes_an_atomic(lowered: Compiled) -> bool:
    rules = (rule for it in lowered.diagnostics for rule in it.rules)
    return any(rule.action not in _KEEPING_ACTIONS for rule in rules)


def _check_that_triton_reads(text: str) -> None:
    """Triton's code generator ends the process on text that it cannot parse. Its linker does not."""
    library = importlib.import_module("triton._C.libtriton")
    mlir_context, llvm_context = library.ir.context(), library.llvm.context()
    library.ir.load_dialects(mlir_context)
    empty = library.ir.builder(mlir_context).create_module()
    module = library.llvm.to_module(empty, llvm_context)
    with tempfile.NamedTemporaryFile(suffix=".ll") as file:
        file.write(text.encode(errors="surrogateescape"))
        file.flush()
        try:
            library.llvm.link_extern_libs(module, [file.name])
        except ValueError:
            raise Error("Triton's LLVM cannot read what LLVM 22 wrote") from None
        finally:
            # It must go before its context.
            del module
