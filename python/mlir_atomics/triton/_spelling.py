"""Carries LLVM text between Triton's LLVM, which may be older or newer, and LLVM 22."""

import re
from collections.abc import Callable

from ._floats import respell_floats

# Patterns start with plain text, and not with `^`, which makes a search many times slower.
_TRIPLE = re.compile(r'target triple = "[\w.-]+"$', re.MULTILINE)
_LAYOUT = re.compile(r'target datalayout = "[\w:-]+"$', re.MULTILINE)
_ATTRIBUTES = re.compile(r"\nattributes #(\d+) = .*")
_INTRINSIC = re.compile(r"@(llvm\.[\w.]+)")
_VENDOR_DECLARATION = re.compile(
    r"\ndeclare (?P<result>.*) @(?P<name>llvm\.(?:nvvm|amdgcn)\.[\w.]+)"
    r"\((?P<parameters>.+)\).* #(?P<attributes>\d+)"
)
# LLVM 22 leaves an intrinsic alone if it does not know the name.
_HIDDEN = "llvm.hidden."


def for_llvm_22(text: str) -> str:
    """Each line keeps its number."""
    text = _TRIPLE.sub(lambda it: re.sub(r'"amdgpu[^-]*-', '"amdgcn-', it[0]), text)
    text = _in_attributes(
        text, r"target_mem: (\w+)", r"target_mem0: \1, target_mem1: \1"
    )
    arithmetic = _arithmetic_intrinsics(text)
    text = _rename(text, lambda name: _HIDDEN + name if name in arithmetic else name)
    return respell_floats(text)


def for_triton(text: str, original: str) -> str:
    """Undoes `for_llvm_22`, and takes out what LLVM 22 added by itself.

    Every LLVM so far reads the old float constants.
    """
    text = _rename(text, lambda name: name.removeprefix(_HIDDEN))
    for line in (_TRIPLE, _LAYOUT):
        text = _put_back(line, text, original)
    both = r"target_mem0: (\w+), target_mem1: \1"
    if "target_mem: " in original:
        text = _in_attributes(text, both, r"target_mem: \1")
    elif "target_mem0: " not in original:
        text = _in_attributes(text, f", {both}", "")
    # Triton names the chip and its features to the code generator itself.
    for word in ("nocreateundeforpoison", '"target-cpu"', '"target-features"'):
        if word not in original:
            text = _in_attributes(text, rf' {word}(="[^"]*")?', "")
    # LLVM refuses an empty group, and ignores a string that it does not know.
    return _in_attributes(text, r"= \{ \}$", '= { "none" }')


def _arithmetic_intrinsics(text: str) -> set[str]:
    """The vendors' intrinsics that only compute a number from numbers.

    Our passes need not know them. LLVM 22 would give some a name that Triton's LLVM
    lacks, such as `llvm.nvvm.ex2.approx.f32`, and refuse others whose type has changed.
    """
    pure = {it[1] for it in _ATTRIBUTES.finditer(text) if "memory(none)" in it[0]}
    return {
        it["name"]
        for it in _VENDOR_DECLARATION.finditer(text)
        if it["attributes"] in pure and "ptr" not in it["result"] + it["parameters"]
    }


def _rename(text: str, new_name: Callable[[str], str]) -> str:
    def rename(found: re.Match[str]) -> str:
        line = text.rfind("\n", 0, found.start()) + 1
        is_in_string = text.count('"', line, found.start()) % 2 == 1
        return found[0] if is_in_string else f"@{new_name(found[1])}"

    return _INTRINSIC.sub(rename, text)


def _in_attributes(text: str, pattern: str, replacement: str) -> str:
    return _ATTRIBUTES.sub(lambda it: re.sub(pattern, replacement, it[0]), text)


def _put_back(line: re.Pattern[str], text: str, original: str) -> str:
    theirs = line.search(original)
    return line.sub(lambda _: theirs[0] if theirs else "", text, count=1)
