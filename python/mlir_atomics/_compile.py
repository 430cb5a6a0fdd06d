"""From MLIR or LLVM IR to a target's code."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from ._diagnostics import Diagnostic
from ._tool import DEFAULT_TIMEOUT, Options, Words, flags, repeated, run

Format = Literal[
    "mlir", "bytecode", "llvm", "asm", "obj", "metallib", "msl", "msl-body"
]
Path = str | os.PathLike[str]


@dataclass(frozen=True)
class Compiled:
    """The output of `compile`, with its warnings and remarks."""

    data: bytes = field(repr=False)
    diagnostics: tuple[Diagnostic, ...]

    @property
    def text(self) -> str:
        """The output of a text format. Bytes that are not UTF-8 become surrogates."""
        return self.data.decode(errors="surrogateescape")


def compile(
    source: str | bytes,
    target: str,
    emit: Format = "mlir",
    *,
    name: str = "<input>",
    assume: Words = (),
    explain: bool = False,
    deny: Words = (),
    audit: bool = False,
    link: Path | Iterable[Path] = (),
    opt_level: int | None = None,
    passes: Words | None = None,
    options: Options | None = None,
    timeout: float | None = DEFAULT_TIMEOUT,
) -> Compiled:
    """Lowers the atomics of a module for `target`, and gives it in the format `emit`.

    Args:
        source: MLIR text or bytecode, or LLVM IR text or bitcode.
        target: Such as `sm_90`, `gfx942`, `metal-4.1` or `x86-64-v3`.
        emit: The format, as for `dialect-opt --emit`.
        name: The file in diagnostics. If it ends in `.mlir` or `.ll`, that says which
            language text is in; otherwise the first line does.
        assume: Promises for every atomic, such as `reassoc`.
        explain: Whether to give a remark on what each atomic became.
        deny: What to make an error: `cas-loop`, `order-dependent`, or both.
        audit: Whether to check each atomic in the final code of `asm` or `obj`.
        link: Files of device bitcode to link, such as libdevice.
        opt_level: LLVM's optimisation level, 0 to 3.
        passes: Textual pipelines to run in place of the target's own pass.
        options: Other flags of `dialect-opt`, such as `{"merge-lanes": "on"}`.
        timeout: The seconds after which to give up, or None to wait for ever.

    Raises:
        CompileError: The input is wrong, or the target cannot do what it asks.
        OptionError: Another argument is wrong.
        ToolError: The compiler is missing, crashed or ran out of time.
    """
    libraries = [link] if isinstance(link, (str, os.PathLike)) else link
    arguments = [
        *flags(options),
        *flags({"target": target, "emit": emit, "stdin-name": name}),
        *flags({"explain": bool(explain), "audit": bool(audit)}),
        *repeated("assume", assume),
        *repeated("link", [os.fspath(path) for path in libraries]),
    ]
    if denied := deny if isinstance(deny, str) else ",".join(deny):
        arguments.append(f"--deny={denied}")
    if opt_level is not None:
        arguments.append(f"-O={opt_level}")
    if passes is None:
        arguments.append("--convert-atomics")
    else:
        arguments += repeated("pass-pipeline", passes)
    return Compiled(*run(arguments, _as_bytes(source), timeout))


def targets() -> tuple[str, ...]:
    """The names of the targets. Any other x86-64 or AArch64 CPU that LLVM knows is one too."""
    return tuple(run(["--list-targets"])[0].decode().split())


def _as_bytes(source: str | bytes) -> bytes:
    if isinstance(source, (bytes, bytearray, memoryview)):
        return bytes(source)
    if not isinstance(source, str):
        raise TypeError(f"source must be str or bytes, not {type(source).__name__}")
    try:
        return source.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        return source.encode(errors="surrogatepass")
