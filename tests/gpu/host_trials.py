"""Writes the kernels of combining/ and their launches, for tests/suite/combining.rs to run on the host."""

import argparse
import json
from pathlib import Path

from combining.builds import Build, add_random_option
from combining.catalogue import FOLDED
from combining.trial import Array, Launch, prepare


def describe(array: Array, stem: Path) -> dict[str, object]:
    description: dict[str, object] = {"shape": array.shape or []}
    for part in ("initial", "expected", "significant"):
        if contents := getattr(array, part):
            path = stem.with_suffix(f".{part}")
            path.write_bytes(contents)
            description[part] = str(path)
    return description


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tool", type=Path, help="dialect-opt")
    parser.add_argument("folder", type=Path, help="where to write the arrays")
    parser.add_argument("--target", required=True)
    parser.add_argument("--combine", required=True)
    parser.add_argument("--lanes", type=int, required=True)
    parser.add_argument("--share", type=int, nargs=2, default=(0, 1))
    parser.add_argument("--clang", help="write CUDA, and give its final LLVM IR")
    add_random_option(parser)
    arguments = parser.parse_args()
    language = "cuda" if arguments.clang else "mlir"
    build = Build(arguments.target, arguments.combine, language, tuple(arguments.share))
    kernels = build.kernels(arguments.random)
    source = build.source(kernels, arguments.clang)
    flags = ["--emit=asm", "--audit"] if build.target.startswith("gfx") else []
    if arguments.clang:
        source, remarks = build.compile(arguments.tool, source, kernels, "--emit=llvm")
    else:
        _, remarks = build.compile(arguments.tool, source, kernels, *flags)

    # Each thread is a real one, so these are small. The first has a whole and a partial subgroup.
    usual = [
        Launch((1, 1, 1), (arguments.lanes // 8 + 1, 4, 2), turns=9.3),
        Launch((1, 2, 2), (arguments.lanes, 1, 1), turns=1.7),
    ]
    folding = [
        Launch((97, 11, 2), (1, 1, 1), turns=1.1),
        Launch((1, 37, 59), (1, 1, 1), 1.1),
    ]
    trials: list[dict[str, object]] = []
    for number, kernel in enumerate(kernels):
        launches = [usual[number % 2]]
        may_fold = FOLDED in remarks[kernel.name]
        if may_fold and (FOLDED in kernel.remarks or number % 8 == 7):
            launches.append(folding[number % 3 // 2])
        for launch in launches:
            trial, stem = prepare(kernel, launch), f"{len(trials)}-"
            arrays = [
                describe(array, arguments.folder / f"{stem}{index}")
                for index, array in enumerate(trial.arrays)
            ]
            about: dict[str, object] = {
                "kernel": kernel.name,
                "remarks": remarks[kernel.name],
            }
            about["must_fold"] = FOLDED in kernel.remarks and launch in folding
            trials.append({**vars(trial), **about, "arrays": arrays})
    print(json.dumps({"source": source, "trials": trials}))


if __name__ == "__main__":
    main()
