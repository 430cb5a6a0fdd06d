"""Runs the bundle that `make metal-bundle` wrote. It needs only Python 3.9.

Usage: python3 tests/metal/run.py build/metal-tests build/launch-metal

Exits with 1 if a test fails, or if none can run.
"""

import argparse
import json
import platform
import sys
from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import litmus
from launcher import Kernel, LaunchError

# A test in manifest.json.
Entry = dict[str, Any]


def differences(found: bytes, expected: bytes, tolerance: float) -> Iterator[str]:
    """With a tolerance, which is relative, the words are floats."""
    if len(found) != len(expected):
        yield f"it has {len(found)} bytes, not {len(expected)}"
        return
    code = "f" if tolerance else "I"
    found_words = array(code, found)
    for index, right in enumerate(array(code, expected)):
        word = found_words[index]
        if not abs(word - right) <= tolerance * abs(right):
            yield f"word {index} is {word}, not {right}"


def case_faults(kernel: Kernel, case: Entry, folder: Path) -> Iterator[str]:
    initial = [(folder / it["initial"]).read_bytes() for it in case["buffers"]]
    results = kernel.launch(
        case["groups"], case["threads"], initial, case["threadgroup_bytes"]
    )
    for slot, buffer in enumerate(case["buffers"]):
        expected = (folder / buffer["expected"]).read_bytes()
        wrong = list(differences(results[slot], expected, buffer["tolerance"] or 0))
        if wrong:
            yield f"buffer {slot}: {wrong[0]} ({len(wrong)} differences)"


def faults(
    kernel: Kernel, test: Entry, folder: Path, effort: litmus.Effort
) -> Iterator[str]:
    try:
        if test["kind"] == "case":
            yield from case_faults(kernel, test, folder)
        elif test["kind"] == "spin_lock":
            yield from litmus.spin_lock_faults(kernel, effort)
        else:
            weak, is_forbidden = test["weak_outcome"], test["forbids_weak"]
            yield from litmus.faults(kernel, weak, is_forbidden, effort)
    except LaunchError as error:
        yield str(error)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Runs the Metal tests.")
    parser.add_argument("folder", type=Path, help="the bundle")
    parser.add_argument("launcher", type=Path, help="launch.swift, compiled")
    parser.add_argument("--only", default="", help="a part of `KERNEL in LIBRARY`")
    parser.add_argument("--pairs", type=int, default=128, help="of litmus threadgroups")
    parser.add_argument("--launches", type=int, default=16, help="of each litmus test")
    this_macos = int(platform.mac_ver()[0].split(".")[0] or 0)
    parser.add_argument("--macos", type=int, default=this_macos, help="major version")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    folder: Path = arguments.folder
    launcher: Path = arguments.launcher.resolve()
    manifest = folder / "manifest.json"
    if not manifest.is_file():
        sys.exit(
            f"there is no {manifest}: run `make metal-bundle` on Linux, and copy it"
        )
    effort = litmus.Effort(arguments.pairs, arguments.launches)
    passed = failed = skipped = 0
    for test in json.loads(manifest.read_text()):
        for library in test["libraries"]:
            kernel = Kernel(launcher, folder / library, test["name"])
            if arguments.only not in str(kernel):
                continue
            if test["macos"] > arguments.macos:
                print(f"SKIPPED: {kernel} needs macOS {test['macos']}")
                skipped += 1
                continue
            found = list(faults(kernel, test, folder, effort))
            for fault in found:
                print(f"FAILED: {kernel}: {fault}", flush=True)
            failed += bool(found)
            passed += not found
    print(f"{passed} passed, {failed} failed, {skipped} skipped")
    return int(failed > 0 or passed == 0)


if __name__ == "__main__":
    sys.exit(main())
