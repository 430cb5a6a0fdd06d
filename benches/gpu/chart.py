"""Draws our speed-up over the fastest of CUDA, Triton and PyTorch. Needs Matplotlib."""

import argparse
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from results import Results

INK = "#333333"
BAR = 0.4
# A variant, its label, its colour, and its bar's distance from the middle of the row.
SERIES = (
    ("ours-reduction", "with reduction", "#2a78b5", -BAR / 2),
    ("ours", "without", "#e0a030", BAR / 2),
)


def draw_pattern(panel: Axes, results: Results, pattern: str) -> None:
    for row, work in enumerate(results.workloads):
        for variant, _, colour, offset in SERIES:
            if cell := results.speed_up(work.name, pattern, of=variant):
                panel.barh(row + offset, cell.ratio - 1, BAR, 1, color=colour)
                end = max(cell.ratio, 1) * 1.3
                panel.text(end, row + offset, str(cell), va="center", size=8, color=INK)
    panel.axvline(1, color=INK, linewidth=0.8)
    panel.set(xscale="log", xlim=(0.2, 5e6), title=pattern)
    panel.set_xticks([1, 100, 10_000], ["1×", "100×", "10,000×"])
    panel.tick_params(which="both", left=False, labelsize=9)
    panel.minorticks_off()
    panel.spines[["top", "right", "left"]].set_visible(False)


def draw(results: Results) -> Figure:
    figure = Figure(figsize=(13, 6), layout="constrained")
    panels = figure.subplots(1, len(results.patterns), sharey=True, squeeze=False)[0]
    for panel, pattern in zip(panels, results.patterns, strict=True):
        draw_pattern(panel, results, pattern)
    names = [work.name.replace("_", " ") for work in results.workloads]
    panels[0].set_yticks(range(len(names)), names)
    panels[0].invert_yaxis()
    keys = [Patch(color=colour, label=label) for _, label, colour, _ in SERIES]
    figure.legend(handles=keys, loc="upper right", ncols=2, frameon=False)
    figure.suptitle("Speed-up over the fastest of CUDA, Triton and PyTorch")
    note = f"{results.machine}. 2^24 updates, or 2^n on both sides where marked @n."
    figure.supxlabel(note, fontsize=9, color=INK)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("times", type=Path, help="the file that measure.py wrote")
    parser.add_argument("image", type=Path, help="a .png or .svg file to write")
    arguments = parser.parse_args()
    draw(Results(arguments.times)).savefig(arguments.image, dpi=100)


if __name__ == "__main__":
    main()
