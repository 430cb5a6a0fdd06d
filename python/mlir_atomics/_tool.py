"""Finds `dialect-opt`, and runs it."""

import os
import re
import signal
import subprocess
import sysconfig
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ._diagnostics import (
    CompileError,
    Diagnostic,
    Error,
    OptionError,
    ToolError,
    read_diagnostics,
)

Words = str | Iterable[str]
Options = Mapping[str, str | int | bool]

DEFAULT_TIMEOUT = 300.0

_VARIABLE = "MLIR_ATOMICS_DIALECT_OPT"
_EXCEPTIONS: dict[int, type[Error]] = {1: CompileError, 2: OptionError}


def tool_path() -> Path:
    """The `dialect-opt` that came with this package, or that `MLIR_ATOMICS_DIALECT_OPT` names.

    The `PATH` is not searched, as it may lead to another version.
    """
    if named := os.environ.get(_VARIABLE):
        return Path(named).absolute()
    packages = Path(__file__).parents[1]
    # With pip's --target, the programs are beside the packages.
    folders = [packages / "bin"]
    # Otherwise the packages are in PREFIX/lib/python3.N/site-packages.
    if packages.name in ("site-packages", "dist-packages"):
        folders += [prefix / "bin" for prefix in packages.parents[2:3]]
    folders.append(Path(sysconfig.get_path("scripts")))
    for folder in folders:
        if (folder / "dialect-opt").is_file():
            return folder / "dialect-opt"
    raise ToolError(
        f"there is no dialect-opt in {' or '.join(map(str, folders))}; "
        f"install mlir-atomics again, or name the program in {_VARIABLE}"
    )


def repeated(name: str, values: Words) -> list[str]:
    """A flag for each value. A string is one value."""
    return [f"--{name}={v}" for v in ([values] if isinstance(values, str) else values)]


def flags(options: Options | None) -> list[str]:
    """The command line for `options`. True is a flag with no value, and False is none."""
    words = []
    for name, value in (options or {}).items():
        if not re.fullmatch(r"[a-z][a-z0-9_-]+", name):
            raise OptionError(f"unknown option {name!r}; write it without its dashes")
        flag = "--" + name.replace("_", "-")
        if value is not False:
            words.append(flag if value is True else f"{flag}={value}")
    return words


def run(
    arguments: Sequence[str],
    stdin: bytes = b"",
    timeout: float | None = DEFAULT_TIMEOUT,
) -> tuple[bytes, tuple[Diagnostic, ...]]:
    """The tool's output and diagnostics. A failure is an exception."""
    command = [str(tool_path()), *arguments, "--diagnostics=json"]
    try:
        # It kills the child on a timeout, and on any other exception.
        done = subprocess.run(
            command, input=stdin, capture_output=True, timeout=timeout
        )
    except subprocess.TimeoutExpired:
        raise ToolError(f"dialect-opt was stopped after {timeout} s") from None
    except OSError as error:
        raise ToolError(f"cannot run {command[0]}: {error.strerror}") from error
    except ValueError as error:
        raise OptionError(f"an argument cannot be passed on: {error}") from error

    diagnostics, other_text = read_diagnostics(done.stderr)
    status = done.returncode
    # A process that ignores SIGCHLD sees the status 0 for every child.
    if status == 0 and any(each.severity == "error" for each in diagnostics):
        status = 1
    elif status == 0 and not done.stdout and _ignores_children():
        raise ToolError(f"dialect-opt wrote nothing\n{other_text}".strip(), diagnostics)
    if status == 0:
        # LLVM prints a few warnings itself.
        others = [Diagnostic("warning", None, other_text)] if other_text else []
        return done.stdout, (*diagnostics, *others)
    if status not in _EXCEPTIONS:
        cause = signal.strsignal(-status) if status < 0 else f"status {status}"
        message = f"dialect-opt crashed ({cause}); please report it with this input"
        raise ToolError(f"{message}\n{other_text}".strip(), diagnostics)
    if other_text:
        # The usage that follows a wrong flag is about the command line.
        message = other_text.split("\n\nUsage:")[0].split("\n\nFor more information")[0]
        diagnostics.append(Diagnostic("error", None, message.removeprefix("error: ")))
    errors = "\n".join(str(each) for each in diagnostics if each.severity == "error")
    raise _EXCEPTIONS[status](errors or "dialect-opt gave no reason", diagnostics)


def _ignores_children() -> bool:
    return signal.getsignal(signal.SIGCHLD) == signal.SIG_IGN
