"""Compiles the kernels, and checks that they were rewritten: plain atomics would pass every run too."""

import re
import subprocess
import sys
from argparse import ArgumentParser
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from . import cuda, mlir
from .catalogue import (
    AS_INTEGER,
    CARRY,
    every_operation,
    local_rewrites,
    random_kernel,
    sinks,
)
from .kernel import Kernel, Memory

CLANG_FLAGS = """-x cuda --cuda-device-only --cuda-gpu-arch=sm_90 -nocudainc -nocudalib
--cuda-feature=+ptx87 -O2 -S -emit-llvm -o - -""".split()
CONVERSIONS = {"sm_": "nvptx", "gfx": "amdgpu", "metal": "air"}
COMBINED = " is combined "
REMARK = re.compile(r":(\d+):\d+: (?:remark|note): (.*)")


def fits_metal(memory: Memory) -> bool:
    in_halves = memory.sum.kind in ("addi", "subi", "andi", "ori", "xori")
    return memory.sum.bits < 64 or (in_halves and "reduction" in memory.promises)


@dataclass(frozen=True)
class Build:
    target: str
    combine: str
    language: str = "mlir"
    share: tuple[int, int] = (0, 1)
    """Which of the kernels it takes: the first, and the step. sm_90 has all that name a rewrite."""

    @property
    def name(self) -> str:
        return f"combining-{self.target}-{self.combine}-{self.language}"

    def kernels(self, seeds: range) -> list[Kernel]:
        """The chosen kernels, or random ones in their place."""
        named, (first, step) = [*sinks(), *local_rewrites()], self.share
        if seeds:
            kernels = [random_kernel(seed) for seed in seeds]
        elif self.combine == "off":
            kernels = [it for it in named if {CARRY, AS_INTEGER} & {*it.remarks}]
        elif self.target == "sm_90":
            kernels = [*named, *list(every_operation())[first::step]]
        else:
            kernels = [*every_operation(), *named][first::step]
        if self.target.startswith("metal"):
            return [it for it in kernels if all(map(fits_metal, it.memories))]
        return [cuda.in_cuda(it) if self.language == "cuda" else it for it in kernels]

    def source(self, kernels: list[Kernel], clang: str) -> str:
        if self.language == "cuda":
            return output_of([clang, *CLANG_FLAGS], cuda.source(kernels))[0]
        return mlir.source(kernels)

    def compile(
        self, tool: Path, source: str, kernels: list[Kernel], *flags: str
    ) -> tuple[str, dict[str, str]]:
        """Gives the output, and the remarks on each kernel."""
        family = next(to for start, to in CONVERSIONS.items() if start in self.target)
        command = [str(tool), f"--convert-atomic-to-{family}", "--explain", *flags]
        command += [f"--target={self.target}", f"--combine={self.combine}"]
        if self.language == "cuda":
            command.append("--assume=reduction,reassoc")
        output, messages = output_of(command, source)
        remarks = remarks_by_kernel(source, messages)
        faults = [
            f"{self.name}: no remark on {kernel.name} says '{part}':\n{remarks[kernel.name]}"
            for kernel in kernels
            for part in self.required_remarks(kernel)
            if part not in remarks[kernel.name]
        ]
        if faults:
            sys.exit("\n".join(faults))
        return output, remarks

    def required_remarks(self, kernel: Kernel) -> tuple[str, ...]:
        if self.target == "sm_90" and kernel.remarks:
            return kernel.remarks
        is_promised = any(
            len(it.promises) == 2 and it.width == 1 for it in kernel.updated
        )
        return (COMBINED,) if is_promised and self.combine != "off" else ()


GPU_BUILDS = (
    Build("sm_90", "auto"),
    Build("sm_90", "off"),
    Build("sm_90", "auto", "cuda"),
    Build("sm_70", "on", share=(0, 3)),
)


def output_of(command: list[str], text: str) -> tuple[str, str]:
    ran = subprocess.run(
        command, input=text, text=True, capture_output=True, check=False
    )
    if ran.returncode:
        errors = [it for it in ran.stderr.splitlines() if not REMARK.search(it)]
        sys.exit("\n".join((f"{' '.join(command)} failed:", *errors)))
    return ran.stdout, ran.stderr


def remarks_by_kernel(source: str, messages: str) -> dict[str, str]:
    owners, owner = [], ""
    for line in source.splitlines():
        if start := re.match(r"(?:gpu\.func|define)[^@]*@(\w+)", line):
            owner = start[1]
        owners.append(owner)
    remarks: dict[str, str] = defaultdict(str)
    for number, text in REMARK.findall(messages):
        remarks[owners[int(number) - 1]] += text + "\n"
    return remarks


def add_random_option(parser: ArgumentParser) -> None:
    def seeds(text: str) -> range:
        first, end = text.split(":")
        return range(int(first), int(end))

    about = "combine in random kernels with these seeds, and not in the chosen ones"
    parser.add_argument(
        "--random", type=seeds, default=range(0), metavar="FIRST:END", help=about
    )


def write_ptx(build: Build, tool: Path, clang: str, folder: Path, seeds: range) -> None:
    kernels = build.kernels(seeds)
    source = build.source(kernels, clang)
    (
        folder / f"{build.name}.{'ll' if build.language == 'cuda' else 'mlir'}"
    ).write_text(source)
    ptx, _ = build.compile(tool, source, kernels, "--emit=asm", "--audit")
    (folder / f"{build.name}.ptx").write_text(ptx)
