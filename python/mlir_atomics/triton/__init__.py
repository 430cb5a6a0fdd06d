"""Sends the atomics of Triton's kernels, and so of `torch.compile`, through our passes.

    import mlir_atomics.triton
    mlir_atomics.triton.enable(assume=["reassoc", "float_neighbour"])

Or, with no change to the program, set `MLIR_ATOMICS_TRITON=reassoc,float_neighbour`.
"""

import os
import warnings
from types import ModuleType

from .._diagnostics import Error
from .._tool import Options, Words
from . import _hook, _inductor
from ._imports import when_imported
from ._messages import UnchangedWarning
from ._settings import VARIABLE, Settings

__all__ = ["Enabled", "UnchangedWarning", "disable", "enable"]


class Enabled:
    """What `enable` returns. At the end of a `with` block, it puts back what held before."""

    def __init__(self, before: Settings | None) -> None:
        self._before = before

    def __enter__(self) -> "Enabled":
        return self

    def __exit__(self, *_: object) -> None:
        _switch(self._before)


def enable(
    assume: Words = (), *, explain: bool = False, options: Options | None = None
) -> Enabled:
    """Acts on the kernels that Triton compiles from now on, in all threads and new children.

    Args:
        assume: Promises for every atomic of those kernels, such as `reassoc`.
        explain: Whether to print what each atomic became, and what blocks a gain.
        options: Other flags of `dialect-opt`, such as `{"merge-lanes": "on"}`.

    Raises:
        OptionError: A promise or an option is wrong.
        ToolError: The compiler is missing.
        ImportError: Triton is missing, or older than 3.6.
    """
    settings = Settings.checked(assume, explain, options)
    # This comes first, as the import of Triton may act on the environment variable.
    _hook.require_triton()
    before = _hook.current()
    _switch(settings)
    return Enabled(before)


def disable() -> None:
    """Leaves later kernels to Triton alone, and gives it back the hook that it had."""
    _switch(None)


def _switch(settings: Settings | None) -> None:
    if settings is None:
        os.environ.pop(VARIABLE, None)
    else:
        os.environ[VARIABLE] = str(settings)
    _inductor.use(settings)


def _enable_by_variable(_triton: ModuleType) -> None:
    """The program has not asked for us, so a mistake here must not stop it."""
    try:
        if settings := Settings.parse(os.environ.get(VARIABLE, "")):
            _inductor.use(settings)
    except (Error, ImportError) as error:
        warnings.warn(f"{VARIABLE} is ignored: {error}", UnchangedWarning, stacklevel=1)


# If the variable is set, mlir_atomics.pth imports this module as Python starts.
if os.environ.get(VARIABLE):
    when_imported("triton", _enable_by_variable)
