"""Waits for the program to import a module, which may take seconds or never happen."""

import importlib
import importlib.util
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

Action = Callable[[ModuleType], None]


def when_imported(name: str, action: Action) -> None:
    """Calls `action` as soon as the module has run, or now if it has."""
    if name in sys.modules:
        action(importlib.import_module(name))
    else:
        sys.meta_path.insert(0, _Finder(name, action))


class _Finder:
    """It stays on `sys.meta_path`, which another thread may be going through."""

    def __init__(self, name: str, action: Action) -> None:
        self.name, self.action, self.is_searching = name, action, False

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        if name != self.name or self.is_searching:
            return None
        self.is_searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.is_searching = False
        if spec is not None and spec.loader is not None:
            spec.loader = _Loader(spec.loader, self.action)  # type: ignore[assignment]
        return spec


class _Loader:
    def __init__(self, loader: Any, action: Action) -> None:
        self.loader, self.action = loader, action

    def __getattr__(self, name: str) -> Any:
        return getattr(self.loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self.loader
        if module.__spec__ is not None:
            module.__spec__.loader = self.loader
        self.loader.exec_module(module)
        self.action(module)
