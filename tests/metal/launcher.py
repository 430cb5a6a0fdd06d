"""Runs a kernel of the bundle through a launcher, such as launch.swift."""

import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

PATIENCE_SECONDS = 120


class LaunchError(Exception):
    """The library did not load, or the kernel did not end."""


@dataclass(frozen=True)
class Kernel:
    launcher: Path
    library: Path
    name: str

    def __str__(self) -> str:
        return f"{self.name} in {self.library.name}"

    def launch(
        self,
        groups: Sequence[int],
        threads: Sequence[int],
        buffers: Sequence[bytes],
        threadgroup_bytes: int = 0,
    ) -> list[bytes]:
        """Gives what the buffers hold afterwards."""
        with tempfile.TemporaryDirectory() as folder:
            files = [Path(folder, str(slot)) for slot in range(len(buffers))]
            for slot, file in enumerate(files):
                file.write_bytes(buffers[slot])
            sizes = (*groups, *threads, threadgroup_bytes)
            command = (self.launcher, self.library, self.name, *sizes, *files)
            try:
                ran = subprocess.run(
                    [str(word) for word in command],
                    capture_output=True,
                    check=False,
                    timeout=PATIENCE_SECONDS,
                )
            except (OSError, subprocess.TimeoutExpired) as error:
                raise LaunchError(str(error)) from error
            if ran.returncode:
                message = ran.stderr.decode(errors="replace").strip()
                raise LaunchError(f"status {ran.returncode}: {message}")
            return [file.read_bytes() for file in files]
