"""Prints the measured speed-ups as Markdown, beside their goals. Needs no GPU."""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import geometric_mean

from results import RIVALS, Results, SpeedUp, figure
from workloads import FROM_CLANG, MERGING_CASES

GOAL_PATTERNS = ("random", "sorted", "one address")
GOALS = {
    ("i32_add", "f32_add"): (0.95, 3, 25),
    ("f32_max", "u64_argmax"): (0.85, 1.8, 50),
    ("f16_add", "bf16_add"): (2.5, 40, 100),
    ("f32_multiply", "u8_add"): (0.95, 8, 100),
    ("f16_rows", "f32_rows"): (0.95, 0.95, 0.95),
}
GOALS_OVER_PYTORCH = {("f16_add", "bf16_add"): (1.3, 4, 25)}
GOALS_OVER_GENERIC = {"random": 10, "sorted": 100}
FLOOR = 0.55
GOAL_FROM_CLANG = 0.95

# A title, the slower side and the faster side.
MEANS = (
    ("ours over `generic_atomic_rmw`", "stock-generic", "ours"),
    ("ours over the faster stock op", "stock", "ours"),
    ("ours over PyTorch", "PyTorch", "ours"),
)
STEPS = (
    ("instruction choice, at `acq_rel system`", "stock-generic", "acq_rel-system"),
    ("`relaxed device` in its place", "acq_rel-system", "merge-off"),
    ("merging lanes", "merge-off", "ours"),
)


def table(title: str, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n### {title}\n")
    print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    for row in rows:
        print(f"| {' | '.join(row)} |")


def verdict(measured: str, ratio: float, goal: float) -> str:
    return f"{measured} ({goal}: {'pass' if ratio >= goal else '**miss**'})"


def print_goals(results: Results) -> None:
    rows = []
    for goals, over, suffix in (
        (GOALS, RIVALS, ""),
        (GOALS_OVER_PYTORCH, ("PyTorch",), ", over PyTorch"),
    ):
        for names, targets in goals.items():
            for name in filter(results.ms.__contains__, names):
                row = [name + suffix]
                for pattern, goal in zip(GOAL_PATTERNS, targets, strict=True):
                    if pattern in results.patterns:
                        cell = results.speed_up(name, pattern, over)
                        row.append(verdict(str(cell), cell.ratio, goal))
                rows.append(row)
    patterns = [it for it in GOAL_PATTERNS if it in results.patterns]
    table("Goals, over the faster of CUDA and Triton", ["Workload", *patterns], rows)


def print_cells(
    results: Results, title: str, names: Iterable[str], over: tuple[str, ...], of: str
) -> list[SpeedUp]:
    cells = {
        name: [results.speed_up(name, it, over, of) for it in results.patterns]
        for name in names
    }
    rows = ([name, *map(str, row)] for name, row in cells.items())
    table(title, ["Workload", *results.patterns], rows)
    return [cell for row in cells.values() for cell in row]


def mean(results: Results, pattern: str, over: str, of: str) -> float:
    return geometric_mean(
        results.speed_up(work.name, pattern, (over,), of).ratio
        for work in results.workloads
    )


def print_means(results: Results) -> None:
    with_goal = [it for it in GOALS_OVER_GENERIC if it in results.patterns]
    for title, comparisons, patterns in (
        ("Geometric means", MEANS, results.patterns),
        ("The gain over `generic_atomic_rmw`, by step", STEPS, with_goal),
    ):
        rows = (
            [name, *(figure(mean(results, it, over, of)) for it in patterns)]
            for name, over, of in comparisons
        )
        table(title, ["Speed-up", *patterns], rows)
    print()
    for pattern in with_goal:
        ratio = mean(results, pattern, "stock-generic", "ours")
        outcome = verdict(figure(ratio), ratio, GOALS_OVER_GENERIC[pattern])
        print(f"Over `generic_atomic_rmw`, {pattern}: {outcome}")


def print_from_clang(results: Results, names: list[str]) -> None:
    title = "Clang and ours, over"
    print_cells(results, f"{title} clang and llc", names, ("clang-llc",), "clang-ours")
    cells = print_cells(
        results, f"{title} `atomic.modify`", names, ("ours",), "clang-ours"
    )
    lowest = min(cell.ratio for cell in cells)
    print(f"\nLowest: {verdict(figure(lowest), lowest, GOAL_FROM_CLANG)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("times", type=Path, help="the file that measure.py wrote")
    results = Results(parser.parse_args().times)
    print(f"{results.machine}: {len(results.wrong)} wrong results")
    print("@n: both sides ran 2^n updates, as one is too slow for more")
    if results.workloads:
        print_goals(results)
        names = [work.name for work in results.workloads]
        cells = print_cells(results, "Every pattern", names, RIVALS, "ours")
        lowest = min(cell.ratio for cell in cells)
        print(f"\nLowest: {verdict(figure(lowest), lowest, FLOOR)}")
        promising = [work.name for work in results.workloads if work.promises]
        print_cells(results, "Without promises", promising, RIVALS, "no-promises")
        print_means(results)
    if from_clang := [work.name for work in FROM_CLANG if work.name in results.ms]:
        print_from_clang(results, from_clang)
    cases = [work.name for work in MERGING_CASES if work.name in results.ms]
    print_cells(results, "Merging on over off", cases, ("merge-off",), "merge-on")


if __name__ == "__main__":
    main()
