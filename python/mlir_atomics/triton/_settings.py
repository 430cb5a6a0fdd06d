"""What the user has asked for, and the key that stands for it in caches."""

import hashlib
import uuid
from dataclasses import dataclass

from .. import __version__
from .._compile import Compiled, compile
from .._diagnostics import OptionError
from .._tool import Options, Words, tool_path

VARIABLE = "MLIR_ATOMICS_TRITON"

_OFF = ("", "0", "off", "false")
_ON = ("1", "on", "true")
# The other flags change the kind of input or output.
_OPTIONS = ("combine", "merge-lanes")


@dataclass(frozen=True)
class Settings:
    assume: tuple[str, ...]
    explain: bool
    options: tuple[tuple[str, str], ...]
    key: str

    @staticmethod
    def checked(assume: Words, explain: bool, options: Options | None) -> "Settings":
        """Finds a mistake now, where it would otherwise be a warning for each kernel."""
        words = ",".join([assume] if isinstance(assume, str) else assume).split(",")
        promises = tuple(sorted({word.strip() for word in words} - {""}))
        named = {
            name.replace("_", "-"): str(it) for name, it in (options or {}).items()
        }
        if unknown := sorted(named.keys() - _OPTIONS):
            known = " and ".join(_OPTIONS)
            raise OptionError(f"unknown option {unknown[0]!r}; Triton takes {known}")
        compile("", "sm_90", assume=promises, options=named)

        flags = tuple(sorted(named.items()))
        tool = tool_path().stat()
        # A kernel from a cache would explain nothing.
        fresh = uuid.uuid4() if explain else None
        identity = repr((promises, flags, tool.st_size, tool.st_mtime_ns, fresh))
        digest = hashlib.sha256(identity.encode()).hexdigest()[:32]
        key = f"mlir-atomics-{__version__}-{digest}"
        return Settings(promises, bool(explain), flags, key)

    @staticmethod
    def parse(text: str) -> "Settings | None":
        """Reads the environment variable, such as `reassoc,explain,combine=on`."""
        if text.strip().lower() in _OFF:
            return None
        words = text.replace(",", " ").split()
        options = dict(word.split("=", 1) for word in words if "=" in word)
        promises = [
            word
            for word in words
            if "=" not in word and word.lower() not in (*_ON, "explain")
        ]
        return Settings.checked(promises, "explain" in words, options)

    def __str__(self) -> str:
        """What `parse` reads."""
        options = ("=".join(option) for option in self.options)
        explain = ["explain"] if self.explain else []
        return ",".join([*self.assume, *explain, *options]) or _ON[0]

    def lower(self, text: str, chip: str) -> Compiled:
        """Lowers the atomics of LLVM IR, with a remark on each.

        It is not optimised again: Triton's code generator and ptxas do as well without.
        """
        return compile(
            text,
            chip,
            "llvm",
            name="kernel.ll",
            assume=self.assume,
            explain=True,
            # Starting threads takes longer than one kernel does.
            options={**dict(self.options), "mlir-disable-threading": True},
        )
