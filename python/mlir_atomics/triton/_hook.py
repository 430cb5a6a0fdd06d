"""Joins Triton's pipeline and its cache keys. Triton has one hook for a whole process."""

import functools
import hashlib
import importlib
from typing import Any

from ._kernel import wrap_stage
from ._settings import Settings


class _Hook:
    """Triton's `add_stages_inspection_hook`, which first calls the one that it replaced."""

    def __init__(self, settings: Settings, previous: Any) -> None:
        self.settings: Settings | None = settings
        self.previous = previous
        self.key = settings.key
        self.hash = hashlib.sha256(settings.key.encode()).hexdigest()

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        theirs = self.previous(*arguments, **named) if self.previous else None
        # After 3.6, Triton calls it without stages at each launch, for a key and its hash.
        given = dict(zip(("self", "stages"), arguments), **named)
        stages, (key, digest) = given.get("stages"), theirs or ("", "")
        if self.settings is None:
            return key, digest
        if stages is not None and "llir" in stages:
            target = given["self"].target
            stages["llir"] = wrap_stage(stages["llir"], target, self.settings)
        return f"{key}{self.key}", f"{digest}{self.hash}"


_installed: _Hook | None = None


def current() -> Settings | None:
    return _installed.settings if _installed else None


def require_triton() -> Any:
    """Imports Triton, and gives the knobs that hold its hook."""
    triton = importlib.import_module("triton")
    knobs = getattr(getattr(triton, "knobs", None), "runtime", None)
    if not hasattr(knobs, "add_stages_inspection_hook"):
        version = getattr(triton, "__version__", "unknown")
        raise ImportError(f"mlir-atomics needs Triton 3.6 or later, not {version}")
    return knobs


def use(settings: Settings | None) -> None:
    global _installed
    if _installed is not None:
        knobs = require_triton()
        if knobs.add_stages_inspection_hook is _installed:
            knobs.add_stages_inspection_hook = _installed.previous
        # A later hook may still call it.
        _installed.settings, _installed = None, None
    if settings is not None:
        knobs = require_triton()
        _join_cache_keys()
        _installed = _Hook(settings, knobs.add_stages_inspection_hook)
        knobs.add_stages_inspection_hook = _installed


@functools.cache
def _join_cache_keys() -> None:
    """Triton 3.6 asks its hook for no key, and nor does Inductor."""
    # The cache on disk, and the source of each of Inductor's kernels, have the back end's hash.
    for backend in importlib.import_module("triton.backends").backends.values():
        _extend_key(backend.compiler, "hash")
    # Each `@triton.jit` function also keeps its kernels in memory.
    _extend_key(importlib.import_module("triton.runtime.jit"), "compute_cache_key")


def _extend_key(owner: Any, name: str) -> None:
    """While we are disabled, the function gives what it always did."""
    original = getattr(owner, name, None)
    if original is None:
        return

    @functools.wraps(original)
    def extended(*arguments: Any, **named: Any) -> Any:
        key, hook = original(*arguments, **named), _installed
        return key if hook is None else f"{key}-{hook.key}"

    setattr(owner, name, extended)
