"""Prints the measured speed-ups as Markdown, and checks the goals. Needs no GPU."""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import geometric_mean

from goals import GOALS, REAL_GOALS, Goal
from results import RIVALS, RealResults, Results, figure
from workloads import PATTERNS, UPDATES

STOCK = ("stock-generic", "stock-rmw")

# A title, the variant, what it is compared with, and the most updates.
COMPARISONS = (
    ("With `reduction`", "ours-reduction", RIVALS, UPDATES),
    ("Without `reduction`", "ours", RIVALS, UPDATES),
    ("Without any promise", "ours-no-promises", RIVALS, UPDATES),
    (
        "Small launches, with `reduction` over without",
        "ours-reduction",
        ("ours",),
        1 << 20,
    ),
    ("From clang, with `reduction`", "clang-reduction", RIVALS, UPDATES),
    ("From clang, without it", "clang-ours", RIVALS, UPDATES),
    ("From clang, over llc", "clang-ours", ("clang-llc",), UPDATES),
    ("Merging lanes, on over off", "ours-merged", ("ours-unmerged",), UPDATES),
)
# A title, the variant, and what it is compared with.
MEANS = (
    ("ours over `generic_atomic_rmw`", "ours", STOCK[:1]),
    ("ours over the faster stock op", "ours", STOCK),
    ("step 1: our instructions, at `acq_rel system`", "ours-acq_rel-system", STOCK[:1]),
    ("step 2: `relaxed device` instead", "ours-unmerged", ("ours-acq_rel-system",)),
    ("step 3: merging lanes", "ours", ("ours-unmerged",)),
)


def table(title: str, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Leaves out the rows that have only their name, and a table of none."""
    if filled := [row for row in rows if any(row[1:])]:
        print(f"\n### {title}\n")
        print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
        for row in filled:
            print(f"| {' | '.join(row)} |")


def verdict(measured: str, ratio: float, goal: float) -> str:
    return f"{measured} ({goal}: {'pass' if round(ratio, 2) >= goal else '**miss**'})"


def goal_row(results: Results, goal: Goal, work: str) -> list[str]:
    suffix = "" if goal.over == RIVALS else f" over {' and '.join(goal.over)}"
    row = [f"{work}, {goal.variant}{suffix}"]
    for pattern, least in zip(PATTERNS, goal.ratios, strict=True):
        cell = results.speed_up(work, pattern, goal.over, goal.variant, goal.count)
        row.append(verdict(str(cell), cell.ratio, least) if cell and least else "")
    return row


def mean(results: Results, pattern: str, of: str, over: tuple[str, ...]) -> str:
    cells = (results.speed_up(it.name, pattern, over, of) for it in results.workloads)
    ratios = [cell.ratio for cell in cells if cell]
    return figure(geometric_mean(ratios)) if ratios else ""


def print_scatters(results: Results) -> None:
    print(f"{results.machine}: {len(results.wrong)} wrong results")
    print("Speed-ups are over the fastest of CUDA, Triton and PyTorch, unless stated")
    print("@n: both sides ran 2^n updates")
    columns = ["Workload", *PATTERNS]
    goals = (goal_row(results, goal, it) for goal in GOALS for it in goal.workloads)
    table("Goals", columns, goals)
    for title, of, over, most in COMPARISONS:
        rows = (
            [
                work,
                *(
                    str(results.speed_up(work, it, over, of, most) or "")
                    for it in PATTERNS
                ),
            ]
            for work in results.ms
        )
        table(title, columns, rows)
    means = (
        [title, *(mean(results, it, of, over) for it in PATTERNS)]
        for title, of, over in MEANS
    )
    table("Geometric means", ["Speed-up", *PATTERNS], means)


def print_real_work(results: RealResults) -> None:
    print(f"\n{results.machine}: {len(results.wrong)} wrong results in the real work")
    rows = []
    for job in results.jobs:
        rival, time = results.fastest_rival(job)
        first, *others = results.speed_ups(job)
        goal = REAL_GOALS.get(job.name)
        forms = zip(job.forms[1:], others, strict=True)
        rows.append(
            [
                job.name,
                f"{rival} {time:,.1f}",
                f"{job.forms[0]} {time / first:,.1f}",
                verdict(figure(first), first, goal) if goal else figure(first),
                ", ".join(f"{form} {figure(ratio)}" for form, ratio in forms),
            ]
        )
    columns = ["Job", "Fastest rival, µs", "Ours, µs", "Speed-up", "Other forms"]
    table("Real work", columns, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("times", type=Path, nargs="?", help="what measure.py wrote")
    parser.add_argument("--real", type=Path, help="what measure_real.py wrote")
    arguments = parser.parse_args()
    if not (arguments.times or arguments.real):
        parser.error("name a file of times, or --real, or both")
    if arguments.times:
        print_scatters(Results(arguments.times))
    if arguments.real:
        print_real_work(RealResults(arguments.real))


if __name__ == "__main__":
    main()
