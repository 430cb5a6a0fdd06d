"""Reaches the caches and the worker processes of `torch.compile`, without importing PyTorch."""

import functools
import sys
from typing import Any

from . import _hook
from ._imports import when_imported
from ._messages import Message, UnchangedWarning, holding, report
from ._settings import Settings


def use(settings: Settings | None) -> None:
    """Switches both Triton and Inductor to these settings."""
    _hook.use(settings)
    if settings is not None:
        _join_inductor()
    # Inductor remembers the hash of Triton's back end, which now has another key.
    utilities = sys.modules.get("torch.utils._triton")
    backend_hash: Any = getattr(utilities, "triton_hash_with_backend", None)
    if hasattr(backend_hash, "cache_clear"):
        backend_hash.cache_clear()


@functools.cache
def _join_inductor() -> None:
    when_imported("torch._inductor.codecache", _join_graph_keys)
    when_imported("torch._inductor.async_compile", _join_workers)


def _join_graph_keys(codecache: Any) -> None:
    """The graph caches hold compiled kernels. Their keys cover each field of these details."""
    if not _has(codecache, "FxGraphHashDetails", "its caches may ignore our settings"):
        return
    details = codecache.FxGraphHashDetails
    initialise = details.__init__

    @functools.wraps(initialise)
    def with_our_key(self: Any, *arguments: Any, **named: Any) -> None:
        initialise(self, *arguments, **named)
        if settings := _hook.current():
            self.mlir_atomics_key = settings.key

    details.__init__ = with_our_key


def _join_workers(async_compile: Any) -> None:
    name = "_worker_compile_triton"
    if _has(async_compile, name, "set TORCHINDUCTOR_COMPILE_THREADS=1"):
        setattr(async_compile, name, _Task(getattr(async_compile, name)))


def _has(module: Any, name: str, otherwise: str) -> bool:
    """These names are private, and PyTorch must still import if one has gone."""
    if not hasattr(module, name):
        message = f"mlir-atomics finds no {name} in this PyTorch; {otherwise}"
        report([UnchangedWarning(message)])
    return hasattr(module, name)


class _Task:
    """What Inductor sends to a worker for each kernel.

    It takes our settings along, as the worker may have started under others.
    """

    def __init__(self, function: Any) -> None:
        self.function = function

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self.function(*arguments, **named)

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial, (_run_in_worker, _hook.current(), self.function)


def _run_in_worker(
    settings: Settings | None, function: Any, /, *arguments: Any, **named: Any
) -> Any:
    # This comes first, as the import of Triton may act on the environment variable.
    _hook.require_triton()
    _hook.use(settings)
    with holding() as messages:
        result = function(*arguments, **named)
    return _Reply(result, messages) if messages else result


class _Reply:
    """Unpickling this reports the messages, and gives the result."""

    def __init__(self, result: Any, messages: list[Message]) -> None:
        # Each block size that Inductor tries says the same.
        self.result, self.messages = (
            result,
            list({str(it): it for it in messages}.values()),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return _receive, (self.result, self.messages)


def _receive(result: Any, messages: list[Message]) -> Any:
    try:
        report(messages)
    except UnchangedWarning as warning:
        # A filter has made it an error, which would stop the thread that serves the pool.
        report([str(warning)])
    return result
