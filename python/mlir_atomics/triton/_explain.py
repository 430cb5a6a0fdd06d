"""Says what a kernel's atomics became, at their lines of Python."""

import os
import re
from collections.abc import Iterator

from .._compile import Compiled
from .._diagnostics import Diagnostic, Error
from ._settings import Settings

_NODE = re.compile(r"^!(\d+) = (.*)$", re.MULTILINE)
# An update with Triton's default ordering. An exchange is most likely a lock's.
_DEFAULT_UPDATE = re.compile(
    r"(atomicrmw (?!xchg).*) acq_rel|((?:atom|red)(?:\.\w+)*)\.acq_rel(?![\w.]*\.(?:cas|exch))"
)
# On AMD, Triton's barriers have fences, and its printing has atomics.
_TRITONS_OWN = re.compile(r'fence syncscope\("workgroup"\)|syncscope\("one-as"\)')
_DEFAULT = (
    "Triton's default ordering, acq_rel, is kept, and blocks a gain; if no other access "
    'is ordered by this one, pass sem="relaxed"'
)


class SourceLines:
    """LLVM IR, with the way from its lines to the lines that they were compiled from."""

    def __init__(self, text: str) -> None:
        self.text, self.lines = text, text.split("\n")
        self.nodes = dict(_NODE.findall(text))

    def instruction(self, diagnostic: Diagnostic) -> str:
        line = diagnostic.position.line if diagnostic.position else 0
        return self.lines[line - 1] if 0 < line <= len(self.lines) else ""

    def place(self, diagnostic: Diagnostic) -> str:
        location = self._follow(self.instruction(diagnostic), "!dbg")
        file = self._follow(self._follow(location, "scope:"), "file:")
        path = re.search(r'filename: "(.*)", directory: "([^"]*)"', file)
        line = re.search(r"line: (\d+)", location)
        if not (path and line):
            return "<kernel>"
        # LLVM writes each byte that is not plain ASCII as a backslash and two digits.
        escaped = os.path.join(path[2], path[1]).encode()
        name = re.sub(rb"\\([0-9A-F]{2})", lambda it: bytes([int(it[1], 16)]), escaped)
        return f"{name.decode(errors='replace')}:{line[1]}"

    def _follow(self, text: str, field: str) -> str:
        reference = re.search(rf"{field} !(\d+)", text)
        return str(self.nodes.get(reference[1], "")) if reference else ""


def explanation(
    source: SourceLines, lowered: Compiled, chip: str, settings: Settings
) -> list[str]:
    """A line of Python is many instructions, so each message is given once for it."""
    shown = [
        it
        for it in lowered.diagnostics
        if not _TRITONS_OWN.search(source.instruction(it))
    ]
    messages = [_printed(source, it, f"{it.severity}: ") for it in shown]
    messages += _blocked_by_default(source, lowered, chip, settings)
    messages += (
        f"{place}: note: {_DEFAULT}" for place in _fenced_by_default(source, shown)
    )
    return list(dict.fromkeys(messages))


def _printed(source: SourceLines, diagnostic: Diagnostic, label: str) -> str:
    place = source.place(diagnostic)
    notes = (f"{place}: note: {note.message}" for note in diagnostic.notes)
    return "\n".join((f"{place}: {label}{diagnostic.message}", *notes))


def _words(diagnostic: Diagnostic) -> str:
    return "\n".join((diagnostic.message, *(it.message for it in diagnostic.notes)))


def _fenced_by_default(source: SourceLines, remarks: list[Diagnostic]) -> list[str]:
    """On AMD, Triton may write acq_rel as a release before its updates, and an acquire after."""

    def places(pattern: str) -> set[str]:
        found = (it for it in remarks if re.search(pattern, source.instruction(it)))
        return {source.place(it) for it in found}

    return sorted(places(r" release\b") & places(r" acquire\b") - places("xchg|swap"))


def _blocked_by_default(
    source: SourceLines, lowered: Compiled, chip: str, settings: Settings
) -> Iterator[str]:
    """Asks what relaxed updates would become. That code is thrown away."""
    relaxed_text = _DEFAULT_UPDATE.sub(
        lambda it: f"{it[1]} monotonic" if it[1] else f"{it[2]}.relaxed", source.text
    )
    if relaxed_text == source.text:
        return
    try:
        relaxed = settings.lower(relaxed_text, chip)
    except Error:
        return
    known = {_words(it).replace("acq_rel", "relaxed") for it in lowered.diagnostics}
    for remark in relaxed.diagnostics:
        if (
            _DEFAULT_UPDATE.search(source.instruction(remark))
            and _words(remark) not in known
        ):
            yield f"{source.place(remark)}: note: {_DEFAULT}"
            yield _printed(source, remark, "note: then, ")
